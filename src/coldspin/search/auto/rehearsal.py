"""The child of a `Precompiler`, which searches with some subsolvers until they have compiled."""

import pickle
import sys
from contextlib import closing

from ...analysis.instance import Instance
from ...arrays import LANES
from ...runtime.budget import Budget
from ...runtime.clock import Clock
from ...runtime.run import Job
from ...runtime.workers import Workers
from .rounds import schedule_of
from .scheduler import Scheduler
from .table import SUBSOLVERS


def rehearse(instance: Instance, time_limit: float, names: set[str]) -> None:
    budget = Budget(time_limit, Clock(), Workers(1))
    rows = [row for row in SUBSOLVERS if row.name in names]
    with closing(Scheduler(Job(instance, budget, None, LANES, None, 0, None), rows)) as run:
        budget.record(0)
        next((steps for steps in schedule_of(run).work() if len(steps.energies)), None)


if __name__ == "__main__":
    rehearse(*pickle.load(sys.stdin.buffer))
