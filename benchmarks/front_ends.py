"""One job through each interface, from a tiny size to ten times the usual one."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pulp

import coldspin as cs
from coldspin.dimod import ColdspinSampler
from coldspin.pulp import COLDSPIN

from .instances import Instances

SECONDS = 3
_SIZES = (3, 6), (20, 200), (40, 1000)
_MODEL = """
int: m; int: n;
array[1..m, 1..n] of int: cost; array[1..m, 1..n] of int: need; array[1..m] of int: room;
array[1..m, 1..n] of var 0..1: x;
constraint forall(j in 1..n)(sum(i in 1..m)(x[i, j]) = 1);
constraint forall(i in 1..m)(sum(j in 1..n)(need[i, j] * x[i, j]) <= room[i]);
var int: total = sum(i in 1..m, j in 1..n)(cost[i, j] * x[i, j]);
solve minimize total;
output [show(total)];
"""


def _run(*command: object, **environment: str) -> str:
    given = {"env": os.environ | environment, "check": True, "capture_output": True, "text": True}
    return subprocess.run(list(map(str, command)), **given).stdout


class _Assignment:
    """A generalised assignment of Chu and Beasley's type C, and each way to solve it."""

    def __init__(self, shape: tuple[int, int], folder: Path, executor: Executor) -> None:
        generator, self._folder, self._executor = np.random.default_rng(2027), folder, executor
        self._cost, self._need = generator.integers(10, 51, shape), generator.integers(5, 26, shape)
        self._room = (0.8 * self._need.sum(axis=1) / shape[0]).astype(int) + 10
        self._cqm = self._problem().to_dimod()
        cs.write(self._problem(), folder / "job.lp")
        data = {"m": shape[0], "n": shape[1], "cost": self._cost, "need": self._need}
        text = json.dumps(data | {"room": self._room}, default=np.ndarray.tolist)
        (folder / "job.json").write_text(text)

    def _problem(self) -> cs.Problem:
        x = cs.binary("x", self._cost.shape)
        rows = x.sum(axis=0) == 1, (self._need * x).sum(axis=1) <= self._room
        return cs.Problem.from_expression((self._cost * x).sum()).subject_to(*rows)

    def python(self, **options: object) -> float:
        return cs.solve(self._problem(), time_limit=SECONDS, seed=1, **options).objective

    def executor(self) -> float:
        return self.python(executor=self._executor)

    def command_line(self) -> float:
        options = "--time-limit", SECONDS, "--seed", 1, "--json"
        text = _run(sys.executable, "-m", "coldspin", "solve", self._folder / "job.lp", *options)
        return json.loads(text)["objective"]

    def dimod(self) -> float:
        return ColdspinSampler().sample_cqm(self._cqm, time_limit=SECONDS, seed=1).record.energy[0]

    def pulp(self) -> float:
        (m, n), lp = self._cost.shape, pulp.LpProblem()
        x = np.array(lp.add_variable_matrix("x", (range(m), range(n)), cat="Binary"))
        lp += pulp.LpAffineExpression(zip(x.flat, self._cost.ravel().tolist(), strict=True))
        for column in x.T:
            lp += pulp.lpSum(column) == 1
        for row, need, room in zip(x, self._need.tolist(), self._room.tolist(), strict=True):
            lp += pulp.LpAffineExpression(zip(row, need, strict=True)) <= room
        lp.solve(COLDSPIN(msg=False, timeLimit=SECONDS, seed=1))
        return lp.objective.value()

    def minizinc(self) -> float:
        files = self._folder / "job.mzn", self._folder / "job.json"
        options = "--solver-time-limit", 1000 * SECONDS, "-r", 1
        command = "minizinc", "--solver", "coldspin", *options, *files
        text = _run(*command, MZN_SOLVER_PATH=str(self._folder))
        return float(text.split()[0].replace("=====UNKNOWN=====", "nan"))


def front_ends(_: Instances) -> Iterator[tuple]:
    yield "interface", *(f"{m * n:,} bits" for m, n in _SIZES)
    names = "Python", "command line", "dimod", "PuLP", "MiniZinc", "executor"
    columns = []
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(2, get_context("spawn")) as pool,
    ):
        _run(sys.executable, "-m", "coldspin", "minizinc", folder)
        (Path(folder) / "job.mzn").write_text(_MODEL)
        for shape in (3, 5), (5, 60), *_SIZES:  # The first two load the kernels.
            job, cells = _Assignment(shape, Path(folder), pool), []
            for name in names:
                began, cost = time.perf_counter(), getattr(job, name.lower().replace(" ", "_"))()
                cells.append(f"{cost:.0f} in {time.perf_counter() - began:.2f} s")
            columns.append(cells)
    yield from zip(names, *columns[2:], strict=True)
