"""Sweeps of tables, swaps and estimated densities, against enumeration and closed forms."""

import math

import numpy as np
import pytest
from reference import glass_problem

import coldspin as cs

of = cs.Problem.from_expression
X, S = cs.categorical("x", (3, 3), 3), cs.spin("s", (4, 4))
GENERATOR = np.random.default_rng(0)


def neighbours(sites):
    return [(sites, np.roll(sites, 1, axis)) for axis in (0, 1)]


POTTS = -sum((u == v).sum() for u, v in neighbours(X))
FIELDS = cs.lookup(GENERATOR.normal(size=(9, 3)), np.arange(9), X.ravel()).sum()
PAIRS = cs.lookup(GENERATOR.normal(size=(3, 3)), X[1:], X[:-1]).sum()
TRIPLES = cs.lookup(GENERATOR.normal(size=(3, 3, 3)), X[0], X[1], X[2]).sum()
ISING = -sum((u * v).sum() for u, v in neighbours(S))
COUNTS = [(k == X).sum() == count for k, count in enumerate([4, 3, 2])]
MODELS = {
    "potts": of(POTTS),
    "an image": of(POTTS + FIELDS),
    "tables": of(PAIRS + TRIPLES + FIELDS),
    "an alloy of two": of(ISING + S[0, 0]).subject_to(S.sum() == 2),
    "an alloy with real weights": of(
        ISING + (GENERATOR.normal(size=(4, 4)) * S * S.T).sum()
    ).subject_to(S.sum() == -4),
    "an alloy with wide weights": of(ISING / 9 + S[0] @ S[2]).subject_to(S.sum() == 0),
    "an alloy of three": of(POTTS + FIELDS + TRIPLES).subject_to(COUNTS),
}


@pytest.mark.parametrize("problem", MODELS.values(), ids=MODELS)
def test_estimates_match_the_counted_states(problem):
    density, heat = cs.density_of_states(problem, exact=True), 1.3
    logs = density.log_counts - density.energies / heat
    truth = np.logaddexp.reduce(logs)
    found = cs.log_partition(problem, heat, exact=False, seed=1)
    assert abs(found.value - truth) < 4.5 * found.stderr
    mean, error = cs.sample(problem, heat, num_samples=4000, exact=False, seed=1).mean_energy
    assert abs(mean - np.exp(logs - truth) @ density.energies) < 4.5 * error


@pytest.mark.parametrize("problem", MODELS.values(), ids=MODELS)
def test_estimated_marginals_match_the_exact_ones(problem):
    found, truth = (cs.marginals(problem, 1.3, exact=exact, seed=1) for exact in (False, True))
    for label, chances in truth.probabilities.items():
        assert np.all(abs(found.probabilities[label] - chances) < 5 * found.stderr[label] + 1e-3)


@pytest.mark.parametrize("problem", [of(ISING), of(POTTS), MODELS["an alloy of two"]])
def test_an_estimated_density_has_the_counted_levels(problem):
    truth = cs.density_of_states(problem, exact=True)
    found = cs.density_of_states(problem, exact=False, seed=1)
    assert (found.exact, found.converged, found.width) == (False, True, 0)
    assert found.energies == pytest.approx(truth.energies)
    assert np.all(abs(found.log_counts - truth.log_counts) < 4.5 * found.stderr)


def test_the_errors_of_a_chains_density_match_its_misses():
    chain = cs.Problem.from_ising({}, {(k, k + 1): -1 for k in range(59)})
    truth = np.log([2.0 * math.comb(59, k) for k in range(60)])
    runs = [cs.density_of_states(chain, seed=seed) for seed in range(8)]
    misses = np.array([(run.log_counts - truth) / run.stderr for run in runs])
    assert 0.5 < np.sqrt(np.mean(misses**2)) < 1.5


def test_ground_states_that_were_all_seen_are_counted_exactly():
    found = cs.density_of_states(of(ISING), exact=False, seed=2)
    assert found.counts[[0, -1]] == pytest.approx([2, 2], rel=1e-9)


def test_real_energies_are_counted_in_bins():
    found = cs.density_of_states(glass_problem(40, gaussian=True), seed=1)
    assert found.width > 0
    assert np.logaddexp.reduce(found.log_counts) == pytest.approx(40 * math.log(2), abs=0.05)


@pytest.mark.parametrize("exact", [True, False])
def test_ln_z_at_zero_counts_the_ground_states(exact):
    problem = of(-POTTS)
    found = cs.log_partition(problem, 0, exact=exact, seed=1)
    truth = cs.density_of_states(problem).log_counts[0]
    assert abs(found.value - truth) < 4.5 * found.stderr + 1e-9
