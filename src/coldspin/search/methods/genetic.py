"""Genetic search."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal

from ...blackbox import genetic_algorithm
from ...checks import choice, finite_number, strict_settings, whole_number
from ...errors import InputError
from ...replicas import memetic
from ...replicas.annealing import anneal
from ...replicas.crossover import BLIND
from ...replicas.population import Population
from ...runtime.engine import Features
from ...runtime.run import MAX_READS, Job, Method, Run, check_reads
from ...runtime.steps import Once, Series, Stepper, Work
from ..populations import new_population


class Settings:
    # An untimed memetic run has about the sweeps of "auto".
    generations, sweeps_per_generation = 20, 100
    # Of a timed run. Founders need only be decent.
    founders_share = 1 / 20


@strict_settings
@dataclass(frozen=True)
class Genetic(Method):
    """A population that breeds. The reads are its last members, best first.

    Args:
        population_size: By default 64 for "flip", and what fills the vector lanes for "anneal".
        num_generations: By default it follows from the time limit, or is 250 for "flip" and 20 for
            "anneal".
        crossover: "cluster" gives a child the better side of each connected set of units on which
            its parents differ. "uniform", "one-point" and "two-point" are blind.
        mutation: "anneal" reheats and cools each child, which then competes with its mother.
            "flip" is the chapter's algorithm: members are ranked, and the fitter ones breed by
            replication, crossover and flips of single bits. "auto" anneals if the terms are known
            and none of the next three is set.
        mutation_rate: The chance of each flip; by default half a flip for each child.
        crossover_rate: The share of children that have two parents; 0.9 by default.
        elite: How many of the best members live on; by default half.
    """

    name: ClassVar[str] = "genetic"

    population_size: int | None = None
    num_generations: int | None = None
    crossover: Literal["auto", "cluster", "uniform", "one-point", "two-point"] = "auto"
    mutation: Literal["auto", "anneal", "flip"] = "auto"
    mutation_rate: float | None = None
    crossover_rate: float | None = None
    elite: int | None = None

    def __post_init__(self) -> None:
        choice("crossover", self.crossover, ("auto", "cluster", *BLIND))
        choice("mutation", self.mutation, ("auto", "anneal", "flip"))
        for name, least in ("population_size", 2), ("num_generations", 0), ("elite", 0):
            if (value := getattr(self, name)) is not None:
                most = None if name == "num_generations" else MAX_READS
                object.__setattr__(self, name, whole_number(name, value, least, most))
        for name in "mutation_rate", "crossover_rate":
            if (rate := getattr(self, name)) is not None and not 0 <= finite_number(
                name, rate
            ) <= 1:
                raise InputError(f"{name} must lie from 0 to 1, not {rate}.")
        if self._flips and self._needs_terms:
            raise InputError(
                'mutation="flip", mutation_rate, crossover_rate and elite belong to the chapter\'s '
                'algorithm, which has neither crossover="cluster" nor mutation="anneal".'
            )

    @property
    def _flips(self) -> bool:
        given = self.mutation_rate, self.crossover_rate, self.elite
        return self.mutation == "flip" or given != (None, None, None)

    @property
    def _needs_terms(self) -> bool:
        return self.mutation == "anneal" or self.crossover == "cluster"

    def start(self, job: Job) -> tuple[Run, Stepper]:
        size, formula = self.population_size, job.instance.formula
        if size is not None:
            check_reads(size, job.instance.n)
            if (job.num_reads or 0) > size:
                raise InputError(f"{job.num_reads} reads are more than population_size={size}.")
        if job.instance.graph and (self._flips or self.crossover == "cluster"):
            raise InputError(
                'Flips as mutation and crossover="cluster" need a polynomial of bits or spins. '
                "Leave mutation, its rates, elite and crossover at their defaults."
            )
        if job.instance.box and self._needs_terms:
            raise InputError(
                "Cluster crossover and annealing as mutation need the terms of the energy, and a "
                'black box has none. Leave crossover and mutation at "auto".'
            )
        if job.instance.box or self._flips or (formula and self.num_generations == 0):
            return self._start_flipping(job)
        if self.crossover == "cluster" and formula and formula.degree > 2:
            raise InputError('crossover="cluster" needs a pairwise problem. Use "uniform".')
        if self.num_generations == 0:
            return new_population(job, size, 0), Series()
        count = self.num_generations or (None if job.budget.time_limit else Settings.generations)
        sweeps = count and (count + 2) * Settings.sweeps_per_generation
        population = new_population(job, size, sweeps)
        return population, _breed(population, count, self.crossover)

    def _start_flipping(self, job: Job) -> tuple[Run, Stepper]:
        defaults, elite, rate = genetic_algorithm.Settings, self.elite, self.crossover_rate
        size = self.population_size or max(defaults.size, job.num_reads or 0, 2 * (elite or 0))
        if (elite or 0) >= size:
            raise InputError(f"elite={elite} must be less than population_size={size}.")
        heredity = genetic_algorithm.Heredity(
            ("two-point", "uniform") if self.crossover == "auto" else (self.crossover,),
            defaults.crossover_rate if rate is None else rate,
            self.mutation_rate,
            size // 2 if elite is None else elite,
        )
        run = genetic_algorithm.Generations(job, size, self.num_generations, heredity)
        return run, run.stepper()


def _breed(population: Population, generations: int | None, crossover: str) -> Stepper:
    share = Settings.founders_share if generations is None else 2 / (generations + 2)
    sweeps = population.budget.steps_until()
    founding = max(int(share * sweeps), min(sweeps, Settings.sweeps_per_generation))

    def look() -> Work:
        population.features = Features(clustered=(yield from memetic.is_clustered(population)))

    def evolve() -> Stepper:
        breedings = memetic.Settings
        breeding = breedings.clustered if population.features.clustered else breedings.blind
        breeding = breeding if crossover == "auto" else breeding._replace(crossover=crossover)
        return memetic.Evolution(population, breeding, population.budget.total, generations or 0)

    return Series(partial(anneal, population, founding), partial(Once, look), evolve)
