"""A problem as an LP file, in the part of the grammar that every solver reads."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

from ...arrays import uncollected
from ...errors import InputError
from ...problem import Problem
from ...problem.algebraic import Model, Row, Sum, as_model, distinct
from ..output import Output, decimal
from .tokens import INFINITIES, KEYWORDS, NAME

_RESERVED = {*KEYWORDS, *INFINITIES, "free"}
_LONGEST_NAME = 255  # CPLEX's limit.
_INDEXED = re.compile(r"(.+)\[(.*)\]")
_UNNAMED = re.compile(r"constraint \d+ on ")


def _is_valid(label: Hashable) -> bool:
    if not isinstance(label, str) or not NAME.fullmatch(label) or "\ufffd" in label:
        return False
    return label.isprintable() and len(label) <= _LONGEST_NAME and label.lower() not in _RESERVED


def _readable(label: Hashable) -> Hashable:
    """("x", 1, 2) as x(1,2): HiGHS and SCIP take no square brackets."""
    if not isinstance(label, tuple):
        return label
    parts = [re.sub(r"[^\w.]+", "_", str(part)) for part in label]
    head = parts.pop(0) if parts and parts[0][:1].isalpha() else "x"
    return f"{head}({','.join(parts)})"


def _names(labels: tuple[Hashable, ...]) -> list[str]:
    """Among tuples, only a label that makes no name gives way to its number."""
    names: list[Any] = list(map(_readable, labels))
    mixed, valid = names != list(labels), list(map(_is_valid, names))
    kept = valid if mixed else [all(valid)] * len(valid)
    return distinct([name if kept[unit] else f"x{unit}" for unit, name in enumerate(names)])


def _row_name(label: Hashable, suffix: str, number: int, brackets: bool) -> str:
    if isinstance(label, str) and not brackets and (found := _INDEXED.fullmatch(label)):
        label = label if _UNNAMED.match(label) else (found[1], *re.split(r", ?|\]\[", found[2]))
    name = re.sub(r"\s", "_", str(_readable(label))) + suffix
    return name if _is_valid(name) and not _UNNAMED.match(str(label)) else f"c{number}"


def _number(value: Any) -> str:
    if float(value) != value:
        raise InputError("it holds float64, which would round the larger integers.")
    return decimal(value)


def _term(value: Any, name: str) -> str:
    return f" {'-' if value < 0 else '+'} {_number(abs(value))} {name}"


def _products(given: Row | Sum, names: list[str], factor: int, end: str) -> Iterator[str]:
    if given.products:
        yield " + ["
        for i, j, value in given.products:
            yield _term(factor * value, f"{names[i]} ^2" if i == j else f"{names[i]} * {names[j]}")
        yield end


def write_lp(problem: Problem, out: Output) -> None:
    """Every variable is in the objective, which keeps their order."""
    with uncollected():
        model, names = as_model(problem, "binary"), _names(problem.labels)
    if model.spins:
        raise InputError(f"it has no spins, such as {names[min(model.spins)]}. Use bits, or cqm.")
    (terms, _, constant), sign = model.objective, -1 if problem.maximize else 1
    bounds = {names[unit]: model.bounds(unit) for unit in sorted(model.integers - model.binaries)}
    out.lines(
        ["Maximize" if problem.maximize else "Minimize", " obj:"],
        (_term(sign * terms.get(unit, 0), name) for unit, name in enumerate(names)),
        _products(model.objective, names, 2 * sign, " ] / 2"),
        [_term(sign * constant, "")] * bool(constant),
        ["Subject To"],
        _constraint_lines(model, names),
        ["Bounds"] * bool(bounds),
        (f" {lower} <= {name} <= {upper}" for name, (lower, upper) in bounds.items()),
        ["General", *(f" {name}" for name in bounds)] * bool(bounds),
        ["Binary", *(f" {names[unit]}" for unit in sorted(model.binaries)), "End"],
    )


def _constraint_lines(model: Model, names: list[str]) -> Iterator[str]:
    labels, bodies, nothing = list[str](), [], _term(0, names[0] if names else "")
    brackets = any("[" in name for name in names)
    for row in model.rows:
        side = [_term(value, names[unit]) for unit, value in row.terms.items()] or [nothing]
        side += _products(row, names, 1, " ]")
        for place, (sense, bound) in enumerate(row.sides().items()):
            labels.append(_row_name(row.name, "_upper" * place, len(labels), brackets))
            bodies.append([*side, f" {sense.replace('==', '=')} {_number(bound)}"])
    for label, body in zip(distinct(labels), bodies, strict=True):
        yield from (f" {label}:", *body)
