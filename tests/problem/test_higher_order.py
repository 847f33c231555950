"""Terms of any degree, and clauses."""

import itertools
import math
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import (
    VARTYPES,
    WHOLE,
    all_energies,
    all_states,
    clauses,
    descend,
    formulas,
    is_broken,
    polynomials,
    products,
    random_clauses,
    random_products,
)

import coldspin as cs
from coldspin import Problem

METHODS = [
    "annealing",
    cs.Annealing(order="random"),
    "mean-field",
    cs.MeanField(update="tanh"),
    "auto",
    "genetic",
    "greedy",
    "exhaustive",
]
every_method = pytest.mark.parametrize("method", METHODS, ids=str)
SMALL = st.integers(-9, 9)


@given(products(6), VARTYPES, st.booleans())
def test_terms_give_their_sum(terms, vartype, maximize):
    problem = Problem.from_terms(terms, vartype, maximize)
    for state in all_states(problem):
        value = dict(zip(problem.labels, state.tolist(), strict=True))
        total = sum(c * math.prod(value[label] for label in key) for key, c in terms.items())
        assert problem.objective(state) == total


@given(clauses(6), clauses(6, 3), st.data())
def test_clauses_cost_their_broken_weight(soft, hard, data):
    weights = [abs(data.draw(WHOLE)) for _ in soft]
    problem = Problem.from_clauses(soft, weights, hard)
    for state in all_states(problem):
        cost = sum(w for clause, w in zip(soft, weights, strict=True) if is_broken(clause, state))
        assert problem.energy(state) == cost
        broken = [f"hard clause {k}" for k, clause in enumerate(hard) if is_broken(clause, state)]
        assert list(problem.violations(state)) == broken


@given(st.one_of(polynomials(SMALL), formulas(SMALL)))
def test_both_vartypes_hold_the_same_function(problem):
    for same in problem, problem.to_spin(), problem.to_binary():
        assert all_energies(same) == problem.energy(all_states(problem)).tolist()
        assert all_energies(same) == same.energy(all_states(same)).tolist()


@given(st.one_of(polynomials(SMALL), formulas(SMALL)), st.sampled_from([1, 64]), st.data())
def test_greedy_search_matches_the_reference(problem, reads, data):
    start = data.draw(st.sampled_from(all_states(problem).tolist()))
    result = cs.solve(problem, "greedy", initial_states=start, num_reads=reads)
    assert (result.states == descend(problem, start)).all()
    assert result.trace.energy[-1] == result.energy


@pytest.mark.parametrize(
    "problem",
    [
        random_products(16, 60, range(1, 10)),
        random_products(16, 60, range(1, 10), "binary"),
        Problem.from_clauses(random_clauses(16, 150, range(1, 10))),
    ],
)
@pytest.mark.parametrize("clamp", [{}, {3: 1, 9: 1}])
def test_exhaustive_search_ranks_every_state(problem, clamp):
    states = all_states(problem)
    for label, value in clamp.items():
        states = states[states[:, problem.labels.index(label)] == value]
    result = cs.solve(problem, "exhaustive", num_reads=3000, clamp=clamp)
    assert result.energies.tolist() == sorted(problem.energy(states))[:3000]


@pytest.mark.parametrize("method", ["annealing", "genetic", "mean-field", "exhaustive"])
@given(soft=clauses(6), hard=clauses(6, 8))
def test_a_feasible_state_ranks_first(method, soft, hard):
    problem = Problem.from_clauses(soft, hard=hard)
    feasible = [s for s in all_states(problem) if not any(is_broken(c, s) for c in hard)]
    result = cs.solve(problem, method, num_reads=64, seed=1)
    assert result.feasible == bool(feasible)
    assert result.violations == problem.violations(result.state)
    assert result.proven_optimal <= result.feasible
    ranks = [(sum(is_broken(c, s) for c in hard), problem.energy(s)) for s in result.states]
    assert [bool(rank[0]) for rank in ranks] == sorted(bool(rank[0]) for rank in ranks)
    if feasible and method != "mean-field":
        assert result.energy == min(map(problem.energy, feasible))


def test_only_a_feasible_state_meets_a_target():
    problem = Problem.from_clauses([[2]], hard=[[1], [-1]])
    result = cs.solve(problem, "annealing", target=100, seed=1)
    assert (result.stop_reason, result.feasible, result.energy) == ("completed", False, 0)


def test_repeats_within_a_term():
    assert Problem.from_terms({("a", "a", "b"): 1}, "spin").terms == {("b",): 1}
    assert Problem.from_terms({("a", "a", "b"): 1}, "binary").terms == {("a", "b"): 1}
    assert Problem.from_clauses([[1, 1, -2], [3, -3]]).terms == {(2,): 1, (1, 2): -1}


@every_method
def test_a_third_order_trap(method):
    terms = {("x", "y", "z"): 10, ("x",): -3, ("y",): -3, ("z",): -3}
    assert cs.solve(Problem.from_terms(terms, "binary"), method, seed=1).energy == -6


@pytest.mark.parametrize("method", METHODS[:-1], ids=str)
@pytest.mark.parametrize("n", [30, 3000])
def test_a_long_product_or_clause_is_never_expanded(method, n):
    few = {"num_reads": 2 if n > 30 else 64, "seed": 1}
    cs.solve(random_products(6, 9, [5]), method, **few)
    tracemalloc.start()
    try:
        bits = Problem.from_terms({tuple(range(n)): -1}, "binary")
        assert len(bits.terms) == 1
        for problem in bits, bits.to_spin():
            assert cs.solve(problem, method, initial_states=np.ones(n), **few).energy == -1
        parity = Problem.from_terms({tuple(range(n)): 1}, "spin").to_binary()
        assert cs.solve(parity, method, **few).energy == -1
        clause = Problem.from_clauses([range(1, n + 1)])
        assert cs.solve(clause, method, initial_states=np.zeros(n), **few).energy == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50e6
    with pytest.raises(cs.InputError, match=rf"2\^{n} terms"):
        _ = clause.terms


@pytest.mark.parametrize("method", ["annealing", "mean-field"])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9, 0.123456789])
def test_low_autocorrelation_at_any_scale(method, scale):
    n, terms = 20, Counter()
    for k in range(1, n):
        for i, j in itertools.product(range(n - k), repeat=2):
            terms[i, i + k, j, j + k] += scale
    result = cs.solve(Problem.from_terms(terms, "spin"), method, seed=1)
    assert result.energy / scale == pytest.approx(26)


def test_one_function_over_spins_and_bits_gets_the_same_run():
    spins = random_products(60, 200, [2, 3])
    bits = Problem.from_terms(spins.to_binary().terms, "binary")
    first, second = (cs.solve(problem, "annealing", seed=1) for problem in (spins, bits))
    assert first.schedule.values == pytest.approx(second.schedule.values)
    assert first.energies.mean() == pytest.approx(second.energies.mean(), rel=0.01)


def test_term_order_does_not_matter():
    terms = random_products(40, 120, [1, 2, 3, 5]).terms
    backward = {key[::-1]: terms[key] for key in reversed(terms)}
    assert Problem.from_terms(backward, "spin") == Problem.from_terms(terms, "spin")


@pytest.mark.parametrize("method", ["annealing", "mean-field"])
def test_a_planted_formula_is_satisfied(method):
    planted = [c for c in random_clauses(100, 480) if not is_broken(c, [1] * 100)]
    assert cs.solve(Problem.from_clauses(planted), method, seed=1).energy == 0


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Problem.from_terms({"ab": 1}, "spin"), r"tuples of labels, not 'ab'"),
        (lambda: Problem.from_terms([1], "spin"), "must be a dict"),
        (lambda: Problem.from_terms({(0, 1, 2): math.nan}, "spin"), r"terms\[\(0, 1, 2\)\] is nan"),
        (lambda: Problem.from_terms({}, "bits"), "Unknown vartype 'bits'"),
        (lambda: Problem.from_clauses([[1, 0]]), r"clauses\[0\] holds 0"),
        (lambda: Problem.from_clauses([[1], [1.5]]), r"clauses\[1\] holds 1.5"),
        (lambda: Problem.from_clauses([1, 2]), "list of clauses.*holds 1"),
        (lambda: Problem.from_clauses([[1]], hard=[0]), "hard must be a list of clauses"),
        (lambda: Problem.from_clauses([[10**12]]), "more than the limit"),
        (lambda: Problem.from_clauses([[1]], [1, 2]), "one number for each of the 1 clauses"),
        (lambda: Problem.from_clauses([[1]], [-1]), "cannot be negative"),
        (lambda: Problem.from_clauses([[1]], [math.inf]), r"weights\[0\] is inf"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(cs.InputError, match=cause):
        build()
