"""The table of the kinds of replica, and the choice among them."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import LANES, random_bits, repeated
from ..blackbox.compiled import CompiledReplicas
from ..blackbox.replicas import FunctionReplicas
from ..ising.counts import CountReplicas
from ..ising.dense import DenseReplicas
from ..ising.lanes import LaneReplicas
from ..ising.planes import PlaneReplicas
from ..ising.scalar import ScalarReplicas
from ..ising.sparse import SparseReplicas
from ..local.categories.replicas import CategoryReplicas
from ..local.general.replicas import GeneralReplicas
from ..local.permutations.assignments import AssignmentReplicas
from ..local.permutations.tours import TourReplicas
from ..local.routes.replicas import RouteReplicas
from ..local.rows.replicas import ConstrainedReplicas
from ..local.tasks.replicas import TaskReplicas
from ..replicas.base import Replicas, Setup
from ..runtime.run import Job

KINDS: tuple[type[Replicas], ...] = (
    LaneReplicas,
    CountReplicas,
    PlaneReplicas,
    SparseReplicas,
    DenseReplicas,
    ScalarReplicas,
    ConstrainedReplicas,
    FunctionReplicas,
    CompiledReplicas,
    GeneralReplicas,
    CategoryReplicas,
    TourReplicas,
    AssignmentReplicas,
)
REBUILDING: tuple[type[Replicas], ...] = RouteReplicas, TaskReplicas
"""These go before all others where they suit, as they do far more in a sweep."""

# Where the number of reads is open, a block of lanes pays if it costs less than this many replicas.
_USEFUL_SIZE = 32
# Under a time limit, a few long anneals beat many short ones unless the extra reads are cheap.
_TIMED_SIZE = 2
# The best of many reads gains as the root of n, and a longer anneal as n. So with fewer sweeps for
# each unit than this, a thread does better with one replica than with a block of lanes.
_LANE_SWEEPS_PER_UNIT = 0.2
# From this size, two threads do better to share that replica.
_SHARED_UNITS = 50_000


def cheapest(setup: Setup, size: int) -> type[Replicas]:
    if size not in setup.kinds:
        suited = [kind for kind in REBUILDING if kind.cost(setup, size) < math.inf]
        setup.kinds[size] = min(suited or KINDS, key=lambda kind: kind.cost(setup, size))
    return setup.kinds[size]


def setup_of(job: Job, **choices: object) -> Setup:
    setup = Setup(job.instance, job.generator(), job.budget.workers, oracle=job.oracle)
    return replace(setup, **choices)  # type: ignore[arg-type]


def default_size(job: Job, setup: Setup, timed: bool, per_worker: int = _TIMED_SIZE) -> int:
    kind = cheapest(setup, _USEFUL_SIZE)
    size = kind.default_size(setup, per_worker if timed else None)
    if (
        timed
        and issubclass(kind, LaneReplicas)
        and not issubclass(cheapest(setup, 1), LaneReplicas)
    ):
        sweeps = (job.budget.time_limit or 0) / kind.cost(setup, LANES)
        if sweeps < _LANE_SWEEPS_PER_UNIT * setup.instance.n:
            size = -(-setup.workers.count // (2 if setup.instance.n >= _SHARED_UNITS else 1))
    return size if size <= job.most_reads else job.most_reads // LANES * LANES or job.most_reads


def new_replicas(job: Job, setup: Setup, size: int, stirred: bool = False) -> Replicas:
    """Build replicas at the job's starts. If `stirred`, units with no terms start at random."""
    if job.starts is None:
        return cheapest(setup, size)(setup, setup.random_starts(size))
    starts, instance = repeated(job.starts, size), job.instance
    plain = stirred and instance.formula and not instance.constraints
    if plain and (idle := setup.network.reach == 0).any():
        # Such a unit is a fair coin at any temperature, but Metropolis flips it back and forth.
        starts = np.where(idle, random_bits(setup.generator, size, instance.n), starts)
    return cheapest(setup, size)(setup, starts)
