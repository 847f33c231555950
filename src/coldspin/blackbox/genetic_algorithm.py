"""The genetic algorithm of Duda, Hart and Stork's section 7.5, which needs only each state's score.

The elite lives on, and the rest gives way to children of the fit.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from .. import costs
from ..arrays import Array, random_bits, repeated
from ..replicas.crossover import from_father
from ..runtime.oracle import as_energy
from ..runtime.run import Job, Run
from ..runtime.steps import Progress, Stepper, Until, Work


class Settings:
    # An untimed run makes about 8,000 evaluations, which a quick function does in a moment.
    size, generations = 64, 250
    # Most children should have two parents, and about half of them a flip.
    crossover_rate, flips_per_child = 0.9, 0.5
    # A twin gets up to this many more flips, since a small space may have no new state nearby.
    retries = 3


class Heredity(NamedTuple):
    crossovers: tuple[str, ...]
    crossover_rate: float
    mutation_rate: float | None
    elite: int


class Generations(Run):
    """A population that breeds. A step is a generation."""

    saved = "_generator", "_oracle", "_members", "_scores"

    def __init__(self, job: Job, size: int, generations: int | None, heredity: Heredity) -> None:
        self._heredity, self._generator, self._job = heredity, job.generator(), job
        self._oracle, self._size, self._n = job.oracle, size, job.instance.n
        self._space = job.oracle.space
        self._total, self._reads = generations, job.num_reads or size
        seconds = 1.0 if job.instance.box else costs.generation(size, self._n)
        total = Settings.generations if generations is None else generations
        reserve = costs.results(self._reads, self._n, job.instance.model.num_terms)
        job.budget.open(seconds, 1, total, generations is None and self._n > 0, reserve)
        draw = partial(random_bits, n=self._n) if self._space.is_bits else self._space.random
        self._members = draw(self._generator, size)
        self._scores = np.empty(0, object)
        if (given := job.starts) is not None:
            given = repeated(given, size) if generations == 0 else given[:size]
            self._members[: len(given)] = given
        # The first step scores the other founders, where Ctrl-C can keep what they show.
        self._oracle.scores(self._members[: 1 if job.starts is None else len(job.starts)])
        self.start_energy = float(self._oracle.best_energy)

    def stepper(self) -> Stepper:
        budget = self._job.budget
        return Until(
            lambda: not (budget.steps_until() or (budget.fits_clock and not budget.steps)),
            self._breed,
        )

    def _breed(self) -> Work:
        if self._job.budget.steps:
            self._rank(self._children(), self._heredity.elite)
        else:
            self._rank(self._members, 0)
        lowest = np.array([as_energy(self._scores[0])])
        yield Progress(np.zeros(1), lowest, self._oracle.best_energy)

    def _rank(self, newcomers: Array, kept: int) -> None:
        """Rank the newcomers with the best `kept` members. Those left unscored come last."""
        for member in newcomers:
            self._oracle.repair(member)
        scores = self._oracle.scores(newcomers)
        unscored = np.full(len(newcomers) - len(scores), np.inf, object)
        scores = np.concatenate([scores, unscored, self._scores[:kept]], dtype=object)
        order = np.argsort(scores, kind="stable")
        self._members = np.vstack([newcomers, self._members[:kept]])[order]
        self._scores = scores[order]

    def _children(self) -> Array:
        generator, heredity = self._generator, self._heredity
        count = self._size - heredity.elite
        # The fitter of two members drawn at random breeds, so chances fall linearly with rank.
        picks = generator.integers(self._size, size=(2, 2, count)).min(axis=0)
        mothers, fathers = self._members[picks]
        children, kinds = mothers.copy(), generator.choice(heredity.crossovers, count)
        kinds[generator.random(count) >= heredity.crossover_rate] = ""
        for kind in heredity.crossovers:
            rows = kinds == kind
            taken = from_father(kind, int(rows.sum()), self._n, generator)
            children[rows] = self._space.domains.crossed(mothers[rows], fathers[rows], taken)
        rate = heredity.mutation_rate
        rate = Settings.flips_per_child / max(self._n, 1) if rate is None else rate
        flips = generator.binomial(children.size, rate)
        places = generator.choice(children.size, flips, replace=False)
        self._space.mutate(children, places, generator)
        if rate and self._n:
            self._vary(children)
        return children

    def _vary(self, children: Array) -> None:
        """Mutate twins again, or one good state would soon fill the population."""
        seen = {member.tobytes() for member in self._members}
        for child in children:
            for _ in range(Settings.retries):
                if child.tobytes() not in seen:
                    break
                place = self._generator.integers(self._n, size=1)
                self._space.mutate(child[None], place, self._generator)
            seen.add(child.tobytes())

    def states(self) -> Array:
        if len(self._scores):
            known = self._members[self._scores != np.inf]
        else:
            known = self._members if self._total == 0 else self.best()[None]
        return repeated(known, self._reads)

    def best(self) -> Array:
        return self._oracle.best.copy()
