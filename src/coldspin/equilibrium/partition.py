"""The logarithm of the partition function."""

import itertools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import positive_number, strict_keywords
from ..errors import ConvergenceWarning
from ..exact.elimination import Elimination
from ..exact.routes import Routes
from ..problem import Problem
from ..runtime.run import checked_seed
from ..runtime.session import open_session
from .gathering import ONE_ROUND, UNFAITHFUL, UNSTEADY, none_found
from .guided import guided_if_better
from .ladders import Ladder
from .modes import Modes
from .rounds import Rounds
from .starts import Starts, checked_starts
from .stops import Estimate, Stop, agree
from .temperatures import checked_temperatures, falling
from .walkers.tilts import Tilts


class Settings:
    # Without a time limit, an estimate stops at this error or at these rough seconds of work.
    tolerance, work = 0.01, 30.0
    # Above this error, a few groups carry all the weight, and the estimate is likely too low.
    trusted_error = 0.35
    # In ln Z: a lead that chance seldom gives.
    wide_margin = 2.0
    # A round is the last if less than this many times its length is left: the next is four times
    # as long.
    last_round = 6
    # The reads to which a tilted path's start is fitted.
    fitted_reads = 1024
    # A tilted path that has led for so many rounds goes on alone.
    rival_rounds = 3
    # With fewer blocks than this, a problem is so costly that it is far from equilibrium.
    wide_blocks = 32


@dataclass(frozen=True, eq=False)
class LogPartition:
    """ln Z and its standard error: numbers, or arrays for an array of temperatures.

    `converged` is False if the error cannot be trusted. The value is then likely too low, and
    `failures` names the tests that failed.
    """

    value: Any
    stderr: Any
    exact: bool
    converged: bool
    temperature: Any
    elapsed: float
    seed: int
    failures: tuple[str, ...] = ()

    def __float__(self) -> float:
        return float(self.value)


@strict_keywords
def log_partition(
    problem: Problem,
    temperature: Any = 1.0,
    *,
    clamp: Mapping[Any, Any] | None = None,
    exact: bool | None = None,
    starts: Any = None,
    tolerance: float | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> LogPartition:
    """Return the natural logarithm of Z, the sum of exp(-energy / T) over the feasible states that
    keep the clamp.

    Args:
        problem: The energy.
        temperature: One temperature, or an array of them for the whole curve from one run. At
            zero, the value is the logarithm of the number of lowest states.
        clamp: Labels to hold, and their values.
        exact: True or False forces the route. By default it is exact wherever that is cheap.
        starts: As for `sample`.
        tolerance: An estimate stops at this standard error; by default 0.01, or none with a limit.
        time_limit: Seconds for an estimate. Without it, the work is bounded and follows the seed.
        seed: As for `solve`.
        workers: As for `solve`.
        progress: As for `solve`.
    """
    given, seed = checked_temperatures(temperature, takes_zero=True), checked_seed(seed)
    if tolerance is not None:
        tolerance = positive_number("tolerance", tolerance)
    options = clamp, workers, progress, time_limit
    with open_session("ln Z", problem, *options, takes_graphs=True) as session:
        (temperatures, places), is_frozen = falling(given, session.instance), not given.all()

        def result(figures: Array, is_exact: bool, failures: tuple[str, ...]) -> LogPartition:
            shaped = [array[places].reshape(given.shape) for array in figures]
            value, stderr, heat = (a if given.ndim else a.item() for a in (*shaped, given))
            run = session.budget.clock.elapsed, seed, failures
            return LogPartition(value, stderr, is_exact, not failures, heat, *run)

        origins = checked_starts(starts, session, len(temperatures))
        routes = Routes(session, exact, temperatures, "sum")
        if route := routes.exact():
            values = route.log_partition(temperatures)
            if is_frozen:  # Only the lowest states count, so their energy cancels.
                values[-1] = max(2 * values[-1] - route.log_partition(temperatures[-1:] / 2)[0], 0)
            return result(np.array([values, np.zeros(len(values))]), True, ())
        wanted = tolerance or (Settings.tolerance if time_limit is None else 0)
        estimator = _Estimator(
            Rounds(session, temperatures[-1], seed, is_frozen), temperatures, wanted
        )

        def so_far() -> LogPartition | None:
            if np.isnan(figures := np.array(estimator.best).T).any() or np.isinf(figures[1]).any():
                return None
            figures[0, -1] += is_frozen * estimator.lowest / temperatures[-1]
            return result(
                figures, False, tuple(dict.fromkeys(itertools.chain(*estimator.failures)))
            )

        session.so_far = so_far
        estimator.work(list(range(len(temperatures))), origins, routes.elimination)
        if (estimate := so_far()) is None:
            raise none_found()
    if not estimate.converged:
        warnings.warn(
            "The estimate of ln Z has not converged, and is likely too low by more than its "
            f"standard error: {'; '.join(estimate.failures)}. Give it a longer time_limit.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return estimate


class _Estimator:
    """An estimator of ln Z, whose plain path starts from fair draws. Learnt machines need a tilted
    path, from units like their samples, but that can miss a mode. A miss lowers an estimate, so the
    tilted path is used only if it keeps a wide lead over the plain one."""

    def __init__(self, rounds: Rounds, temperatures: Array, tolerance: float) -> None:
        self._rounds, self._temperatures, self._tolerance = rounds, temperatures, tolerance
        self.best = [Estimate(np.nan, np.nan)] * len(temperatures)
        self.lowest = 0.0
        """The lowest energy in the estimate at the last temperature."""
        self.failures: list[tuple[str, ...]] = [()] * len(temperatures)

    def work(self, some: list[int], starts: Starts | None, plan: Elimination | None) -> None:
        """Estimate ln Z at the temperatures whose indices are in `some`."""
        rounds, began = self._rounds, self._rounds.work
        plain = rounds.ladder(self._temperatures[some], starts)
        plain = leader = guided_if_better(rounds, plain, plan)
        modes = Modes(rounds, starts is None)
        may_tilt, seconds = len(some) == 1 and not (starts or plain.guide), rounds.seconds_left
        blocks, sweeps = rounds.first_blocks(plain), plain.first_sweeps
        for number in itertools.count():
            needed, left = rounds.seconds(rounds.cost(blocks, sweeps)), rounds.seconds_left
            if number and needed * (Settings.last_round + 4 * may_tilt) > left:
                # The last round alone gives the estimate, so it stretches to the time limit.
                last = list(rounds.run(leader, blocks, max(int(2 * sweeps * left / needed), 1)))
                modes.check(last[-1], leader)
                return self._accept(some, last, modes.doubt)
            stops, leader = list(rounds.run(plain, blocks, sweeps)), plain
            if modes.review(stops[-1], plain):
                self._accept(some, stops, modes.doubt)
                if len(some) > 1:  # A mode is weighed at one temperature.
                    for done, k in enumerate(some):
                        with rounds.sharing_time(len(some) - done):
                            self.work([k], None, None)
                    return None
                plain = leader = rounds.ladder(plain.temperatures, modes.starts)
                sweeps, may_tilt = max(sweeps, plain.first_sweeps), False
                continue
            error = max(stop.log_z.stderr for stop in stops)
            may_tilt &= (
                Settings.trusted_error < error < np.inf and rounds.seconds_left > seconds / 3
            )
            if may_tilt:
                tilted = self._tilted(plain, stops[-1])
                rival = list(rounds.run(tilted, blocks, sweeps))
                may_tilt = rival[0].log_z.value > stops[0].log_z.value + Settings.wide_margin
                stops, leader = (rival, tilted) if may_tilt else (stops, plain)
                if may_tilt and number == Settings.rival_rounds - 1:
                    plain = leader = self._tilted(plain, stops[-1])
                    may_tilt, modes = False, Modes(rounds, looks=False)
            modes.check(stops[-1], leader)
            self._accept(some, stops, modes.doubt)
            error = max(stop.log_z.stderr for stop in stops)
            is_done = error <= self._tolerance and not any(self.failures[k] for k in some)
            # With a third of the time left, no round can be better than the last.
            if is_done or rounds.seconds_left < seconds / 3:
                return None
            if seconds == np.inf and number and rounds.work - began > Settings.work / 2:
                return None
            # Until the groups are near equilibrium, sweeps help more than reads.
            wider = number >= 2 and 2 * blocks <= rounds.most_blocks
            is_narrow = leader.starts is not None or blocks < Settings.wide_blocks
            wider &= not is_narrow or error <= Settings.trusted_error / 3
            blocks, sweeps = (2 * blocks, 2 * sweeps) if wider else (blocks, 4 * sweeps)

    def _tilted(self, plain: Ladder, stop: Stop) -> Ladder:
        """Return a ladder tilted toward all groups alike: the heaviest alone is too narrow."""
        each = max(Settings.fitted_reads // stop.groups, 1)
        reads = np.concatenate([stop.states(group)[:each] for group in range(stop.groups)])
        tilts = Tilts.fitted(reads, self._rounds.kind.domains)
        return self._rounds.ladder(plain.temperatures, Starts(tilts, tilts)).lingering()

    def _accept(self, some: list[int], stops: list[Stop], doubt: str | None) -> None:
        for k, stop in zip(some, stops, strict=True):
            found, before = stop.log_z, self.best[k]
            tests = {
                f"its standard error of {found.stderr:.2g} is above {Settings.trusted_error}, so a "
                "few groups carry all the weight": found.stderr > Settings.trusted_error,
                ONE_ROUND if np.isnan(before.value) else UNSTEADY: not agree(found, before),
                UNFAITHFUL: not self._rounds.kind.is_faithful,
                doubt: True,
            }
            if stop.is_alive.any():
                self.best[k] = found
                self.lowest = stop.lowest if k == len(self.best) - 1 else self.lowest
                self.failures[k] = tuple(text for text, failed in tests.items() if text and failed)
            elif np.isnan(before.value):
                self.failures[k] = (ONE_ROUND,)
        self._rounds.note = "{:.6g} ± {:.2g}".format(*stops[-1].log_z)
