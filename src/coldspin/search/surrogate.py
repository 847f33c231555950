"""Search of a costly black box through a model of it."""

from dataclasses import dataclass
from typing import ClassVar

from ..checks import strict_settings
from ..errors import InputError
from ..runtime.run import Job, Method, Run, Work
from ..stages.surrogate import Modelled


@strict_settings
@dataclass(frozen=True)
class Surrogate(Method):
    """For a black box whose calls are costly: fit a model to its answers, and anneal that to choose
    each next state. It makes 300 calls if nothing limits it. The reads are the best states."""

    name: ClassVar[str] = "surrogate"

    def start(self, job: Job) -> tuple[Run, Work]:
        if not job.instance.box:
            raise InputError(
                'A surrogate is a model of a black box, but this energy is known. Use "auto".'
            )
        job.oracle.remembers = True
        run = Modelled(job)
        return run, run.work()
