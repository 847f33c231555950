"""Looking for narrow modes that every group of an anneal has missed, so that they can be weighed.

Scouts start in the low states that `solve` finds, with the values that a long term or the couplings
reward, and with all variables alike. One that stays apart from the population has found a mode.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import LANES, Array, repeated
from .ladders import Ladder
from .planted import PartialState, planted_states
from .rounds import Rounds
from .searching import low_states
from .starts import Starts
from .stops import Stop
from .walkers.paths import HARD
from .walkers.tilts import Tilts


class Settings:
    # Among fewer states than this, no mode is too narrow to be found.
    least_states = 2**12
    # Scouts make so many sweeps. Those for the starts of chains may take this share of the time.
    sweeps, start_share = 12, 0.1
    # Finding the planted states takes long enough that the time left must pay for this many sweeps.
    wishing_sweeps = 400
    # A mode that is missed has little entropy, so it matters only if it lies this many times the
    # temperature below the population, and below all that most groups have reached.
    least_drop = 3.0
    # Scouts that are followed up after a round, and the modes that can be weighed at once.
    most_followed, most_modes = 12, 31
    # The reads that stand for the population, and the groups that must have some in a mode for
    # it to count as seen. The weight of one that fewer have reached is mostly noise.
    reads, least_groups = 512, 8
    # A lone scout may slip out of a shallow mode, so the best state has this many more.
    best_copies = 8
    most_alike_values = 14
    # Of the middle half of the groups' estimates of ln Z.
    widest_spread = 2.0
    # A branch or a feasible region may be cut off at any energy. A scout has found one if it is
    # less like the population than all but this share of the reads, by their interquartile range.
    odd_share = 0.02


UNWEIGHED = "a narrow mode was found, with no time left to weigh it"
_OUTWEIGHED = "a state was found whose own weight exceeds the estimate of Z"
_TOO_MANY = "there are more narrow modes than can be weighed"


class Scouts(NamedTuple):
    """The scouts' states and recent mean energies. An infeasible scout's energy is infinite."""

    states: Array
    energies: Array
    are_stray: Array
    """Whether each scout has found a branch or a feasible region unlike the population's."""


class Modes:
    """The search for missed modes. `starts` has fair draws and the modes that have been found.
    `doubt` says why an estimate cannot be trusted, if anything does."""

    def __init__(self, rounds: Rounds, looks: bool = True) -> None:
        self._rounds, self._domains = rounds, rounds.kind.domains
        self._looks = looks and self._domains.count >= Settings.least_states
        self._known: Tilts | None = None
        self._lowest = np.inf
        self.starts: Starts | None = None
        self.doubt: str | None = None

    @cached_property
    def _planted(self) -> list[PartialState]:
        rounds = self._rounds
        has_time = rounds.seconds(rounds.cost(1, Settings.wishing_sweeps)) < rounds.seconds_left
        return planted_states(rounds.session.instance) if has_time else []

    @cached_property
    def _low_states(self) -> tuple[Array, Array]:
        return low_states(self._rounds)

    @property
    def _has_time(self) -> bool:
        rounds = self._rounds
        return rounds.seconds(rounds.cost(1, 4 * Settings.sweeps)) < rounds.seconds_left

    def check(self, stop: Stop, ladder: Ladder) -> None:
        """Set `doubt` if the weight of the lowest state seen exceeds the estimate of Z."""
        bound, (value, stderr) = -self._lowest / ladder.temperatures[-1], stop.log_z
        if self.doubt != _TOO_MANY:
            is_outweighed = bound > value + 4 * stderr + 0.1 + 1e-12 * abs(value)
            self.doubt = _OUTWEIGHED if is_outweighed else None

    def review(self, stop: Stop, ladder: Ladder) -> bool:
        """Look for modes that the last stop has missed, and return whether the starts changed."""
        changed = False
        # While most groups are far from equilibrium, any scout would seem to have found a mode.
        logs = stop.group_logs[stop.is_alive]
        is_near = len(logs) and np.ptp(np.quantile(logs, [0.25, 0.75])) < Settings.widest_spread
        if self._looks and self._has_time and (is_near or not len(logs)) and ladder.guide is None:
            reads = _evenly_from(stop, self._rounds.generator)
            scouts, bar = self._scouted(reads, ladder), _low_energy(stop, ladder)
            order = np.argsort(scouts.energies)
            suspects = order[((scouts.energies < bar) | scouts.are_stray)[order]]
            bars = np.where(scouts.are_stray, np.inf, bar)[suspects]
            # Scouts that start in a new mode may find yet another.
            changed = self._follow(scouts.states[suspects], bars, reads, max(len(logs), 1), ladder)
            self._looks = changed
            changed = changed or self._dismiss(reads, stop)
        self.check(stop, ladder)
        self.doubt = UNWEIGHED if changed and self.doubt != _TOO_MANY else self.doubt
        return changed

    def cold_starts(self, reads: Array, ladder: Ladder) -> Array:
        """Return the scout that stays lowest, and any in a branch or region of their own.

        If that would take long, the chains are better left as they are.
        """
        rounds = self._rounds
        if (
            rounds.seconds(rounds.cost(2, Settings.sweeps))
            > Settings.start_share * rounds.seconds_left
        ):
            return reads[::2]
        states, energies, are_stray = self._scouted(reads, ladder)
        return states[np.append(energies.argmin(), np.flatnonzero(are_stray))]

    def _dwelt(self, states: Array, ladder: Ladder) -> tuple[Array, Array]:
        """Return the states after some sweeps, and their recent mean energies.

        A feasible state stays feasible, and one that is still infeasible gets an infinite energy.
        """
        rounds, kind = self._rounds, self._rounds.kind
        point = np.array([ladder.rungs[-1, 0], HARD * kind.is_constrained])
        replicas, seen = kind.new(-(-len(states) // LANES), point[0], None), []
        replicas.load(repeated(states, replicas.size))
        replicas.point = point
        for _ in range(Settings.sweeps // 2):
            rounds.move(replicas, np.tile(point, (2, 1)), np.zeros(replicas.size))
            energies = kind.offset + kind.unit * replicas.scores
            seen.append(np.where(replicas.violations == 0, energies, np.inf))
        self._lowest = min(self._lowest, np.min(seen))
        return replicas.rows(0, len(states)), np.mean(seen[len(seen) // 3 :], axis=0)[: len(states)]

    def _scouted(self, reads: Array, ladder: Ladder) -> Scouts:
        domains, states = self._domains, reads[:LANES].copy()
        plain = np.flatnonzero(domains.permutations < 0)
        numbers = [*range(min(domains.sizes.max(), Settings.most_alike_values)), 2**31]
        alike = (np.minimum(domains.lower + k * domains.strides, domains.upper) for k in numbers)
        planted = [*((plain, values[plain]) for values in alike), *self._planted][: LANES - 1]
        for state, (variables, values) in zip(states, planted, strict=False):
            state[variables] = values
        for variables, values in reversed(self._planted):
            states[len(planted), variables] = values
        low, ends = self._low_states
        best = np.repeat(low[:1], Settings.best_copies, axis=0)
        states = np.concatenate([states[: len(planted) + 1], best, low, ends], dtype=reads.dtype)
        states, energies = self._dwelt(states, ladder)
        may_stray = np.arange(len(states))[::-1] < len(ends)
        may_stray = (may_stray | self._rounds.kind.is_constrained) & (energies < np.inf)
        if may_stray.any():
            crowd = Tilts.fitted(reads[: len(reads) // 2], domains)
            usual = crowd.log_chances(reads[len(reads) // 2 :], domains)
            odd, low, high = np.quantile(usual, [Settings.odd_share, 0.25, 0.75])
            may_stray &= crowd.log_chances(states, domains).ravel() < odd - (high - low) - 1
        return Scouts(states, energies, may_stray)

    def _follow(
        self, suspects: Array, bars: Array, reads: Array, groups: int, ladder: Ladder
    ) -> bool:
        """Let copies of each scout spread through its mode, and keep the modes that are new.

        Each must stay below its bar. The `reads` come from so many `groups` in turn.
        """
        domains, changed = self._domains, False
        if not len(suspects):
            return False
        crowd = Tilts.fitted(reads[: len(reads) // 2], domains)
        for _ in range(Settings.most_followed):
            if self._known is not None and len(suspects):
                cells = crowd.plus(self._known).log_chances(suspects, domains).argmax(axis=1)
                suspects, bars = suspects[cells == 0], bars[cells == 0]
            if not len(suspects) or not self._has_time:
                break
            copies, energies = self._dwelt(np.tile(suspects[0], (LANES, 1)), ladder)
            is_low, suspects, bars = np.median(energies) < bars[0], suspects[1:], bars[1:]
            if not is_low:
                continue
            # Half of each are held out, or any fit would seem to tell them apart.
            both = crowd.plus(Tilts.fitted(copies[: LANES // 2], domains))
            own, others = (
                np.diff(both.log_chances(states, domains)).ravel()
                for states in (copies[LANES // 2 :], reads[len(reads) // 2 :])
            )
            visitors = np.unique(np.flatnonzero(others >= np.median(own)) % groups)
            if np.median(own) < 0 or len(visitors) >= min(Settings.least_groups, groups):
                continue
            mode = Tilts.fitted(copies, domains)
            self._known = mode if self._known is None else self._known.plus(mode)
            if self.starts is None:
                self.starts = Starts(crowd._replace(pulls=0 * crowd.pulls), crowd)
            if len(self.starts.tilts.pulls) > Settings.most_modes:
                self.doubt = _TOO_MANY
                break
            self.starts, changed = Starts(*(part.plus(mode) for part in self.starts)), True
        return changed

    def _dismiss(self, reads: Array, stop: Stop) -> bool:
        """Drop the modes if all proved light, as they only waste effort. Return whether it did."""
        if self.starts is None or stop.log_z.stderr > 1:
            return False
        chances = self.starts.centres.log_chances(stop.draws(8 * len(reads))[0], self._domains)
        if chances.argmax(axis=1).any():
            return False
        self.starts = None
        return True


def _low_energy(stop: Stop, ladder: Ladder) -> float:
    """Return the energy below which a mode is out of the population's reach."""
    energies = stop.energies[stop.is_alive]
    if len(energies) < Settings.least_groups:
        return np.inf
    reached = np.sort(energies.min(axis=1))[Settings.least_groups - 1]
    usual = np.median(energies) - Settings.least_drop * ladder.temperatures[-1]
    return float(stop.lowest + min(reached, usual))


def _evenly_from(stop: Stop, generator: np.random.Generator) -> Array:
    """Return reads from each group in turn: from those with a feasible state, if any has one."""
    groups = np.flatnonzero(stop.is_alive) if stop.is_alive.any() else np.arange(stop.groups)
    picks = np.resize(generator.permutation(stop.size), Settings.reads // len(groups))
    reads = np.stack([stop.states(group)[picks] for group in groups.tolist()], axis=1)
    return reads.reshape(-1, reads.shape[2])
