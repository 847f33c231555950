"""Building a population: its temperatures, its kind of replica and its size."""

import numpy as np

from ..ising.dense import DenseReplicas
from ..replicas.base import Moves
from ..replicas.cooling import rounding_tolerance
from ..replicas.population import Population
from ..runtime.run import Job
from ..schedule import Tabulated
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
    # Of a typical penalty: the range in which covers freeze. An untimed run has these sweeps.
    cover_temperatures, cover_sweeps = (0.2, 0.11), 5000


def new_population(job: Job, size: int | None, sweeps: int | None) -> Population:
    """Build a population whose whole effort is so many `sweeps`, or else the time limit."""
    timed = sweeps is None
    gaps = probe(job.instance, limit=(limit := job.budget.time_limit if timed else None))
    cooling, is_locked = automatic_schedule(gaps), len(gaps.paired) > 0
    moves = Moves(pairs=is_locked or None, loose=True)
    setup = setup_of(
        job, moves=moves, tolerance=lambda: rounding_tolerance(cooling), time_limit=limit
    )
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


def cover_population(job: Job) -> Population:
    """Build one for a cover with the least penalties. Flips are rare, so it has few reads."""
    sizes, timed = np.abs(job.instance.terms.groups[-1].coefficients), bool(job.budget.time_limit)
    ends = np.quantile(sizes, [0.75, 0.25]) * Settings.cover_temperatures
    cooling = Tabulated(np.geomspace(*ends))
    setup = setup_of(job, tolerance=lambda: rounding_tolerance(cooling))
    replicas = new_replicas(job, setup, job.budget.workers.count if timed else 2)
    population = Population(job, setup, replicas, cooling, cheapest)
    population.open_budget(Settings.cover_sweeps, timed)
    return population
