"""How "auto" spends its budget on a problem that is too large to enumerate."""

import numpy as np

from .evolution import GLOBAL, LOCAL, Breeding, evolve, gather, suited_breeding
from .herd import Herd, Work

_FIRST_SWEEPS = 128
_LEAST_EPOCH_SWEEPS = 1000
_EPOCH_GROWTH = 8
# With this many sweeps for each unit, a second and independent population pays.
_SWEEPS_FOR_FOUNDERS = 30
_FOUNDERS_SHARE = 1 / 25
_CONSTRAINED_SHARE = 0.3
_CONSTRAINED = GLOBAL._replace(generations=20)
_REFINING = LOCAL._replace(generations=12)


class Strategy:
    """A quick anneal shows how good states differ, which decides between two plans.

    If they differ in many small clusters, genetic search gets the whole budget. Otherwise there are
    epochs of growing length, so that a good answer comes early and the last has most of the time.
    """

    def __init__(self, herd: Herd, stages: list[str]) -> None:
        self._herd, self._stages = herd, stages

    def _begin(self, stage: str) -> None:
        if stage not in self._stages:
            self._stages.append(stage)

    def plan(self) -> Work:
        herd, breeding = self._herd, GLOBAL
        if herd.sweeps_until(herd.total) > 6 * _FIRST_SWEEPS:
            self._begin("annealing")
            yield from herd.anneal(_FIRST_SWEEPS)
            breeding = yield from suited_breeding(herd)
        lengths = [herd.total - herd.spent]
        # Genetic search improves all the time, so it starts afresh only on small problems.
        least = max(_LEAST_EPOCH_SWEEPS, 2 * herd.network.n * (breeding is LOCAL))
        while lengths[0] / herd.per_sweep > _EPOCH_GROWTH * least:
            lengths.insert(0, lengths[0] / _EPOCH_GROWTH)
        for number, mark in enumerate(herd.spent + np.array(lengths)):
            if breeding is LOCAL:
                yield from self._breed(LOCAL, mark, afresh=number > 0)
            else:
                yield from self._epoch(mark)
        if herd.timed and herd.sweeps_until(herd.total) > 2:
            yield from herd.anneal(herd.sweeps_until(herd.total), 0.7)

    def _epoch(self, mark: float) -> Work:
        herd = self._herd
        if herd.constrained:
            # Each read has prices of its own, so there is no common weight to resample by.
            self._begin("annealing")
            yield from herd.anneal(herd.sweeps_until(herd.part_way(mark, _CONSTRAINED_SHARE)))
            yield from self._breed(_CONSTRAINED, mark, afresh=False)
            return
        if herd.suits_mean_field:
            self._begin("mean field")
            yield from herd.relax(herd.part_way(mark, 0.55))
        ample = herd.sweeps_until(mark) > _SWEEPS_FOR_FOUNDERS * herd.network.n
        self._begin("population annealing")
        yield from herd.anneal_together(herd.part_way(mark, 0.5 if ample else 0.92))
        yield from gather(herd)
        yield from self._breed(GLOBAL if ample else _REFINING, mark, afresh=ample)

    def _breed(self, breeding: Breeding, mark: float, afresh: bool) -> Work:
        herd = self._herd
        if afresh:
            yield from herd.anneal(int(_FOUNDERS_SHARE * herd.sweeps_until(mark)), scatter=True)
        if herd.sweeps_until(mark) >= breeding.least_sweeps:
            self._begin("genetic search")
            yield from evolve(herd, breeding, herd.part_way(mark, 0.98), elder=herd.best[1])
            yield from gather(herd)
