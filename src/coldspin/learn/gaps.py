"""The posterior of rows whose gaps are too many to enumerate.

Sweeps never leave a deep mode, so short anneals start from each mode that a row leaves open, and
their importance weights say what each is worth. All rows are annealed together. One that stays in
doubt goes by itself to `coldspin.equilibrium`, which costs far more but has no such limit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ..arrays import LANES, Array
from .chains import Chains
from .equilibrium import FreeBits, mode_means
from .inference import Inference, annealed, variational_bound
from .machine import Machine
from .posterior import Part
from .sweeps import RandomKey, sweep
from .tuning import TUNING
from .wiring import Wiring

_VALUES_AT_ONCE = 2**17  # Fits the second-level cache.


@dataclass(frozen=True)
class GapInference(Inference):
    """Inference that works until the means, or ln Z, have a standard error of `tolerance`."""

    modes: Chains | None = None
    tolerance: float = 0.0
    patterns: int = 1
    """The components that a row keeps, of which one is enough for its means."""
    weighs: bool = False
    """Whether ln Z is wanted, and not the means."""
    is_rough: bool = False
    """Whether the machine's own error is so large that no row is worth much work."""

    def estimate(self, machine: Machine, rows: Array, numbers: Array) -> list[Part]:
        has_gaps = np.isnan(rows[:, machine.wiring.inputs]).any(axis=1)
        parts = (
            [] if has_gaps.all() else super().estimate(machine, rows[~has_gaps], numbers[~has_gaps])
        )
        if not has_gaps.any():
            return parts
        assert self.modes is not None
        rough, rows, numbers = machine.as_type(np.float32), rows[has_gaps], numbers[has_gaps]
        owners, odds = _open_modes(rough, rows.astype(np.float32), mode_means(machine, self.modes))
        counts, firsts = np.bincount(owners), np.searchsorted(owners, np.arange(len(rows)))
        # Where nearly nothing is known, the answer hangs on the weights of the modes.
        is_open = np.isnan(rows[:, machine.wiring.inputs]).mean(axis=1) > TUNING.open_share
        for count, own in sorted(set(zip(counts.tolist(), is_open.tolist(), strict=True))):
            alike = np.flatnonzero((counts == count) & (is_open == own))
            starts = odds[firsts[alike, None] + np.arange(count)]
            parts += self._settled(machine, rough, rows[alike], starts, numbers[alike], own)
        return parts

    def _settled(
        self,
        machine: Machine,
        rough: Machine,
        rows: Array,
        starts: Array,
        numbers: Array,
        are_open: bool,
    ) -> list[Part]:
        """Anneal rows with equally many starts, with more work for as long as they need it."""
        wiring, each, parts, is_last = machine.wiring, starts.shape[1], [], False
        chains, sweeps = TUNING.gap_chains if wiring.layered else LANES, TUNING.gap_anneal
        # An error in the weights of modes moves all the means at once.
        tolerance = self.tolerance / (2 if each > 1 and not self.weighs else 1)
        is_large = wiring.n > TUNING.most_gap_units
        is_brief = (self.is_rough or is_large) and not are_open
        has_fallback = not (is_large or wiring.units.groups)
        while len(rows) and not is_last:
            work = chains * each * sweeps * wiring.sweep_cost
            if is_last := 4 * work > TUNING.gap_work[is_brief]:
                tolerance *= 2 if has_fallback else np.inf
            size, done = max(_VALUES_AT_ONCE // (chains * starts[0].size), 1), []
            for some in (slice(first, first + size) for first in range(0, len(rows), size)):
                own = rows[some].astype(np.float32)
                states, logs = _annealed_from(rough, own, starts[some], chains, sweeps)
                means = _walked(rough, own, states, sweeps * (not self.weighs))
                done.append(good := self._errors(wiring, own, means, logs) <= tolerance)
                if good.any():
                    parts.append(self._part(numbers[some][good], means[good], logs[good]))
            left = ~np.concatenate(done)
            rows, starts, numbers = rows[left], starts[left], numbers[left]
            # In a long anneal most chains would leave their mode, and count for nothing.
            longer = sweeps < min(wiring.n / 4, 4 * TUNING.gap_anneal)
            chains, sweeps = (2 * chains, 2 * sweeps) if longer else (4 * chains, sweeps)
        alone = zip(rows, starts, numbers, strict=True)
        return parts + [self._alone(machine, *own) for own in alone]

    def _errors(self, wiring: Wiring, rows: Array, means: Array, logs: Array) -> Array:
        """Return the standard error of each row's ln Z, or the typical one of its gaps' means."""
        terms = weights = softmax(logs, axis=(1, 2)).astype(np.float32)[..., None]
        gaps = np.isnan(rows[:, wiring.inputs])
        # A score that sums many known values may err by more.
        counts = (
            (1 + ~gaps @ wiring.input_bits / 8) ** 2 if self.weighs else gaps @ wiring.input_bits
        )
        if not self.weighs:
            means = means[..., wiring.inputs]
            terms = weights * (means - (weights * means).sum(axis=(1, 2), keepdims=True))
        # Each start has a fixed number of chains, so only the spread among its own counts.
        return np.sqrt(
            terms.var(axis=2, ddof=1).sum(axis=(1, 2)) * logs.shape[2] / np.maximum(counts, 1)
        )

    def _alone(self, machine: Machine, row: Array, starts: Array, number: int) -> Part:
        bits, modes = FreeBits(machine, row), machine.wiring.units.means(starts.astype(np.float64))
        if self.weighs:
            total = bits.log_partition(modes, self.tolerance)[0]
            return self._part(np.array([number]), modes[None, :1], np.array([total]))
        states = bits.draw(modes, round(0.25 / self.tolerance**2), 0)
        means = _walked(machine, row[None], states[None, None], 0)
        return self._part(np.array([number]), means, np.zeros(len(states)))

    def _part(self, numbers: Array, values: Array, logs: Array) -> Part:
        """Thin many chains to a few components with the same means, to save memory."""
        logs = logs.reshape(len(numbers), -1)
        values = values.reshape(*logs.shape, -1)
        totals, weights = np.logaddexp.reduce(logs, axis=1), softmax(logs, axis=1)
        means = (weights.astype(values.dtype)[:, None] @ values)[:, 0]
        levels = (np.arange(self.patterns) + 0.5) / self.patterns
        picks = (weights.cumsum(axis=1)[:, :-1, None] < levels).sum(axis=1)
        kept = np.take_along_axis(values, picks[:, :, None], axis=1).astype(np.float64)
        kept = (kept + (means - kept.mean(axis=1))[:, None])[:, None]
        even = np.repeat(totals[:, None, None] - np.log(self.patterns), self.patterns, axis=2)
        return Part(numbers, even, lambda *places: kept[places])


def _walked(machine: Machine, rows: Array, states: Array, sweeps: int) -> Array:
    """Return the units' means [row, start, chain] along a further walk, which keeps the weights."""
    _, each, chains, n = states.shape
    values, free = states.reshape(-1, n), np.repeat(np.isnan(rows), each * chains, axis=0)
    total, between = np.zeros_like(values), 1 if machine.wiring.layered else 2
    for step in range(steps := sweeps // 2 + 1):
        if step:
            sweep(machine, values, free, between, RandomKey(step, chains).branch(chains))
        # A unit's mean given the others is less noisy than its value.
        total += machine.wiring.units.means(machine.fields(values, slice(None)))
    return np.where(free, total / steps, values).reshape(states.shape)


def _open_modes(machine: Machine, rows: Array, modes: Array) -> tuple[Array, Array]:
    """Find the distinct peaks that mean field reaches from the modes most like each row. Return the
    row of each, in rising order, and the log-odds of its units."""
    wiring, free = machine.wiring, np.isnan(rows)
    odds = wiring.units.odds(modes, TUNING.surest)[:, wiring.inputs]
    known = np.nan_to_num(rows[:, wiring.inputs])
    gaps = (~free[:, wiring.inputs]).astype(np.float32)
    fits = known @ odds.T - gaps @ wiring.units.log_sums(odds).T
    share = free[:, wiring.inputs].mean(axis=1, keepdims=True)
    ranks = np.argsort(np.argsort(-fits, axis=1, kind="stable"), axis=1)
    is_near = fits > fits.max(axis=1, keepdims=True) - TUNING.gap_margin
    owners, chosen = np.nonzero(is_near & (ranks < TUNING.gap_starts + len(modes) * share**2))
    values = np.where(free[owners], modes[chosen], rows[owners]).astype(np.float32)
    sweep(machine, values, free[owners], TUNING.peak_sweeps, None)
    bounds, kept = variational_bound(machine, values, free[owners]), []
    left = np.lexsort((-bounds, owners))
    best = bounds[left[np.searchsorted(owners[left], np.arange(len(rows)))]]
    left = left[bounds[left] > best[owners[left]] - TUNING.gap_margin]
    while len(left):
        leaders = left[np.searchsorted(owners[left], owners[left])]
        kept.append(np.unique(leaders))
        left = left[np.abs(values[left] - values[leaders]).max(axis=1) > TUNING.same_peak]
    peaks = np.sort(np.concatenate(kept))
    return owners[peaks], wiring.units.odds(values[peaks], TUNING.surest)


def _annealed_from(
    machine: Machine, rows: Array, starts: Array, chains: int, sweeps: int
) -> tuple[Array, Array]:
    """Return annealed states and their log-weights, as [row, start, chain]."""
    (count, each, n), units = starts.shape, machine.wiring.units
    key, flat = RandomKey(chains, period=chains), starts.reshape(-1, n)
    values, logs = annealed(machine, np.repeat(rows, each, axis=0), chains, sweeps, key, flat)
    free, logs = np.isnan(rows)[:, None], logs.reshape(count, each, chains)
    if each > 1:
        # An anneal counts only in its own mode, or one that two have reached would count twice.
        states = values.reshape(count, -1, n) * free
        chances = (
            states @ starts.transpose(0, 2, 1) - (units.log_sums(starts) * free).sum(2)[:, None]
        )
        chances = (chances - np.logaddexp.reduce(chances, axis=2, keepdims=True)).reshape(
            count, each, chains, each
        )
        logs = logs + np.diagonal(chances, axis1=1, axis2=3).transpose(0, 2, 1)
    return values.reshape(count, each, chains, n), logs
