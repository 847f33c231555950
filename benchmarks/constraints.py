"""Tables on constrained problems, beside dimod's penalty conversion with dwave-samplers."""

import itertools
import time
import warnings
from collections.abc import Iterator

import dimod
import numpy as np
import scipy.optimize
from dwave.samplers import SimulatedAnnealingSampler

import coldspin as cs

from .instances import Instances


def by_penalties(problem: cs.Problem, seconds: float) -> str:
    """The best feasible objective among reads of 1,000 sweeps, on one core for twice the time."""
    with warnings.catch_warnings(action="ignore"):  # It warns of each row that always holds.
        bqm, invert = dimod.cqm_to_bqm(problem.to_dimod())
    deadline = time.perf_counter() + 2 * seconds
    reads = SimulatedAnnealingSampler().sample(
        bqm, num_reads=2000, seed=1, interrupt_function=lambda: time.perf_counter() > deadline
    )
    states = [invert(read) for read in reads.samples()]
    objectives = [problem.objective(state) for state in states if not problem.violations(state)]
    return str((max if problem.maximize else min)(objectives, default="none feasible"))


def roster(seed: int, people: int = 12, days: int = 14) -> cs.Problem:
    """Early, late and night shifts, staffed by 3, 3 and 2 people."""
    costs = np.random.default_rng(seed).integers(1, 10, (people, days, 3))
    every_day, every_person = range(days), range(people)
    problem = cs.Problem.from_terms({(key,): cost for key, cost in np.ndenumerate(costs)}, "binary")

    def count(keys, lower, upper):
        return cs.Constraint(dict.fromkeys(keys, 1), lower, upper)

    return problem.subject_to(
        (
            count([(p, d, s) for p in every_person], k, k)
            for d in every_day
            for s, k in enumerate((3, 3, 2))
        ),
        (count([(p, d, s) for s in range(3)], 0, 1) for p in every_person for d in every_day),
        (count(itertools.product([p], every_day, range(3)), 0, 10) for p in every_person),
        (count([(p, d, 2), (p, d + 1, 0)], 0, 1) for p in every_person for d in every_day[:-1]),
    )


def by_milp(problem: cs.Problem) -> tuple[int, float]:
    (rows,) = (part.rows for part in problem.constraints)
    matrix = scipy.sparse.csr_array((rows.values, rows.units, rows.starts))
    limits = scipy.optimize.LinearConstraint(
        matrix, rows.lower.astype(float), rows.upper.astype(float)
    )
    costs, began = [problem.terms[(label,)] for label in problem.labels], time.perf_counter()
    found = scipy.optimize.milp(costs, constraints=limits, integrality=1, bounds=(0, 1))
    return round(found.fun), time.perf_counter() - began


def constrained(instances: Instances) -> Iterator[tuple]:
    """Each run has the optimum as its target."""
    yield "problem", "limit, s", "optimum", "coldspin", "seconds", "penalties and dwave-samplers"
    cases = [
        (name, instances[name], round(instances.references[name]), limit)
        for group, limit in (("knapsack", 2), ("assignment", 10))
        for name in instances.in_group(group)
    ]
    for seed in range(3):
        best, seconds = by_milp(problem := roster(seed))
        cases.append((f"roster {seed} (milp: {seconds:.2f} s)", problem, best, 5))
    for name, problem, best, limit in cases:
        result = cs.solve(problem, time_limit=limit, target=best, seed=1)
        found = result.objective if result.feasible else "none feasible"
        yield (
            name,
            limit,
            best,
            found,
            f"{result.elapsed:.2f}",
            by_penalties(problem, min(limit, 2)),
        )


def portfolios(_: Instances) -> Iterator[tuple]:
    yield "choosing 6 of 24 assets", "optimal, of 100", "median ms", "slowest ms"
    generator, runs = np.random.default_rng(0), []
    for seed in range(100):
        factors = generator.normal(size=(24, 30)) / 30**0.5
        risk = cs.Problem.from_qubo(factors @ factors.T - np.diag(generator.uniform(size=24)))
        problem = risk.subject_to(cs.Constraint(np.ones(24), 6, 6))
        result = cs.solve(problem, seed=seed)
        runs.append(
            (result.energy == cs.solve(problem, "exhaustive").energy, 1000 * result.elapsed)
        )
    optimal, times = np.array(runs).T
    yield "default settings", int(optimal.sum()), f"{np.median(times):.1f}", f"{times.max():.1f}"
