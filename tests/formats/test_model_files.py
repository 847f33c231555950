"""Files with integers, categories and permutations, against a direct reading of each."""

import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import coldspin as cs
from coldspin.cli import app


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


def load(folder, name, text, **options):
    (folder / name).write_text(text, "utf-8")
    return cs.read(folder / name, **options)


def check(problem, ranges, objective, holds=lambda *_: True):
    states = list(ranges) if isinstance(ranges, itertools.permutations) else None
    states = states or list(itertools.product(*ranges))
    feasible = problem.infeasibility(np.array(states)) == 0
    assert feasible.tolist() == [bool(holds(*state)) for state in states]
    kept = list(itertools.compress(states, feasible))
    if kept:
        assert problem.objective(kept) == pytest.approx([objective(*state) for state in kept])


BIT, A, B = range(2), range(-2, 4), range(4)
INTEGERS = """Maximize
 a + 2 b - x + [ 2 a * b - a ^ 2 ] / 2 + 3
Subject To
 {}
Bounds
 -2 <= a <= 3
 b <= 3
General
 a b
Binary
 x
End
"""


def gain(a, b, x):
    return a + 2 * b - x + a * b - a * a / 2 + 3


@pytest.mark.parametrize(
    ("rows", "holds"),
    [
        ("", lambda a, b, x: True),
        ("1 <= a + 2 b <= 2.9999999999999996", lambda a, b, x: 1 <= a + 2 * b <= 3),
        ("0.1 a + 0.2 b <= 0.3", lambda a, b, x: a + 2 * b <= 3),
        ("x + [ a ^ 2 + 2 b * a - a * b ] <= 4", lambda a, b, x: x + a * a + a * b <= 4),
        ("x = 1 -> a - b = -2", lambda a, b, x: not x or a - b == -2),
        ("x = 0 -> 1.5 a + s <= 0", lambda a, b, x: x or a <= 0),
        ("SOS\n S1:: a:1 b:2 x:3", lambda *s: np.count_nonzero(s) <= 1),
        ("SOS\n S2:: a:1 b:2 x:3", lambda a, b, x: not (a and x)),
        ("Gencons\n b = MAX ( a , x , 0.5 )", lambda a, b, x: b == max(a, x, 0.5)),
        ("Gencons\n a = MIN ( b , 2 )", lambda a, b, x: a == min(b, 2)),
    ],
)
def test_lp_with_integers(folder, rows, holds):
    problem = load(folder, "f.lp", INTEGERS.format(rows.replace("\n ", "\n  ")))
    assert problem.labels == ("a", "b", "x")
    check(problem, [A, B, BIT], gain, holds)
    if "\n" not in rows:
        cs.write(problem, folder / "g.lp")
        check(cs.read(folder / "g.lp"), [A, B, BIT], gain, holds)


def test_a_slack_beside_integers_gets_its_value(folder):
    problem = load(folder, "f.lp", INTEGERS.format("2 a + [ a * b ] + 4 s = 1\n a <= -2"))
    assert cs.solve(problem, "exhaustive").assignment in [
        {"a": -2, "b": b, "x": 0, "s": (5 + 2 * b) / 4} for b in B
    ]


def test_rows_give_integers_their_bounds(folder):
    rows = "0.1 a + 0.1 b <= 0.3\n c - 2 a = 1\n d + c >= -1\n d <= 1e30\n d - b <= 0"
    text = "max\n a + b + c + d\nst\n {}\nbounds\n d free\n b <= 1e30\ngen\n a b c d\nend"
    domains = load(folder, "f.lp", text.format(rows)).model.domains
    assert (domains.lower.tolist(), domains.upper.tolist()) == ([0, 0, 0, -8], [3, 3, 7, 3])
    with pytest.raises(cs.InputError, match=r"line 2: variable 'd' is an unbounded.*no lower"):
        load(folder, "f.lp", text.format("a + b + c + d <= 3\n a + b + c <= 3"))
    squares = load(folder, "f.lp", text.format("[ a^2 + d^2 ] <= 10\n b + c - [ a * d ] <= 1"))
    assert squares.model.domains.upper.tolist() == [3, 10, 10, 3]
    assert squares.model.domains.lower.tolist() == [0, 0, 0, -3]
    impossible = load(folder, "f.lp", text.format("a + b + c <= -1\n d = 0"))
    assert not cs.solve(impossible, "exhaustive").feasible


def test_lp_keeps_readable_names(folder):
    x, k = cs.binary("x", (["Ann Lee", "Bo"], 2)), cs.integer("k", 1, lower=-1, upper=1)
    cost = cs.Problem.from_expression((x.sum() + k[0] - 1) ** 2)
    problem = cost.subject_to(x[0, 0] <= k[0], cover=x.sum(axis=0) >= 1)
    cs.write(problem, folder / "f.lp")
    again = cs.read(folder / "f.lp")
    assert again.labels == ("x(Ann_Lee,0)", "x(Ann_Lee,1)", "x(Bo,0)", "x(Bo,1)", "k(0)")
    assert list(again.violations([1, 0, 0, 0, 0])) == ["c0", "cover(1)"]
    check(
        again,
        [BIT] * 4 + [range(-1, 2)],
        lambda *s: (sum(s) - 1) ** 2,
        lambda *s: not problem.violations(s),
    )


@pytest.mark.parametrize(
    ("objective", "name", "cause"),
    [
        (lambda k: abs(k - 1), "f.lp", "absolute values"),
        (lambda k: k**3, "f.cqm", "more than two"),
        (lambda k: k + cs.categorical("c", values=3), "f.lp", "no categories, such as c"),
        (lambda k: k + cs.spin("s"), "f.lp", "no spins"),
        (lambda k: k, "f.qs", "bits or of spins"),
        (lambda k: k, "f.mps", "not written"),
    ],
)
def test_writers_refuse_with_the_reason(folder, objective, name, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.write(cs.Problem.from_expression(objective(cs.integer("k", upper=5))), folder / name)


MPS = """* A comment.
NAME          two words
OBJSENSE
    MAX
ROWS
 N  gain
 L  low
 G  high
 E  up
 E  down
 N  spare
COLUMNS
    MARKER    'MARKER'                 'INTORG'
    a         gain      1              low       1
    a         up        1              down      1
    b         gain      2D0            high      1
    b         up        1              spare     5
    x         gain      -1             down      -1
    MARKER    'MARKER'                 'INTEND'
    one       gain      1
RHS
    RHS       gain      -2             low       2
    RHS       high      1              up        1
    RHS       down      1
RANGES
    RNG       low       -3             high      1
    RNG       up        2              down      -2
BOUNDS
 LO BND       a         -2
 UP BND       a         3
 UI BND       b         3
 FX BND       one       1
QUADOBJ
    a         b         1
    a         a         -1
ENDATA
"""


def in_ranges(a, b, x):
    return -1 <= a <= 2 and 1 <= b <= 2 and 1 <= a + b <= 3 and -1 <= a - x <= 1


@pytest.mark.parametrize(
    "text",
    [
        MPS,
        MPS.replace("gain  ", "a gain")
        .replace("N  gain", "N  a gain")
        .replace("up  ", "u p ")
        .replace("E  up", "E  u p"),
        MPS.replace("    RHS ", " ").replace("BND", "").replace("\n    MAX", " MAXIMIZE"),
        MPS.replace("QUADOBJ", "QMATRIX\n b a 1").replace("\n    ", "\n"),
        "*SENSE:Maximize\n" + MPS.replace("OBJSENSE\n    MAX\n", "").replace(" ", "\t"),
    ],
)
def test_mps(folder, text):
    problem = load(folder, "f.mps", text)
    assert (problem.labels, problem.maximize) == (("a", "b", "x"), True)
    check(problem, [A, B, BIT], gain, in_ranges)


def test_mps_with_indicators_sets_and_quadratic_rows(folder):
    more = "QCMATRIX low\n a x 1\n x a 1\nINDICATORS\n IF high x 1\nSOS\n S1 SOS s 1\n b 1\n a:2\n"
    check(
        load(folder, "f.mps", MPS.replace("ENDATA", more + "ENDATA")),
        [A, B, BIT],
        gain,
        lambda a, b, x: (
            -1 <= a + 2 * a * x <= 2
            and (not x or 1 <= b <= 2)
            and 1 <= a + b <= 3
            and -1 <= a - x <= 1
            and not a * b
        ),
    )


OPB = "* #variable= 4 #constraint= 1\nmin: +2 x3 ~x1 -1 ~x2 +5 ~x1 ~x2 x3 ;\n* Note.\n{}\n"


@pytest.mark.parametrize(
    ("row", "holds"),
    [
        ("+1 x1 +2 ~x2 -1 ~x1 >= 2;", lambda a, b, c, d: 2 * a - 2 * b >= 1),
        ("1 x1 +1 x3\n <=1 ;", lambda a, b, c, d: a + c <= 1),
        ("+1 x1 ~x2 +1 x4 +1 x1 x2 ~x3 = 1 ;", lambda a, b, c, d: a * (1 - b * c) + d == 1),
    ],
)
def test_opb(folder, row, holds):
    problem = load(folder, "f.opb", OPB.format(row))
    assert problem.labels == ("x1", "x2", "x3", "x4")
    check(problem, [BIT] * 4, lambda a, b, c, d: c * (1 - a) * (7 - 5 * b) - 1 + b, holds)


def test_opb_keeps_every_digit_on_a_line_of_any_length(folder):
    problem = load(folder, "f.opb", f"min: +{2**70 + 1} x1{' ' * 2**21}-1 x1 ~x2;")
    assert problem.objective([1, 0]) == 2**70


EDGES = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4)]
GRAPH = "c A graph.\np edge 5 7\ne 1 2\ne 2 1\ne 2 3\ne 3 1\nc More.\ne 3 4\n\ne 4 5\ne 5 5\n"


def cut(*s):
    return sum(s[u] != s[v] for u, v in EDGES)


def joined(s):
    return [pair in EDGES for pair in itertools.combinations(np.flatnonzero(s).tolist(), 2)]


@pytest.mark.parametrize(
    ("kind", "parts", "values", "objective", "holds"),
    [
        ("max-cut", None, (-1, 1), cut, lambda *s: True),
        ("clique", None, BIT, lambda *s: sum(s), lambda *s: all(joined(s))),
        ("independent-set", None, BIT, lambda *s: sum(s), lambda *s: not any(joined(s))),
        *(("colouring", k, range(k), lambda *s: 5 - cut(*s), lambda *s: True) for k in (1, 2, 3)),
        ("partition", 2, BIT, cut, lambda *s: sum(s) in (2, 3)),
        ("partition", 3, range(3), cut, lambda *s: np.ptp(np.bincount(s, minlength=3)) <= 1),
    ],
)
def test_graphs(folder, kind, parts, values, objective, holds):
    problem = load(folder, "f.col", GRAPH, kind=kind, parts=parts)
    assert (problem.labels, problem.maximize) == ((1, 2, 3, 4, 5), parts is None)
    check(problem, [values] * 5, objective, holds)


def test_weights_on_a_graph(folder):
    clique = load(folder, "f.clq", GRAPH + "n 5 7\n", kind="clique")
    halves = load(folder, "f.gph", GRAPH.replace("3 4", "3 4 2.5"), kind="partition", parts=2)
    assert (clique.objective([0, 0, 0, 1, 1]), halves.objective([0, 0, 0, 1, 1])) == (8, 2.5)


def test_qaplib(folder):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 4, 4))
    text = "  4\n\n" + "\n".join(" ".join(map(str, row)) for row in np.array([a, b]).reshape(-1, 2))
    problem = load(folder, "f.dat", text, format="qaplib")
    check(problem, itertools.permutations(range(4)), lambda *p: (a * b[np.ix_(p, p)]).sum())


TSP = "NAME : t\nTYPE: TSP\nDIMENSION:2\nEDGE_WEIGHT_TYPE :{}\nNODE_COORD_SECTION\n2 {}\n1 {}\nEOF"


@pytest.mark.parametrize(
    ("kind", "first", "second", "distance"),
    [
        ("EUC_2D", "0 0", "1.5 2e0", 3),
        ("EUC_3D", "0 0 0", "2 3 6", 7),
        ("CEIL_2D", "0 0", "1 1", 2),
        ("MAN_2D", "0 0", "1.2 -1.3", 3),
        ("MAX_3D", "0 0 0", "1 -4.4 2", 4),
        ("ATT", "6734 1453", "2233 10", 1495),  # The first cities of att48 and of burma14.
        ("GEO", "16.47 96.10", "16.47 94.44", 153),
    ],
)
def test_tsplib_distances(folder, kind, first, second, distance):
    assert load(folder, "f.tsp", TSP.format(kind, first, second)).objective([1, 0]) == 2 * distance


@pytest.mark.parametrize(
    "layout",
    [f"{h}{d}_{by}" for h in ("UPPER", "LOWER") for d in ("", "_DIAG") for by in ("ROW", "COL")]
    + ["FULL_MATRIX"],
)
def test_tsplib_layouts(folder, layout):
    full, weights = layout == "FULL_MATRIX", np.random.default_rng(0).integers(99, size=(5, 5))
    weights = weights if full else weights + weights.T
    cells = [(j, i) if "COL" in layout else (i, j) for i in range(5) for j in range(5)]
    listed = [
        weights[i, j]
        for i, j in cells
        if full or ("DIAG" in layout if i == j else (i < j) == ("UPPER" in layout))
    ]
    text = (
        f"TYPE: {'A' * full}TSP\nDIMENSION: 5\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: "
        f"{layout}\nFIXED_EDGES_SECTION\n2 4\n-1\nEDGE_WEIGHT_SECTION\n{' '.join(map(str, listed))}"
    )
    check(
        load(folder, "f.atsp", text),
        itertools.permutations(range(5)),
        lambda *p: weights[p, np.roll(p, -1)].sum(),
        lambda *p: (p.index(3) - p.index(1)) % 5 in ((1,) if full else (1, 4)),
    )


UAI = (
    "MARKOV\n4\n3 1 2 2\n4\n2 2 0\n2 0 1\n0\n2 3 0\n6\n1 2 0 4 5 6\n3 .5 1 2\n1 7\n6 1 1 1 1 0 1\n"
)


@pytest.mark.parametrize(("evidence", "seen"), [("0", None), ("1 2 1", 1), ("1\n1 2 0\n", 0)])
def test_uai(folder, evidence, seen):
    def product(a, b, c, d):
        return [1, 2, 0, 4, 5, 6][3 * c + a] * [0.5, 1, 2][a] * 7 * ((d, a) != (1, 1))

    (folder / "f.evid").write_text(evidence)
    problem = load(folder, "f.uai", UAI, evidence=folder / "f.evid")
    check(
        problem,
        [range(3), [0], BIT, BIT],
        lambda *s: -math.log(product(*s)),
        lambda *s: product(*s) and seen in (None, s[2]),
    )
    assert "table 0" in problem.violations([2, 0, 0, 0])


@pytest.mark.parametrize("evidence", ["", "2 0 1", "1 0 3", "1 4 0", "2 0 1 0 2", "2 1 0 1 1 0 1"])
def test_bad_evidence_is_refused(folder, evidence):
    (folder / "f.evid").write_text(evidence)
    with pytest.raises(cs.InputError, match=r"f\.evid: "):
        load(folder, "f.uai", UAI, evidence=folder / "f.evid")


FILES = {
    "f.mps": (MPS, {}),
    "f.opb": (OPB.format("+1 x1 x2 >= 1 ;"), {}),
    "f.col": (GRAPH, {"kind": "colouring", "parts": 3}),
    "f.dat": ("2\n0 1\n1 0\n0 3\n3 0\n", {"format": "qaplib"}),
    "f.tsp": (TSP.format(" EUC_2D", "0 0", "3 4"), {}),
    "f.uai": (UAI, {}),
}


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("f.mps", "ENDATA", "", "truncated"),
        ("f.mps", "QUADOBJ", "CSECTION", "line 33: a section named 'CSECTION'"),
        ("f.mps", "QUADOBJ", "CSECTION k 0 QUAD", "line 33: .*'CSECTION k"),
        ("f.mps", "spare     5", "spar      5", "line 17: row 'spar' is not in ROWS"),
        ("f.mps", "RHS       down", "B         down", "line 24: RHS has two sets"),
        ("f.mps", "2D0", "2,5", "line 16: '2,5' is not a finite number"),
        ("f.opb", "1 ;", "1", "line 4: .*truncated"),
        ("f.opb", "t= 1", "t= 2", "declares 2 constraints"),
        ("f.opb", "e= 4", f"e= {10**12}", "limit"),
        ("f.opb", "+1 x1", "x1", "line 4: expected a coefficient"),
        ("f.opb", ">=", ">", "line 4: '>' is neither"),
        ("f.col", "e 4 5\n", "", "declares 7 edges.*truncated"),
        ("f.col", "e 4 5", "e 4 6", "line 10: .*out of range"),
        ("f.col", "e 4 5", "a 4 5", "line 10: expected 'e u v'"),
        ("f.col", "e 4 5", "e 4 5 2", "edges have weights"),
        ("f.col", "e 2 1", "e 2 1 2", "two weights"),
        ("f.col", "edge 5", f"edge {10**12}", "line 2: .*limit"),
        ("f.dat", "3 0\n", "3", "before the end of matrix B"),
        ("f.dat", "3 0\n", "3 0 1", "line 5: '1' follows"),
        ("f.dat", "0 3", "0 nan", "line 4: .*'nan'"),
        ("f.dat", "2\n", "99999\n", "line 1: the size"),
        ("f.tsp", "N:2", "N:3", "line 8: expected the next of 3 cities"),
        ("f.tsp", "N:2", "N:99999999", "line 3: DIMENSION"),
        ("f.tsp", "1 3 4", "2 3 4", "line 7: city 2 is listed twice"),
        ("f.tsp", "TSP", "CVRP", "line 2: TYPE 'CVRP'"),
        ("f.tsp", "EOF", "DEMAND_SECTION", "line 8: .*'DEMAND_SECTION'"),
        ("f.uai", "3 1 2", "3 0 2", "line 3: variable 1 has 0 values"),
        ("f.uai", ".5", "-.5", "line 11: table 1 has -0.5"),
    ],
)
def test_a_bad_file_names_the_cause(folder, name, old, new, cause):
    with pytest.raises(cs.InputError, match=cause):
        load(folder, name, FILES[name][0].replace(old, new), **FILES[name][1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--kind"),
        ({"kind": "partition"}, "--parts"),
        ({"kind": "clique", "parts": 2}, "not to"),
    ],
)
def test_a_graph_needs_its_options(folder, options, cause):
    with pytest.raises(cs.InputError, match=cause):
        load(folder, "f.col", GRAPH, **options)


@settings(max_examples=300)
@given(st.sampled_from(list(FILES)), st.data())
def test_shuffled_words_are_read_or_refused(folder, name, data):
    words = FILES[name][0].replace("\n", " \n ").split(" ")
    places = st.sampled_from([place for place, word in enumerate(words) if word])
    changes = data.draw(st.dictionaries(places, st.sampled_from(words), max_size=3))
    text = " ".join(changes.get(place, word) for place, word in enumerate(words))
    try:
        outcome = load(folder, name, text.replace(" \n ", "\n"), **FILES[name][1])
    except cs.InputError as error:
        outcome = str(error)
    assert isinstance(outcome, cs.Problem) or (changes and name in outcome)


@pytest.mark.parametrize("name", ["best.csv", "best.json"])
@pytest.mark.parametrize("values", [["off", "late, long", "=x"], [2, 0, 1], [(0, 1), None, -1.5]])
def test_a_result_keeps_the_names_of_categories(folder, name, values):
    shift = cs.categorical("shift", 3, values=values)
    problem = cs.Problem.from_expression(abs(shift.codes - np.arange(3)).sum() + cs.binary("x"))
    cs.write_result(cs.solve(problem, "exhaustive"), folder / name)
    assert cs.read_state(folder / name, problem).tolist() == [0, 1, 2, 0]
    assert values[0] != "off" or "late, long" in (folder / name).read_text()


def test_the_commands(folder):
    def run(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)))
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout or "{}")

    for name, (text, _) in FILES.items():
        (folder / name).write_text(text)
    (folder / "f.evid").write_text("1 0 0")
    graph = folder / "f.col", "--kind", "colouring", "--parts", "3", "--json"
    assert run("info", *graph).items() >= {"categories": 5, "comparisons": 5}.items()
    best = run("solve", *graph, "--output", folder / "best.csv")
    again = run("solve", *graph, "--start", folder / "best.csv", "--sweeps", "0", "--reads", "1")
    assert (best["objective"], again["state"]) == (0, best["state"])
    network = run("solve", folder / "f.uai", "--evidence", folder / "f.evid", "--json")
    assert network["objective"] == pytest.approx(-math.log(14))
    run("convert", folder / "f.mps", folder / "g.lp")
    check(cs.read(folder / "g.lp"), [A, B, BIT], gain, in_ranges)
