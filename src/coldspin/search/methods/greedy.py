"""Greedy search: each unit in turn takes its better value, until none changes."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from ...checks import strict_settings
from ...replicas.reads import Reads, descend
from ...runtime.run import Job, Method, Run
from ...runtime.steps import Once, Stepper
from ..kinds import default_size, new_replicas, setup_of


@strict_settings
@dataclass(frozen=True)
class Greedy(Method):
    """Descend from each start state to a local minimum. A tie leaves the unit as it is."""

    name: ClassVar[str] = "greedy"

    def start(self, job: Job) -> tuple[Run, Stepper]:
        setup = setup_of(job)
        # Descent is deterministic, so one start state needs one read.
        size = job.num_reads or (default_size(job, setup, False) if job.starts is None else 1)
        reads = Reads(job, new_replicas(job, setup, size))
        reads.open_budget(None)
        return reads, Once(partial(descend, reads))
