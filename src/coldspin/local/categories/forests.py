"""Elimination as a neighbourhood: a sum of tables is solved exactly on one forest after another.

That moves whole chains and regions, which single changes would have to break first.
"""

import numpy as np

from ...analysis.sites import sites_of
from ...analysis.tables import tables_view
from ...replicas.population import Population
from ...runtime.engine import Features
from ...runtime.steps import Once, Progress, Stepper, Work
from .kernels.forests import Growth, descend_forest


class Settings:
    # It ends after this many forests in a row have gained nothing, or after this many in all.
    patience, most_forests = 30, 2000
    # Where variables have more terms than this, a forest holds few of them.
    most_terms = 12
    # The most pairs of values for one forest, which then takes about a tenth of a second.
    most_pairs = 2e7


def start(population: Population, mark: float, seen: Features) -> Stepper:
    def work() -> Work:
        budget, generator = population.budget, population.generator
        tables, (score, state) = tables_view(population.job.instance).whole, population.incumbent
        assert tables is not None
        sites, n, idle = sites_of(tables), tables.n, 0
        terms = np.diff(sites.starts) + np.diff(sites.use_starts)
        pairs = terms @ tables.domains.sizes**2.0
        if not 0 < terms.mean() <= Settings.most_terms or pairs > Settings.most_pairs:
            return
        values = (state - sites.lower).astype(np.int64) // sites.steps
        near = np.empty(terms.max() + sites.scopes.shape[1] + 1, np.int64)
        growth = Growth(*np.empty((4, n), np.int64), near, np.empty(len(sites.fields)))  # type: ignore[call-arg]
        for _ in range(Settings.most_forests):
            if idle >= Settings.patience or (seen.timed and budget.spent >= mark):
                return
            seed = np.uint64(generator.bit_generator.random_raw())
            descend_forest(sites, values, generator.permutation(sites.free), seed, growth)
            population.welcome((sites.lower + sites.steps * values).astype(state.dtype), None)
            idle, score = (idle + 1) * (population.incumbent[0] >= score), population.incumbent[0]
            yield Progress.at(population.replicas.energy_of(score), int(not idle))

    return Once(work)
