"""Tables on problems stated as expressions, beside CP-SAT and Local-MIP."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import coldspin as cs

from .instances import Instances
from .linear_peers import PEERS, by_linear_peers

SECONDS = 10
PEOPLE, DAYS, SHIFTS = 40, 28, 3
# Fisher and Thompson's ft06: each job's machines in order, and its times on them.
MACHINES = np.array(
    [list(map(int, job)) for job in ["201354", "124503", "235014", "102345", "214503", "135042"]]
)
TIMES = np.array(
    [
        [1, 3, 6, 7, 3, 6],
        [8, 5, 10, 10, 10, 4],
        [5, 4, 8, 9, 1, 7],
        [5, 5, 5, 3, 8, 9],
        [9, 3, 5, 4, 3, 1],
        [3, 3, 9, 10, 4, 1],
    ]
)


def roster(wishes: np.ndarray, form: str) -> cs.Problem:
    """Eight people on each shift, no early shift after a night, and at most five days in a row."""
    if form == "categories":
        x = cs.categorical("x", (PEOPLE, DAYS), SHIFTS + 1)[:, :, None] == np.arange(SHIFTS)
        choice = []
    else:
        options = cs.binary("x", (PEOPLE, DAYS, SHIFTS + (form == "off as an option")))
        x, chosen = options[:, :, :SHIFTS], options.sum(axis=2)
        choice = chosen <= 1 if form == "bits" else chosen == 1
    works, nights = x.sum(axis=2), x[:, :, 2].sum(axis=1)
    cost = (wishes * x).sum() + (5 * (works.sum(axis=1) - 17) ** 2 + 2 * (nights - 6) ** 2).sum()
    return cs.Problem.from_expression(cost).subject_to(
        choice,
        cover=x.sum(axis=0) == 8,
        rest=x[:, :-1, 2] + x[:, 1:, 0] <= 1,
        run=sum(works[:, k : DAYS - 5 + k] for k in range(6)) <= 5,
    )


def by_cp_sat(wishes: np.ndarray, workers: int) -> str:
    """Each square is the highest of its chords between whole numbers, which keeps it linear."""
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    x = np.reshape([model.new_bool_var("") for _ in range(wishes.size)], wishes.shape)

    def square(total):
        root, squared = model.new_int_var(-DAYS, DAYS, ""), model.new_int_var(0, DAYS**2, "")
        model.add(root == total)
        for k in range(-DAYS, DAYS):
            model.add(squared >= (2 * k + 1) * root - k * (k + 1))
        return squared

    cost = (wishes * x).sum()
    for own in x:
        cost += 5 * square(own.sum() - 17) + 2 * square(own[:, 2].sum() - 6)
        for day in range(DAYS):
            model.add_at_most_one(own[day].tolist())
            model.add(own[day : day + 6].sum() <= 5)
            model.add(own[day, 2] + own[day + 1 : day + 2, 0].sum() <= 1)
    for total in x.sum(axis=0).flat:
        model.add(total == 8)
    model.minimize(cost)
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = SECONDS, workers
    is_proven = solver.solve(model) == cp_model.OPTIMAL
    return f"{round(solver.objective_value)}" + f", proven in {solver.wall_time:.1f} s" * is_proven


def _objective(problem: cs.Problem, **options) -> object:
    cs.solve(problem, time_limit=0.01)
    result = cs.solve(problem, time_limit=SECONDS, seed=1, **options)
    proof = f", proven in {result.elapsed:.1f} s" * result.proven_optimal
    return f"{result.objective}{proof}" if result.feasible else "none feasible"


def rosters(_: Instances) -> Iterator[tuple]:
    forms = "bits", "off as an option", "categories"
    yield *forms, "CP-SAT, 2 workers", "8 workers"
    wishes = np.random.default_rng(1).integers(10, size=(PEOPLE, DAYS, SHIFTS))
    ours = [_objective(roster(wishes, form)) for form in forms]
    yield *ours, by_cp_sat(wishes, 2), by_cp_sat(wishes, 8)


def job_shop() -> cs.Problem:
    """A bit orders each two tasks of one machine, in a quadratic constraint."""
    first, second = np.nonzero(np.tril(MACHINES.reshape(-1, 1) == MACHINES.ravel(), -1))
    start = cs.integer("start", TIMES.shape, upper=TIMES.sum())
    span, before = cs.integer("span", upper=TIMES.sum()), cs.binary("before", len(first))
    begin, end = start.ravel(), (start + TIMES).ravel()
    slack = before * (begin[second] - end[first]) + (1 - before) * (begin[first] - end[second])
    return cs.Problem.from_expression(span).subject_to(
        slack >= 0, start[:, 1:] >= (start + TIMES)[:, :-1], span >= (start + TIMES)[:, -1]
    )


def integers(instances: Instances) -> Iterator[tuple]:
    yield "problem", "best known", "coldspin", *PEERS
    yield "ft06", 55, _objective(job_shop(), target=55), "", "", ""
    files = {
        "network/network05.lp": 65500,
        "network/network10.lp": 210800,
        "qplib/QPLIB_3562.opb": 150,
    }
    for name, best in files.items():
        if (path := instances.folder / "families" / f"{name}.xz").exists():
            problem, peers = cs.read(path), [""] * len(PEERS)
            if name.endswith(".lp"):
                peers = [f"{found:.9g}" for found in by_linear_peers(problem, SECONDS)]
            yield Path(name).stem, best, _objective(problem, target=best), *peers


def building(_: Instances) -> Iterator[tuple]:
    def constraints() -> cs.Problem:
        x = cs.binary("x", (1000, 171))
        return cs.Problem.from_expression(x.sum()).subject_to(x[:, 1:] + x[:, :-1] <= 1)

    def variables() -> cs.Problem:
        x = cs.binary("x", 10**6)
        return cs.Problem.from_expression(np.arange(10**6) % 7 @ x + (x.sum() - 500) ** 2)

    yield "model", "seconds"
    for name, build in ("170,000 constraints", constraints), ("a million variables", variables):
        repr(build())
        began = time.perf_counter()
        repr(build())  # The first look at a problem finishes it.
        yield name, f"{time.perf_counter() - began:.2f}"
