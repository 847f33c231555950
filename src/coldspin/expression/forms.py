"""Linear forms over numbered nodes, held as compressed sparse rows."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array


def starts_of(lengths: Array) -> Array:
    starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=starts[1:])
    return starts


def owners_of(lengths: Array) -> Array:
    """Return the number of the run that each entry is in, given the lengths of the runs."""
    return np.repeat(np.arange(len(lengths)), lengths)


def gathered(starts: Array, rows: Array) -> tuple[Array, Array]:
    """Return the starts of these rows if they stood end to end, and the places of their entries."""
    firsts = starts[rows]
    lengths = starts[rows + 1] - firsts
    new = starts_of(lengths)
    return new, np.arange(new[-1]) + np.repeat(firsts - new[:-1], lengths)


class Forms(NamedTuple):
    """Sparse linear forms: f is `constants[f]` + each value * node in `starts[f]:starts[f+1]`."""

    starts: Array
    nodes: Array
    values: Array
    constants: Array

    @classmethod
    def constant(cls, values: Array) -> "Forms":
        return cls(np.zeros(len(values) + 1, np.int64), np.empty(0, np.int64), np.empty(0), values)

    @classmethod
    def identity(cls, first: int, size: int) -> "Forms":
        return cls(np.arange(size + 1), first + np.arange(size), np.ones(size), np.zeros(size))

    @classmethod
    def of_nodes(cls, nodes: Array) -> "Forms":
        """Return a form for each of these nodes alone."""
        return cls.identity(0, len(nodes))._replace(nodes=nodes)

    @classmethod
    def stacked(cls, parts: Sequence["Forms"]) -> "Forms":
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(starts_of(lengths), *map(np.concatenate, list(zip(*parts, strict=True))[1:]))

    @property
    def size(self) -> int:
        return len(self.constants)

    @property
    def lengths(self) -> Array:
        return self.starts[1:] - self.starts[:-1]

    def totals(self, entries: Array) -> Array:
        """Sum `entries`, which has a number for each term, within each form."""
        if self.size == 1:
            return entries.sum(keepdims=True, dtype=np.float64)
        return np.bincount(np.repeat(np.arange(self.size), self.lengths), entries, self.size)

    def taken(self, rows: Array) -> "Forms":
        if len(rows) == 1:  # As in a user's loop.
            first, end = self.starts[rows[0]], self.starts[rows[0] + 1]
            entries = self.nodes[first:end].copy(), self.values[first:end].copy()
            return Forms(np.array([0, end - first]), *entries, self.constants[rows])
        starts, places = gathered(self.starts, rows)
        return Forms(starts, self.nodes[places], self.values[places], self.constants[rows])

    def scaled(self, factors: Array) -> "Forms":
        values = self.values * np.repeat(factors, self.lengths)
        starts, nodes, constants = self.starts, self.nodes, self.constants * factors
        if not values.all():
            kept = np.flatnonzero(values)
            starts, nodes, values = np.searchsorted(kept, starts), nodes[kept], values[kept]
        return Forms(starts, nodes, values, constants)

    def grouped(self, groups: int) -> "Forms":
        """Cut the forms into `groups` equal runs, and sum each run."""
        if self.size == 0:
            return Forms.constant(np.zeros(groups))
        constants = self.constants.reshape(groups, -1).sum(axis=1)
        return Forms(self.starts[:: self.size // groups], self.nodes, self.values, constants)

    @classmethod
    def added(cls, parts: Sequence["Forms"]) -> "Forms":
        """Add the parts, form by form."""
        constants = reduce(np.add, (part.constants for part in parts))
        varying, size = [part for part in parts if len(part.nodes)] or parts[:1], len(constants)
        if len(varying) == 1:
            return varying[0]._replace(constants=constants)
        each = cls.stacked(varying)
        if size > 1:
            each = each.taken(np.arange(each.size).reshape(-1, size).T.ravel())
        return cls(each.starts[:: len(varying)], each.nodes, each.values, constants)

    def plus(self, other: "Forms") -> "Forms":
        return Forms.added([self, other])

    def matrix(self, columns: int) -> Any:
        from scipy.sparse import csr_array  # Slow to import.

        return csr_array((self.values, self.nodes, self.starts), (self.size, columns))

    @classmethod
    def of(cls, matrix: Any, constants: Array) -> "Forms":
        return cls(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data, constants
        )

    def merged(self) -> "Forms":
        """Return the forms with each node once, in rising order, and with no zeros."""
        if len(self.nodes) < 2:
            return self
        rising = np.ones(len(self.nodes) + 1, bool)
        rising[1:-1] = self.nodes[1:] > self.nodes[:-1]
        rising[self.starts] = True
        if rising.all():
            return self
        matrix = self.matrix(2**62).copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return Forms.of(matrix, self.constants)

    def mapped(self, weights: Any) -> "Forms":
        """Return the sparse matrix `weights` times the forms."""
        nodes, numbers = np.unique(self.nodes, return_inverse=True)
        product = weights @ self._replace(nodes=numbers).matrix(len(nodes))
        forms = Forms.of(product.tocsr(), weights @ self.constants)
        return forms._replace(nodes=nodes[forms.nodes])


def difference(a: Forms, b: Forms) -> Forms:
    return a.plus(b.scaled(np.full(b.size, -1)))
