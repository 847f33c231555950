"""The exact energy of every state, a block at a time. State k has the bits of k, lowest first."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import costs
from ..analysis.instance import Instance
from ..analysis.kernels.linear import INFEASIBLE
from ..arrays import Array, aligned_zeros, numbered_bits
from ..problem.coefficients import exact_sum, magnitude
from ..problem.constraints import Inequalities
from ..problem.polynomial import Terms
from ..problem.problem import Formula
from ..runtime.remote import Remote
from ..runtime.workers import Workers, even_ranges
from .kernels.enumeration import BLOCK_BITS, BLOCK_SIZE, WIDTH, BlockRows, BlockTerms, scan_blocks

__all__ = ["BLOCK_SIZE", "INFEASIBLE", "Energies", "Enumerator", "scan_seconds"]
_ROW_BITS = [1 << bit for bit in range(BLOCK_BITS) if 1 << bit >= WIDTH]


class Energies(NamedTuple):
    """Energies as sums of limb * 2**exponent, valid wherever `feasible` is None or True."""

    limbs: Sequence[Array]
    exponents: Sequence[int]
    feasible: Array | None = None

    @classmethod
    def of(cls, instance: Instance, bits: Array) -> "Energies":
        if instance.formula is None:
            return cls([instance.model.evaluate(bits)], [0])
        models, exponents = zip(*instance.limbs, strict=True)
        return cls([model.evaluate(bits) for model in models], exponents)

    def values(self, dtype: Any) -> Array:
        """Return the energies of the feasible states, each rounded at most once."""
        limbs = [limb if self.feasible is None else limb[self.feasible] for limb in self.limbs]
        if len(limbs) > 1 or dtype == np.dtype(object):
            return exact_sum(limbs, self.exponents, dtype)
        return np.ldexp(limbs[0], self.exponents[0]) if self.exponents[0] else limbs[0]

    def excess(self) -> tuple[Any, Array]:
        """Return the exact lowest energy and each state's excess over it (inf if infeasible).

        The limbs are subtracted first, so a huge term that two states share takes no digits away.
        """
        if self.feasible is not None and not self.feasible.any():
            return math.inf, np.full(len(self.feasible), math.inf)
        parts, excess = list(zip(self.limbs, self.exponents, strict=True)), self.limbs[0]
        for _ in range(2 * len(parts) - 1):
            best = excess.argmin()
            first, *rest = ((limb - limb[best]).astype(float) * 2.0**e for limb, e in parts)
            excess = sum(rest, first)
            if self.feasible is not None:
                excess[~self.feasible] = math.inf
            if not rest or excess.min() >= 0:
                break
        lowest = [limb[[best]].item() * (Fraction(2) ** e if e else 1) for limb, e in parts]
        return sum(lowest), excess


def _scan(fixed: Any, blocks: Array, kept: int = 1) -> tuple[Array, Array]:
    tables, lowest = aligned_zeros((kept, BLOCK_SIZE), np.int64), np.empty(len(blocks), np.int64)
    scan_blocks.apply(fixed, (blocks, tables, lowest))
    return tables, lowest


def _minima(fixed: Any, first: int, end: int) -> Array:
    return _scan(fixed, np.arange(first, end))[1]


class Enumerator:
    """A source of every state's energy. It omits limbs that add up to less than `resolution`."""

    def __init__(self, instance: Instance, resolution: float = 0.0) -> None:
        self._instance, self.n, self.exponents = instance, instance.n, [0]
        count = int(instance.count)
        self.size, self.blocks = min(count, BLOCK_SIZE), max(count >> BLOCK_BITS, 1)
        self.state_seconds = costs.EVALUATED_STATE
        """The rough cost of weighing one state on one thread."""
        if instance.formula is None:
            return
        rows = instance.constraints and instance.constraints.rows
        self._rows = rows and _block_rows(rows, self.n)
        limbs = instance.limbs
        sizes = [sum(magnitude(g.coefficients) for g in model.groups) for model, _ in limbs]
        sizes = [
            math.ldexp(size, e - limbs[0][1]) for size, (_, e) in zip(sizes, limbs, strict=True)
        ]
        wanted = 1 + sum(math.ldexp(size, limbs[0][1]) >= resolution for size in sizes[1:])
        self._models, self.exponents = map(list, zip(*limbs[:wanted], strict=True))
        self.slack = int(sum(sizes[1:wanted])) + 2 * (wanted > 1)
        """A bound on what the later limbs can add to the first, or zero if there are none."""
        self.state_seconds = wanted * (costs.WEIGHED_STATE + scan_seconds(instance))

    @cached_property
    def _terms(self) -> list[BlockTerms]:
        return [_block_terms(model) for model in self._models]

    def bits(self, numbers: Array) -> Array:
        return numbered_bits(numbers, self.n)

    def numbers(self, blocks: Array) -> Array:
        return (blocks[:, None] * BLOCK_SIZE + np.arange(self.size)).ravel()

    def of_states(self, states: Array) -> Energies:
        """Return the energies of a black box or a graph, evaluating only the feasible states."""
        instance, feasible = self._instance, self._instance.distances(states) == 0
        values = instance.model.evaluate(states[feasible] if instance.is_constrained else states)
        if values.dtype.kind == "f":  # A state on which a black box fails has no weight.
            feasible[feasible] = is_finite = np.isfinite(values)
            values = values[is_finite]
        if feasible.all():
            return Energies([values], [0])
        limb = np.full(len(states), values.max(initial=0) * 2 + 1, values.dtype)
        limb[feasible] = values
        return Energies([limb], [0], feasible)

    def energies(self, blocks: Array) -> Energies:
        """Return the energies of these blocks' states. Where the terms are known, the first limb of
        a state that breaks k rows is `INFEASIBLE` + k."""
        instance, constraints = self._instance, self._instance.constraints
        if instance.formula is None:
            return self.of_states(self.bits(self.numbers(blocks)))
        limbs = [
            _scan((terms, None if k else self._rows), blocks, len(blocks))[0][
                :, : self.size
            ].ravel()
            for k, terms in enumerate(self._terms)
        ]
        return Energies(
            limbs, self.exponents, None if constraints is None else limbs[0] < INFEASIBLE
        )

    def minima(self, first: int, end: int, workers: Workers) -> Array:
        """Return the least first limb in each of a range of blocks, far faster than `energies`."""
        fixed, seconds = (self._terms[0], self._rows), self.size * scan_seconds(self._instance)
        if isinstance(workers, Remote) and self.blocks * seconds > workers.latency:
            tasks = [(first + a, first + b) for a, b in even_ranges(end - first, workers.count)]
            return np.concatenate(workers.run(_minima, fixed, tasks, (0, 0)))
        found = np.empty(end - first, np.int64)

        def work(_: int, a: int, b: int) -> None:
            found[a:b] = _minima(fixed, first + a, first + b)

        if self.blocks == 1:
            return _minima(fixed, first, end)
        work(0, 0, 0)  # Compiles on this thread.
        workers.share(end - first, (end - first) * seconds, work)
        return found


def scan_seconds(instance: Instance) -> float:
    """Return the rough cost per state of finding the least energy."""
    if (graph := instance.graph) is not None:
        return costs.GRAPH_ENTRY * (graph.n + graph.num_terms + graph.forms.size)
    rows = 0 if instance.constraints is None else len(instance.constraints.rows.lower)
    return costs.SCANNED_STATE * (1 + instance.model.num_terms / 2000 + rows / 2)


def _block_terms(model: Formula) -> BlockTerms:
    """Lay out the terms of an int64 model for the enumeration kernels."""
    spin = model.vartype == "spin"
    groups = model.over_literals() or [Terms.constant(np.zeros(1, np.int64))]
    units = [1 << (group.units >> 1).astype(np.int64) for group in groups]
    masks = np.concatenate([bits.sum(axis=1) for bits in units])
    unset = np.concatenate(
        [(bits * (group.units & 1)).sum(axis=1) for bits, group in zip(units, groups, strict=True)]
    )
    # The transform counts a set bit as a factor of -1, which is the opposite of its spin.
    values = np.concatenate([g.coefficients * (-1) ** (g.degree * spin) for g in groups])
    # The transform over rows knows no negation, so there (1 - x) * rest = rest - x * rest.
    for bit in _ROW_BITS if unset.any() else ():
        negated = np.flatnonzero(unset & bit)
        unset &= ~bit
        masks, unset = np.append(masks, masks[negated] ^ bit), np.append(unset, unset[negated])
        values = np.append(values, values[negated])
        values[negated] *= -1

    rows = masks % BLOCK_SIZE // WIDTH
    order = np.argsort(rows, kind="stable")
    row_starts = np.searchsorted(rows[order], np.arange(BLOCK_SIZE // WIDTH + 1)).astype(np.uint64)
    masks, wanted, values = masks[order], (masks ^ unset)[order], values[order, None]
    active = masks[:, None] & np.arange(WIDTH)
    by_lane = aligned_zeros(active.shape, np.int64)
    if spin:
        by_lane[:] = np.where(np.bitwise_count(active) & 1, -values, values)
    else:
        by_lane[:] = np.where(active == wanted[:, None] % WIDTH, values, 0)
    return BlockTerms(row_starts, masks >> BLOCK_BITS, wanted >> BLOCK_BITS, by_lane, spin)


def _block_rows(rows: Inequalities, n: int) -> BlockRows:
    matrix = np.zeros((len(rows.lower), max(n, BLOCK_BITS)), np.int64)
    matrix[rows.owners, rows.units] = rows.values
    by_lane, by_row = (
        matrix[:, :BLOCK_BITS] @ numbered_bits(numbers, BLOCK_BITS).T
        for numbers in (np.arange(WIDTH), np.arange(0, BLOCK_SIZE, WIDTH))
    )
    return BlockRows(by_lane, by_row, matrix[:, BLOCK_BITS:].copy(), rows.lower, rows.upper)
