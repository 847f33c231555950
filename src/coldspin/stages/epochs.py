"""Running a table of stages in epochs of growing length, so that a good answer comes early and the
last epoch has most of the budget."""

from collections.abc import Sequence
from dataclasses import replace

from ..replicas.scalar import is_dense
from ..runtime.places import Place, resumable
from ..runtime.run import Work
from . import bifurcation
from .annealing import anneal
from .memetic import is_clustered
from .population import Features, Population, Stage


class Settings:
    # A first anneal shows how good states differ. It is made if the budget has room for six.
    first_sweeps, least_budget = 128, 6 * 128
    # Each epoch is this much longer than the one before, so the early ones cost a seventh.
    growth, least_sweeps = 8, 1000
    # Memetic search on clustered states improves all the time, so it starts afresh only if an
    # epoch has this many sweeps for each unit.
    clustered_sweeps_per_unit = 2
    # With this many sweeps for each unit, a second and independent population pays.
    ample_sweeps_per_unit = 30
    # Time that is left over goes to one more anneal, from this fraction of the schedule.
    last_reheat = 0.7


@resumable
def run_epochs(
    place: Place, population: Population, stages: Sequence[Stage], names: list[str]
) -> Work:
    """`names` gets the name of each stage as it begins to work."""
    budget, instance, clustered = population.budget, population.job.instance, False
    network = population.network if instance.formula else None
    if budget.steps_until() > Settings.least_budget:
        names.append("annealing")
        yield from place.part(anneal, population, Settings.first_sweeps)
        clustered = yield from place.part(is_clustered, population)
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
    )
    began, lengths = budget.spent, [budget.total - budget.spent]
    least = max(Settings.least_sweeps, Settings.clustered_sweeps_per_unit * instance.n * clustered)
    while lengths[0] / budget.per_step > Settings.growth * least:
        lengths.insert(0, lengths[0] / Settings.growth)
    for number, mark in enumerate(began + length for length in lengths):
        annealed = budget.steps_until(mark) * (1 - bifurcation.STAGE.share(seen))
        ample = annealed > Settings.ample_sweeps_per_unit * instance.n
        seen = replace(seen, ample=ample, first=number == 0)
        for stage in stages:
            if share := stage.share(seen):
                for steps in place.part(
                    stage.advance, population, budget.part_way(mark, share), seen
                ):
                    names += [stage.name] * (stage.name not in names)
                    yield steps
    if budget.fits_clock and budget.steps_until() > 2:
        yield from place.part(anneal, population, budget.steps_until(), Settings.last_reheat)
