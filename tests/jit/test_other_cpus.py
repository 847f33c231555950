"""Other CPUs, and installations that cannot keep a cache. Each test compiles afresh."""

import gc
import importlib
import os
import pkgutil
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import llvmlite.binding
import pytest

import coldspin
from coldspin.jit.kernel import Kernel

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
EXAMPLE = TESTS.parent / "examples" / "torus.mc"


def python(*arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    done = subprocess.run(
        [sys.executable, *arguments], env=inherited | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 CPUs")
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx2"), ("generic", "")])
def test_kernels_are_right_without_avx512(cpu, features):
    if features and not llvmlite.binding.get_host_cpu_features().get("avx2"):
        pytest.skip("this CPU cannot run AVX2")
    chosen = ["jit/test_simd.py", "ising/test_boltzmann_distribution.py"]
    chosen += ["search/methods/test_exhaustive.py"]
    chosen += ["learn/test_learning_rules.py::test_products_that_skip_zeros"]
    chosen += ["learn/test_learning_rules.py::test_the_machines_gradient"]
    files = (str(TESTS / name) for name in chosen)
    # Numba keeps the host's features unless they are given too.
    done = python("-m", "pytest", "-q", *files, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features)
    assert " passed" in done.stdout


def test_a_read_only_installation_works_and_compiles_once(tmp_path):
    package = tmp_path / "site" / "coldspin"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(coldspin.__file__).parent, package, ignore=ignore)
    # A file in a folder's place stops even root from writing there.
    blocked = package / "jit" / "__pycache__"
    blocked.touch()

    def compiles(home):
        places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(home))
        arguments = "solve", str(EXAMPLE), "--method", "greedy", "--reads", "1"
        done = python("-m", "coldspin", *arguments, PYTHONPATH=str(package.parent), **places)
        assert done.stdout.startswith("objective")
        return "Compiling" in done.stderr

    assert compiles(blocked)
    assert compiles(tmp_path / "home")
    assert not compiles(tmp_path / "home")
    with (package / "jit" / "simd" / "vectors.py").open("a") as inlined_module:
        inlined_module.write("# An upgrade must not run stale kernels.\n")
    assert compiles(tmp_path / "home")


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 CPUs")
def test_a_cpu_without_wide_vectors_gives_the_same_results():
    digests = str(TESTS / "digests.py")
    plain = python(digests, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    assert plain.stdout == python(digests).stdout != ""


def test_a_first_run_compiles_its_last_search_in_another_process(tmp_path):
    """HiGHS may prove the optimum before annealing has had a turn, which the next run then has."""
    code = """
import numpy as np, coldspin as cs
from coldspin.local.rows.kernels.sweeps import sweep_constrained as kernel
x = cs.binary("x", (8, 21))
cost = (np.random.default_rng(0).integers(10, size=x.shape) * x).sum() + (x.sum(axis=1) ** 2).sum()
rows = x.sum(axis=0) == 2, x[:, 1:] + x[:, :-1] <= 1
problem = cs.Problem.from_expression(cost).subject_to(*rows)
assert cs.solve(problem, time_limit=1, workers=2).feasible
print(len(kernel.dispatcher.stats.cache_misses))
"""
    assert python("-c", code, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "0\n"
    assert len(list(tmp_path.rglob("sweep_constrained*"))) == 1


def test_compile_misses_no_kernel(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert str(tmp_path) in python("-m", "coldspin", "compile", **cache).stdout
    for module in pkgutil.walk_packages(coldspin.__path__, "coldspin."):
        if "kernels" in module.name:
            importlib.import_module(module.name)
    kernels = {each._function for each in gc.get_objects() if type(each) is Kernel}
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*.nbc"))
    names = {(f.__module__, f.__name__) for f in kernels if f.__module__.startswith("coldspin.")}
    # The symbol of a compiled function has its module's path and its name, each with its length.
    symbols = {n: "".join(f"{len(p)}{p}" for p in (*n[0].split("."), n[1])) for n in names}
    assert len(names) > 50
    missed = [name for (_, name), symbol in symbols.items() if symbol.encode() not in stored]
    assert missed in (["fill_planes"], ["fill_nibbles"])  # Each CPU uses one of the two.
    for options in [], ["--time-limit", "0.2"], ["--method", "mean-field"]:
        done = python("-m", "coldspin", "solve", str(EXAMPLE), *options, **cache)
        assert "Compiling" not in done.stderr
