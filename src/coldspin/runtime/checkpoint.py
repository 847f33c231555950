"""When a run is saved, and how a later call carries on from it.

A run is made of legs, each one search by the user's method. After a break, the leg goes on from
its latest snapshot. If this call plans another search, one that does a fixed amount of work starts
again, and one that is fitted to the clock gives way to a new leg, which has the saved states and
the time that is left.
"""

import math
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, repeated
from ..checks import printable, shown
from ..errors import InputError
from ..jit.timing import off_the_clock
from ..problem import Problem
from ..problem.blackbox import BlackBox
from ..problem.verdict import Claims
from ..result import StopReason
from .budget import Budget
from .clock import Spacing
from .identity import build, digest, problem_digest
from .oracle import Answers
from .run import Job, Method, Run, checked_seed, derived_seed, merged_facts
from .saved import Saved, SavedState, Standing, outline, read_saved, write_saved
from .session import Session
from .state import Stateful
from .steps import Series, Stepper


class Settings:
    # Between two saves, a run works this long, and this many times as long as a save takes.
    seconds, work_per_save = 3.0, 150
    # Between two snapshots of its state, a run works this many times as long as one takes.
    work_per_snapshot = 300
    # The first save comes sooner, so that the seed and the file are there.
    first_seconds = 1.0
    # A leg that starts from saved states needs no more values than these.
    most_values = 2**24
    # Another release may add an energy up in another order.
    tolerance = 1e-9
    # A function that may have changed is asked again about this many of its saved answers, and
    # about more for this many seconds.
    least_checks, check_seconds = 4, 2.0


_DIGESTED = "settings", "clamps"


class Leg(NamedTuple):
    job: Job
    method: Method
    snapshot: SavedState | None = None
    """The state to carry on from, once the method has started."""
    earlier: Standing | None = None
    """What the run had to show before this call."""
    goes_on: bool = False
    """Whether its trace goes on from the earlier one, rather than going over it again."""
    ended: StopReason | None = None
    """The reason that the run is over, if this leg only shows what was saved."""
    can_prove: bool = True
    """Whether proofs count: not if they rest on answers that the function might no longer give."""


class _Shown(Run, Method):
    """A run that shows what was saved, for a call that has no searching left to do."""

    name = "checkpoint"

    def __init__(self, states: Array, best: Array, earlier: Standing) -> None:
        self._states, self._best, self._means = states, best, earlier.means
        self.start_energy, self.schedule = math.inf, earlier.schedule
        vars(self).update(merged_facts({}, earlier.facts))

    def start(self, job: Job) -> tuple[Run, Stepper]:
        job.budget.open(1.0, 1, None, fits_clock=True)
        return self, Series()

    def states(self) -> Array:
        return self._states.copy()

    def best(self) -> Array:
        return self._best.copy()

    def means(self) -> Array | None:
        return self._means


def check_problem(saved: Saved, problem: Problem, path: Path) -> bool:
    """Refuse another problem's file, and return whether the digests vouch for this one.

    They cannot if the release differs, or a black box's code. The best state's energy then decides.
    """
    if problem_digest(problem) in saved.digests:
        return True
    if saved.build == build() and not isinstance(problem.model, BlackBox):
        raise _of_another_problem(path)
    if saved.standing.energy is not None:
        _check_answer(problem, saved.standing.best[0], saved.standing.energy, path)
    return False


def _of_another_problem(path: Path) -> InputError:
    cause = "it belongs to another problem of the same size, or its function's data have changed"
    return InputError(printable(f"{path}: {cause}. Use another file."))


def _check_answer(problem: Problem, state: Array, energy: float, path: Path) -> None:
    found = problem.model.evaluate(state[None]).item()
    found = found if math.isfinite(found) else math.inf
    if not math.isclose(found, energy, rel_tol=Settings.tolerance):
        raise _of_another_problem(path)


def _check_answers(saved: Saved, problem: Problem, path: Path) -> bool:
    """Ask a function again about saved answers, in random order. Return whether all were asked."""
    end = time.monotonic() + Settings.check_seconds
    with off_the_clock():
        for count, k in enumerate(np.random.default_rng(0).permutation(len(saved.answers))):
            if count >= Settings.least_checks and time.monotonic() > end:
                return False
            _check_answer(problem, saved.questions[k], saved.answers[k], path)
    return True


def best_state(path: Path, problem: Problem) -> Array:
    check_problem(saved := read_saved(path, problem), problem, path)
    if not len(saved.standing.best):
        raise InputError(printable(f"{path}: its run has no state yet."))
    return saved.standing.best[0]


def call_of(
    session: Session, method: Method, reads: int | None, solutions: int | None, distance: int
) -> dict[str, Any]:
    """Return the arguments of `solve` that a later call has to repeat, beside the seed."""
    subspace, columns = session.subspace, np.sort(session.subspace.clamped)
    state = subspace.to_states(subspace.to_bits(np.ones((1, session.problem.n), np.int8)))[0]
    clamps = list(zip(columns.tolist(), state[columns].tolist(), strict=True))
    call = {"method": method.name, "settings": digest(method), "clamps": digest(clamps)}
    return call | {"num_reads": reads, "num_solutions": solutions, "min_distance": distance}


class Checkpoint:
    def __init__(
        self, path: Path, problem: Problem, session: Session, call: dict[str, Any], seed: int | None
    ) -> None:
        """Read any saved run. `problem` is the user's own. A `seed` of None is the saved one."""
        self._path, self._session, self._problem = path, session, problem
        self._saved = saved = read_saved(path, problem) if path.exists() else None
        self._digest, self._warned = problem_digest(problem), False
        self._saves = Spacing(Settings.work_per_save, Settings.seconds, due=Settings.first_seconds)
        self._leg: dict[str, Any] = {"number": 0}
        self._budget: Budget | None = None
        """The budget of the leg that is searching."""
        self._snapshot: SavedState | None = None
        self._snapshots = Spacing(Settings.work_per_snapshot)
        self.seed = checked_seed(saved.call.get("seed") if saved and seed is None else seed)
        self._call = call | {"seed": self.seed}
        self._is_vouched, self._can_prove = True, True
        if saved is not None:
            self._saved = self._checked(saved)

    def _checked(self, saved: Saved) -> Saved:
        """Check a saved run, and return it without whatever cannot be vouched for."""
        is_same = self._digest in saved.digests or check_problem(saved, self._problem, self._path)
        self._check_call(saved)
        self._can_prove = bool(saved.leg.get("can_prove", True))
        if not is_same:
            self._can_prove = _check_answers(saved, self._problem, self._path)
        # Another release's proofs may rest on a fault that this one has mended.
        self._is_vouched = is_same and saved.build == build()
        if self._is_vouched:
            return saved
        facts = saved.standing.facts | Claims()._asdict()
        standing = replace(saved.standing, facts=facts)
        return replace(saved, standing=standing, snapshot=None)

    def _check_call(self, saved: Saved) -> None:
        for name, value in self._call.items():
            # Another release may give a method other settings.
            compared = name != "settings" or saved.build == build()
            if compared and (before := saved.call.get(name)) != value:
                other = f"other {name}" if name in _DIGESTED else f"{name}={shown(before)}"
                raise InputError(
                    printable(
                        f"{self._path}: it was saved by a run with {other}. Repeat that call, or "
                        "use another file. `read_state` gives the best state in this one."
                    )
                )

    def legs(self, job: Job, method: Method) -> Iterator[Leg]:
        """Yield the ways to go on, best first. Only one with a snapshot can fail to fit."""
        saved, whole, target = self._saved, self._session.budget, job.target_energy
        limits = (job.allowance[:2], target) if job.instance.box else ()
        self._leg |= {
            # With the same of these, a leg that does a fixed amount of work does the same again.
            "same": digest(build(), job.starts, limits),
            # One that is fitted to the clock needs these too.
            "fitted": digest(whole.time_limit, target, whole.workers.count),
            "target": target,
            "limit": job.budget.time_limit,
            "starts": self._starts_digest(job, limits),
            "can_prove": self._can_prove,
        }
        if saved is None:
            yield self._leg_of(job, method, job.budget)
            return
        leg, earlier, limit = saved.leg, saved.standing, job.budget.time_limit
        blank = whole.leg(None)  # A leg's clock has only the time of this call at first.
        whole.clock.set(whole.clock.elapsed + saved.elapsed)
        self._saves.due += saved.elapsed
        left, reason = None if limit is None else limit - saved.elapsed, self._ending(saved, job)
        if len(earlier.best) and (reason or (left is not None and left <= 0)):
            self._leg = leg | {name: self._leg[name] for name in ("starts", "can_prove")}
            yield self._shown(self._with_answers(job, saved, repeats=False), earlier, reason)
            return
        is_same = self._is_vouched and leg.get("same") == self._leg["same"]
        is_same &= earlier.stop_reason != "completed"
        fits_clock, number = bool(leg.get("fits_clock")), int(leg.get("number", 0))
        repeats = is_same and not (fits_clock or number or (job.instance.box and limit))
        job = self._with_answers(job, saved, repeats)
        # Going back to a snapshot would forget the calls that were made after it.
        is_same &= repeats or job.allowance.calls is None
        if saved.snapshot and is_same and (not fits_clock or leg["fitted"] == self._leg["fitted"]):
            seconds = leg["seconds"] if fits_clock else saved.elapsed
            self._leg |= {"number": number, "limit": leg["limit"] if fits_clock else limit}
            snapshot = saved.snapshot._replace(seconds=seconds)
            yield self._leg_of(job, method, blank.leg(self._leg["limit"]), snapshot)
        budget = blank.leg(None if left is None else max(left, math.ulp(1)))
        number = 0 if repeats or not len(earlier.best) else number + 1
        self._leg |= {"number": number, "limit": budget.time_limit}
        if number:
            job = replace(
                job, starts=self._starts(job, earlier), seed=derived_seed(job.seed, number)
            )
        yield self._leg_of(job, method, budget)._replace(goes_on=number > 0)

    def _starts_digest(self, job: Job, limits: Any) -> str | None:
        """Return the start states' digest. Refuse other ones, which a resumed run cannot use."""
        given = None if job.starts is None else digest(job.starts)
        if (saved := self._saved) is None:
            return given
        # Files of 0.2.0 have the start states only within the digest "same".
        is_repeated = saved.leg.get("same") == digest(saved.build, job.starts, limits)
        before: str | None = saved.leg.get("starts", given if is_repeated else None)
        if given not in (None, before):
            raise InputError(
                printable(
                    f"{self._path}: it was saved by a run with other initial_states. Leave them "
                    "out to carry on, or use another file."
                )
            )
        return before

    def _leg_of(
        self, job: Job, method: Method, budget: Budget, snapshot: SavedState | None = None
    ) -> Leg:
        self._budget, self._snapshot, job = budget, snapshot, replace(job, budget=budget)
        earlier = None if self._saved is None else self._saved.standing
        return Leg(job, method, snapshot, earlier, can_prove=self._can_prove)

    def _with_answers(self, job: Job, saved: Saved, repeats: bool) -> Job:
        """Give the job the saved answers, so that a black box is never asked for them again."""
        if not job.instance.box:
            return job
        answers, given = None, job.allowance
        if saved.answers:
            answers = Answers(self._bits(saved.questions), np.array(saved.answers, object))
        if repeats:
            return replace(job, allowance=given._replace(prepaid=answers))
        if answers and given.known:
            answers = Answers(*map(np.concatenate, zip(given.known, answers, strict=True)))
        return replace(
            job, allowance=given._replace(known=answers or given.known, spent=saved.calls)
        )

    def _ending(self, saved: Saved, job: Job) -> StopReason | None:
        """Return why the saved run is over for this call too, if it is."""
        limit = self._session.budget.time_limit
        reason = saved.standing.stop_reason
        target = job.target_energy
        # The trace's best energy is infinite while no state is feasible.
        energy = saved.standing.energy if saved.standing.points[-1, -1] < math.inf else None
        is_met = target is not None and energy is not None and energy <= target
        if is_met and (reason == "target" or saved.leg.get("target") != target):
            return "target"
        if reason is not None and saved.calls >= (job.allowance.calls or math.inf):
            return reason if reason == "completed" else "max_evaluations"
        if reason == "completed" and self._is_vouched:
            extended = limit is not None and saved.time_limit is None and limit > saved.elapsed
            facts = saved.standing.facts
            if facts.get("proven_optimal") or facts.get("proven_infeasible") or not extended:
                return "completed"
        ran_out = saved.time_limit or 0 if reason == "time_limit" else 0
        return "time_limit" if limit is not None and limit <= max(saved.elapsed, ran_out) else None

    def _bits(self, states: Array) -> Array:
        return self._session.subspace.to_bits(states)

    def _starts(self, job: Job, earlier: Standing) -> Array:
        """Return the saved reads, with the best state in place of the last if it is missing."""
        best, reads = earlier.best[:1], earlier.reads
        if not (reads == best).all(axis=1).any():
            reads = np.concatenate([best, reads[:-1]])
        return self._bits(repeated(reads, job.num_reads or len(reads)))

    def _shown(self, job: Job, earlier: Standing, reason: StopReason | None) -> Leg:
        self._budget, states = None, self._starts(job, earlier)
        if earlier.stop_reason is not None and len(earlier.reads):
            states = self._bits(earlier.reads)
        shown = _Shown(states, self._bits(earlier.best[:1])[0], earlier)
        return Leg(job, shown, None, earlier, goes_on=True, ended=reason)

    @property
    def is_due(self) -> bool:
        return self._session.budget.clock.elapsed >= self._saves.due

    def note_state(self, layout: list[Any], parts: Sequence[Stateful]) -> None:
        """Take a snapshot between two steps, if one is due. A save stores the latest."""
        clock = self._session.budget.clock
        if (began := clock.elapsed) >= self._snapshots.due:
            self._snapshot = SavedState(layout, [part.state() for part in parts])
            self._snapshots.record(began, clock.elapsed)

    @property
    def most_reads(self) -> int:
        """The number of reads that a save on the way should have."""
        fits_clock = self._budget is not None and self._budget.fits_clock
        return fits_clock * max(Settings.most_values // max(self._problem.n, 1), 1)

    def save(self, standing: Standing, job: Job, began: float) -> None:
        """Write the file, or warn once. The run `began` to gather its standing at this time."""
        whole, budget, leg = self._session.budget, self._budget, self._leg
        if budget is not None:
            leg |= {"fits_clock": budget.fits_clock, "seconds": budget.clock.elapsed}
        digests, questions, answers = [self._digest], standing.best[:0], []
        if job.instance.box:
            # It may keep notes of its calls, and be given again in this process.
            digests += [problem_digest(self._problem)] if standing.stop_reason else []
            rows, energies = job.oracle.answers(with_prepaid=True)
            questions, answers = self._session.subspace.to_states(rows), energies.tolist()
        is_over = standing.stop_reason == "completed"
        saved = Saved(
            problem=outline(self._problem),
            digests=digests,
            build=build(),
            call=self._call,
            time_limit=whole.time_limit,
            elapsed=whole.clock.elapsed,
            leg=leg,
            standing=standing,
            snapshot=None if is_over else self._snapshot,
            questions=questions,
            answers=answers,
            calls=job.oracle.calls if job.instance.box else 0,
        )
        try:
            write_saved(saved, self._path)
        except InputError as error:
            # A full disk must not cost the run too.
            if not self._warned:
                self._warned = True
                warnings.warn(f"{error} The run goes on.", RuntimeWarning, stacklevel=2)
        self._saves.record(began, whole.clock.elapsed)
