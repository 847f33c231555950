"""The variables of a graph as linear columns, with a bit for each value of a category."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from ...arrays import Array
from ...expression.domains import Kind
from ...expression.forms import gathered
from ...expression.graph import Graph
from ...expression.nodes import Op, apply

_CHOICES = Kind.SPIN, Kind.CATEGORY, Kind.PERMUTATION


class Settings:
    # Each node becomes an entry for each value. This many take about a second.
    most_entries = 2**22


class Columns(NamedTuple):
    """Column i is the variable `owners[i]`, or if it `is_choice`, whether that has `values[i]`."""

    owners: Array
    values: Array
    is_choice: Array
    slots: Array
    """The first column of each variable, and then the number of columns."""
    is_tabled: Array
    """Whether each operation is a function of one category, and so a sum of its bits."""
    orders: Array
    """For each column of a permutation, a number for its value there, and otherwise -1."""
    meanings: Any
    """A matrix with a row for each node. That of any other operation is empty."""

    @property
    def members(self) -> Any:
        """A matrix with a row of ones for each category, and each value of a permutation."""
        count = len(self.owners)
        every = scipy.sparse.csr_array((np.ones(count), np.arange(count), self.slots))
        placed = np.flatnonzero(self.orders >= 0)
        kinds, rows = np.unique(self.orders[placed], return_inverse=True)
        once = scipy.sparse.csr_array((np.ones(len(placed)), (rows, placed)), (len(kinds), count))
        choices = every[np.flatnonzero(self.is_choice[self.slots[:-1]])]
        return scipy.sparse.vstack([choices, once], "csr")

    def of(self, states: Array) -> Array:
        values = states[:, self.owners]
        return np.where(self.is_choice, values == self.values, values)

    def to_values(self, rows: Array) -> Array:
        variables = self.meanings[: len(self.slots) - 1]
        return (variables @ rows[:, : len(self.owners)].T).T


def columns_of(graph: Graph, choices: Any = ()) -> Columns | None:
    """Return the columns, or None if they are too many."""
    n, domains, is_category = graph.n, graph.domains, np.isin(graph.domains.kinds, _CHOICES)
    is_category[list(choices)] = True
    sizes = np.where(is_category, domains.sizes, 1)
    if (np.count_nonzero(is_category) + len(graph.ops)) * sizes.max(
        initial=1
    ) >= Settings.most_entries and is_category.any():
        return None
    slots, owners = np.append(0, np.cumsum(sizes)), np.repeat(np.arange(n), sizes)
    is_choice, operands = is_category[owners], graph.forms.taken(graph.first)
    values = np.where(
        is_choice,
        (np.arange(slots[-1]) - slots[owners]) * domains.strides[owners] + domains.lower[owners],
        1,
    )
    is_tabled = (operands.lengths == 1) & (graph.first == graph.second)
    is_tabled &= operands.totals(np.pad(is_category, (0, len(graph.ops)))[operands.nodes]) == 1
    # A function of one variable is a sum of its bits, each times the function's value there.
    steps = np.flatnonzero(is_tabled)
    starts, bits = gathered(slots, operands.nodes[operands.starts[steps]])
    steps = np.repeat(steps, np.diff(starts))
    found = operands.values[operands.starts[steps]] * values[bits] + operands.constants[steps]
    for op in np.unique(graph.ops[steps]):
        own = graph.ops[steps] == op
        found[own] = apply(Op(op), found[own], found[own], graph.params[steps[own]], graph.tables)
    places = np.append(owners, n + steps), np.append(np.arange(len(owners)), bits)
    shape = n + len(graph.ops), len(owners)
    meanings = scipy.sparse.csr_array((np.append(values, found), places), shape)
    meanings.eliminate_zeros()
    orders = np.where(domains.permutations[owners] < 0, -1, domains.permutations[owners] + values)
    return Columns(owners, values, is_choice, slots, is_tabled, orders, meanings)
