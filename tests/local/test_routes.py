"""Sequences against plain Python: each variant's cost, and its optimum by enumeration."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coldspin as cs

N, COUNT = 5, 2
ITEMS = np.arange(N)


def data(seed):
    generator = np.random.default_rng(seed)
    d = generator.integers(1, 30, (N + 2, N + 2)) * (1 - np.eye(N + 2, dtype=int))
    q, prize, ready = generator.integers(1, [[9], [40], [30]], (3, N))
    return SimpleNamespace(d=d, q=q, prize=prize, ready=ready, due=ready + 35, cap=q.sum() * 2 // 3)


def arrangements(optional):
    for size in range(N * (not optional), N + 1):
        for order, cut in itertools.product(
            itertools.permutations(range(N), size), range(size + 1)
        ):
            yield [list(order[:cut]), list(order[cut:])]


def length(x, route, depot=N):
    return sum(x.d[a, b] for a, b in itertools.pairwise([depot, *route, depot]))


def total(x, lists):
    return sum(length(x, route) for route in lists)


def arrivals(x, lists):
    for route in lists:
        time = 0
        for before, item in itertools.pairwise([N, *route]):
            time = max(time + x.d[before, item], x.ready[item])
            yield item, time


def lengths(x, r):
    return r.sum(cs.lookup(x.d, r.previous, ITEMS)) + cs.lookup(x.d[:, N], r.last)


def distance(x, r):
    return cs.lookup(x.d, r.previous, ITEMS).sum() + cs.lookup(x.d[:, N], r.last).sum()


def clock(x, r):
    return r.accumulate(lambda t, a, b: cs.maximum(t + cs.lookup(x.d, a, b), x.ready))


def from_depots(x, r):
    before = np.where(r.previous == N, N + r.owner, r.previous)
    back = cs.lookup(x.d, r.last, N + np.arange(COUNT)) * (r.length > 0)
    return cs.lookup(x.d, cs.minimum(before, N + 1), ITEMS).sum() + back.sum()


def is_before(lists, a, b):
    return any(a in route and b in route[route.index(a) :] for route in lists)


def peak_load(x, route):
    return max(itertools.accumulate([0, *(x.q[k] * (-1) ** k for k in route)]))


def lateness(x, lists):
    for route in lists:
        ends = itertools.accumulate(x.d[a, b] + x.q[b] for a, b in itertools.pairwise([N, *route]))
        yield from (
            x.prize[k] * max(end - x.ready[k], 0) for k, end in zip(route, ends, strict=True)
        )


# Each is an objective with rows, and the same on lists as a cost and whether it is allowed.
VARIANTS = {
    "capacity": (
        lambda x, r: (distance(x, r), r.sum(x.q) <= x.cap),
        lambda x, s: (total(x, s), all(x.q[k].sum() <= x.cap for k in s)),
    ),
    "windows": (
        lambda x, r: (distance(x, r), clock(x, r) <= x.due),
        lambda x, s: (total(x, s), all(t <= x.due[k] for k, t in arrivals(x, s))),
    ),
    "optional, with prizes": (
        lambda x, r: (distance(x, r) - x.prize @ r.included, r.sum(x.q) <= 9),
        lambda x, s: (total(x, s) - x.prize[s[0] + s[1]].sum(), all(x.q[k].sum() <= 9 for k in s)),
    ),
    "optional, within a range": (
        lambda x, r: (-x.prize @ r.included, lengths(x, r) <= 35),
        lambda x, s: (-x.prize[s[0] + s[1]].sum(), all(length(x, k) <= 35 for k in s)),
    ),
    "optional, with soft windows": (
        lambda x, r: (cs.maximum(clock(x, r) - x.ready, 0).sum() - x.prize @ r.included,),
        lambda x, s: (sum(t - x.ready[k] - x.prize[k] for k, t in arrivals(x, s)), True),
    ),
    "soft windows": (
        lambda x, r: (distance(x, r) + x.q @ cs.maximum(clock(x, r) - x.ready - 5, 0),),
        lambda x, s: (
            total(x, s) + sum(x.q[k] * max(t - x.ready[k] - 5, 0) for k, t in arrivals(x, s)),
            True,
        ),
    ),
    "a mixed fleet": (
        lambda x, r: (lengths(x, r) @ [1, 1.5] + (r.length > 0) @ [4, 20], r.sum(x.q) <= [8, 40]),
        lambda x, s: (
            length(x, s[0]) + 1.5 * length(x, s[1]) + 4 * bool(s[0]) + 20 * bool(s[1]),
            x.q[s[0]].sum() <= 8,
        ),
    ),
    "several depots": (
        lambda x, r: (from_depots(x, r), r.length <= 3),
        lambda x, s: (length(x, s[0]) + length(x, s[1], N + 1), max(map(len, s)) <= 3),
    ),
    "pickup before delivery": (
        lambda x, r: (
            distance(x, r),
            r.owner[[0, 2]] == r.owner[[1, 3]],
            r.position[[0, 2]] < r.position[[1, 3]],
            r.accumulate(lambda load, _, item: load + x.q * (-1) ** item) <= 10,
        ),
        lambda x, s: (
            total(x, s),
            is_before(s, 0, 1) and is_before(s, 2, 3) and all(peak_load(x, k) <= 10 for k in s),
        ),
    ),
    "uneven routes": (
        lambda x, r: (distance(x, r) + 2 * (lengths(x, r).max() - lengths(x, r).min()),),
        lambda x, s: (total(x, s) + 2 * abs(length(x, s[0]) - length(x, s[1])), True),
    ),
    "set-ups and weighted lateness": (
        lambda x, r: (
            x.prize
            @ cs.maximum(r.accumulate(lambda t, a, b: t + cs.lookup(x.d, a, b) + x.q) - x.ready, 0),
        ),
        lambda x, s: (sum(lateness(x, s)), True),
    ),
    "the latest arrival": (
        lambda x, r: (clock(x, r).max(), r.owner[0] != r.owner[1]),
        lambda x, s: (max(t for _, t in arrivals(x, s)), (0 in s[0]) != (1 in s[0])),
    ),
    "a barred road": (
        lambda x, r: (distance(x, r), r.next[0] != 1, r.first[1] == 2),
        lambda x, s: (
            total(x, s),
            s[1][:1] == [2] and all((0, 1) not in itertools.pairwise(k) for k in s),
        ),
    ),
}


def assert_finds(problem, best, seed, **options):
    result = cs.solve(problem, cs.Annealing(150), seed=seed, **options)
    assert result.feasible == (best < np.inf)
    if result.feasible:
        assert result.energy == pytest.approx(best)
        assert result.trace.best_energy[-1] == pytest.approx(best)
    return result


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_agrees_with_enumeration(name, seed):
    x, (model, plain), optional = data(seed), VARIANTS[name], name.startswith("optional")
    routes = cs.sequences("routes", N, COUNT, optional=optional)
    cost, *rows = model(x, routes)
    problem, every = (
        cs.Problem.from_expression(cost).subject_to(*rows),
        list(arrangements(optional)),
    )
    costs, allowed = np.array([plain(x, lists) for lists in every], float).T
    for k in range(seed, len(every), 97):
        assert problem.energy({routes: every[k]}) == pytest.approx(costs[k])
        assert (not problem.violations({routes: every[k]})) == allowed[k]
    best = costs[allowed > 0].min(initial=np.inf)
    result = assert_finds(problem, best, seed)
    assert plain(x, result.lists["routes"])[1] == result.feasible
    assert not result.feasible or cs.solve(problem, "exhaustive").energy == pytest.approx(best)


@settings(max_examples=40)
@given(
    names=st.lists(st.sampled_from(list(VARIANTS)), min_size=2, max_size=3, unique=True),
    seed=st.integers(0, 999),
    optional=st.booleans(),
    clamp=st.sampled_from([None, "owner", "previous", "next"]),
)
def test_variants_mix_with_each_other_and_with_plain_variables(names, seed, optional, clamp):
    x, routes = data(seed), cs.sequences("routes", N, COUNT, optional=optional)
    parts, spare = [VARIANTS[name][0](x, routes) for name in names], cs.integer("spare", upper=2)
    cost = sum(part[0] for part in parts) + 5 * abs(spare - routes.length[0] / 2)
    problem = cs.Problem.from_expression(cost).subject_to(*(r for p in parts for r in p[1:]))
    held = {getattr(routes, clamp)[3]: 1} if clamp else None
    exact = cs.solve(problem, "exhaustive", clamp=held)
    assert_finds(problem, exact.energy if exact.feasible else np.inf, seed, clamp=held)


def test_two_sequences_in_one_problem():
    x, a, b = data(0), cs.sequences("a", N, 1), cs.sequences("b", 3, 2)
    cost = distance(x, a) + 9 * abs(a.position[:3] - b.position - b.owner).sum()
    problem = cs.Problem.from_expression(cost).subject_to(b.length <= 2)
    assert_finds(problem, cs.solve(problem, "exhaustive").energy, 0)


def test_planted_routes_of_eighty_stops_are_found():
    angles = np.random.default_rng(0).uniform(0, 0.2, 80) + np.repeat(np.arange(8), 10) * np.pi / 4
    places = np.append(100 * np.exp(1j * angles), 0)
    d, routes = abs(places[:, None] - places), cs.sequences("routes", 80, 12)
    cost = cs.lookup(d, routes.previous, np.arange(80)).sum() + cs.lookup(d[80], routes.last).sum()
    result = cs.solve(cs.Problem.from_expression(cost).subject_to(routes.length <= 10), seed=0)
    arcs = np.sort(places[:80].reshape(8, 10) / places[:80:10, None] * -1j, axis=1)
    assert result.objective == pytest.approx(1600 + 100 * abs(np.diff(arcs)).sum())
