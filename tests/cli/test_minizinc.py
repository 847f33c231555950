"""MiniZinc's protocol. The slow tests need the `minizinc` program, with Gecode."""

import os
import re
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from coldspin.cli import app


def queens(n, goal="satisfy"):
    names = [f"q{k}" for k in range(n)]
    lines = [f"var 1..{n}: {name};" for name in names]
    lines.append(f"array [1..{n}] of var int: q :: output_array([1..{n}]) = [{','.join(names)}];")
    lines.append("constraint fzn_all_different_int(q);")
    for a in range(n):
        lines += [
            f"constraint int_lin_ne([1,-1], [q{a},q{b}], {sign * (a - b)});"
            for b in range(a)
            for sign in (1, -1)
        ]
    weights = [k * k % 17 for k in range(n)]
    lines.insert(0, "var int: cost :: output_var;")
    lines.append(f"constraint int_lin_eq({[*weights, -1]}, [{','.join(names)},cost], 0);")
    return "\n".join([*lines, f"solve {goal};"])


@pytest.fixture
def run(tmp_path):
    def run(text, *flags):
        (tmp_path / "model.fzn").write_text(text)
        result = CliRunner().invoke(app, ["flatzinc", *flags, str(tmp_path / "model.fzn")])
        *solutions, end = result.stdout.split("----------\n")
        return solutions, end, result

    return run


def costs(solutions):
    return [int(re.search(r"cost = (\d+);", text)[1]) for text in solutions]


@pytest.mark.parametrize(
    ("n", "flags", "count", "end"),
    [
        (8, [], 1, ""),
        (8, ["-a", "-f"], 92, "==========\n"),
        (8, ["-n", "5", "-p", "1", "-r", "-3"], 5, ""),
        (6, ["-n", "9"], 4, "==========\n"),
        (3, ["-a"], 0, "=====UNSATISFIABLE=====\n"),
    ],
)
def test_solutions_are_listed_and_completeness_needs_a_proof(run, n, flags, count, end):
    solutions, last, _ = run(queens(n), *flags)
    assert (len(solutions), len(set(solutions)), last) == (count, count, end)
    assert all(f"q = array1d(1..{n}, [" in text for text in solutions)


def test_each_better_solution_is_printed_and_the_last_is_proven(run):
    least = min(costs(run(queens(11), "-a")[0]))
    solutions, end, _ = run(queens(11, "minimize cost"), "-i", "-s")
    assert costs(solutions) == sorted(set(costs(solutions)), reverse=True)
    assert costs(solutions)[-1] == least
    assert end.startswith("==========\n%%%mzn-stat: ")
    assert f"objective={least}\n" in end
    assert costs(run(queens(11, "minimize cost"))[0]) == [least]


def test_an_integer_that_can_fall_without_end_is_not_called_optimal(run):
    solutions, end, _ = run("var int: x :: output_var; solve minimize x;")
    assert (len(solutions), end) == (1, "")


def test_a_refusal_names_its_cause(run):
    _, _, result = run("var float: x; constraint float_ln(x, x); solve satisfy;")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "float_ln" in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.usefixtures("interruptible")
def test_a_signal_ends_it_with_whole_solutions_and_no_claim(tmp_path, stop):
    (tmp_path / "model.fzn").write_text(queens(40, "minimize cost"))
    command = [sys.executable, "-m", "coldspin", "flatzinc", "-a", tmp_path / "model.fzn"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        process.send_signal(stop)
        text = first + process.stdout.read()
    assert process.returncode == 0
    assert text.endswith("----------\n")


MODELS = {
    "all_different": "constraint all_different([x[i] + i | i in N]) /\\ all_different(y);",
    "cumulative": "constraint cumulative(x, y, array1d(N, [2, 1, 3, 2, 1, 2]), 4);",
    "disjunctive": "constraint disjunctive([x[i] | i in 0..3], [y[i] div 2 | i in 0..3]);",
    "strict": "constraint disjunctive_strict([x[i] | i in 0..3], [y[i] - 3 | i in 0..3]);",
    "circuit": "constraint circuit(x) /\\ forall(i in N)(y[i] = x[x[i]]);",
    "subcircuit": "constraint subcircuit(x) /\\ subcircuit(y) /\\ y[2] != 2;",
    "inverse": "constraint inverse(x, y);",
    "table": "constraint forall(i in 1..5)(table([x[i - 1], x[i], y[i]], "
    "[| 0, 1, 2 | 1, 4, 0 | 4, 0, 5 | 4, 4, 1 | 1, 0, 3 |]));",
    "regular": "constraint regular([v mod 3 + 1 | v in x], 3, 3, "
    "[| 2, 1, 0 | 0, 3, 1 | 1, 0, 2 |], 1, {3});",
    "packing": "constraint bin_packing_load(y, x, array1d(N, [1, 2, 3, 1, 2, 4])) "
    "/\\ bin_packing(5, y, array1d(N, [1, 2, 3, 1, 2, 4]));",
    "cardinality": "constraint global_cardinality(x, [1, 3], [y[0], y[1]]) "
    "/\\ global_cardinality(y, [0, 2], [1, 2], [1, 3]);",
    "sets": "var set of N: s; constraint card(s) = 2 "
    "/\\ forall(i in N)(x[i] in s /\\ y[i] != x[i]);",
    "decomposed": "constraint lex_less(x, y) /\\ nvalue(3, x) /\\ forall(i in N)"
    "(y[i] = if x[i] > 2 then x[5 - i] elseif x[i] = 1 then 4 else 0 endif);",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_gecode_accepts_the_answer_and_finds_none_better(tmp_path, name):
    def minizinc(solver, *given):
        command = ["minizinc", "--solver", solver, "--output-mode", "dzn", "model.mzn", *given]
        environment = os.environ | {"MZN_SOLVER_PATH": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert CliRunner().invoke(app, ["minizinc", str(tmp_path)]).exit_code == 0
    (tmp_path / "model.mzn").write_text(f"""
        include "globals.mzn"; set of int: N = 0..5; array[N] of var N: x; array[N] of var N: y;
        {MODELS[name]}
        solve minimize sum(i in N)((i * i mod 5 - 2) * x[i] + (i mod 3 - 1) * y[i]) + max(x);""")
    ours = minizinc("coldspin", "--output-objective", "-p", "2", "-r", "1")
    (tmp_path / "answer.dzn").write_text(re.sub(r"_objective.*|-{5,}|={5,}", "", ours))
    assert ours.endswith("==========\n")
    for data in [], ["answer.dzn"]:
        theirs = minizinc("gecode", "-G", "std", "--output-objective", *data)
        assert re.findall("_objective.*", theirs) == re.findall("_objective.*", ours)
