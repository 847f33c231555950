"""HiGHS and Local-MIP, each on one core in a process of its own."""

import math
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import coldspin as cs


def _by_highs(path: str, seconds: float) -> float:
    import highspy

    solver = highspy.Highs()
    for name, value in (
        ("output_flag", False),
        ("threads", 1),
        ("time_limit", 1.0 * seconds),
        ("mip_rel_gap", 0.0),
    ):
        solver.setOptionValue(name, value)
    solver.readModel(path)
    solver.run()
    return solver.getObjectiveValue() if solver.getSolution().value_valid else math.nan


def _by_local_mip(path: str, seconds: float) -> float:
    import os

    from localmip_py import LocalMIP

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # It cannot be told to keep quiet.
    solver = LocalMIP()
    solver.set_model_file(path)
    solver.set_time_limit(seconds)
    solver.run()
    return solver.get_obj_value() if solver.is_feasible() else math.nan


def by_linear_peers(problem: cs.Problem, seconds: float) -> list[float]:
    """Their objectives, or NaN where they found nothing feasible. They work at the same time."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(2, get_context("spawn")) as pool,
    ):
        cs.write(problem, path := Path(folder, "problem.lp"))
        runs = [pool.submit(peer, str(path), seconds) for peer in (_by_highs, _by_local_mip)]
        return [run.result() for run in runs]
