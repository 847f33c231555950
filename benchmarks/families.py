"""Tables on penalty QUBOs, linear rows and partitions, each beside its best installable peer.

No setting was chosen on an instance in `REPORTED`. Most of the others were used for that.
"""

import math
import multiprocessing
import time
from collections.abc import Iterator

import dimod
import numpy as np
import scipy.sparse

import coldspin as cs

from . import family_problems as problems
from . import peers
from .equal_time import by_annealing, by_tabu, on_all_cores
from .instances import Instances
from .linear_peers import PEERS, by_linear_peers

SECONDS = 10
TUNED = {
    "linear": "OR5x500-0.25_1 OR30x500-0.25_1 c20200 d20200 scpclr12 scpcyc10 air05 ex1010-pi "
    "ramos3 protfold reblock115 seymour Addition_000_Small",
    "penalties": "berlin52 ste36a DSJC250.5",
}
REPORTED = {
    "linear": "OR10x250-0.25_1 OR30x500-0.50_1 d10200 scpcyc08 scpcyc11 MANN_a27 brock800_2",
    "penalties": "eil76 ft53 tai50a le450_15c",
}
OTHERS = (
    "frb59-26-2 frb100-40 keller6 sorrell7 san1000 sts405 QPLIB_3562 QPLIB_3584 QPLIB_3693 "
    "QPLIB_3709 QPLIB_6597 QPLIB_6941 QPLIB_7164 bqp_a050_t10_orig_b020_l0 "
    "bqp_a050_t10_orig_b020_l0.0001 bqp_a050_t10_orig_b020_l0.001 ms_05_100_003 ms_06_100_002 "
    "ms_07_100_002"
)


def _solved(problem: cs.Problem, target: float | None = None) -> tuple[float, float]:
    """The objective, or NaN if it is infeasible, and the seconds."""
    result = cs.solve(problem, time_limit=SECONDS, target=target, seed=0)
    return result.objective if result.feasible else math.nan, result.elapsed


def _shown(value: float) -> str:
    return "none" if math.isnan(value) else f"{value:.9g}"


def _files(instances: Instances, names: str) -> Iterator[tuple]:
    known = problems.references(instances.folder)
    return ((name, *known[name]) for name in names.split() if name in known)


def _linear(instances: Instances, names: str, generated: dict) -> Iterator[tuple]:
    """Without a best known value, gaps are from the best of all."""
    yield "instance", "best", "coldspin", *PEERS
    cases = [(name, problems.read(*file), best) for name, *file, best in _files(instances, names)]
    gaps = []
    for name, problem, best in cases + [(name, made, None) for name, made in generated.items()]:
        found = np.array([_solved(problem, best)[0], *by_linear_peers(problem, SECONDS)])
        best = (np.nanmax if problem.maximize else np.nanmin)(found) if best is None else best
        gaps.append(100 * np.abs(found - best) / max(abs(best), 1))
        yield name, _shown(best), *(_shown(round(gap, 3)) for gap in gaps[-1])
    if gaps:
        ours, theirs = np.mean(gaps, axis=0)[0], np.fmin.reduce(np.transpose(gaps)[1:]).mean()
        yield "mean", "", f"{ours:.2f}", f"{theirs:.2f} for the best peer", "", ""


def linear_rows(instances: Instances) -> Iterator[tuple]:
    generated = {
        "knapsack, 15 × 400": problems.random_knapsack(15, 400),
        "assignment, 15 × 300": problems.random_assignment(15, 300),
        "weighted cover, 1,000 × 10,000": problems.random_cover(1000, 10_000),
    }
    return _linear(instances, REPORTED["linear"], generated)


def linear_rows_tuned(instances: Instances) -> Iterator[tuple]:
    return _linear(instances, TUNED["linear"], {})


def _penalty_row(name: str, problem: cs.Problem, best: float) -> tuple:
    found, seconds = _solved(problem, best)
    tabu = on_all_cores(by_tabu, problem, problem, SECONDS)
    annealed = on_all_cores(by_annealing, problem, peers.dwave, problem, SECONDS, 10)
    return name, _shown(best), _shown(found), f"{seconds:.1f}", _shown(tabu), _shown(annealed)


def penalties(instances: Instances) -> Iterator[tuple]:
    yield "as a QUBO", "best", "coldspin", "seconds", "dwave-samplers' tabu", "its annealing"
    for note, names in ("", REPORTED["penalties"]), (" (tuned on)", TUNED["penalties"]):
        for name, path, family, best in _files(instances, names):
            problem = problems.penalty_qubo(path, family, best)
            yield _penalty_row(name + note, problem, best * (family != "colouring"))
    for name in instances.in_group("knapsack")[-3:-1]:
        problem = cs.Problem.from_dimod(dimod.cqm_to_bqm(instances[name].to_dimod())[0])
        yield _penalty_row(name, problem, -instances.references[name])


def _best_cut(peer: str, graph, parts: int, first_seed: int) -> float:
    """The least cut into equal parts over the runs that fit in the time, with a new seed each."""
    import kahip
    import pymetis

    arrays = [
        a.tolist() for a in (np.ones(graph.shape[0], int), graph.indptr, graph.data, graph.indices)
    ]
    adjacency = pymetis.CSRAdjacency(graph.indptr, graph.indices)
    best, seed, end = math.nan, first_seed, time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        if peer == "KaHIP":  # One of its two strong modes is meant for graphs with hubs.
            mode = kahip.STRONGSOCIAL if seed % 2 else kahip.STRONG
            cut, owners = kahip.kaffpa(*arrays, parts, 0.0, True, seed, mode)
        else:
            options = pymetis.Options(ufactor=1, seed=seed)
            cut, owners = pymetis.part_graph(parts, adjacency, options=options)
        is_equal = np.bincount(owners).max() <= -(-len(owners) // parts)
        best, seed = np.fmin(best, cut if is_equal else math.nan), seed + 2
    return best


def partitions(instances: Instances) -> Iterator[tuple]:
    yield "graph", "parts", "best known", "coldspin", "KaHIP", "METIS"
    cases = [(f"mesh of {n:,}", problems.mesh(n), k, None) for n, k in ((4700, 2), (10_000, 4))]
    for name, path, _, best in _files(instances, "add20 data"):
        cases += [(f"{name} (tuned on)", problems.numbers(path)[2:].reshape(-1, 2) - 1, 2, best)]
    for name, given, parts, best in cases:
        pairs = given.astype(int)
        graph = scipy.sparse.csr_array(
            (np.ones(pairs.size, int), (pairs.ravel(), pairs[:, ::-1].ravel()))
        )
        with multiprocessing.get_context("fork").Pool(2) as pool:
            cuts = [
                np.fmin(*pool.starmap(_best_cut, [(peer, graph, parts, seed) for seed in (0, 1)]))
                for peer in ("KaHIP", "METIS")
            ]
        found = _solved(problems.partition(pairs, parts), best)[0]
        yield name, parts, _shown(best) if best else "", _shown(found), *map(_shown, cuts)


def others(instances: Instances) -> Iterator[tuple]:
    yield "instance", "best known", "coldspin", "seconds"
    for name, path, family, best in _files(instances, OTHERS):
        found, seconds = _solved(problems.read(path, family), best)
        yield name, _shown(best), _shown(found), f"{seconds:.1f}"
