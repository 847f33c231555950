"""What the scheduler needs of an engine, and what it tells a subsolver about one."""

import math
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal, NamedTuple

from ..analysis.recovery.reformulation import Reformulation
from ..arrays import Array
from .budget import Budget
from .run import Run
from .state import Names
from .steps import Stepper


class Features(NamedTuple):
    """What a subsolver may go by in choosing its share and its plan.

    The scheduler sets the first eight and `constrained`, and a population's opening finds the rest.
    """

    timed: bool = False
    alone: bool = False
    """Whether this engine is the only one at work."""
    relaxed: bool = False
    """Whether the pool has the solution of the linear relaxation."""
    stuck: bool = False
    """Whether the first round has ended, and no state is feasible."""
    n: int = 0
    turns: int = 0
    """The number of turns that have been taken on the engine since it was built."""
    sweeps: int = 0
    seconds: float = 0.0
    """The time that was left of the turn when this phase began, as `sweeps` and in seconds."""
    kind: str = ""
    """The name of the kind of replica."""
    constrained: bool = False
    clustered: bool = False
    """Whether good states differ in many small clusters, as on a plane."""
    mesh: bool = False
    """Whether the weights are local, as on a lattice in any dimension."""
    graded: bool = False
    """Whether the weights have several sizes."""
    lone: bool = False
    """Whether the problem is sparse, and so large for its time that each thread has one replica."""
    hubs: bool = False
    """Whether a few units have far more neighbours than the rest, with weights of both signs."""


class Engine(Run):
    """The states of one form of a problem and the kernels that move them, for subsolvers to use."""

    saved: ClassVar[Names] = ("features",)
    features = Features()
    carries_on = True
    """Whether it lasts from round to round. If not, each round builds one that fits its time."""

    def open(self, budget: Budget) -> None:
        """Get ready to work within a new budget."""

    @property
    def is_spent(self) -> bool:
        """Whether further turns would be of no use."""
        return False

    def found(self) -> Array:
        """Return the best state that the latest turn has reached by itself."""
        return self.best()


class Companion(Engine):
    """An engine that goes on from the best state so far, and can work beside another's turn."""

    energy = math.inf
    """That of its best state."""

    def tend(self, threads: int) -> None:
        """Have so many threads at work, and take in what they have found."""
        raise NotImplementedError


class Subsolver(NamedTuple):
    """One row of the table that the scheduler runs."""

    name: str
    forms: Callable[[Any], Iterable[Reformulation | None]]
    """A function that picks those of the job's forms that the subsolver works on."""
    engine: Callable[..., Any]
    """A builder of its engine from a job on one form. Rows with the same one share the engine."""
    start: Callable[[Any, float, Features], Stepper] = lambda engine, *plan: engine.turn(*plan)
    """A function that sets the engine to work until a mark of its budget."""
    share: Callable[[Features], float] = lambda seen: 1
    """Its claim on the engine's time against the other rows, before any progress is measured."""
    when: Literal["first", "opening", "rounds", "last", "beside"] = "rounds"
    """The phase in which it works. An exact search goes first, an opening precedes the rounds of
    each new engine, a polish goes last, and HiGHS works beside them all."""
    stage: str | None = None
    """What `result.stages` calls it, if that is not its name."""
