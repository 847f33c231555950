"""The card's kernels against enumeration and against those of the processor."""

import numpy as np
import pytest
from networks import CASES, assert_tracked, random_problem, signs_problem
from reference import assert_distributed, boltzmann, state_numbers

import coldspin as cs
from coldspin.analysis.instance import Instance
from coldspin.cuda import sparse
from coldspin.cuda.card import Card
from coldspin.cuda.dense import DenseOnCard
from coldspin.cuda.driver import SIMULATED
from coldspin.cuda.kinds import KINDS
from coldspin.cuda.oscillators import CardOscillators
from coldspin.cuda.rows import CardRows
from coldspin.cuda.sparse import CountsOnCard, SparseOnCard
from coldspin.ising.continuous import Oscillators, bifurcation_schedule
from coldspin.ising.scalar import ScalarReplicas
from coldspin.replicas import crossover
from coldspin.replicas.base import Moves, Setup
from coldspin.runtime.workers import Workers


def sized(on_card, simulated):
    return simulated if SIMULATED else on_card


def replicas_of(kind, problem, starts, gibbs=False):
    setup = Setup(Instance(problem.model), np.random.default_rng(1), Workers(1), Moves(gibbs))
    card = Card() if kind.on_card else None
    return kind(Setup(**vars(setup) | {"card": card}), starts)


def random_states(size, n, seed=0):
    return np.random.default_rng(seed).integers(2, size=(size, n), dtype=np.int8)


PAIRINGS = [
    (case, kind, gibbs)
    for case, (problem, *_) in CASES.items()
    if problem.model.degree == 2
    for kind in KINDS
    for gibbs in (False, True)
    if kind is not CountsOnCard
    or not (gibbs or case.startswith(("int16 by", "int32", "int64", "r")))
    if not SIMULATED or case == ("real" if gibbs else "signs")
]


@pytest.mark.parametrize(("case", "kind", "gibbs"), PAIRINGS)
def test_a_fixed_temperature_gives_the_boltzmann_distribution(case, kind, gibbs):
    """The simulator affords only a few long chains, so it draws from each many times."""
    problem, temperature, _ = CASES[case]
    replicas = replicas_of(kind, problem, np.zeros((sized(25_600, 8), problem.n), np.int8), gibbs)
    drawn = []
    for _ in range(sized(1, 60)):
        replicas.sweep(np.full(sized(300, 8), temperature))
        drawn.append(replicas.states())
    assert_distributed(state_numbers(np.vstack(drawn)), boltzmann(problem, temperature))


N = sized(256, 37)
SHAPES = [
    (kind, random_problem(N, 9, 2**bits, bits)) for kind in KINDS[::2] for bits in (0, 7, 20, 40)
]
SHAPES += [(kind, signs_problem(N, d, d // 9, d)) for kind in KINDS for d in (3, 7, 50)]
SHAPES += [(kind, random_problem(1, 0)) for kind in KINDS[::2]]


@pytest.mark.usefixtures("warps")
@pytest.mark.parametrize(("kind", "problem"), SHAPES)
def test_a_cold_sweep_of_a_small_problem_visits_the_units_in_turn(kind, problem):
    starts = random_states(sized(75, 2), problem.n)
    fast, slow = (replicas_of(each, problem, starts) for each in (kind, ScalarReplicas))
    assert np.array_equal(fast.scores, slow.scores)
    assert fast.sweep(np.zeros(2))[-1] == slow.sweep(np.zeros(2))[-1]
    assert np.array_equal(fast.states(), slow.states())
    assert np.array_equal(fast.scores, slow.scores)


def test_tiles_of_a_dense_problem_give_the_result_of_visits_in_turn():
    problem = random_problem(sized(1500, 30), sized(900, 20), 100)
    starts = random_states(3, problem.n)
    fast, slow = (replicas_of(each, problem, starts) for each in (DenseOnCard, ScalarReplicas))
    assert np.array_equal(fast.sweep(np.zeros(4)), slow.sweep(np.zeros(4)))
    assert np.array_equal(fast.states(), slow.states())


LARGE = [
    (kind, random_problem(sized(1333, 33), 20, most)) for kind in KINDS[::2] for most in (1, 10**12)
]
LARGE += [
    (kind, signs_problem(sized(3100, 35), 9, most, most)) for kind in KINDS for most in (0, 2)
]
LARGE += [(kind, signs_problem(60_000, 5)) for kind in KINDS[:2] if not SIMULATED]


@pytest.mark.parametrize("spills", [False, True])
@pytest.mark.parametrize(("kind", "problem"), LARGE)
def test_energies_stay_exact_through_every_kind_of_work(kind, problem, spills, monkeypatch):
    if spills:
        monkeypatch.setattr(sparse, "_SHARED_BYTES", 0)
    replicas = replicas_of(kind, problem, random_states(size := sized(99, 3), problem.n))
    temperatures = bifurcation_schedule(replicas.network).temperatures(sized(40, 3))
    moved = (
        replicas if kind is CountsOnCard else CardOscillators(replicas, np.random.default_rng(0))
    )
    for work in (
        lambda: replicas.sweep(temperatures),
        lambda: replicas.copy(np.array([0, 0]), np.array([1, size - 1])),
        lambda: moved.sweep(temperatures),
        lambda: replicas.load(1 - replicas.states()),
        lambda: replicas.sweep(temperatures / 10),
    ):
        work()
        assert_tracked(replicas, problem)


@pytest.mark.parametrize("kind", [SparseOnCard, DenseOnCard])
def test_a_run_does_not_depend_on_its_pieces(kind):
    problem, count = random_problem(sized(900, 12), 8), sized(2500, 9)
    whole, cut = (replicas_of(kind, problem, random_states(9, problem.n)) for _ in range(2))
    temperatures = np.geomspace(4, 0.3, count)
    parts = [cut.sweep(part) for part in np.split(temperatures, [1, 5])]
    assert np.array_equal(whole.sweep(temperatures), np.concatenate(parts))
    assert np.array_equal(whole.states(), cut.states())
    assert np.array_equal(whole.best(), cut.best())


@pytest.mark.parametrize("kind", [SparseOnCard, DenseOnCard])
def test_bifurcation_follows_that_of_the_processor(kind):
    problem = random_problem(sized(150, 20), sized(80, 10), 1000)
    starts, generator = random_states(3, problem.n), np.random.default_rng(0)
    fast = CardOscillators(replicas := replicas_of(kind, problem, starts), generator)
    assert np.array_equal(fast.means() > 0, starts)
    slow = Oscillators(replicas_of(ScalarReplicas, problem, starts), replicas.network, generator)
    motion = fast.state()["_motion"].transpose(0, 3, 1, 2).reshape(-1, problem.n, 2)
    slow.restore({"_motion": motion[:3]})
    for values in fast, slow:
        values.sweep(bifurcation_schedule(replicas.network).temperatures(5))
    assert fast.means() == pytest.approx(slow.means(), abs=1e-3)


def test_rows_on_the_card_are_indexed_like_those_of_numpy():
    host, card = random_states(7, 70), Card()
    rows, chosen = CardRows.of(card, host, 70), np.array([1, 0, 0, 1, 1, 0, 1], bool)
    other = random_states(1, 70, seed=1)[0]
    for array in host, rows:
        array[np.array([0, 2])] = array[np.array([2, 6])]
        array[-1] = other
        array[2:][-3:][:1] = array[:1].copy()
        array[chosen], array[~chosen & False] = array[::1][chosen[::-1]], host[:0]
    assert np.array_equal(rows, host)
    assert np.array_equal(rows[3], host[3])
    for function, argument in (crossover.differences, None), (crossover.mirrored, chosen):
        pair = (
            function(a, a[np.arange(7)[::-1]] if argument is None else argument)
            for a in (rows, host)
        )
        assert np.array_equal(*pair)
    weights = np.arange(70)[None] - 30
    assert np.array_equal(rows.weighed(card.uploaded(weights)), host @ weights[0])


def test_random_rows_are_fair_and_their_spare_bits_are_clear():
    rows = CardRows.random(Card(), sized(4000, 300), 35, np.random.default_rng(0))
    for columns in [0, 1, 2], [30, 31, 32], [2, 33, 34]:
        assert_distributed(state_numbers(np.asarray(rows)[:, columns]), np.full(8, 1 / 8))
    assert not (rows.fetched()[:, 1] >> 3).any()


@pytest.mark.parametrize(("kind", "changes"), [("one-point", 1), ("two-point", 2), ("uniform", 69)])
def test_blind_crossover_cuts_where_it_should(kind, changes):
    card = Card()
    mothers, fathers = (CardRows.of(card, np.full((60, 70), bit, np.int8), 70) for bit in (0, 1))
    children = np.asarray(crossover.blended(mothers, fathers, kind, None, np.random.default_rng(0)))
    cuts = np.count_nonzero(np.diff(children), axis=1)
    assert cuts.max() <= changes
    assert np.median(cuts) == pytest.approx(changes if changes < 3 else changes / 2, rel=0.1)
    assert children.mean() == pytest.approx(1 / 3 if changes == 2 else 1 / 2, abs=0.12)


def crossed(kind, problem, states, others, weak, mirrored):
    replicas = replicas_of(kind, problem, states)
    kept, offered = (replicas.held(), replicas.scores), replicas.hold(others)
    rule = crossover.Rule(replicas.network, weak, mirrored, np.random.default_rng(0), Workers(1))
    *_, sizes = crossover.cross_clusters(offered, kept, rule, replicas)
    assert [replicas.energy_of(s) for s in kept[1]] == problem.energy(np.asarray(kept[0])).tolist()
    assert (kept[1] <= replicas.scores).all()
    return np.asarray(kept[0]), sizes


@pytest.mark.usefixtures("warps")
@pytest.mark.parametrize("mirrored", [False, True])
def test_cluster_crossover_does_what_the_processor_does(mirrored):
    n, size = sized(5000, 40), sized(700, 2)
    generator = np.random.default_rng(0)
    couplings = random_problem(n, 3, 10**7).to_spin().terms
    fields = dict(enumerate(generator.integers(-(10**6), 10**6, n).tolist()))
    problem = cs.Problem.from_ising(fields, {k: 4 * v for k, v in couplings.items() if len(k) == 2})
    given = problem.to_binary(), random_states(size, n), random_states(size, n, seed=1)
    fast, slow = (crossed(kind, *given, 0, mirrored) for kind in (SparseOnCard, ScalarReplicas))
    assert np.array_equal(fast[1], slow[1])
    assert np.array_equal(fast[0], slow[0])


def test_clusters_that_share_weak_weights_never_make_a_state_worse():
    problem, size = random_problem(12, 8, 9), sized(2000, 30)
    states, others = random_states(size, 12), random_states(size, 12, seed=1)
    children, _ = crossed(DenseOnCard, problem, states, others, 7, False)
    assert ((children == states) | (children == others)).all()
    assert (children != states).any()
