"""A view describes a part of a model, and names the remainder."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import coldspin as cs
from coldspin.analysis.covering import covering_view
from coldspin.analysis.permutations import assignment_view
from coldspin.analysis.subspace import subspace_of
from coldspin.analysis.tables import tables_view

SEEDS = st.integers(0, 10**6)


def instance_of(cost, *rules):
    return subspace_of(cs.Problem.from_expression(cost).subject_to(list(rules)), None).instance


@given(SEEDS)
def test_a_tour_is_seen_beside_a_row_and_a_term(seed):
    generator = np.random.default_rng(seed)
    order, distances = cs.permutation("order", 7), generator.integers(1, 99, (7, 7))
    length = cs.lookup(distances, order, np.roll(order, -1)).sum()
    plain = instance_of(length)
    states = plain.domains.random(generator, 20)
    view = assignment_view(instance_of(length + abs(order[:3].sum() - 9), order[0] < order[1]))
    assert (view.whole, len(view.remainder.rows), len(view.remainder.terms)) == (None, 1, 1)
    for seen in view.part, assignment_view(plain).whole:
        assert np.array_equal(seen.evaluate(states), plain.model.evaluate(states))


@given(SEEDS)
def test_tables_are_seen_beside_a_long_row(seed):
    generator = np.random.default_rng(seed)
    level, prices = cs.integer("level", 6, upper=3), generator.integers(-9, 9, (4, 4))
    instance = instance_of(cs.lookup(prices, level[:-1], level[1:]).sum(), level.sum() <= 9)
    view, states = tables_view(instance), instance.domains.random(generator, 20)
    assert (view.whole, view.remainder.rows.tolist()) == (None, [0])
    assert np.array_equal(view.part.evaluate(states), instance.model.evaluate(states))


def test_a_cover_is_seen_beside_a_budget():
    x = cs.binary("x", 8)
    clauses, budget = x + np.roll(x, 1) >= 1, np.arange(1, 9) @ x <= 20
    view = covering_view(instance_of(x.sum(), clauses, budget))
    assert (view.whole, len(view.remainder.rows)) == (None, 1)
    assert (view.part.matrix != covering_view(instance_of(x.sum(), clauses)).whole.matrix).nnz == 0


def test_a_view_is_derived_once():
    x = cs.binary("x", 8)
    instance = instance_of(x.sum(), x + np.roll(x, 1) >= 1)
    assert covering_view(instance) is covering_view(instance)
