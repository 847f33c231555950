"""One timed call to each annealer. Each gets the problem ready in its own form."""

import time
from collections.abc import Callable
from typing import NamedTuple

import dimod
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


def to_bqm(problem: cs.Problem) -> dimod.BinaryQuadraticModel:
    constant, (units, values), (pairs, couplings) = map(problem.model.of_degree, range(3))
    linear = np.bincount(units[:, 0], values.astype(float), problem.n)
    quadratic = *pairs.T.astype(int), couplings.astype(float)
    offset = float(constant.coefficients.sum())
    return dimod.BQM.from_numpy_vectors(linear, quadratic, offset, problem.vartype.upper())


def coldspin(problem: cs.Problem, reads: int) -> Callable[[], np.ndarray]:
    def call() -> np.ndarray:
        return cs.solve(problem, cs.Annealing(SWEEPS), num_reads=reads, workers=1, seed=1).energies

    call()  # Compiles.
    return call


def dwave(problem: cs.Problem, reads: int, temperatures=None) -> Callable[[], np.ndarray]:
    bqm, sampler, settings = to_bqm(problem), SimulatedAnnealingSampler(), {"num_sweeps": SWEEPS}
    if temperatures is not None:
        settings = {"beta_schedule_type": "custom", "beta_schedule": 1 / temperatures}
    return lambda: sampler.sample(bqm, num_reads=reads, seed=1, **settings).record.energy


def jij(problem: cs.Problem, reads: int, temperatures=None) -> Callable[[], np.ndarray]:
    bqm, settings = to_bqm(problem), {"num_sweeps": SWEEPS}
    model = openjij.BinaryQuadraticModel(
        dict(bqm.linear), dict(bqm.quadratic), bqm.offset, bqm.vartype, sparse=True
    )
    if temperatures is not None:
        settings = {"schedule": [[1 / temperature, 1] for temperature in temperatures.tolist()]}
    return lambda: openjij.SASampler().sample(model, num_reads=reads, **settings).record.energy
