"""The main figures with kernels that are compiled for AVX2, whatever else the CPU has."""

import multiprocessing
import os
import statistics
from collections.abc import Iterator
from unittest import mock

import coldspin as cs

from . import annealing, search
from .instances import Instances

_TARGET = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt"}


def _rows(instances: Instances) -> list[tuple]:
    rows = [(f"64 reads of {r[0]}", f"{r[2]} times as fast") for r in annealing.speed(instances)][
        1:
    ]
    ratios = [float(r[3]) for r in annealing.adapter_read(instances) if r[0].startswith("G")]
    mean = statistics.geometric_mean(ratios)
    rows.append(
        ("one read of Gset through the adapter, geometric mean", f"{mean:.1f} times as fast")
    )
    problem, best = instances["K2000"], instances.references["K2000"]
    times = [cs.solve(problem, time_limit=10, target=best, seed=k).elapsed for k in range(21)]
    rows.append(
        ("K2000 to its best known cut, 21 seeds", f"{statistics.median(times):.2f} s, median")
    )
    for name, spins, found, _ in list(search.meshes(instances))[1:]:
        rows.append((f"{name}, {spins:,} spins, for 5 s", f"the best known on {found} of 3 seeds"))
    return rows


def avx2(instances: Instances) -> Iterator[tuple]:
    yield "work", "with AVX2 only"
    with mock.patch.dict(os.environ, _TARGET), multiprocessing.get_context("spawn").Pool(1) as pool:
        yield from pool.apply(_rows, (instances,))
