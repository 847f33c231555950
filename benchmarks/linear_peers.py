"""HiGHS, Local-MIP and CP-SAT, in processes of their own. Each in turn has both cores."""

import math
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import coldspin as cs

PEERS = "HiGHS", "Local-MIP", "CP-SAT"


def _by_highs(path: str, seconds: float, seed: int) -> float:
    import highspy

    solver = highspy.Highs()
    for name, value in (
        ("output_flag", False),
        ("threads", 1),
        ("time_limit", 1.0 * seconds),
        ("mip_rel_gap", 0.0),
        ("random_seed", seed),
        # One of the two runs spends most of its time on finding solutions.
        ("mip_heuristic_effort", 0.8 if seed else 0.05),
    ):
        solver.setOptionValue(name, value)
    solver.readModel(path)
    solver.writeModel(f"{path}.{seed}.mps")  # For CP-SAT.
    solver.run()
    return solver.getObjectiveValue() if solver.getSolution().value_valid else math.nan


def _by_local_mip(path: str, seconds: float, seed: int) -> float:
    import os

    from localmip_py import LocalMIP

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # It cannot be told to keep quiet.
    solver = LocalMIP()
    solver.set_model_file(path)
    solver.set_time_limit(seconds)
    solver.set_random_seed(seed + 1)
    solver.run()
    return solver.get_obj_value() if solver.is_feasible() else math.nan


def _by_cp_sat(path: str, seconds: float, _: int) -> float:
    """With fewer than eight workers, it leaves out most of its searches."""
    from ortools.linear_solver.python import model_builder

    model, solver = model_builder.Model(), model_builder.Solver("sat")
    model.import_from_mps_file(f"{path}.0.mps")
    solver.set_solver_specific_parameters("num_workers: 8")
    solver.set_time_limit_in_seconds(seconds)
    status = solver.solve(model)
    return solver.objective_value if status.name in ("OPTIMAL", "FEASIBLE") else math.nan


def by_linear_peers(problem: cs.Problem, seconds: float) -> list[float]:
    """The objective of each, or NaN. The two that use one core run with a seed on each."""
    better, found = np.fmax if problem.maximize else np.fmin, []
    with tempfile.TemporaryDirectory() as folder:
        cs.write(problem, path := Path(folder, "problem.lp"))
        for peer, runs in (_by_highs, 2), (_by_local_mip, 2), (_by_cp_sat, 1):
            with ProcessPoolExecutor(runs, get_context("spawn")) as pool:
                each = pool.map(peer, [str(path)] * runs, [seconds] * runs, range(runs))
                found.append(better.reduce(list(each)))
    return found
