"""The contract between the loop and a search method."""

import math
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array
from ..checks import whole_number
from ..errors import InputError
from ..schedule import Schedule
from .budget import Budget
from .oracle import Allowance, Oracle
from .pool import Pool
from .state import Stateful
from .steps import Stepper

MAX_READS = 10_000_000
MAX_STATE_BYTES = 2**32


def checked_seed(seed: object) -> int:
    # A drawn seed is small enough to survive as a number in JSON.
    return secrets.randbits(48) if seed is None else whole_number("seed", seed, 0)


def derived_seed(seed: int, number: int) -> int:
    """Return the seed of another search within the same run."""
    return int(np.random.SeedSequence([seed, number]).generate_state(1, np.uint64)[0])


def check_reads(reads: int, n: int) -> None:
    if reads * n > MAX_STATE_BYTES:
        raise InputError(
            f"{reads:,} reads of {n:,} variables are more than the limit of {MAX_STATE_BYTES:,} "
            f"values. Ask for at most {MAX_STATE_BYTES // n:,} reads in one call."
        )


@dataclass(frozen=True)
class Job:
    """A search over the free units, with no labels. States are rows of bits, for spins too.

    `starts` has one row for all reads or one for each. `most_reads` is the most that a method
    should choose by itself.
    """

    instance: Instance
    budget: Budget
    num_reads: int | None
    most_reads: int
    starts: Array | None
    seed: int
    target_energy: float | None
    returned: Instance | None = None
    """The instance that the reads are lifted to at the end, if `instance` is only a form of it."""
    allowance: Allowance = Allowance()  # noqa: RUF009
    pool: Pool | None = None
    """What all subsolvers have found, if this job is one of theirs."""

    @cached_property
    def oracle(self) -> Oracle:
        return Oracle(self.instance, self.budget, self.target_energy, self.seed, self.allowance)

    def generator(self) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(self.seed))


_FACTS: dict[str, Callable[[Any, Any], Any]] = {
    "rounding": max,
    "proven_optimal": max,
    "proven_infeasible": max,
    "bound": lambda *both: max((bound for bound in both if bound is not None), default=None),
    "conflict": lambda first, second: list(first or second),
    "conflict_unfinished": max,
    "stages": lambda first, second: list(dict.fromkeys([*first, *second])),
}
"""The attributes of a `Run` that go into a checkpoint or come from a worker, and how those of two
searches of one problem combine. They must be fit for JSON."""


def merged_facts(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    both = {
        k: join(first[k], second[k]) for k, join in _FACTS.items() if k in first and k in second
    }
    return {name: value for name, value in {**first, **second, **both}.items() if name in _FACTS}


class Run(Stateful, ABC):
    """The states of a search, which the loop may look at between any two pieces of its work."""

    start_energy: float
    """The lowest feasible energy before the first step."""
    rounding: float = 0.0
    """The most by which the energies of its steps may differ from the problem's own."""
    proven_optimal: bool = False
    proven_infeasible: bool = False
    bound: float | None = None
    """An energy that no feasible state goes below."""
    conflict: Sequence[int] = ()
    """The numbers of a few constraints that cannot all hold."""
    conflict_unfinished: bool = False
    schedule: Schedule | None = None
    stages: Sequence[str] = ()
    """The names of the reformulations and searches that have taken part, for `result.stages`."""

    @abstractmethod
    def states(self) -> Array:
        """Return the current state of each read, in a new array."""

    @abstractmethod
    def best(self) -> Array:
        """Return the best state seen so far, in a new array."""

    @property
    def layout(self) -> list[Any]:
        """The facts that must be equal in another run for its saved state to fit this one."""
        return [type(self).__name__]

    def means(self) -> Array | None:
        """Return each read's continuous values, from -1 to 1 for bits, if the method has them."""
        return None

    def close(self) -> None:
        """Stop whatever works in the background."""

    def welcome(self, best: Array, members: Array | None) -> None:
        """Take in what another search of the problem has found, if that is of any use."""
        return

    def facts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FACTS}

    @property
    def is_proven(self) -> bool:
        """Whether no search could do better."""
        return self.proven_optimal or self.proven_infeasible


class PooledRun(Run):
    """A run whose bound and proofs are those of its pool."""

    pool: Pool

    @property
    def _leading(self) -> Pool:
        """The pool that has the best state."""
        return self.pool

    @property
    def bound(self) -> float | None:  # type: ignore[override]
        return self.pool.bound if math.isfinite(self.pool.bound) else None

    @property
    def proven_optimal(self) -> bool:  # type: ignore[override]
        energy = self._leading.energy
        return energy < math.inf and (self.pool.is_exhausted or energy == self.pool.bound)

    @property
    def proven_infeasible(self) -> bool:  # type: ignore[override]
        is_barred = self.pool.is_exhausted or self.pool.conflict is not None
        return is_barred and self._leading.energy == math.inf

    @property
    def conflict(self) -> Sequence[int]:  # type: ignore[override]
        return self.pool.conflict.rows if self.pool.conflict else ()

    @property
    def conflict_unfinished(self) -> bool:  # type: ignore[override]
        return self.pool.conflict is not None and not self.pool.conflict.is_finished


class Method(ABC):
    """The settings of a search method: a frozen dataclass."""

    name: ClassVar[str]

    @abstractmethod
    def start(self, job: Job) -> tuple[Run, Stepper]:
        """Prepare a search. Its budget must be opened before its first step."""
