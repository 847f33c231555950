"""What HiGHS does beside a search: the linear relaxation, branch and bound on the whole program,
and subproblems. If the program is infeasible, it looks for the cause."""

import math
import queue
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Array
from ..problem.verdict import Conflict
from ..runtime.clock import Clock
from .certificates import refutes, safe_bound
from .highs import Answer, Highs, Task
from .paths import with_paths
from .program import Program
from .subproblems import Subproblem, Subproblems

Kind = Literal["relaxation", "whole", "part", "conflict"]


class Settings:
    # Of the time limit: the most for the relaxation. If it takes more than the second share and
    # the start of a process, branch and bound would not get past its root.
    relaxation_share, root_share, start_seconds = 0.4, 0.15, 0.2
    # On trial, HiGHS looks only for a feasible state if the relaxation takes more than this share.
    trial_share = 0.1
    # With path inequalities, the relaxation is most of the work.
    tight_share = 0.75
    # Relative to the energy without its constant: by how much the solver's bound may be off.
    tolerance = 1e-9
    # It may also have gained what this much of the dearest column costs, by overstepping rows.
    real_slip = 2e-6
    # Without a time limit, branch and bound of a program with amounts has so many nodes.
    untimed_nodes = 5000


class _Errand(NamedTuple):
    solver: Highs
    kind: Kind
    began: float
    energy: float
    """The energy of the best state when the errand began."""
    part: Subproblem | None


class Programming:
    """Tasks for HiGHS, and what is known from their answers. It blocks only if asked to wait.

    What the relaxation shows is checked against the program. What branch and bound claims cannot
    be, so it counts only on a well-scaled program, and only until a state contradicts it.
    """

    def __init__(
        self, program: Program, rows: int, limit: float, seed: int, is_on_trial: bool = False
    ) -> None:
        """Plan the work on a program, whose first `rows` rows may be blamed for infeasibility."""
        self._is_on_trial, self._is_too_slow = is_on_trial, False
        self._has_real, self.is_unbounded = bool(np.any(program.is_real)), False
        self._dearest = float(np.abs(program.costs).max(initial=0))
        self.error: str | None = None
        self._strong = with_paths(program) if program.is_amount.any() else program
        self._program, self.limit, self._clock = program, limit, Clock()
        self._generator, self._step = np.random.default_rng(seed), program.step
        self._answers: queue.SimpleQueue[tuple[_Errand, Answer]] = queue.SimpleQueue()
        self._solvers, self._busy = list[Highs](), dict[Highs, _Errand]()
        self._plan: list[Kind] = ["relaxation", "whole"]
        # Branching on wide integers is slow, so a first search rounds them afterwards.
        self._is_loose = bool((program.is_amount & ~np.array(program.is_real)).any())
        if is_on_trial:  # Where the relaxation is tight, its core soon gives the optimum.
            self._plan[1:1] = "part", "part"
        self.subproblems = Subproblems(program, limit, self._generator)
        self._is_trusted, self._is_relaxed, self._has_failed = program.is_well_scaled, False, False
        self._proven, self._claimed = -math.inf, -math.inf
        self._found, self._hinted = math.inf, math.inf
        self._rows, self.conflict = rows, Conflict(tuple(range(rows)), is_finished=False)
        self._is_narrowed = True
        """Whether `conflict` is the last one that HiGHS has sent."""

    def bound(self, energy: float) -> float:
        """Return the lower bound that can be vouched for, given the best feasible energy.

        It is that energy if no state is lower, and infinite if no state is feasible.
        """
        self._is_trusted &= energy + self._error(energy) >= self._claimed
        bound = max(self._proven, self._claimed if self._is_trusted else -math.inf)
        return energy if self._meets(energy, bound) else bound

    def _error(self, energy: float) -> float:
        slip = Settings.real_slip * min(self._dearest, abs(energy) + 1) if self._has_real else 0
        return Settings.tolerance * abs(energy - self._program.offset) + slip

    def _meets(self, energy: float, bound: float) -> bool:
        slack = 0 if self._step else 2 * self._error(energy)
        return energy < math.inf and energy <= bound + slack

    def is_useful(self, energy: float) -> bool:
        """Tell whether HiGHS has more to do, given the energy of the best feasible state."""
        only_feasibility = self._is_too_slow or not self._program.is_complete
        is_spent = self.limit == math.inf and not (self._plan or self._busy)
        if self._has_failed or is_spent or (energy < math.inf and only_feasibility):
            return False
        if self._claimed == math.inf:
            return "conflict" in (*self._plan, *(errand.kind for errand in self._busy.values()))
        return not self._meets(energy, self._claimed)

    def launch(self, count: int, best: Callable[[], Array], energy: float, seconds: float) -> None:
        """Keep `count` processes at work, on tasks of at most so many seconds."""
        for errand in self._busy.values():
            if errand.kind == "whole" and energy < min(self._hinted, errand.energy):
                self._hinted = energy
                errand.solver.hint(self._program.extended(best()))
        while count and (self._plan if self._claimed == math.inf else len(self._busy) < count):
            if (solver := self._idle_solver()) is None:
                return
            start = self._program.extended(best()) if energy < math.inf else None
            self._begin(solver, start, energy, seconds)

    def _idle_solver(self) -> Highs | None:
        try:
            if len(self._solvers) == len(self._busy):
                self._solvers.append(Highs(self._answers))
        except OSError as error:  # Some platforms allow no child processes.
            self._has_failed, self.error = True, str(error)
        return next((solver for solver in self._solvers if solver not in self._busy), None)

    def _begin(self, solver: Highs, start: Array | None, energy: float, seconds: float) -> None:
        program, kind = self._program, self._plan.pop(0) if self._plan else "part"
        # The cutoff lets the start in, and HiGHS finds the step for itself.
        cutoff = energy + self._error(energy) + self._step / 2
        seed = self._generator.integers(2**31)
        task, part = Task(program, seconds, start=start, cutoff=cutoff, seed=int(seed)), None
        task = task._replace(nodes=Settings.untimed_nodes * (self.limit == math.inf))
        if kind == "relaxation":
            share = Settings.trial_share if self._is_on_trial else Settings.relaxation_share
            cuts = len(self._strong.floors) - len(program.floors)
            share = Settings.tight_share if cuts else share
            task = Task(self._strong, min(share * self.limit, seconds), True, cuts=cuts)
        elif kind == "conflict":
            suspects = np.array(self.conflict.rows)
            task = Task(program.without_objective(), seconds, self._is_relaxed, suspects=suspects)
        elif kind == "whole":
            task = task._replace(is_loose=self._is_loose)
        elif kind == "part":
            part = self.subproblems.next(task) if program.is_complete else None
            kind = "whole" if part is None else kind
        errand = self._busy[solver] = _Errand(solver, kind, self._clock.elapsed, energy, part)
        solver.submit(errand, part.make if part else lambda: task)

    def collect(self, wait: float = 0.0) -> Iterator[Array]:
        """Yield the states that have come in, after up to `wait` seconds for the first answer."""
        program = self._program
        with suppress(queue.Empty):
            while True:
                (errand, answer), wait = self._answers.get(wait > 0, wait or None), 0
                if errand.kind == "conflict":
                    self._narrow(answer)
                if answer.values is not None:
                    state = program.rounded(answer.values)
                    if errand.kind == "whole" and np.abs(state - answer.values).max() > 1e-5:
                        self.subproblems.unrounded = answer.values
                    if errand.part:
                        self._found = min(self._found, program.offset + program.costs @ state)
                    yield state[: program.n].astype(np.float64 if self._has_real else np.int32)
                if answer.is_solved is not None:
                    del self._busy[errand.solver]
                    self._learn(errand, answer)
                elif errand.kind == "whole" and answer.bound > self._claimed:
                    self._claimed = max(self._claimed, self._rounded(answer.bound, is_safe=False))

    def _narrow(self, answer: Answer) -> None:
        """Take in a smaller conflict, or the news that the last one cannot be made smaller."""
        program = self._program
        if answer.conflict is not None:
            kept = np.append(answer.conflict, np.arange(self._rows, len(program.floors)))
            self._is_narrowed = self._is_trusted or refutes(program, answer.multipliers, kept)
            if self._is_narrowed:
                self.conflict = Conflict(tuple(answer.conflict.tolist()), is_finished=False)
        elif answer.is_solved and self._is_narrowed:
            self.conflict = self.conflict._replace(is_finished=True)

    def _learn(self, errand: _Errand, answer: Answer) -> None:
        program, seconds, part = self._program, self._clock.elapsed - errand.began, errand.part
        self.error, self.is_unbounded = (
            answer.error or self.error,
            answer.is_unbounded or self.is_unbounded,
        )
        self._has_failed |= answer.error is not None or answer.is_unbounded
        # A solution of some of the rows has been offered. Asking again would give the same.
        self._has_failed |= (
            errand.kind == "whole" and not program.is_complete and answer.values is not None
        )
        if errand.kind == "whole" and self._is_loose and answer.is_solved:
            self._is_loose, self._plan = False, self._plan or ["whole"]
        if part is not None:
            is_better = self._found + self._error(self._found) < errand.energy
            self.subproblems.learn(part.neighbourhood, answer, seconds, is_better)
        if errand.kind == "relaxation":
            self._learn_relaxation(answer)
            self._is_too_slow = self._is_on_trial and self._proven == -math.inf
            if seconds > Settings.root_share * self.limit + Settings.start_seconds:
                self._plan = [kind for kind in self._plan if kind == "conflict"]
        elif (part is None or part.is_all) and answer.bound > self._claimed:
            self._claimed = max(self._claimed, self._rounded(answer.bound, is_safe=False))
            if self._claimed == math.inf:
                self._plan = ["conflict"] if self._is_trusted else []

    def _learn_relaxation(self, answer: Answer) -> None:
        if answer.values is not None and answer.prices is not None:
            assert answer.multipliers is not None
            self.subproblems.follow(answer.values, answer.prices, self._strong is not self._program)
            bound = safe_bound(self._strong, answer.multipliers)
            self._proven = self._rounded(bound, is_safe=True)
            if self._has_real:  # Rounding spoils that bound wherever a column has no end.
                self._claimed = max(self._claimed, self._rounded(answer.bound, is_safe=False))
        elif refutes(self._strong, answer.multipliers):
            self._proven, self._plan = math.inf, ["conflict"]
            self._is_relaxed = self._strong is self._program
        self._claimed = max(self._claimed, self._proven)

    def _rounded(self, bound: float, is_safe: bool) -> float:
        """Lower a bound by its possible error, and raise it to the next energy a state can have."""
        if bound == math.inf or not self._program.is_complete:
            return bound if bound == math.inf else -math.inf
        bound, offset = bound if is_safe else bound - self._error(bound), self._program.offset
        if self._step and bound > -math.inf:
            return offset + self._step * math.ceil((bound - offset) / self._step - 1e-6)
        return bound

    def close(self) -> None:
        while self._solvers:
            self._solvers.pop().close()
