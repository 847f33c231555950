"""Exact sums and samples that visit every state of some units and sum the others out."""

import math
from typing import Any

import numpy as np

from .. import costs
from ..analysis.instance import Instance
from ..arrays import Array
from ..problem.polynomial import Polynomial
from ..runtime.session import Session
from .chunks import Chunks, exponents, is_enumerable, keeps_digits, most_units, no_feasible_state
from .kernels.summation import WIDTH, add_summed_out

# The fields of the lowest bits' 64 states are worked out once for a chunk.
_LOW_BITS = 6
# With more units to sum out, smaller chunks keep their fields in the cache.
_FEW_SUMMED = 200
# Below this many units, visiting all states is quicker than looking for a set to sum out.
_FEW_UNITS = 12


def _independent_set(pairs: Polynomial, barred: Array, most_left: int) -> Array | None:
    """Return units that share no term, least connected first, or None if too many others remain."""
    ends = pairs.of_degree(2).units
    if len(ends) > most_left * pairs.n:
        return None
    degrees = np.bincount(ends.ravel(), minlength=pairs.n)
    if np.sort(degrees)[-most_left:].sum() < len(ends):  # So few units cannot touch every term.
        return None
    sources, targets = ends.ravel(), ends[:, ::-1].ravel()
    neighbours, starts = targets[np.argsort(sources, kind="stable")], np.cumsum(degrees) - degrees
    left, undecided = set(barred.tolist()), np.argsort(degrees, kind="stable")
    for unit in undecided[degrees[undecided] > 0].tolist():
        if unit not in left:
            left.update(neighbours[starts[unit] : starts[unit] + degrees[unit]].tolist())
        if len(left) > most_left:
            return None
    return np.setdiff1d(np.arange(pairs.n), np.fromiter(left, np.int64))


def softplus_sums(first: Array, second: Array) -> Array:
    """Sum ln(1 + exp(first[i] + second[j])) over the columns, for each [i, j]."""
    parts, units = -(-len(second) // WIDTH), second.shape[1]
    lanes = np.zeros((parts * WIDTH, units), second.dtype)
    lanes[: len(second)] = second
    lanes = np.ascontiguousarray(lanes.reshape(parts, WIDTH, units).transpose(0, 2, 1), np.float64)
    totals = np.zeros((len(first), parts * WIDTH))
    add_summed_out(lanes, np.ascontiguousarray(first, np.float64), np.empty(WIDTH), totals)
    return totals[:, : len(second)]


class Enumeration:
    """An enumeration that sums out the `summed` units, whose fields depend only on the others."""

    def __init__(self, session: Session, temperatures: Array, summed: Array) -> None:
        instance = session.instance
        self._summed, self._visited = summed, np.setdiff1d(np.arange(instance.n), summed)
        self._biases: Array = np.zeros(0)
        self._weights: Array = np.zeros((len(self._visited), 0))
        if len(summed):
            self._read_fields(instance.terms.split()[0].over("binary"))
            instance = Instance(
                instance.terms.restricted(self._visited, np.zeros(instance.n, np.int8))
            )
        self._chunks = Chunks(session, temperatures.min(), instance, len(summed) > _FEW_SUMMED)
        weighing = costs.WEIGHED_STATE + (len(summed) and (len(summed) + 20) * costs.SOFTPLUS)
        self._chunks.state_seconds += weighing * len(temperatures) - costs.WEIGHED_STATE
        self.seconds = instance.count * self._chunks.state_seconds
        """A rough cost of all the temperatures on one thread."""
        self.marginal_seconds = 2 * self.seconds + instance.count * len(summed) * costs.LOGISTIC
        self._domains = session.instance.domains

    @classmethod
    def plan(cls, session: Session, temperatures: Array) -> "Enumeration | None":
        instance, most, options = session.instance, most_units(session.instance), []
        if is_enumerable(instance):
            options.append(cls(session, temperatures, np.empty(0, np.int64)))
        plain = instance.formula and not instance.constraints and instance.n > _FEW_UNITS
        if plain and keeps_digits(instance, temperatures.min(), cancelling=True):
            pairs, long = instance.terms.split()
            barred = np.concatenate([np.empty(0, int), *(g.units.ravel() for g in long)]) >> 1
            summed = _independent_set(pairs, np.unique(barred), most)
            if summed is not None and instance.n - len(summed) <= most:
                options.append(cls(session, temperatures, summed))
        return min(options, key=lambda option: option.seconds, default=None)

    def _read_fields(self, pairs: Polynomial) -> None:
        (units, linear), (ends, couplings) = pairs.of_degree(1), pairs.of_degree(2)
        self._biases = np.bincount(units[:, 0], linear.astype(np.float64), pairs.n)[self._summed]
        self._weights = np.zeros((len(self._visited), len(self._summed)))
        for own, other in ends.T, ends.T[::-1]:
            rows = np.flatnonzero(np.isin(own, self._summed))
            places = (
                np.searchsorted(self._visited, other[rows]),
                np.searchsorted(self._summed, own[rows]),
            )
            self._weights[places] = couplings[rows]

    def _log_weights(self, first: int, excess: Array, temperature: float) -> Array:
        """Return the log-weight of each state of a chunk, with the other units summed out."""
        logs = exponents(excess, temperature)
        if len(self._summed) == 0:
            return logs
        low, high = map(self._fields, self._halves(first))
        high += self._biases
        sums = softplus_sums(exponents(high, temperature), exponents(low, temperature))
        return logs + sums.ravel()

    def _halves(self, first: int) -> tuple[Array, Array]:
        """Return a chunk as a matrix: the lowest bits of each column, and the rest of each row."""
        chunks, width = self._chunks, min(self._chunks.size, 2**_LOW_BITS)
        rows = np.arange(first, first + chunks.size, width)
        return chunks.bits(np.arange(width)), chunks.bits(rows)

    def _fields(self, bits: Array) -> Array:
        # BLAS would start threads of its own inside ours.
        return np.einsum("si,iu->su", bits, self._weights)

    def _log_sum(self, first: int, excess: Array, temperature: float) -> Any:
        logs = self._log_weights(first, excess, temperature)
        if len(self._summed):
            from scipy.special import logsumexp  # Slow to import.

            return logsumexp(logs)
        with np.errstate(divide="ignore"):  # The largest is zero, so nothing overflows.
            return np.log(np.exp(logs).sum())

    def _chunk_sums(self, temperatures: Array) -> tuple[float, Array]:
        """Return the lowest energy, and each [chunk, temperature] log-weight relative to it."""

        def of_chunk(first: int) -> tuple[float, list[Array]]:
            lowest, excess = self._chunks.excess(first)
            return lowest, [self._log_sum(first, excess, t) for t in temperatures]

        lowests, sums = zip(*self._chunks.map(of_chunk), strict=True)
        if (lowest := min(lowests)) == math.inf:
            raise no_feasible_state()
        above = np.array([float(energy - lowest) for energy in lowests])
        return lowest, np.array(sums) + np.stack(
            [exponents(above, t) for t in temperatures], axis=1
        )

    def log_partition(self, temperatures: Array) -> Array:
        lowest, sums = self._chunk_sums(temperatures)
        return np.logaddexp.reduce(sums) + np.array([exponents(lowest, t) for t in temperatures])

    def marginals(self, temperature: float) -> list[Array]:
        chunks, domains = self._chunks, self._domains
        sums = self._chunk_sums(np.array([temperature]))[1][:, 0]
        shares, slots = np.exp(sums - sums.max()), np.append(0, np.cumsum(domains.sizes))

        def of_chunk(first: int) -> Array:
            logs = self._log_weights(first, chunks.excess(first)[1], temperature)
            weights = np.exp(logs - logs.max())
            weights *= shares[first // chunks.size] / weights.sum()
            if chunks.is_bits:
                ones = self._set_weights(first, weights, temperature)
                return np.stack([np.maximum(weights.sum() - ones, 0), ones], axis=1).ravel()
            places = (chunks.bits(chunks.numbers(first)) - domains.lower) // domains.strides
            return np.bincount((slots[:-1] + places).ravel(), weights.repeat(chunks.n), slots[-1])

        totals = sum(chunks.map(of_chunk, (np.flatnonzero(shares) * chunks.size).tolist()))
        return [own / own.sum() for own in np.split(totals, slots[1:])[:-1]]

    def _set_weights(self, first: int, weights: Array, temperature: float) -> Array:
        """Return, for each bit, the weight of the states of a chunk in which it is set."""
        from scipy.special import expit  # Slow to import.

        low, high = self._halves(first)
        grid = weights.reshape(len(high), len(low))
        ones = np.zeros(len(self._visited) + len(self._summed))
        for bits, axis in (low, 0), (high, 1):
            ones[self._visited] += np.einsum("s,si->i", grid.sum(axis=axis), bits)
        if len(self._summed):
            near, far = self._fields(low), self._fields(high)
            for row, fields in zip(grid, far + self._biases, strict=True):
                chances = expit(exponents(near + fields, temperature))
                ones[self._summed] += np.einsum("s,su->u", row, chances)
        return ones

    def draw(self, temperature: float, count: int, generator: np.random.Generator) -> Array:
        chunks, sums = self._chunks, self._chunk_sums(np.array([temperature]))[1][:, 0]
        picked = _picks(sums, generator.random(count))
        uniform, order = generator.random(count), np.argsort(picked, kind="stable")
        used, starts = np.unique(picked[order], return_index=True)
        rows = dict(zip((used * chunks.size).tolist(), np.split(order, starts[1:]), strict=True))

        def of_chunk(first: int) -> Array:
            logs = self._log_weights(first, chunks.excess(first)[1], temperature)
            return first + _picks(logs, uniform[rows[first]])

        bits: Array = np.empty((count, len(self._visited) + len(self._summed)), self._domains.dtype)
        visited = np.empty((count, chunks.n), bits.dtype)
        visited[order] = chunks.bits(np.concatenate(list(chunks.map(of_chunk, list(rows)))))
        bits[:, self._visited] = visited
        batch = max(2**20 // max(len(self._summed), 1), 1)
        for first in range(0, count, batch):
            fields = visited[first : first + batch] @ self._weights + self._biases
            noise = generator.logistic(size=fields.shape)
            bits[first : first + batch, self._summed] = noise < exponents(fields, temperature)
        return bits


def _picks(log_weights: Array, uniform: Array) -> Array:
    cumulative = np.exp(log_weights - log_weights.max()).cumsum()
    return np.searchsorted(cumulative / cumulative[-1], uniform, side="right")
