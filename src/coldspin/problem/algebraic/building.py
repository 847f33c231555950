"""The conversion of an algebraic model to the parts of a problem."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...checks import shown
from ...errors import InputError
from ...expression.constants import numbers
from ...expression.domains import Kind
from ...expression.expression import Expression, maximum
from ...expression.forms import Forms
from ...expression.tolerance import settled
from ...expression.variables import MAX_VALUE, labelled
from ..coefficients import checked
from ..constraints import LARGEST_WHOLE, Inequalities, LinearRows
from ..formulation import Formulation, Rows
from ..labels import Labels
from ..polynomial import Terms, Vartype
from .elimination import Elimination
from .logic import comparisons, extremum_rows, indicator_rows, set_rows
from .model import Extremum, Gap, Model, Name, Number, OrderedSet, Row, Sum, plain
from .precision import OF_SOLVERS, Leeway, allowances
from .propagation import implied_bounds


class Pieces(NamedTuple):
    """The parts of a problem of bits or spins: its objective's terms, and linear rows."""

    labels: Labels
    vartype: Vartype
    terms: list[Terms]
    constraints: tuple[LinearRows, ...] = ()


def parts_of(model: Model, maximize: bool) -> Pieces | Formulation:
    """Convert a model to the parts of a problem that has the sense `maximize`."""
    try:
        return _parts(model, maximize)
    except OverflowError:
        raise InputError(
            "its numbers multiply to more than a float holds. Scale it down."
        ) from None


def _parts(model: Model, maximize: bool) -> Pieces | Formulation:
    elimination = Elimination(model)
    objective, labels = elimination.substituted(model.objective), Labels(list(elimination.columns))
    given = [elimination.row(_possible(row)) for row in model.rows]
    _bound_integers(model, elimination, given, labels)
    statements = [*_statements(model, elimination, given), *elimination.bound_rows]
    names = [f"constraint {k}" if s.name is None else s.name for k, s in enumerate(statements)]
    named = dict(zip(distinct(names), statements, strict=True))
    rows = {name: row for name, row in named.items() if isinstance(row, Row) and not row.condition}
    kinds = [
        Kind.SPIN if name in model.spins else Kind.BINARY if ends == (0, 1) else Kind.INTEGER
        for name, ends in elimination.bounds.items()
    ]
    kinds = [
        kind if name in model.integers else Kind.CONTINUOUS
        for name, kind in zip(labels.names, kinds, strict=True)
    ]
    vartype: Any = "binary" if set(kinds) <= {Kind.BINARY} else "discrete"
    vartype = "spin" if set(kinds) == {Kind.SPIN} else vartype
    if vartype != "discrete" and all(isinstance(s, Row) and s.is_plain for s in statements):
        terms = _pieces(objective, labels)
        linear = linear_parts(rows, labels, vartype, model.leeway)
        parts: Pieces | Formulation = Pieces(labels, vartype, terms, linear)
    else:
        x = labelled(labels.names, np.array(kinds, int), *_ends(elimination).T)
        logical = {name: each for name, each in named.items() if name not in rows}
        parts = _formulated(x, labels, objective, rows, maximize, model.leeway)
        parts = parts.subject_to(comparisons(x, elimination, logical), {})
    parts.labels.eliminated = elimination.eliminated(vartype)
    return parts


def _possible(row: Row) -> Row:
    if not row.lower <= row.upper or row.lower == math.inf or row.upper == -math.inf:
        title = "a constraint" if row.name is None else f"constraint {shown(row.name)}"
        raise InputError(f"no number lies within the bounds of {title}.")
    return row


def _ends(elimination: Elimination) -> Array:
    return np.array(list(elimination.bounds.values()), float).reshape(-1, 2)


def _bound_integers(
    model: Model, elimination: Elimination, rows: list[Row], labels: Labels
) -> None:
    is_whole = np.array([name in model.integers for name in labels.names], bool)
    if np.abs(bounds := _ends(elimination))[is_whole].max(initial=0) <= MAX_VALUE:
        return
    required = [row for row in rows if not (row.condition or row.penalty)]
    found = implied_bounds(*_matrix(required, labels), _row_ends(required), bounds, is_whole)
    for name, (lower, upper) in compress(zip(labels.names, found.tolist(), strict=True), is_whole):
        if model.caps_integers and max(lower, -upper) <= MAX_VALUE:
            lower, upper = max(lower, -MAX_VALUE), min(upper, MAX_VALUE)
        if max(-lower, upper) > MAX_VALUE:
            raise model.refusal(
                name,
                f"is an unbounded integer: it has no {'upper' if upper > MAX_VALUE else 'lower'} "
                f"bound within {MAX_VALUE:,}, and its rows imply none. Give it one.",
            )
        elimination.bounds[name] = int(lower), int(upper)


def _statements(
    model: Model, elimination: Elimination, rows: list[Row]
) -> Iterator[Row | OrderedSet | Extremum | Gap]:
    """Yield the constraints. Logic over bits and indicators on integers become linear rows."""
    for row in rows:
        if row.condition is None:
            yield row
        elif not elimination.are_bits(switch := row.condition[:1]):
            raise model.refusal(*switch, "is not binary, so it cannot be an indicator's condition.")
        elif row.products:
            raise model.refusal(*switch, "is the condition of a quadratic row. It must be linear.")
        elif not model.integers.issuperset(row.terms):
            yield row
        else:
            yield from map(elimination.row, indicator_rows(row, elimination.bounds))
    for name in filter(model.semis.__contains__, model.variables) if model.semis else ():
        lower, upper = model.stated_bounds(name)
        if lower > 0 or upper < 0:
            yield Gap(f"bounds of {name}", name, min(upper, 0), max(lower, 0))
    for ordered in model.sets:
        bits = elimination.are_bits(ordered.members)
        yield from map(elimination.row, set_rows(ordered)) if bits else [ordered]
    for extremum in model.extrema:
        others = [n for n in (extremum.result, *extremum.operands) if not elimination.are_bits([n])]
        if others and extremum.logical:
            raise model.refusal(others[0], "is not binary, so it cannot be in AND or OR.")
        yield from [extremum] if others else map(elimination.row, extremum_rows(extremum))


def _numbers(values: Iterable[float]) -> Array:
    return checked(list(values), lambda _: "A coefficient")


def _pieces(objective: Sum, labels: Labels) -> list[Terms]:
    terms, products, constant = objective
    pairs = labels.columns(chain.from_iterable(product[:2] for product in products), "A product")
    return [
        Terms(labels.columns(terms, "The objective")[:, None], _numbers(terms.values())),
        Terms(pairs.reshape(-1, 2), _numbers(product[2] for product in products)),
        Terms.constant(_numbers([plain(constant)])),
    ]


def _bounds(side: Sequence[Number]) -> Array:
    plainly = {bound: plain(bound) for bound in set(side)}  # Few differ.
    return np.array(list(map(plainly.__getitem__, side)), object)


def _row_ends(rows: Sequence[Row]) -> Array:
    return np.array([(row.lower, row.upper) for row in rows], float).reshape(-1, 2)


def _entries(terms: Sequence[dict[Name, float]], labels: Labels) -> tuple[Array, Array, Array]:
    values = _numbers(chain.from_iterable(map(dict.values, terms)))
    units = labels.columns(chain.from_iterable(terms), "A constraint")
    kept = np.flatnonzero(values)
    return np.searchsorted(kept, np.cumsum([0, *map(len, terms)])), units[kept], values[kept]


def linear_parts(
    rows: dict[Name, Row], labels: Labels, vartype: Vartype, leeway: Leeway = OF_SOLVERS
) -> tuple[LinearRows, ...]:
    """Group rows into whole ones, which are checked exactly, and real ones, with a tolerance."""
    alike: dict[bool, dict[Name, Row]] = {}
    for name, row in rows.items():
        alike.setdefault(float in map(type, row.terms.values()), {})[name] = row
    return tuple(_part(each, labels, vartype, leeway) for each in alike.values())


def _part(named: dict[Name, Row], labels: Labels, vartype: Vartype, leeway: Leeway) -> LinearRows:
    _, terms, lower, upper, *_ = zip(*named.values(), strict=True)
    rows = Inequalities(*_entries(terms, labels), _bounds(lower), _bounds(upper))
    if rows.values.dtype.kind == "f":
        forms, ends = Forms(*rows[:3], np.zeros(len(named))), _row_ends(list(named.values()))
        allowed = allowances(forms, np.ones(len(labels)), ends, leeway)
        return LinearRows(len(labels), rows, vartype, tuple(named), allowed)
    if (sizes := rows.sums(np.abs(rows.values).astype(float))).max() > LARGEST_WHOLE:
        raise InputError(
            f"the whole coefficients of constraint {shown(list(named)[sizes.argmax()])} add "
            "up to more than 2^59. Scale it down."
        )
    return LinearRows(len(labels), rows, vartype, tuple(named))


def _matrix(parts: Sequence[Row | Sum], labels: Labels) -> tuple[Any, Array]:
    """Return a matrix with a column per variable, then per distinct product, and those pairs."""
    products = [product for part in parts for product in part.products]
    _, (pairs, weights), _ = _pieces(Sum({}, products, 0), labels)
    n, (starts, units, values) = len(labels), _entries([part.terms for part in parts], labels)
    keys, nodes = np.unique(np.sort(pairs) @ [n, 1], return_inverse=True)
    ends, zeros = np.cumsum([0, *(len(part.products) for part in parts)]), np.zeros(len(parts))
    values, weights = (numbers(each, "A row or the objective") for each in (values, weights))
    forms = Forms(starts, units, values, zeros).plus(Forms(ends, n + nodes, weights, zeros))
    return forms.merged().matrix(n + len(keys)), np.stack(np.divmod(keys, n), axis=1)


def _formulated(
    x: Expression,
    labels: Labels,
    objective: Sum,
    rows: dict[Name, Row],
    maximize: bool,
    leeway: Leeway,
) -> Formulation:
    matrix, pairs = _matrix([objective, *rows.values()], labels)
    sums = matrix[:, : x.size] @ x
    if len(pairs):
        sums += matrix[:, x.size :] @ (x[pairs[:, 0]] * x[pairs[:, 1]])
    cost, sums = sums[0] + plain(objective.constant), sums[1:]
    ends, whole = _row_ends(list(rows.values())), sums.range().whole
    ends[whole] = np.frompyfunc(settled, 1, 1)(ends[whole])  # The file's writer may have rounded.
    weights, powers = np.reshape([row.penalty or (0, 0) for row in rows.values()], (-1, 2)).T
    lower, upper = ends.T
    for power in 1, 2:
        is_equality = (powers == power) & (lower == upper)
        # A slack turns a soft equality into a range, which may be missed on either side.
        for sign, bound in (0, upper), (1, upper), (-1, lower):
            chosen = (powers == power) & ~is_equality if sign else is_equality
            if (chosen := chosen & np.isfinite(bound)).any():
                gap = sums[chosen] - bound[chosen]
                gap = maximum(sign * gap, 0) if sign else gap
                missed = gap**2 if power == 2 else gap if sign else abs(gap)
                cost += (-1 if maximize else 1) * (weights[chosen] * missed).sum()
    hard = powers == 0
    names = [name for name, row in rows.items() if row.penalty is None]
    reach = np.maximum(-x.range().lower, x.range().upper)
    reach = np.append(reach, reach[pairs].prod(axis=1))
    allowed = allowances(Forms.of(matrix[1:], np.zeros(len(rows))), reach, ends, leeway) * ~whole
    limits = Rows(sums[hard], lower[hard], upper[hard], None, names, allowed[hard])
    return Formulation.of(cost, maximize).subject_to([limits], {})


def distinct(names: list[Any]) -> list[Any]:
    """Make names distinct: one that is used again becomes name#2, name#3 and so on."""
    taken, uses, renamed = set(names), Counter[Name](), []
    if len(taken) == len(names):
        return names
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name}#{uses[name]}" in taken:
            uses[name] += 1
        renamed.append(name if uses[name] == 1 else f"{name}#{uses[name]}")
    return renamed
