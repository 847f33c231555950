"""The density of states from the energies that population annealing passes (Barash et al., 2019).

One anneal goes down to the lowest states and one up to the highest. Each level is estimated from
all temperatures at once (Ferrenberg and Swendsen, 1989), in each independent group by itself.
"""

import math
from collections import Counter
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import costs
from ..analysis.instance import Instance
from ..arrays import LANES, Array
from ..expression.forms import Forms
from ..problem.conjunctions import Conjunctions
from ..problem.polynomial import Polynomial, Terms
from ..runtime.run import derived_seed
from ..runtime.session import Session
from . import stops
from .gathering import none_found
from .ladders import Ladder
from .rounds import Rounds
from .rounds import Settings as RoundSettings
from .temperatures import falling
from .walkers.paths import Walkers

# No error is smaller than the rounding of the sums.
_ROUNDING = 1e-10


class Settings:
    # Whole energies are counted one by one if their spread is within this many steps. Otherwise
    # that spread is cut into so many bins.
    most_steps, bins = 1000, 100
    # An anneal of bins ends where the weight changes by this much in logarithm across one.
    coldest_slope = 0.7
    # Enough blocks for a sweep and its tally to take these rough seconds, which hides the calls.
    sweep_seconds = 1e-3
    # Each stretch of an anneal gets time as if its variance were this share of the mean more.
    least_dwell = 0.7
    # An anneal has seen all of its lowest states if each is in this many groups. Their number
    # corrects the estimate if that is within so many errors of it, and those are small.
    least_groups, most_miss, most_error = 8, 5, 0.2


class Levels(NamedTuple):
    energies: Array
    log_counts: Array
    stderr: Array


def _negated(instance: Instance) -> Instance:
    if (graph := instance.graph) is not None:
        signs, (lower, upper) = np.ones(graph.forms.size), graph.outputs[:2]
        signs[graph.objective] = -1
        ends = {"lower": np.append(-upper[0], lower[1:]), "upper": np.append(-lower[0], upper[1:])}
        forms: Forms = graph.forms.scaled(signs)
        return Instance(replace(graph, forms=forms, outputs=graph.outputs._replace(**ends)))
    model = instance.terms
    groups = [Terms(units, -values) for units, values in model.groups]
    if isinstance(model, Conjunctions):
        return Instance(Conjunctions.collect(model.n, groups), instance.constraints)
    return Instance(Polynomial.collect(model.n, model.vartype, groups), instance.constraints)


def _lowest_level(replicas: Walkers) -> tuple[float, int] | None:
    """Return the lowest score and the number of states that have it, if all were seen often."""
    scores, size = replicas.scores, replicas.size // RoundSettings.groups
    reads = np.flatnonzero(replicas.violations == 0)
    if not len(reads):
        return None
    lowest, seen = scores[reads].min(), Counter[bytes]()
    reads = reads[scores[reads] == lowest]
    for first in range(0, replicas.size, size):
        own = reads[(first <= reads) & (reads < first + size)] - first
        seen.update({state.tobytes() for state in replicas.rows(first, first + size)[own]})
        if len(seen) > size:
            return None
    return (float(lowest), len(seen)) if min(seen.values()) >= Settings.least_groups else None


def _dwelling(ladder: Ladder, places: Array, variances: Array) -> Ladder:
    """Move the rungs to where the energy varies most. There a rung has the most levels to fill, and
    the replicas are slowest (Li and Sokal, 1989)."""
    dwell = variances + Settings.least_dwell * (variances.mean() or 1)
    times = np.append(0, np.cumsum(dwell * np.diff(places, prepend=0)))
    even = np.linspace(0, times[-1], len(ladder.rungs))
    return ladder._replace(rungs=ladder.at(np.interp(even, times, np.append(0, places))))


class _Tally:
    """Each group's weight on each level, and the first moment of the energies within a level."""

    def __init__(self, origin: float, width: float) -> None:
        self._origin, self._width, self._first = origin, width, 0
        self._sums = np.zeros((0, RoundSettings.groups + 1))
        self.betas: list[float] = []
        self.log_scales: list[float] = []
        """At each temperature, the logarithm of a group's reads over Z, with energy from origin."""

    def add(
        self, energies: Array, logs: Array, is_feasible: Array, beta: float, log_scale: float
    ) -> None:
        weights, excess = np.exp(logs - logs.max()), energies - self._origin
        log_z = math.log(mean := weights.mean()) + logs.max() + log_scale + beta * self._origin
        self.betas.append(beta)
        self.log_scales.append(math.log(logs.shape[1]) - log_z)
        if not len(reads := np.flatnonzero(is_feasible)):
            return
        keys = np.rint(excess[reads] / self._width).astype(np.int64) - self._first
        below, above = max(-keys.min(), 0), max(keys.max() + 1 - len(self._sums), 0)
        if below or above:
            below, above = (more + len(self._sums) // 4 * bool(more) for more in (below, above))
            self._sums = np.pad(self._sums, ((below, above), (0, 0)))
            self._first, keys = self._first - below, keys + below
        cells, weights = keys * self._sums.shape[1], weights.ravel()[reads] / mean
        np.add.at(self._sums.ravel(), cells + reads // logs.shape[1], weights)
        np.add.at(self._sums.ravel(), cells + len(logs), weights * excess[reads])

    def levels(self, counted: dict[float, int]) -> Levels:
        """Return the estimate, given the numbers of states that were `counted` at some energies.

        A group that overrates a counted level overrates those that it passed on the way there. So
        those levels serve as control variates, which halves the errors between them.
        """
        sums = self._sums[self._sums[:, :-1].any(axis=1)]
        if not len(sums):
            raise none_found()
        counts, excess = sums[:, :-1], sums[:, -1] / sums[:, :-1].sum(axis=1)
        betas, scales = np.array(self.betas), np.array(self.log_scales)
        expected = np.full(len(sums), -np.inf)
        for some in np.array_split(np.arange(len(betas)), 1 + len(betas) * len(sums) // 2**20):
            terms = scales[some, None] - betas[some, None] * excess
            top = np.maximum(terms.max(axis=0, initial=-np.inf), expected)
            expected = top + np.log(np.exp(terms - top).sum(axis=0) + np.exp(expected - top))
        means = counts.mean(axis=1)
        energies, logs = self._origin + excess, np.log(means) - expected
        deviations, root = counts / means[:, None] - 1, math.sqrt(counts.shape[1])
        places = np.array([np.abs(energies - energy).argmin() for energy in counted], int)
        misses = logs[places] - np.log(list(counted.values()))
        errors = deviations[places].std(axis=1, ddof=1) / root
        is_control = (np.abs(misses) < Settings.most_miss * errors) & (errors < Settings.most_error)
        controls = deviations[places[is_control]]
        slopes = np.linalg.lstsq(controls.T, deviations.T)[0].T
        # Each slope costs a degree of freedom, and its own error as much again.
        errors = (deviations - slopes @ controls).std(axis=1, ddof=1 + 2 * len(controls)) / root
        errors = np.maximum(stops.Settings.error_margin * errors, _ROUNDING)
        return Levels(energies, logs - slopes @ misses[is_control], errors)


class Histograms:
    """`width` is that of a bin, or 0 if the levels are single energies, a `step` apart."""

    def __init__(self, session: Session, seed: int) -> None:
        subspace = copy(session.subspace)
        subspace.instance = _negated(session.instance)
        coldest = falling(np.zeros(1), session.instance)[0]
        sessions = session, replace(session, subspace=subspace)
        self._sides = [
            Rounds(own, coldest[0], derived_seed(seed, k)) for k, own in enumerate(sessions)
        ]
        kind, instance = self._sides[0].kind, session.instance
        energies = instance.model.evaluate((fair := kind.new(4, 1.0, None)).rows(0, 4 * LANES))
        self._origin, spread = float(energies[0]), float(energies.astype(float).std())
        # The kernels of bits have found a step that all energies share, if there is one.
        self.step = (
            kind.unit if fair.scores.dtype.kind == "i" else float(energies.dtype.kind != "f")
        )
        is_fine = spread > Settings.most_steps * self.step
        self.width = spread / Settings.bins if is_fine else 0.0
        coldest = np.maximum(coldest, self.width / Settings.coldest_slope)
        self.step, self.is_faithful = self.width or self.step or coldest[0], kind.is_faithful
        self._ladders, self._is_first = [rounds.ladder(coldest) for rounds in self._sides], True
        block_seconds = kind.block_seconds + LANES * costs.TALLIED_READ
        each = math.ceil(Settings.sweep_seconds / block_seconds / RoundSettings.groups)
        self._blocks = min(each * RoundSettings.groups, self._sides[0].most_blocks)

    def tidied(self, energies: Array) -> Array:
        """Put mean energies back on the steps of their levels."""
        steps = np.rint((energies - self._origin) / self.step)
        return energies if self.width else self._origin + self.step * steps

    def cost(self, sweeps: float) -> float:
        """Return the rough seconds of a round with so many sweeps for each rung."""
        sides = zip(self._sides, self._ladders, strict=True)
        return sum(
            rounds.cost(self._blocks, sweeps * len(ladder.rungs)) for rounds, ladder in sides
        )

    def seconds(self, sweeps: float) -> float:
        return self._sides[0].seconds(self.cost(sweeps))

    def run(self, sweeps: float) -> Levels:
        tally, counted = _Tally(self._origin, self.step), {}
        for side, (sign, rounds) in enumerate(zip((1, -1), self._sides, strict=True)):
            with rounds.sharing_time(2 - side):
                replicas, spreads = self._anneal(rounds, self._ladders[side], sweeps, sign, tally)
            if self._is_first:
                self._ladders[side] = _dwelling(self._ladders[side], *spreads.T)
            if not self.width and (lowest := _lowest_level(replicas)):
                counted[sign * (rounds.kind.offset + rounds.kind.unit * lowest[0])] = lowest[1]
        self._is_first = False
        return tally.levels(counted)

    def _anneal(
        self, rounds: Rounds, ladder: Ladder, sweeps: float, sign: int, tally: _Tally
    ) -> tuple[Walkers, Array]:
        """Return the replicas at the end, and rows of a place and the variance of the energy."""
        kind, place, end = rounds.kind, 0.0, len(ladder.rungs) - 1
        replicas, weights = rounds.population(
            RoundSettings.groups, self._blocks, ladder.rungs[-1, 0], None
        )
        began, steps, spreads = rounds.seconds_left, 0, []
        while place < end:
            # Its own clock says how many sweeps are left, as counting takes time too.
            left = rounds.seconds_left
            is_paced = steps > 8 and left < math.inf
            affordable = left * steps / max(began - left, 1e-9) if is_paced else math.inf
            stride = max(1 / sweeps, (end - place) / max(affordable, 1))
            place, steps = min(place + stride, end), steps + 1
            weights.resample(RoundSettings.least_efficiency)
            rounds.move(replicas, ladder.at(np.array([place])), weights.logs)
            beta = replicas.point[0] / kind.unit
            energies = kind.offset + kind.unit * replicas.scores
            spreads.append((place, energies.var() if self._is_first else 0))
            log_scale = replicas.log_scale - beta * kind.offset
            tally.add(
                sign * energies, weights.logs, replicas.violations == 0, sign * beta, log_scale
            )
        return replicas, np.array(spreads)
