"""Names that every solver reads, and the comments from which coldspin gets the labels back."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from ...checks import shown
from ...problem.algebraic import Model, Sum, distinct, exact
from ..text import error_at
from .tokens import KEYWORDS, Tokens

CONSTANT = "Constant"
"""The fixed variable for a constant, as Gurobi writes one: it takes a bare number for a name."""
CONSTANT_NOTE = f"\\ coldspin: {CONSTANT} only carries the constant of the objective."

# Some solver takes each of these for a heading or a bound. SCIP adds a quadobjvar of its own.
_RESERVED = {*KEYWORDS, "int", "ints", "gens", "bins", "free", "quadobjvar"}
# CPLEX reads e1 as an exponent, and dimod reads the start of inflow and nancy as a number.
_BAD_START = re.compile(r"[0-9.,;]|e[0-9.e]|e$|inf|nan|$", re.IGNORECASE)
_FOREIGN = re.compile(r"""[^A-Za-z0-9!"#$%&(),.;?@_'{}~]""")
_LONGEST = 240  # CPLEX reads 254 characters, and a name may still get a number.
_NOTE = re.compile(r'\\ coldspin: (variable|constraint) (\S+) is (".*")')


def _portable(label: str) -> str:
    name = label
    if _FOREIGN.search(name):
        letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        name = _FOREIGN.sub("_", "".join(letters).replace("[", "(").replace("]", ")"))
    reserved = name.lower() in _RESERVED or name == CONSTANT
    return (f"_{name}" if reserved or _BAD_START.match(name) else name)[:_LONGEST]


def distinct_from(given: Any, names: list[str]) -> list[str]:
    """Make names distinct. In a clash, one that is still as it was `given` stays so."""
    order = sorted(range(len(names)), key=lambda k: names[k] != given[k])
    renamed = dict(zip(order, distinct([names[k] for k in order]), strict=True))
    return [renamed[k] for k in range(len(names))]


def portable(labels: list[str]) -> list[str]:
    return distinct_from(labels, list(map(_portable, labels)))


def notes(kind: str, names: list[str], labels: list[str]) -> Iterator[str]:
    for name, label in zip(names, labels, strict=True):
        if name != label:
            yield f"\\ coldspin: {kind} {name} is {json.dumps(label)}"


def restore(model: Model, tokens: Tokens, source: str) -> None:
    """Undo what the writer did for other solvers, as far as an edited file still allows."""
    if "\\ coldspin: " not in source:
        return
    # The writer names it in the objective, in the bounds and among the integers.
    untouched = tokens.items.count(CONSTANT) == 3 and CONSTANT in model.objective.terms
    if CONSTANT_NOTE in source and untouched and model.bounds(CONSTANT) == (1, 1):
        terms, products, constant = model.objective
        model.objective = Sum(terms, products, constant + exact(terms.pop(CONSTANT)))
        for by_name in model.variables, model.lower, model.upper:
            by_name.pop(CONSTANT, None)
        model.integers.discard(CONSTANT)
    labels: dict[str, dict[Any, str]] = {"variable": {}, "constraint": {}}
    taken = set(model.variables)
    for note in _NOTE.finditer(source):
        kind, name, quoted = note.groups()
        try:
            label = json.loads(quoted)
        except ValueError:
            label = None
        is_variable = kind == "variable" and name in model.variables
        if label is None or (is_variable and label in taken):
            cause = f"this comment gives {shown(name)} a damaged label, or one that is in use."
            raise error_at(1 + source.count("\n", 0, note.start()), cause)
        labels[kind][name] = label
        taken.update([label] * is_variable)
    if labels["variable"]:
        _rename(model, labels["variable"], tokens)
    model.rows = [r._replace(name=labels["constraint"].get(r.name, r.name)) for r in model.rows]


def _rename(model: Model, labels: dict[str, str], tokens: Tokens) -> None:
    def new(name: str) -> str:
        return labels.get(name, name)

    def keys(values: dict[str, float]) -> dict[str, float]:
        return {new(name): value for name, value in values.items()}

    def summed(part: Any) -> Any:
        products = [(new(u), new(v), value) for u, v, value in part.products]
        return part._replace(terms=keys(part.terms), products=products)

    old = {new(name): name for name in model.variables}
    model.line_of = lambda label: tokens.line_of(old[label])
    model.variables, model.lower, model.upper = map(
        keys, (model.variables, model.lower, model.upper)
    )
    model.integers, model.binaries = set(map(new, model.integers)), set(map(new, model.binaries))
    model.objective = summed(model.objective)
    model.rows = [
        summed(row)._replace(condition=row.condition and (new(row.condition[0]), row.condition[1]))
        for row in model.rows
    ]
    model.sets = [each._replace(members=list(map(new, each.members))) for each in model.sets]
    model.extrema = [
        each._replace(result=new(each.result), operands=list(map(new, each.operands)))
        for each in model.extrema
    ]
