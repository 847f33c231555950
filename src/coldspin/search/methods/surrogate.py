"""Search of a costly black box through a model of it."""

from dataclasses import dataclass
from typing import ClassVar

from ...blackbox.surrogate import Modelled
from ...checks import strict_settings, whole_number
from ...errors import InputError
from ...runtime.run import Job, Method, Run
from ...runtime.steps import Stepper

# An anneal of the model sees about this many states.
_LARGEST_BATCH = 1000


@strict_settings
@dataclass(frozen=True)
class Surrogate(Method):
    """A search of a costly black box, which fits a model to its answers and anneals that to choose
    each next state. It makes 300 calls if nothing limits it. The reads are the best states.

    Args:
        batch_size: How many states to ask about at a time, for an executor or a vectorised
            function. By default it starts at one, or under a time limit at the executor's workers.
    """

    name: ClassVar[str] = "surrogate"

    batch_size: int | None = None

    def __post_init__(self) -> None:
        if self.batch_size is not None:
            size = whole_number("batch_size", self.batch_size, 1, _LARGEST_BATCH)
            object.__setattr__(self, "batch_size", size)

    def start(self, job: Job) -> tuple[Run, Stepper]:
        if not job.instance.box:
            raise InputError(
                'A surrogate is a model of a black box, but this energy is known. Use "auto".'
            )
        job.oracle.remembers = True
        run = Modelled(job, self.batch_size)
        return run, run.stepper()
