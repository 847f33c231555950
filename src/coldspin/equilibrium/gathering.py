"""Longer and longer rounds at some temperatures, until their states are good enough."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .. import costs
from ..arrays import LANES, Array
from ..errors import InputError
from ..exact.elimination import Elimination
from ..runtime.session import Session
from .chains import Chains
from .diagnostics import Diagnosis, diagnose
from .guided import guided_if_better
from .ladders import Ladder
from .modes import UNWEIGHED, Modes
from .rounds import Rounds
from .starts import Starts
from .stops import Estimate, Stop, agree

T = TypeVar("T")


class Settings:
    # R-hat has its usual bound, and the groups must agree on ln Z to this error.
    most_r_hat, most_log_error = 1.05, 0.1
    # Rough seconds of work without a time limit.
    work = 60.0
    # The share of the sweeps spent at the stops, where copies of a read drift apart.
    settling = 1 / 4
    # R-hat needs a few draws in each half of a group.
    least_blocks, least_draws = 4, 16
    # Chains are tried first if weights would take longer than this, and this many times as long.
    worth_chains, chains_lead = 0.5, 3
    # Each chain pays for its own start, so it should give this many draws.
    draws_per_chain, most_chain_blocks = 64, 32
    first_steps = 12
    # Above this R-hat, chains hardly overlap. Those with clusters or swaps stay while it falls by
    # this share of its excess in a round, and in any case for this share of the work.
    stuck, progress, least_stay = 1.5, 0.1, 0.02
    # With time for fewer sweeps of a block than this times the root of the size, a pilot would
    # hurry so much that its ladder is of no use.
    sweeps_for_pilot = 8
    # Weights that would need this many times the room are worse than chains that have not mixed.
    hopeless = 20
    # With time for fewer steps than this, chains spend this share of them before their few draws.
    few_steps, hurried_share = 200, 0.6


UNFAITHFUL = "the coefficients span so many digits that the small ones are rounded away"
ONE_ROUND = "there was time for one round only, with nothing to check it against"
UNSTEADY = "the last two rounds disagree"


def none_found() -> InputError:
    return InputError(
        "No state that meets all the constraints was found. Use solve to see whether there is one, "
        "or give a longer time_limit."
    )


class Goal(ABC, Generic[T]):
    """The result that states are gathered for, and the test of whether they suffice."""

    reserve: float
    """Rough seconds to make the result at one temperature."""
    least_reads: int
    correlation: float
    """Chains should give `least_reads` draws, each with at most this correlation with the last."""
    most_bytes = 2**29
    """The most memory that the chains' draws may take."""

    @abstractmethod
    def reads(self, inflation: float) -> float:
        """Return how many reads should suffice if their mean's variance is inflated this much."""

    @abstractmethod
    def judge(self, stop: Stop, inflation: float) -> tuple[T, float, str | None, bool]:
        """Return the result, its effective sample size, why it cannot be trusted, and whether it is
        as precise as is wanted."""


class Verdict(NamedTuple, Generic[T]):
    result: T
    ess: float
    diagnosis: Diagnosis
    log_z: Estimate
    is_steady: bool
    failures: tuple[str, ...]
    """The tests that failed."""
    is_precise: bool

    @property
    def is_final(self) -> bool:
        return self.is_precise and not self.failures

    @property
    def rank(self) -> tuple[float, float]:
        """Of two rounds that are far from equilibrium, the one that has come lower is nearer."""
        return self.ess, -self.diagnosis.mean_energy.value


Found = Sequence[tuple[T, Verdict[T] | None]]
"""The result at each temperature, with its verdict unless it is exact."""


def quality_of(
    verdict: Verdict[Any] | None, session: Session, seed: int, exact_ess: float
) -> dict[str, Any]:
    """Return the fields that results share. An exact result has no verdict."""
    return {
        "exact": verdict is None,
        "ess": float(verdict.ess if verdict else exact_ess),
        "r_hat": verdict.diagnosis.r_hat if verdict else 1.0,
        "converged": not (verdict and verdict.failures),
        "failures": verdict.failures if verdict else (),
        "elapsed": session.budget.clock.elapsed,
        "seed": seed,
    }


class Gathering(Generic[T]):
    """The rounds at some falling temperatures. `_verdicts` has the best so far at each."""

    def __init__(self, rounds: Rounds, temperatures: Array, goal: Goal[T]) -> None:
        self._rounds, self._temperatures, self._goal = rounds, temperatures, goal
        self._verdicts: list[Verdict[T] | None] = [None] * len(temperatures)
        self._latest: list[Verdict[T] | None] = [None] * len(temperatures)
        self._allowed = Settings.work
        self.after_round: Callable[[], None] = lambda: None
        """Called when a round has left something to do. It may end the work by an exception."""
        rounds.reserve = goal.reserve * len(temperatures)

    def work(
        self, starts: Starts | None, plan: Elimination | None, results: Callable[[Found[T]], Any]
    ) -> Any:
        """Return what `results` makes of the best at each temperature, as Ctrl-C does too."""
        rounds, every = self._rounds, list(range(len(self._temperatures)))

        def so_far() -> Any:
            found = [(verdict.result, verdict) for verdict in self._verdicts if verdict]
            return results(found) if len(found) == len(self._verdicts) else None

        rounds.session.so_far = so_far
        least = Settings.sweeps_for_pilot * math.sqrt(rounds.session.instance.n) * (starts is None)
        ladder = guided_if_better(rounds, rounds.ladder(self._temperatures, starts, least), plan)
        blocks = self._blocks_for(1.0)
        self._allowed = max(Settings.work, 40 * rounds.cost(blocks, ladder.first_sweeps))
        # Weights must also even out among the groups, which takes reads for each rung.
        by_weights = 2 * rounds.cost(max(blocks, 2 * len(ladder.rungs)), ladder.first_sweeps)
        by_chains = rounds.cost(self._chain_blocks, len(ladder.rungs) + 200 * len(every))
        by_chains += rounds.cost(blocks, 0) * len(every)
        lead = Settings.chains_lead if rounds.kind.cluster_seconds is None else 0
        is_plain = starts is None and ladder.guide is None
        is_plain &= self._chain_cost(2) < self._room()
        if is_plain and (
            rounds.kind.swaps or by_weights > max(Settings.worth_chains, lead * by_chains)
        ):
            # Chains that mix may have all the time if weights could not finish in it.
            trial = min(by_weights, self._room() / 4)
            is_over = self._by_chains(ladder, trial, by_weights / max(self._room(), 1e-9))
            every = [k for k in every if not (self._is_final(k) or (is_over and self._verdicts[k]))]
            if 0 < len(every) < len(ladder.stops):
                ladder = rounds.ladder(self._temperatures[every])
        if every:
            self._by_weights(every, ladder, Modes(rounds, starts is None))
        if not all(self._verdicts):
            raise none_found()
        return so_far()

    def _is_final(self, k: int) -> bool:
        return (verdict := self._verdicts[k]) is not None and verdict.is_final

    def _room(self) -> float:
        """Return the work that may still be done, in rough seconds on one thread."""
        rounds = self._rounds
        if rounds.session.budget.time_limit is None:
            return self._allowed - rounds.work
        return rounds.seconds_left / rounds.seconds(1)

    def _blocks_for(self, inflation: float) -> int:
        reads = max(self._goal.reads(inflation), 32 * 16 * (inflation - 1))
        return max(math.ceil(reads / LANES), Settings.least_blocks)

    def _judge(self, k: int, stop: Stop, doubt: str | None = None) -> None:
        if not stop.is_alive.any():
            return
        rounds, before = self._rounds, self._latest[k]
        found, log_z = diagnose(stop, rounds.generator, rounds.session.budget.workers), stop.log_z
        result, ess, shortfall, is_precise = self._goal.judge(stop, found.inflation)
        steady = before is not None and agree(log_z, before.log_z)
        if before is not None:
            steady &= agree(found.mean_energy, before.diagnosis.mean_energy, 3.5, 0)
        tests = {
            shortfall: shortfall is not None,
            f"R-hat is {found.r_hat:.3g}, above {Settings.most_r_hat}": (
                found.r_hat > Settings.most_r_hat
            ),
            f"the groups disagree on ln Z by {log_z.stderr:.2g}, above {Settings.most_log_error}": (
                log_z.stderr > Settings.most_log_error
            ),
            UNSTEADY if before else ONE_ROUND: not steady,
            UNFAITHFUL: not rounds.kind.is_faithful,
            doubt: doubt is not None,
        }
        failures = tuple(text for text, failed in tests.items() if text and failed)
        # If one group outweighs the rest, or nothing weighs them, their spread says nothing.
        is_blind = found.r_hat > Settings.stuck if stop.is_chains else log_z.stderr > 0.5
        ess = 1.0 if is_blind else max(ess, 1.0)
        verdict = Verdict(result, ess, found, log_z, steady, failures, is_precise)
        best = self._verdicts[k]
        # Chains may have done better than the first rounds of weights.
        if (
            best is None
            or best is before
            or not failures
            or (best.failures and verdict.rank >= best.rank)
        ):
            self._verdicts[k] = verdict
        self._latest[k], rounds.note = verdict, f"effective sample size {ess:.0f}"
        if not verdict.is_final:
            self.after_round()

    @property
    def _chain_blocks(self) -> int:
        pairs = self._goal.least_reads // (2 * LANES * Settings.draws_per_chain)
        affordable = self._room() / self._chain_cost(2) / Settings.first_steps
        return 2 * int(np.clip(min(pairs, affordable), 1, Settings.most_chain_blocks // 2))

    def _judging(self, reads: int) -> float:
        instance = self._rounds.session.instance
        return (
            reads * instance.n * (costs.JUDGED_VALUE if instance.is_bits else costs.JUDGED_NUMBER)
        )

    def _chain_cost(self, blocks: int) -> float:
        """Return the cost of starting chains at every temperature and judging them once."""
        judging = self._judging(blocks * LANES * 4)
        return len(self._temperatures) * (
            self._rounds.cost(blocks, 4 * Settings.first_steps) + judging
        )

    def _by_chains(self, ladder: Ladder, trial: float, rival: float) -> bool:
        """Run rounds of chains, each of which measures how slowly they move and spaces the next
        one's draws. Return False if they give up at the end of their trial. `rival` is the share
        of the room that weights would need."""
        rounds, n = self._rounds, self._rounds.session.instance.n
        end, chains = rounds.work + trial, Chains(rounds, ladder, self._chain_blocks)
        # Some states break a constraint, and the others must then do without repeats.
        wanted = -(-self._goal.least_reads * (1 + rounds.kind.is_constrained) // chains.size)
        most = max(self._goal.most_bytes // (chains.size * n * chains.dtype.itemsize), 4)
        is_cramped, wanted = wanted > most, min(max(wanted, Settings.least_draws), most)
        # Keeping and judging a draw, in steps.
        keeping = self._judging(chains.size) / chains.step_cost
        plans = dict.fromkeys(range(len(ladder.stops)), (min(Settings.least_draws, wanted), 1))
        room = self._room() / chains.step_cost / len(plans)
        is_hurried = room < Settings.few_steps
        for k in plans:
            chains.advance(
                k,
                int(max(Settings.hurried_share * room, 1)) if is_hurried else Settings.first_steps,
            )
        plans = dict.fromkeys(plans, (4 if is_hurried else plans[0][0], 1))
        worst, least_stay = math.inf, Settings.least_stay * self._room()
        while True:
            for k, (draws, gap) in plans.items():
                steps = [d * (g + keeping) for j, (d, g) in plans.items() if j >= k]
                judging = rounds.seconds(keeping * draws * chains.step_cost) / 2
                with rounds.sharing_time(sum(steps) / steps[0], judging):
                    stop = chains.run(k, draws, gap)
                self._judge(k, stop)
            spent = {k: draws * gap for k, (draws, gap) in plans.items()}
            plans = {
                k: self._next_plan(k, *plan, wanted)
                for k, plan in plans.items()
                if not (
                    self._is_final(k) or (is_cramped and plan[0] == wanted and self._is_spaced(k))
                )
            }
            steps = [draws * (gap + keeping) for draws, gap in plans.values()]
            needed = chains.step_cost * sum(steps)
            r_hats = (v.diagnosis.r_hat if (v := self._latest[k]) else math.inf for k in plans)
            before, worst = worst, max(r_hats, default=1.0)
            is_mixing, is_falling = (
                worst < Settings.stuck,
                worst - 1 < (1 - Settings.progress) * (before - 1),
            )
            stays = (is_mixing and rival > 1 / 2) or rival > Settings.hopeless
            if rounds.kind.cluster_seconds is not None or rounds.kind.swaps:
                stays |= rival > 1 / 2 or is_mixing or is_falling or rounds.work < least_stay
            if not plans or (rounds.work + needed > end and not stays):
                self._latest = [None] * len(self._latest)
                return not plans
            if (share := self._room() / needed) < 1:  # A last round, if it beats the one before.
                totals = {k: share * d * (g + keeping) for k, (d, g) in plans.items()}
                sizes = {k: int(min(total / (1 + keeping), wanted)) for k, total in totals.items()}
                plans = {
                    k: (sizes[k], max(int(total / sizes[k] - keeping), 1))
                    for k, total in totals.items()
                    if total > 1.5 * spent[k] * (1 + keeping) and sizes[k] >= 4
                }
                if not plans:
                    return True

    def _is_spaced(self, k: int) -> bool:
        """Return whether more steps between a chain's draws would gain little."""
        return bool((v := self._latest[k]) and not v.failures and v.diagnosis.inflation < 2)

    def _next_plan(self, k: int, draws: int, gap: int, wanted: int) -> tuple[int, int]:
        """Return the next round's number of draws, and the steps between them."""
        if (verdict := self._latest[k]) is None or verdict.diagnosis.inflation > draws / 2:
            return draws, 4 * gap
        inflation = verdict.diagnosis.inflation
        # In a short chain, part of the correlation is cut off.
        inflation /= 1 - inflation / draws if inflation > 2 else 1
        correlation = max((inflation - 1) / (inflation + 1), 1e-9)
        factor = math.log(self._goal.correlation) / math.log(correlation)
        return wanted, math.ceil(gap * max(factor, 1.4 if draws == wanted else 1))

    def _weigh(
        self, some: list[int], ladder: Ladder, modes: Modes, blocks: int, sweeps: int
    ) -> bool:
        """Run one round. Return whether the modes that need anneals of their own have changed."""
        rounds, changed = self._rounds, False
        settling = max(int(sweeps * min(Settings.settling, 1 / len(some))), 1)
        affordable = rounds.seconds_left / rounds.seconds(rounds.cost(blocks, 1)) / len(some)
        settling = int(max(min(settling, affordable), 1))
        for k, stop in zip(some, rounds.run(ladder, blocks, sweeps, settling), strict=True):
            if k == some[-1]:
                changed = modes.review(stop, ladder)
            if not self._is_final(k):
                self._judge(k, stop, modes.doubt)
        return changed

    def _by_weights(self, some: list[int], ladder: Ladder, modes: Modes) -> None:
        rounds, waste = self._rounds, math.inf
        blocks, sweeps = rounds.first_blocks(ladder), ladder.first_sweeps
        if rounds.cost(Settings.least_blocks, sweeps) < self._room():
            blocks = max(blocks, Settings.least_blocks)
        while True:
            with rounds.sharing_time(1, self._judging(blocks * LANES) * len(some)):
                changed = self._weigh(some, ladder, modes, blocks, sweeps)
            if changed:
                for k in some:
                    self._latest[k] = None
                    if verdict := self._verdicts[k]:
                        self._verdicts[k] = verdict._replace(ess=1.0, failures=(UNWEIGHED,))
                if len(some) > 1:  # A mode is weighed at one temperature.
                    for done, k in enumerate(some):
                        with rounds.sharing_time(len(some) - done):
                            alone = rounds.ladder(self._temperatures[[k]])
                            self._by_weights([k], alone, Modes(rounds))
                    return
                if self._room() < rounds.cost(blocks, sweeps):
                    return
                ladder = rounds.ladder(ladder.temperatures, modes.starts)
                sweeps = max(sweeps, ladder.first_sweeps)
                continue
            if not (open_ := [self._latest[k] for k in some if not self._is_final(k)]):
                return
            steady = all(v and v.is_steady and v.log_z.stderr <= 0.5 for v in open_)
            inflation = max(v.diagnosis.inflation if v else 1.0 for v in open_)
            before, waste = waste, inflation - 1
            wanted = max(self._blocks_for(inflation), 2 * blocks)
            # More reads pay in proportion. More sweeps are tried for as long as they pay better.
            if not steady or (waste < before / 3 and wanted > 4 * self._blocks_for(1.0)):
                size = blocks, 4 * sweeps
            elif wanted > rounds.most_blocks:
                size = rounds.most_blocks, 2 * sweeps
            else:
                size = wanted, sweeps
            judging = self._judging(size[0] * LANES) * len(some)
            room = self._room() / (rounds.cost(*size) * (1 + Settings.settling) + judging)
            if room < 1:  # A last round is worth while if it beats the one before.
                same = size[0] == blocks
                size = (size[0], int(size[1] * room)) if same else (int(size[0] * room), size[1])
                if room < 0 or math.prod(size) < 1.5 * blocks * sweeps:
                    return
            blocks, sweeps = size
