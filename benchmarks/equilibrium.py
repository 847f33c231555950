"""Tables on sampling and the partition function. Exact routes are off unless a row says so."""

import contextlib
import csv
import itertools
import lzma
import math
import multiprocessing
import resource
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
import scipy.special
import scipy.stats
from arviz_stats.base import array_stats

import coldspin as cs

from .instances import Instances, random_products, spin_glass

_LN10 = math.log(10)
_CRITICAL = 2 / math.log(1 + math.sqrt(2))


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
        "estimate in 5 s: error",
        "its standard error",
    )
    for name in instances.in_group("logz"):
        problem, reference = instances[name], instances.references[name]
        default = cs.log_partition(problem, seed=1)
        forced = cs.log_partition(problem, exact=False, time_limit=5, seed=1)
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
    colour, after = cs.categorical("colour", (4, 4), values=3), np.roll(np.arange(4), 1)
    bonds = (colour == colour[after]).sum() + (colour == colour[:, after]).sum()
    place, (flow, far) = cs.permutation("place", 8), np.random.default_rng(0).random((2, 8, 8))
    layout = (flow * cs.lookup(far, place[:, None], place[None])).sum()
    cases |= {
        "Potts, 4 × 4, three colours": (cs.Problem.from_expression(-bonds), 1),
        "a fixed count of 24 spins": (
            spin_glass(24, 48).subject_to(cs.Constraint([1] * 24, 4, 4)),
            2,
        ),
        "quadratic assignment of 8": (cs.Problem.from_expression(layout), 0.3),
    }
    for name, (problem, temperature) in cases.items():
        truth = cs.log_partition(problem, temperature, exact=True).value
        runs = [
            cs.log_partition(problem, temperature, exact=False, tolerance=0.03, seed=seed)
            for seed in range(100)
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
    halves = [size * gammas[first::2] / 2 for first in (0, 1)]
    # Each product of 2 cosh or 2 sinh, as a logarithm and a sign.
    rests = [
        np.prod(np.sign(x) ** (sign < 0) * (1 + sign * np.exp(-2 * abs(x))))
        for x in halves
        for sign in (1, -1)
    ]
    logs = scipy.special.logsumexp(np.repeat(np.abs(halves).sum(axis=1), 2), b=rests)
    return logs - math.log(2) + size**2 / 2 * math.log(2 * math.sinh(2 * k))


def _lattice(side: int) -> cs.Problem:
    s, after = cs.spin("s", (side, side)), np.roll(np.arange(side), 1)
    return cs.Problem.from_expression(-(s * s[after]).sum() - (s * s[:, after]).sum())


def large(instances: Instances) -> Iterator[tuple]:
    yield "problem", "seconds", "ln Z", "reference"
    truth = kaufman(32, _CRITICAL)
    cases = [("32 × 32 periodic ferromagnet at Tc", _lattice(32), _CRITICAL, 10, truth)]
    if (path := instances.folder / "mnist" / "rbm_cd25_500.npz").exists():
        stored = np.load(path)
        matrix = np.diag(np.concatenate([stored["visible_bias"], stored["hidden_bias"]]))
        matrix[: len(stored["W"]), len(stored["W"]) :] = stored["W"]
        cases.append(
            ("published MNIST machine, 784 + 500", cs.Problem.from_qubo(-matrix), 1, 30, 451.28)
        )
    for name, problem, temperature, limit, reference in cases:
        found = cs.log_partition(problem, temperature, time_limit=limit, seed=1)
        yield (
            name,
            f"{found.elapsed:.0f}",
            f"{found.value:.3f} ± {found.stderr:.3f}",
            f"{reference:.3f}",
        )


def _pgmpy_marginals(path: Path, evidence: Path, answers: Any) -> None:
    """In a process of its own, as it may run out of time or memory."""
    warnings.simplefilter("ignore", FutureWarning)
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteMarkovNetwork

    resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
    words = iter(lzma.decompress(path.read_bytes()).split()[1:])
    sizes = [int(next(words)) for _ in range(int(next(words)))]
    scopes = [[int(next(words)) for _ in range(int(next(words)))] for _ in range(int(next(words)))]
    network, (_, *pairs) = DiscreteMarkovNetwork(), map(int, evidence.read_text().split())
    network.add_nodes_from(range(len(sizes)))
    for scope in scopes:
        entries = [float(next(words)) for _ in range(int(next(words)))]
        network.add_edges_from(itertools.combinations(scope, 2))
        network.add_factors(DiscreteFactor(scope, [sizes[v] for v in scope], entries))
    seen = dict(zip(pairs[::2], pairs[1::2], strict=True))
    answers.send(None)
    with contextlib.suppress(Exception):
        began, first = time.perf_counter(), min(set(range(len(sizes))) - set(seen))
        VariableElimination(network).query([first], seen, show_progress=False)
        answers.send(time.perf_counter() - began)


def _pgmpy_seconds(path: Path, evidence: Path, limit: float) -> str:
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("spawn").Process(
        target=_pgmpy_marginals, args=(path, evidence, theirs)
    )
    child.start()
    theirs.close()
    try:
        ours.recv()
        return f"{ours.recv():.2f}" if ours.poll(limit) else f"over {limit:g}"
    except EOFError:
        return "fails"
    finally:
        child.kill()
        child.join()


def inference(instances: Instances) -> Iterator[tuple]:
    yield (
        "network",
        "error in log10 Z",
        "seconds",
        "largest error in a marginal",
        "seconds for all marginals",
        "pgmpy: seconds for one",
    )
    folder = instances.folder / "families"
    with (folder / "reference.csv").open() as stream:
        rows = [row for row in csv.reader(stream) if row[1] == "uai-pr"]
    for name, _, _, reference in rows:
        path, evidence = folder / name, (folder / name).with_suffix(".evid")
        problem = cs.read(path, evidence=evidence)
        total, found = cs.log_partition(problem, seed=1), cs.marginals(problem, seed=1)
        stated = np.array(path.with_suffix(".MAR").read_text().split()[2:], float)
        own = np.concatenate([[len(shares), *shares] for shares in found.probabilities.values()])
        yield (
            path.name.removesuffix(".uai.xz"),
            f"{total.value / _LN10 - float(reference):+.4f}",
            f"{total.elapsed:.2f}",
            f"{np.abs(own - stated).max():.0e}",
            f"{found.elapsed:.2f}",
            _pgmpy_seconds(path, evidence, 10),
        )
    s, weights = cs.spin("s", (10, 100)), np.random.default_rng(0).normal(size=(2, 10, 100))
    energy = (weights[0, 1:] * s[1:] * s[:-1]).sum() + (
        weights[1, :, 1:] * s[:, 1:] * s[:, :-1]
    ).sum()
    grid, seen = cs.Problem.from_expression(energy), {("s", 0, 0): 1, ("s", 5, 50): -1}
    runs = [call(grid, clamp=seen) for call in [cs.log_partition, cs.marginals] * 2]
    yield "10 × 100 grid", "", f"{runs[2].elapsed:.2f}", "", f"{runs[3].elapsed:.2f}", ""


@numba.njit
def _wolff(side: int, temperature: float, draws: int, clusters: int) -> np.ndarray:
    """The energies of a plain Wolff sampler, so many clusters apart."""
    spins, stack = np.ones((side, side), np.int8), np.empty((side * side, 2), np.int64)
    chance, energies = 1 - math.exp(-2 / temperature), np.zeros(draws)
    for draw in range(draws):
        for _ in range(clusters):
            i, j = np.random.randint(side), np.random.randint(side)  # noqa: NPY002
            stack[0, 0], stack[0, 1], size, old = i, j, 1, spins[i, j]
            spins[i, j] = -old
            while size:
                size -= 1
                i, j = stack[size, 0], stack[size, 1]
                for a, b in (i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1):
                    a, b = a % side, b % side
                    if spins[a, b] == old and np.random.random() < chance:  # noqa: NPY002
                        spins[a, b], stack[size, 0], stack[size, 1] = -old, a, b
                        size += 1
        for i in range(side):
            for j in range(side):
                energies[draw] -= spins[i, j] * (spins[i - 1, j] + spins[i, j - 1])
    return energies


def critical(_: Instances) -> Iterator[tuple]:
    yield "lattice", "seconds", "least effective draws", "heat capacity: largest error", "in errors"
    cs.sample(_lattice(32), _CRITICAL, num_samples=1000)  # Compiles.
    cases = {
        "64 × 64, ten temperatures from 2.05 to 2.5": (64, np.linspace(2.05, 2.5, 10), 5000),
        "128 × 128 at Tc": (128, [_CRITICAL], 2500),
    }
    for name, (side, temperatures, count) in cases.items():
        runs = cs.sample(_lattice(side), temperatures, num_samples=count, seed=1)
        values, errors = np.transpose([run.heat_capacity for run in runs])
        betas = 1 / np.array(temperatures)[:, None] + [-1e-4, 0, 1e-4]
        truths = betas[:, 1] ** 2 * (np.vectorize(kaufman)(side, 1 / betas) @ [1e8, -2e8, 1e8])
        yield (
            name,
            f"{runs[-1].elapsed:.1f}",
            f"{min(run.ess for run in runs):.0f}",
            f"{np.abs(values / truths - 1).max():.1%}",
            f"{(np.abs(values - truths) / errors).max():.1f}",
        )
    _wolff(4, _CRITICAL, 1, 1)
    began, energies = time.perf_counter(), _wolff(128, _CRITICAL, 2500, 5)[100:]
    seconds, ess = time.perf_counter() - began, array_stats.ess(energies[None], method="mean")
    yield "the same by a plain Wolff sampler, one thread", f"{seconds:.1f}", f"{ess:.0f}", "", ""
