"""Building a population: its temperatures, its kind of replica and its size."""

import numpy as np

from ..ising.dense import DenseReplicas
from ..replicas.base import Moves
from ..replicas.cooling import rounding_tolerance
from ..replicas.population import Population
from ..runtime.run import Job
from .kinds import cheapest, default_size, new_replicas, setup_of
from .probe import probe
from .temperatures import automatic_schedule


class Settings:
    # Where replicas are not lanes, a timed run has as many as leave each about this many sweeps
    # for every unit, within these bounds for each worker.
    sweeps_per_unit, sizes_per_worker = 8, (2, 32)
    # A large dense problem needs no more sweeps than this, and its replicas share their rows.
    ample_dense_sweeps = 16_000
    # General replicas share nothing, so each needs far more.
    lone_sweeps_per_unit = 400


def new_population(job: Job, size: int | None, sweeps: int | None) -> Population:
    """Build a population whose whole effort is so many `sweeps`, or else the time limit."""
    gaps, timed = probe(job.instance), sweeps is None
    cooling, is_locked = automatic_schedule(gaps), len(gaps.paired) > 0
    moves = Moves(pairs=is_locked or None, loose=True)
    setup = setup_of(job, moves=moves, tolerance=lambda: rounding_tolerance(cooling))
    if size is None:
        kind, n = cheapest(setup, 1), max(job.instance.n, 1)
        afforded = (job.budget.time_limit or 0) * (1 + is_locked) / kind.cost(setup, 1) / n
        wanted: float = Settings.sweeps_per_unit
        if kind is DenseReplicas:
            wanted = min(wanted, Settings.ample_dense_sweeps / n)
        per_worker = np.clip(afforded / wanted, *Settings.sizes_per_worker)
        if kind.name == "general":
            per_worker = np.clip(afforded / Settings.lone_sweeps_per_unit, 1, per_worker)
        size = max(default_size(job, setup, timed, int(per_worker)), job.num_reads or 0)
    population = Population(job, setup, new_replicas(job, setup, size), cooling, cheapest)
    population.open_budget(sweeps, timed)
    return population
