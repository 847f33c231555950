import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import clauses
from typer.testing import CliRunner

import coldspin as cs
from coldspin.cli import app

FORMULA = cs.Problem.from_clauses([[1, -2], [2, 3], [-3]])
PARTIAL = cs.Problem.from_clauses([[1, -2], [-3]], [2**60 + 1, 4], hard=[[2, 3]])


def read(folder, name, text, **options):
    (folder / name).write_bytes(text.encode())
    return cs.read(folder / name, **options)


@pytest.mark.parametrize("hard", ["h", f"p wcnf 2 3 {2**70}\n{2**70}"])
def test_weights_past_64_bits_are_exact(tmp_path, hard):
    (tmp_path / "f.wcnf").write_text(f"{hard} 1 2 0\n{10**19 + 1} -1 0\n{10**19} -2 0\n")
    result = cs.solve(cs.read(tmp_path / "f.wcnf"))
    assert (result.objective, result.state.tolist()) == (10**19, [0, 1])


@pytest.mark.parametrize(
    "text",
    [
        "p cnf 3 3\n1 -2 0\n2 3 0\n-3 0\n",
        "c made by hand\np cnf 3  3 \n 1 -2 0\n2 3 0\n-3 0\n%\n0\n\n",
        "p cnf 3 3\n1\n-2 0 2 3\nc between\n0 -3 0",
        "\ufeffMy formula\r\n\r\nP CNF 3 3\r\n1\t-2 0 c why\r\n+2 3 0\r\n-3 0\r\n",
    ],
)
def test_cnf_as_people_save_it(tmp_path, text):
    assert read(tmp_path, "f.cnf", text) == FORMULA


@pytest.mark.parametrize(
    "text",
    [
        f"p wcnf 3 3 {2**60 + 2}\n{2**60 + 1} 1 -2 0\n{2**60 + 2} 2 3 0\n4 -3 0\n",
        f"c since 2022\n{2**60 + 1} 1 -2 0\nh 2 3 0\n4 -3 0\n",
        f"A title\n{2**60 + 1} 1 -2 0\nH 2 3 0\n4 -3 0\n",
    ],
)
def test_wcnf_old_and_new(tmp_path, text):
    assert read(tmp_path, "f.wcnf", text) == PARTIAL


def test_the_header_keeps_unused_variables_and_the_sense_can_change(tmp_path):
    problem = read(tmp_path, "f.wcnf", "p wcnf 4 1\n9 1 0\n", maximize=True)
    assert problem.labels == (1, 2, 3, 4)
    assert cs.solve(problem, "exhaustive").objective == 9


@given(soft=clauses(5), gap=st.sampled_from([" ", "\n", "\t", " \r\n "]))
def test_any_formula_is_read_back(tmp_path_factory, soft, gap):
    problem = cs.Problem.from_clauses(soft)
    body = gap.join(str(literal) for clause in soft for literal in [*clause, 0])
    text = f"p cnf {problem.n} {len(soft)}\n{body}"
    assert read(tmp_path_factory.getbasetemp(), "f.cnf", text) == problem


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("f.cnf", "p cnf 2 2\n1 0\n", "declares 2 clauses, but the file has 1.*truncated"),
        ("f.cnf", "p cnf 2 1\n1 0\n2 0\n", "declares 1 clauses, but the file has 2"),
        ("f.cnf", "p cnf 2 1\n1 0\n2", "line 3: the last clause does not end in 0"),
        ("f.cnf", "p cnf 2 1\n1 -3 0\n", "line 2: variable 3 is out of range"),
        ("f.cnf", "p cnf 2 1\n1 x 0\n", "line 2: 'x' is not a literal"),
        ("f.cnf", "1 2 0\n", "line 1: expected the header"),
        ("f.cnf", "p cnf 2\n", "line 1: expected 'p cnf n m'"),
        ("f.cnf", "p cnf 1000000000000 1\n", "line 1: .* more than the limit"),
        ("f.cnf", "p cnf 1 1\np cnf 1 1\n", "line 2: the 'p' line must come once"),
        ("f.cnf", "", "neither a header nor a clause"),
        ("f.wcnf", "-2 1 0\n", "line 1: the weight -2 is negative"),
        ("f.wcnf", "2 1 0\nnan 1 0\n", "line 2: 'nan' is not a finite number"),
        ("f.wcnf", "x 1 0\n2 1 0\n", "line 1: expected the header"),
        ("f.wcnf", "h 1000000000000 0\n", "line 1: variable .* the limit is"),
    ],
)
def test_a_bad_file_names_the_line_and_the_cause(tmp_path, name, text, cause):
    with pytest.raises(cs.InputError, match=cause):
        read(tmp_path, name, text)


def test_a_broken_hard_clause_is_named_and_exits_1(tmp_path):
    (tmp_path / "f.wcnf").write_text("3 2 0\nh 1 0\nh -1 0\n")
    done = CliRunner().invoke(app, ["solve", str(tmp_path / "f.wcnf"), "--json", "--seed", "1"])
    assert done.exit_code == 1
    assert json.loads(done.stdout)["feasible"] is False
    assert (
        "No feasible state exists. These cannot all hold: hard clause 2, hard clause 3."
        in done.stderr
    )
