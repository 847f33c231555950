"""An instance as a sum of tables over variables with few values, for variable elimination.

Values are counted from zero, and an infinite entry forbids its combination. A long product or a
linear row becomes a chain of small tables, through extra variables that hold its running value.
"""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..analysis.instance import Instance
from ..analysis.tables import tables_view
from ..analysis.views import Remainder, without
from ..arrays import Array
from ..expression.graph import Graph
from ..problem.problem import Formula


class Settings:
    # A term or a row with more combinations than this is cheaper as a chain.
    most_cells = 2**8
    # A link of a chain has about the square of its running values, and all must fit in memory.
    most_running_values, most_entries = 2**10, 2**25


class Unsuitable(Exception):
    """The tables would be too large."""


class Factors:
    """`tables` has an array for each rising tuple of variables. The first variables are the
    instance's, and `kept[v]` has the numbers that the values left to v had at first."""

    def __init__(self, sizes: Array) -> None:
        self.kept = [np.arange(size) for size in sizes.tolist()]
        self.tables: dict[tuple[int, ...], Array] = {(): np.zeros(())}
        self.has_zeros, self._entries = False, 0

    @property
    def sizes(self) -> Array:
        return np.array([len(values) for values in self.kept], np.int64)

    @property
    def is_contradictory(self) -> bool:
        return bool(np.isinf(self.tables[()]))

    def add(self, scope: Sequence[int], table: Array) -> None:
        if 1 in table.shape:
            scope = [v for v, size in zip(scope, table.shape, strict=True) if size > 1]
            table = table.squeeze()
        if (key := tuple(sorted(scope))) != tuple(scope):
            table = table.transpose(np.argsort(scope))
        self.tables[key] = self.tables[key] + table if key in self.tables else table
        self._entries += table.size
        if self._entries > Settings.most_entries:
            raise Unsuitable

    def add_chain(
        self,
        variables: list[int],
        step: Callable[[int, Array], Array],
        price: Callable[[Array], Array],
    ) -> None:
        """Add a chain of tables over a running value, from zero. `step(k, running)` gives it after
        each value of variable k, in a last axis, and `price` turns the last one into an energy."""
        scope: list[int] = []
        running: Array = np.zeros((), np.int64)
        for k, variable in enumerate(variables):
            if running.size * len(self.kept[variable]) > Settings.most_cells and len(scope) > 1:
                distinct, numbers = np.unique(running, return_inverse=True)
                if len(distinct) > Settings.most_running_values:
                    raise Unsuitable
                follows = numbers.reshape(running.shape)[..., None] == np.arange(len(distinct))
                self.kept.append(np.arange(len(distinct)))
                self.add([*scope, len(self.kept) - 1], np.where(follows, 0, np.inf))
                scope, running = [len(self.kept) - 1], distinct
            scope.append(variable)
            running = step(k, running[..., None])
        self.add(scope, np.asarray(price(running), np.float64))

    def add_row(self, variables: list[int], gains: list[Array], lower: Any, upper: Any) -> None:
        """The sum of each variable's gain, for its value, must lie from `lower` to `upper`."""
        least, most = (
            np.cumsum([0, *(end(gain) for gain in gains[::-1])])[::-1] for end in (np.min, np.max)
        )

        def step(k: int, sums: Array) -> Array:
            """Sums that are sure to fail share a value, and so do those that are sure to hold."""
            sums = sums + gains[k]
            low, high = sums + least[k + 1], sums + most[k + 1]
            for alike in (high < lower) | (low > upper), (low >= lower) & (high <= upper):
                sums = np.where(alike, sums[alike][0], sums) if alike.any() else sums
            return sums

        self.add_chain(variables, step, lambda s: np.where((s < lower) | (s > upper), np.inf, 0))

    def prune(self) -> None:
        """Drop the values that some table forbids outright, until none is left: arc consistency.
        Then drop from each table the variables that make no difference to it."""
        hard = [scope for scope, table in self.tables.items() if np.isinf(table).any()]
        self.has_zeros = bool(hard)
        if not hard or self.is_contradictory:
            return
        users: dict[int, list[tuple[int, ...]]] = {}
        for scope in hard:
            for variable in scope:
                users.setdefault(variable, []).append(scope)
        waiting, listed = deque(hard), set(hard)
        while waiting:
            listed.remove(scope := waiting.popleft())
            allowed = np.isfinite(self._left_of(scope, self.tables[scope]))
            if not allowed.any():
                self.tables = {(): np.array(np.inf)}
                return
            for variable, places in zip(scope, np.nonzero(allowed), strict=True):
                if len(used := np.unique(places)) < len(self.kept[variable]):
                    self.kept[variable] = self.kept[variable][used]
                    waiting += [other for other in users[variable] if other not in listed]
                    listed.update(users[variable])
        tables, self.tables, self._entries = self.tables, {(): np.zeros(())}, 0
        for scope, whole in tables.items():
            table = self._left_of(scope, whole)
            for axis in range(table.ndim):
                if (table == (first := table.take([0], axis))).all():
                    table = first
            self.add(scope, table)
        self.has_zeros = any(np.isinf(table).any() for table in self.tables.values())

    def _left_of(self, scope: tuple[int, ...], table: Array) -> Array:
        for axis, variable in enumerate(scope):
            if len(self.kept[variable]) < table.shape[axis]:
                table = table.take(self.kept[variable], axis)
        return table


def factors_of(instance: Instance) -> Factors | None:
    """Return the instance as small tables, or None if it has none, as with a permutation."""
    try:
        if instance.graph is not None:
            factors = _of_graph(instance.graph)
        elif instance.formula is not None:
            factors = _of_formula(instance.formula)
        else:
            return None
        if instance.constraints is not None:
            starts, units, values, lower, upper = instance.constraints.rows
            for row, (first, end) in enumerate(pairwise(starts)):
                gains = list(np.outer(values[first:end], [0, 1]))
                factors.add_row(units[first:end].tolist(), gains, lower[row], upper[row])
        factors.prune()
    except Unsuitable:
        return None
    return factors


def _of_formula(model: Formula) -> Factors:
    factors, spin = Factors(np.full(model.n, 2)), model.vartype == "spin"
    join, worth = (
        (np.bitwise_xor, np.array([1.0, -1])) if spin else (np.bitwise_or, np.array([1.0, 0]))
    )
    for literals, values in model.over_literals():
        degree, prices = literals.shape[1], values.astype(np.float64)
        # Whether each literal is false, for each value of its bit.
        misses = (literals[:, :, None] & 1 == np.arange(2)).astype(np.int64)
        scopes = (literals >> 1).tolist()
        if 2**degree > Settings.most_cells:
            for scope, own, price in zip(scopes, misses, prices, strict=True):
                factors.add_chain(
                    scope,
                    lambda k, missed, own=own: join(missed, own[k]),  # type: ignore[misc]
                    (price * worth).take,
                )
            continue
        if len(prices) * 2**degree > Settings.most_entries:
            raise Unsuitable
        missed = np.zeros(len(prices), np.int64)
        for k in range(degree):
            missed = join(missed[..., None], misses[:, k].reshape(-1, *[1] * k, 2))
        tables = worth[missed] * prices.reshape(-1, *[1] * degree)
        for scope, table in zip(scopes, tables, strict=True):
            factors.add(scope, table)
    return factors


def _of_graph(graph: Graph) -> Factors:
    rows, domains = graph.forms.taken(graph.rows), graph.domains
    is_linear = rows.totals(rows.nodes >= graph.n) == 0
    if (
        found := tables_view(Instance(without(graph, Remainder(np.flatnonzero(is_linear))))).whole
    ) is None:
        raise Unsuitable
    factors, sizes = Factors(domains.sizes), domains.sizes.tolist()
    factors.add((), np.array(found.constant))
    for table, padded in enumerate(found.scopes.tolist()):
        scope = [variable for variable in padded if variable >= 0]
        entries = found.entries[found.places[table] : found.places[table + 1]]
        entries = np.where(entries > 0, np.inf, 0) if found.is_hard[table] else entries
        factors.add(scope, entries.reshape([sizes[variable] for variable in scope]))
    if (domains.sizes[found.potts.ends].prod(axis=1).sum()) > Settings.most_entries:
        raise Unsuitable
    for pair, price in zip(found.potts.ends.tolist(), found.potts.prices, strict=True):
        factors.add(pair, np.diag(np.full(sizes[pair[0]], price)))
    slack = graph.tolerances
    lower, upper = graph.lower - slack - rows.constants, graph.upper + slack - rows.constants
    for row in np.flatnonzero(is_linear):
        own = slice(rows.starts[row], rows.starts[row + 1])
        variables = rows.nodes[own].tolist()
        gains = [
            value * (domains.lower[v] + domains.strides[v] * np.arange(sizes[v]))
            for v, value in zip(variables, rows.values[own], strict=True)
        ]
        factors.add_row(variables, gains, lower[row], upper[row])
    return factors
