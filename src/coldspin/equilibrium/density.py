"""The number of states on each energy level."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import strict_keywords
from ..errors import InputError
from ..exact.chunks import Chunks, check_enumerable
from ..problem import Problem
from ..problem.coefficients import WIDE
from ..runtime.session import open_session

MAX_LEVELS = 2**24

# Real energies this close, beside the largest, differ by the order of their sums alone.
_SAME_LEVEL = 4e-15


@dataclass(frozen=True, eq=False)
class DensityOfStates:
    """`counts[k]` feasible states that keep the clamp have `energies[k]`. The energies rise."""

    energies: Array
    counts: Array


def _counted(energies: Array) -> tuple[Array, Array]:
    if energies.dtype == np.int64 and len(energies) and np.ptp(energies) < 4 * len(energies):
        lowest = energies.min()
        counts = np.bincount(energies - lowest)
        return np.flatnonzero(counts) + lowest, counts[counts > 0]
    return np.unique(energies, return_counts=True)


def _merged(parts: list[tuple[Array, Array]], scale: float) -> tuple[Array, Array]:
    """Merge lists of levels and their counts. Huge energies blur no level below `scale`."""
    energies, counts = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if len(energies) == 0:
        return energies, counts
    order = np.argsort(energies, kind="stable")
    energies = energies[order]
    slack: Any = 0
    if energies.dtype.kind == "f":
        slack = _SAME_LEVEL * np.maximum(np.abs(energies[1:]), min(np.abs(energies).max(), scale))
    firsts = np.flatnonzero(np.append(True, np.diff(energies) > slack))
    return energies[firsts], np.add.reduceat(counts[order], firsts)


@strict_keywords
def density_of_states(
    problem: Problem,
    *,
    clamp: Mapping[Any, Any] | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> DensityOfStates:
    """Count the states of up to 36 free variables, in memory that follows the number of levels."""
    with open_session(
        "density of states", problem, clamp, workers, progress, takes_graphs=True
    ) as session:
        instance, dtype, scale = session.instance, None, math.inf
        check_enumerable(instance, "Counting", "Use log_partition with an array of temperatures")
        smallest = instance.formula.extremes[0] if instance.formula else 0
        if instance.formula:
            dtype, scale = instance.formula.dtype, WIDE * smallest
        elif instance.graph:
            scale = float(instance.graph.outputs.size[0])
        chunks = Chunks(session, 0 if dtype == np.dtype(object) else smallest)

        def of_chunk(first: int) -> tuple[Array, Array]:
            return _counted(chunks.energies(first).values(dtype))

        parts, waiting, known = [], 0, 2**18
        for part in chunks.map(of_chunk):
            parts.append(part)
            waiting += len(part[0]) + 100
            if waiting > known:
                parts, waiting = [_merged(parts, scale)], 0
                known = max(known, len(parts[0][0]))
            if known > MAX_LEVELS:
                raise InputError(
                    f"There are more energy levels than the limit of {MAX_LEVELS:,}. Round the "
                    "coefficients, or use distribution, which needs no list of levels."
                )
        return DensityOfStates(*_merged(parts, scale))
