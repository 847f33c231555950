"""Held at one temperature from a fixed start, every kernel reaches the Boltzmann distribution."""

import numpy as np
import pytest
from reference import (
    all_energies,
    assert_distributed,
    boltzmann,
    glass,
    random_clauses,
    random_products,
    state_numbers,
)

import coldspin as cs
from coldspin.analysis.instance import Instance
from coldspin.ising import scalar
from coldspin.ising.counts import CountReplicas
from coldspin.ising.dense import DenseReplicas
from coldspin.ising.lanes import LaneReplicas
from coldspin.ising.planes import PlaneReplicas
from coldspin.ising.scalar import ScalarReplicas
from coldspin.ising.sparse import SparseReplicas
from coldspin.replicas import compiled
from coldspin.replicas.base import Moves, Setup
from coldspin.runtime.workers import Workers

READS = 64 * 400
TIED = {(0, 1): 1, (1, 2): -1, (2, 3): 1, (3, 4): 1, (0, 4): 1, (1, 3): -1}


def scaled(scale):
    """Weights of about `scale` with no common factor."""
    couplings = {pair: value * scale + k for k, (pair, value) in enumerate(TIED.items())}
    return cs.Problem.from_ising({0: scale // 2, 3: 1}, couplings)


# Each has a temperature, and the range that its largest field must lie in.
CASES = {
    "int8 by table, with ties": (cs.Problem.from_ising({0: 1}, TIED), 1.3, (0, 2**7)),
    "signs": (cs.Problem.from_ising({0: 1, 2: -2}, TIED), 2.2, (0, 2**7)),
    "signs, hot": (cs.Problem.from_ising({}, TIED), 9, (0, 2**7)),
    "int8 by threshold": (scaled(12), 20, (0, 2**7)),
    "int16 with small changes": (
        cs.Problem.from_ising({0: 1, 5: 300}, TIED | {(2, 5): 1}),
        1.3,
        (2**7, 2**15),
    ),
    "int16 by threshold": (scaled(1000), 1500, (2**7, 2**15)),
    "int32": (scaled(10**6), 1.5e6, (2**15, 2**31)),
    "int64": (scaled(10**12), 1.5e12, (2**31, 2**63)),
    "real": (cs.Problem.from_ising({1: 0.3}, glass(5, gaussian=True)), 1.2, (2**31, 2**63)),
    "products of spins": (random_products(6, 14, range(1, 7)), 2.5, (0, 2**7)),
    "products of bits": (random_products(6, 20, range(1, 7), "binary"), 1.1, (0, 2**7)),
    "clauses": (cs.Problem.from_clauses(random_clauses(6, 30, range(1, 7))), 0.8, (0, 2**7)),
}

# Each has a kind, whether it is dense, and its moves.
KERNELS = {
    "lanes": (LaneReplicas, False, Moves()),
    "classes": (SparseReplicas, False, Moves()),
    "counts": (CountReplicas, False, Moves()),
    "planes": (PlaneReplicas, False, Moves()),
    "panels": (DenseReplicas, False, Moves()),
    "sparse": (ScalarReplicas, False, Moves()),
    "sparse, at random": (ScalarReplicas, False, Moves(at_random=True)),
    "sparse, in pairs": (ScalarReplicas, False, Moves(pairs=True)),
    "dense": (ScalarReplicas, True, Moves()),
    "dense, at random, in pairs": (ScalarReplicas, True, Moves(at_random=True, pairs=True)),
}
PLAIN = "classes", "panels"
OF_SIGNS = "counts", "planes"
PAIRINGS = [
    (case, kernel, gibbs)
    for case, (problem, *_) in CASES.items()
    for kernel in KERNELS
    for gibbs in (False, True)[: 1 + (kernel != "counts")]
    if kernel not in PLAIN or Instance(problem.model).network.is_plain
    if (kernel in OF_SIGNS) == case.startswith("signs")
]


@pytest.mark.parametrize(("case", "kernel", "gibbs"), PAIRINGS)
def test_kernel_samples_the_boltzmann_distribution(case, kernel, gibbs, monkeypatch):
    (problem, temperature, (least, most)), (kind, dense, moves) = CASES[case], KERNELS[kernel]
    monkeypatch.setattr(scalar, "is_dense", lambda _: dense)
    monkeypatch.setattr("coldspin.ising.counts.Settings.least_units", 0)
    monkeypatch.setattr(compiled, "TIE_DAMPING", 0.3)
    generator = np.random.default_rng(7)
    setup = Setup(Instance(problem.model), generator, Workers(1), moves._replace(gibbs=gibbs))
    assert least <= setup.network.max_reach < most
    replicas = kind(setup, np.ones((READS, problem.n), np.int8))
    replicas.sweep(np.full(100 if kernel in PLAIN else 300, temperature))
    numbers = state_numbers(replicas.states())
    assert_distributed(numbers, boltzmann(problem, temperature))
    tracked = setup.network.energy(replicas.scores)
    assert np.allclose(tracked, np.array(all_energies(problem))[numbers], rtol=1e-12, atol=1e-12)


def held(problem, temperature, sweeps, reads, **settings):
    """The end states in read order, which a result's ranking would hide."""
    seen = []
    cs.solve(
        problem,
        cs.Annealing(schedule=[temperature] * sweeps, **settings),
        num_reads=reads,
        initial_states=np.ones(problem.n),
        seed=3,
        callback=lambda snapshot: seen.append(snapshot.states),
        callback_interval=sweeps,
    )
    return seen[-1]


@pytest.mark.parametrize("rule", ["metropolis", "gibbs"])
@pytest.mark.parametrize("order", ["sweep", "random"])
@pytest.mark.parametrize("case", ["int8 by table, with ties", "real"])
def test_solve_samples_the_boltzmann_distribution(case, order, rule):
    problem, temperature, _ = CASES[case]
    states = held(problem.to_binary(), temperature, 300, READS, order=order, rule=rule)
    assert_distributed(state_numbers(states), boltzmann(problem, temperature))


@pytest.mark.parametrize("order", ["sweep", "random"])
@pytest.mark.parametrize("case", ["int8 by table, with ties", "real"])
@pytest.mark.parametrize("sweeps", [1, 30])
def test_lanes_are_independent_even_far_from_equilibrium(case, order, sweeps):
    problem, temperature, _ = CASES[case]
    blocks = 2000
    states = held(problem, 2 * temperature, sweeps, 64 * blocks, order=order)
    # The correlation of units that seldom change is far from normal.
    lively = np.flatnonzero(np.abs(states.mean(axis=0)) < 0.6)
    assert len(lively)
    for unit in lively:
        by_lane = states[:, unit].reshape(blocks, 64)
        # The lanes of a block, and of the block after it.
        correlations = np.corrcoef(np.hstack([by_lane[:-1], by_lane[1:]]).T) - np.eye(128)
        assert np.abs(correlations).max() < 6 / np.sqrt(blocks)


@pytest.mark.parametrize("pairs", [False, True])
def test_a_problem_of_many_tiles_and_batches(pairs):
    """Separate couples of spins, of several lane widths, each with a known chance of agreeing."""
    weights = np.resize(np.repeat([1, 2, 200, 1, 10**5, 1], 11), 1100)
    problem = cs.Problem.from_ising({}, {(2 * k, 2 * k + 1): -w for k, w in enumerate(weights)})
    states = held(problem, 2.0, 200, 256, pair_moves=pairs)
    agree = states[:, ::2] == states[:, 1::2]
    for weight in 1, 2:
        chance, seen = 1 / (1 + np.exp(-weight)), agree[:, weights == weight]
        assert abs(seen.mean() - chance) < 5 * np.sqrt(chance * (1 - chance) / seen.size)
    assert agree[:, weights > 2].all()


def test_random_order_makes_the_chapters_transitions():
    """One sweep is n polls at random, and a tie always flips."""
    problem, temperature = cs.Problem.from_ising({0: 1}, {(0, 1): 1, (1, 2): -1}), 1.5
    energies, poll = all_energies(problem), np.zeros((8, 8))
    for state in range(8):
        for other in state ^ 1, state ^ 2, state ^ 4:
            poll[state, other] = (
                min(1, np.exp((energies[state] - energies[other]) / temperature)) / 3
            )
        poll[state, state] = 1 - poll[state].sum()
    states = held(problem, temperature, 1, READS, order="random")
    assert_distributed(state_numbers(states), np.linalg.matrix_power(poll, 3)[7])
