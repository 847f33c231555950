"""Tables on sampling and the partition function. Exact routes are off unless a row says so."""

import math
from collections.abc import Iterator

import numpy as np
import scipy.special
import scipy.stats

import coldspin as cs

from .instances import Instances, random_products, spin_glass

_LN10 = math.log(10)


def _chi_square(samples: cs.Samples, exact: cs.Distribution) -> float:
    """The p-value of the draws, thinned to their effective number. Rare states are pooled."""
    rows = {state.tobytes(): k for k, state in enumerate(exact.states)}
    numbers = [rows[state.tobytes()] for state in samples.states[: int(samples.ess)]]
    seen, expected = np.bincount(numbers, minlength=len(rows)), exact.probabilities * len(numbers)
    order = np.argsort(expected)
    rare = max(np.count_nonzero(expected < 10), np.searchsorted(expected[order].cumsum(), 20) + 1)
    seen, expected = (np.append(a[order[rare:]], a[order[:rare]].sum()) for a in (seen, expected))
    return scipy.stats.chisquare(seen, expected).pvalue


def ferromagnet(n: int, temperature: float, field: float) -> tuple[cs.Problem, float]:
    """Every pair is coupled by 1 / n. The binomial formula gives the minor mode's weight."""
    ups = np.arange(n + 1)
    magnet = 2 * ups - n
    logs = (
        scipy.stats.binom.logpmf(ups, n, 0.5) + (magnet**2 / (2 * n) + field * magnet) / temperature
    )
    problem = cs.Problem.from_weights((1 - np.eye(n)) / n, np.full(n, field))
    return problem, scipy.special.softmax(logs)[magnet < 0].sum()


def samples(_: Instances) -> Iterator[tuple]:
    yield "problem", "T", "seconds", "effective draws of 20,000", "check"
    cases = {
        "frustrated, 14 spins": (spin_glass(14, 50), None),
        "third and fourth order, 12 spins": (random_products(12, 30, (3, 4)), None),
        "Gaussian, 16 spins, 3 clamped": (spin_glass(16, 60, True), {0: 1, 5: -1, 9: 1}),
    }
    for name, (problem, clamp) in cases.items():
        cs.sample(problem, num_samples=1, exact=False)  # Compiles.
        for temperature in 8, 2, 0.5:
            options = {"clamp": clamp, "exact": False, "seed": 1}
            drawn = cs.sample(problem, temperature, num_samples=20_000, **options)
            p = _chi_square(drawn, cs.distribution(problem, temperature, clamp=clamp))
            yield (
                name,
                temperature,
                f"{drawn.elapsed:.2f}",
                f"{drawn.ess:.0f}",
                f"chi-square p = {p:.2f}",
            )
    problem, weight = ferromagnet(200, 0.3, 0.001)
    drawn = cs.sample(problem, 0.3, num_samples=20_000, seed=1)
    check = f"minor mode {(drawn.states.sum(axis=1) < 0).mean():.3f}, exactly {weight:.3f}"
    yield (
        "ferromagnet, 200 spins, all coupled",
        0.3,
        f"{drawn.elapsed:.2f}",
        f"{drawn.ess:.0f}",
        check,
    )


def networks(instances: Instances) -> Iterator[tuple]:
    yield (
        "network",
        "default: error in log10 Z",
        "seconds",
        "estimate in 10 s: error",
        "its standard error",
    )
    for name in instances.in_group("logz"):
        problem, reference = instances[name], instances.references[name]
        default = cs.log_partition(problem, seed=1)
        forced = cs.log_partition(problem, exact=False, time_limit=10, seed=1)
        errors = (f"{found.value / _LN10 - reference:+.4f}" for found in (default, forced))
        yield (
            name,
            next(errors),
            f"{default.elapsed:.2f}",
            next(errors),
            f"{forced.stderr / _LN10:.4f}",
        )


def errors(_: Instances) -> Iterator[tuple]:
    yield "problem", "T", "within two errors, of 100 seeds", "mean standard error", "real error"
    cases = {
        "frustrated, 60 spins": (spin_glass(60, 120), 1),
        "Gaussian, 24 spins, dense": (spin_glass(24, 1000, True), 2),
        "third order, 20 spins": (random_products(20, 40, (3,)), 1),
    }
    for name, (problem, temperature) in cases.items():
        truth = cs.log_partition(problem, temperature, exact=True).value
        runs = [
            cs.log_partition(problem, temperature, exact=False, seed=seed) for seed in range(100)
        ]
        misses, stated = np.array([(run.value - truth, run.stderr) for run in runs]).T
        real = math.sqrt(np.mean(misses**2))
        yield (
            name,
            temperature,
            (abs(misses) <= 2 * stated).sum(),
            f"{stated.mean():.4f}",
            f"{real:.4f}",
        )


def kaufman(size: int, temperature: float) -> float:
    """ln Z of the periodic square ferromagnet, by Kaufman's formula."""
    k = 1 / temperature
    angles = np.pi * np.arange(2 * size) / size
    gammas = np.arccosh(np.maximum(np.cosh(2 * k) / np.tanh(2 * k) - np.cos(angles), 1))
    gammas[0] = 2 * k + np.log(np.tanh(k))
    products = [
        np.prod(2 * f(size * gammas[first::2] / 2)) for first in (0, 1) for f in (np.cosh, np.sinh)
    ]
    return math.log(sum(products) / 2) + size**2 / 2 * math.log(2 * math.sinh(2 * k))


def large(instances: Instances) -> Iterator[tuple]:
    yield "problem", "seconds", "ln Z", "reference"
    size, critical = 32, 2 / math.log(1 + math.sqrt(2))
    sites = [(i, j) for i in range(size) for j in range(size)]
    bonds = [
        ((i, j), other) for i, j in sites for other in (((i + 1) % size, j), (i, (j + 1) % size))
    ]
    lattice = cs.Problem.from_ising({}, dict.fromkeys(bonds, -1))
    cases = [("32 × 32 periodic ferromagnet at Tc", lattice, critical, 10, kaufman(size, critical))]
    if (path := instances.folder / "mnist" / "rbm_cd25_500.npz").exists():
        stored = np.load(path)
        matrix = np.diag(np.concatenate([stored["visible_bias"], stored["hidden_bias"]]))
        matrix[: len(stored["W"]), len(stored["W"]) :] = stored["W"]
        cases.append(
            ("published MNIST machine, 784 + 500", cs.Problem.from_qubo(-matrix), 1, 120, 451.28)
        )
    for name, problem, temperature, limit, reference in cases:
        found = cs.log_partition(problem, temperature, time_limit=limit, seed=1)
        yield (
            name,
            f"{found.elapsed:.0f}",
            f"{found.value:.3f} ± {found.stderr:.3f}",
            f"{reference:.3f}",
        )
