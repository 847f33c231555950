"""The global constraints that `cli/minizinc/` has MiniZinc pass on whole."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...expression.resources import cumulative, no_overlap
from ...expression.scalars import Scalar, total
from .builder import Builder
from .builtins import BUILTINS, Predicate
from .parser import Domain, Variable
from .statements import Arrangement, Item, Part, Relation, Statement


class Settings:
    # A table becomes a mask if that has at most so many entries, or so many for each of its rows.
    mask_entries, entries_per_row = 4096, 16


_NEVER = Statement(lambda _: Relation(Scalar(), 1), ())


def _check(is_sound: object) -> None:
    if not is_sound:
        raise InputError("its arguments do not fit each other.")


def _count(
    builder: Builder, forms: list[Scalar], value: Scalar, weights: Sequence[float] | None = None
) -> Scalar:
    builder.spend(len(forms))
    return total([builder.is_zero(form.minus(value)) for form in forms], weights)


def _count_within(
    builder: Builder,
    forms: list[Scalar],
    value: Scalar,
    weights: Sequence[float] | None,
    ends: tuple[float, float],
) -> Relation:
    return Relation(_count(builder, forms, value, weights), *ends)


def _cardinality(items: list[Item], values: list[int], counts: list[Item]) -> list[Part]:
    _check(len(values) == len(counts))
    return [
        Statement(_count, (items, value), count)
        for value, count in zip(values, counts, strict=True)
    ]


def _cardinality_within(
    items: list[Item], values: list[int], lower: list[int], upper: list[int]
) -> list[Part]:
    _check(len(values) == len(lower) == len(upper))
    rows = zip(values, zip(lower, upper, strict=True), strict=True)
    return [Statement(_count_within, (items, value, None, ends)) for value, ends in rows]


def _among(items: list[Item], first: int, count: int) -> list[Part]:
    return [Statement(Builder.membership, (item, range(first, first + count))) for item in items]


def _loads(loads: list[Item], first: int, bins: list[Item], weights: list[int]) -> list[Part]:
    _check(len(bins) == len(weights))
    sums = (
        Statement(_count, (bins, first + k, tuple(weights)), load) for k, load in enumerate(loads)
    )
    return [*_among(bins, first, len(loads)), *sums]


def _capacities(limits: list[int], first: int, bins: list[Item], weights: list[int]) -> list[Part]:
    _check(len(bins) == len(weights))
    given = ((bins, first + k, tuple(weights), (-math.inf, most)) for k, most in enumerate(limits))
    return [*_among(bins, first, len(limits)), *(Statement(_count_within, each) for each in given)]


def _place(builder: Builder, forms: list[Scalar], value: Scalar, first: Scalar) -> Scalar:
    return builder.kept(
        _count(builder, forms, value, range(1, len(forms) + 1)).plus(first.constant - 1)
    )


def _inverse(items: list[Item], first: int, others: list[Item], other_first: int) -> list[Part]:
    if len(items) != len(others):
        return [_NEVER]
    places = (
        Statement(_place, (items, other_first + k, first), other) for k, other in enumerate(others)
    )
    return [Arrangement(items), *_among(items, other_first, len(others)), *places]


def _entry(
    builder: Builder, forms: list[Scalar], rows: Array, values: Array | None
) -> Scalar | None:
    """Require the forms to match a row. Return that row's value, if there are any."""
    lower, shape = rows.min(axis=0), np.ptp(rows, axis=0) + 1
    places = [
        builder.index(form, low, low + size - 1)
        for form, low, size in zip(forms, lower.tolist(), shape.tolist(), strict=True)
    ]
    index = total(places, (shape.prod() // shape.cumprod()).tolist())
    entries, mask = np.ravel_multi_index(tuple((rows - lower).T), shape), np.zeros(shape.prod())
    builder.spend(len(mask) / 16)
    mask[entries] = 1
    builder.require(Relation(builder.lookup(mask, index), 1))
    if values is None:
        return None
    table = np.full(len(mask), values[0])
    table[entries] = values
    return builder.lookup(table, index)


@lru_cache(256)
def _rows(entries: tuple[int, ...], width: int) -> tuple[Array, bool]:
    """Return a table's distinct rows, and whether their last entries follow from the others."""
    rows = sorted({entries[k : k + width] for k in range(0, len(entries), width)})
    return np.array(rows, np.int64), width > 1 and len({row[:-1] for row in rows}) == len(rows)


def _table(items: list[Item], entries: list[int]) -> list[Part]:
    """A small table is a mask, or a function if its last column follows from the others. A large
    one gets a variable that picks its row."""
    _check(items and len(entries) % len(items) == 0)
    if not entries:
        return [_NEVER]
    rows, is_function = _rows(tuple(entries), len(items))
    sizes, most = (
        np.ptp(rows, axis=0) + 1.0,
        max(Settings.mask_entries, Settings.entries_per_row * len(rows)),
    )
    if is_function and np.log(sizes[:-1]).sum() <= np.log(most):
        return [Statement(_entry, (items[:-1], rows[:, :-1], rows[:, -1]), items[-1])]
    if np.log(sizes).sum() <= np.log(most):
        return [Statement(_entry, (items, rows, None))]
    row, (_, element) = (
        Variable("", "int", range(1, len(rows) + 1), 0),
        BUILTINS["array_int_element"],
    )
    return [
        part
        for item, column in zip(items, rows.T, strict=True)
        for part in element(row, column, item)
    ]


def _accepts(
    builder: Builder,
    forms: list[Scalar],
    moves: Array,
    first: Scalar,
    state: Scalar,
    finals: Domain,
) -> Relation:
    """Run an automaton. After a failure it starts again, so that each one counts."""
    table, symbols = np.vstack([moves[int(state.constant) - 1], moves]).ravel(), moves.shape[1]
    builder.spend(len(forms) * (1 + len(table) / 16))
    for form in forms:
        symbol = builder.index(form, first.constant, first.constant + symbols - 1)
        state = builder.lookup(table, total([state, symbol], [symbols, 1]))
        builder.require(Relation(state, 1))
    return builder.membership(state, finals)


def _regular(
    items: list[Item], states: int, first: int, moves: list[int], start: int, finals: Domain
) -> list[Part]:
    _check(1 <= start <= states and moves and len(moves) % states == 0)
    _check(min(moves) >= 0 and max(moves) <= states)
    return [Statement(_accepts, (items, np.reshape(moves, (states, -1)), first, start, finals))]


def _resource(builder: Builder, *vectors: list[Scalar]) -> None:
    _check(len(set(map(len, vectors[:3]))) == 1)
    for form in (form for vector in vectors[1:] for form in vector):
        builder.require(Relation(form, 0))
    # Those rows say so if an amount is always negative, which is no fault of the file's.
    given = [
        [form if builder.bounds(form)[1] >= 0 else Scalar() for form in vector]
        for vector in vectors[1:]
    ]
    function = no_overlap if len(vectors) == 2 else lambda s, d, r, b: cumulative(s, d, r, b[0])
    builder.wholes += [(function, [vectors[0], *given], builder.source)] * bool(vectors[0])


def _first_true(builder: Builder, conditions: list[Scalar], options: list[Scalar]) -> Scalar:
    value = options[-1]
    for condition, option in zip(conditions[-2::-1], options[-2::-1], strict=True):
        value = builder.element([value, option], builder.index(condition, 0, 1))
    return value


def _conditional(conditions: list[Item], options: list[Item], result: Item) -> list[Part]:
    _check(len(conditions) == len(options) and conditions[-1:] == [1])
    return [Statement(_first_true, (conditions, options), result)]


def _circuit(is_optional: bool, items: list[Item], first: int) -> list[Part]:
    _check(len(items) > 1)
    return [Arrangement(items, first, is_optional)]


GLOBALS: dict[str, Predicate] = {
    "fzn_all_different_int": ("X", lambda items: [Arrangement(items)]),
    "fzn_count_eq": ("Xxx", lambda items, value, count: [Statement(_count, (items, value), count)]),
    "fzn_cumulative": ("XXXx", lambda *given: [Statement(_resource, (*given[:3], [given[3]]))]),
    "fzn_disjunctive": ("XX", lambda *given: [Statement(_resource, given)]),
    "fzn_global_cardinality": ("XIX", _cardinality),
    "fzn_global_cardinality_low_up": ("XIII", _cardinality_within),
    "coldspin_bin_capacities": ("IiXI", _capacities),
    "coldspin_bin_loads": ("XiXI", _loads),
    "coldspin_circuit": ("Xi", partial(_circuit, False)),
    "coldspin_conditional": ("XXx", _conditional),
    "coldspin_inverse": ("XiXi", _inverse),
    "coldspin_regular": ("XiiIis", _regular),
    "coldspin_subcircuit": ("Xi", partial(_circuit, True)),
    "coldspin_table": ("XI", _table),
}
