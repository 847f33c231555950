"""`device="cuda"` through `solve`, `sample`, dimod and the command line."""

import gc
import json
import os
import re
import subprocess
import sys
import weakref
from pathlib import Path

import dimod
import numpy as np
import pytest
from networks import CASES, random_problem, signs_problem
from reference import (
    all_energies,
    as_black_box,
    assert_distributed,
    boltzmann,
    descend,
    glass_problem,
    knapsack,
    random_products,
    state_numbers,
)

import coldspin as cs
from coldspin.analysis.instance import Instance
from coldspin.cuda import devices
from coldspin.cuda.card import Card
from coldspin.cuda.driver import SIMULATED
from coldspin.cuda.replicas import CardReplicas
from coldspin.cuda.rows import CardRows
from coldspin.dimod import ColdspinSampler, SimulatedAnnealingSampler
from coldspin.equilibrium.walkers.card import CardKind
from coldspin.equilibrium.walkers.tilts import Tilts
from coldspin.replicas.base import Setup
from coldspin.runtime import checkpoint
from coldspin.runtime.workers import Workers

on_a_card = pytest.mark.skipif(SIMULATED, reason="too slow for the simulator")

SMALL = glass_problem(10, gaussian=True)
LARGER = glass_problem(40 if SIMULATED else 600, degree=8)
METHODS = {
    "annealing": cs.Annealing(30),
    "gibbs": cs.Annealing(30, rule="gibbs"),
    "bifurcation": cs.MeanField(30),
    "clusters": cs.Genetic(4, 2, crossover="cluster"),
    "blind": cs.Genetic(4, 2, crossover="two-point"),
    "auto": cs.Auto(),
}


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    if SIMULATED:
        monkeypatch.setattr("coldspin.search.auto.table.Settings.sweeps", 30)
        monkeypatch.setattr("coldspin.search.methods.genetic.Settings.sweeps_per_generation", 8)
        monkeypatch.setattr("coldspin.replicas.population_annealing.Settings.least_seconds", 0)


@pytest.fixture
def launches(monkeypatch):
    """The kind of replica of each launch that sweeps."""
    kinds, run = [], CardReplicas._run

    def counted(self, sweeps, *rest):
        kinds.extend([type(self).__name__] * bool(sweeps))
        return run(self, sweeps, *rest)

    monkeypatch.setattr(CardReplicas, "_run", counted)
    return kinds


def on_card(problem, method="auto", **options):
    return cs.solve(problem, method, device="cuda", **{"seed": 1} | options)


def assert_same(result, other):
    assert np.array_equal(result.states, other.states)
    assert np.array_equal(result.state, other.state)
    assert result.num_sweeps == other.num_sweeps


@pytest.mark.parametrize("method", list(METHODS)[:-1])
def test_each_method_finds_the_optimum_on_the_card(method, launches):
    result = on_card(SMALL, METHODS[method])
    assert result.energy == pytest.approx(min(all_energies(SMALL)))
    assert result.energies == pytest.approx(SMALL.energy(result.states))
    assert launches


def test_auto_anneals_a_population_on_the_card(launches):
    result = on_card(LARGER)
    assert "population annealing" in result.stages
    assert launches
    assert result.energy == LARGER.energy(result.state) <= 0.95 * cs.solve(LARGER, seed=0).energy


def test_greedy_search_is_the_chapters():
    start = np.ones(SMALL.n, np.int8)
    assert list(on_card(SMALL, "greedy", initial_states=start).state) == list(descend(SMALL, start))


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_fixes_the_result_whatever_watches(method):
    seen = []
    watched = on_card(LARGER, METHODS[method], callback=seen.append, callback_interval=7)
    assert_same(watched, on_card(LARGER, METHODS[method]))
    assert not np.array_equal(watched.states, on_card(LARGER, METHODS[method], seed=2).states)
    assert seen[0].sweep == 7
    assert all(isinstance(each.states, np.ndarray) for each in seen)
    assert seen[-1].best_energy == watched.energy


def test_breeding_brings_no_population_to_the_host(monkeypatch):
    fetched, fetch = [], CardRows.fetched
    monkeypatch.setattr(CardRows, "fetched", lambda rows: fetched.append(len(rows)) or fetch(rows))
    for crossover in "cluster", "uniform":
        on_card(SMALL, cs.Genetic(6, 2, crossover=crossover), num_reads=2)
    assert max(fetched) == 2


def test_clamps_starts_reads_and_solutions():
    clamp, starts = {0: 1, 3: -1}, np.random.default_rng(0).choice([-1, 1], (3, SMALL.n))
    result = on_card(SMALL, cs.Annealing(20), clamp=clamp, num_reads=5)
    assert result.energy == pytest.approx(cs.solve(SMALL, "exhaustive", clamp=clamp).energy)
    assert result.states.shape == (5, SMALL.n)
    assert (result.states[:, [0, 3]] == [1, -1]).all()
    kept = on_card(SMALL, cs.Annealing(0), initial_states=starts)
    assert np.array_equal(kept.states, starts[kept.read_numbers])
    everything = dict(zip(SMALL.labels, starts[0].tolist(), strict=True))
    assert list(on_card(SMALL, "annealing", clamp=everything).state) == list(starts[0])
    best = cs.solve(SMALL, num_solutions=3).energies
    assert on_card(SMALL, cs.Annealing(20), num_solutions=3).energies == pytest.approx(best)


def test_a_target_a_callback_and_a_time_limit_stop_a_run(launches):
    long = cs.Annealing(10**7, cs.Geometric(0.5, 0.4))
    watching = {"callback": lambda _: None, "callback_interval": 3}
    assert on_card(LARGER, long, target=-LARGER.n, **watching).stop_reason == "target"
    stopped = on_card(LARGER, long, callback=lambda _: True, callback_interval=3)
    assert (stopped.stop_reason, stopped.num_sweeps) == ("callback", 3)
    for method in long, "annealing", "mean-field", "genetic", "auto":
        result = on_card(signs_problem(LARGER.n, 12), method, time_limit=0.2)
        assert result.stop_reason == "time_limit"
    assert SIMULATED or "CountsOnCard" in launches


@pytest.mark.parametrize("method", METHODS)
def test_ctrl_c_keeps_the_best_and_a_checkpoint_carries_on(method, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Settings, "work_per_snapshot", 0)
    path, whole = tmp_path / "run", on_card(LARGER, METHODS[method])
    sweeps = []

    def interrupt(snapshot):
        if snapshot.sweep > 0.8 * whole.num_sweeps:
            raise KeyboardInterrupt

    with pytest.raises(cs.Interrupted) as caught:
        on_card(LARGER, METHODS[method], checkpoint=path, callback=interrupt, callback_interval=2)
    assert caught.value.result.energy == LARGER.energy(caught.value.result.state) < 0
    watching = {"callback": lambda s: sweeps.append(s.sweep), "callback_interval": 2}
    assert_same(on_card(LARGER, METHODS[method], checkpoint=path, **watching), whole)
    assert sweeps[0] > 2


def test_a_checkpoint_from_the_card_opens_on_the_processor(tmp_path):
    given = {"checkpoint": tmp_path / "run", "time_limit": 0.5}
    first = on_card(LARGER, callback=lambda _: True, callback_interval=2, **given)
    assert cs.solve(LARGER, **given).energy <= first.energy


def test_only_the_latest_problem_stays_prepared_and_only_while_it_is_kept():
    first, second = glass_problem(6), glass_problem(7)
    for problem in first, second:
        on_card(problem, cs.Annealing(1))
    instance = weakref.ref(devices._latest[second])
    on_card(second, cs.Annealing(1))
    assert list(devices._latest.values()) == [instance()]
    del problem, second
    gc.collect()
    assert instance() is None


@pytest.mark.parametrize("tilted", [False, True])
def test_weights_along_a_path_estimate_z(tilted):
    problem, temperature, _ = CASES["signs"]
    setup = Setup(Instance(problem.model), np.random.default_rng(0), Workers(1), card=Card())
    kind, blocks = CardKind(setup), 4 if SIMULATED else 2000
    tilts = Tilts(np.array([[1, 0, 1, 1, 0], [0] * 5]), np.array([[1.5] * 5, [0.5] * 5]))
    logs = tilts.log_totals(kind.domains) if tilted else np.full(2, 5 * np.log(2))
    beta = kind.unit / temperature
    walkers, weights = kind.new(blocks, beta, tilts if tilted else None), np.zeros(64 * blocks)
    for betas in np.linspace(0, beta, 7)[1:].reshape(2, -1):
        walkers.temper(np.column_stack([betas, 0 * betas]), weights)
    scales = np.exp(logs + walkers.log_scale - kind.offset / temperature)
    each = np.exp(weights).reshape(2, -1) * scales[:, None]
    z = np.exp(-np.array(all_energies(problem)) / temperature).sum()
    assert (abs(each.mean(axis=1) - z) < 4 * each.std(axis=1) / np.sqrt(each.shape[1])).all()
    assert (
        kind.offset + kind.unit * walkers.scores
        == problem.energy(2 * walkers.rows(0, walkers.size) - 1)
    ).all()


@pytest.mark.filterwarnings("ignore::coldspin.ConvergenceWarning")
def test_a_hurried_sample_comes_from_the_card(launches):
    problem = cs.Problem.from_ising({0: -9}, {(0, 1): -9})
    drawn = cs.sample(problem, num_samples=20, exact=False, time_limit=0.5, device="cuda", seed=0)
    assert launches
    assert (drawn.states == 1).all()


@on_a_card
def test_samples_follow_the_distribution(launches):
    drawn = cs.sample(SMALL, 2.0, num_samples=50_000, exact=False, device="cuda", seed=0)
    assert drawn.converged
    assert launches
    assert_distributed(state_numbers(drawn.states), boltzmann(SMALL, 2.0))


@on_a_card
@pytest.mark.parametrize("problem", [glass_problem(150, degree=3), random_problem(24, 200, 50)])
def test_samples_of_larger_problems_have_the_exact_mean(problem):
    scale = cs.solve(problem, cs.Annealing(0)).schedule.temperatures(2)[0]
    given = problem, [2 * scale, scale / 2]
    exact = cs.sample(*given, num_samples=20_000, exact=True, seed=0)
    drawn = cs.sample(*given, num_samples=20_000, exact=False, device="cuda", seed=0)
    for own, other in zip(drawn, exact, strict=True):
        error = np.hypot(own.mean_energy.stderr, other.mean_energy.stderr)
        assert abs(own.mean_energy.value - other.mean_energy.value) < 4 * error


@pytest.mark.parametrize(
    ("sampler", "options"),
    [
        (SimulatedAnnealingSampler(), {"num_reads": 8, "num_sweeps": 30}),
        (ColdspinSampler(), {"method": cs.Annealing(30)}),
    ],
)
def test_the_dimod_samplers_take_a_device(sampler, options, launches):
    bqm = dimod.generators.ran_r(3, 7, seed=0)
    found = sampler.sample(bqm, device="cuda", seed=0, **options)
    assert found.first.energy == dimod.ExactSolver().sample(bqm).first.energy
    assert launches
    assert "device" in sampler.parameters


def command(*arguments, before="", **variables):
    code = f"{before}\nfrom coldspin.cli import main; main()"
    given = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(given, capture_output=True, text=True, env=os.environ | variables)


@pytest.fixture
def square(tmp_path):
    (tmp_path / "square.mc").write_text("4 4\n1 2 1\n2 3 1\n3 4 1\n4 1 1\n")
    return tmp_path / "square.mc"


def test_the_command_line_takes_a_device(square):
    done = command("solve", square, "--device", "cuda", "--sweeps", 9, "--reads", 3, "--json")
    assert json.loads(done.stdout)["objective"] == 4


@pytest.mark.parametrize("name", ["solve", "sample"])
@pytest.mark.parametrize(
    ("before", "words"),
    [("", "needs an NVIDIA card"), ("import sys; sys.modules['numba_cuda'] = None", "[cuda]")],
)
def test_a_missing_card_or_extra_is_named(name, before, words, square):
    variables = {"NUMBA_ENABLE_CUDASIM": "0", "CUDA_VISIBLE_DEVICES": ""}
    done = command(name, square, "--device", "cuda", before=before, **variables)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (random_products(6, 9, [3]), "has a term of 3 variables"),
        (knapsack(0, 6), "has constraints"),
        (as_black_box(SMALL), "is a black box"),
        (cs.Problem.from_expression(cs.integer("k", 3, upper=5).max()), "general expression"),
    ],
)
def test_other_problems_are_refused(problem, words):
    with pytest.raises(cs.InputError, match=words):
        on_card(problem)
    with pytest.raises(cs.InputError, match=words):
        cs.sample(problem, num_samples=5, device="cuda")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "exhaustive"}, "cannot run method='exhaustive'"),
        ({"method": "surrogate"}, "cannot run method='surrogate'"),
        ({"method": cs.Annealing(order="random")}, 'order="random"'),
        ({"method": cs.Annealing(pair_moves=True)}, "pair_moves"),
        ({"method": cs.MeanField(update="tanh")}, "tanh"),
        ({"method": cs.Genetic(elite=2)}, "flips as mutation"),
        ({"executor": object()}, "no executor"),
        ({"device": "gpu"}, '"cpu" or "cuda"'),
        ({"device": "cuda:1"}, "CUDA_VISIBLE_DEVICES"),
    ],
)
def test_what_the_card_cannot_do_is_refused(options, words):
    with pytest.raises(cs.InputError, match=words):
        cs.solve(SMALL, **{"device": "cuda"} | options)


@pytest.mark.parametrize("method", [*METHODS, "sample"])
def test_a_problem_too_large_for_the_card_is_refused_before_any_allocation(method, monkeypatch):
    monkeypatch.setattr(Card, "room", 1000)
    for allocator in "device_array", "to_device":
        monkeypatch.delattr(f"numba.cuda.{allocator}")
    problem = glass_problem(60, degree=8)
    with pytest.raises(cs.InputError, match=r"60 variables needs .* MiB on the card"):  # noqa: PT012
        if method == "sample":
            cs.sample(problem, num_samples=5, exact=False, device="cuda")
        on_card(problem, METHODS[method])


@pytest.mark.slow
def test_every_kernel_compiles_for_a_card():
    folder = Path(__file__).parent
    variables = {"NUMBA_ENABLE_CUDASIM": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    given = [sys.executable, folder / "offline.py"]
    done = subprocess.run(given, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    sources = "".join(map(Path.read_text, Path(devices.__file__).parent.glob("kernels/*.py")))
    kernels = re.findall(r"@kernel\(.*\ndef (\w+)", sources)
    assert kernels
    assert not [name for name in kernels if name not in done.stdout]
