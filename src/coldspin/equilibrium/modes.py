"""Looking for narrow modes that every group of an anneal has missed, so that they can be weighed.

Scouts start where a search would look: with the values that a long term or the couplings reward,
and with all variables alike. One that stays low, and apart from the population, has found a mode.
"""

from functools import cached_property

import numpy as np

from ..arrays import LANES, Array
from ..lowering.wishes import Wish, wishes_of
from ..replicas.paths import Tilts, Walkers
from .ladders import Ladder
from .rounds import Rounds
from .starts import Starts
from .stops import Stop


class Settings:
    # Among fewer states than this, no mode is too narrow to be found.
    least_states = 2**12
    sweeps = 12
    # Finding the wishes takes long enough that the time left must pay for this many sweeps.
    wishing_sweeps = 400
    # A mode that is missed has little entropy, so it matters only if it lies this many times the
    # temperature below the population, and this many standard deviations of its energy.
    least_drop, least_deviations = 3.0, 1.0
    # Scouts that are followed up after a round, and the modes that can be weighed at once.
    most_followed, most_modes = 12, 31
    # The reads that stand for the population, and the share of them that shows a mode to be seen.
    reads, seen_share = 512, 0.005
    most_alike_values = 14
    # Of the middle half of the groups' estimates of ln Z.
    widest_spread = 2.0


UNWEIGHED = "a narrow mode was found, with no time left to weigh it"
_OUTWEIGHED = "a state was found whose own weight exceeds the estimate of Z"
_TOO_MANY = "there are more narrow modes than can be weighed"


class Modes:
    """`starts` has fair draws and the modes that have been found. `doubt` says why an estimate
    cannot be trusted, if anything does."""

    def __init__(self, rounds: Rounds, looks: bool = True) -> None:
        self._rounds, self._domains = rounds, rounds.kind.domains
        self._looks = looks and self._domains.count >= Settings.least_states
        self._known: Tilts | None = None
        self._lowest = np.inf
        self.starts: Starts | None = None
        self.doubt: str | None = None

    @cached_property
    def _wishes(self) -> list[Wish]:
        rounds = self._rounds
        has_time = rounds.seconds(rounds.cost(1, Settings.wishing_sweeps)) < rounds.seconds_left
        return wishes_of(rounds.session.instance) if has_time else []

    @property
    def _has_time(self) -> bool:
        rounds = self._rounds
        return rounds.seconds(rounds.cost(1, 4 * Settings.sweeps)) < rounds.seconds_left

    def check(self, stop: Stop, ladder: Ladder) -> None:
        """Any state bounds Z from below."""
        bound, (value, stderr) = -self._lowest / ladder.temperatures[-1], stop.log_z
        if self.doubt != _TOO_MANY:
            self.doubt = (
                _OUTWEIGHED if bound > value + 4 * stderr + 0.1 + 1e-12 * abs(value) else None
            )

    def review(self, stop: Stop, ladder: Ladder) -> bool:
        """Look beyond the ladder's last stop, and return whether the starts have changed."""
        changed = False
        # While most groups are far from equilibrium, any scout would seem to have found a mode.
        logs = stop.group_logs[stop.is_alive]
        is_near = len(logs) and np.ptp(np.quantile(logs, [0.25, 0.75])) < Settings.widest_spread
        if self._looks and self._has_time and is_near and ladder.guide is None:
            reads = stop.draws(Settings.reads)[0]
            tried, energies, lowest = self._scouted(reads, ladder)
            mean = float(stop.shares @ stop.energies.mean(axis=1))
            spread = np.sqrt(stop.shares @ ((stop.energies - mean) ** 2).mean(axis=1))
            drop = max(
                Settings.least_drop * ladder.temperatures[-1], Settings.least_deviations * spread
            )
            low = np.flatnonzero(energies < stop.lowest + mean - drop)
            changed = self._follow(tried[low[np.argsort(energies[low])]], reads, ladder)
            # Scouts that start in a new mode may find yet another.
            self._lowest, self._looks = min(self._lowest, lowest), changed
            changed = changed or self._dismiss(reads, stop)
        self.check(stop, ladder)
        self.doubt = UNWEIGHED if changed and self.doubt != _TOO_MANY else self.doubt
        return changed

    def lowest_state(self, reads: Array, ladder: Ladder) -> Array:
        """That of the scout which stays lowest, from a block of reads."""
        if not self._has_time:
            return reads[0]
        states, energies, _ = self._scouted(reads, ladder)
        return states[energies.argmin()]

    def _dwelt(self, states: Array, ladder: Ladder) -> tuple[Walkers, Array, float]:
        """Replicas after some sweeps, their mean energies of late, and the lowest feasible one."""
        rounds, kind, point = self._rounds, self._rounds.kind, ladder.rungs[-1]
        replicas, seen, lowest = kind.new(len(states) // LANES, point[0], None), [], np.inf
        replicas.load(states)
        replicas.point = point
        for _ in range(Settings.sweeps // 2):
            rounds.move(replicas, np.tile(point, (2, 1)), np.zeros(len(states)))
            seen.append(kind.offset + kind.unit * replicas.scores)
            lowest = seen[-1].min(initial=lowest, where=replicas.violations == 0)
            seen[-1] += replicas.violations * (point[1] * ladder.temperatures[-1])
        return replicas, np.mean(seen[len(seen) // 3 :], axis=0), lowest

    def _scouted(self, reads: Array, ladder: Ladder) -> tuple[Array, Array, float]:
        domains, states = self._domains, reads[:LANES].copy()
        plain = np.flatnonzero(domains.permutations < 0)
        numbers = [*range(min(domains.sizes.max(), Settings.most_alike_values)), 2**31]
        alike = (np.minimum(domains.lower + k * domains.strides, domains.upper) for k in numbers)
        wishes = [*((plain, values[plain]) for values in alike), *self._wishes][: LANES - 1]
        for state, (variables, values) in zip(states, wishes, strict=False):
            state[variables] = values
        for variables, values in reversed(self._wishes):
            states[len(wishes), variables] = values
        replicas, energies, lowest = self._dwelt(states, ladder)
        used = len(wishes) + 1
        return replicas.rows(0, used), energies[:used], lowest

    def _follow(self, suspects: Array, reads: Array, ladder: Ladder) -> bool:
        """Let copies of each scout spread through its mode, and keep the modes that are new."""
        domains, changed = self._domains, False
        if not len(suspects):
            return False
        crowd = Tilts.fitted(reads[: len(reads) // 2], domains)
        for _ in range(Settings.most_followed):
            if self._known is not None and len(suspects):
                cells = crowd.plus(self._known).log_chances(suspects, domains).argmax(axis=1)
                suspects = suspects[cells == 0]
            if not len(suspects) or not self._has_time:
                break
            copies = self._dwelt(np.tile(suspects[0], (LANES, 1)), ladder)[0].rows(0, LANES)
            # Half of each are held out, or any fit would seem to tell them apart.
            both = crowd.plus(Tilts.fitted(copies[: LANES // 2], domains))
            own, others = (
                np.diff(both.log_chances(states, domains)).ravel()
                for states in (copies[LANES // 2 :], reads[len(reads) // 2 :])
            )
            suspects = suspects[1:]
            if np.median(own) < 0 or (others >= np.median(own)).mean() > Settings.seen_share:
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
        """Modes that have been weighed and found light only take effort from the rest."""
        if self.starts is None or stop.log_z.stderr > 1:
            return False
        chances = self.starts.centres.log_chances(stop.draws(8 * len(reads))[0], self._domains)
        if chances.argmax(axis=1).any():
            return False
        self.starts = None
        return True
