"""How far a stop's states are from independent draws, judged by how much its groups differ."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from .. import costs
from ..arrays import Array
from ..runtime.clock import loaded
from ..runtime.workers import Workers
from .stops import Estimate, Stop


class Settings:
    # More variables or parities than these would take time and change no verdict.
    most_variables, random_parities = 1024, 64
    # A value that a group sees only a few times varies far more than a normal variable would.
    rare_count = 5
    # The largest of many variance ratios is judged against what chance stays below this often.
    confidence = 0.87
    # Ranking is slow, and R-hat needs no more draws of each group than these.
    most_ranked = 256
    # So many values at a time stay in the cache.
    batch_values = 2**21
    # A chain needs this many draws for an autocorrelation. Chance then explains a spread between
    # the chains of up to this many times what that predicts.
    least_for_ess, most_noise = 8, 1.5


class Diagnosis(NamedTuple):
    inflation: float
    """The variance of a mean over all the states, divided by that of as many independent draws."""
    r_hat: float
    mean_energy: Estimate


class _Features:
    """Classes of yes-or-no features of a state: where it equals or exceeds a reference state, where
    it equals its own first variable, and parities of two and of four variables."""

    def __init__(self, like: Array, generator: np.random.Generator) -> None:
        self.n = n = len(like)
        first = int(generator.integers(max(n - Settings.most_variables, 0) + 1))
        self._some, self._like = slice(first, first + Settings.most_variables), like
        self._others = generator.integers(n, size=4 * Settings.random_parities)

    def of(self, states: Array) -> tuple[list[Array], Array]:
        """Return the features, and overlaps with the reference, which are slow near criticality."""
        matches, some = states == self._like, states[:, self._some]
        a, b, c, d = states.take(self._others, axis=1).reshape(len(states), 4, -1).swapaxes(0, 1)
        classes = [matches[:, self._some], some == states[:, :1], a == b, (a == b) ^ (c == d)]
        classes.append(a == self._like[self._others[: Settings.random_parities]])
        if states.dtype != np.int8:
            classes.append(some > self._like[self._some])
        return classes, np.bitwise_count(np.packbits(matches, axis=1)).sum(axis=1, dtype=np.int64)


def diagnose(stop: Stop, generator: np.random.Generator, workers: Workers) -> Diagnosis:
    alive, size = np.flatnonzero(stop.is_alive), stop.size
    if len(alive) < 2:
        return Diagnosis(float(stop.groups * size), math.inf, Estimate(stop.lowest, math.inf))
    shares, reads = stop.shares[alive], stop.groups * size
    spare = max(1 - float(shares @ shares), 1e-9)

    def inflations(means: Array, variances: Array) -> Array:
        return reads * (shares**2 @ (means - shares @ means) ** 2) / spare / variances

    def of_number(values: Array) -> tuple[float, Estimate]:
        mean = float(shares @ values.mean(axis=1))
        step = values[values > 0].min(initial=values.max() or 1)
        variance = (
            shares @ ((values - mean) ** 2).mean(axis=1) + Settings.rare_count / size * step**2
        )
        inflation = float(inflations(values.mean(axis=1), variance))
        return inflation, Estimate(mean, math.sqrt(max(inflation, 1) * variance / reads))

    ranked = generator.permutation(size)[: Settings.most_ranked]
    if stop.is_chains:
        ranked = np.linspace(0, size - 1, len(ranked)).astype(np.int64)
    features = _Features(stop.states(alive[0])[-1].copy(), generator)

    def of_groups(groups: Array) -> list[Array]:
        """Return each group's overlaps, and each class's counts and ranked draws."""
        classes, overlaps = features.of(np.concatenate([stop.states(group) for group in groups]))
        classes = [bits.reshape(len(groups), size, -1) for bits in classes]
        counts = [bits.sum(axis=1, dtype=np.uint16 if size < 2**16 else None) for bits in classes]
        bits_by_rank = [bits[:, ranked] for bits in classes]
        return [overlaps.reshape(len(groups), size), *counts, *bits_by_rank]

    values = len(alive) * size * features.n
    batches = np.array_split(alive, min(-(-values // Settings.batch_values), len(alive)))
    parts = workers.map(of_groups, batches, values * costs.JUDGED_VALUE / len(batches))
    overlaps, *rest = zip(*parts, strict=True)
    counts, kept = rest[: len(rest) // 2], rest[len(rest) // 2 :]
    distances = np.abs(np.concatenate(overlaps) - np.concatenate(overlaps).mean())
    numbers = [stop.energies[alive], distances - distances.min()]
    (of_energy, energy), (of_distance, _) = map(of_number, numbers)
    # Uneven groups waste reads even where they agree.
    found = [stop.groups * float(shares @ shares)]
    found += [ratio / _by_chance(len(alive), 1) for ratio in (of_energy, of_distance)]
    worst = []
    for sums, draws in zip(counts, kept, strict=True):
        overall = shares @ (means := np.concatenate(sums) / size)
        each = inflations(means, overall * (1 - overall) + Settings.rare_count / size)
        found += [float(each.mean()) / _by_chance(len(alive), 1) ** 0.5]
        found += [float(each.max()) / _by_chance(len(alive), len(each))]
        worst.append(np.concatenate([bits[:, :, each.argmax()] for bits in draws]))
    statistics, bits = loaded("arviz_stats.base").array_stats, np.array(worst, np.float64)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        # Vehtari et al. (2021). Ranks change nothing about a bit, and what never varies has none.
        r_hats = [statistics.rhat(values[:, ranked]) for values in numbers]
        r_hat = float(np.nanmax([1, *r_hats, *statistics.rhat(bits, method="split")]))
        if stop.is_chains and size >= Settings.least_for_ess:
            # The autocorrelation within chains tells more than the spread between them.
            series = [values for values in (*numbers, *bits) if np.ptp(values)]
            times = [values.size / statistics.ess(values, method="mean") for values in series]
            found = [found[0], max(found) / Settings.most_noise, *times]
    return Diagnosis(float(max(found)), r_hat, Estimate(stop.lowest + energy.value, energy.stderr))


def _by_chance(groups: int, count: int) -> float:
    """Return about the largest of `count` variance ratios that groups in agreement would give."""
    quantile = loaded("scipy.special").chdtri(groups - 1, 1 - Settings.confidence ** (1 / count))
    return float(quantile) / (groups - 1)
