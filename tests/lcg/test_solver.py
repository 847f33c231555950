"""The solver finds exactly the feasible states that enumeration does, and the same optimum."""

import numpy as np
import pytest

import coldspin as cs
from coldspin.lcg.encoding import Encoding, can_encode
from coldspin.lcg.kernels.literals import TRUE, at_least, at_most, lowest
from coldspin.lcg.kernels.trail import EXHAUSTED, SOLVED
from coldspin.lcg.solver import Solver


def arithmetic(generator):
    x, s, bit = cs.integer("x", 4, -3, generator.integers(1, 5, 4)), cs.spin("s"), cs.binary("b", 2)
    pool = [*x, s, *bit]

    def pick():
        return pool[generator.integers(len(pool))]

    def form():
        terms = generator.choice([-2, -1, 1, 1, 3], generator.integers(1, 4))
        return sum(int(weight) * pick() for weight in terms) + int(generator.integers(-2, 3))

    makers = [
        lambda: form() * pick(),
        lambda: cs.maximum(form(), pick()),
        lambda: abs(form()),
        lambda: 1 * (form() == pick()),
        lambda: 1 * (pick() != pick()),
        lambda: 1 * (form() <= 1),
        lambda: form() // int(generator.choice([-3, 2, 5])),
        lambda: form() % int(generator.choice([-3, 2, 5])),
        lambda: cs.lookup(generator.integers(-4, 5, (8, 8)), x[0] + 3, x[1] + 3),
        lambda: cs.lookup(generator.integers(3, size=(8, 2, 8)), x[2] + 3, bit[0], x[3] + 3),
        lambda: cs.lookup(generator.integers(-9, 9, 15), x[0] + x[2] + 6),
        lambda: np.stack([pick() for _ in range(8)])[x[3] + 3],
        lambda: x[int(generator.integers(4))] ** 2,
    ]
    for kind in generator.integers(len(makers), size=7):
        pool.append(makers[kind]())
    rows = [form() <= 2, pool[-1] == pick() + 1, pool[-2] + pool[-3] >= 0, pool[-4] != 1]
    return form() + pool[-1] + 0 * (x.sum() + s + bit.sum()), rows[: generator.integers(1, 5)]


def distinct(generator):
    order, x = cs.permutation("order", 4), cs.integer("x", 4, 0, generator.integers(2, 6, 4))
    place = np.stack([(np.arange(4) * (order == k)).sum() for k in range(4)]).as_nodes
    place = cs.minimum(place, 3)
    cost = cs.lookup(generator.integers(9, size=(4, 4)), place[:-1], place[1:]).sum() + x[order[0]]
    shifts = generator.integers(2, size=4)
    return cost + x @ generator.integers(-3, 4, 4), [cs.all_different(x + shifts), x[place[1]] == 2]


def resources(generator):
    start, length = cs.integer("start", 4, 0, 5), cs.integer("length", (), 0, 3)
    demand, machine = cs.integer("demand", (), 0, 2), cs.categorical("machine", (), 2)
    lengths = np.stack([length, *(0 * length + k for k in generator.integers(4, size=3))])
    demands = np.stack([*(0 * demand + k for k in generator.integers(1, 4, 3)), demand])
    rows = [
        cs.cumulative(start, lengths, demands, 2 + machine + generator.integers(2)),
        cs.no_overlap(start[:3], lengths[:3], np.stack([machine, 0 * machine, 0 * machine + 1])),
        cs.no_overlap(start[1:], generator.integers(1, 3, 3)),
    ]
    return (start + lengths).max() - 2 * length - demand, rows[: generator.integers(1, 4)]


def circuits(generator):
    tour = cs.sequences("tour", 6, 1, optional=bool(generator.integers(2)))
    after, table = np.append(tour.next, tour.first), generator.integers(-5, 20, (7, 7))
    rows = [cs.lookup(generator.integers(4, size=(7, 7)), np.arange(7), after) > 0]
    return cs.lookup(table, np.arange(7), after).sum(), rows


def graph_of(make, seed):
    cost, rows = make(np.random.default_rng(seed))
    return cs.Problem.from_expression(cost).subject_to(rows).formulation.graph()


@pytest.mark.parametrize(
    ("make", "seeds"), [(arithmetic, 150), (distinct, 20), (resources, 40), (circuits, 20)]
)
def test_it_agrees_with_enumeration(make, seeds):
    feasible_problems = 0
    for seed in range(seeds):
        graph, generator = graph_of(make, seed), np.random.default_rng(seed)
        assert can_encode(graph)
        states = graph.domains.numbered(np.arange(graph.domains.count))
        energies = np.where(graph.distances(states) > 0, np.inf, graph.evaluate(states))
        encoding = Encoding(graph, np.inf)
        solver, best, limit = Solver(encoding), np.inf, TRUE
        while True:
            solver.begin(np.array([limit]), 0, rule=seed % 4)
            if solver.run(10**9) != SOLVED:
                break
            state = encoding.state(solver.bounds)[None]
            assert not graph.distances(state)[0], seed
            assert lowest(solver.bounds, encoding.objective) == graph.evaluate(state)[0] < best
            best = int(graph.evaluate(state)[0])
            limit = at_most(encoding.objective, best - 1)
        assert best == energies.min(), seed
        if best == np.inf:
            continue
        feasible_problems += 1
        # No neighbourhood may lose a state, or leave a trace for the next.
        solver, views = Solver(encoding), encoding.views[encoding.decisions]
        for state in states[generator.choice(np.flatnonzero(energies < np.inf), 12)]:
            values, held = state[encoding.decisions].astype(int), generator.random(len(views)) < 0.5
            is_within = (states[:, encoding.decisions] == values)[:, held].all(axis=1)
            fixed = at_least(views, values)[held], at_most(views, values)[held]
            limit = at_most(encoding.objective, int(energies[is_within].min()))
            solver.begin(np.concatenate([[limit], *fixed]), 1)
            assert solver.run(10**9) == SOLVED, seed
            solver.begin(np.array([at_most(encoding.objective, best - 1)]), 1)
            assert solver.run(10**9) == EXHAUSTED, seed
    assert feasible_problems >= seeds / 4


def test_a_long_proof_survives_forgetting_and_restarts():
    pigeons = cs.integer("pigeons", 9, 0, 7)
    rows = [pigeons[a] != pigeons[b] for a in range(9) for b in range(a)]
    solver = Solver(Encoding(cs.Problem.from_expression(0).subject_to(rows).model, np.inf))
    while not (status := solver.run(1000)):
        pass
    assert status == EXHAUSTED
    assert solver.conflicts > 5000
