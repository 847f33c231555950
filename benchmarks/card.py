"""The CUDA engine, beside `simulated-bifurcation` on the same card."""

import time
from collections.abc import Iterator
from copy import copy
from itertools import product

import numpy as np

import coldspin as cs

from .instances import Instances, palubeckis, spin_glass, with_gaussian_weights

_LIMIT = 10
_MODES, _TIME_STEPS = ("ballistic", "discrete"), (0.5, 1.0, 1.25)


def _seconds_to(problem: cs.Problem, target: float, seed: int) -> tuple[float, float]:
    """Return the wall time of a whole call, and the objective."""
    began = time.perf_counter()
    found = cs.solve(problem, device="cuda", time_limit=_LIMIT, target=target, seed=seed)
    return time.perf_counter() - began, found.objective


def _compiled(problem: cs.Problem) -> cs.Problem:
    """Have the kernels compiled, and the problem prepared."""
    cs.solve(problem, cs.Genetic(num_generations=1), device="cuda", seed=0)
    cs.solve(problem, device="cuda", time_limit=0.1, seed=0)
    return problem


def _times(problem: cs.Problem, target: float, seeds: int, fresh: bool = False) -> list[float]:
    """Time some seeds, with infinity for a miss. A copy of a problem is prepared afresh."""
    runs = (
        _seconds_to(copy(problem) if fresh else problem, target, s) for s in range(1, seeds + 1)
    )
    return [seconds if objective >= target else np.inf for seconds, objective in runs]


def _peer(problem: cs.Problem, ising, mode: str, step: float, steps: int) -> tuple[float, float]:
    """Return the peer's best cut and its seconds, with its pressure rising over the whole run."""
    import simulated_bifurcation
    import torch

    simulated_bifurcation.set_env(time_step=step, pressure_slope=1 / (step * steps))
    # As many as cost little more than one: a step waits for Python, or for the matrix.
    agents = 1024 if problem.n <= 2000 else 256
    torch.manual_seed(0)
    torch.cuda.synchronize()
    began = time.perf_counter()
    options = {"mode": mode, "verbose": False, "early_stopping": False}
    spins = ising.minimize(agents=agents, max_steps=steps, **options).cpu().numpy()
    seconds = time.perf_counter() - began
    states = np.where(spins.T > 0, 1, -1 if problem.vartype == "spin" else 0)
    return problem.objective(states).max(), seconds


def _ising(problem: cs.Problem):
    import torch
    from simulated_bifurcation.core import Ising

    torch.backends.cuda.matmul.allow_tf32 = True  # Exact for these weights, and much faster.
    pairs, weights = problem.to_spin().model.of_degree(2)
    matrix = torch.zeros((problem.n, problem.n), device="cuda")
    first, second = torch.as_tensor(pairs.T.astype(np.int64), device="cuda")
    values = torch.as_tensor(-weights.astype(np.float32), device="cuda")
    matrix[first, second] = matrix[second, first] = values
    return Ising(matrix, None, torch.float32, "cuda")


def bifurcation(instances: Instances) -> Iterator[tuple]:
    yield "problem", "peer's steps", "its cut", "its ms", "coldspin, ms", "ratio", "first call"
    for name in instances.names(("G22", "G55", "G81", "K2000")):
        problem = instances[name]
        ising = _ising(problem)
        _peer(problem, ising, "discrete", 1.0, 10)
        short = {k: _peer(problem, ising, *k, 1000) for k in product(_MODES, _TIME_STEPS)}
        tuned = (max(product([mode], _TIME_STEPS), key=lambda k: short[k][0]) for mode in _MODES)
        long = [_peer(problem, ising, *k, 10_000) for k in tuned]
        for steps, runs in (1000, short.values()), (10_000, long):
            cut, seconds = max(runs, key=lambda run: (run[0], -run[1]))
            own = np.median(_times(_compiled(problem), cut, 7))
            first = np.median(_times(problem, cut, 3, fresh=True))
            figures = (f"{1000 * seconds:.0f}", f"{1000 * own:.1f}", f"{seconds / own:.0f}")
            yield name, f"{steps:,}", f"{cut:g}", *figures, f"{seconds / first:.0f}"


def records(instances: Instances) -> Iterator[tuple]:
    yield (
        "problem",
        "best known",
        "seeds that reach it",
        "median ms",
        "longest ms",
        "first call, ms",
    )
    for name in ["K2000", *instances.in_group("gset-small"), *instances.in_group("gset-large")]:
        problem, best = _compiled(instances[name]), instances.references[name]
        times = _times(problem, best, 11 if name == "K2000" else 2)
        is_quick = np.median(times) < 0.5
        first = np.median(_times(problem, best, len(times), fresh=True)) if is_quick else np.nan
        figures = (
            f"{1000 * t:.0f}" if t < np.inf else "" for t in (np.median(times), max(times), first)
        )
        yield name, f"{best:g}", f"{np.isfinite(times).sum()} of {len(times)}", *figures


def methods(instances: Instances) -> Iterator[tuple]:
    """Whole calls with the same work, on the card and on all cores."""
    yield "problem", "work", "card, s", "all cores, s", "ratio"
    problems = {
        "G55 with Gaussian weights": with_gaussian_weights(instances["G55"]),
        "a random QUBO of 3,000": palubeckis(3000, 100, 7),
        "a glass of 100,000": spin_glass(100_000, 300_000),
    }
    jobs = {
        "64 anneals": lambda p, d: cs.solve(p, cs.Annealing(1000), num_reads=64, device=d),
        "1,024 anneals": lambda p, d: cs.solve(p, cs.Annealing(1000), num_reads=1024, device=d),
        "1,024 bifurcations": lambda p, d: cs.solve(
            p, cs.MeanField(1000), num_reads=1024, device=d
        ),
    }
    for (name, problem), (work, job) in product(problems.items(), jobs.items()):
        if problem.n > 10_000 and "bifurcations" in work:
            continue
        seconds = [job(copy(problem), device).elapsed for device in ("cuda", "cpu")]
        yield name, work, *(f"{s:.2f}" for s in seconds), f"{seconds[1] / seconds[0]:.1f}"
