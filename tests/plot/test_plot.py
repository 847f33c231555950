import matplotlib.pyplot as plt
import numpy as np
import pytest
from typer.testing import CliRunner

import coldspin as cs
from coldspin import plot
from coldspin.cli import app
from coldspin.learn import RBM

# Matplotlib would fail on this label if it took it for a formula.
ODD = r"$\nope{$"
GRAPH = cs.Problem.from_maxcut([(ODD, "b", 2), ("b", "c", -1), ("c", "d", 1), ("d", ODD, 3)])


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.canvas.draw()
    plt.close("all")


def test_run(ax):
    result = cs.solve(GRAPH, cs.Annealing(50), seed=1)
    assert plot.run(result, ax, x="sweep") is ax
    drawn = [line.get_ydata() for axes in ax.figure.axes for line in axes.lines]
    assert np.array_equal(
        drawn, [result.trace.energy, result.trace.best_energy, result.trace.temperature]
    )


def test_probabilities_and_levels(ax):
    assert plot.probabilities(GRAPH, [1, 4], ax) is ax
    expected = np.sort(cs.distribution(GRAPH, 4).probabilities)[::-1]
    assert ax.lines[1].get_ydata() == pytest.approx(expected)
    assert sum(bar.get_height() for bar in plot.density_of_states(GRAPH).patches) == 16
    real = cs.Problem.from_ising(np.sqrt(np.arange(2, 12)), {})
    assert sum(bar.get_height() for bar in plot.density_of_states(real).patches) == 1024


def test_mean_field_values_end_at_a_corner(ax):
    assert plot.mean_field(cs.Problem.from_maxcut([(0, 1), (1, 2), (2, 3), (3, 0)]), ax=ax) is ax
    ends = [line.get_ydata()[-1] for line in ax.lines if len(line.get_ydata()) > 2]
    assert np.abs(ends) == pytest.approx(np.ones(4), abs=0.01)


def test_network_and_cut(ax):
    assert plot.network(GRAPH, ax, hidden=["d"]) is ax
    assert [len(line.get_xdata()) for line in ax.lines] == [3, 1]
    assert [len(links.get_segments()) for links in ax.collections] == [1, 3]
    assert ODD in [text.get_text() for text in ax.texts]
    cut = plot.cut(GRAPH, {ODD: 1, "b": -1, "c": -1, "d": -1})
    assert [len(links.get_segments()) for links in cut.collections] == [2, 2]


def test_models(ax):
    model = RBM(3, n_iter=5, random_state=0).fit(np.eye(4))
    assert plot.learning_curve(model, ax, label=ODD) is ax
    assert np.array_equal(ax.lines[0].get_ydata(), model.learning_curve_)
    assert sorted(plot.filters(model).images[0].get_array().compressed()) == sorted(
        model.filters_.flat
    )
    assert [len(line.get_xdata()) for line in plot.network(model).lines] == [4, 3]


@pytest.mark.parametrize(
    "problem",
    [
        cs.Problem.from_qubo({}),
        cs.Problem.from_qubo([[0]]),
        cs.Problem.from_qubo(np.eye(2)).subject_to(cs.Constraint([1, 1], 3)),
    ],
    ids=["empty", "one unit", "infeasible"],
)
def test_degenerate_problems_still_draw(ax, problem):
    result = cs.solve(problem)
    for drawn in plot.run(result, ax), plot.network(problem), plot.cut(problem, result):
        drawn.figure.canvas.draw()
        assert drawn.lines


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.run(GRAPH), "from solve"),
        (lambda: plot.network(cs.Problem.from_terms({(0, 1, 2): 1}, "spin")), "pairwise"),
        (lambda: plot.network(GRAPH, hidden=["e"]), "'e'"),
        (lambda: plot.cut(GRAPH, [1] * 4, positions={"b": (0, 0)}), "every label"),
        (lambda: plot.filters(RBM()), "fitted"),
    ],
)
def test_bad_input(ax, draw, message):
    with pytest.raises(cs.InputError, match=message):
        draw()


def test_the_command_line_saves_a_picture(tmp_path):
    cs.write(GRAPH, problem := tmp_path / "$x^$.mc")
    outcome = CliRunner().invoke(app, ["solve", str(problem), "--plot", str(tmp_path / "run.png")])
    assert outcome.exit_code == 0
    assert plt.imread(tmp_path / "run.png").std() > 0


def test_routes_pass_through_the_depot_and_show_what_is_left_out():
    places = np.arange(10).reshape(5, 2)
    lines = {
        line.get_label(): line.get_xydata() for line in plot.routes([[2, 0], [], [3]], places).lines
    }
    assert np.array_equal(lines["route 0"], places[[4, 2, 0, 4]])
    assert np.array_equal(lines["left out"], places[[1]])
    (line,) = plot.routes([["a", "b"]], {"b": (1, 2), "a": (3, 4)}).lines
    assert line.get_xydata().tolist() == [[3, 4], [1, 2]]
    with pytest.raises(cs.InputError, match="every item"):
        plot.routes([[7]], places)


def test_a_gantt_chart_has_a_bar_for_each_task_in_its_row():
    def bars(ax):
        return [path.get_extents().bounds for path in ax.collections[0].get_paths()]

    ax = plot.gantt([0, 2, 1], [2, 3, 1], ["$saw", "$saw", "drill"])
    assert np.allclose(bars(ax), [(0, -0.4, 2, 0.8), (2, -0.4, 3, 0.8), (1, 0.6, 1, 0.8)])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$saw", "drill"]
    assert np.allclose(bars(plot.gantt([0, 2, 1], [2, 3, 1])), bars(ax))
    with pytest.raises(cs.InputError, match=r"result\.value"):
        plot.gantt(cs.integer("start", 2, upper=3), 1)
