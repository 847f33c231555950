"""No solution has a neighbour that is missing and better than the last."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coldspin as cs
from coldspin.analysis.instance import Instance
from coldspin.local.general.neighbours import Neighbourhood


@given(st.integers(0, 10**6))
def test_the_tree_finds_each_single_change_and_each_pair_that_needs_both(seed):
    generator = np.random.default_rng(seed)
    spins, lots = cs.spin("s", 2), cs.integer("k", 2, lower=-1, upper=2)
    atoms = np.concatenate([spins, lots, cs.categorical("c", 2, 3) == 1])
    cost, *sums = generator.integers(-3, 4, (4, 6)) @ atoms
    problem = cs.Problem.from_expression(cost + abs(sums[0])).subject_to(sums[1] <= 1, sums[2] >= 0)
    instance = Instance(problem.model)
    states = instance.numbered(np.arange(instance.count))
    feasible = {row.tobytes(): row for row in states[instance.distances(states) == 0]}
    for state in list(feasible.values())[::97]:
        ceiling = problem.energy(state) + 3
        rows, energies, _ = Neighbourhood(problem.model, 200, 10**6).best(state, ceiling)
        found = {row.tobytes() for row in rows}
        assert found <= feasible.keys()
        assert (energies == problem.model.evaluate(rows)).all()
        assert (np.diff(energies, append=ceiling) >= 0).all()
        near = np.array([row for row in feasible.values() if 0 < (row != state).sum() <= 2])
        for row in near[problem.model.evaluate(near) < ceiling] if len(near) else ():
            first = np.where(np.arange(6) == (row != state).argmax(), row, state)
            if first.tobytes() == row.tobytes() or first.tobytes() not in feasible:
                assert row.tobytes() in found


@pytest.mark.parametrize("form", ["bits", "categories"])
def test_no_trade_of_shifts_beats_the_last_roster(form):
    people, days, generator = 12, 9, np.random.default_rng(0)
    x = cs.binary("x", (people, days, 3))
    x = x if form == "bits" else cs.categorical("x", (people, days, 1), 3) == np.arange(3)
    cost = (generator.integers(1000, size=x.shape) * x).sum() + 99 * (x[..., 0].sum(1) ** 2).sum()
    problem = cs.Problem.from_expression(cost).subject_to(x.sum(axis=2) == 1, x.sum(axis=0) == 4)
    result = cs.solve(problem, cs.Annealing(50), num_solutions=20, seed=0)
    assert len(known := {state.tobytes() for state in result.states}) == 20
    for state in result.states:
        trades = np.tile(state.reshape(people, days, -1), (days, 66, 1, 1, 1))
        for day, own in enumerate(trades):
            for trade, pair in zip(own, map(list, combinations(range(people), 2)), strict=True):
                trade[pair, day] = trade[pair[::-1], day]
        trades = trades.reshape(-1, problem.n)
        better = trades[problem.energy(trades) < result.energies[-1]]
        assert {trade.tobytes() for trade in better} <= known
