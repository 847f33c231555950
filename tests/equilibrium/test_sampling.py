"""Marginals, draws and ln Z of every kind of variable and constraint, against a plain list."""

import itertools
import json
import math

import numpy as np
import pytest
import scipy.special
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from reference import assert_distributed, glass, glass_problem, random_clauses, random_products
from typer.testing import CliRunner

import coldspin as cs
from coldspin import Problem, plot
from coldspin.cli import app
from coldspin.equilibrium import gathering, guided
from coldspin.equilibrium.rounds import Rounds
from coldspin.exact import ordering
from coldspin.exact.elimination import Elimination
from coldspin.exact.summation import Enumeration
from coldspin.runtime.session import open_session


def listed(problem, temperature, clamp=None):
    """The feasible states that keep the clamp, their probabilities, and ln Z."""
    layout, low = problem.variables.layout, -(problem.vartype == "spin")
    values = [(low, 1)] * problem.n
    if layout is not None:
        own = layout.domains
        values = list(map(range, own.lower, own.upper + 1, own.strides))
    for label, value in (clamp or {}).items():
        values[problem.labels.index(label)] = [value]
    states = np.array(list(itertools.product(*values)))
    for columns, _ in layout.domains.orders if layout else ():
        states = states[(np.diff(np.sort(states[:, columns])) > 0).all(axis=1)]
    states = states[problem.infeasibility(states) == 0]
    energies = problem.energy(states).astype(float)
    logs = (
        -energies / temperature
        if temperature
        else np.log(
            energies < energies.min() + 1e-9,
            where=energies < energies.min() + 1e-9,
            out=np.full(len(states), -np.inf),
        )
    )
    return states, scipy.special.softmax(logs), scipy.special.logsumexp(logs)


def assert_follows(drawn, states, chances):
    numbers = {tuple(state): k for k, state in enumerate(states.tolist())}
    seen = np.array([numbers[tuple(state)] for state in drawn.states[: int(drawn.ess)].tolist()])
    assert chances[seen].all()
    # There may be more states than draws, so they are pooled: as listed, and by probability.
    for order in np.arange(len(chances)), np.argsort(chances, kind="stable"):
        cells = np.empty(len(order), int)
        cells[order] = 60 * (np.cumsum(chances[order]) - chances[order])
        assert_distributed(cells[seen], np.bincount(cells, chances))


def true_marginals(found, problem, states, chances):
    return {
        label: np.array([chances[states[:, column] == v].sum() for v in found.values[label]])
        for column, label in enumerate(problem.labels)
    }


def potts(side, colours, field=0.0):
    colour = cs.categorical("c", (side, side), values=colours)
    after = np.roll(np.arange(side), 1)
    bonds = (colour == colour[after]).sum() + (colour == colour[:, after]).sum()
    return Problem.from_expression(-bonds - field * (colour[0, 0] == 1))


def lattice(side, coupling=-1.0, field=0.0):
    sites = np.arange(side * side).reshape(side, side)
    pairs = [zip(sites.flat, np.roll(sites, 1, axis).flat, strict=True) for axis in (0, 1)]
    return Problem.from_ising(
        np.full(side**2, field), dict.fromkeys(itertools.chain(*pairs), coupling)
    )


def cases():
    rng = np.random.default_rng(0)
    a, k, s = cs.categorical("a", 3, values=4), cs.integer("k", 3, -2, 4), cs.spin("s", 2)
    place, flow, far = cs.permutation("p", 6), rng.normal(size=(6, 6)), rng.random((6, 6))
    x, long = cs.binary("x", (4, 4)), cs.integer("long", 2, 0, 150)
    mixed = cs.lookup(rng.normal(size=(4, 4)), a[:2], a[1:]).sum() + (s * k[:2]).sum() / 3
    one_hot = [cs.one_hot(range(first, first + 4)) for first in (0, 4, 8)]
    return {
        "Potts": (potts(3, 3), None),
        "Potts in a field, clamped": (potts(3, 3, 0.7), {("c", 1, 1): 2}),
        "every kind": (
            Problem.from_expression(mixed + abs(k.sum() - a[0]) / 2 + (k[2] + 2) ** 0.5),
            None,
        ),
        "integers with a fixed sum": (
            Problem.from_expression(mixed).subject_to(k.sum() == 3, a[0] != a[2]),
            {("s", 0): -1},
        ),
        "long integers": (
            Problem.from_expression((long[0] - 2 * long[1]) ** 2 / 50 + long[1] / 9),
            None,
        ),
        "a permutation": (
            Problem.from_expression((flow * cs.lookup(far, place[:, None], place[None])).sum()),
            None,
        ),
        "a permutation, clamped and constrained": (
            Problem.from_expression((flow[0] * place).sum() / 3).subject_to(place[0] <= place[1]),
            {("p", 2): 4},
        ),
        "a count of one colour": (
            Problem.from_expression(mixed).subject_to((a == 0).sum() == 1, k @ k <= 6),
            None,
        ),
        "an assignment matrix": (
            Problem.from_expression((flow[:4, :4] * x).sum()).subject_to(
                x.sum(0) == 1, x.sum(1) == 1
            ),
            None,
        ),
        "a fixed count": (glass_problem(12).subject_to(cs.Constraint(np.ones(12), -2, -2)), {3: 1}),
        "one-hot groups": (Problem.from_qubo(rng.normal(size=(12, 12))).subject_to(one_hot), None),
        "a real knapsack of products": (
            random_products(11, 12, (1, 3, 4)).subject_to(
                cs.Constraint(rng.random(11), None, -1.1)
            ),
            None,
        ),
        "hard clauses": (
            Problem.from_clauses(
                random_clauses(12, 9, (2, 3, 9)), hard=random_clauses(12, 25, seed=1)
            ),
            None,
        ),
    }


CASES = cases()


@pytest.mark.parametrize("case", CASES)
def test_exact_routes_match_the_list(case):
    (problem, clamp), heat = CASES[case], np.array([1.3])
    states, chances, log_z = listed(problem, 1.3, clamp)
    found = cs.marginals(problem, 1.3, clamp=clamp)
    truth = true_marginals(found, problem, states, chances)
    assert found.exact
    assert all(np.allclose(found.probabilities[label], truth[label]) for label in truth)
    assert_follows(cs.sample(problem, 1.3, num_samples=3000, clamp=clamp, seed=1), states, chances)
    with open_session("", problem, clamp, None, False, takes_graphs=True) as session:
        routes = Enumeration.plan(session, heat), Elimination.plan(session, heat, math.inf)
        assert routes[1] or "permutation" in case or "long" in case
        for route in filter(None, routes):
            assert route.log_partition(heat) == pytest.approx(log_z)
            assert np.allclose(*(np.concatenate(r.marginals(1.3)) for r in (route, routes[0])))
            bits = route.draw(1.3, 3000, np.random.default_rng(1))
            drawn = cs.Samples(session.subspace.to_states(bits), *[None] * 5, 3000, *[None] * 4)
            assert_follows(drawn, states, chances)


@pytest.mark.parametrize("case", CASES)
def test_estimates_match_the_list(case):
    (problem, clamp), heats = CASES[case], [0.8, 2.0]
    options = {"clamp": clamp, "exact": False, "seed": 1}
    curve = cs.log_partition(problem, heats, tolerance=0.03, **options)
    for k, drawn in enumerate(cs.sample(problem, heats, num_samples=1200, **options)):
        states, chances, log_z = listed(problem, heats[k], clamp)
        assert (drawn.temperature, drawn.exact, drawn.converged) == (heats[k], False, True)
        assert_follows(drawn, states, chances)
        assert abs(curve.value[k] - log_z) < 4.5 * curve.stderr[k] + 1e-3


@pytest.fixture
def by_chains(monkeypatch):
    def refused(*_):
        raise AssertionError("The chains did not converge.")

    monkeypatch.setattr(gathering.Settings, "worth_chains", 0)
    monkeypatch.setattr(gathering.Settings, "chains_lead", 0)
    monkeypatch.setattr(gathering.Gathering, "_by_weights", refused)
    work = gathering.Gathering._by_chains
    monkeypatch.setattr(
        gathering.Gathering, "_by_chains", lambda self, to, *_: work(self, to, 9, True)
    )


CHAINED = {
    "ferromagnet in a field": (lattice(3, -0.5, 0.13), None),
    "antiferromagnet, clamped": (lattice(4, 0.45), {0: 1, 1: 1, 5: -1, 15: 1}),
    **{name: CASES[name] for name in ("Potts", "Potts in a field, clamped", "one-hot groups")},
}


@pytest.mark.usefixtures("by_chains")
@pytest.mark.parametrize("case", CHAINED)
def test_chains_and_clusters_match_the_list(case):
    problem, clamp = CHAINED[case]
    drawn = cs.sample(problem, 1.2, num_samples=6000, clamp=clamp, exact=False, seed=1)
    assert_follows(drawn, *listed(problem, 1.2, clamp)[:2])


@st.composite
def networks(draw):
    """A few tables with zeros in them, over variables of several sizes."""
    sizes = draw(st.lists(st.integers(1, 4), min_size=2, max_size=5))
    rng = np.random.default_rng(draw(st.integers(0, 2**20)))
    x = [cs.categorical(f"x{k}", values=size) for k, size in enumerate(sizes)]
    energy, rows = 0 * sum(x), []
    for scope in draw(st.lists(st.sets(st.integers(0, len(x) - 1), min_size=1), max_size=5)):
        shape, members = [sizes[v] for v in scope], [x[v] for v in scope]
        energy += cs.lookup(rng.normal(size=shape), *members)
        rows.append(cs.lookup(rng.random(shape) < 0.3, *members) == 0)
    return Problem.from_expression(energy).subject_to(rows)


@settings(max_examples=40)
@given(networks(), st.sampled_from([1e-6, 1.0, 1e6]))
def test_elimination_matches_enumeration(problem, temperature):
    heat = np.array([temperature])
    with open_session("", problem, None, None, False, takes_graphs=True) as session:
        if not len(cs.density_of_states(problem).counts):
            with pytest.raises(cs.InputError, match="No state meets"):
                Elimination.plan(session, heat, math.inf).log_partition(heat)
            return
        plain, route = Enumeration.plan(session, heat), Elimination.plan(session, heat, math.inf)
        assert route.log_partition(heat) == pytest.approx(plain.log_partition(heat), abs=1e-9)
        assert np.allclose(*(np.concatenate(r.marginals(temperature)) for r in (route, plain)))


@pytest.mark.parametrize("case", ["hard clauses", "integers with a fixed sum", "one-hot groups"])
def test_guided_draws_match_the_list(case, monkeypatch):
    (problem, clamp), heat = CASES[case], np.array([1.3])
    states, chances, log_z = listed(problem, 1.3, clamp)
    monkeypatch.setattr(guided.Settings, "most_cells", 150)
    with open_session("", problem, clamp, None, False, takes_graphs=True) as session:
        guide = guided.Guide(Rounds(session, 1.3, 1), Elimination.plan(session, heat, math.inf))
        (stop,) = guide(heat, 1000, 0)
        drawn = cs.Samples(
            session.subspace.to_states(stop.draws(2000)[0]), *[None] * 5, 2000, *[None] * 4
        )
    assert abs(stop.log_z.value - log_z) < 4.5 * stop.log_z.stderr < 0.1
    assert_follows(drawn, states, chances)


def test_wide_tables_and_summed_out_units_give_the_same_marginals():
    rng = np.random.default_rng(0)
    matrix = np.diag(rng.normal(size=26))
    matrix[:10, 10:] = rng.normal(size=(10, 16))
    dense = Problem.from_ising(rng.normal(size=19), np.triu(rng.normal(size=(19, 19)), 1))
    for problem in Problem.from_qubo(matrix[:22, :22]), dense:
        expected, heat = cs.distribution(problem, 3).marginals, np.array([3.0])
        with open_session("", problem, None, 2, False) as session:
            for route in Enumeration.plan(session, heat), Elimination.plan(session, heat, math.inf):
                assert np.allclose(np.array(route.marginals(3))[:, 1], expected)


def test_annealing_finds_a_narrow_order_for_a_shuffled_block(monkeypatch):
    sites = np.random.default_rng(0).permutation(4 * 5 * 12).reshape(4, 5, 12)
    sides = [np.moveaxis(sites, axis, 0) for axis in range(3)]
    links = [pair for s in sides for pair in zip(s[1:].flat, s[:-1].flat, strict=True)]
    with open_session("", lattice(3), None, None, False) as session:
        annealed = ordering.best_order(session, np.full(sites.size, 2), links, 0.6, 1)
        monkeypatch.setattr(ordering.Settings, "anneals", ())
        greedy = ordering.best_order(session, np.full(sites.size, 2), links, 0.6, 1)
    assert sorted(annealed.variables) == list(range(sites.size))
    assert annealed.cells < greedy.cells / 4


def test_a_count_among_many_spins():
    n, ups, heat = 100, 30, 2.0
    count = cs.Constraint(np.ones(n), 2 * ups - n, 2 * ups - n)
    ways = math.lgamma(n + 1) - math.lgamma(ups + 1) - math.lgamma(n - ups + 1)
    free = Problem.from_ising(np.zeros(n), {}).subject_to(count)
    found = cs.log_partition(free)
    assert (found.value, found.exact) == (pytest.approx(ways), True)
    coupled = Problem.from_weights((1 - np.eye(n)) / n).subject_to(count)
    found = cs.log_partition(coupled, heat, tolerance=0.05, seed=1)
    truth = ways + ((2 * ups - n) ** 2 - n) / (2 * n * heat)
    assert not found.exact
    assert abs(found.value - truth) < 4.5 * found.stderr


@pytest.mark.parametrize("exact", [None, False])
@pytest.mark.parametrize(
    "problem",
    [
        lattice(3, 1.0),
        lattice(3, 0.1),
        Problem.from_clauses(random_clauses(13, 35)),
        Problem.from_clauses([], hard=random_clauses(13, 35)),
    ],
)
def test_draws_at_zero_are_uniform_over_the_lowest_states(problem, exact):
    states, chances, _ = listed(problem, 0)
    drawn = cs.sample(problem, 0, num_samples=800, exact=exact, seed=1)
    assert (drawn.temperature, drawn.converged, np.ptp(drawn.energies)) == (
        0,
        True,
        pytest.approx(0),
    )
    assert_follows(drawn, states, chances)


def needle(n=40, gain=36.0):
    return Problem.from_terms({tuple(range(n)): -gain}, "binary")


def hidden_needles():
    pattern = np.random.default_rng(0).integers(3, size=25)
    x, c = cs.binary("x", 40), cs.categorical("c", 25, values=3)
    signs = np.arange(40) % 3 == 0
    matched = (x * signs + (1 - x) * ~signs).sum() == 40
    twice = {tuple(range(30)): -21.0, tuple(range(30, 60)): -22.0, (0, 59): 1e-9}
    return {
        "a product": (needle(), np.logaddexp(40 * math.log(2), 36)),
        "a pattern of bits": (
            Problem.from_expression(-28 * matched),
            np.logaddexp(40 * math.log(2), 28),
        ),
        "a pattern of colours": (
            Problem.from_expression(-28 * ((c == pattern).sum() >= 25)),
            np.logaddexp(25 * math.log(3), 28),
        ),
        "two products": (
            Problem.from_terms(twice, "binary"),
            np.logaddexp(30 * math.log(2), [21, 22]).sum(),
        ),
    }


@pytest.mark.parametrize("case", hidden_needles())
def test_narrow_modes_get_their_weight(case):
    problem, truth = hidden_needles()[case]
    found = cs.log_partition(problem, exact=False, tolerance=0.03, seed=1)
    assert found.converged
    assert abs(found.value - truth) < 4.5 * found.stderr + 1e-3


def test_a_narrow_mode_is_exact_by_default_and_drawn_at_each_temperature():
    found = cs.log_partition(needle())
    assert (found.value, found.exact) == (pytest.approx(36.000255, abs=1e-5), True)
    heats = np.array([2, 1.3, 1.25])
    for heat, drawn in zip(
        heats, cs.sample(needle(), heats, num_samples=1000, exact=False, seed=1), strict=True
    ):
        share = scipy.special.expit(36 / heat - 40 * math.log(2))
        assert abs((drawn.energies < 0).mean() - share) < 4.5 * math.sqrt(share / drawn.ess) + 1e-3


def test_the_errors_of_marginals_and_averages_are_honest():
    problem = Problem.from_ising(np.linspace(-1, 1, 20), glass(20))
    truth, exact, scores = cs.marginals(problem, 1.5), cs.distribution(problem, 1.5), []
    for seed in range(16):
        found = cs.marginals(problem, 1.5, exact=False, tolerance=0.02, seed=seed)
        drawn = cs.sample(problem, 1.5, num_samples=500, exact=False, seed=seed)
        pairs = [
            (drawn.mean_energy, exact.mean_energy),
            (drawn.heat_capacity, exact.heat_capacity),
            (drawn.mean(lambda s: s[:, 0] * s[:, 1]), exact.correlations[0, 1]),
            *(
                ((found.probabilities[v][1], found.stderr[v][1]), truth.probabilities[v][1])
                for v in range(3)
            ),
        ]
        scores.append([(value - true) / stderr for (value, stderr), true in pairs])
    assert 0.6 < np.std(scores) < 1.2
    assert np.abs(scores).max() < 4


def test_results_are_labelled():
    colour, s = cs.categorical("colour", ["a", "b"], values=["red", "green", "blue"]), cs.spin("s")
    energy = (colour["a"] == colour["b"]) + s
    problem, clamp = Problem.from_expression(energy), {("colour", "a"): "green"}
    cold, found = cs.marginals(problem, [0, 1], clamp=clamp)
    assert cold.probabilities["colour", "b"] == pytest.approx([0.5, 0, 0.5])
    assert found.probabilities["colour", "a"].tolist() == [0, 1, 0]
    assert found.probabilities["s"] == pytest.approx(scipy.special.softmax([1, -1]))
    assert (list(found.values["s"]), found.values["colour", "b"][2]) == ([-1, 1], "blue")
    assert found.to_frame().iloc[1].tolist() == [("colour", "a"), "green", 1, 0]
    assert repr(found) == "<Marginals: 3 variables at temperature 1, exact>"
    drawn = cs.sample(problem, num_samples=50, clamp=clamp, seed=1)
    assert np.array_equal(drawn.value(energy), drawn.energies)
    assert drawn.mean(colour).value.tolist() == drawn.states[:, :2].mean(axis=0).tolist()
    assert set(drawn.to_frame()["colour", "a"]) == {"green"}
    assert repr(drawn).startswith("<Samples: 50 of 3 variables at temperature 1, mean energy")
    with pytest.raises(cs.InputError, match="a row of numbers for each of the 50 draws"):
        drawn.mean([1, 2])


def test_labels_that_do_not_sort_keep_their_marginals():
    fields = {"x10": 1.0, (0, 1): -2.0, 3: 0.5, "x2": 0.0}
    found = cs.marginals(Problem.from_ising(fields, {}), clamp={3: -1})
    expected = [scipy.special.expit(-2), scipy.special.expit(4), 0, 0.5]
    assert [found.probabilities[label][1] for label in fields] == pytest.approx(expected)


def test_no_feasible_state_is_an_error():
    x = cs.binary("x", 14)
    problem = Problem.from_expression(x.sum()).subject_to(x.sum() >= 9, x[:7].sum() <= 1)
    with pytest.raises(cs.InputError, match="No state meets"):
        cs.marginals(problem)
    with pytest.raises(cs.InputError, match="No state that meets all the constraints was found"):
        cs.sample(problem, num_samples=5, exact=False, time_limit=0.1)


def test_a_seed_fixes_an_estimate_for_any_workers():
    first, second = (
        cs.sample(potts(6, 3), [1.5, 1], num_samples=200, exact=False, seed=2**40, workers=workers)
        for workers in (1, 2)
    )
    assert all(np.array_equal(a.states, b.states) for a, b in zip(first, second, strict=True))


def test_the_commands(tmp_path):
    (path := tmp_path / "n.uai").write_text("MARKOV 2 3 2 1 2 0 1 6 1 2 0 4 3 4")
    (tmp_path / "n.evid").write_text("1 1 0")

    def run(*arguments):
        return CliRunner().invoke(app, [*arguments, str(path)]).stdout

    found = json.loads(run("marginals", "--evidence", str(tmp_path / "n.evid"), "--json"))
    assert found["probabilities"] == [pytest.approx([0.25, 0, 0.75]), [1, 0]]
    assert "1  0: 0.285714  1: 0.714286" in run("marginals")
    assert "±" in run("marginals", "--estimate", "--tolerance", "0.02")
    picture = tmp_path / "curves.png"
    options = "-T", "2", "-T", "0", "-n", "9", "--plot", str(picture), "--json"
    hot, cold = json.loads(run("sample", *options))["runs"]
    assert (hot["temperature"], len(hot["means"]), cold["heat_capacity"]) == (2, 2, 0)
    assert cold["mean_energy"] == pytest.approx(-math.log(4))
    assert picture.stat().st_size


def test_an_observable_is_drawn_against_the_temperature():
    runs = cs.sample(lattice(3), [3, 1, 2], num_samples=50, seed=1)
    ax = plot.observable(runs, "mean_energy", Figure().subplots(), per_variable=True, label="3")
    heats, values = ax.containers[0].lines[0].get_data()
    assert (list(heats), values[2]) == ([1, 2, 3], pytest.approx(runs[0].energies.mean() / 9))
    with pytest.raises(cs.InputError, match="one number for each draw"):
        plot.observable(runs, lambda states: states, ax)
