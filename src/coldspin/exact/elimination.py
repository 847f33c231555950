"""Exact sums, marginals and draws by variable elimination (Dechter, 1999), for problems of low
treewidth."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from .. import costs
from ..arrays import Array, reuse_freed_memory
from ..runtime.session import Session
from .buckets import Bucket, Factor, draw_values
from .chunks import exponents, keeps_digits, no_feasible_state
from .factors import Factors, factors_of
from .ordering import MAX_WIDTH, Order, best_order, is_wide_lattice

MAX_KEPT_ENTRIES = 2**28
"""The most table entries for draws and marginals, which keep every table."""

# So many draws at a time stay in the cache.
_DRAWS = 2**12


class Elimination:
    def __init__(self, session: Session, factors: Factors, order: Order) -> None:
        self.session, self.factors, self.order = session, factors, order
        reuse_freed_memory()
        self._turns = np.argsort(order.variables).tolist()
        self.sizes: list[int] = factors.sizes[order.variables].tolist()
        """The number of values of each variable, in elimination order."""

    @classmethod
    def plan(
        cls, session: Session, temperatures: Array, most_seconds: float, passes: float = 1
    ) -> "Elimination | None":
        """Plan an elimination, or return None. The `passes` may still exceed `most_seconds`."""
        instance, model = session.instance, session.instance.formula
        if not 0 < passes * instance.n * costs.ELIMINATED_UNIT < most_seconds:
            return None
        if not keeps_digits(instance, temperatures.min(), bool(model and model.vartype == "spin")):
            return None
        if model is not None:
            pairs = model.split()[0].of_degree(2).units
            if len(pairs) > MAX_WIDTH * model.n or is_wide_lattice(model.n, pairs):
                return None
            if model.num_terms * costs.ELIMINATED_UNIT > 10 * most_seconds:
                return None
        if (factors := factors_of(instance)) is None:
            return None
        if factors.is_contradictory:
            raise no_feasible_state()
        order = best_order(session, factors.sizes, factors.tables, most_seconds, passes)
        return None if order is None else cls(session, factors, order)

    def tables(self, temperature: float) -> list[list[Factor]]:
        """Return the tables grouped by their first variable's turn, with the constants last."""
        found: list[list[Factor]] = [[] for _ in range(len(self.sizes) + 1)]
        for scope, energies in self.factors.tables.items():
            turns = [self._turns[variable] for variable in scope]
            axes = sorted(range(len(turns)), key=turns.__getitem__)
            logs = exponents(energies.transpose(axes).ravel(), temperature)
            found[min(turns, default=-1)].append(Factor(tuple(sorted(turns)), logs))
        return found

    def _forward(self, tables: list[list[Factor]]) -> Iterator[Bucket]:
        n, done = len(self.sizes), 0
        for turn in range(n):
            bucket, tables[turn] = Bucket(turn, tables[turn], self.sizes), []
            bucket.forward(self.session.budget.workers)
            tables[min(bucket.message.turns, default=-1)].append(bucket.message)
            done += bucket.count
            self.session.report((turn / n + done / self.order.entries) / 2)
            yield bucket
        if self.factors.has_zeros and constant_of(tables) == -math.inf:
            raise no_feasible_state()

    def log_partition(self, temperatures: Array) -> Array:
        def at(temperature: float) -> float:
            deque(self._forward(tables := self.tables(temperature)), maxlen=0)
            return constant_of(tables)

        return np.array([at(temperature) for temperature in temperatures])

    def marginals(self, temperature: float) -> list[Array]:
        """Return each variable's marginals, by one backward pass along the messages."""
        buckets, found = list(self._forward(self.tables(temperature))), []
        messages = {id(bucket.message) for bucket in buckets}
        while buckets:
            bucket = buckets.pop()
            belief = np.ones(1) if bucket.message.belief is None else bucket.message.belief
            received = [table for table in bucket.tables if id(table) in messages]
            found.append(bucket.backward(self.session.budget.workers, belief, received))
            self.session.report(None, "backward pass")
        whole = [np.zeros(size) for size in self.session.instance.domains.sizes.tolist()]
        for variable, shares in enumerate(whole):
            own = found[-1 - self._turns[variable]]
            shares[self.factors.kept[variable]] = own / own.sum()
        return whole

    def draw(self, temperature: float, count: int, generator: np.random.Generator) -> Array:
        values = self.new_values(count)
        for bucket in reversed(list(self._forward(self.tables(temperature)))):
            for some in batches(0, count):
                draw_values([bucket], values, some, generator.random(some.stop - some.start))
        return self.states(values)

    def new_values(self, count: int) -> Array:
        return np.zeros((len(self.sizes), count), np.uint8 if max(self.sizes) <= 256 else np.uint32)

    def states(self, values: Array) -> Array:
        """Return the states for `values[turn, draw]`, which index each variable's kept values."""
        instance, domains = self.session.instance, self.session.instance.domains
        largest = max(-domains.lower.min(), domains.upper.max())
        dtype = np.int8 if domains.dtype == np.int8 else np.int16 if largest < 2**14 else np.int32
        numbers = np.empty((instance.n, values.shape[1]), dtype)
        for variable, row in enumerate(numbers):
            own = domains.lower[variable] + domains.strides[variable] * self.factors.kept[variable]
            own.astype(numbers.dtype).take(values[self._turns[variable]], out=row)
        return np.ascontiguousarray(numbers.T)


def constant_of(tables: list[list[Factor]]) -> float:
    return math.fsum(table.logs.item() for table in tables[-1])


def batches(first: int, end: int) -> list[slice]:
    return [slice(start, min(start + _DRAWS, end)) for start in range(first, end, _DRAWS)]
