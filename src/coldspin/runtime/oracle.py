"""Scoring whole states one by one, for black boxes and for methods that need no terms."""

import math
import time
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..analysis.instance import Instance
from ..analysis.space import Space
from ..arrays import Array
from ..errors import InputError
from ..problem.blackbox import answers_of
from .budget import Budget, Pace
from .remote import Remote
from .state import State, Stateful
from .workers import even_ranges

UNSCORED = 1e301
"""The score of a state on which the function failed, which no function may return. Infeasible
states rank above it, by how far out they are."""


class Settings:
    # Recent answers are remembered in this much memory, of which an entry takes 200 bytes or so.
    memory_bytes, entry_bytes = 2**25, 200
    # A batch that takes fewer seconds is done before an executor would answer.
    worth_a_trip = 0.02
    # Repairs after a flip: enough to swap two rows of a permutation.
    repair_flips = 3
    # A probe of a shorter run than this many calls would see too few gaps to set a temperature.
    least_plan = 64


class Answers(NamedTuple):
    """States as methods hold them, and the function's energy at each: infinite if it failed."""

    rows: Array
    energies: Array


class Allowance(NamedTuple):
    """The most calls that a run may make, and the answers that it has for nothing."""

    calls: int | None = None
    known: Answers | None = None
    prepaid: Answers | None = None
    """Answers from before a break. They count as calls again, so the run goes as it did then."""
    spent: int = 0
    """The calls that earlier legs of the run have made."""
    listener: Callable[[Array, Array], None] | None = None
    """A function that is told of each answer."""
    needs_all: bool = False
    """Whether every answer has to be remembered, as the best of them are the solutions."""


def _evaluate(fixed: Any, rows: Array) -> tuple[list[Any], float, BaseException | None]:
    """Return the answers, their seconds, and any exception, which must not lose earlier answers."""
    box, energies, failure, began = fixed[0], [], None, time.perf_counter()
    try:
        if box.user.vectorized:
            energies = box.evaluate(rows).tolist()
        else:
            for row in rows:
                energies.append(box.of_bits(row))
    except (Exception, KeyboardInterrupt) as error:
        failure = error
    return energies, time.perf_counter() - began, failure


class Oracle(Stateful):
    """A scorer of states that keeps the best. One evaluation may be slow, so each can be the last.

    It never asks about an infeasible state, nor twice about a recent one.
    """

    saved = "calls", "best", "_best_score", "generator", "_planned", "_failure"

    def __init__(
        self,
        instance: Instance,
        budget: Budget,
        target: float | None,
        seed: int,
        allowance: Allowance = Allowance(),  # noqa: B008
    ) -> None:
        self._instance, self._model = instance, instance.model
        self._box: Any = instance.box
        if instance.box is not None:
            self._call, self._energy_of = instance.box.user.caller(), instance.box.user.energy_of
        self._is_constrained = instance.is_constrained
        self._budget, self.target = budget, -math.inf if target is None else target
        self.space, self.generator = Space(instance), np.random.default_rng(seed)
        workers = budget.workers
        self._remote = workers if instance.box and isinstance(workers, Remote) else None
        self.is_vectorized = instance.box is None or instance.box.user.vectorized
        self.takes_rows = self.is_vectorized or self._remote is not None
        self.calls, self.most_calls = allowance.spent, allowance.calls or math.inf
        self._planned = self.most_calls
        self.is_free = not (
            allowance.calls or allowance.needs_all or self._remote or self._is_constrained
        )
        """Whether a search may call the function by itself, on any state and any thread."""
        self.remembers = not self.is_vectorized or self._remote is not None or any(allowance[:3])
        """Whether answers are kept. That only slows a vectorised function, unless calls count."""
        self._memory: dict[bytes, Any] = {}
        self._failure: str | None = None
        self._listener, self._prepaid = allowance.listener, dict[bytes, Any]()
        if (paid := allowance.prepaid) is not None:
            self._prepaid.update(
                zip(map(np.ndarray.tobytes, paid.rows), paid.energies.tolist(), strict=True)
            )
        self._first_paid = 0 if allowance.known is None else len(allowance.known.rows)
        self._pace = Pace(workers.latency)
        self.best, self._best_score = np.zeros(instance.n, self.space.dtype), math.inf
        self._room = max(Settings.memory_bytes // (self.best.nbytes + Settings.entry_bytes), 16)
        if (known := allowance.known) is not None:
            self._room += 2 * len(known.rows)
            self._remember(known.rows, known.energies.tolist())

    @property
    def best_energy(self) -> float:
        return self._best_score if self._best_score < UNSCORED else math.inf

    @property
    def has_only_failed(self) -> bool:
        return self._best_score == UNSCORED

    def no_answer(self) -> InputError:
        first = f"{self._failure}. " if self._failure else ""
        return InputError(f"{first}The function gave no finite value for any state that was tried.")

    def _noted(self, rows: Array, energies: Any) -> Any:
        """Note the first failure, and return the energies with every kind of it as infinity."""
        is_array = isinstance(energies, np.ndarray) and energies.dtype != object
        if np.isfinite(energies).all() if is_array else all(map(math.isfinite, energies)):
            return energies
        found = energies.copy()
        for k in np.flatnonzero(~np.isfinite(np.asarray(energies, float))):
            if self._failure is None and self._box is not None:
                self._failure = self._box.failure(rows[k], energies[k])
            found[k] = math.inf
        return found

    @property
    def calls_left(self) -> float:
        return self.most_calls - self.calls

    @property
    def parallel_calls(self) -> int:
        """The number of states that are best asked about together."""
        return 1 if self._remote is None else self._remote.count

    def plan(self, calls: int) -> None:
        """Say how many calls the method will make, so that a probe takes only its share."""
        self._planned = min(self._planned, max(calls, Settings.least_plan))

    def is_done(self, share: float = 1) -> bool:
        """Tell whether the target is met, or this share of the time or of the calls is spent."""
        is_spent = self.calls >= self.allowed(share) or self._budget.has_spent(share)
        return self.best_energy <= self.target or is_spent

    def spent(self, share: float) -> float:
        """Return how much of this share of the calls or of the time is spent."""
        limit = self._budget.time_limit or math.inf
        return max(self.calls / self.allowed(share), self.elapsed / (share * limit))

    def allowed(self, share: float) -> float:
        """Return the count of calls at which this share of them is spent."""
        return self.most_calls if share == 1 else min(share * self._planned, self.most_calls)

    @property
    def elapsed(self) -> float:
        return self._budget.clock.elapsed

    def knows(self, row: Array) -> bool:
        return row.tobytes() in self._memory

    def restore(self, state: State) -> None:
        """Restore the state, and remember the prepaid answers that the run had by then."""
        super().restore(state)
        self._memory.update(islice(self._prepaid.items(), self._first_paid + self.calls))

    def answers(self, with_prepaid: bool = False) -> Answers:
        """Return all the answers that it remembers, oldest first."""
        memory = self._prepaid | self._memory if with_prepaid else self._memory
        rows = np.frombuffer(b"".join(memory), self.space.dtype)
        energies = answers_of(list(memory.values()))
        return Answers(rows.reshape(len(energies), self.space.n).copy(), energies)

    def repair(self, bits: Array, flipped: int | None = None) -> None:
        """Mend the constraints after one unit has `flipped`, or after any change."""
        if self._instance.is_constrained:
            most = len(bits) if flipped is None else Settings.repair_flips
            self.space.repair(bits, self.generator, most, flipped)

    def ranks(self, rows: Array) -> Array:
        """Return 0 for each feasible state, and a score above `UNSCORED` for the others."""
        if not self._instance.is_constrained:
            return np.zeros(len(rows))
        distances = self._instance.distances(rows)
        return np.where(distances > 0, UNSCORED * (1 + np.minimum(distances, 1e6)), 0)

    def score(self, bits: Array, values: Array | None = None) -> float:
        """Return one state's energy or rank. The oracle must neither take rows nor be done.

        The `values` that the function gets for it, if given, save converting the state.
        """
        if self._is_constrained and (score := self.ranks(bits[None]).item()):
            energy = None
        elif (score := self._memory.get(key := bits.tobytes())) is None:
            self.calls += 1
            if self._prepaid and key in self._prepaid:
                energy = self._prepaid[key]
            elif values is None:
                energy = self._box.of_bits(bits)
            else:
                energy = self._energy_of(self._call(values), bits)
            if not -UNSCORED < energy < UNSCORED:
                energy = self._noted(bits[None], [energy])[0]
            if len(self._memory) > self._room:
                self._make_room()
            self._memory[key], score = energy, energy if energy < UNSCORED else UNSCORED
        else:
            energy, score = None, score if score < UNSCORED else UNSCORED
        if score < self._best_score:
            self.best, self._best_score = bits.copy(), score
        if self._listener is not None and energy is not None:
            self._listener(bits[None], np.array([energy]))
        return score

    def scores(self, rows: Array) -> Array:
        """Return the scores of all rows or, once the oracle is done, of the first ones."""
        if not self.remembers:
            return self._score_batch(rows)
        found: list[Any] = []
        while len(found) < len(rows) and self.calls_left > 0 and not (found and self.is_done()):
            if not self.takes_rows:
                found.append(self.score(rows[len(found)]))
                continue
            size = int(min(len(rows), self.calls_left))
            if remote := self._remote:
                size = min(size, remote.count * max(int(remote.latency / self._pace.seconds), 1))
            found += self._score_batch(rows[len(found) : len(found) + size]).tolist()
        return np.array(found, object)

    def _score_batch(self, rows: Array) -> Array:
        if not self._instance.is_constrained:
            scores = self.energies(rows, self._remote)
        else:
            scores = self.ranks(rows).astype(object)
            scores[scores == 0] = self.energies(rows[scores == 0], self._remote)
        self._keep_best(rows, scores := _as_scores(scores))
        return scores

    def _keep_best(self, rows: Array, scores: Array) -> None:
        if len(rows) and scores[lowest := scores.argmin()] < self._best_score:
            self.best, self._best_score = rows[lowest].copy(), scores[[lowest]].item()

    def close(self) -> None:
        """Allow no more calls."""
        self.most_calls, self.remembers = self.calls, True
        self._memory.setdefault(self.best.tobytes(), self._best_score)

    def affordable(self, rows: Array) -> Array:
        """Put the best state in place of the rows that no calls are left for, and return them."""
        if (left := self.calls_left) == math.inf:
            return rows
        # A best state that is infeasible has not been asked about.
        unknown = [number for number, row in enumerate(rows) if not self.knows(row)]
        rows[unknown[max(int(left) - (not self.knows(self.best)), 0) :]] = self.best
        return rows

    def energies(self, rows: Array, remote: Remote | None = None) -> Array:
        """Return the energies of all rows, feasible or not."""
        if not self.remembers:
            self.calls += len(rows)
            found = self._noted(rows, self._model.evaluate(rows))
            if self._listener is not None:
                self._listener(rows, found)
            return found
        keys = [row.tobytes() for row in rows]
        new = {key: number for number, key in enumerate(keys) if key not in self._memory}
        self._ask(rows[list(new.values())], remote)
        energies = [self._memory[key] for key in keys]
        self._make_room()
        return answers_of(energies)

    def _make_room(self) -> None:
        """Forget the older half of a full memory, but for the best state."""
        if len(self._memory) > self._room:
            older, best = self._memory, self.best.tobytes()
            self._memory = {best: older[best]} if best in older else {}
            self._memory.update(islice(older.items(), len(older) // 2, None))

    def _remember(self, rows: Array, energies: list[Any]) -> None:
        rows = rows[: len(energies)]
        self._memory.update(zip((row.tobytes() for row in rows), energies, strict=True))
        ranks = self.ranks(rows)
        self._keep_best(rows, np.where(ranks > 0, ranks, _as_scores(np.array(energies, object))))

    def _hear(self, rows: Array, energies: list[Any]) -> None:
        self._remember(rows, energies := self._noted(rows, energies))
        if energies and self._listener is not None:
            self._listener(rows[: len(energies)], np.array(energies))

    def _ask(self, rows: Array, remote: Remote | None) -> None:
        """Remember the function's answers, from an executor once it proves slow enough."""
        if self._prepaid:
            is_paid = np.array([row.tobytes() in self._prepaid for row in rows], bool)
            self.calls += int(is_paid.sum())
            self._hear(rows[is_paid], [self._prepaid[row.tobytes()] for row in rows[is_paid]])
            rows = rows[~is_paid]
        if remote and len(rows) > 1 and not self._pace.work:
            self._ask(rows[:1], remote)
            rows = rows[1:]
        if not len(rows):
            return
        fixed, tasks = (self._model,), [(rows,)]
        self.calls += len(rows)
        if remote and len(rows) > 1 and len(rows) * self._pace.seconds > Settings.worth_a_trip:
            tasks = [(rows[first:end],) for first, end in even_ranges(len(rows), remote.count)]
            parts = remote.run(_evaluate, fixed, tasks, (rows[:0],), brief=False)
        else:
            parts = [_evaluate(fixed, rows)]
        self._pace.record(len(rows), sum(seconds for _, seconds, _ in parts))
        for (asked,), (energies, _, failure) in zip(tasks, parts, strict=True):
            self._hear(asked, energies)
            if failure is not None and not self.is_vectorized:
                self.calls -= len(asked) - len(energies) - 1
        for *_, failure in parts:
            if failure is not None:
                raise failure


def _as_scores(energies: Array) -> Array:
    failed = energies == math.inf
    return np.where(failed, UNSCORED, energies) if failed.any() else energies


def as_energy(score: Any) -> float:
    """Convert a score to the problem's units, with infinity for the infeasible."""
    return float(score) if score < UNSCORED else math.inf
