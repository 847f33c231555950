"""The default method beside the peers at equal time.

A peer runs once on each core. The annealers get coldspin's temperatures, which suit them better
than their own, and the better of one long read and ten shorter ones. Building their models is free.
"""

import math
import multiprocessing
import os
import time
from collections.abc import Iterator

import numpy as np
from dwave.samplers import TabuSampler

import coldspin as cs

from . import peers
from .instances import Instances
from .peers import best_time

_CORES = os.cpu_count()
# Tabu search holds a dense matrix.
_MOST_FOR_TABU = 5000


def _call(peer, problem: cs.Problem, reads: int, sweeps: int, seed: int):
    temperatures = cs.solve(problem, cs.Annealing(0)).schedule.temperatures(sweeps)
    return peer(problem, reads, temperatures, **{"seed": seed} if peer is peers.dwave else {})


def by_annealing(peer, problem: cs.Problem, seconds: float, reads: int, seed: int) -> float:
    probe = max(20, int(3e7 / (problem.model.num_terms + 10 * problem.n)))
    short, long = (best_time(_call(peer, problem, 1, k * probe, seed), 0).seconds for k in (1, 4))
    sweeps = int(seconds / reads / (max(long - short, long / 20) / (3 * probe)))
    return _call(peer, problem, reads, max(sweeps, 2), seed)().min()


def by_tabu(problem: cs.Problem, seconds: float, seed: int) -> float:
    return (
        TabuSampler()
        .sample(problem.to_dimod(), timeout=int(1000 * seconds), seed=seed)
        .first.energy
    )


def on_all_cores(function, problem: cs.Problem, *arguments) -> float:
    with multiprocessing.get_context("fork").Pool(_CORES) as pool:
        energies = pool.starmap(function, [(*arguments, seed) for seed in range(_CORES)])
    return problem.goal.of(min(energies))


def equal_time(instances: Instances) -> Iterator[tuple]:
    """The gap to the best known value after 2 s, in percent."""
    yield "problem", "coldspin", "dwave-samplers annealing", "its tabu search", "OpenJij"
    for name in instances.names(
        ("G14", "G22", "G39", "G55", "G63", "G81", "K2000", "bqp1000_1", "C500-9")
    ):
        problem = instances[name]
        ours = instances.gap(name, cs.solve(problem, time_limit=2, seed=1).objective)
        dwave, jij = (
            min(
                instances.gap(name, on_all_cores(by_annealing, problem, peer, problem, 2, reads))
                for reads in (1, 10)
            )
            for peer in (peers.dwave, peers.jij)
        )
        tabu = "too large"
        if problem.n <= _MOST_FOR_TABU:
            tabu = f"{instances.gap(name, on_all_cores(by_tabu, problem, problem, 2)):.3f}"
        yield name, f"{ours:.3f}", f"{dwave:.3f}", tabu, f"{jij:.3f}"


def twenty_to_one(instances: Instances) -> Iterator[tuple]:
    yield "gset-large", "coldspin after 1 s", "dwave-samplers after 20 s"
    gaps = []
    for name in instances.in_group("gset-large"):
        problem = instances[name]
        ours = cs.solve(problem, time_limit=1, seed=1).objective
        theirs = on_all_cores(by_annealing, problem, peers.dwave, problem, 20, 1)
        gaps.append([instances.gap(name, objective) for objective in (ours, theirs)])
    yield "mean gap, %", *(f"{gap:.3f}" for gap in np.mean(gaps, axis=0))
    yield "graphs on which it is ahead", *(np.sum(np.diff(gaps) * sign > 0) for sign in (1, -1))


def _at_99_percent(seconds: float, hits: int, tries: int) -> float:
    """The time in which restarts of this length succeed 99 times in 100."""
    repeats = math.log(0.01) / math.log(1 - hits / (tries + 1)) if hits else math.inf
    return seconds * max(repeats, 1)


def _peer_to_target(peer, problem: cs.Problem, target: float) -> float:
    """At its best length of read, from 1.5 s of reads each, and divided by the cores."""
    times = []
    for sweeps in 300, 1500, 7500:
        reads = max(int(1.5 / best_time(_call(peer, problem, 2, sweeps, 0), 0).seconds * 2), 2)
        call, began = _call(peer, problem, reads, sweeps, 1), time.perf_counter()
        hits = np.sum(call() <= problem.goal.energy_of(target))
        times.append(_at_99_percent((time.perf_counter() - began) / reads, hits, reads))
    return min(times) / _CORES


def to_target(instances: Instances) -> Iterator[tuple]:
    """Seconds to the best known value, with 99% confidence."""
    yield "problem", "coldspin", "dwave-samplers", "OpenJij"
    for name in instances.names(("G1", "G11", "G18", "G27", "G43", "bqp1000_1")):
        problem, target = instances[name], instances.references[name]
        runs = [cs.solve(problem, time_limit=1, target=target, seed=seed) for seed in range(40)]
        hits = sorted(run.elapsed for run in runs if run.stop_reason == "target")
        ours = min((_at_99_percent(t, k + 1, 40) for k, t in enumerate(hits)), default=math.inf)
        times = ours, *(_peer_to_target(peer, problem, target) for peer in (peers.dwave, peers.jij))
        yield name, *(f"{t:.2g}" if t < math.inf else "never reached" for t in times)
