"""Modes that no fair anneal reaches, for each kind of variable, against closed forms."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import chisquare

import coldspin as cs
from coldspin.equilibrium.walkers.tilts import Tilts


def wells():
    x, values = cs.integer("x", 4, upper=1000), np.arange(1001)
    wide, narrow = ((x - 300) ** 2).sum() / 5000, ((x - 800) ** 2).sum() / 50 - 10
    logs = [
        4 * logsumexp(-((values - 300) ** 2) / 5000),
        4 * logsumexp(-((values - 800) ** 2) / 50) + 10,
    ]
    return cs.Problem.from_expression(cs.minimum(wide, narrow)), narrow < wide, [0, 1], logs


def fixed_points():
    order, deranged = cs.permutation("p", 30), [1, 0]
    for n in range(2, 31):
        deranged.append((n - 1) * (deranged[-1] + deranged[-2]))
    count, counts = (order == np.arange(30) * 7 % 30).sum(), [*range(29), 30]
    logs = [math.log(math.comb(30, k) * deranged[30 - k]) + 0.083 * k**2 for k in counts]
    return cs.Problem.from_expression(-0.083 * count**2), count, counts, logs


def two_sides():
    x, planted = cs.binary("x", 80), np.arange(80) % 3 == 0
    count, counts = np.where(planted, x, 1 - x).sum(), [*range(11), *range(72, 81)]
    problem = cs.Problem.from_expression(-0.065 * count).subject_to((count <= 10) | (count >= 72))
    logs = [math.log(math.comb(80, k)) + 0.065 * k for k in counts]
    return problem, count >= 72, np.greater_equal(counts, 72), logs


@pytest.mark.parametrize("case", [wells, fixed_points, two_sides])
def test_each_mode_gets_its_weight(case):
    problem, observable, values, logs = case()
    drawn = cs.sample(problem, num_samples=1000, seed=1)
    mean, found = drawn.mean(observable), cs.log_partition(problem, seed=1, tolerance=0.02)
    assert abs(mean.value - np.exp(logs - logsumexp(logs)) @ values) < 4 * mean.stderr
    assert abs(found.value - logsumexp(logs)) < 4 * found.stderr


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_tilts_are_drawn_and_summed_exactly(seed):
    arrays = cs.integer("i", (), -2, 3), cs.categorical("c", (), 3), cs.permutation("p", 4)
    domains = cs.Problem.from_expression(sum(a.sum() for a in arrays)).model.domains
    generator, every = np.random.default_rng(seed), domains.numbered(np.arange(domains.count))
    like = np.vstack([domains.random(generator, 1).repeat(5, 0), domains.random(generator, 5)])
    tilts = Tilts.fitted(like, domains)
    chances = np.exp(tilts.log_chances(every, domains)).ravel()
    assert chances.sum() == pytest.approx(1)
    numbers = dict(zip(map(tuple, every), itertools.count()))
    drawn = [numbers[tuple(state)] for state in tilts.drawn(0, domains, generator, 4000)]
    # States are pooled into classes that are each expected often.
    order = np.argsort(chances)
    classes = np.empty(len(every), int)
    classes[order] = np.unique((chances[order].cumsum() * 9.99).astype(int), return_inverse=True)[1]
    observed = np.bincount(classes[drawn], minlength=classes.max() + 1)
    assert chisquare(observed, 4000 * np.bincount(classes, chances)).pvalue > 1e-5
