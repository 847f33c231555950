"""Samples from the Boltzmann distribution."""

import math
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from .. import costs
from ..arrays import Array
from ..checks import shown, strict_keywords, whole_number
from ..errors import ConvergenceWarning, InputError
from ..exact.routes import Routes
from ..expression.expression import Expression, as_expression
from ..expression.graph import value_of
from ..problem import Problem
from ..problem.frames import frame_of_states
from ..problem.labels import Labels
from ..runtime.run import MAX_READS, check_reads, checked_seed
from ..runtime.session import open_session
from .gathering import Found, Gathering, Goal, Verdict, quality_of
from .rounds import Rounds
from .starts import checked_starts
from .stops import Estimate, Stop
from .temperatures import falling, listed_temperatures

# So many values at a time are turned into float64.
_BATCH_VALUES = 2**22


class Settings:
    # Spare replicas make it rare for two draws to be copies of one.
    reads_per_sample = 2
    # Draws have converged if they are worth this share of as many independent ones. A chain's are
    # spaced to be this much alike, which leaves room for the noise in that test.
    least_efficiency, correlation = 0.85, 0.03
    # An estimate that may be quicker than an exact route has these rough seconds to converge.
    trial_work = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """Draws in random order, with their energies.

    `ess` is the number of independent draws that they are worth. `r_hat` is the rank-normalised
    split R-hat, with each independent group as a chain; it is near 1 if they agree. `converged`
    says that both are acceptable, and that a longer round gave the same distribution. If not,
    `failures` names the tests that failed. `exact` draws are independent. Others may depend on
    those that have the same number in `groups`, which the standard errors allow for.
    """

    states: Array
    energies: Array
    objectives: Array
    labels: Sequence[Hashable]
    temperature: float
    exact: bool
    ess: float
    r_hat: float
    converged: bool
    elapsed: float
    seed: int
    failures: tuple[str, ...] = ()
    groups: Array | None = None
    variables: Labels | None = field(default=None, repr=False)

    def value(self, expression: Any) -> Array:
        """Return an expression's value, one row per draw. A category is worth its number."""
        if self.variables is None or (layout := self.variables.layout) is None:
            raise InputError("value needs a problem from Problem.from_expression. Use states.")
        return value_of(as_expression(expression), layout, self.states)

    def mean(self, observable: Any = None) -> Estimate:
        """Return the average of an observable, and its standard error.

        Args:
            observable: An expression, an array with a row for each draw, or a function that makes
                one from `states`. By default, each variable.
        """
        if isinstance(observable, Expression):
            observable = self.value(observable)
        elif callable(observable):
            observable = observable(self.states.astype(np.int64))  # int8 would overflow.
        rows = np.asarray(self.states if observable is None else observable)
        if rows.dtype.kind not in "biuf" or rows.shape[:1] != self.states.shape[:1]:
            raise InputError(
                f"An observable needs a row of numbers for each of the {len(self.states)} draws, "
                f"not {shown(observable)}."
            )
        return _mean_of(rows, self.groups, self.ess)

    @property
    def mean_energy(self) -> Estimate:
        return self.mean(self.energies.astype(np.float64))

    @property
    def heat_capacity(self) -> Estimate:
        """The variance of the energy over T squared."""
        excess, count = (self.energies - self.energies.min()).astype(np.float64), len(self.energies)
        if self.temperature == 0:
            return Estimate(0.0, 0.0)
        deviations = (excess - excess.mean()) / self.temperature
        return self.mean(deviations**2 * (count / (count - 1) if count > 1 else math.nan))

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row per draw: its variables, "objective", "energy"."""
        figures = {"objective": self.objectives, "energy": self.energies}
        return frame_of_states(self.states, self.variables or Labels(self.labels), **figures)

    def __repr__(self) -> str:
        (count, n), (energy, error) = self.states.shape, self.mean_energy
        quality = f"ess={self.ess:.0f}, r_hat={self.r_hat:.3f}, converged={self.converged}"
        return (
            f"<Samples: {count} of {n} variables at temperature {self.temperature:g}, mean energy "
            f"{energy:.6g} ± {error:.2g}, {'exact' if self.exact else quality}>"
        )


Draws = Callable[[], tuple[Array, Array | None]]
"""A function that returns states and their groups. It may be called only once."""


class _Drawing(Goal[Draws]):
    correlation = Settings.correlation

    def __init__(self, count: int, n: int) -> None:
        self.least_reads, self.reserve = count, count * n * costs.DRAWN_VALUE
        self.most_bytes = max(self.most_bytes, 10 * count * n)  # The result is as large.

    def reads(self, inflation: float) -> float:
        spare = 1.5 * (inflation - 1) / (1 / Settings.least_efficiency - 1)
        return self.least_reads * max(Settings.reads_per_sample, spare)

    def judge(self, stop: Stop, inflation: float) -> tuple[Draws, float, str | None, bool]:
        count, reads, shortfall = self.least_reads, stop.groups * stop.size, None
        # Past one draw for each read, further draws repeat them.
        ess = count / max(
            1 + max(inflation - 1, 0) * count / reads, max(inflation, 1) * count / reads
        )
        if ess < Settings.least_efficiency * count:
            shortfall = f"{count} draws are worth only about {max(ess, 1):.0f} independent ones"
        if stop.is_chains:  # Their states last, and most rounds are never drawn from.
            return partial(stop.draws, count), ess, shortfall, True
        drawn = stop.draws(count)
        return lambda: drawn, ess, shortfall, True


class _Exact(Exception):
    """The exact draws at each temperature, which end an estimate."""


def _drawn_exactly(
    route: Any, count: int, generator: np.random.Generator, heat: float
) -> tuple[Array, None]:
    return route.draw(heat, count, generator), None


@strict_keywords
def sample(
    problem: Problem,
    temperature: Any = 1.0,
    *,
    num_samples: int,
    clamp: Mapping[Any, Any] | None = None,
    exact: bool | None = None,
    starts: Any = None,
    time_limit: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Any:
    """Draw feasible states with probability in proportion to exp(-energy / T).

    It works until the draws are nearly independent. If the time limit or, without one, a bounded
    amount of work does not suffice, `converged` is False and a `ConvergenceWarning` says so.

    Args:
        problem: The energy.
        temperature: T, or a list for a list of `Samples`, one for each. At zero, the draws are
            uniform over the lowest states found.
        num_samples: How many states to return at each temperature.
        clamp: Labels to hold, and their values.
        exact: True or False forces the route. By default it is the one that seems quicker.
        starts: A row for each known mode, with the log-odds of each variable's higher value there.
            Anneals then begin in all of them, so that none is missed.
        time_limit: The most seconds to spend on draws that are not exact.
        seed: As for `solve`.
        workers: As for `solve`.
        progress: As for `solve`.

    Returns:
        (Samples): Or a list of them.
    """
    given = listed_temperatures(temperature)
    count, seed = whole_number("num_samples", num_samples, 1, MAX_READS), checked_seed(seed)
    options = clamp, workers, progress, time_limit
    with open_session("sampling", problem, *options, takes_graphs=True) as session:
        check_reads(count * given.size, problem.n)
        temperatures, places = falling(given, session.instance)

        def samples(heat: float, draws: Draws, verdict: Verdict[Draws] | None) -> Samples:
            bits, groups = draws()
            states = session.subspace.to_states(bits)
            energies = problem.model.evaluate(states)
            found = states, energies, problem.goal.of(energies.copy()), problem.variables.names
            quality = quality_of(verdict, session, seed, count)
            return Samples(*found, heat, **quality, groups=groups, variables=problem.variables)

        def results(made: Found[Draws]) -> Samples | list[Samples]:
            session.so_far = lambda: None  # The draws can be made only once.
            heats = dict(zip(places.tolist(), given.ravel().tolist(), strict=True))
            each = [samples(heats[k], *own) for k, own in enumerate(made)]
            return [each[k] for k in places] if given.ndim else each[0]

        origins = checked_starts(starts, session, len(temperatures))
        routes = Routes(session, exact, temperatures, "draws")

        def exactly() -> None:
            """End the work if there is an exact route."""
            if route := routes.exact():
                generator = np.random.Generator(np.random.SFC64(seed))
                draw = partial(_drawn_exactly, route, count, generator)
                raise _Exact([(partial(draw, heat), None) for heat in temperatures])

        try:
            once = cache(exactly)
            if not (given.all() and origins is None and routes.may_wait):
                once()
            rounds = Rounds(session, temperatures[-1], seed, is_frozen=not given.all())
            gathering = Gathering(rounds, temperatures, _Drawing(count, problem.n))
            gathering.after_round = lambda: once() if rounds.work > Settings.trial_work else None
            drawn = gathering.work(origins, routes.elimination, results)
            if not all(own.converged for own in (drawn if isinstance(drawn, list) else [drawn])):
                once()
        except _Exact as found:
            return results(found.args[0])
    for own in drawn if isinstance(drawn, list) else [drawn]:
        if not own.converged:
            warnings.warn(
                f"The samples have not converged at temperature {own.temperature:g}, and may not "
                f"follow the distribution: {'; '.join(own.failures)}. Give a longer time_limit, or "
                "raise the temperature.",
                ConvergenceWarning,
                stacklevel=3,
            )
    return drawn


def _mean_of(rows: Array, groups: Array | None, ess: float) -> Estimate:
    """Return the mean row. Its error is the larger of that between the independent groups and that
    of `ess` independent draws. The first is noisy, and blind if one group has all the rows."""
    from scipy.sparse import csr_array  # Slow to import.

    count, flat = len(rows), rows.reshape(len(rows), -1)
    means, variances = np.empty((2, flat.shape[1]))
    numbers = np.zeros(count, int) if groups is None else np.unique(groups, return_inverse=True)[1]
    members, step = csr_array((np.ones(count), (numbers, np.arange(count)))), _BATCH_VALUES // count
    for first in range(0, flat.shape[1], step := max(step, 1)):
        some = slice(first, first + step)
        means[some] = flat[:, some].mean(axis=0, dtype=np.float64)
        deviations = flat[:, some] - means[some]
        with np.errstate(invalid="ignore", divide="ignore"):
            variances[some] = (deviations**2).sum(axis=0) / (count - 1) / min(ess, count)
        if (size := members.shape[0]) > 1:
            between = ((members @ deviations) ** 2).sum(axis=0) * size / (size - 1) / count**2
            variances[some] = np.maximum(variances[some], between)
    value, stderr = (part.reshape(rows.shape[1:]) for part in (means, np.sqrt(variances)))
    return Estimate(value, stderr) if rows.ndim > 1 else Estimate(value.item(), stderr.item())
