"""Users' states and clamps, checked against a problem's labels and vartype."""

from collections.abc import Callable, Hashable, Mapping
from numbers import Number, Real
from typing import Any, cast

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression.axes import Axis, axes_of, in_order_of
from ..expression.categories import Categorical
from ..expression.expression import Expression
from ..expression.pins import Pins
from ..expression.sequences import Sequences
from ..expression.variables import Layout, as_infinite
from .coefficients import as_array
from .frames import distinct, index_of, is_keyed, is_series
from .labels import Labels
from .polynomial import Vartype

_ARRAYS = Expression, Sequences


def _as_values(array: Array, vartype: Vartype, name: Callable[[Any], Any], source: str) -> Array:
    """Check bits or spins and return them as int8. `name` gives the label of each column."""
    low, allowed = (-1, "-1 and +1") if vartype == "spin" else (0, "0 and 1")
    if array.dtype.kind in "biuf":
        valid = (array == 1) | (array == low)
    else:  # pandas' NA is neither equal nor unequal to anything.
        answers = (isinstance(v, Number | np.bool_) and v in (1, low) for v in array.flat)
        valid = np.fromiter(answers, bool, array.size).reshape(array.shape)
    if not valid.all():
        place = np.unravel_index(valid.argmin(), array.shape)
        value = array[place]
        remedy = ""
        if isinstance(value, int | float | np.generic) and value == -1 - low:
            remedy = " Convert bits with 2 * x - 1." if low else " Convert spins with (s + 1) // 2."
        raise InputError(
            f"{source} gives {shown(value)} to variable {shown(name(place[-1]))}, but a {vartype} "
            f"problem takes only {allowed}.{remedy}"
        )
    return array.astype(np.int8)


def _as_discrete(array: Array, layout: Layout, columns: Array, source: str, by_name: bool) -> Array:
    """Check these columns' values and return them as numbers. `by_name` allows category names."""
    domains, values = layout.domains, array.astype(object if by_name else array.dtype)
    for place, column in enumerate(columns.tolist()) if by_name and layout.categories else ():
        if (names := layout.categories.get(column)) is not None:
            for index in np.ndindex(values.shape[:-1]):
                if (name := values[(*index, place)]) not in names:
                    raise InputError(
                        f"{source} gives {shown(name)} to {layout.title(column)}, but its "
                        f"categories are {shown(list(names))}."
                    )
                values[(*index, place)] = names.index(name)
    if values.dtype.kind not in "biuf":
        real = (
            v if isinstance(v, Real | np.bool_) and abs(cast(Any, v)) < 2**62 else np.nan
            for v in values.flat
        )
        values = np.fromiter(real, float, values.size).reshape(values.shape)
    lower, upper, strides = (
        part[columns] for part in (domains.lower, domains.upper, domains.strides)
    )
    valid = domains.holds(values, columns)
    if not valid.all():
        index = np.unravel_index(valid.argmin(), values.shape)
        place = int(index[-1])
        least, most = (f"{as_infinite(end[place]):.15g}" for end in (lower, upper))
        span = f"{'whole ' * (not domains.is_real[columns[place]])}numbers from {least} to {most}"
        allowed = "-1 and +1" if strides[place] == 2 else span
        raise InputError(
            f"{source} gives {shown(array[index])} to {layout.title(int(columns[place]))}, which "
            f"takes {allowed}."
        )
    values, orders = values.astype(domains.dtype), domains.permutations[columns]
    keys = np.sort((orders + values)[..., orders >= 0].astype(np.int64), axis=-1)
    for key in keys[..., 1:][keys[..., 1:] == keys[..., :-1]][:1].tolist():
        raise InputError(
            f"{source} gives {key - domains.permutations[key]} twice to the permutation that "
            f"starts at {layout.title(domains.permutations[key])}."
        )
    return values


def _read_values(
    array: Array, labels: Labels, vartype: Vartype, columns: Array | None, source: str
) -> Array:
    """Check and convert the values of the `columns` that labels have named, or else of all."""
    chosen = np.arange(len(labels)) if columns is None else columns
    layout = labels.layout
    if layout is not None and (
        vartype not in ("spin", "binary") or (layout.domains.sizes < 2).any()
    ):
        return _as_discrete(array, layout, chosen, source, columns is not None)
    return _as_values(array, vartype, lambda place: labels.names[chosen[place]], source)


def read_assignment(
    given: Any, labels: Labels, vartype: Vartype, source: str
) -> tuple[Array, Array]:
    """Return the columns that a map from labels to values names, and their values."""
    if not is_keyed(given):
        raise InputError(f"{source} must be a dict from labels to values, not {shown(given)}.")
    if _has_arrays(given):
        return _read_arrays(given, labels, vartype, source)
    names = distinct(given.keys(), source)
    values = np.fromiter((value for _, value in given.items()), object)
    for name, value in given.items():
        if not (np.isscalar(value) or (labels.layout and isinstance(value, Hashable))):
            raise InputError(f"{source} gives {shown(value)} to {shown(name)}, not a single value.")
    columns = labels.columns(names, source)
    return columns, _read_values(values, labels, vartype, columns, source)


def _has_arrays(given: Any) -> bool:
    return isinstance(given, Mapping) and any(isinstance(key, _ARRAYS) for key in given)


def _read_arrays(given: Any, labels: Labels, vartype: Vartype, source: str) -> tuple[Array, Array]:
    """Read a map in which some keys are arrays of variables. Two keys may overlap if they agree."""
    if (layout := labels.layout) is None:
        raise InputError(f"{source} has an expression as a key, but this problem has only labels.")
    plain = {key: value for key, value in given.items() if not isinstance(key, _ARRAYS)}
    parts = [read_assignment(plain, labels, vartype, source)]
    for key, value in given.items():
        if isinstance(key, Sequences):
            places, values = key.assigned(value, source)
            parts.append((layout.offset_of(key.block) + places, values))
        elif isinstance(key, Expression):
            if (columns := layout.columns_of(key.codes)) is None:
                raise InputError(f"A key of {source} must be variables, not {key!r}.")
            values = _values_for(key, value, source)
            parts.append((columns, _as_discrete(values, layout, columns, source, by_name=False)))
    columns, values = map(np.concatenate, zip(*parts, strict=True))
    kept, firsts, places = np.unique(columns, return_index=True, return_inverse=True)
    for column in columns[values != values[firsts][places]][:1].tolist():
        raise InputError(f"{source} gives two different values to {layout.title(column)}.")
    return kept, _as_discrete(values[firsts], layout, kept, source, by_name=False)


def _values_for(key: Expression, given: Any, source: str) -> Array:
    """Return a value for each element of the key, matched by label, with categories as codes."""
    values = key.codes_of(given) if isinstance(key, Categorical) else as_array(given, source)
    if is_series(given) and key.ndim > 1 and given.index.nlevels > 1:  # As to_series gives it.
        return in_order_of([Axis.of(index_of(key))], values, axes_of(given))
    try:
        return np.broadcast_to(in_order_of(key.axes, values, axes_of(given)), key.shape).ravel()
    except InputError:
        raise
    except ValueError:
        raise InputError(
            f"{source} gives values of shape {values.shape} to variables of shape {key.shape}."
        ) from None


def read_states(
    given: Any, labels: Labels, vartype: Vartype, source: str, optional: Array | None = None
) -> Array:
    """Check states, and return a new vector for one state or rows for several.

    Start states come with the `optional` columns that their labels may omit. One that is given by
    arrays of variables may omit any, and those get the value nearest to zero.
    """
    if is_keyed(given) or hasattr(given, "columns"):
        ignored = labels.eliminated  # A result's assignment has them, and the state settles them.
        if is_keyed(given):
            if ignored:
                given = {name: value for name, value in given.items() if name not in ignored}
            columns, values = read_assignment(given, labels, vartype, source)
        else:
            names = [name for name in distinct(given.columns, source) if name not in ignored]
            columns = labels.columns(names, source)
            values = _read_values(np.asarray(given[names]), labels, vartype, columns, source)
        state = np.ones((*values.shape[:-1], len(labels)), values.dtype)
        known = np.zeros(len(labels), bool)
        if (is_partial := optional is not None and _has_arrays(given)) and labels.layout:
            domains = labels.layout.domains
            state[:] = np.clip(domains.strides - 1, domains.lower, domains.upper)
        state[..., columns], known[columns] = values, True
        named = known.copy()
        if optional is not None:
            known[optional] = True
        if not (is_partial or known.all()):
            missing = shown(labels.names[int(known.argmin())])
            raise InputError(f"{source} has no value for variable {missing}.")
        for columns, _ in labels.layout.domains.orders if labels.layout else ():
            # Omitted places take the values that are left, until the clamp sets them.
            for row in state.reshape(-1, len(labels)) if not named[columns].all() else ():
                row[columns[~named[columns]]] = np.setdiff1d(
                    range(len(columns)), row[columns[named[columns]]]
                )
        for lists in labels.layout.domains.lists if labels.layout else ():
            for row in state.reshape(-1, len(labels))[:, lists.columns]:
                held = np.where(named[lists.columns], row, -1)
                row[:] = Pins(lists, held, source).some_state
        return state
    if isinstance(given, list | tuple) and given and all(map(is_keyed, given)):
        return np.stack([read_states(one, labels, vartype, source, optional) for one in given])
    array = as_array(given, source)
    if array.ndim not in (1, 2) or array.shape[-1] != len(labels):
        raise InputError(
            f"{source} must have {len(labels)} values for each state, one for each variable, "
            f"but has shape {array.shape}."
        )
    states = _read_values(array, labels, vartype, None, source)
    rows = np.atleast_2d(states)
    for lists in labels.layout.domains.lists if labels.layout else ():
        for place in np.nonzero(lists.rearranged(rows) != rows[:, lists.columns])[1][:1].tolist():
            assert labels.layout is not None
            raise InputError(
                f"{source} has a value for {labels.layout.title(lists.offset + place)} that does "
                "not fit the owners and positions. Give the lists, as in {routes: [[0, 2], [1]]}."
            )
    return states
