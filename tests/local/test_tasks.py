"""Schedules against a moment-by-moment count, and their optima by enumeration."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coldspin as cs
from coldspin.analysis.instance import Instance
from coldspin.analysis.tasks.project import project_of
from coldspin.search.auto import forms

N, LAST = 4, 8
TASKS = np.arange(N)


@pytest.fixture(autouse=True)
def searching(monkeypatch):
    monkeypatch.setattr(forms, "is_enumerable", lambda *_: False)


def data(seed):
    generator = np.random.default_rng(seed)
    d, q, machine = generator.integers([[[1]], [[1]], [[0]]], [[[4]], [[4]], [[2]]], (3, N, 2))
    due, weight = generator.integers(1, [[9], [5]], (2, N))
    return SimpleNamespace(d=d, q=q, machine=machine, due=due, weight=weight, p=d[:, 0])


def fits(start, duration, demand=1, capacity=1, resource=0):
    """Count the load at every moment, for rows of starts."""
    moments = np.arange(-1, 20)[:, None, None]
    loads = ((start <= moments) & (moments < start + duration)) * demand
    sums = [(loads * (resource == name)).sum(axis=2) for name in np.unique(resource)]
    return (np.array(sums) <= capacity).all(axis=(0, 1))


def either(s, p):
    a, b = np.triu_indices(N, 1)
    return (s[a] + p[a] <= s[b]) | (s[b] + p[b] <= s[a])


# Each is an objective with rows, and the same for rows of starts and modes.
VARIANTS = {
    "a job shop": (
        lambda x, s, m: (
            (s + x.p).max(),
            s[0] + x.p[0] <= s[1],
            cs.no_overlap(s, x.p, [0, 1, 0, 0]),
        ),
        lambda x, s, m: (
            (s + x.p).max(1),
            (s[:, 0] + x.p[0] <= s[:, 1]) & fits(s, x.p, resource=np.array([0, 1, 0, 0])),
        ),
    ),
    "an or for each pair": (
        lambda x, s, m: (x.weight @ s, either(s, x.p)),
        lambda x, s, m: (s @ x.weight, fits(s, x.p)),
    ),
    "a project": (
        lambda x, s, m: ((s + x.p).max(), s[2] + 1 <= s[0], cs.cumulative(s, x.p, x.q, [4, 3])),
        lambda x, s, m: (
            (s + x.p).max(1),
            (s[:, 2] < s[:, 0]) & fits(s, x.p, x.q[:, 0], 4) & fits(s, x.p, x.q[:, 1], 3),
        ),
    ),
    "release dates and deadlines": (
        lambda x, s, m: (
            x.weight @ s,
            s >= x.due // 2,
            s + x.p <= x.due + 4,
            cs.no_overlap(s, x.p),
        ),
        lambda x, s, m: (
            s @ x.weight,
            ((s >= x.due // 2) & (s + x.p <= x.due + 4)).all(1) & fits(s, x.p),
        ),
    ),
    "early and late": (
        lambda x, s, m: (x.weight @ abs(s + x.p - x.due), cs.no_overlap(s, x.p)),
        lambda x, s, m: (abs(s + x.p - x.due) @ x.weight, fits(s, x.p)),
    ),
    "a longest wait": (
        lambda x, s, m: (
            x.weight @ s,
            s[1] == s[0] + 3,
            s[3] - s[2] <= 1,
            s[3] >= s[2],
            cs.cumulative(s, x.p, 1, 2),
        ),
        lambda x, s, m: (
            s @ x.weight,
            (s[:, 1] == s[:, 0] + 3) & np.isin(s[:, 3] - s[:, 2], (0, 1)) & fits(s, x.p, 1, 2),
        ),
    ),
    "a break": (
        lambda x, s, m: (
            (s + x.p).max(),
            cs.cumulative(np.append(s, 2), np.append(x.p, 2), [1, 1, 1, 1, 2], 2),
        ),
        lambda x, s, m: (
            (s + x.p).max(1),
            fits(np.insert(s, N, 2, 1), np.append(x.p, 2), np.array([1, 1, 1, 1, 2]), 2),
        ),
    ),
    "a soft resource": (
        lambda x, s, m: (x.weight @ s - 9 * cs.no_overlap(s, x.p),),
        lambda x, s, m: (s @ x.weight - 9 * fits(s, x.p), s[:, 0] >= 0),
    ),
    "modes of machines": (
        lambda x, s, m: (
            (s + (d := cs.lookup(x.d, TASKS, m))).max(),
            s[0] + d[0] <= s[1],
            cs.no_overlap(s, d, cs.lookup(x.machine, TASKS, m)),
        ),
        lambda x, s, m: (
            (s + (d := x.d[TASKS, m])).max(1),
            (s[:, 0] + d[0] <= s[:, 1]) & fits(s, d, resource=x.machine[TASKS, m]),
        ),
    ),
    "modes with a budget": (
        lambda x, s, m: (
            (s + x.p - m).max(),
            m @ x.weight <= 4,
            cs.cumulative(s, x.p - m, x.q[:, 0] + m, 4),
        ),
        lambda x, s, m: (
            (s + x.p - m).max(1),
            (m @ x.weight <= 4) & fits(s, x.p - m, x.q[:, 0] + m, 4),
        ),
    ),
    "modes of capacity": (
        lambda x, s, m: (s.sum() + m @ x.weight, cs.cumulative(s, x.p, x.q[:, 0], 2 + m.sum())),
        lambda x, s, m: (s.sum(1) + m @ x.weight, fits(s, x.p, x.q[:, 0], 2 + m.sum())),
    ),
}
STARTS = np.array(list(itertools.product(range(LAST + 1), repeat=N)))


def assert_finds(problem, best, seed, **options):
    for method in cs.Annealing(100), "auto":
        result = cs.solve(problem, method, seed=seed, **options)
        assert result.feasible == (best < np.inf)
        assert not result.feasible or result.energy == result.trace.best_energy[-1] == best


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_agrees_with_enumeration(name, seed):
    x, (model, plain), best = data(seed), VARIANTS[name], np.inf
    start, mode = cs.integer("start", N, upper=LAST), cs.integer("mode", N, upper=1)
    cost, *rows = model(x, start, mode)
    problem = cs.Problem.from_expression(cost + 0 * mode.sum()).subject_to(*rows)
    for modes in itertools.product(range(1 + name.startswith("modes")), repeat=N):
        costs, allowed = plain(x, STARTS, np.array(modes))
        states = np.hstack([STARTS, np.tile(modes, (len(STARTS), 1))])[seed::41]
        assert np.array_equal(problem.energy(states), costs[seed::41])
        assert np.array_equal(problem.infeasibility(states) == 0, allowed[seed::41])
        best = min(best, costs[allowed].min(initial=999) if allowed.any() else np.inf)
    assert (project_of(Instance(problem.model)) is None) == (name == "a soft resource")
    assert_finds(problem, best, seed)


@settings(max_examples=25)
@given(
    names=st.lists(st.sampled_from(list(VARIANTS)), min_size=2, max_size=2, unique=True),
    seed=st.integers(0, 999),
    is_held=st.booleans(),
)
def test_variants_mix_with_each_other(names, seed, is_held):
    start, mode = cs.integer("start", N, lower=-1, upper=LAST - 1), cs.binary("mode", N)
    parts = [VARIANTS[name][0](data(seed), start, mode) for name in names]
    problem = cs.Problem.from_expression(parts[0][0] + parts[1][0] + mode[0])
    problem, held = (
        problem.subject_to(*parts[0][1:], *parts[1][1:]),
        {start[1]: 4} if is_held else {},
    )
    exact = cs.solve(problem, "exhaustive", clamp=held)
    assert_finds(problem, exact.energy if exact.feasible else np.inf, seed, clamp=held)


@settings(max_examples=30)
@given(seed=st.integers(0, 9999), has_span=st.booleans())
def test_a_proven_makespan_is_the_least(seed, has_span):
    x, start = data(seed), cs.integer("start", N, upper=LAST)
    cost, *rows = VARIANTS["a project"][0](x, start, None)
    if has_span:
        rows.append((cost := cs.integer("span", upper=20)) >= start + x.p)
    costs, allowed = VARIANTS["a project"][1](x, STARTS, None)
    poor = np.append(STARTS[allowed][-1:], [20] * has_span) if allowed.any() else None
    problem = cs.Problem.from_expression(cost).subject_to(*rows)
    result = cs.solve(problem, time_limit=20 if allowed.any() else 0.1, seed=0, initial_states=poor)
    assert result.proven_optimal == result.feasible == allowed.any()
    assert not result.feasible or result.objective == costs[allowed].min()


def digits(rows):
    return np.array([[int(digit, 16) for digit in row] for row in rows.split()])


# Fisher and Thompson's ft06, whose optimum is 55.
MACHINES = digits("201354 124503 235014 102345 214503 135042")
TIMES = digits("136736 85aaa4 548917 555389 935431 339a41")


@pytest.mark.parametrize("form", ["no_overlap", "each machine", "pairs", "ends", "a side term"])
def test_ways_to_write_a_job_shop_all_get_the_critical_path_search(form):
    start = cs.integer("start", TIMES.shape, upper=TIMES.sum())
    end, rows = start + TIMES, [cs.no_overlap(start, TIMES, MACHINES)]
    if form == "each machine":
        rows = [cs.no_overlap(start[m == MACHINES], TIMES[m == MACHINES]) for m in range(6)]
    elif form == "pairs":
        a, b = np.nonzero(np.tril(MACHINES.reshape(-1, 1) == MACHINES.ravel(), -1))
        rows = [(end.ravel()[a] <= start.ravel()[b]) | (end.ravel()[b] <= start.ravel()[a])]
    elif form == "ends":
        rows.append((end := cs.integer("end", TIMES.shape, upper=999)) == start + TIMES)
    cost = end.max() + (form == "a side term") * abs(cs.integer("other", upper=9) - 4)
    problem = cs.Problem.from_expression(cost).subject_to(*rows, end[:, :-1] <= start[:, 1:])
    result = cs.solve(problem, seed=0)
    assert (result.objective, result.feasible) == (55, True)
    assert "critical path search" in result.stages
