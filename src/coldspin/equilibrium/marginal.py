"""The probability of each value of each variable."""

import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import costs
from ..arrays import Array
from ..checks import positive_number, shown, strict_keywords
from ..errors import ConvergenceWarning, InputError
from ..exact.routes import Routes
from ..expression.domains import Domains
from ..extras import require
from ..problem import Problem
from ..runtime.run import checked_seed
from ..runtime.session import Session, open_session
from . import stops
from .gathering import Found, Gathering, Goal, quality_of
from .rounds import Rounds
from .stops import Estimate, Stop
from .temperatures import falling, listed_temperatures


class Settings:
    # The standard error at which an estimate stops: then even the worst of many is within 0.01.
    tolerance = 0.0025
    # With fewer effective draws than this, the errors themselves cannot be trusted.
    least_ess = 400
    # Closer draws of a chain would take more time to count than to make.
    correlation = 0.25
    most_values = 2**24


@dataclass(frozen=True, eq=False, repr=False)
class Marginals:
    """For each label, `probabilities` has an array over its `values`, and `stderr` their standard
    errors. Values rise, so a bit's are 0 and 1, and a spin's -1 and +1. Categories are by name.

    `converged` is False if the errors cannot be trusted, and `failures` then names the tests that
    failed. `ess` and `r_hat` are as for `Samples`; an exact result has an infinite `ess`.
    """

    probabilities: Mapping[Hashable, Array]
    stderr: Mapping[Hashable, Array]
    values: Mapping[Hashable, Sequence[Hashable]]
    temperature: float
    exact: bool
    ess: float
    r_hat: float
    converged: bool
    elapsed: float
    seed: int
    failures: tuple[str, ...] = ()

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with "variable", "value", "probability" and "stderr"."""
        rows = [
            (label, *row)
            for label, values in self.values.items()
            for row in zip(values, self.probabilities[label], self.stderr[label], strict=True)
        ]
        columns = ["variable", "value", "probability", "stderr"]
        return require("pandas").DataFrame(rows, columns=columns)

    def __repr__(self) -> str:
        worst = max((own.max() for own in self.stderr.values()), default=0)
        quality = f"standard errors up to {worst:.2g}, converged={self.converged}"
        return (
            f"<Marginals: {len(self.values)} variables at temperature {self.temperature:g}, "
            f"{'exact' if self.exact else quality}>"
        )


class _Counting(Goal[Estimate]):
    """The goal of estimating marginals. Its result has all the variables' values end to end."""

    correlation = Settings.correlation

    def __init__(self, domains: Domains, tolerance: float) -> None:
        self._domains, self._slots = domains, np.append(0, np.cumsum(domains.sizes))
        self._ess = min(max(0.25 / tolerance / tolerance, Settings.least_ess), 1e15)
        self.reserve = len(domains.sizes) * costs.LABELLED_VARIABLE
        self.least_reads = math.ceil(2 * self._ess)

    def reads(self, inflation: float) -> float:
        return 1.3 * self._ess * max(inflation, 1)

    def _shares(self, states: Array) -> Array:
        domains, counts = self._domains, np.zeros(self._slots[-1])
        if domains.sizes.max() <= 8:
            for number in range(domains.sizes.max()):
                has = domains.sizes > number
                value = (domains.lower + number * domains.strides).astype(states.dtype)
                counts[self._slots[:-1][has] + number] = (states == value).sum(0, np.uint32)[has]
        else:
            places = self._slots[:-1] + (states - domains.lower) // domains.strides
            counts += np.bincount(places.ravel(), minlength=len(counts))
        return counts / len(states)

    def judge(self, stop: Stop, inflation: float) -> tuple[Estimate, float, str | None, bool]:
        ess = max(stop.groups * stop.size / max(inflation, 1), 1)
        means, pulls, squares = np.zeros((3, self._slots[-1]))
        for group in np.flatnonzero(stop.shares).tolist():
            part = stop.shares[group] * self._shares(stop.states(group))
            means += part
            pulls += stop.shares[group] * part
            squares += part**2
        evenness = float(stop.shares @ stop.shares)
        between = (squares - 2 * means * pulls + means**2 * evenness) / max(1 - evenness, 1e-9)
        # The spread of few groups is noisy, and a value that none has seen may still occur.
        is_free = np.repeat(self._domains.sizes > 1, self._domains.sizes)
        plain = (means * (1 - means)).clip(0) / (stop.groups * stop.size) + 1 / ess**2
        errors = stops.Settings.error_margin * np.sqrt(np.maximum(between, plain)) * is_free
        shortfall = f"the draws are worth only about {ess:.0f} independent ones"
        is_few = ess < Settings.least_ess
        return Estimate(means, errors), ess, shortfall if is_few else None, ess >= self._ess


@strict_keywords
def marginals(
    problem: Problem,
    temperature: Any = 1.0,
    *,
    clamp: Mapping[Any, Any] | None = None,
    exact: bool | None = None,
    tolerance: float | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Any:
    """Return the probability of each value of each variable, given the clamp and constraints.

    Args:
        problem: The energy.
        temperature: T, or a list for a list of `Marginals`. At zero, the lowest states count alike.
        clamp: Labels to hold, and their values: the evidence.
        exact: True or False forces the route. By default it is exact wherever that is cheap.
        tolerance: An estimate stops at about this standard error; by default 0.0025.
        time_limit: The most seconds to spend on an estimate.
        seed: As for `solve`.
        workers: As for `solve`.
        progress: As for `solve`.

    Returns:
        (Marginals): Or a list of them.
    """
    given, seed = listed_temperatures(temperature), checked_seed(seed)
    wanted = Settings.tolerance if tolerance is None else positive_number("tolerance", tolerance)
    options = clamp, workers, progress, time_limit
    with open_session("marginals", problem, *options, takes_graphs=True) as session:
        (temperatures, places), labelled = falling(given, session.instance), _Labelling(session)

        def results(made: Found[Estimate]) -> Any:
            each = []
            for heat, place in zip(given.ravel().tolist(), places, strict=True):
                figures, verdict = made[place]
                found = labelled(figures.value, 1), labelled(figures.stderr, 0), labelled.values
                each.append(Marginals(*found, heat, **quality_of(verdict, session, seed, math.inf)))
            return each if given.ndim else each[0]

        routes = Routes(session, exact, temperatures, "marginals")
        if route := routes.exact():
            shares = (np.concatenate([np.empty(0), *route.marginals(t)]) for t in temperatures)
            return results([(Estimate(own, 0 * own), None) for own in shares])
        rounds = Rounds(session, temperatures[-1], seed, is_frozen=not given.all())
        gathering = Gathering(rounds, temperatures, _Counting(rounds.kind.domains, wanted))
        found = gathering.work(None, routes.elimination, results)
    for own in found if given.ndim else [found]:
        if not own.converged:
            warnings.warn(
                f"The marginals have not converged at temperature {own.temperature:g}, and may be "
                f"off by more than their standard errors: {'; '.join(own.failures)}. Give a longer "
                "time_limit.",
                ConvergenceWarning,
                stacklevel=3,
            )
    return found


class _Labelling:
    """A map from figures for the free variables' possible values to an array for each label."""

    def __init__(self, session: Session) -> None:
        problem, free = session.problem, session.instance.domains
        layout, self._labels = problem.variables.layout, problem.labels
        if not session.instance.is_bits and layout is not None:
            lower, sizes, strides = layout.domains.lower, layout.domains.sizes, free.strides
            columns, held = np.arange(problem.n), (free.lower - lower) // strides
        else:
            lower, sizes = np.full(problem.n, -(problem.vartype == "spin")), np.full(problem.n, 2)
            strides, subspace = 1 - lower, session.subspace
            columns = np.setdiff1d(np.arange(problem.n), subspace.clamped)[subspace.ranks]
            held = (subspace.to_states(np.zeros((1, len(columns)), np.int8))[0] > 0).astype(int)
        if sizes.sum(dtype=float) > Settings.most_values:
            raise InputError(
                f"The variables have more than {Settings.most_values:,} values in all, such as the "
                f"{sizes.max():,} of {shown(self._labels[sizes.argmax()])}. Use sample."
            )
        self._starts = np.append(0, np.cumsum(sizes))
        self._held = self._starts[:-1] + held
        firsts = np.cumsum(free.sizes) - free.sizes
        self._places = np.arange(free.sizes.sum()) + np.repeat(
            self._held[columns] - firsts, free.sizes
        )
        named = layout.categories if layout else {}
        ranges = zip(self._labels, lower.tolist(), sizes.tolist(), strides.tolist(), strict=True)
        self.values: dict[Hashable, Sequence[Hashable]] = {
            label: named.get(column) or range(low, low + size * step, step)
            for column, (label, low, size, step) in enumerate(ranges)
        }

    def __call__(self, figures: Array, if_held: float) -> dict[Hashable, Array]:
        whole, starts = np.zeros(self._starts[-1]), self._starts.tolist()
        whole[self._held] = if_held
        whole[self._places] = figures
        return {label: whole[starts[k] : starts[k + 1]] for k, label in enumerate(self._labels)}
