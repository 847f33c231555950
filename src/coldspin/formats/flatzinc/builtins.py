"""The predicates of FlatZinc itself. A signature has a letter for the type of each argument."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...expression.domains import Kind
from ...expression.scalars import ONE, Scalar, total
from .builder import Builder
from .parser import Domain, Interval
from .statements import Equation, Item, Part, Relation, Statement

Predicate = tuple[str, Callable[..., Sequence[Part]]]
"""x is a variable or a number, n a number, i a whole one and s a set. Capitals are their arrays,
and T is one of numbers for NumPy."""

# A function of two integers is tabulated up to this many pairs.
_MOST_PAIRS = 100_000
# How far apart two real numbers must be for one to be less.
_MARGIN = 1e-6


def _compare(sense: str, builder: Builder, weights: Any, forms: Any, limit: Scalar) -> Relation:
    form = total([*forms, limit], [*weights, -1])
    if sense in ("eq", "ne"):
        return Relation(form, 0, 0, sense == "ne")
    return Relation(form, upper=0 if sense == "le" else -1 if builder.is_whole(form) else -_MARGIN)


def _linear(
    sense: str, weights: list[float], items: list[Item], limit: Item, result: Item = 1
) -> list[Part]:
    if len(weights) != len(items):
        raise InputError("it needs a coefficient for each variable.")
    if sense == "eq" and result == 1:
        return [Equation([*weights, -1], [*items, limit], 0)]
    return [Statement(partial(_compare, sense), (tuple(weights), items, limit), result)]


def _binary(sense: str, a: Item, b: Item, result: Item = 1) -> list[Part]:
    return _linear(sense, [1], [a], b, result)


def _clause(_: Builder, positive: list[Scalar], negative: list[Scalar]) -> Relation:
    return Relation(
        total([*positive, *negative], [1] * len(positive) + [-1] * len(negative)), 1 - len(negative)
    )


def _all(_: Builder, bits: list[Scalar]) -> Relation:
    return Relation(total(bits), len(bits))


def _is_odd(builder: Builder, bits: list[Scalar]) -> Scalar:
    return builder.remainder(total(bits), 2)


def _element(builder: Builder, index: Scalar, options: list[Scalar]) -> Scalar:
    place = builder.index(index, 1, len(options))
    builder.spend(2 * len(options))
    return builder.element(options or [Scalar()], place)


def _lookup(builder: Builder, index: Scalar, table: Array) -> Scalar:
    return builder.lookup(table if len(table) else np.zeros(1), builder.index(index, 1, len(table)))


def _tabulated(
    builder: Builder, a: Scalar, b: Scalar, function: Callable[..., Any]
) -> Scalar | None:
    """Tabulate a function of two integers, which returns NaN where it has no value."""
    (low, high), (least, most) = builder.bounds(a), builder.bounds(b)
    if (size := (high - low + 1) * (most - least + 1)) > _MOST_PAIRS:
        return None
    builder.spend(size / 16)
    with np.errstate(all="ignore"):
        table = function(np.arange(low, high + 1.0)[:, None], np.arange(least, most + 1.0)).ravel()
    index, has_value = (
        total([a.plus(-low), b.plus(-least)], [most - least + 1, 1]),
        np.abs(table) < 2**53,
    )
    builder.require(Relation(builder.lookup(has_value, index), 1))
    return builder.lookup(np.where(has_value, table, 0), index)


def _divide(builder: Builder, a: Scalar, b: Scalar, is_rest: bool = False) -> Scalar:
    """Divide toward zero, as MiniZinc does."""
    if not (builder.is_whole(a) and builder.is_whole(b)):
        raise InputError("it takes whole numbers.")
    if not b.terms and b.constant:
        divide = builder.remainder if is_rest else builder.quotient
        up, down = (
            divide(builder.maximum([a.times(sign), Scalar()]), abs(int(b.constant)))
            for sign in (1, -1)
        )
        return up.minus(down).times(1 if is_rest or b.constant > 0 else -1)
    if (
        found := _tabulated(builder, a, b, np.fmod if is_rest else lambda x, y: np.trunc(x / y))
    ) is not None:
        return found
    low, high = builder.bounds(a)
    most = max(-low, high)
    quotient = builder.decision(
        None, Kind.INTEGER, 0 if min(low, builder.bounds(b)[0]) >= 0 else -most, most
    )
    rest = builder.kept(a.minus(builder.product(quotient, b)))
    builder.require(Relation(builder.absolute(b).minus(builder.absolute(rest)), 1))
    signs = builder.is_at_most_zero(a).times(-2).plus(1) if low < 0 else ONE
    builder.require(Relation(builder.product(rest, signs), 0))
    builder.require(Relation(builder.absolute(a).minus(builder.absolute(rest)), 0))
    return rest if is_rest else quotient


def _power(builder: Builder, a: Scalar, b: Scalar) -> Scalar:
    if not b.terms and b.constant in range(64):
        return reduce(builder.product, [a] * int(b.constant), ONE)
    is_whole = builder.is_whole(a) and builder.is_whole(b)
    found = _tabulated(builder, a, b, lambda x, y: np.trunc(x**y)) if is_whole else None
    if found is None:
        raise InputError(
            f"its exponent must be fixed and small, or it may have {_MOST_PAIRS:,} whole pairs."
        )
    return found


def _real_quotient(_: Builder, a: Scalar, b: Scalar) -> Scalar:
    if b.terms or not b.constant:
        raise InputError("its divisor must be a number other than 0.")
    return a.times(1 / b.constant)


def _extreme(sign: int, builder: Builder, forms: list[Scalar]) -> Scalar:
    if not forms:
        raise InputError("its array is empty.")
    return builder.maximum(forms) if sign > 0 else builder.minimum(forms)


def _function(function: Callable[..., Any], inputs: int) -> Predicate:
    return "x" * (inputs + 1), lambda *given: [Statement(function, given[:-1], given[-1])]


def _within(item: Item, domain: Domain, result: Item = 1) -> list[Part]:
    return [Statement(Builder.membership, (item, domain), result)]


def _table() -> dict[str, Predicate]:
    relations: dict[str, Predicate] = {
        "bool_clause": ("XX", lambda a, b, r=1: [Statement(_clause, (a, b), r)]),
        "set_in": ("xs", _within),
        "float_in": ("xnn", lambda x, low, high, r=1: _within(x, Interval(low, high), r)),
    }
    found: dict[str, Predicate] = {
        "array_bool_and": ("Xx", lambda bits, r: [Statement(_all, (bits,), r)]),
        "array_bool_or": ("Xx", lambda bits, r: [Statement(_clause, (bits, []), r)]),
        "array_bool_xor": ("X", lambda bits: [Statement(_is_odd, (bits,))]),
        "bool_and": ("xxx", lambda a, b, r: [Statement(_all, ([a, b],), r)]),
        "bool_or": ("xxx", lambda a, b, r: [Statement(_clause, ([a, b], []), r)]),
        "bool_not": ("xx", lambda a, b: [Equation([1, 1], [a, b], 1)]),
        "bool_xor": ("xxx", partial(_binary, "ne")),
        "bool2int": ("xx", partial(_binary, "eq")),
        "int2float": ("xx", lambda a, b: [Statement(lambda _, form: form, (a,), b)]),
        "int_div": _function(_divide, 2),
        "int_mod": _function(partial(_divide, is_rest=True), 2),
        "int_pow_fixed": _function(_power, 2),
        "float_div": _function(_real_quotient, 2),
    }
    for kind in "int", "float", "bool":
        for sense in "eq", "ne", "le", "lt":
            relations[f"{kind}_{sense}"] = "xx", partial(_binary, sense)
            relations[f"{kind}_lin_{sense}"] = "NXx", partial(_linear, sense)
        found[f"array_{kind}_element"] = (
            "xTx",
            lambda at, table, r: [Statement(_lookup, (at, table), r)],
        )
        found[f"array_var_{kind}_element"] = (
            "xXx",
            lambda at, items, r: [Statement(_element, (at, items), r)],
        )
    for kind in "int", "float":
        found[f"{kind}_plus"] = "xxx", lambda a, b, c: _linear("eq", [1, 1], [a, b], c)
        found[f"{kind}_times"], found[f"{kind}_pow"] = (
            _function(Builder.product, 2),
            _function(_power, 2),
        )
        found[f"{kind}_abs"] = _function(Builder.absolute, 1)
        for name, sign in ("max", 1), ("min", -1):
            extreme = partial(_extreme, sign)
            found[f"{kind}_{name}"] = "xxx", lambda a, b, r, f=extreme: [Statement(f, ([a, b],), r)]
            found[f"array_{kind}_{name}imum"] = (
                "xX",
                lambda r, items, f=extreme: [Statement(f, (items,), r)],
            )
    reified = {f"{name}_reif": (letters + "x", f) for name, (letters, f) in relations.items()}
    return found | relations | reified


BUILTINS = _table()
