"""Slow, obvious versions of what coldspin computes, and problems to try them on."""

import itertools
import math

import numpy as np
import scipy.stats
from hypothesis import strategies as st

import coldspin as cs
from coldspin.problem.constraints import Constraint
from coldspin.problem.problem import Problem


def all_states(problem):
    """Row k holds the binary digits of k."""
    values = (-1, 1) if problem.vartype == "spin" else (0, 1)
    return np.array(list(itertools.product(values, repeat=problem.n)), np.int8)


def energy(problem, state):
    if "black box" in repr(problem):
        return problem.energy(state)
    value = dict(zip(problem.labels, map(int, state), strict=True))
    return sum(c * math.prod(value[label] for label in key) for key, c in problem.terms.items())


def all_energies(problem):
    return [energy(problem, state) for state in all_states(problem)]


def boltzmann(problem, temperature):
    energies = np.array(all_energies(problem), float)
    weights = np.exp((energies.min() - energies) / temperature)
    return weights / weights.sum()


def state_numbers(states):
    return (states > 0) @ (1 << np.arange(states.shape[1]))[::-1]


def assert_distributed(numbers, probabilities):
    """A chi-square test that a right sampler fails once in 100,000 seeds. Rare cells are pooled."""
    seen = np.bincount(numbers, minlength=len(probabilities))
    expected = probabilities * len(numbers)
    order = np.argsort(expected)
    rare = np.searchsorted(np.cumsum(expected[order]), 20)
    rare = max(rare + 1, np.count_nonzero(expected < 10))
    seen, expected = (np.append(a[order[rare:]], a[order[:rare]].sum()) for a in (seen, expected))
    assert len(seen) > 1
    assert scipy.stats.chisquare(seen, expected).pvalue > 1e-5


def descend(problem, state):
    """The chapter's greedy search."""
    state, changed = list(state), True
    while changed:
        changed = False
        for i in range(problem.n):
            other = state.copy()
            other[i] = -state[i] if problem.vartype == "spin" else 1 - state[i]
            if energy(problem, other) < energy(problem, state):
                state, changed = other, True
    return state


def glass(n, degree=4, seed=0, gaussian=False):
    """The couplings of a random sparse spin glass."""
    generator = np.random.default_rng(seed)
    pairs = {
        tuple(sorted(pair)) for pair in generator.integers(n, size=(n * degree // 2, 2)).tolist()
    }
    pairs |= {(i, i + 1) for i in range(n - 1)}
    draw = generator.normal if gaussian else lambda: int(generator.choice([-1, 1]))
    return {(i, j): draw() for i, j in sorted(pairs) if i != j}


def glass_problem(n, **options):
    return cs.Problem.from_ising({}, glass(n, **options))


WHOLE = st.one_of(st.integers(-3, 3), st.integers(-(10**5), 10**5), st.integers(-(2**54), 2**54))
REAL = st.floats(-100, 100).map(lambda x: round(x, 6))


@st.composite
def problems(draw, values=None, max_n=6):
    n = draw(st.integers(0, max_n))
    values = draw(st.sampled_from([WHOLE, REAL])) if values is None else values
    units = st.integers(0, max(n - 1, 0))
    pairs = draw(st.dictionaries(st.tuples(units, units), values, max_size=n * n))
    linear = {i: draw(values) for i in range(n)}
    if draw(st.booleans()):
        return cs.Problem.from_ising(linear, pairs, draw(values))
    diagonal = {(i, i): value for i, value in linear.items()}
    return cs.Problem.from_qubo(pairs | diagonal, draw(values), maximize=draw(st.booleans()))


def products(n, values=WHOLE):
    keys = st.lists(st.integers(0, n - 1), max_size=n + 1).map(tuple)
    return st.dictionaries(keys, values, max_size=12)


def clauses(n, most=12):
    literals = st.integers(-n, n).filter(bool)
    return st.lists(st.lists(literals, max_size=n + 1), max_size=most)


VARTYPES = st.sampled_from(["spin", "binary"])


@st.composite
def polynomials(draw, values=None, max_n=7):
    values = draw(st.sampled_from([WHOLE, REAL])) if values is None else values
    terms = draw(products(max_n, values))
    return cs.Problem.from_terms(terms, draw(VARTYPES), maximize=draw(st.booleans()))


@st.composite
def formulas(draw, values=None, max_n=7):
    values = draw(st.sampled_from([WHOLE, REAL])) if values is None else values
    soft = draw(clauses(max_n))
    problem = cs.Problem.from_clauses(soft, [abs(draw(values)) for _ in soft])
    return problem.to_spin() if draw(st.booleans()) else problem


def as_black_box(problem, vectorized=False):
    """The same objective, with its terms hidden."""
    return cs.Problem.from_function(
        problem.objective, problem.n, problem.vartype, problem.maximize, vectorized
    )


@st.composite
def black_boxes(draw):
    return as_black_box(draw(problems(max_n=2)), draw(st.booleans()))


def random_products(n, count, degrees, vartype="spin", seed=0):
    generator = np.random.default_rng(seed)
    terms = {(unit,): 0 for unit in range(n)}
    for degree in generator.choice(degrees, count):
        key = tuple(generator.choice(n, degree, replace=False).tolist())
        terms[key] = int(generator.choice([-2, -1, 1, 2]))
    return cs.Problem.from_terms(terms, vartype)


def random_clauses(n, count, lengths=(3,), seed=0):
    generator = np.random.default_rng(seed)
    return [
        ((generator.choice(n, k, replace=False) + 1) * generator.choice([-1, 1], k)).tolist()
        for k in generator.choice(lengths, count)
    ]


def is_broken(clause, state):
    return not any((state[abs(literal) - 1] > 0) == (literal > 0) for literal in clause)


def linear(costs, matrix, lower=None, upper=None):
    return Problem.from_qubo(np.diag(costs)).subject_to(Constraint(matrix, lower, upper))


def knapsack(seed, n, rows=5):
    weights = np.random.default_rng(seed).integers(1, 1000, (rows + 1, n))
    return linear(-weights.sum(axis=0), weights[1:], upper=weights[1:].sum(axis=1) // 3)
