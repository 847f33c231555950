"""The default method, which leaves the choice of searches to the scheduler."""

from dataclasses import dataclass
from typing import ClassVar

from ...checks import strict_settings
from ...exact.scan import Scan
from ...runtime.engine import Subsolver
from ...runtime.run import Job, Method, Run
from ...runtime.steps import Stepper
from ..auto.rounds import schedule_of
from ..auto.scheduler import Scheduler
from ..auto.table import SUBSOLVERS
from .functions import method_for_function


@strict_settings
@dataclass(frozen=True)
class Auto(Method):
    """Exact search where that is quick, and otherwise a race among the searches that suit the
    problem, whose shares of the time follow their progress. See `result.stages`."""

    name: ClassVar[str] = "auto"
    subsolvers: ClassVar[tuple[Subsolver, ...]] = SUBSOLVERS

    def start(self, job: Job) -> tuple[Run, Stepper]:
        if job.instance.box is None:
            scheduler = Scheduler(job, self.subsolvers)
            return scheduler, schedule_of(scheduler)
        run, stepper = (method := method_for_function(job)).start(job)
        run.stages = [method.name]
        if isinstance(run, Scan):
            run.fills_reads = True
        return run, stepper
