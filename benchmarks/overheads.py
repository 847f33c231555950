"""Tables on exhaustive search, large problems and start-up."""

import compileall
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import dimod
import numpy as np

import coldspin as cs

from .instances import Instances, spin_glass
from .peers import best_time

_ROOT = Path(__file__).parents[1]
_WORKED = (
    "colour_map",
    "portfolio",
    "split_network",
    "tour",
    "shift_roster",
    "workshop",
    "delivery_round",
)


def exhaustive(_: Instances) -> Iterator[tuple]:
    yield "solver", "variables, dense and Gaussian", "seconds", "million states a second", "ratio"
    bqm = spin_glass(20, 2000, gaussian=True).to_dimod()
    seconds = best_time(lambda: dimod.ExactSolver().sample(bqm).record.energy).seconds
    peer_rate = 2**20 / seconds
    yield "dimod ExactSolver", 20, f"{seconds:.2f}", f"{peer_rate / 1e6:.2f}", 1
    for n, workers in (20, 1), (32, 1), (32, 2):
        problem = spin_glass(n, 5 * n * n, gaussian=True)
        seconds = min(cs.solve(problem, "exhaustive", workers=workers).elapsed for _ in range(3))
        rate = 2**n / seconds
        name = f"coldspin, workers={workers}"
        yield name, n, f"{seconds:.3g}", f"{rate / 1e6:.0f}", f"{rate / peer_rate:.0f}"


def _anneal_large(n: int, gaussian: bool) -> tuple:
    began = time.perf_counter()
    problem = spin_glass(n, 3 * n, gaussian)
    built = time.perf_counter() - began
    result = cs.solve(problem, cs.Annealing(50), seed=1)
    sweep = (result.trace.time[-2] - result.trace.time[0]) / 48
    # Linux only. Unlike getrusage, this does not inherit the parent's peak.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    per_coupling = 1e9 * sweep / (3 * n) / len(result.states)
    return f"{built:.2f}", f"{result.elapsed:.2f}", f"{per_coupling:.3f}", peak // 1024


def size(_: Instances) -> Iterator[tuple]:
    yield "spins", "weights", "build, s", "50 sweeps, s", "ns a coupling and read", "peak MB"
    for gaussian in False, True:
        for n in 100_000, 1_000_000:
            with multiprocessing.get_context("spawn").Pool(1) as fresh_process:
                figures = fresh_process.apply(_anneal_large, (n, gaussian))
            yield f"{n:,}", "Gaussian" if gaussian else "±1", *figures


def matrix(_: Instances) -> Iterator[tuple]:
    yield "`from_qubo`, float64", "seconds", "peak memory on top, times the input's"
    array = np.random.default_rng(0).random((10_000, 10_000))
    seconds = best_time(lambda: cs.Problem.from_qubo(array).n, 0).seconds
    tracemalloc.start()
    cs.Problem.from_qubo(array)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield "10,000 x 10,000", f"{seconds:.1f}", f"{peak / array.nbytes:.2f}"


def _first_and_second(*arguments: object) -> list[str]:
    """Time a command twice, with no kernels at first. Each figure is the best of three tries."""
    tries = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            given = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "cwd": folder, "check": True}
            call = partial(
                subprocess.run, [sys.executable, *arguments], capture_output=True, **given
            )
            tries.append([best_time(call, 0).seconds for _ in range(2)])
    return [f"{seconds:.2f}" for seconds in np.min(tries, axis=0)]


def start_up(_: Instances) -> Iterator[tuple]:
    yield "program", "first run, s", "second run, s"
    compileall.compile_dir(Path(cs.__file__).parent, quiet=1)  # As pip does.
    imports = "import numba, scipy.sparse"
    yield f"`{imports}`", *_first_and_second("-c", imports)
    solve = "-m", "coldspin", "solve", _ROOT / "examples" / "torus.mc"
    yield "`coldspin solve examples/torus.mc`", *_first_and_second(*solve)
    roster = (_ROOT / "README.md").read_text().split("```python")[1].split("```")[0]
    yield "the README's roster", *_first_and_second("-c", roster)
    for name in _WORKED:
        yield f"`{name}.py`", *_first_and_second(_ROOT / "examples" / f"{name}.py")
