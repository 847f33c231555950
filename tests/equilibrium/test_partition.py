"""ln Z and samples, by every route."""

import _thread
import json
import math

import numpy as np
import pytest
import scipy.special
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from reference import (
    REAL,
    all_energies,
    all_states,
    assert_distributed,
    formulas,
    glass,
    glass_problem,
    polynomials,
    problems,
    random_clauses,
    random_products,
    state_numbers,
)
from typer.testing import CliRunner

import coldspin as cs
from coldspin import Problem
from coldspin.analysis.network import Network
from coldspin.cli import app
from coldspin.equilibrium.rounds import Rounds
from coldspin.equilibrium.starts import Starts
from coldspin.equilibrium.walkers.tempered import TemperedReplicas
from coldspin.equilibrium.walkers.tilts import Tilts
from coldspin.exact.elimination import Elimination
from coldspin.exact.summation import Enumeration
from coldspin.runtime.session import open_session

SMALL = st.one_of(st.integers(-9, 9), REAL)
TEMPERATURES = np.array([1e-6, 0.5, 3, 1e6])
CASES = {
    "frustrated": (glass_problem(10), None),
    "real, clamped": (glass_problem(12, gaussian=True), {0: 1, 7: -1}),
    "products of spins": (random_products(9, 14, (1, 3, 4)), None),
    "products of bits": (random_products(9, 25, (1, 2, 3, 4), "binary"), {2: 1}),
    "clauses": (Problem.from_clauses(random_clauses(9, 40)), None),
}


def summed(problem, temperatures):
    energies = np.array(all_energies(problem), float)
    return scipy.special.logsumexp(-energies / np.reshape(temperatures, (-1, 1)), axis=1)


def machine(visible, hidden, scale=1.0):
    generator = np.random.default_rng(0)
    matrix = np.diag(generator.normal(size=visible + hidden))
    matrix[:visible, visible:] = scale * generator.normal(size=(visible, hidden))
    return matrix


def assert_boltzmann(states, problem, temperature, clamp=None):
    exact = cs.distribution(problem, temperature, clamp=clamp)
    chances = np.bincount(state_numbers(exact.states), exact.probabilities, 2**problem.n)
    assert_distributed(state_numbers(states), chances)


@given(st.one_of(problems(SMALL), polynomials(SMALL), formulas(SMALL)))
def test_enumeration_and_elimination_match_the_sum(problem):
    expected = pytest.approx(summed(problem, TEMPERATURES), rel=1e-12, abs=1e-6)
    found = cs.log_partition(problem, TEMPERATURES)
    assert (found.value, found.exact, found.stderr.any()) == (expected, True, False)
    with open_session("", problem, None, None, False) as session:
        if problem.n:
            assert (
                Elimination.plan(session, TEMPERATURES, math.inf).log_partition(TEMPERATURES)
                == expected
            )


def test_wide_tables_and_summed_out_units_match_plain_enumeration():
    terms = dict(Problem.from_qubo(machine(8, 16)).terms) | {(0, 1, 2): 1.5, (3, 4): -1}
    problem = Problem.from_terms(terms, "spin")
    dense = Problem.from_ising({}, np.triu(np.random.default_rng(0).normal(size=(18, 18)), 1))
    for case in problem, dense:
        expected = pytest.approx(
            [cs.distribution(case, t).log_partition for t in TEMPERATURES], rel=1e-12
        )
        with open_session("", case, None, None, False) as session:
            assert Enumeration.plan(session, TEMPERATURES).log_partition(TEMPERATURES) == expected
            assert (
                Elimination.plan(session, TEMPERATURES, math.inf).log_partition(TEMPERATURES)
                == expected
            )


def test_a_restricted_machine_is_exact():
    matrix = machine(1100, 8, 0.1)
    hidden = all_states(Problem.from_qubo(np.zeros((8, 8))))
    fields = np.diag(matrix)[:1100] + hidden @ matrix[:1100, 1100:].T
    logs = np.logaddexp(0, -fields).sum(axis=1) - hidden @ np.diag(matrix)[1100:]
    found = cs.log_partition(Problem.from_qubo(matrix))
    assert (found.value, found.exact) == (
        pytest.approx(scipy.special.logsumexp(logs), rel=1e-12),
        True,
    )


def test_a_long_chain_is_exact():
    chain = Problem.from_ising({}, {(i, i + 1): -1 for i in range(2000)}, offset=3)
    found = cs.log_partition(chain, 0.5, clamp={0: 1})
    assert (found.value, found.exact) == (
        pytest.approx(2000 * math.log(2 * math.cosh(2)) - 6),
        True,
    )


@pytest.mark.parametrize("route", [Enumeration, Elimination])
def test_exact_routes_draw_from_the_distribution(route):
    problem = Problem.from_qubo(machine(4, 10)).to_spin()
    with open_session("", problem, None, None, False) as session:
        planned = route.plan(session, np.ones(1), *[math.inf] * (route is Elimination))
        assert_boltzmann(planned.draw(0.6, 40_000, np.random.default_rng(1)), problem, 0.6)


@pytest.mark.parametrize("exact", [None, False])
@pytest.mark.parametrize("temperature", [0.7, 1.5, 10])
@pytest.mark.parametrize("case", CASES)
def test_samples_follow_the_distribution(case, temperature, exact):
    problem, clamp = CASES[case]
    drawn = cs.sample(problem, temperature, num_samples=8000, clamp=clamp, exact=exact, seed=1)
    assert (drawn.exact, drawn.converged, len(drawn.states)) == (exact is None, True, 8000)
    assert drawn.ess > 6500
    assert np.array_equal(drawn.energies, problem.energy(drawn.states))
    assert_boltzmann(drawn.states[: int(drawn.ess)], problem, temperature, clamp)


@pytest.mark.parametrize("mirror", [True, False])
def test_two_modes_get_their_weights(mirror, monkeypatch):
    if not mirror:
        monkeypatch.setattr(Network, "mirror_weights", lambda _: None)
    n, temperature, field = 60, 0.3, 0.0035
    ups = np.arange(n + 1)
    magnet = 2 * ups - n
    logs = (
        scipy.stats.binom.logpmf(ups, n, 0.5) + (magnet**2 / (2 * n) + field * magnet) / temperature
    )
    minor = scipy.special.softmax(logs)[magnet < 0].sum()
    problem = Problem.from_weights((1 - np.eye(n)) / n, np.full(n, field))
    drawn = cs.sample(problem, temperature, num_samples=4000, seed=1)
    assert 0.1 < minor < 0.3
    assert abs((drawn.states.sum(axis=1) < 0).mean() - minor) < 4.5 * math.sqrt(minor / drawn.ess)


@pytest.mark.parametrize("case", CASES)
def test_an_estimate_gives_the_whole_curve(case):
    problem, clamp = CASES[case]
    temperatures = [[2, 1e-6], [1e6, 2]]
    truth = cs.log_partition(problem, temperatures, clamp=clamp).value
    found = cs.log_partition(problem, temperatures, clamp=clamp, exact=False, seed=1)
    assert (found.exact, found.converged) == (False, True)
    assert found.stderr.max() <= 0.01
    assert (np.abs(found.value - truth) < 4.5 * found.stderr + 1e-3).all()


def test_the_standard_error_is_honest():
    problem = glass_problem(24)
    truth = cs.log_partition(problem).value
    runs = [
        cs.log_partition(problem, exact=False, tolerance=0.03, seed=seed) for seed in range(100)
    ]
    misses, stated = np.array([(run.value - truth, run.stderr) for run in runs]).T
    assert (np.abs(misses) <= 2 * stated).sum() >= 90
    assert 0.5 < stated.mean() / math.sqrt(np.mean(misses**2)) < 2


def test_a_path_from_biased_units_reaches_the_same_z():
    problem = Problem.from_qubo(machine(10, 6))
    with open_session("", problem, None, None, False) as session:
        rounds, temperatures = Rounds(session, 1.0, 1), np.ones(1)
        (like,) = rounds.run(rounds.ladder(temperatures), 32, 20)
        tilts = Tilts.fitted(like.draws(500)[0], rounds.kind.domains)
        (stop,) = rounds.run(rounds.ladder(temperatures, Starts(tilts, tilts)), 128, 50)
    value, stderr = stop.log_z
    assert abs(value - cs.log_partition(problem).value) < 4.5 * stderr < 0.05


@pytest.mark.parametrize("exact", [None, False])
@pytest.mark.parametrize(
    ("problem", "clamp", "value"),
    [
        (Problem.from_qubo({}), None, 0),
        (Problem.from_ising({}, {}, 7), None, -7),
        (Problem.from_qubo(np.zeros((70, 70))), None, 70 * math.log(2)),
        (Problem.from_ising({}, {(0, 1): 3}), {0: 1, 1: 1}, -3),
    ],
)
def test_degenerate_problems(problem, clamp, value, exact):
    assert cs.log_partition(problem, clamp=clamp, exact=exact).value == pytest.approx(value)
    drawn = cs.sample(problem, num_samples=3, clamp=clamp, exact=exact)
    assert drawn.states.shape == (3, problem.n)


@pytest.mark.parametrize("exact", [None, False])
def test_a_free_spin_is_a_fair_coin(exact):
    drawn = cs.sample(Problem.from_ising([1, 0], {}), 0.01, num_samples=9000, exact=exact, seed=1)
    assert abs(drawn.states[:, 1].mean()) < 4.5 / math.sqrt(9000)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_scale_does_not_matter(scale):
    problem = Problem.from_ising(
        {}, {key: w * scale for key, w in glass(20, gaussian=True).items()}
    )
    found = cs.log_partition(problem, scale, exact=False, seed=1)
    assert abs(found.value - cs.log_partition(glass_problem(20, gaussian=True)).value) < 0.045


def test_a_seed_fixes_the_result_for_any_workers():
    problem, options = glass_problem(200), {"exact": False, "seed": 2**40}
    first, second = (cs.sample(problem, 3, num_samples=50, workers=w, **options) for w in (1, 2))
    assert np.array_equal(first.states, second.states)
    assert len(np.unique(first.states, axis=0)) == 50
    assert len({cs.log_partition(problem, 3, workers=w, **options).value for w in (1, 2)}) == 1


@pytest.fixture
def slow_moves(simulated_time, monkeypatch):
    move = TemperedReplicas.temper

    def timed_move(self, betas, weights):
        simulated_time.now += 1e-4 * len(betas) * self.size / 64
        move(self, betas, weights)

    monkeypatch.setattr(TemperedReplicas, "temper", timed_move)


@pytest.mark.usefixtures("slow_moves")
def test_too_little_time_is_kept_and_reported():
    problem = glass_problem(1000, degree=6)
    with pytest.warns(cs.ConvergenceWarning, match="samples have not converged"):
        drawn = cs.sample(problem, 0.2, num_samples=100, time_limit=1, seed=1)
    with pytest.warns(cs.ConvergenceWarning, match="likely too low"):
        found = cs.log_partition(problem, 0.2, time_limit=1, seed=1)
    assert not drawn.converged
    assert not found.converged
    assert drawn.ess < 50
    assert max(drawn.elapsed, found.elapsed) < 1.05


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_gives_the_last_round(monkeypatch):
    move = TemperedReplicas.temper

    def interrupted_move(self, betas, weights):
        if self._sweeps > 200:
            _thread.interrupt_main()
        move(self, betas, weights)

    monkeypatch.setattr(TemperedReplicas, "temper", interrupted_move)
    problem = glass_problem(100)
    with pytest.raises(cs.Interrupted) as caught:
        cs.log_partition(problem, exact=False, tolerance=1e-9, seed=1)
    monkeypatch.undo()
    assert caught.value.result.value == pytest.approx(cs.log_partition(problem).value, abs=1)


@pytest.mark.parametrize("bad", [0, -1, math.nan, math.inf, "1", None])
def test_a_bad_temperature_is_refused(bad):
    problem = glass_problem(4)
    at_zero = [cs.marginals, cs.log_partition, lambda *given: cs.sample(*given, num_samples=1)]
    for call in [cs.distribution] + at_zero * (bad != 0):
        with pytest.raises(cs.InputError, match="temperature must be"):
            call(problem, bad)
    if bad != 0:
        with pytest.raises(cs.InputError, match=r"temperature\[1\] must be"):
            cs.log_partition(problem, [1, bad])


def test_routes_that_cannot_be_taken_are_refused():
    with pytest.raises(cs.InputError, match="No exact route can finish"):
        cs.log_partition(glass_problem(300, degree=20), exact=True)
    with pytest.raises(cs.InputError, match="black box"):
        cs.sample(Problem.from_function(sum, 50, "spin"), num_samples=1)


NETWORK = "MARKOV\n3\n2 2 2\n3\n1 0\n2 2 0\n3 1 0 2\n2\n0.5 2\n4\n1 2\n3 4\n8 1 2 3 4 5 6 7 8e0\n"


def test_a_uai_network_is_the_product_of_its_tables(tmp_path):
    (tmp_path / "n.uai").write_text(NETWORK)
    problem = cs.read(tmp_path / "n.uai")
    for a, b, c in all_states(problem).tolist():
        product = [0.5, 2][a] * (1 + 2 * c + a) * (1 + 4 * b + 2 * a + c)
        assert problem.energy([a, b, c]) == pytest.approx(-math.log(product))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (" 7 8e0\n", "", "ends before the end of table 2"),
        ("8e0", "8 9", "'9' follows the last table"),
        ("2 2 0", "2 2 3", "table 1 must name different variables below 3"),
        ("\n4\n", "\n3\n", "table 1 must have 4 entries"),
        ("MARKOV\n3", "MARKOV\n1000000000000", "more than the limit"),
        ("MARKOV", "3", "expected the word MARKOV"),
    ],
)
def test_a_bad_uai_file_names_the_cause(tmp_path, old, new, cause):
    (tmp_path / "n.uai").write_text(NETWORK.replace(old, new))
    with pytest.raises(cs.InputError, match=cause):
        cs.read(tmp_path / "n.uai")


def test_the_commands(tmp_path):
    (path := tmp_path / "n.uai").write_text(NETWORK)

    def run(*arguments):
        return CliRunner().invoke(app, [*arguments, str(path)])

    expected = summed(cs.read(path), [1, 2])
    assert json.loads(run("logz", "--json").stdout)["value"] == pytest.approx(expected[0])
    assert f"{expected[0]:.10g} {expected[1]:.10g}" in run("logz", "-T", "1", "-T", "2").stdout
    drawn = json.loads(run("sample", "-n", "7", "--estimate", "--json").stdout)
    assert (np.shape(drawn["states"]), drawn["exact"], drawn["converged"]) == ((7, 3), False, True)
    refused = run("sample", "-T", "-1")
    assert (refused.exit_code, refused.stderr) == (
        2,
        "Error: temperature must be zero or above, not -1.0.\n",
    )
