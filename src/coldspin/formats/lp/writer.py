"""A problem as an LP file, in the part of the grammar that every solver reads."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

from ...arrays import uncollected
from ...errors import InputError
from ...problem import Problem
from ...problem.algebraic import Model, Row, Sum
from ...problem.problem import as_model
from ..output import Output, decimal
from .names import CONSTANT, CONSTANT_NOTE, distinct_from, notes, portable

_LONGEST_NUMBER = 100  # Gurobi fails on a word of a few hundred characters.
_INDEXED = re.compile(r"(.+)\[(.*)\]")
_UNNAMED = re.compile(r"constraint \d+ on ")
_NUMBERED = re.compile(r"constraint \d+")


def _as_text(label: Hashable, otherwise: str) -> str:
    """Spell a label, such as ("x", 1, 2) as x(1,2): only Gurobi takes square brackets."""
    if not isinstance(label, tuple):
        return str(label) if isinstance(label, str) else otherwise
    parts = [re.sub(r"[^\w.]+", "_", str(part)) for part in label]
    head = parts.pop(0) if parts and parts[0][:1].isalpha() else "x"
    return f"{head}({','.join(parts)})"


def _row_label(label: Hashable, number: int, brackets: bool) -> str:
    if isinstance(label, str):
        if _UNNAMED.match(label):
            return f"c{number}"
        if _NUMBERED.fullmatch(label):  # Such a name is not worth a comment for each row.
            return label.replace(" ", "_")
        if not brackets and (found := _INDEXED.fullmatch(label)):
            label = found[1], *re.split(r", ?|\]\[", found[2])
    return _as_text(label, f"c{number}")


def _number(value: Any) -> str:
    if float(value) != value:
        raise InputError("it holds float64, which would round the larger integers.")
    return text if len(text := decimal(value)) <= _LONGEST_NUMBER else repr(float(value))


def _term(value: Any, name: str) -> str:
    return f" {'-' if value < 0 else '+'} {_number(abs(value))} {name}"


def _products(given: Row | Sum, names: list[str], factor: int, end: str) -> Iterator[str]:
    if given.products:
        yield " + ["
        for i, j, value in given.products:
            yield _term(factor * value, f"{names[i]} ^2" if i == j else f"{names[i]} * {names[j]}")
        yield end


def write_lp(problem: Problem, out: Output) -> None:
    """Write an LP file whose objective lists every variable, which keeps their order."""
    with uncollected():
        model, given = as_model(problem, "binary"), problem.labels
    labels = distinct_from(given, [_as_text(each, f"x{unit}") for unit, each in enumerate(given)])
    if model.spins:
        raise InputError(f"it has no spins, such as {labels[min(model.spins)]}. Use bits, or cqm.")
    (terms, _, constant), sign = model.objective, -1 if problem.maximize else 1
    names = portable(labels)
    bounds = {names[unit]: model.bounds(unit) for unit in sorted(model.integers - model.binaries)}
    reals = sorted(model.variables.keys() - model.integers)
    if carried := bool(constant) or not names:
        bounds[CONSTANT] = 1, 1  # It is an integer, since dimod's samplers take no real variable.
    out.lines(
        ["Maximize" if problem.maximize else "Minimize", " obj:"],
        (_term(sign * terms.get(unit, 0), name) for unit, name in enumerate(names)),
        [_term(sign * constant, CONSTANT)] * carried,
        _products(model.objective, names, 2 * sign, " ] / 2"),
        ["Subject To"],
        _constraint_lines(model, names, any("[" in label for label in labels)),
        ["Bounds"] * bool(bounds or reals),
        (" {1!r} <= {0} <= {2!r}".format(names[unit], *model.bounds(unit)) for unit in reals),
        (f" {lower} <= {name} <= {upper}" for name, (lower, upper) in bounds.items()),
        ["General", *(f" {name}" for name in bounds)] * bool(bounds),
        ["Binary", *(f" {names[unit]}" for unit in sorted(model.binaries))],
        notes("variable", names, labels),
        [CONSTANT_NOTE] * carried,
        ["End"],
    )


def _constraint_lines(model: Model, names: list[str], brackets: bool) -> Iterator[str]:
    given, labels, bodies = [], list[str](), []
    nothing = _term(0, names[0] if names else CONSTANT)
    for row in model.rows:
        side = [_term(value, names[unit]) for unit, value in row.terms.items()] or [nothing]
        side += _products(row, names, 1, " ]")
        for place, (sense, bound) in enumerate(row.sides().items()):
            given.append(row.name)
            labels.append(_row_label(row.name, len(labels), brackets) + "_upper" * place)
            bodies.append([*side, f" {sense.replace('==', '=')} {_number(bound)}"])
    titles = portable(labels := distinct_from(given, labels))
    for title, body in zip(titles, bodies, strict=True):
        yield from (f" {title}:", *body)
    yield from notes("constraint", titles, labels)
