"""The number of states on each energy level."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import flag, strict_keywords
from ..errors import ConvergenceWarning, InputError
from ..exact.chunks import Chunks, check_enumerable, is_enumerable
from ..exact.enumerator import scan_seconds
from ..problem import Problem
from ..problem.coefficients import WIDE
from ..runtime.run import checked_seed
from ..runtime.session import Session, open_session
from .gathering import ONE_ROUND, UNFAITHFUL, UNSTEADY
from .histograms import Histograms, Levels

MAX_LEVELS = 2**24

# Real energies this close, beside the largest, differ by the order of their sums alone.
_SAME_LEVEL = 4e-15


class Settings:
    # Without a time limit, an estimate stops at this error on nine levels of ten, or at these rough
    # seconds of work.
    tolerance, work = 0.02, 30.0
    # The rarest levels are always in doubt. The rest must be within this error to be trusted.
    trusted_share, trusted_error = 0.9, 0.35
    # A first round has this many sweeps for each rung, and each later one this many times more.
    first_sweeps, growth = 2, 4
    # The last round alone gives the estimate, so the others may take only this share of the time.
    early_share = 0.06


@dataclass(frozen=True, eq=False)
class DensityOfStates:
    """`counts[k]` feasible states that keep the clamp have `energies[k]`. The energies rise.

    `log_counts` has their natural logarithms, which do not overflow, and `stderr` the errors of
    those. An estimate lists the levels that it has seen. If its `width` is not 0, each is a bin of
    that width, with its mean energy. `converged` and `failures` are as for `LogPartition`.
    """

    energies: Array
    counts: Array
    log_counts: Array
    stderr: Array
    exact: bool = True
    width: float = 0.0
    converged: bool = True
    failures: tuple[str, ...] = ()
    seed: int | None = None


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
    exact: bool | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> DensityOfStates:
    """Count the states on each energy level, or estimate how many there are.

    Args:
        problem: The energy.
        clamp: Labels to hold, and their values.
        exact: True or False forces the route. By default it counts up to 36 bits or 2^26 other
            states, if that fits the time limit.
        time_limit: Seconds for an estimate. Without it, the work is bounded and follows the seed.
        seed: As for `solve`.
        workers: As for `solve`.
        progress: As for `solve`.
    """
    wanted, seed = None if exact is None else flag("exact", exact), checked_seed(seed)
    options = clamp, workers, progress, time_limit
    with open_session("density of states", problem, *options, takes_graphs=True) as session:
        instance = session.instance
        if instance.box and wanted is False:
            raise InputError("Only the exact route is open to a black box. Leave exact out.")
        is_forced = bool(wanted or instance.box or instance.count == 1)
        is_cheap = is_enumerable(instance) and (
            is_forced or instance.count * scan_seconds(instance) < session.budget.seconds_left / 4
        )
        if is_forced or (is_cheap and wanted is None):
            energies, counts = _enumerated(session)
            return DensityOfStates(energies, counts, np.log(counts), np.zeros(len(counts)))
        found = _estimated(session, seed)
    if not found.converged:
        warnings.warn(
            "The density of states has not converged, and may be off by more than its standard "
            f"errors: {'; '.join(found.failures)}. Give it a longer time_limit.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return found


def _failures(levels: Levels, before: Levels | None, step: float) -> tuple[str, ...]:
    error, is_steady = np.quantile(levels.stderr, Settings.trusted_share), False
    if before is not None:
        places = np.searchsorted(before.energies, levels.energies - step / 2).clip(
            max=len(before.energies) - 1
        )
        is_shared = np.abs(before.energies[places] - levels.energies) <= step / 2
        gaps = np.abs(before.log_counts[places] - levels.log_counts)
        agrees = (gaps <= 4 * np.hypot(before.stderr[places], levels.stderr) + 1e-3)[is_shared]
        is_steady = agrees.sum() >= Settings.trusted_share * max(len(agrees), 1)
    tests = {
        f"a tenth of the levels have errors of {error:.2g} or more": error > Settings.trusted_error,
        UNSTEADY if before else ONE_ROUND: not is_steady,
    }
    return tuple(text for text, failed in tests.items() if failed)


def _estimated(session: Session, seed: int) -> DensityOfStates:
    histograms, budget, before = Histograms(session, seed), session.budget, None
    sweeps, is_last = float(Settings.first_sweeps), False
    while True:
        levels = histograms.run(sweeps)
        failures = _failures(levels, before, histograms.step) + (UNFAITHFUL,) * (
            not histograms.is_faithful
        )
        with np.errstate(over="ignore"):
            energies, counts = histograms.tidied(levels.energies), np.exp(levels.log_counts)
        found = DensityOfStates(
            energies, counts, *levels[1:], False, histograms.width, not failures, failures, seed
        )
        session.so_far = partial(replace, found)
        before, sweeps = levels, Settings.growth * sweeps
        if budget.time_limit is None:
            is_precise = np.quantile(levels.stderr, Settings.trusted_share) <= Settings.tolerance
            is_spent = histograms.cost(sweeps) > Settings.work and ONE_ROUND not in failures
            if is_spent or (is_precise and not failures):
                return found
        elif is_last or budget.has_spent(1 / 2):
            return found
        elif is_last := histograms.seconds(sweeps) > Settings.early_share * budget.time_limit:
            sweeps *= 4 * budget.seconds_left / histograms.seconds(sweeps)  # It hurries to fit.


def _enumerated(session: Session) -> tuple[Array, Array]:
    """Count in memory that follows the number of levels."""
    instance, dtype, scale = session.instance, None, math.inf
    check_enumerable(instance, "Counting", "Leave exact out to get an estimate")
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
    return _merged(parts, scale)
