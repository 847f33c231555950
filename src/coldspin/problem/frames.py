"""pandas Series and DataFrames, which are told by their attributes and matched by label."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

from ..checks import shown
from ..errors import InputError


def is_series(value: Any) -> bool:
    return hasattr(value, "index") and hasattr(value, "to_numpy") and value.ndim == 1


def is_frame(value: Any) -> bool:
    return hasattr(value, "index") and hasattr(value, "columns") and hasattr(value, "to_numpy")


def is_keyed(value: Any) -> bool:
    """Return whether `keys()` and `items()` give labels and their values."""
    return isinstance(value, Mapping) or is_series(value)


def distinct(labels: Any, source: str) -> list[Hashable]:
    names = list(labels)
    if len(set(names)) < len(names):
        [(name, count)] = Counter(names).most_common(1)
        raise InputError(f"The label {shown(name)} comes {count} times in {source}.")
    return names


def by_row(given: Any, owner: Any, count: int, source: str) -> Any:
    """Put a Series in the order of the `count` rows of `owner`. Leave anything else as it is."""
    if not is_series(given):
        return given
    labels = list(given.index)
    if not (is_series(owner) or is_frame(owner)):
        if labels != list(range(count)) and set(labels) == set(range(count)):
            raise InputError(
                f"The index of {source} is out of order, but the rows have no labels to match. "
                "Use sort_index() to go by its numbers, or to_numpy() to go by position."
            )
    elif labels != (rows := list(owner.index)):
        if odd := set(distinct(labels, source)) ^ set(rows):
            raise InputError(
                f"The index of {source} must match that of the rows, but only one of them has "
                f"{shown(min(odd, key=repr))}."
            )
        return given.loc[rows]
    return given
