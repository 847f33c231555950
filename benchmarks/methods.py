"""Tables on mean-field annealing and on higher-order problems."""

from collections.abc import Iterator

import openjij

import coldspin as cs

from . import peers
from .annealing import READS, mean_with_error
from .instances import Instances, low_autocorrelation, random_products
from .peers import SWEEPS, best_time

_METHODS = {
    "chapter's mean field": cs.MeanField(update="tanh", polish=False),
    "default mean field": cs.MeanField(),
    "annealing": cs.Annealing(),
}


def mean_field(instances: Instances) -> Iterator[tuple]:
    """The gap to the best known value, in percent."""
    yield "problem", "seconds", *_METHODS
    for name in instances.names(("G22", "G58", "G81", "K2000", "bqp1000_1")):
        problem = instances[name]
        for limit in 0.02, 0.2, 2:
            runs = (cs.solve(problem, m, time_limit=limit, seed=1) for m in _METHODS.values())
            cells = (
                f"{instances.gap(name, run.objective):.2f}"
                + (f" (took {run.elapsed:.2f} s)" if run.elapsed > 1.2 * limit else "")
                for run in runs
            )
            yield name, limit, *cells


def higher_order(_: Instances) -> Iterator[tuple]:
    yield "1,000 spins, 4,000 third-order terms", "ms", "mean energy", "ratio"
    problem = random_products(1000, 4000, (3,))
    terms, sampler = dict(problem.terms), openjij.SASampler()
    ours = best_time(peers.coldspin(problem, READS))
    options = {"num_reads": READS, "num_sweeps": SWEEPS, "num_threads": 1}
    theirs = best_time(lambda: sampler.sample_hubo(terms, "SPIN", **options).record.energy)
    for name, run in ("coldspin", ours), ("OpenJij's sample_hubo", theirs):
        yield (
            name,
            f"{1000 * run.seconds:.0f}",
            mean_with_error(run.energies),
            f"{run.seconds / ours.seconds:.0f}",
        )


def formulas(instances: Instances) -> Iterator[tuple]:
    """Annealing, with the best known value as its target."""
    yield "problem", "limit, s", "best known", "reached", "seconds"
    names = instances.in_group("sat") + instances.in_group("maxsat")
    cases = [(name, instances[name], instances.references[name], 2) for name in names]
    for name, problem, best, limit in [*cases, ("LABS, N = 30", low_autocorrelation(30), 59, 10)]:
        result = cs.solve(problem, "annealing", time_limit=limit, target=best, seed=1)
        yield name, limit, f"{best:g}", result.objective, f"{result.elapsed:.3f}"
