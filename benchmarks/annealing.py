"""Tables on annealing. Each function yields a header and then rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler as Theirs

import coldspin as cs
from coldspin.dimod import SimulatedAnnealingSampler as Ours

from . import peers
from .instances import Instances, lattice, spin_glass, with_gaussian_weights
from .peers import SWEEPS, best_time

READS = 64
_GSET = "G1", "G22", "G55", "G63", "G81"


def mean_with_error(energies: np.ndarray) -> str:
    error = energies.std(ddof=1) / np.sqrt(len(energies))
    digits = 2 if error < 0.5 else 1 if error < 50 else 0
    return f"{energies.mean():.{digits}f} ± {error:.{digits}f}"


def speed(instances: Instances) -> Iterator[tuple]:
    """The peers are given coldspin's default temperatures."""
    yield (
        *("problem", "coldspin, ms", "times faster than dwave-samplers", "than OpenJij"),
        *("mean energy: coldspin", "dwave-samplers", "OpenJij"),
    )
    problems = {name: instances[name] for name in instances.names((*_GSET, "K2000", "bqp1000_1"))}
    if "G22" in problems:
        problems["G22, Gaussian weights"] = with_gaussian_weights(problems["G22"])
    ratios = []
    for name, problem in problems.items():
        temperatures = cs.solve(problem, cs.Annealing(0)).schedule.temperatures(SWEEPS)
        ours = best_time(peers.coldspin(problem, READS))
        others = [
            best_time(peer(problem, READS, temperatures)) for peer in (peers.dwave, peers.jij)
        ]
        faster = [other.seconds / ours.seconds for other in others]
        if name in _GSET:
            ratios.append(faster)
        means = [mean_with_error(run.energies) for run in (ours, *others)]
        yield name, f"{1000 * ours.seconds:.0f}", *(f"{ratio:.0f}" for ratio in faster), *means
    if ratios:
        means = np.exp(np.log(ratios).mean(axis=0))
        yield "Gset, geometric mean", "", *(f"{ratio:.0f}" for ratio in means), "", "", ""


def quality(instances: Instances) -> Iterator[tuple]:
    """Each annealer chooses its own temperatures. Small problems get more reads."""
    yield "problem", "reads", "mean energy: coldspin", "dwave-samplers", "OpenJij"
    for name in instances.names():
        problem = instances[name]
        reads = READS if problem.n > 500 else 8 * READS
        calls = (annealer(problem, reads) for annealer in (peers.coldspin, peers.dwave, peers.jij))
        yield name, reads, *(mean_with_error(call()) for call in calls)


def one_read(instances: Instances) -> Iterator[tuple]:
    yield "problem", "coldspin, ms", "dwave-samplers, ms", "times faster"
    problems = {
        "5 spins, which shows the fixed overhead": spin_glass(5, 10),
        "100 spins, 200 couplings of ±1": spin_glass(100, 200),
        "100 spins, dense, Gaussian": spin_glass(100, 20_000, gaussian=True),
    }
    problems |= {name: instances[name] for name in instances.names((*_GSET, "K2000", "bqp1000_1"))}
    for name, problem in problems.items():
        ours, theirs = (best_time(a(problem, 1)).seconds for a in (peers.coldspin, peers.dwave))
        yield name, f"{1000 * ours:.2f}", f"{1000 * theirs:.2f}", f"{theirs / ours:.1f}"


def adapter_read(instances: Instances) -> Iterator[tuple]:
    """`sample(bqm)` on both sides. The calls take turns, and the ratio is their median one."""
    yield "problem", "coldspin, ms", "dwave-samplers, ms", "times faster"
    problems = {f"{n} spins": spin_glass(n, 2 * n) for n in (5, 20, 100)}
    problems |= {name: instances[name] for name in instances.names(_GSET)}
    for name, problem in problems.items():
        calls = [partial(kind().sample, problem.to_dimod()) for kind in (Ours, Theirs)]
        calls[0]()  # Compiles.
        rounds = range(3 if problem.n > 100 else 100)
        seconds = np.array([[best_time(call, 0).seconds for call in calls] for _ in rounds])
        ratio = np.median(seconds[:, 1] / seconds[:, 0])
        yield name, *(f"{1000 * each:.2f}" for each in np.median(seconds, axis=0)), f"{ratio:.1f}"


def threads(instances: Instances) -> Iterator[tuple]:
    yield "problem", "reads", "sweeps", "one worker, s", "two workers, s", "ratio"
    problems = {name: instances[name] for name in instances.names(("G22", "G81", "K2000"))[:3]}
    for name, problem in (problems | {"50 x 50 x 50 lattice": lattice(50)}).items():
        for reads in 1, READS:
            work = 10**9 // (problem.model.num_terms + 10 * problem.n)
            sweeps = max(work // 2 if reads > 1 else 2 * work, 200)
            solve = partial(cs.solve, problem, cs.Annealing(sweeps), num_reads=reads, seed=1)
            one, two = np.min(
                [[solve(workers=w).elapsed for w in (1, 2)] for _ in range(2)], axis=0
            )
            yield name, reads, sweeps, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}"
