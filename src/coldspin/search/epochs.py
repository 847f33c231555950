"""Running a table of stages in epochs of growing length, so that a good answer comes early and the
last epoch has most of the budget."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..ising import bifurcation, hubs
from ..ising.scalar import is_dense
from ..replicas.annealing import anneal
from ..replicas.crossover import Clusters
from ..replicas.memetic import is_clustered
from ..replicas.population import Features, Population, Stage
from ..replicas.population_annealing import hurry
from ..runtime.places import Place, resumable
from ..runtime.run import Work


class Settings:
    # A first anneal shows how good states differ. It is made if the budget has room for six.
    first_sweeps, least_budget = 128, 6 * 128
    # Lone replicas learn nothing from it, and only want an answer for Ctrl-C.
    lone_budget = 30 * 128
    # Each epoch is this much longer than the one before, so the early ones cost a seventh.
    growth, least_sweeps = 8, 1000
    # With a target, the first epochs are short and grow slowly, as any of them may end the run.
    # They end at this share of the budget.
    first_trial, trial_growth, trial_share = 300, 1.7, 1 / 3
    # Before all else, a target gets one try of about these seconds, within this range of sweeps.
    try_seconds, try_sweeps = 3e-3, (56, 110)
    # Memetic search on clustered states improves all the time, so it starts afresh only if an
    # epoch has this many sweeps for each unit.
    clustered_sweeps_per_unit = 2
    # With this many sweeps for each unit, a second and independent population pays.
    ample_sweeps_per_unit = 30
    # Time that is left over goes to one more anneal, from this fraction of the schedule.
    last_reheat = 0.7


def _trials(total: float, per_step: float) -> Iterator[float]:
    """The ends of the short epochs."""
    length = end = Settings.first_trial * per_step
    while end < Settings.trial_share * total:
        yield end
        length *= Settings.trial_growth
        end += length


@resumable
def run_epochs(
    place: Place, population: Population, stages: Sequence[Stage], names: list[str]
) -> Work:
    """`names` gets the name of each stage as it begins to work."""
    budget, instance, clustered = population.budget, population.job.instance, False
    network = population.network if instance.formula else None
    plain = network is not None and instance.judge is None and not population.has_locked_units
    lone = plain and budget.fits_clock and population.replicas.size <= budget.workers.count
    lone = lone and Clusters(population).helps
    roomy = budget.steps_until() > (Settings.lone_budget if lone else Settings.least_budget)
    tries = population.job.target_energy is not None and budget.fits_clock and not lone
    if roomy:
        names.append("annealing")
        if tries and plain:
            sweeps = np.clip(Settings.try_seconds / budget.per_step, *Settings.try_sweeps)
            yield from place.part(hurry, population, None, int(sweeps))
        if not (tries and plain) or Clusters(population).helps:
            yield from place.part(anneal, population, Settings.first_sweeps, afresh=tries)
        clustered = not lone and (yield from place.part(is_clustered, population))
    # A look at the graph takes as long as some tens of sweeps.
    open_plan = plain and budget.fits_clock and not lone and roomy
    seen = Features(
        kind=population.replicas.name,
        timed=budget.fits_clock,
        constrained=instance.judge is not None or population.replicas.is_loose,
        dense=network is not None and is_dense(network),
        clauses=bool(network and network.products and not network.products.parity),
        locked=population.has_locked_units,
        clustered=clustered,
        ample=False,
        first=True,
        mesh=open_plan and population.network.is_mesh,
        lone=lone,
        hubs=open_plan and hubs.has_hubs(population.network),
    )
    if not budget.steps:
        budget.allow_some_work()
    began, lengths = budget.spent, [budget.total - budget.spent]
    least = max(Settings.least_sweeps, Settings.clustered_sweeps_per_unit * instance.n * clustered)
    while lengths[0] / budget.per_step > Settings.growth * least:
        lengths.insert(0, lengths[0] / Settings.growth)
    if tries and not clustered:
        lengths = [*_trials(lengths[-1], budget.per_step), lengths[-1]]
    for number, mark in enumerate(began + length for length in lengths):
        annealed = budget.steps_until(mark) * (1 - bifurcation.STAGE.share(seen))
        ample = annealed > Settings.ample_sweeps_per_unit * instance.n
        seen = replace(seen, ample=ample, first=number == 0, sweeps=budget.steps_until(mark))
        seen = replace(seen, seconds=mark - budget.spent)
        for stage in stages:
            if share := stage.share(seen):
                for steps in place.part(
                    stage.advance, population, budget.part_way(mark, share), seen
                ):
                    names += [stage.name] * (stage.name not in names)
                    yield steps
    if budget.fits_clock and budget.steps_until() > 2:
        yield from place.part(anneal, population, budget.steps_until(), Settings.last_reheat)
