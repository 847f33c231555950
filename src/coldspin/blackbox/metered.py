"""An anneal of a black box that is fitted to its calls, as others are to the clock."""

import numpy as np

from ..replicas.reads import Reads
from ..runtime.run import NO_STEPS, Work
from ..schedule import Schedule


class Settings:
    # A frozen read meets only states that it knows, which cost no calls. Each such sweep in a row
    # raises its temperature by this factor, and this many show that there are no other states.
    thaw, patience = 1.2, 100


def cool_by_calls(reads: Reads, schedule: Schedule) -> Work:
    oracle, budget, idle = reads.job.oracle, reads.budget, 0
    first, sweep_calls = oracle.calls, reads.replicas.size * reads.replicas.n
    reads.open_budget(None)
    yield NO_STEPS._replace(best_energy=reads.replicas.best_energy)
    while idle < Settings.patience:
        before = oracle.calls
        # By the end of this sweep, so that the last one is cold.
        done = max(
            (before - first + sweep_calls) / (oracle.most_calls - first), budget.fraction or 0
        )
        temperature = schedule.at(np.array([min(done, 1.0)]), reads.replicas.default_sweeps)
        yield reads.sweep(temperature * Settings.thaw**idle)
        idle = (idle + 1) * (oracle.calls == before)
