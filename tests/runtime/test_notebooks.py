"""Frames, reprs, and the worked notebook in a real Jupyter kernel."""

import html
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbclient import NotebookClient

import coldspin as cs

NOTEBOOK = Path(__file__).parents[2] / "examples" / "roster.ipynb"
X = cs.binary("x", (["Ann", "Bo"], 3))
N = cs.integer("n", 3, lower=-2, upper=4)
COLOUR = cs.categorical("colour", 2, ["red", "<green>"])
COST = (X.sum() - 2) ** 2 - X[1, 2] + N.sum() + (COLOUR == "red").sum()
PROBLEM = cs.Problem.from_expression(COST).subject_to(least=N >= [0, 1, 2])


@pytest.fixture(scope="module")
def result():
    return cs.solve(PROBLEM, "exhaustive", num_reads=9)


def test_the_notebook_runs_with_one_bar_and_no_warning(tmp_path, monkeypatch):
    for name in "IPYTHONDIR", "JUPYTER_RUNTIME_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    notebook = NotebookClient(nbformat.read(NOTEBOOK, 4), timeout=900).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output.text for output in outputs if output.output_type == "stream"]
    [bar] = [output.data for output in outputs if output.output_type == "display_data"]
    assert '<progress value="1.000">' in bar["text/html"]
    assert "100%" in bar["text/plain"]


def test_importing_ipython_makes_no_notebook(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: None))
    cs.solve(PROBLEM, "exhaustive", progress=True)
    assert "100%" in capsys.readouterr().err


def test_a_frame_has_a_row_for_each_read(result):
    frame = result.to_frame()
    assert list(frame) == [*PROBLEM.labels, "objective", "energy", "feasible"]
    assert frame["colour", 0].cat.categories.tolist() == ["red", "<green>"]
    assert frame["feasible"].all()
    # The variables' columns go back in, with categories by name.
    assert PROBLEM.objective(frame.iloc[:, :-3]).tolist() == frame["objective"].tolist()


def test_a_variable_keeps_a_name_that_a_figure_has():
    problem = cs.Problem.from_qubo({("energy", "energy"): 3, (1, 1): -1}, maximize=True)
    row = cs.solve(problem).to_frame().iloc[0].to_dict()
    assert row == {"energy": 1, 1: 0, "objective": 3, "energy_": -3, "feasible": True}


def test_an_expression_is_laid_out_along_its_axes(result):
    expected = pd.DataFrame(result.value(X), ["Ann", "Bo"], [0, 1, 2])
    pd.testing.assert_frame_equal(result.to_frame(X), expected)
    assert result.to_frame(COLOUR)["value"].tolist() == ["<green>"] * 2
    assert result.to_frame(COST).to_numpy().tolist() == [[result.objective]]
    assert result.to_frame(X[:, :, None] * N).loc["Bo", 2].tolist() == [0, 1, 2]


def test_a_black_boxs_answers_make_a_frame():
    kind = cs.categorical("kind", values=["a", None])
    problem = cs.Problem.from_function(lambda kind: kind is None, kind, maximize=True)
    frame = cs.solve(problem).evaluations.to_frame()
    assert frame.to_dict("list") == {"kind": ["a", None], "objective": [0, 1]}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (N, "<Variables: integer n, shape (3,), from -2 to 4>"),
        (COLOUR, "<Variables: categorical colour, shape (2,), values ['red', '<green>']>"),
        (2 * N[0] - N[1] / 4 + 1, "<Expression: 2*n[0] - 0.25*n[1] + 1>"),
        ((X.sum() - 5) ** 2, "<Expression: (x[Ann, 0] + x[Ann, 1] + ... + x[Bo, 2] - 5)**2>"),
        (N[0] + 1 <= N[1], "<Comparison: n[0] - n[1] <= -1>"),
        (COLOUR == "red", "<Comparison: shape (2,), [colour[0] == 'red', colour[1] == 'red']>"),
        (X[:0], "<Expression: shape (0, 3), []>"),
    ],
)
def test_expressions_read_as_formulas(value, text):
    assert repr(value) == text


def operations(parts):
    joins = [np.add, np.subtract, np.multiply, cs.maximum, lambda a, b: abs(a) * (b <= 1)]
    joins += [lambda a, b: (a - b) ** 2, lambda a, b: (a * b) ** 2 - (a == b)]
    return st.builds(lambda join, a, b: join(a, -b), st.sampled_from(joins), parts, parts)


@settings(max_examples=40)
@given(st.recursive(st.sampled_from([N[0], N[1] - 3, N[2] / 2]), operations, max_leaves=3))
def test_a_whole_formula_has_the_value_of_its_expression(result, expression):
    text = repr(expression).removeprefix("<Expression: ")[:-1].replace("...", "nan")
    value = eval(text, {"n": [0, 1, 2], "maximum": np.maximum, "nan": np.nan})
    assert "nan" in text or value == pytest.approx(result.value(expression))


def test_large_and_deep_expressions_stay_short():
    deep = N[0]
    for _ in range(1500):
        deep = abs(deep - 1)
    wide = cs.binary("wide", 100_000)
    assert max(map(len, map(repr, [deep, wide.sum(), wide + 1]))) < 120


def test_tables_show_the_statement_and_the_outcome(result):
    stated, found = PROBLEM._repr_html_(), result._repr_html_()
    assert "<green>" not in stated
    assert "least: shape (3,), [n[0] >= 0, n[1] >= 1, n[2] >= 2]" in html.unescape(stated)
    assert f"{result.objective}, proven optimal" in found
    impossible = cs.solve(PROBLEM.subject_to(few=N.sum() <= 0), "exhaustive")
    assert next(iter(impossible.violations)) in impossible._repr_html_()
    assert "2 spin" in cs.Problem.from_ising({"a": 1, "b": 1}, {})._repr_html_()
