"""Inverse Ising and Potts: a machine without hidden units, fitted by Besag's pseudo-likelihood."""

from collections.abc import Callable

import numpy as np
import scipy.optimize

from ..arrays import LANES, Array
from ..runtime.clock import Clock
from .arithmetic import multiplier, row_keys
from .balance import balance, chain_count
from .batches import TrainingSet
from .inference import annealed
from .machine import Machine
from .posterior import Mixture
from .sweeps import RandomKey
from .training import TrainingState, seed_modes
from .tuning import TUNING
from .wiring import Wiring

_VALUES_AT_ONCE = 2**16  # Fits the second-level cache.
# L-BFGS remembers as many steps as fit in this many values, and each costs time in every pass.
_MEMORY, _STEPS_KEPT = 2**22, (3, 10)


class Patterns:
    """The distinct rows of a training set, and their shares."""

    def __init__(self, bits: Array, weights: Array) -> None:
        _, firsts, numbers = np.unique(row_keys(bits), return_index=True, return_inverse=True)
        self.bits, counts = bits[firsts], np.bincount(numbers, weights)
        self.shares = (counts / counts.sum()).astype(np.float32)
        # A part reads all the weights, so it must have rows enough to be worth that.
        size = max(_VALUES_AT_ONCE // bits.shape[1], bits.shape[1] // 2, 256)
        self.parts = [slice(first, first + size) for first in range(0, len(firsts), size)]
        self.means = np.sum([self.shares[part] @ self.bits[part] for part in self.parts], axis=0)
        self._products = [
            [multiplier(rows, bits.shape[1]) for rows in (self.bits[part], self.bits[part].T)]
            for part in self.parts
        ]

    @classmethod
    def of(cls, rows: TrainingSet) -> "Patterns | None":
        """Collect patterns, or return None for gaps or fractions, which have no conditional."""
        used, bits = np.flatnonzero(rows.weights), []
        for part in rows.data.ranges(len(used)):
            values = rows.data.take(used[part])
            bits.append(values == 1)
            if (values != bits[-1]).any():
                return None
        return cls(np.concatenate(bits), rows.weights[used])

    def loss(self, wiring: Wiring, weights: Array, biases: Array) -> tuple[float, Array, Array]:
        """Return the mean loss, and its slopes in each weight, as one of a pair, and in each bias.

        Units are measured from their means, by way of the biases so that the rows stay sparse.
        """
        total, shifted = 0.0, biases - self.means @ weights
        pairs, singles = np.zeros_like(weights), np.zeros(wiring.n)
        for part, (forward, backward) in zip(self.parts, self._products, strict=True):
            bits, shares = self.bits[part].astype(np.float32), self.shares[part]
            fields = forward(weights)
            fields += shifted
            gains = np.einsum("ij,ij->i", bits, fields)
            errors, logs = wiring.units.normalised(fields)
            total += float(shares.astype(np.float64) @ (logs - gains))
            errors -= bits
            errors *= shares[:, None]
            pairs += backward(errors)
            singles += errors.sum(axis=0)
        pairs -= np.outer(self.means, singles.astype(np.float32))
        return total, pairs, singles

    def misfit(self, samples: Mixture, wiring: Wiring, rows: int) -> float:
        """Return the largest error in a correlation of linked spins, beyond what noise explains."""
        centred = samples.values - self.means
        errors = (centred.T * samples.weights.astype(np.float32)) @ centred
        errors += np.outer(self.means, self.means)
        for part, (_, backward) in zip(self.parts, self._products, strict=True):
            errors -= backward(self.bits[part] * self.shares[part, None])
        errors = 4 * np.abs(errors[:, wiring.offset :][wiring.links])
        variance = samples.weights @ samples.weights + 1 / rows
        return float(errors.max(initial=0) - np.sqrt(2 * np.log(errors.size + 1) * variance))


def fit_visible(
    state: TrainingState,
    rows: TrainingSet,
    patterns: Patterns,
    l1: float,
    decay: float | None,
    time_limit: float | None,
    clock: Clock,
) -> bool:
    """Fit the couplings, balance the modes, and say whether the machine now follows the data.

    It is far quicker than sampling, and its couplings are free of the chains' noise.
    """
    machine, seconds, penalised = state.machine, time_limit or np.inf, bool(l1 or decay)
    machine.weights[:] = 0
    machine.centres[:] = patterns.means.clip(TUNING.rarest, 1 - TUNING.rarest)
    machine.biases[:] = machine.wiring.units.odds(machine.centres)

    def go_on(loss: float) -> bool:
        state.curve.append(loss)
        return clock.elapsed < seconds / 2

    fit, (rough, fine) = _Fit(machine, patterns, l1, go_on), TUNING.lbfgs_tolerances
    decays = np.full_like(fit.sizes, decay or 0)
    if decay is None:
        decays = TUNING.coupling_decay / rows.size * fit.sizes
        if not l1 and len(decays):
            # MacKay's empirical Bayes: the prior is as wide as the weights that the data decide.
            squares = fit.minimize(decays, rough) ** 2 * fit.sizes
            decided = np.mean(fit.curvatures / (fit.curvatures + decays))
            decays = fit.sizes * decided / rows.size / (squares.mean() + 1e-6)
    # With many weights for each row, the last digits would only fit noise.
    fit.minimize(decays, float(np.clip(fine * len(decays) / rows.size, fine, rough)))
    # Sampling a large machine would cost far more than its fit.
    steps = len(state.curve) * len(patterns.bits) * float(patterns.means.mean())
    allowed = max(TUNING.coupling_work / machine.wiring.n**2, steps)
    seed_modes(state, rows)
    modes, key = state.chains.modes, RandomKey(state.seed)
    samples = balance(machine, modes, key, lambda work: work <= allowed and clock.elapsed < seconds)
    # A penalty is meant to leave some correlations unexplained, and a late rival would be worse.
    if penalised or clock.elapsed > seconds / 2:
        return True
    if samples is None and allowed < TUNING.balance_sweeps[-1] * chain_count(modes):
        # A few plain anneals still show a mode that the data lack.
        nothing = np.full((1, machine.wiring.n), np.nan, np.float32)
        samples = Mixture.even(annealed(machine, nothing, LANES, TUNING.sweeps, key)[0], 1)
    misfit = np.inf if samples is None else patterns.misfit(samples, machine.wiring, rows.size)
    return misfit < TUNING.most_misfit


class _Fit:
    """An L-BFGS fit of the linked weights and the biases. `go_on` gets the loss after each pass.

    `sizes` has, for each weight, the number of free ones between its two columns. Under the prior
    they share one variance, or the many weights of a Potts model would learn its rows by heart.
    """

    def __init__(
        self, machine: Machine, patterns: Patterns, l1: float, go_on: Callable[[float], bool]
    ) -> None:
        self.machine, self.patterns, self.l1, self.go_on = machine, patterns, l1, go_on
        wiring, means = machine.wiring, patterns.means
        self.linked = np.zeros((wiring.n, wiring.n), bool)
        self.linked[:, wiring.offset :] = wiring.links
        free = np.maximum(wiring.units.sizes(wiring.n) - 1, 1).astype(np.float32)
        self.variances = means * (1 - means) + np.float32(0.01) / free
        self.sizes = np.outer(free, free)[self.linked]
        self.curvatures = np.outer(self.variances, self.variances)[self.linked]

    def minimize(self, decays: Array, tolerance: float) -> Array:
        """Improve the machine, and return its linked weights."""
        machine, means, count = self.machine, self.patterns.means, len(decays)
        # Each weight is in two conditionals, so each penalty counts twice.
        l1, decays, n = 2 * self.l1 / 4, 2 * decays, machine.wiring.n
        scales = np.append(2 * self.curvatures + decays, self.variances) ** -0.5

        def parameters(point: Array) -> tuple[Array, Array, Array]:
            """Unpack a point. With l1, a weight is the difference of two non-negative numbers."""
            values = point[: count + n].astype(np.float32)
            if l1:
                values[:count] -= point[count + n :]
            values *= scales
            weights = np.zeros((n, n), np.float32)
            weights[self.linked] = values[:count]
            return values[:count], weights + weights.T, values[count:]

        def loss(point: Array) -> tuple[float, Array]:
            linked, weights, biases = parameters(point)
            total, pairs, singles = self.patterns.loss(machine.wiring, weights, biases)
            pulls = decays * linked
            total += float(np.sum(pulls * linked, dtype=np.float64)) / 2
            slopes = np.append((pairs + pairs.T)[self.linked] + pulls, singles) * scales
            if l1:
                slopes = np.append(slopes, -slopes[:count]) + penalties
                total += float(penalties @ point)
            return total, slopes

        def note(intermediate_result: scipy.optimize.OptimizeResult) -> None:
            best[:] = intermediate_result.x
            if not self.go_on(float(intermediate_result.fun)):
                raise StopIteration

        first, bounds = machine.symmetric(), None
        best = np.append(first[self.linked], machine.biases + means @ first) / scales.astype(float)
        if l1:
            penalties = l1 * np.concatenate([scales[:count], np.zeros(n), scales[:count]])
            best = np.append(best, -best[:count])
            bounds = scipy.optimize.Bounds(np.where(penalties, 0, -np.inf), np.inf)
        kept = int(np.clip(_MEMORY // len(best), *_STEPS_KEPT))
        options = {"ftol": tolerance, "maxiter": 500, "maxcor": kept}
        try:
            given = {"bounds": bounds, "callback": note, "options": options}
            scipy.optimize.minimize(loss, best.copy(), (), "L-BFGS-B", True, **given)
        finally:  # Ctrl-C leaves the best so far.
            linked, weights, biases = parameters(best)
            machine.weights[machine.wiring.links] = linked
            machine.biases[:] = biases - means @ weights
        return linked
