"""Where a machine has its modes, and jumps between them.

Gibbs sweeps never leave a deep mode, so chains alone cannot tell learning what each mode weighs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.cluster import kmeans_plusplus

from ..arrays import Array
from .arithmetic import log_sum
from .exact import log_sums_of_pairs
from .inference import variational_bound
from .machine import Machine
from .sweeps import RandomKey, sweep
from .tuning import TUNING
from .units import BITS, Units

_EM_STEPS = 3


class ProductMixture:
    """A mixture of distributions of independent units."""

    def __init__(self, units: Units, means: Array, shares: Array) -> None:
        self.units, self.shares = units, shares / shares.sum(dtype=np.float64)
        self.odds = units.odds(means, TUNING.surest)
        self._offsets = np.log(self.shares) - units.log_sums(self.odds).sum(axis=1)

    def joint_logs(self, values: Array) -> Array:
        """Return the joint ln P of each [row, component]."""
        return values @ self.odds.T + self._offsets

    def logs(self, values: Array) -> Array:
        return log_sum(self.joint_logs(values))

    def pick(self, count: int, generator: np.random.Generator) -> Array:
        return self.shares.cumsum()[:-1].searchsorted(generator.random(count))

    def draw(self, components: Array, key: RandomKey) -> Array:
        return key.draw(self.units, self.odds[components]).astype(np.float32)

    def carry(self, values: Array, key: RandomKey) -> tuple[Array, Array]:
        """Move each row from its component to a random one, and tell whether the two differ.

        The bits that were at their rarer value stay so as far as they can, which keeps what the
        mixture does not model. The move is reversible under the mixture.
        """
        generator, joint = key.generator(), self.joint_logs(values)
        bounds = softmax(joint, axis=1).cumsum(axis=1)[:, :-1]
        old = (bounds < generator.random((len(values), 1))).sum(axis=1)
        new = self.pick(len(values), generator)
        usual, rare = self.odds > 0, BITS.means(-np.abs(self.odds))
        uniform, bound = generator.random(values.shape, np.float32), rare[old]
        uniform = np.where(values != usual[old], uniform * bound, bound + uniform * (1 - bound))
        moved = (usual[new] ^ (uniform < rare[new])).astype(np.float32)
        if self.units.groups:
            np.copyto(moved, self.draw(new, key), where=self.units.sizes(values.shape[1]) > 0)
        return moved, old != new


@dataclass
class Modes:
    """The means of all units in the clusters of the data, and at the peaks that mean field finds.

    The peaks show modes that the machine has and the data do not. `counts` are the clusters' rows.
    """

    clusters: Array
    counts: Array
    peaks: Array

    @classmethod
    def none(cls, n: int) -> "Modes":
        return cls(np.empty((0, n), np.float32), np.empty(0), np.empty((0, n), np.float32))

    def seed(self, machine: Machine, inputs: Array, key: RandomKey, usual: int) -> None:
        """Add clusters for these rows: the `usual` number in all, or more if the rows need them."""
        room = min(usual - len(self.counts), len(inputs))
        if room <= 0:
            return
        values, units = np.tile(machine.centres, (len(inputs), 1)), machine.wiring.inputs
        np.copyto(values[:, units], inputs, where=~np.isnan(inputs))
        found, fit = self._fitted(machine, values, room, key)
        more = TUNING.component_growth * room
        if more * TUNING.least_cluster <= len(inputs):
            finer, better = self._fitted(machine, values, more, key)
            # Twice Akaike's penalty, since each component costs time in every jump.
            if better - fit > 2 * (more - room) * machine.wiring.n_inputs:
                found = finer
        self.clusters = np.vstack([self.clusters, found.clusters])
        self.counts = np.append(self.counts, found.counts)

    def _fitted(
        self, machine: Machine, values: Array, count: int, key: RandomKey
    ) -> tuple["Modes", float]:
        """Fit `count` clusters to these rows, and return them with their log-likelihood."""
        inputs = values[:, machine.wiring.inputs]
        _, rows = kmeans_plusplus(inputs.astype(np.float64), count, random_state=key.value % 2**32)
        seeds = (values[rows] + machine.centres) / 2
        for _ in range(_EM_STEPS):
            found = Modes(seeds, np.ones(count), self.peaks)
            found.follow(machine, values)
            seeds = found.clusters
        mixture = ProductMixture(
            machine.wiring.units, seeds[:, machine.wiring.inputs], found.counts
        )
        return found, float(mixture.logs(inputs).sum())

    def _responsibilities(self, machine: Machine, values: Array) -> Array:
        """Return the shares [row, cluster], judged by the inputs alone."""
        wiring = machine.wiring
        mixture = ProductMixture(wiring.units, self.clusters[:, wiring.inputs], self.counts)
        shares = softmax(mixture.joint_logs(values[:, wiring.inputs]), axis=1)
        return np.where(shares > 1e-6, shares, 0).astype(np.float32)  # Subnormals are slow.

    def residual(self, machine: Machine, values: Array) -> Array:
        """Return these rows' mean inputs less those of their clusters, which is 0 for the data."""
        shares = self._responsibilities(machine, values).mean(axis=0, dtype=np.float64)
        return (values.mean(axis=0) - shares @ self.clusters)[machine.wiring.inputs]

    def follow(self, machine: Machine, values: Array) -> None:
        """Take a step of online EM on the inputs of clamped rows. The hidden units go along."""
        wiring, shares = machine.wiring, self._responsibilities(machine, values)
        counts = shares.sum(axis=0)
        pulls = shares.T @ values - counts[:, None] * self.clusters
        for units, most in (
            (wiring.inputs, TUNING.input_memory),
            (wiring.hidden, TUNING.hidden_memory),
        ):
            pulls[:, units] /= (np.minimum(self.counts, most) + counts)[:, None]
        self.clusters, self.counts = self.clusters + pulls, self.counts + counts

    def scout(self, machine: Machine, key: RandomKey) -> None:
        """Look for peaks from the known ones, from their mirror images, from noise and uphill."""
        generator = key.generator()
        known = np.vstack([self.peaks, self.clusters])
        starts = (generator.random((TUNING.scouts, machine.wiring.n)) < 0.5).astype(np.float32)
        starts[: len(self.peaks)] = self.peaks
        if len(known):
            first, second = known[generator.integers(len(known), size=(2, TUNING.scouts // 4))]
            starts[-len(first) :] = 1 - first
            crossed = starts[-2 * len(first) : -len(first)]
            crossed[:] = np.where(crossed > 0, first, second)
        if len(self.clusters) and len(jump_layers(machine)) > 1:
            mixture = self.proposal(machine, machine.wiring.hidden)
            hidden = mixture.draw(mixture.pick(TUNING.scouts // 2, generator), key)
            # From the data's own states, nearly every climb ends at a known peak.
            noise = np.linspace(0.1, 0.5, len(hidden))[:, None]
            hidden = np.abs(hidden - (generator.random(hidden.shape) < noise))
            starts = np.vstack([starts[::2], self.peaks, _climbed(machine, hidden, generator)])
        self.peaks = _distinct_peaks(machine, starts, TUNING.sweeps // 2)[: TUNING.peaks]

    def proposal(self, machine: Machine, layer: slice) -> ProductMixture:
        of_peaks = TUNING.peak_share / (1 - TUNING.peak_share) / max(len(self.peaks), 1)
        shares = np.append(self.counts / self.counts.sum(), [of_peaks] * len(self.peaks))
        means = np.vstack([self.clusters[:, layer], self.peaks[:, layer]])
        return ProductMixture(machine.wiring.units_of(layer), means, shares)

    def directions(self, inputs: slice) -> Array:
        """Return the axes along which the modes lie far apart, as [input, direction]."""
        means = np.vstack([self.clusters[:, inputs], self.peaks[:, inputs]]).astype(np.float64)
        _, sizes, axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
        return axes[sizes**2 > TUNING.least_spread * len(means)].T

    def starts(self, machine: Machine, chains: Array) -> Array:
        """Return the units' means in each mode, and overall, for anneals to start from."""
        found = Modes(self.clusters, self.counts, self.peaks)
        for number in range(TUNING.scout_steps):
            found.scout(machine, RandomKey(number))
        known = np.vstack([self.clusters, chains[: TUNING.scouts], found.peaks])
        peaks = _distinct_peaks(machine, known, 2 * TUNING.sweeps)
        count = TUNING.peaks + (0 if len(self.clusters) else TUNING.components)
        return np.vstack([self.clusters, peaks[:count], machine.centres])


def _climbed(machine: Machine, hidden: Array, generator: np.random.Generator) -> Array:
    """Return states of two layers, after flips of hidden units that lower their free energy.

    Many inputs pin the hidden units down, so mean field misses a peak that is even one flip away.
    """
    wiring, rows = machine.wiring, np.arange(len(hidden))
    values = np.hstack([np.zeros((len(hidden), wiring.n_visible), np.float32), hidden])
    for _ in range(TUNING.climb_steps):
        units = wiring.n_visible + np.sort(
            generator.permutation(wiring.n_hidden)[: TUNING.climb_units]
        )
        changes, biases = machine.between(units, np.arange(wiring.n_inputs)), machine.biases[units]
        fields = machine.fields(values[rows], wiring.inputs)
        logs = log_sums_of_pairs(wiring.units, fields, np.vstack([changes, -changes]))
        on, off = np.split(logs + np.append(biases, -biases), 2, axis=1)
        gains = np.where(values[rows][:, units] > 0, off, on)
        rising = gains.max(axis=1) > wiring.units.log_sums(fields).sum(axis=1)
        rows, flipped = rows[rising], units[gains.argmax(axis=1)[rising]]
        values[rows, flipped] = 1 - values[rows, flipped]
        if not len(rows):
            break
    return values


def _distinct_peaks(machine: Machine, values: Array, sweeps: int) -> Array:
    """Return the distinct peaks to which mean field takes these rows, the heaviest first."""
    free = np.ones(values.shape, bool)
    sweep(machine, values, free, sweeps, None)
    left, peaks = values[np.argsort(-variational_bound(machine, values, free))], []
    while len(left):
        peaks.append(left[0])
        left = left[np.abs(left - left[0]).max(axis=1) > TUNING.same_peak]
    return np.array(peaks)


def jump_layers(machine: Machine) -> list[slice]:
    """List the units that jump together. The fewer they are, the better a mixture fits them."""
    wiring = machine.wiring
    return (
        [wiring.hidden, wiring.inputs] if wiring.layered and wiring.n_hidden else [slice(0, None)]
    )


def _log_weights(machine: Machine, layer: slice, mixture: ProductMixture, values: Array) -> Array:
    """Return the machine's ln P + ln Z of a layer's values, less the mixture's ln P."""
    return -machine.free_energy(layer, values) - mixture.logs(values)


def jump(machine: Machine, modes: Modes, layer: slice, chains: Array, key: RandomKey) -> float:
    """Take a Metropolis-Hastings step of one layer, after which any other layer must be drawn anew.

    It returns the share of the moves to other components that were accepted.
    """
    mixture, old = modes.proposal(machine, layer), chains[:, layer]
    new, far = mixture.carry(old, key)
    before, after = np.split(_log_weights(machine, layer, mixture, np.vstack([old, new])), 2)
    accepted = after - before > -key.branch(0).generator().exponential(size=len(old))
    old[accepted] = new[accepted]
    return float((accepted & far).sum() / max(far.sum(), 1))


def rough_log_partition(machine: Machine, modes: Modes, chains: Array, key: RandomKey) -> float:
    """Estimate ln Z by a geometric bridge from the mixture to the chains, or the mixture alone."""
    layer = jump_layers(machine)[0]
    mixture = modes.proposal(machine, layer)
    draws = mixture.draw(mixture.pick(TUNING.chains, key.generator()), key)
    forward = _log_weights(machine, layer, mixture, draws)
    if not len(chains):
        return _log_mean(forward)
    backward = _log_weights(machine, layer, mixture, chains[:, layer])
    # Chains that lag behind the machine would hide a mode that the mixture has found.
    return max(_log_mean(forward / 2) - _log_mean(-backward / 2), _log_mean(forward))


def _log_mean(logs: Array) -> float:
    return float(np.logaddexp.reduce(logs) - np.log(len(logs)))
