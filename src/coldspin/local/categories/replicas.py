"""Replicas of a sum of small tables, which keep the cost of each value of each variable."""

import math
from typing import Any

import numpy as np

from ... import costs
from ...arrays import Array
from ...replicas.base import Continuous, Replicas, Setup
from ...replicas.dispatch import Call, Piece
from ...replicas.values import ValueReplicas
from ...runtime.oracle import UNSCORED
from .kernels.softmax import relax_categories
from .kernels.sweeps import DECAYED, SOFTENING, Guidance, Units, start_categories, sweep_categories
from .kernels.terms import BROKEN, LISTED, Kept
from .terms import categories_of


class Settings:
    # See `Guidance`. Slow decay lets weights build up until a feasible state turns up.
    growth, decay, slow_decay, period = 0.1, 0.1, 0.01, 16
    # Packing problems do best if no single move pays for breaking a constraint, and pedigrees if
    # many do. So in every other replica, weights may fall this many times lower.
    softening = 10
    # After these, so few variables still move that the gaps are those of a local minimum.
    descent_sweeps = 4
    # If more high prices than this for each variable are still paid then, they have to be annealed.
    frustrated_share = 0.1
    # Crossover of partitions takes the square of the number of colours.
    most_colours = 512


class CategoryReplicas(ValueReplicas):
    """Replicas of tables, whose `name` is "colouring" if all that counts is that pairs differ."""

    name, buffers = "categories", ("_kept",)

    def __init__(self, setup: Setup, starts: Array) -> None:
        lowered, size = categories_of(setup.instance), len(starts)
        assert lowered is not None
        self.terms, self._least = terms, least = lowered[:2]
        rates = Settings.growth, Settings.decay, Settings.slow_decay, Settings.period
        heavy, domains = terms.first_hard - terms.first_guided, setup.instance.domains
        self.is_loose = setup.moves.loose and heavy > 0
        self._guidance = Guidance(least, lowered.most, 0 if self.is_loose else heavy, *rates)
        self.units = Units(domains.lower, domains.strides, *lowered[3:], UNSCORED)
        slots, guided = (size, len(terms.owners)), (size, len(least))
        self._kept = Kept(
            np.zeros(starts.shape, np.int32),
            np.zeros(slots, bool),
            np.zeros(slots, np.int64),
            np.zeros(guided, np.int64),
            np.zeros(guided, np.int32),
            np.zeros(guided, np.int32),
            np.ones((size, 16), np.int64),  # Wide, to keep two threads off one cache line.
        )
        self._kept.totals[1::2, SOFTENING] = Settings.softening
        if terms.first_hard < len(terms.prices):
            self.quiet_sweeps = 4  # Weights may have to grow before anything moves.
        alike = domains.sizes.min() == domains.sizes.max() <= Settings.most_colours
        repel = terms.first_hard == 0 or (terms.prices > 0).all()
        if alike and repel and len(terms.prices) and terms.is_potts.all():
            self.name = "colouring"
        super().__init__(setup, starts)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        if (lowered := categories_of(setup.instance)) is None:
            return math.inf
        terms, n = lowered.terms, setup.instance.n
        slots, lengths = len(terms.owners), np.diff(terms.starts)
        pairs, longer = terms.link_starts[slots], lengths[lengths > 2].sum()
        visits = (pairs + 4 * longer) * 2 * n / slots + terms.link_starts[-1] - pairs
        return size * costs.category_sweep(n, slots, float(visits), len(lowered.least))

    def numbers(self, states: Array) -> Array:
        """Return the states with each variable's values counted from zero."""
        return (states - self.units.lower) // self.units.steps

    def _start(self) -> None:
        kept = self._kept
        kept.values[:] = self.numbers(self._chains.states[:, : self.n])
        kept.weights[:] = self._least
        kept.totals[:, DECAYED] = -Settings.period
        start_categories(self.terms, self.units, self._chains, kept)

    @property
    def _infeasible(self) -> Array:
        return self._kept.totals[:, LISTED if self.is_loose else BROKEN] > 0

    def copy(self, sources: Array, targets: Array) -> None:
        """Copy all that is kept, which is far quicker than loading: that visits every term."""
        for array in *self._kept, self._chains.states, self._chains.energies:
            array[targets] = array[sources]

    def escape_costs(self) -> Array:
        """Return gaps without guided terms, which weights pass, unless many priced ones hold."""
        terms, kept = self.terms, self._kept
        if terms.first_hard == 0:
            return np.full(kept.values.shape, self._least.min(initial=2**60) * self.units.quantum)
        self.sweep(np.zeros(Settings.descent_sweeps))
        held = np.mean(kept.totals[:, LISTED] - kept.totals[:, BROKEN])
        is_frustrated = terms.first_guided == 0 or held > Settings.frustrated_share * self.n
        kept.weights[:] = terms.prices[terms.first_guided :] * is_frustrated
        start_categories(terms, self.units, self._chains, kept)
        own = np.take_along_axis(kept.costs, terms.slots[:-1] + kept.values, axis=1)
        gaps = np.abs(kept.costs - own[:, terms.owners]).astype(np.float64)
        # Each price was rounded, so a tie may be off by a quantum for each.
        gaps[gaps <= len(terms.prices)] = math.inf
        gaps = np.minimum.reduceat(gaps, terms.slots[:-1], axis=1)
        self._start()
        return np.where(np.isfinite(gaps), gaps * self.units.quantum, 0)

    @property
    def _flips(self) -> Call:
        fixed = self.terms, self._guidance, self.units, self._setup.moves.at_random
        return Call(_sweep, fixed, (self._chains, self._kept))

    def softmax_call(self, shares: Array) -> Call:
        fixed = self.terms, self._guidance, self.units
        return Call(relax_categories.on_piece, fixed, (self._chains, self._kept, shares))


class Shares(Continuous):
    """A probability for each value of each variable. They start at the replicas' states."""

    cost, buffers = 8.0, ("_shares",)

    def __init__(self, replicas: Replicas) -> None:
        assert isinstance(replicas, CategoryReplicas)
        self._categories, terms = replicas, replicas.terms
        self._numbers = np.arange(len(terms.owners)) - terms.slots[terms.owners]
        taken = replicas.numbers(replicas.states())[:, terms.owners] == self._numbers
        self._shares = taken.astype(np.float64, order="C")

    def sweep(self, temperatures: Array) -> Array:
        return self._categories.sweep(temperatures, self._categories.softmax_call(self._shares))

    def means(self) -> Array:
        """Return the mean value of each variable."""
        terms, units = self._categories.terms, self._categories.units
        numbers = np.add.reduceat(self._shares * self._numbers, terms.slots[:-1], axis=1)
        return units.lower + units.steps * numbers


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    memory = piece.scratch.picks, np.empty(len(fixed[0].owners)), piece.lowest
    sweep_categories.apply(fixed, streams, piece[:3], memory)
