"""Users' vectors and matrices (dicts, pandas objects, dense or sparse arrays, lists) as terms."""

import sys
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ..arrays import Array, chunks
from ..checks import shown
from ..errors import InputError
from .coefficients import as_array, checked, divided, summable_type, unified
from .frames import distinct, is_frame, is_keyed
from .labels import Labels
from .polynomial import SortedTerms, Terms, by_degree, check_size

# A matrix of at least this many rows is folded, this many rows at a time.
_BAND = 64


@dataclass(frozen=True)
class SparseEntries:
    """The entries of a vector (degree 1) or a matrix (degree 2).

    `indices` has a row for each. They point into `labels`, or else into an array of `size`.
    """

    name: str
    indices: Array
    values: Array
    labels: list[Any]
    size: int | None = None
    form: type[Terms] = Terms


def is_sparse(value: object) -> bool:
    # Nobody has a sparse array before SciPy is imported, and importing it is slow.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def constant(value: object, name: str) -> Terms:
    return Terms.constant(checked([value], lambda _: name))


def entries_of(array: Any) -> tuple[tuple[Array, ...], Array]:
    """Return the indices and values of the entries that may not be zero, still unchecked."""
    if is_sparse(array):
        entries = array.tocoo()
        return entries.coords, entries.data
    indices = np.nonzero(array != 0 if array.dtype.kind in "biuf" else np.ones_like(array, bool))
    return indices, array[indices]


def read_table(given: Any, name: str, degree: int) -> SparseEntries:
    if given is None and degree == 1:
        given = {}
    if is_keyed(given):
        return _from_mapping(given, name, degree)
    array: Any = given if is_sparse(given) else as_array(given, name)
    if array.shape == (0,):
        return _from_mapping({}, name, degree)
    if array.ndim != degree or len(set(array.shape)) > 1:
        wanted = "a square matrix or a dict of pairs" if degree == 2 else "a vector or a dict"
        found = f"has shape {array.shape}" if array.ndim else f"is {shown(given)}"
        raise InputError(f"{name} must be {wanted}, but it {found}.")
    check_size(size := array.shape[0])
    labels = _frame_labels(given, name) if is_frame(given) else []
    if labels:
        array = array[:, given.columns.get_indexer(given.index)]
    indices, values = entries_of(array)
    rows, names = np.stack(indices, axis=1), labels or range(size)
    values = checked(values, lambda k: f"{name}[{', '.join(shown(names[i]) for i in rows[k])}]")
    return SparseEntries(name, rows, values, labels, None if labels else size)


def read_sum(given: Any, name: str) -> list[SparseEntries]:
    """Read a matrix whose triangles add up. A large array is folded as it is read, which takes no
    more memory than its terms."""
    plain = isinstance(given, np.ndarray) and not np.ma.isMaskedArray(given)
    if not (plain and given.ndim == 2 and _BAND <= len(given) == given.shape[1]):
        return [read_table(given, name, 2)]
    array, n = np.asarray(given), len(given)
    dtype: Any = summable_type(array)
    if dtype is None:
        return [read_table(given, name, 2)]
    most = min(sum(int(np.count_nonzero(part != 0)) for part in chunks(array)), n * (n - 1) // 2)
    check_size(n, most)
    pairs, values, end = np.empty((most, 2), np.uint32), np.empty(most, dtype), 0
    for top in range(0, n, _BAND):
        band = array[top : top + _BAND, top:].astype(dtype)
        band += array[top:, top : top + _BAND].astype(dtype).T
        for unit, row in enumerate(band, top):
            others = np.flatnonzero((row := row[unit - top + 1 :]) != 0)
            span = slice(end, end := end + len(others))
            pairs[span, 0], pairs[span, 1], values[span] = unit, others + (unit + 1), row[others]
    diagonal = np.arange(n).repeat(2).reshape(n, 2), array.diagonal().astype(dtype)
    return [
        SparseEntries(name, *diagonal, [], n),
        SparseEntries(name, pairs[:end], values[:end], [], n, SortedTerms),
    ]


def _frame_labels(frame: Any, name: str) -> list[Any]:
    labels = distinct(frame.index, f"the index of {name}")
    if odd := set(labels) ^ set(frame.columns):
        raise InputError(
            f"The index and the columns of {name} must have the same labels, but only one of them "
            f"has {shown(min(odd, key=repr))}. To go by position, use to_numpy()."
        )
    return labels


def _entries(given: Any, name: str) -> tuple[list[Any], Array]:
    keys, values = list(given.keys()), [value for _, value in given.items()]
    return keys, checked(values, lambda k: f"{name}[{shown(keys[k])}]")


def _from_mapping(given: Any, name: str, degree: int) -> SparseEntries:
    keys, values = _entries(given, name)
    indices = np.arange(degree * len(keys)).reshape(-1, degree)
    if degree == 1:
        return SparseEntries(name, indices, values, keys)
    for key in keys:
        if not isinstance(key, tuple) or len(key) != 2:
            raise InputError(f"The keys of {name} must be pairs of labels, not {shown(key)}.")
    return SparseEntries(name, indices, values, list(chain.from_iterable(keys)))


def read_terms(given: Any) -> tuple[Labels, list[Terms]]:
    """Read a dict from tuples of labels, of any length, to coefficients."""
    if not is_keyed(given):
        raise InputError(
            f"terms must be a dict such as {{('a', 'b', 'c'): -1, (): 2}}, not {shown(given)}."
        )
    keys, values = _entries(given, "terms")
    for key in keys:
        if not isinstance(key, tuple | frozenset):
            raise InputError(
                f"The keys of terms must be tuples of labels, not {shown(key)}. "
                f"Write a linear term as ({shown(key)},)."
            )
    names = list(chain.from_iterable(keys))
    labels, lengths = Labels.gather(names), np.fromiter(map(len, keys), np.int64)
    return labels, by_degree(labels.columns(names, "terms"), lengths, values)


def number_units(*tables: SparseEntries) -> tuple[Labels, list[Terms]]:
    """Return the labels that the tables use between them, and each table's terms."""
    arrays = [table for table in tables if table.size is not None]
    if len({table.size for table in arrays}) > 1:
        sizes = " and ".join(dict.fromkeys(f"{table.name} has {table.size}" for table in arrays))
        raise InputError(f"The numbers of variables must agree, but {sizes}.")
    named = chain.from_iterable(table.labels for table in tables)
    labels = Labels(range(arrays[0].size or 0)) if arrays else Labels.gather(named)
    terms = []
    for table in tables:
        units = table.indices
        if table.labels:
            source = f"{arrays[0].name} is an array, but {table.name}" if arrays else table.name
            units = labels.columns(table.labels, source)[units]
        terms.append(table.form(units, table.values))
    return labels, terms


def upper_triangle(matrix: Terms, labels: Labels, name: str, remedy: str) -> Terms:
    """Return the entries above the diagonal of a matrix that must be symmetric, up to rounding."""
    first, second = matrix.units.astype(np.int64).T
    keys, slots = np.unique(
        np.minimum(first, second) * len(labels) + np.maximum(first, second), return_inverse=True
    )
    (values,) = unified([matrix.coefficients])
    above, below = np.zeros((2, len(keys)), values.dtype)
    np.add.at(above, slots[first < second], values[first < second])
    np.add.at(below, slots[first > second], values[first > second])
    units = np.stack(np.divmod(keys, max(len(labels), 1)), axis=1)
    differs = above != below
    if values.dtype.kind == "f":
        largest = np.zeros(len(labels))
        np.maximum.at(largest, first, np.abs(values))
        differs = np.abs(above - below) > 1e-12 * np.minimum(*largest[units].T)
    if differs.any():
        k = int(differs.argmax())
        i, j = (shown(labels.names[unit]) for unit in units[k])
        raise InputError(
            f"{name} must be symmetric, but {name}[{i}, {j}] is {shown(above[k])} and "
            f"{name}[{j}, {i}] is {shown(below[k])}. {remedy}"
        )
    return Terms(units, divided(above + below, 2))
