"""What HiGHS does beside a search: the linear relaxation, for a bound and for prices; branch and
bound on the whole program; and adaptive large neighbourhood search (Hendel, 2022).
If the program is infeasible, it looks for the cause."""

import math
import queue
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Array
from ..exact.highs import Answer, Highs, Task
from ..lowering.program import Program
from ..runtime.clock import Clock
from .neighbourhoods import NEIGHBOURHOODS, Outlook, core


class Settings:
    # Of the time limit: the most for the relaxation, and what a subproblem has.
    relaxation_share, share = 0.4, 0.07
    # If the relaxation takes more than this share, branch and bound would not get past its root.
    root_share = 0.15
    # A subproblem gets at least and at first at most this many seconds.
    least_seconds, most_seconds = 0.1, 2.0
    # A subproblem that finds nothing adds this share to the time of the next ones.
    patience = 0.04
    # The first subproblem has this many columns, and for each that the relaxation splits, two more
    # in a core and this many otherwise.
    first_size, first_share = 40, 0.25
    # The next one is this much larger if it was solved in a tenth of its time, solved, or not.
    resizing = 1.8, 1.2, 0.75
    # The chance of a neighbourhood follows its improvements for each second, plus this many.
    benefit_of_doubt, memory = 0.3, 0.9
    # A neighbourhood is chosen among this many columns of least reduced cost, which is quick.
    most_considered = 20_000
    # Relative to the energy: by how much the solver's bound may be off.
    tolerance = 1e-9


@dataclass
class _Neighbourhood:
    order: Callable[[Outlook], Array]
    size: float = Settings.first_size
    successes: float = 0.0
    seconds: float = 0.0


class _Errand(NamedTuple):
    solver: Highs
    kind: Literal["relaxation", "whole", "part", "rest", "conflict"]
    """The "rest" is a part with all the columns that reduced costs leave in doubt."""
    began: float
    seconds: float
    energy: float
    """That of the incumbent when it began."""
    neighbourhood: _Neighbourhood | None = None


class Programming:
    """It never blocks unless asked to wait. `bound` is infinite if nothing is feasible."""

    def __init__(self, program: Program, rows: int, limit: float, seed: int) -> None:
        """The first `rows` rows may be blamed for infeasibility."""
        self._program, self.limit, self._clock = program, limit, Clock()
        self._generator, self._step = np.random.default_rng(seed), program.step
        self._answers: queue.SimpleQueue[tuple[_Errand, Answer]] = queue.SimpleQueue()
        self._solvers, self._busy = list[Highs](), dict[Highs, _Errand]()
        self._plan: list[Literal["relaxation", "whole", "conflict"]] = ["relaxation", "whole"]
        self.relaxation: Answer | None = None
        self._neighbourhoods = [_Neighbourhood(order) for order in NEIGHBOURHOODS]
        self._seconds = min(
            max(Settings.share * limit, Settings.least_seconds), Settings.most_seconds
        )
        self._is_trusted = program.is_well_scaled
        self.bound = self._lowest = -math.inf
        self._found = self._hinted = math.inf
        self._is_relaxed = self._has_core = False
        self.conflict, self.has_failed = np.arange(rows), False

    @property
    def busy(self) -> int:
        return len(self._busy)

    def is_useful(self, energy: float) -> bool:
        """Whether it has more to do, given the energy of the best feasible state."""
        if self.has_failed or (energy < math.inf and not self._program.is_complete):
            return False
        if self.bound == math.inf:
            return bool(self._plan) or any(e.kind == "conflict" for e in self._busy.values())
        return not self.is_met(energy, self._lowest)

    def is_met(self, energy: float, bound: float) -> bool:
        gap = 0 if self._step else 2 * Settings.tolerance * abs(energy)
        return energy < math.inf and energy <= bound + gap

    def launch(self, count: int, best: Callable[[], Array], energy: float, seconds: float) -> None:
        """Keep `count` processes at work, on tasks of at most so many seconds."""
        for errand in self._busy.values():
            if errand.kind == "whole" and energy < min(self._hinted, errand.energy):
                self._hinted = energy
                errand.solver.hint(self._program.extended(best()))
        while not self.has_failed and (
            bool(self._plan) if self.bound == math.inf else self.busy < count
        ):
            try:
                idle = [solver for solver in self._solvers if solver not in self._busy]
                self._solvers += [] if idle else [Highs(self._answers)]
            except OSError:  # Some platforms allow no child processes.
                self.has_failed = True
                return
            solver = (idle or self._solvers)[-1]
            incumbent = self._program.extended(best()) if energy < math.inf else None
            self._busy[solver], make = self._errand(solver, incumbent, energy, seconds)
            solver.submit(self._busy[solver], make)

    def _errand(
        self, solver: Highs, incumbent: Array | None, energy: float, most: float
    ) -> tuple[_Errand, Callable[[], Task]]:
        kind, chosen = self._plan.pop(0) if self._plan else "part", None
        # The cutoff lets the incumbent in, as a start, and HiGHS finds the step for itself.
        cutoff = energy + Settings.tolerance * abs(energy) + self._step / 2
        seed = int(self._generator.integers(2**31))
        task = Task(self._program, most, start=incumbent, cutoff=cutoff, seed=seed)
        if kind == "relaxation":
            task = Task(self._program, min(Settings.relaxation_share * self.limit, most), True)
        elif kind == "conflict":
            task = Task(
                self._program.without_objective(), most, self._is_relaxed, suspects=self.conflict
            )
        elif kind == "part" and self._program.is_complete and (chosen := self._choose(incumbent)):
            task = task._replace(seconds=min(self._seconds * (1 + 3 * (incumbent is None)), most))
            columns = self._doubtful(energy)
            chosen.size = min(chosen.size, max(len(columns), 1))
            kind = "rest" if chosen.size >= len(columns) else kind
            errand = _Errand(solver, kind, self._clock.elapsed, task.seconds, energy, chosen)
            return errand, partial(self._subproblem, task, chosen, columns, self.relaxation)
        elif kind == "part":
            kind = "whole"
        return _Errand(solver, kind, self._clock.elapsed, task.seconds, energy), lambda: task

    def _choose(self, incumbent: Array | None) -> _Neighbourhood | None:
        relaxed, busy = self.relaxation is not None, [e.neighbourhood for e in self._busy.values()]
        options = [
            each
            for each in self._neighbourhoods
            if (incumbent is not None if each.order is not core else relaxed)
            and not (each.order is core and each in busy)
        ]
        if not options:
            return None
        if options[0].order is core and not self._has_core:
            return options[0]  # It grows until it has a state, which is often the best by far.
        rates = [
            (Settings.benefit_of_doubt + o.successes) / (o.seconds + self._seconds / 10)
            for o in options
        ]
        return options[int(np.argmax(rates * self._generator.lognormal(0, 0.3, len(rates))))]

    def _doubtful(self, energy: float) -> Array:
        """The variables that reduced costs do not fix in all states as good as the incumbent."""
        program, relaxation = self._program, self.relaxation
        is_free = program.lower < program.upper
        if relaxation is not None and relaxation.prices is not None:
            gap = energy - relaxation.bound
            is_free &= np.abs(relaxation.prices) <= gap + 1e-6 * (1 + abs(energy))
        return np.flatnonzero(is_free[: program.n])

    def _subproblem(
        self, task: Task, chosen: _Neighbourhood, columns: Array, relaxation: Answer | None
    ) -> Task:
        program, incumbent = self._program, task.start
        relaxed = incumbent if relaxation is None else relaxation.values
        assert relaxed is not None
        base = np.rint(relaxed) if incumbent is None or chosen.order is core else incumbent
        if chosen.size < len(columns):
            prices = (
                0 * base if relaxation is None or relaxation.prices is None else relaxation.prices
            )
            doubts = np.where(base == np.rint(relaxed), np.abs(prices), -1)[columns]
            most = int(max(Settings.most_considered, 4 * chosen.size))
            columns = (
                columns[np.argsort(doubts)[:most]]
                if chosen.order is not core and relaxation
                else columns
            )
            seen = Outlook.of(program, columns, (base, relaxed, prices), task.seed)
            order = np.lexsort((seen.generator.random(len(columns)), chosen.order(seen)))
            columns = np.sort(columns[order[: int(chosen.size)]])
        free = np.append(columns, np.arange(program.n, len(base)))
        fits = incumbent is not None and np.delete(incumbent == base, free).all()
        return task._replace(free=free, base=base, start=incumbent if fits else None)

    def collect(self, wait: float = 0.0) -> Iterator[Array]:
        """The states that have come in, after up to `wait` seconds for the first answer."""
        with suppress(queue.Empty):
            while True:
                (errand, answer), wait = self._answers.get(wait > 0, wait or None), 0
                if answer.conflict is not None:
                    self.conflict = answer.conflict
                if answer.values is not None:
                    state, program = np.rint(answer.values), self._program
                    if errand.kind == "part":
                        self._found = min(self._found, program.offset + program.costs @ state)
                    yield np.clip(state, program.lower, program.upper)[: program.n].astype(np.int32)
                if answer.is_solved is not None:
                    del self._busy[errand.solver]
                    self._learn(errand, answer)

    def _learn(self, errand: _Errand, answer: Answer) -> None:
        self.has_failed |= answer.error is not None
        if errand.kind in ("relaxation", "whole", "rest"):
            self._raise_bound(answer.bound, errand.kind == "relaxation")
        if errand.kind == "relaxation" and answer.values is not None and answer.is_solved:
            self.relaxation, split = answer, np.abs(answer.values - np.rint(answer.values)) > 1e-6
            for each in self._neighbourhoods:
                count = int(split[: self._program.n].sum())
                each.size = Settings.first_size + count * (
                    2 if each.order is core else Settings.first_share
                )
        seconds = self._clock.elapsed - errand.began
        if (
            errand.kind == "relaxation"
            and seconds > Settings.root_share * self.limit + Settings.least_seconds
            and "whole" in self._plan
        ):
            self._plan.remove("whole")
        if (own := errand.neighbourhood) is None:
            return
        is_better = self._found < errand.energy - Settings.tolerance * abs(self._found)
        own.successes = Settings.memory * own.successes + is_better
        self._has_core |= own.order is core and (is_better or not answer.is_solved)
        own.seconds = Settings.memory * own.seconds + seconds
        quick = answer.seconds < errand.seconds / 10
        own.size *= Settings.resizing[(0 if quick else 1) if answer.is_solved else 2]
        own.size = max(own.size, 8)
        if not is_better:
            self._seconds += Settings.patience * seconds

    def _raise_bound(self, bound: float, is_relaxed: bool) -> None:
        if bound < math.inf and not self._program.is_complete:
            return
        if math.isfinite(bound):
            bound -= Settings.tolerance * abs(bound)
            if step := self._step:
                offset = self._program.offset
                bound = offset + step * math.ceil((bound - offset) / step - 1e-6)
        if bound == math.inf > self.bound and self._is_trusted:
            self._plan, self._is_relaxed = ["conflict"], is_relaxed
        self.has_failed |= bound == math.inf and not self._is_trusted
        self._lowest = max(self._lowest, bound)
        self.bound = self._lowest if self._is_trusted else self.bound

    def close(self) -> None:
        while self._solvers:
            self._solvers.pop().close()
        self._busy, self._answers = {}, queue.SimpleQueue()
