"""Greedy descent: sweeps at a temperature of zero, until they change nothing."""

import numpy as np

from ..runtime.steps import Work
from .reads import Reads


class Settings:
    # Penalties keep growing while a replica is infeasible, so it gets this many sweeps to recover.
    sweeps_if_infeasible = 1000


def descend(reads: Reads) -> Work:
    replicas, budget, done = reads.replicas, reads.budget, 0
    while True:
        # Most descents end within a few sweeps; a long one gets longer pieces.
        lone = replicas.quiet_sweeps == 1
        due = min(budget.piece, 1 + done // 4) if lone else replicas.quiet_sweeps
        before, done = replicas.scores, done + due
        while due:
            due -= (count := min(due, budget.piece))
            yield reads.sweep(np.zeros(count))
            if budget.fits_clock and not budget.steps_until():
                return
        hopeful = not (lone or replicas.is_feasible) and done < Settings.sweeps_if_infeasible
        if not hopeful and (replicas.scores >= before).all():
            return
