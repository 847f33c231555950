import unittest

import dimod
import dimod.testing
import numpy as np
import pytest
import reference

import coldspin as cs
from coldspin.dimod import ColdspinSampler, SimulatedAnnealingSampler

GLASS = dimod.BQM(np.cos(np.arange(6)), np.triu(np.sin(np.arange(36)).reshape(6, 6), 1), 2, "SPIN")
GLASS.relabel_variables(dict(enumerate(["z", 13, (0, 1), "a", 11, "m"])))
anneal = SimulatedAnnealingSampler().sample


@dimod.testing.load_sampler_bqm_tests(SimulatedAnnealingSampler)
@dimod.testing.load_sampler_bqm_tests(ColdspinSampler)
class TestWithDimodsOwnSuite(unittest.TestCase):
    def test_api(self):
        for sampler in SimulatedAnnealingSampler(), ColdspinSampler():
            dimod.testing.assert_sampler_api(sampler)
            assert "num_reads" in sampler.parameters


def rows(samples):
    return samples.record.sample[:, [samples.variables.index(v) for v in GLASS.variables]]


def test_defaults_and_info():
    samples = anneal(GLASS)
    assert len(samples) == 1
    assert set(samples.info) == {"beta_range", "beta_schedule_type", "timing"}
    assert set(samples.info["timing"]) == {"preprocessing_ns", "sampling_ns", "postprocessing_ns"}
    assert 0 < samples.info["beta_range"][0] < samples.info["beta_range"][1]
    assert anneal(GLASS, (1, 2), 3).info["beta_range"] == (1, 2)
    repeated = (rows(anneal(GLASS, (0.1, 0.2), 99, seed=4, workers=count)) for count in (1, 2))
    assert np.array_equal(*repeated)


@pytest.mark.parametrize("interrupt", [None, lambda: False])
def test_reads_keep_their_order(interrupt):
    starts = np.random.default_rng(0).choice([-1, 1], (70, 6))
    given = starts[:, ::-1], list(GLASS.variables)[::-1]
    samples = anneal(GLASS, num_sweeps=0, initial_states=given, interrupt_function=interrupt)
    assert np.array_equal(rows(samples), starts)
    dimod.testing.assert_sampleset_energies(samples, GLASS)
    options = {"initial_states": given, "initial_states_generator": "tile", "num_sweeps": 0}
    assert np.array_equal(rows(anneal(GLASS, num_reads=140, **options))[70:], starts)


@pytest.mark.parametrize(
    ("options", "betas"),
    [
        ({"beta_range": (0, 3), "beta_schedule_type": "linear", "num_sweeps": 4}, [0, 1, 2, 3]),
        ({"beta_range": (1, 4), "num_sweeps": 6, "num_sweeps_per_beta": 2}, [1, 1, 2, 2, 4, 4]),
        ({"beta_range": (1, 4), "num_sweeps": 1}, [4]),
        ({"beta_schedule": [2, 0, np.inf], "beta_schedule_type": "custom"}, [2, 0, 1e300]),
    ],
)
def test_schedules(options, betas, monkeypatch):
    results = []

    def recording(*arguments, **keywords):
        results.append(cs.solve(*arguments, **keywords))
        return results[-1]

    monkeypatch.setattr("coldspin.dimod.solve", recording)
    anneal(GLASS, initial_states=anneal(GLASS), **options)
    assert 1 / results[-1].trace.temperature == pytest.approx(betas)


@pytest.mark.parametrize("beta", [0, 0.7])
@pytest.mark.parametrize("order", [False, True])
def test_one_beta_gives_the_boltzmann_distribution(beta, order):
    options = {"randomize_order": order, "proposal_acceptance_criteria": "Gibbs", "seed": 0}
    samples = anneal(GLASS, (beta, beta), 20_000, 60, 1, "linear", **options)
    exact = reference.boltzmann(cs.Problem.from_dimod(GLASS), 1 / (beta or 1e-99))
    reference.assert_distributed(reference.state_numbers(rows(samples)), exact)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("rule", ["Gibbs", "Metropolis"])
def test_a_few_reads_of_a_tiny_problem_have_it_too(vartype, rule, monkeypatch):
    monkeypatch.setattr("coldspin.dimod.solve", None)
    bqm = GLASS.change_vartype(vartype, inplace=False)
    options = {"beta_range": (0.7, 0.7), "num_sweeps": 60, "proposal_acceptance_criteria": rule}
    found = dimod.concatenate(anneal(bqm, num_reads=400, seed=k, **options) for k in range(50))
    dimod.testing.assert_sampleset_energies(found.truncate(9), bqm)
    numbers = reference.state_numbers(rows(found))
    reference.assert_distributed(
        numbers, reference.boltzmann(cs.Problem.from_dimod(GLASS), 1 / 0.7)
    )
    assert abs(np.corrcoef(numbers[1:], numbers[:-1])[0, 1]) < 5 / np.sqrt(len(numbers))


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1, 1e9])
@pytest.mark.parametrize("odd", [1e-15, 1, 1e6])
def test_one_read_of_a_tiny_problem_ends_cold_at_any_scale(scale, odd):
    bqm = dimod.BQM({k: scale * (odd if k == 0 else 1) for k in range(40)}, {}, 0, "SPIN")
    assert (anneal(bqm, seed=1).record.sample[0, 1:] == -1).all()


def test_interrupts_and_time_limits(simulated_time):
    assert len(anneal(GLASS, num_reads=500, interrupt_function=lambda: True)) == 1
    assert len(anneal(GLASS, num_reads=500, interrupt_function=iter([0, 0]).__next__)) == 7
    began = simulated_time.now
    assert len(anneal(GLASS, num_reads=5, time_limit=2)) == 5
    assert simulated_time.now - began == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        *(({name: 2.5}, TypeError) for name in ("seed", "num_reads", "num_sweeps_per_beta")),
        *(({name: -1}, ValueError) for name in ("seed", "num_reads", "num_sweeps", "time_limit")),
        ({"interrupt_function": 1}, TypeError),
        ({"num_sweeps": 5, "num_sweeps_per_beta": 2}, ValueError),
        ({"beta_range": (0, 1)}, ValueError),
        ({"beta_range": (-1, 1), "beta_schedule_type": "linear"}, ValueError),
        ({"beta_range": (1, 2, 3)}, ValueError),
        ({"beta_schedule": [1]}, ValueError),
        ({"beta_schedule_type": "custom"}, ValueError),
        ({"beta_schedule_type": "custom", "beta_schedule": [1], "num_sweeps": 2}, ValueError),
        ({"beta_schedule_type": "custom", "beta_schedule": [1], "beta_range": (1, 2)}, ValueError),
        ({"beta_schedule_type": "cubic"}, ValueError),
        ({"proposal_acceptance_criteria": "Glauber"}, ValueError),
        ({"initial_states": {"a": 1}}, ValueError),
        ({"initial_states_generator": "none", "num_reads": 2}, ValueError),
    ],
)
def test_bad_keywords_fail_as_in_dwave_samplers(options, error):
    with pytest.raises(error):
        anneal(GLASS, **options)


@pytest.mark.parametrize("sampler", [SimulatedAnnealingSampler(), ColdspinSampler()])
def test_composites_and_unknown_keywords(sampler):
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="num_raeds"):
        sampler.sample(GLASS, num_raeds=2)
    stack = dimod.TruncateComposite(dimod.TrackingComposite(sampler), 1)
    best = dimod.ExactSolver().sample(GLASS).first.energy
    assert stack.sample(GLASS, num_reads=20, seed=1).first.energy == pytest.approx(best)
    terms = {("x", "y", "z"): 10, ("x",): -3, ("y",): -3, ("z",): -3}
    reduced = dimod.HigherOrderComposite(sampler)
    assert reduced.sample_hubo(terms, penalty_strength=20, num_reads=20).first.energy == -6


def test_polynomials_and_constraints():
    sampler, terms = ColdspinSampler(), {("x", "y", "z"): 10, ("x",): -3, ("y",): -4, (): 1}
    assert sampler.sample_hubo(terms).first.energy == -6
    assert dimod.PolyScaleComposite(sampler).sample_hising({"x": 1}, {"xyz": 2}).first.energy == -3
    knapsack = dimod.generators.random_knapsack(12, seed=1)
    best = dimod.ExactCQMSolver().sample_cqm(knapsack).filter(lambda row: row.is_feasible).first
    found = sampler.sample_cqm(knapsack, method="annealing", seed=1)
    assert found.record.is_feasible[0]
    assert (found.record.energy[0], found.info["seed"]) == (best.energy, 1)


def test_the_rows_include_the_best_state_seen():
    hot = cs.Annealing(schedule=[100] * 200)
    found = ColdspinSampler().sample(GLASS, method=hot, num_reads=2, seed=1)
    dimod.testing.assert_sampleset_energies(found, GLASS)
    assert found.record.energy[0] == pytest.approx(dimod.ExactSolver().sample(GLASS).first.energy)


def test_models_round_trip():
    assert cs.Problem.from_dimod(GLASS).to_dimod() == GLASS
    cubic = dimod.BinaryPolynomial({"abc": 2, "a": 1, "b": -1, "c": 3, (): 4}, "SPIN")
    assert cs.Problem.from_dimod(cubic).to_dimod() == cubic
    knapsack = cs.Problem.from_dimod(dimod.generators.random_knapsack(6, seed=1))
    assert cs.Problem.from_dimod(knapsack.to_dimod()) == knapsack


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_start_of_the_other_vartype_is_converted(vartype):
    bqm = dimod.BQM({"b": 1, "a": 2, "c": 3}, {}, 0, vartype)
    low = min(bqm.vartype.value)
    other = "BINARY" if low else "SPIN"
    start = dimod.SampleSet.from_samples({"a": 1, "b": -1 - low, "c": 1}, other, 0)
    found = ColdspinSampler().sample(bqm, initial_states=start, method=cs.Annealing(0))
    assert found.first.sample == {"a": 1, "b": low, "c": 1}
    assert start.first.sample["b"] == -1 - low


@pytest.mark.parametrize("reads", [1, 70])
@pytest.mark.parametrize("labels", [[5, 2, 7, 0, 3, 6, 1, 4], [5, "b", 7, 0, "a", 6, 1, 4]])
def test_sweeps_go_in_sorted_order_where_labels_sort(labels, reads):
    generator = np.random.default_rng(reads)
    bqm = dimod.BQM(generator.normal(size=(8, 8)), "SPIN")
    bqm = bqm.relabel_variables(dict(enumerate(labels)), inplace=False)
    starts = generator.choice([-1, 1], (reads, 8))
    cold = {"beta_schedule": [1e9], "beta_schedule_type": "custom"}
    found = SimulatedAnnealingSampler().sample(bqm, initial_states=(starts, labels), **cold)
    for start, end in zip(starts, found.samples(sorted_by=None), strict=True):
        state = dict(zip(labels, start, strict=True))
        for label in labels if "a" in labels else sorted(labels):
            state = min(state, state | {label: -state[label]}, key=bqm.energy)
        assert dict(end) == state
