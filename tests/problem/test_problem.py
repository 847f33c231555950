import pickle
import tracemalloc

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from reference import WHOLE, all_energies, all_states, problems

import coldspin as cs
from coldspin import Problem
from coldspin.problem.polynomial import Polynomial, Terms

MATRIX = np.array([[1.5, -2, 0], [4, 0, 1], [0, 0.25, -3]])
FORMS = {
    "array": lambda m: m,
    "lists": lambda m: m.tolist(),
    "csr": scipy.sparse.csr_array,
    "dok": scipy.sparse.dok_matrix,
    "dict": lambda m: dict(np.ndenumerate(m)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_constructors_follow_their_formulas(form):
    h = np.array([0.5, 0, -1])
    w = MATRIX + MATRIX.T - 2 * np.diag(np.diag(MATRIX))
    formulas = [
        (Problem.from_ising(h, form(MATRIX), 2), lambda s: h @ s + s @ MATRIX @ s + 2),
        (Problem.from_qubo(form(MATRIX), 2), lambda x: x @ MATRIX @ x + 2),
        (Problem.from_qubo(form(MATRIX), 2, maximize=True), lambda x: x @ MATRIX @ x + 2),
        (Problem.from_weights(form(w), h), lambda s: -s @ w @ s / 2 - h @ s),
    ]
    for problem, formula in formulas:
        states = all_states(problem)
        expected = np.array([formula(state) for state in states])
        assert np.array_equal(problem.objective(states), expected)
        assert np.array_equal(problem.energy(states), -expected if problem.maximize else expected)


EDGES = [(0, 1, 2), (1, 2, -1), (2, 3, 5), (0, 3, 1), (0, 2, 1)]
GRAPH = nx.Graph([(u, v, {"weight": w}) for u, v, w in EDGES])
ADJACENCY = nx.to_numpy_array(GRAPH)


@pytest.mark.parametrize(
    "graph",
    [
        GRAPH,
        GRAPH.edges(data=True),
        nx.MultiGraph(GRAPH),
        EDGES,
        [*EDGES, (1, 1, 9)],
        [(0, 1), (1, 0), *EDGES[1:]],
        np.array(EDGES, float),
        {(u, v): w for u, v, w in EDGES},
        ADJACENCY,
        ADJACENCY + np.eye(4),
        ADJACENCY.tolist(),
        np.triu(ADJACENCY),
        scipy.sparse.csr_array(ADJACENCY),
    ],
)
def test_maxcut_counts_each_edge_once(graph):
    problem = Problem.from_maxcut(graph)
    for s in all_states(problem).tolist():
        assert problem.objective(s) == sum(w for u, v, w in EDGES if s[u] != s[v])
        assert problem.energy(s) == sum(w * s[u] * s[v] for u, v, w in EDGES)


def test_a_square_list_of_edges_is_told_from_a_matrix():
    triangle = Problem.from_maxcut([(0, 1, 1), (1, 2, 1), (0, 2, 1)])
    assert Problem.from_maxcut([[0, 1, 1], [1, 2, 1], [0, 2, 1]]) == triangle
    assert Problem.from_maxcut([[0, 1, 1], [1, 0, 1], [1, 1, 0]]) == triangle
    assert Problem.from_maxcut(((0, 1, 1), (1, 0, 1), (1, 1, 0))) == triangle
    assert Problem.from_maxcut([(0, 1), (1, 2)]).n == 3
    with pytest.raises(cs.InputError, match="could be an adjacency matrix or a list of edges"):
        Problem.from_maxcut([[0, 1], [1, 2]])


def test_isolated_nodes_and_zero_entries_keep_their_labels():
    graph = nx.Graph([("b", "c")])
    graph.add_node("a")
    assert Problem.from_maxcut(graph).labels == ("a", "b", "c")
    assert Problem.from_qubo({("z", "y"): 0}).labels == ("y", "z")


def test_labels_with_no_order_stay_as_first_seen():
    labels = (frozenset({2}), frozenset({1}), frozenset({0}))
    assert Problem.from_ising(dict.fromkeys(labels, 1), {}).labels == labels


@given(problems())
def test_energy_is_the_sum_of_the_terms(problem):
    energies = problem.energy(all_states(problem))
    exact = energies.dtype.kind != "f"
    expected = all_energies(problem)
    assert energies.tolist() == (expected if exact else pytest.approx(expected, abs=1e-9))


@given(problems(st.integers(-1000, 1000)))
def test_changing_the_vartype_keeps_every_objective(problem):
    for other in problem.to_spin(), problem.to_binary():
        assert np.array_equal(
            other.objective(all_states(other)), problem.objective(all_states(problem))
        )
    assert problem in (problem.to_spin().to_binary(), problem.to_binary().to_spin())


@pytest.mark.parametrize("vartype", ["spin", "binary"])
@pytest.mark.parametrize("degree", [2, 3])
def test_thousands_of_whole_terms_add_up_exactly(vartype, degree):
    generator = np.random.default_rng(degree)
    units = np.array([generator.permutation(150)[:degree] for _ in range(3000)])
    values = generator.integers(-(2**45), 2**45, len(units))
    model = Polynomial.collect(150, vartype, [Terms(units, values)])
    states = generator.choice([-1 if vartype == "spin" else 0, 1], (130, 150))
    assert np.array_equal(model.evaluate(states), states[:, units].prod(axis=2) @ values)


@given(
    st.lists(st.tuples(st.lists(st.integers(0, 4), max_size=5), WHOLE), max_size=12),
    st.sampled_from(["spin", "binary"]),
)
def test_the_model_holds_and_clamps_terms_of_any_degree(terms, vartype):
    pieces = [Terms(np.array([units], int), np.array([value])) for units, value in terms]
    model = Polynomial.collect(5, vartype, pieces)
    states = all_states(model)
    expected = [sum(value * int(np.prod(s[units])) for units, value in terms) for s in states]
    assert model.evaluate(states).tolist() == expected
    clamped = model.restricted(np.array([4, 3, 2]), states[0])
    assert clamped.evaluate(states[:8, :1:-1]).tolist() == expected[:8]


def test_repeated_edges_add_up_alike_in_any_order():
    edges = [(0, 1, 0.1), (1, 0, 0.2), (0, 1, 0.3), (1, 2, 1.0)]
    assert Problem.from_maxcut(edges) == Problem.from_maxcut(edges[::-1])


def test_a_problem_is_a_value():
    matrix = MATRIX.copy()
    problem = Problem.from_qubo(matrix)
    matrix[:] = 0
    assert problem == Problem.from_qubo(MATRIX) == pickle.loads(pickle.dumps(problem))
    assert problem.terms == {(0,): 1.5, (2,): -3, (0, 1): 2, (1, 2): 1.25}
    with pytest.raises(TypeError):
        problem.terms[()] = 1


def test_states_may_be_dicts():
    problem = Problem.from_ising({"a": 1, "b": 2}, {})
    assert problem.energy({"b": 1, "a": -1}) == 1
    assert problem.energy([{"b": 1, "a": -1}, {"a": 1, "b": 1}]).tolist() == [1, 3]


def test_from_weights_allows_for_rounding():
    w = np.array([[0, 0.1 + 0.2], [0.3, 0]])
    assert Problem.from_weights(w).terms == {(0, 1): pytest.approx(-0.3)}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Problem.from_weights([[0, 1], [2, 0]]), r"symmetric.*w\[0, 1\] is 1.*is 2"),
        (lambda: Problem.from_weights({("a", "b"): 1}), "both ways round"),
        (lambda: Problem.from_weights([[0, 1], [1, 3]]), r"zero diagonal.*w\[1, 1\] is 3"),
        (lambda: Problem.from_qubo([[1, 2, 3], [4, 5, 6]]), r"square.*\(2, 3\)"),
        (lambda: Problem.from_qubo([[1, 2], [3]]), "same length"),
        (lambda: Problem.from_qubo([[1, "2"], [3, 4]]), r"Q\[0, 1\] is '2'"),
        (lambda: Problem.from_qubo([[1, None], [3, 4]]), r"Q\[0, 1\] is None"),
        (lambda: Problem.from_qubo(np.eye(2) * 1j), "real numbers"),
        (lambda: Problem.from_qubo({"ab": 1}), "pairs of labels, not 'ab'"),
        (lambda: Problem.from_qubo({(0, 1): [1]}), r"Q\[\(0, 1\)\] is \[1\]"),
        (lambda: Problem.from_qubo(None), "square matrix"),
        (lambda: Problem.from_qubo([[1]], maximize="no"), "True or False"),
        (lambda: Problem.from_qubo([[1e308, 1e308], [0, 0]]), "1e300"),
        (lambda: Problem.from_qubo(scipy.sparse.coo_array((10**12, 10**12))), "limit"),
        (lambda: Problem.from_ising([1, 2, 3], np.eye(2)), "h has 3 and J has 2"),
        (lambda: Problem.from_ising([1, 2], {("a", 1): 1}), "h is an array, but J names 'a'"),
        (lambda: Problem.from_maxcut(nx.DiGraph([(0, 1)])), "to_undirected"),
        (lambda: Problem.from_maxcut(np.arange(16).reshape(4, 4)), "symmetric"),
        (lambda: Problem.from_maxcut([(0, 1, 2, 3)]), r"\(0, 1, 2, 3\)"),
        (lambda: Problem.from_maxcut([([0], 1)]), "hashable"),
        (lambda: Problem.from_maxcut("graph.mc"), "coldspin.read"),
        (lambda: Problem.from_qubo([[1]]).energy([0, 1]), "1 values"),
        (lambda: Problem.from_qubo([[1]]).energy({}), "no value for variable 0"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(cs.InputError, match=message):
        build()


@pytest.mark.parametrize("large", [2**63, 10**19, 10**40])
def test_clause_weights_may_be_any_size(large):
    for clauses in [[1, 2], [-1], [-2]], [[1, 2, 2], [-1, -1], [-2]], [[1, -1], [-1], [1]]:
        problem = cs.Problem.from_clauses(clauses, [large + 2, large + 1, large], hard=[[3, -3]])
        assert cs.solve(problem).objective == large
        assert cs.solve(problem, "mean-field").objective >= large


@pytest.mark.parametrize(
    "dtype", [bool, np.uint8, np.int8, np.int64, np.float16, np.float32, float]
)
@pytest.mark.parametrize("scale", [1, 0.5, 0.1, 2**55])
def test_a_large_array_is_folded_into_the_terms_of_its_entries(dtype, scale):
    generator = np.random.default_rng(0)
    values = generator.integers(-120, 121, (150, 150)) * (generator.random((150, 150)) < 0.7)
    values[3, 140], values[140, 3] = 5, -5
    with np.errstate(all="ignore"):
        matrix = np.nan_to_num((values * scale).astype(dtype)).T
    entries = {pair: value.item() for pair, value in np.ndenumerate(matrix)}
    for maximize in False, True:
        assert Problem.from_qubo(matrix, 2, maximize) == Problem.from_qubo(entries, 2, maximize)
    assert Problem.from_ising(np.ones(150), matrix) == Problem.from_ising(np.ones(150), entries)


def test_a_large_array_takes_no_more_than_twice_its_memory():
    matrix = np.random.default_rng(0).normal(size=(1500, 1500))
    tracemalloc.start()
    Problem.from_qubo(matrix, maximize=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.7 * matrix.nbytes
    matrix[700, 3] = np.nan
    with pytest.raises(cs.InputError, match=r"Q\[700, 3\] is nan"):
        Problem.from_qubo(matrix)
