import json
import os
import sys
import zipfile
from itertools import pairwise
from types import SimpleNamespace

import dimod.serialization.coo
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from reference import all_states
from typer.testing import CliRunner

import coldspin as cs
from coldspin.cli import app
from coldspin.formats.cells import tidy

WHOLE = st.integers(-9, 9) | st.integers(-(2**50), 2**50)
REAL = st.floats(-1e30, 1e30).filter(lambda value: abs(value) > 1e-40)
UNITS = st.lists(st.integers(0, 4), min_size=1, max_size=2, unique=True).map(tuple)
TERMS = st.one_of(st.dictionaries(UNITS, values, min_size=1) for values in (WHOLE, REAL))
LABELS = st.lists(
    st.text(min_size=1) | st.text("ab1 ,;#'\"=-.{}", min_size=1),
    min_size=3,
    max_size=4,
    unique=True,
)
QUBO = cs.Problem.from_qubo({("a", "a"): -5, ("a", "b"): 4, ("b", "b"): -3})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("written")


def round_trip(problem, folder, name):
    format = name[2:] if name in ("f.orlib", "f.edges") else None
    cs.write(problem, folder / name, format)
    return cs.read(folder / name, format)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    "suffix",
    [
        "sparse",
        "orlib",
        "qs",
        "qubo",
        "coo",
        "bqm",
        "json",
        "lp",
        "csv",
        "tsv",
        "npy",
        "mtx",
        "qs.gz",
        "bqm.xz",
        "csv.bz2",
    ],
)
@given(TERMS, st.booleans())
def test_a_qubo_keeps_every_digit(folder, suffix, terms, maximize):
    constant = {(): 0.1} if suffix in ("qs", "bqm", "json", "lp") else {}
    problem = cs.Problem.from_terms(terms | constant, "binary", maximize)
    if suffix in ("sparse", "orlib"):  # They refuse a coupling whose half would be rounded.
        assume(all(2 * (w / 2) == w for key, w in problem.terms.items() if len(key) == 2))
    assert round_trip(problem, folder, f"f.{suffix}").model == problem.model


@pytest.mark.parametrize("name", ["f.mc", "f.edges", "f.coo", "f.bqm"])
@given(
    st.lists(
        st.tuples(
            st.integers(1, 5),
            st.integers(1, 5),
            st.integers(-9, 9) | st.floats(-1e9, 1e9) | st.just(1e25),
        ),
        min_size=4,
    )
)
def test_a_graph_keeps_every_digit(folder, name, edges):
    problem = cs.Problem.from_maxcut(edges)
    assert round_trip(problem, folder, name).model == problem.model


@pytest.mark.parametrize("name", ["f.qs", "f.lp"])
def test_spins_and_constraints_keep_their_meaning(folder, name):
    problem = cs.Problem.from_ising({"e1": 1, "st": -2}, {("e1", "z"): 3}, 4)
    if name == "f.lp":
        problem = problem.subject_to(cs.Constraint([1, 2, -1], -2, 0), cs.one_hot(["st", "z"]))
    back, states = round_trip(problem, folder, name), all_states(problem)
    assert back.energy(states > 0).tolist() == problem.energy(states).tolist()
    assert (back.infeasibility(states) > 0).tolist() == (problem.infeasibility(states) > 0).tolist()


CLAUSES = st.lists(st.lists(st.sampled_from([-4, -3, -2, -1, 1, 2, 3, 4]), max_size=4), max_size=6)


@given(CLAUSES, CLAUSES, st.sampled_from([1, 0.1, 2**70 + 1]))
def test_formulas(folder, soft, hard, weight):
    plain = cs.Problem.from_clauses(soft)
    assert round_trip(plain, folder, "f.cnf") == plain
    weighted = cs.Problem.from_clauses(soft, [weight] * len(soft), hard)
    assert round_trip(weighted, folder, "f.wcnf") == weighted


@pytest.mark.parametrize("name", ["f.edges", "f.csv", "f.tsv", "f.json"])
@given(LABELS)
def test_labels_are_kept_or_refused(folder, name, labels):
    labels = [*labels, "word"]
    edges = {pair: k + 1 for k, pair in enumerate(pairwise(labels))}
    problem = cs.Problem.from_maxcut(edges) if name == "f.edges" else cs.Problem.from_qubo(edges)
    if name != "f.json" and any(
        k != tidy(k) or not k.isprintable() or "\ufffd" in k for k in labels
    ):
        with pytest.raises(cs.InputError, match="label"):
            round_trip(problem, folder, name)
    else:
        assert round_trip(problem, folder, name) == problem


@pytest.mark.parametrize("separator", ["/", "\\"])
@pytest.mark.parametrize("label", ["km/h", "/", "a/lhs", ("a/b", 1), 'é\\"', r"\u002f", 1])
def test_a_cqm_keeps_any_label(folder, monkeypatch, label, separator):
    cqm = dimod.CQM()
    a, k = dimod.Binary(label), dimod.Integer("k/2", upper_bound=3)
    cqm.set_objective(a - k)
    for name in "z", label, 0:
        cqm.add_constraint(a + k <= 2, label=name)
    with cqm.to_file() as stream:
        (folder / "theirs.cqm").write_bytes(stream.read())
    problem = cs.Problem.from_dimod(cqm)
    with monkeypatch.context() as patch:  # This gives zipfile the habits that it has on Windows.
        patch.setattr(zipfile, "os", SimpleNamespace(**vars(os) | {"sep": separator}))
        for back in cs.read(folder / "theirs.cqm"), round_trip(problem, folder, "f.cqm"):
            assert back == problem
            assert list(back.violations([1, 3])) == ["z", label, 0]
    assert dimod.CQM.from_file((folder / "f.cqm").read_bytes()).is_equal(cqm)


def test_dimod_reads_our_coo(folder):
    problem = cs.Problem.from_ising({0: 1e-9, 4: 0}, {(0, 2): 1 / 3})
    cs.write(problem, folder / "f.coo")
    assert dimod.serialization.coo.loads((folder / "f.coo").read_text()) == problem.to_dimod()


@pytest.mark.parametrize(
    ("problem", "name", "message"),
    [
        (cs.Problem.from_qubo([[1]], 3), "f.qubo", "no constant"),
        (QUBO, "f.mc", "constant|linear"),
        (QUBO, "f.wcnf", "negative"),
        (QUBO, "f.uai", "round"),
        (QUBO, "f.txt", "candidates"),
        (QUBO.subject_to(cs.one_hot(["a", "b"])), "f.bqm", "constraints"),
        (cs.Problem.from_terms({(0, 1, 2): 1}, "spin"), "f.lp", "degree 3"),
        (cs.Problem.from_qubo([[2**60 + 1]]), "f.json", "round"),
        (cs.Problem.from_qubo([[0, 2**60 + 1], [0, 0]]), "f.qs", "round"),
        (cs.Problem.from_qubo({(1, "1"): 1}), "f.csv", "look the same"),
        (cs.Problem.from_function(sum, 2, "spin"), "f.coo", "black box"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, problem, name, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(cs.InputError, match=message):
        cs.write(problem, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="uses links and modes")
def test_a_replaced_file_keeps_its_link_and_its_mode(tmp_path):
    real, link = tmp_path / "real.qs", tmp_path / "link.qs"
    real.touch(0o600)
    link.symlink_to(real)
    cs.write(QUBO, link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, cs.read(real).n) == (True, 0o600, 2)


def test_a_new_file_has_the_rights_of_any_other(tmp_path, monkeypatch):
    """On Windows, the mode 0o700 gives a folder owner-only rights, which its files inherit."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode: modes.append(mode) or mkdir(path, mode))
    (tmp_path / "plain").touch()
    cs.write(QUBO, tmp_path / "f.qs")
    assert 0o700 not in modes
    assert [path.stat().st_mode for path in tmp_path.iterdir()] == [
        (tmp_path / "plain").stat().st_mode
    ] * 2


@pytest.mark.parametrize("name", ["result.json", "result.csv"])
def test_a_result_is_a_start_state(tmp_path, name):
    labels = ["=1+1", "@x", -3, (0, "a"), "Zoë, A", "# b", np.int64(7)]
    problem = cs.Problem.from_ising({k: (-1) ** n for n, k in enumerate(labels)}, {})
    cs.write_result(result := cs.solve(problem), tmp_path / name)
    reordered = cs.Problem.from_ising(dict.fromkeys(labels[::-1], 1), {})
    assert cs.read_state(tmp_path / name, reordered).tolist() == result.state[::-1].tolist()
    assert name.endswith("json") or '"\'=1+1"' in (tmp_path / name).read_text("utf-8")
    with pytest.raises(cs.InputError, match=f"{name}: .*not a variable"):
        cs.read_state(tmp_path / name, QUBO)


def test_a_state_with_a_comma_that_may_separate_thousands_is_refused(tmp_path):
    lots, path = cs.integer("lots", upper=5000), tmp_path / "state.csv"
    problem = cs.Problem.from_expression(lots)
    path.write_text('label,value\nlots,"1,000"\n')
    with pytest.raises(cs.InputError, match=r"line 2: .*thousands"):
        cs.read_state(path, problem)
    path.write_text("label;value\nlots;12,0\n")
    assert cs.read_state(path, problem).tolist() == [12]


def test_convert_output_and_start(tmp_path):
    source, target, saved = (tmp_path / name for name in ("q.csv", "q.txt", "best.json"))
    cs.write(QUBO, source)
    outcome = run("convert", source, target, "--to", "orlib")
    assert (outcome.exit_code, len(outcome.stderr.splitlines())) == (0, 2)
    assert run("solve", target, "--format", "orlib", "-q").stdout.split()[:2] == ["objective", "5"]
    assert "a=1 b=0" in run("solve", source, "--output", saved).stdout
    assert json.loads(saved.read_text())["labels"] == ["a", "b"]
    saved.write_text('{"labels": ["b", "a"], "state": [1, 0]}')
    assert "a=0 b=1" in run("solve", source, "--start", saved, "--sweeps", 0).stdout


@pytest.mark.parametrize(
    ("option", "name", "message"),
    [
        ("--output", "absent/best.json", "cannot be written"),
        ("--output", "best.xlsx", ".json or .csv"),
        ("--output", "q.csv", "holds the problem"),
        ("--plot", "absent/run.png", "cannot be written"),
        ("--plot", "run.doc", "png"),
    ],
)
def test_a_bad_output_is_reported_before_the_run(tmp_path, option, name, message):
    cs.write(QUBO, tmp_path / "q.csv")
    outcome = run("solve", tmp_path / "q.csv", option, tmp_path / name)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "dimod", None)
    with pytest.raises(ModuleNotFoundError, match=r"coldspin\[dimod\]"):
        cs.write(QUBO, tmp_path / "f.bqm")
