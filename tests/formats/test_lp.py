"""LP files, against a direct evaluation of what each statement says."""

import itertools
import json
import re
from fractions import Fraction

import dimod
import highspy
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import coldspin as cs
from coldspin.cli import app


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("lp") / "f.lp"


def load(path, text, **options):
    path.write_text(text, "utf-8")
    return cs.read(path, **options)


def table(problem, names):
    """The objective of each feasible state, by its bits in the order of `names`."""
    states = np.array(list(itertools.product((0, 1), repeat=len(names))))
    ordered = states[:, [names.index(label) for label in problem.labels]]
    values, broken = problem.objective(ordered), problem.infeasibility(ordered)
    return {tuple(s): v for s, v, b in zip(states.tolist(), values, broken, strict=True) if not b}


def expected(n, objective, holds):
    return {s: objective(*s) for s in itertools.product((0, 1), repeat=n) if holds(*s)}


def model(objective="x + 2 y + 4 z", rows="", rest=""):
    return f"Maximize\n {objective}\nSubject To\n {rows}\n{rest}\nBinary\n x y z\nEnd\n"


@pytest.mark.parametrize(
    ("text", "objective"),
    [
        ("1x + 2y + 0z", lambda x, y, z: x + 2 * y),
        ("obj:2e1x+.5y-3.z", lambda x, y, z: 20 * x + y / 2 - 3 * z),
        ("max: x + -2 y - -z + x", lambda x, y, z: 2 * x - 2 * y + z),
        ("3 + x - 1", lambda x, y, z: x + 2),
        ("x - [ 4 x * y - 3 z ^ 2 ] / 2", lambda x, y, z: x - 2 * x * y + 1.5 * z),
        ("[x*y]/2+[2z^2]/2 + [ ] / 2", lambda x, y, z: x * y / 2 + z),
        ("9007199254740993 x", lambda x, y, z: 9007199254740993 * x),
        ("obj:", lambda x, y, z: 0),
        ("", lambda x, y, z: 0),
    ],
)
def test_objectives(path, text, objective):
    assert table(load(path, model(text)), "xyz") == expected(3, objective, lambda *_: True)


@pytest.mark.parametrize(
    ("rows", "rest", "holds"),
    [
        ("x + y < 1\n y + z > 1", "", lambda x, y, z: x + y <= 1 <= y + z),
        ("max: x + y =< 1 7: y + z => 1", "", lambda x, y, z: x + y <= 1 <= y + z),
        ("1st-row : x + y == 1\n -z>=-0", "", lambda x, y, z: x + y == 1 and not z),
        ("c: x <= 0\n c: y <= 0\n c#2: z <= 1", "", lambda x, y, z: not x and not y),
        ("x + y + z + 0.3 <= 2.3", "", lambda x, y, z: x + y + z <= 2),
        ("0.1 x + 0.2 y <= 0.3", "", lambda x, y, z: True),
        (
            "1e15 x + y <= 1e15\n 0.5 z <= 0.25",
            "",
            lambda x, y, z: not (x and y) and not z,
        ),
        ("r: 1 <= x + y + z <= 2", "", lambda x, y, z: 1 <= x + y + z <= 2),
        ("r: 0 >= - x - y + 1 >= -inf", "", lambda x, y, z: x or y),
        ("a: <= 1\n b: 0 >= -1\n c: x >= -1e+30", "", lambda x, y, z: True),
        ("a: 0 x >= 1", "", lambda x, y, z: False),
        ("", "Lazy Constraints 2\n x + y <= 1\nUser Cuts\n 2 z >= 1", lambda x, y, z: z > x * y),
        ("i: x = 1 -> y + z = 1", "", lambda x, y, z: not x or y + z == 1),
        ("x = 0 -> 0.5 y - x >= 0.25", "", lambda x, y, z: x or y),
        ("x = 1 -> y <= -1e30", "", lambda x, y, z: not x),
        ("x = 1 -> y + z <= 0.9999999999999999", "", lambda x, y, z: not x * y * z),
        ("x + y + z <= 1.9999999999999998", "", lambda x, y, z: not x * y * z),
        ("", "SOS\n s: S1:: x:1 y:2\n S1 :: y : 1\n z: -2", lambda x, y, z: y * (x + z) == 0),
        ("", "SOS\n s: S2:: x:2 y:1 z:3", lambda x, y, z: not (y and z)),
        ("", "General Constraints\n g: x = AND ( y , z )", lambda x, y, z: x == y * z),
        ("", "Gencons\n x = OR ( y , z , y )", lambda x, y, z: x == max(y, z)),
        ("", "Bounds\n x = 1\n 0.5 >= y\n z free", lambda x, y, z: x > y),
        ("x + y - 2 k >= -1", "Bounds\n k = 1.5", lambda x, y, z: x and y),
        ("x + y + k = 6", "Bounds\n 5 <= k <= 5\nGeneral\n k", lambda x, y, z: x + y == 1),
        ("x + one <= 1\n 2 one = 2", "", lambda x, y, z: not x),
        ("x + y + z - s = 2", "Bounds\n -1 <= s <= 0", lambda x, y, z: 1 <= x + y + z <= 2),
        ("x + y + 2 s = 1", "semi-continuous", lambda x, y, z: x + y <= 1),
        ("q: z + [ x * y - 2 z ^ 2 ] <= 0", "", lambda x, y, z: x * y <= z),
        ("[ x * y + k * z ] + s = 2", "Bounds\n k = 2", lambda x, y, z: not x * y * z),
        ("x = 1 -> y + z + s = 1", "", lambda x, y, z: not x * y * z),
    ],
)
def test_constraints(path, rows, rest, holds):
    problem = load(path, model(rows=rows, rest=rest))
    assert table(problem, "xyz") == expected(3, lambda x, y, z: x + 2 * y + 4 * z, holds)


@pytest.mark.parametrize("function", [min, max])
@pytest.mark.parametrize("constant", [-2, 0, 0.5, 1, 3])
def test_an_extremum_with_a_constant(path, function, constant):
    rest = f"General Constraints\n x = {function.__name__} ( y , z , {constant} )"
    feasible = expected(3, lambda *_: 0, lambda x, y, z: x == function(y, z, constant))
    assert table(load(path, model("", rest=rest)), "xyz") == feasible


@pytest.mark.parametrize("n", range(1, 8))
def test_sos2_allows_only_neighbours(path, n):
    names = [f"x{k}" for k in range(n)]
    members = " ".join(f"x{k}:{k}" for k in np.random.default_rng(n).permutation(n))
    problem = load(path, f"min\nsos\n S2:: {members}\nbin\n {' '.join(names)}\nend")
    assert table(problem, names) == expected(
        n, lambda *_: 0, lambda *s: sum(s) < 2 or np.ptp(np.flatnonzero(s)) == 1
    )


NAMES = ["x[0]", "y[a,-1]", "Nancy", "inflow", "e1", "x3", "Zoë", "R_('A',_1)", "x$#1@b", "a.b;"]
KEYWORDS = ["st", "bin", "end", "max", "free", "bounds", "gen", "inf"]


@pytest.mark.parametrize("name", NAMES + KEYWORDS)
def test_names(path, name):
    text = (
        f"Maximize\nOBJ: 0{name.replace('e1', ' e1')} + a + 2 {name}\nST.\n{name} + a <= 1\n"
        f"Bounds\n{name} <= 1\nBinaries\n{name}\na\nEnd\n"
    )
    problem = load(path, text)
    assert table(problem, [name, "a"]) == {(0, 0): 0, (0, 1): 1, (1, 0): 2}
    cs.write(problem, path)
    assert cs.read(path).labels == (name, "a")


AWKWARD = ["e1", "E", "ee", "a/b", "a_b", "a|b", "int", "Bins", "nan", "Constant", "2nd", ".5", ""]
AWKWARD += ["a b", "<=", "a:b", "a\\b\nEnd", '"', "日本", "中国", "a" * 300, "a" * 301, "_e1"]
AWKWARD += ["quadobjvar"]
# What CPLEX's manual allows, less the words and the starts on which some solver fails.
PORTABLE = re.compile(
    r"(?!(int|bins|quadobjvar|st|bin|end|max|free|bounds|gen|e)$|inf|nan|e[0-9e]|[0-9.])"
    r"[a-z0-9!\"#$%&(),.;?@_'{}~]{1,254}",
    re.IGNORECASE,
)


def labelled_rows(labels):
    """Maximise 7 and a gain for each label, where the rows allow every other one."""
    terms = {(label,): k + 1 for k, label in enumerate(labels)} | {(): 7}
    rows = [cs.Constraint({a: 1, b: 1}, upper=1, name=a) for a, b in itertools.pairwise(labels)]
    return cs.Problem.from_terms(terms, "binary", True).subject_to(*rows)


def test_other_solvers_get_portable_names_and_no_bare_constant(path):
    labels = AWKWARD + NAMES[:4] + NAMES[5:] + KEYWORDS
    cs.write(labelled_rows(labels), path)
    text, best = re.sub(r"\\.*", "", path.read_text("ascii")), sum(range(len(labels), 0, -2)) + 7
    names = re.findall(r"^ [-+] \d+ (.*)", text, re.M) + re.findall(r"^ (\S*):$", text, re.M)
    assert all(map(PORTABLE.fullmatch, names))
    assert {"a_b", "_e1", "x3", "x(0)", "Zoe", "R_('A',_1)", "a.b;"} <= set(names)
    assert " + 7 Constant\n" in text
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(best)
    cqm = dimod.lp.load(str(path))
    assert (len(cqm.variables), len(cqm.constraints)) == (len(labels) + 1, len(labels) - 1)


@example(AWKWARD + KEYWORDS)
@given(st.lists(st.text() | st.text("e1_/ #2", max_size=3), min_size=2, max_size=5, unique=True))
def test_text_labels_and_the_constant_come_back(path, labels):
    cs.write(problem := labelled_rows(labels), path)
    back, ones = cs.read(path), [1] * len(labels)
    assert (back.labels, back.model) == (problem.labels, problem.model)
    assert list(back.violations(ones)) == labels[:-1]
    assert not back.variables.eliminated


def test_an_integer_may_be_called_constant(path):
    text = "max\n Constant + 7\nbounds\n -1 <= Constant <= 3\ngen\n Constant\nend"
    cs.write(load(path, text), path)
    result = cs.solve(cs.read(path), "exhaustive")
    assert (result.objective, result.assignment) == (10, {"Constant": 3})


def test_a_written_file_may_be_edited(path):
    cs.write(labelled_rows(["e1", "a/b", "int"]), path)
    text = path.read_text()
    more = " _e1 = 1 -> _int + Constant <= 1\nSOS\n S1:: a_b:1 _int:2\nBounds"
    problem = load(path, text.replace("Bounds", more))
    assert table(problem, ["e1", "a/b", "int", "Constant"]) == {
        (0, 0, 0, 1): 7,
        (1, 0, 0, 1): 8,
        (0, 1, 0, 1): 9,
        (0, 0, 1, 1): 10,
    }
    for label in '"e1"', r'"\x"':
        with pytest.raises(cs.InputError, match=r"line \d+: this comment gives '_int'"):
            load(path, text.replace('"int"', label))


def test_a_written_number_is_short(path):
    cs.write(problem := cs.Problem.from_qubo(np.diag([1e-300, 0.5, 1e290])), path)
    assert max(map(len, path.read_text().split())) < 100
    assert cs.read(path).model == problem.model


@pytest.mark.parametrize("start", ["", "Max cut of a ring\n\nMinimize\n", "\\* a *\\\nmin\n"])
def test_no_objective(path, start):
    problem = load(path, start + "Subject To:\n max: x + y = 1\nBinary\nx y\nEnd\n\\ Done.")
    assert table(problem, "xy") == {(0, 1): 0, (1, 0): 0}


RANGE = """\\ Not a minimum.
MAXIMIZE
 obj: 2 a + 3 b + c + 7 Constant + [ 4 a * b + 2 a * Constant ] / 2
Subject To
 room: a + b - 2 Rgroom = 2
Bounds
 c = 0
 Constant = 1.5
 -1 <= Rgroom <= -0.5
Binary
 a b c
End
"""


def test_eliminated_variables_get_their_values(path):
    problem = load(path, RANGE)
    result, best = cs.solve(problem), {"a": 1, "b": 0, "c": 0, "Constant": 1.5, "Rgroom": -0.5}
    assert (problem.labels, result.objective, result.assignment) == (("a", "b", "c"), 14, best)
    assert problem.objective(best) == 14
    assert cs.solve(cs.read(path, maximize=False)).assignment["Rgroom"] == -1
    for name in "best.csv", "best.json":
        done = CliRunner().invoke(app, ["solve", str(path), "--output", str(path.with_name(name))])
        assert "Constant=1.5 Rgroom=-0.5" in done.stdout
        assert "-0.5" in path.with_name(name).read_text()
        assert cs.read_state(path.with_name(name), problem).tolist() == [1, 0, 0]


def test_a_broken_row_is_named(path):
    path.write_text(RANGE.replace("= 2\n", "= 9\n"))
    done = CliRunner().invoke(app, ["solve", str(path), "--json"])
    facts = json.loads(done.stdout)
    assert (done.exit_code, list(facts["violations"])) == (1, ["room"])
    assert facts["eliminated"] == {"Constant": 1.5, "Rgroom": -1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("garbage", "starts with Minimize"),
        ("Maximze\n x\nSubject To\n x <= 1\nEnd", "starts with Minimize"),
        ("c: x <= 1\n" + model(), "line 1: a constraint"),
        (model()[:-4], "truncated"),
        (model() + "x <= 1", "line 9: expected nothing after End"),
        (model("1 000 x"), "line 2: .*'1 000 x'"),
        (model("3 x y"), "line 2: .*found 'y'"),
        (model("1,5 x"), "line 2: .*found ','"),
        (model("x ; + y"), "line 2: .*found ';'"),
        (model("x * y"), r"line 2: .*found '\*'"),
        (model("x + 1e999 y"), "line 2: .*limit"),
        (model("[ x * y ]"), "line 3: expected '/ 2'"),
        (model("[ x ] / 2"), "line 2: .*products"),
        (model("[ x ^ 3 ] / 2"), "line 2: expected the power 2"),
        (model("x\nMinimize\n y"), "line 3: .*an objective"),
        (model("multi-objectives"), "line 2: multi-objectives"),
        (model(rows="c: x + y <= 1 - z\n - x >= -1"), "line 4: expected a new line"),
        (model(rows="x <= 1 ; y <= 0"), "line 4: .*found ';'"),
        (model(rows="x <= y"), "line 4: expected a number"),
        (model(rows="x + <= 1"), "line 4: .*after the sign"),
        (model(rows="0 <= x >= 1"), "line 4: a range"),
        (model(rows="r: 2 <= x <= 1"), "bounds of constraint 'r'"),
        (model(rows="z = 1 -> [ x * y ] <= 0"), "'z' is the condition of a quadratic row"),
        (model(rows="x = 2 -> y = 0"), "line 4: an indicator"),
        (model(rows="x = 1 <-> y = 0"), "line 4: .*'<->'"),
        (model(rows="w = 1 -> y = 0"), "line 4: variable 'w' is not binary"),
        (model(rows="(x + y) <= 1"), r"variable '\(x' has half of a bracket"),
        (model(rows="r: 1e18 x <= 1"), "constraint 'r' add up"),
        (model(rows="x + k >= 1", rest="General\n k"), "line 4: variable 'k' is an unbounded"),
        (model(rest="Bounds\n x >= 2"), "'x' has no value"),
        (model(rest="Bounds\n 0 <= x >= 1"), "line 6: two bounds"),
        (model(rest="PWLObj\n x: (0, 1) (1, 2)"), "line 5: a section named 'PWLObj'"),
        (model(rest="Cones\n k: x >= 1"), "line 5: a section named 'Cones'"),
        (model(rest="Bounds\nCones\n x"), "line 6: a section named 'Cones'"),
        (model(rest="General\nCones\n x"), "line 6: 'Cones' is neither"),
        (model(rest="SOS\n S3:: x:1"), "line 6: expected a set"),
        (model(rest="SOS\n S2:: x:1 y:1"), "line 6: the weights"),
        (model(rest="Gencons\n x = OR ( y , w )"), "line 6: variable 'w' is not binary"),
        (model(rest="General Constraints\n x = EXP ( y )"), "line 6: the function 'EXP'"),
    ],
)
def test_a_bad_lp_file_is_refused(path, text, cause):
    with pytest.raises(cs.InputError, match=cause):
        load(path, text)


NUMBERS = st.integers(-40, 40).map(lambda tenths: tenths / 10) | st.integers(-4, 4)
SUMS = st.lists(st.tuples(NUMBERS, st.sampled_from(["x", "y", "z", "k", ""])), min_size=1)
ROWS = st.tuples(st.sampled_from([None, 0, 1]), SUMS, st.sampled_from(["<=", ">=", "="]), NUMBERS)


@given(st.lists(ROWS, max_size=2), st.sampled_from(["", " ", "\n"]), NUMBERS)
def test_random_rows_hold_exactly_when_their_decimals_do(path, rows, gap, k):
    def holds(x, y, z):
        values = {"x": x, "y": y, "z": z, "k": Fraction(str(k)), "": 1}
        for on, terms, sense, bound in rows:
            by = sum(Fraction(str(c)) * values[name] for c, name in terms) - Fraction(str(bound))
            if on in (None, x) and not {"<=": by <= 0, ">=": by >= 0, "=": by == 0}[sense]:
                return False
        return True

    lines = [
        ("" if on is None else f"x = {on} ->")
        + gap.join(f"{c:+}{gap}{name}" for c, name in terms)
        + f"{gap}{sense}{gap}{bound}"
        for on, terms, sense, bound in rows
    ]
    problem = load(path, model("", "\n".join(lines), f"Bounds\n k = {k}"))
    assert table(problem, "xyz") == expected(3, lambda *_: 0, holds)
    cs.write(problem, path)
    assert table(cs.read(path), "xyz") == table(problem, "xyz")


WORDS = re.findall(
    r"\S+|\n",
    model(
        "o: x + 2 k + [ 2 x * y + z ^ 2 ] / 2",
        "c: 1 <= x + s <= 2 \n x = 1 -> y - k >= -inf",
        "Bounds\n k = 1\n s free\nSOS\n t: S2:: x:1 y:2\nGeneral Constraints\n x = MAX ( y , 0 )",
    ),
)


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.integers(0, len(WORDS) - 1), st.sampled_from(["", *WORDS])), max_size=3)
)
def test_shuffled_words_are_read_or_refused(path, changes):
    words = [dict(changes).get(place, word) for place, word in enumerate(WORDS)]
    try:
        outcome = load(path, " ".join(words))
    except cs.InputError as error:
        outcome = str(error)
    assert isinstance(outcome, cs.Problem) or (changes and "f.lp" in outcome)
