"""Problems and checks that the kernels of the processor and of the card share."""

import numpy as np
import scipy.sparse
from reference import glass, random_clauses, random_products

import coldspin as cs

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


def random_problem(n, degree, largest=3, seed=0):
    generator = np.random.default_rng(seed)
    pairs = tuple(generator.integers(n, size=(2, n * degree // 2)))
    weights = generator.integers(-largest, largest + 1, len(pairs[0]))
    return cs.Problem.from_qubo(scipy.sparse.coo_array((weights, pairs), shape=(n, n)))


def signs_problem(n, degree, largest_field=2, seed=0):
    """Weights of one size, with a few hubs, and whole fields."""
    generator = np.random.default_rng(seed)
    pairs = np.sort(
        generator.integers(n, size=(n * degree // 2, 2)) // [1, 1 + seed % 3 * n // 4], axis=1
    )
    pairs = np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0)
    weights = scipy.sparse.coo_array(
        (generator.choice([-1, 1], len(pairs)), tuple(pairs.T)), (n, n)
    )
    fields = generator.integers(-largest_field, largest_field + 1, n)
    return cs.Problem.from_ising(fields, weights).to_binary()


def assert_tracked(replicas, problem):
    energies = [replicas.energy_of(score) for score in replicas.scores]
    assert energies == problem.energy(replicas.states()).tolist()
    assert replicas.best_energy == problem.energy(replicas.best()) <= min(energies)
