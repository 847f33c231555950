"""Genetic search."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from ..checks import choice, finite_number, strict_settings, whole_number
from ..engine.network import Network
from ..errors import InputError
from ..problem.blackbox import BlackBox
from ..runtime.run import MAX_READS, Job, Method, Run, check_reads
from .crossover import BLIND
from .evolution import evolve, gather, suited_breeding
from .generations import DEFAULT_SIZE, Generations, Heredity
from .herd import Herd, Work
from .planned import PlannedRun

_DEFAULT_GENERATIONS = 20
_SWEEPS_PER_GENERATION = 100
_FOUNDERS_SHARE = 1 / 20
_CROSSOVER_RATE = 0.9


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

    def start(self, job: Job) -> Run:
        size, model = self.population_size, job.model
        if size is not None:
            check_reads(size, model.n)
            if (job.num_reads or 0) > size:
                raise InputError(f"{job.num_reads} reads are more than population_size={size}.")
        if isinstance(model, BlackBox) and self._needs_terms:
            raise InputError(
                "Cluster crossover and annealing as mutation need the terms of the energy, and a "
                'black box has none. Leave crossover and mutation at "auto".'
            )
        if isinstance(model, BlackBox) or self._flips or self.num_generations == 0:
            return self._start_flipping(job)
        if self.crossover == "cluster" and model.degree > 2:
            raise InputError('crossover="cluster" needs a pairwise problem. Use "uniform".')
        generations = self.num_generations or (None if job.time_limit else _DEFAULT_GENERATIONS)
        sweeps = None if generations is None else (generations + 2) * _SWEEPS_PER_GENERATION
        herd = Herd(Network.of(model), job, size, sweeps, model)
        return PlannedRun(job, herd, self._plan(herd, generations))

    def _start_flipping(self, job: Job) -> Run:
        size = self.population_size or max(DEFAULT_SIZE, job.num_reads or 0, 2 * (self.elite or 0))
        if (self.elite or 0) >= size:
            raise InputError(f"elite={self.elite} must be less than population_size={size}.")
        kinds = ("two-point", "uniform") if self.crossover == "auto" else (self.crossover,)
        rate = _CROSSOVER_RATE if self.crossover_rate is None else self.crossover_rate
        heredity = Heredity(kinds, rate, self.mutation_rate, self.elite)
        return Generations(job, size, self.num_generations, heredity)

    def _plan(self, herd: Herd, generations: int | None) -> Work:
        share = _FOUNDERS_SHARE if generations is None else 2 / (generations + 2)
        affordable = herd.sweeps_until(herd.total)
        yield from herd.anneal(
            max(int(share * affordable), min(affordable, _SWEEPS_PER_GENERATION))
        )
        breeding = yield from suited_breeding(herd)
        if self.crossover != "auto":
            breeding = breeding._replace(crossover=self.crossover)
        yield from evolve(herd, breeding, herd.total, generations, herd.best[1])
        yield from gather(herd)
