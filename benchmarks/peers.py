"""One timed call to each annealer. Each gets the problem ready in its own form."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import openjij
from dwave.samplers import SimulatedAnnealingSampler

import coldspin as cs

SWEEPS = 1000


class Measured(NamedTuple):
    seconds: float
    energies: np.ndarray


def best_time(call: Callable[[], np.ndarray], seconds: float = 1.0) -> Measured:
    """The fastest of the calls that fit in `seconds`, with the energies of the first."""
    runs, deadline = [], time.perf_counter() + seconds
    while not runs or time.perf_counter() < deadline:
        began = time.perf_counter()
        energies = call()
        runs.append(Measured(time.perf_counter() - began, energies))
    return Measured(min(run.seconds for run in runs), runs[0].energies)


def coldspin(problem: cs.Problem, reads: int) -> Callable[[], np.ndarray]:
    def call() -> np.ndarray:
        return cs.solve(problem, cs.Annealing(SWEEPS), num_reads=reads, workers=1, seed=1).energies

    call()  # Compiles.
    return call


def dwave(problem: cs.Problem, reads: int, temperatures=None, seed=1) -> Callable[[], np.ndarray]:
    bqm, sampler, settings = problem.to_dimod(), SimulatedAnnealingSampler(), {"num_sweeps": SWEEPS}
    if temperatures is not None:
        settings = {"beta_schedule_type": "custom", "beta_schedule": 1 / temperatures}
    return lambda: sampler.sample(bqm, num_reads=reads, seed=seed, **settings).record.energy


def jij(problem: cs.Problem, reads: int, temperatures=None) -> Callable[[], np.ndarray]:
    bqm, settings = problem.to_dimod(), {"num_sweeps": SWEEPS}
    model = openjij.BinaryQuadraticModel(
        dict(bqm.linear), dict(bqm.quadratic), bqm.offset, bqm.vartype, sparse=True
    )
    if temperatures is not None:
        settings = {"schedule": [[1 / temperature, 1] for temperature in temperatures.tolist()]}
    return lambda: openjij.SASampler().sample(model, num_reads=reads, **settings).record.energy
