"""Every family of problems under "auto", whole and with each subsolver left out in turn."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import dimod
import numpy as np

import coldspin as cs
from coldspin.runtime.engine import Subsolver

from . import family_problems as problems
from .instances import Instances, lattice, palubeckis, random_products, spin_glass
from .modelling import DAYS, PEOPLE, SHIFTS, roster

SECONDS, SEEDS = 2, range(4)

_GRAPHS = {
    "random cut": "G55",
    "planar cut": "G58",
    "small planar cut": "G14",
    "planar cut with signs": "G39",
    "toroidal cut": "G81",
    "dense signs": "K2000",
    "independent set as a QUBO": "C500-9",
}
_FILES = {
    "cubic glass": "ea_L15_0",
    "Chimera": "droplet2048_1",
    "MaxSAT": "ram_k4_n20",
    "tour": "pcb3038",
    "assignment": "tai100a",
    "assignment with heavy flows": "tai80b",
    "likeliest state": "ObjectDetection_11",
    "knapsacks": "OR30x500-0.25_1",
    "generalised assignment": "d20200",
    "cover": "scpcyc10",
    "large cover": "scpcyc11",
    "independent set": "frb59-26-2",
    "large independent set": "frb100-40",
    "set partitioning": "air05",
    "MIPLIB cover": "ramos3",
    "MIPLIB rows": "reblock115",
    "MIPLIB equalities": "protfold",
    "quadratic rows": "QPLIB_3584",
    "portfolio": "bqp_a050_t10_orig_b020_l0.001",
    "market split": "ms_06_100_002",
    "integer flows": "network10",
}


def _signed_hubs(instances: Instances) -> cs.Problem:
    pairs = map(tuple, instances["G63"].model.of_degree(2).units.tolist())
    generator = np.random.default_rng(2027)
    return cs.Problem.from_maxcut([(*pair, generator.choice([-1, 1])) for pair in pairs])


def _random_formula(n: int, count: int) -> cs.Problem:
    generator = np.random.default_rng(n)
    clauses = [generator.choice(n, 3, replace=False) + 1 for _ in range(count)]
    return cs.Problem.from_clauses((clauses * generator.choice([-1, 1], (count, 3))).tolist())


def families(instances: Instances) -> dict[str, Callable[[], cs.Problem]]:
    """One instance of each family, which is made when it is asked for."""
    known = problems.references(instances.folder)
    wishes = np.random.default_rng(1).integers(10, size=(PEOPLE, DAYS, SHIFTS))
    return {
        **{family: partial(instances.__getitem__, name) for family, name in _GRAPHS.items()},
        "hubs with signs": partial(_signed_hubs, instances),
        "dense QUBO": partial(palubeckis, 4000, 100, 45000),
        "Gaussian glass": partial(spin_glass, 3000, 9000, gaussian=True),
        "large lattice": partial(lattice, 50),
        "products of spins": partial(random_products, 1000, 4000, (3,)),
        "random formula": partial(_random_formula, 2000, 9000),
        **{family: partial(problems.read, *known[name][:2]) for family, name in _FILES.items()},
        "colouring": partial(cs.read, known["DSJC500.5"][0], kind="colouring", parts=48),
        "bisection": lambda: problems.partition(
            problems.numbers(known["add20"][0])[2:].reshape(-1, 2).astype(int) - 1, 2
        ),
        "tour as a QUBO": partial(problems.penalty_qubo, *known["eil76"]),
        "knapsack as a QUBO": lambda: cs.Problem.from_dimod(
            dimod.cqm_to_bqm(instances["qkp_200_75_2"].to_dimod())[0]
        ),
        "roster": partial(roster, wishes, "categories"),
    }


def _energies(problem: cs.Problem, rows: list[Subsolver]) -> np.ndarray:
    """Return the energy for each seed, which is infinite if infeasible."""
    with patch.object(cs.Auto, "subsolvers", rows):
        results = [cs.solve(problem, time_limit=SECONDS, seed=seed) for seed in SEEDS]
    return np.array([r.energy if r.feasible else np.inf for r in results], float)


def _watched(row: Subsolver, worked: set[str]) -> Subsolver:
    field = "engine" if row.when == "beside" else "start"
    return row._replace(
        **{field: lambda *given: worked.add(row.name) or getattr(row, field)(*given)}
    )


def _gain(whole: np.ndarray, without: np.ndarray) -> float:
    """Return the percent by which the mean energy rises, or 0 if within two standard errors."""
    if more := np.isinf(without).sum() - np.isinf(whole).sum():
        return more * np.inf
    whole, without = whole[whole < np.inf], without[without < np.inf]
    if len(whole) < 2:
        return 0
    rise, error = (
        without.mean() - whole.mean(),
        np.sqrt((whole.var(ddof=1) + without.var(ddof=1)) / len(whole)),
    )
    return 100 * rise / max(abs(whole.mean()), 1) * (abs(rise) > 2 * error + 1e-9)


def _listed(gains: dict[str, float], sign: int) -> str:
    chosen = sorted((-sign * gain, family) for family, gain in gains.items() if sign * gain > 0)
    return ", ".join(
        f"{family} ({'feasibility' if size == -np.inf else f'{-size:.2f}%'})"
        for size, family in chosen
    )


def ablation(instances: Instances) -> Iterator[tuple]:
    yield "subsolver", "works on", "worse without it", "better without it"
    # The opening is no search of its own: it finds the features that the other rows go by.
    rows = cs.Auto.subsolvers
    gains = {row.name: {} for row in rows if row.when != "opening"}
    for family, make in families(instances).items():
        problem, worked = make(), set()
        whole = _energies(problem, [_watched(row, worked) for row in rows])
        print(family, whole.tolist(), file=sys.stderr)
        for name in filter(worked.__contains__, gains):
            without = _energies(problem, [row for row in rows if row.name != name])
            gains[name][family] = _gain(whole, without)
            print("    without", name, without.tolist(), file=sys.stderr)
    for name, own in gains.items():
        yield name, len(own), _listed(own, 1), _listed(own, -1)
