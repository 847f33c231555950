"""Files as other programs write them, and integers that a float cannot hold."""

import json

import dimod
import numpy as np
import pytest

import coldspin as cs


@pytest.fixture
def load(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_bytes(text.encode("latin-1"))
        format = name[2:] if name in ("f.qaplib", "f.orlib", "f.edges") else None
        return cs.read(tmp_path / name, format, **options)

    return read


QAP = {2: "0 1\n2 0\n0 3\n5 0\n", 3: "0 1 2\n3 0 4\n5 6 0\n\n0 9 8\n7 0 6\n5 4 0\n"}


@pytest.mark.parametrize(("n", "cost"), [(2, 13), (3, 119)])
@pytest.mark.parametrize(
    "start",
    ["{} 11\n", " {}\t11  11\r\n\r\n", "{} -9 11\n", "{} (size) 11\n", "Made up\n{} 11\n", "{} "],
)
def test_the_first_line_of_qaplib(load, n, cost, start):
    assert load("f.qaplib", start.format(n) + QAP[n]).objective(range(n)) == cost


def test_an_optimum_does_not_fill_in_for_a_lost_entry(load):
    with pytest.raises(cs.InputError, match="truncated"):
        load("f.qaplib", "3 11\n" + QAP[3].removesuffix("0\n"))


FACTS = "TYPE : TSP\nDIMENSION : 3\nEDGE_WEIGHT_TYPE : EUC_2D\n"
CITIES = "1 0 0\n2 3 0\n3 3 4\n"
EXPLICIT = FACTS.replace("EUC_2D", "EXPLICIT") + "EDGE_WEIGHT_FORMAT: {}\n"


@pytest.mark.parametrize(
    "text",
    [
        *(f"{FACTS}NODE_COORD_SECTION{end}{CITIES}" for end in (" :\n", ":\n", " : ", ":", " :")),
        f"NAME: t\nNODE_COORD_SECTION\n{CITIES}{FACTS}COMMENT : last\nEOF\n",
        f"NODE_COORD_SECTION\n{CITIES}EOF\n{FACTS}",
        f"{FACTS}CAPACITY : 0\nNODE_COORD_SECTION\n{CITIES}{FACTS}EOF\nEOF\nLength 12\n\x1a",
        f"{FACTS}FIXED_EDGES :\n1 2\n-1\nNODE_COORD_SECTION\n{CITIES}TOUR_SECTION :\n1 2 3\n-1\n",
        f"EDGE_WEIGHT_SECTION :\n3 5 4\nDISPLAY_DATA_SECTION :\n{CITIES}"
        + EXPLICIT.format("UPPER_ROW"),
        f"{FACTS}NODE_COORD_SECTION:{CITIES}DISPLAY_DATA_SECTION:{CITIES}",
        "NODE_COORD_SECTION\n" + CITIES.replace("\n", "\n" * 200_000) + FACTS,
    ],
    ids=lambda text: text[-40:],
)
def test_tsplib_keywords_in_any_order(load, text):
    assert load("f.tsp", text).objective([0, 1, 2]) == 12


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        ("4 1 1\nEOF", "line 8: '4' follows all the entries"),
        ("SCALE : 10", "line 8: .*'SCALE'"),
        ("DIMENSION : 4", "line 8: .*another DIMENSION"),
        (f"EOF\n{FACTS}NODE_COORD_SECTION\n{CITIES}", "line 12: .*already has"),
    ],
)
def test_what_would_change_a_tour_is_not_passed_over(load, end, cause):
    with pytest.raises(cs.InputError, match=cause):
        load("f.tsp", f"{FACTS}NODE_COORD_SECTION\n{CITIES}{end}")


def test_a_title_above_a_network(load):
    assert load("f.uai", "One bit\nMARKOV\n1\n2\n1\n1 0\n2\n1 1\n").n == 1


MPS = """NAME
ROWS
 N  cost
 L  room
COLUMNS
    M         'MARKER'                 'INTORG'
    x         cost      -3             room      1
    y         cost      -2
    y         room      1
    M         'MARKER'                 'INTEND'
RHS
    R         room      1
BOUNDS
 UP B         x         1
 BV B         y
ENDATA
"""


def spaced(text):
    """With a name that only fixed form allows."""
    return text.replace("room", "ro m")


@pytest.mark.parametrize("form", [str, spaced])
@pytest.mark.parametrize("end", [" $ cost 5", "   $5 für x", "\n$ x is 1", "\n      $ a note"])
def test_dollar_comments_in_mps(load, form, end):
    assert load("f.mps", form(MPS).replace("\n", end + "\n")) == load("f.mps", form(MPS))


def test_a_name_in_mps_may_start_with_a_dollar(load):
    text = MPS.replace("ROWS", "OBJNAME\n cost\nROWS")
    for name in "cost", "room", "x ", "y", "M ", "R ", "B ":
        text = text.replace(f" {name}", f" ${name}")
    problem = load("f.mps", text.replace("\n", " $ note\n"))
    assert (problem.labels, problem.objective([1, 1])) == (("$x", "$y"), -5)
    assert problem.violations([1, 1]) == {"$room": 1}


@pytest.mark.parametrize(
    ("old", "new", "z"),
    [
        ("ENDATA", " BV B z\nQUADOBJ\n x z -2\nENDATA", 1),
        ("ENDATA", " BV z 1\nQUADOBJ\n x z -2\nENDATA", 1),
        ("BOUNDS", "QUADOBJ\n x z -2\nBOUNDS\n UI B z 4", 4),
        ("ENDATA", " UP B z 4\nENDATA", 0),
        ("ENDATA", " LO B z 2.5\nENDATA", 2.5),
        ("ENDATA", " FR B z\nENDATA", 0),
        ("ENDATA", " FX B z -1\nENDATA", -1),
        ("RHS", " z room 0 $ empty column\nRHS", 0),
        ("RHS", " z $ empty column\nRHS", 0),
    ],
)
def test_a_column_with_no_linear_term(load, old, new, z):
    problem = load("f.mps", MPS.replace(old, new))
    assert cs.solve(problem, "exhaustive").assignment == {"x": 1, "y": 0, "z": z}


def test_an_unused_continuous_variable_in_lp(load):
    problem = load("f.lp", "max\n x + 0 z\nbounds\n -3 <= w <= -1\nbin\n x\nend")
    assert cs.solve(problem, "exhaustive").assignment == {"x": 1, "z": 0, "w": -1}


def test_a_bound_that_lost_its_variable_is_no_new_column(load):
    with pytest.raises(cs.InputError, match="line 16: variable 'B' is not in COLUMNS"):
        load("f.mps", MPS.replace("ENDATA", " UP B 4\nENDATA"))


@pytest.mark.parametrize(
    "text",
    [
        MPS + "IMPORTANCES\nx   2\n",
        MPS.replace("RHS", "RHS R"),
        MPS.replace(" UP B         x         1\n", "").replace("BV B  ", "BV B 1"),  # Fixed form.
    ],
)
def test_other_habits_of_mps_writers(load, text):
    assert load("f.mps", text) == load("f.mps", MPS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.wcnf", ""),
        ("f.wcnf", "c no clauses\n\n"),
        ("f.wcnf", "p wcnf 0 0 1\n"),
        ("f.cnf", "p cnf 0 0\n"),
        ("f.opb", "* #variable= 0 #constraint= 0\n"),
        ("f.lp", "Minimize\nSubject To\nEnd\n"),
        ("f.mps", "NAME\nROWS\nCOLUMNS\nRHS\nENDATA\n"),
        ("f.uai", "MARKOV\n0\n0\n"),
        ("f.coo", "# vartype=SPIN\n"),
        ("f.mc", "0 0\n"),
    ],
)
def test_an_empty_problem(load, tmp_path, name, text):
    result = cs.solve(problem := load(name, text))
    assert (problem.n, result.objective, result.feasible) == (0, 0, True)
    cs.write(problem, tmp_path / "g.lp")
    assert cs.read(tmp_path / "g.lp").n == 0


def test_text_is_no_empty_wcnf(load):
    with pytest.raises(cs.InputError, match="line 1: expected the header"):
        load("f.wcnf", "Not Found")


ODD, HALF = 2**53 + 1, 2**52
BITS = "min\n {}\nst\n {}\nbin\n x y\nend"
INTEGERS = "min\n {}\nst\n {}\nbounds\n k <= 4\ngen\n k\nbin\n x y\nend"
JSON = dimod.BQM({"a": 77}, {}, 0, "BINARY").to_serializable()
WEIGHTS = EXPLICIT + "EDGE_WEIGHT_SECTION\n{}"


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("f.opb", f"* A note.\n+{HALF} x1 x2 +{HALF} x3 >= {ODD} ;", 2),
        ("f.opb", f"+1 x1 x2 >= 0 ;\n-{HALF} x1 -{HALF} x3 <= -{ODD} ;", 2),
        ("f.opb", f"+1 x1 x2 >= 0 ;\n+{HALF} x1 x2 +{HALF} x3 +1 x4 <= {2 * HALF} ;", 2),
        ("f.opb", f"min: +1 x1\n+{ODD} x2 ;\n+1 x1 x2 >= 1 ;", 2),
        ("f.opb", f"min: +0.5 x1\n+{ODD} x2 ;", 2),
        ("f.lp", BITS.format("x", f"{HALF} x + [ {HALF} x * y ] >= {ODD}"), 4),
        ("f.lp", BITS.format(f"0.5 x + {ODD} y", ""), 2),
        ("f.lp", BITS.format(f"0.5 x - {ODD}", ""), 2),
        ("f.lp", BITS.format(f"{ODD} x + 0.5", ""), 2),
        ("f.lp", BITS.format(f"[ {ODD} x * y ] / 2", ""), 2),
        ("f.lp", BITS.format("x", f"0.5 x + {ODD} y >= 1"), 4),
        ("f.lp", INTEGERS.format("x", f"{HALF} k = {ODD}"), 4),
        ("f.lp", INTEGERS.format("x", f"{HALF} k - 1 >= {2 * HALF}"), 4),
        ("f.lp", INTEGERS.format("x", f"{HALF} k = 9.007199254740993e15"), 4),
        ("f.lp", INTEGERS.format("x", f"{HALF} k - s = 0\nbounds\n s = {ODD}"), 6),
        ("f.lp", INTEGERS.format(f"k + {ODD}", ""), 2),
        ("f.mps", MPS.replace("-3", "0.5").replace("-2", str(ODD)), 8),
        ("f.mps", MPS.replace("room      1\nBOUNDS", f"room -{ODD}\nBOUNDS\n UI B k 4"), 12),
        ("f.mps", MPS.replace("ENDATA", f"QUADOBJ\n x x {ODD}\nENDATA"), 17),
        ("f.mc", f"3 2\n1 2 0.5\n2 3 {ODD}", 3),
        ("f.sparse", f"3 2\n1 2 {ODD}" + "\n" * 300_000 + "2 3 0.25", 2),
        ("f.qubo", f"p qubo 0 2 2 0\n0 0 0.5\n1 1 {ODD}", 3),
        ("f.orlib", f"1\n2 2\n1 1 0.5\n2 2 {ODD}", 4),
        ("f.qs", f"# ObjectiveOffset {ODD}\n1 1\n1 1 0.5", 1),
        ("f.qs", f"# ObjectiveOffset 0.5\n1 1\n1 1 {ODD}", 3),
        ("f.coo", f"# vartype=SPIN\n0 0 0.5\n1 1 {ODD}", 3),
        ("f.wcnf", f"0.5 1 0\n{ODD} -1 0", 2),
        ("f.csv", f",a,b\na,0.5,0\nb,0,{ODD}", 3),
        ("f.edges", f"1,2,0.5\n2,3,{ODD}", 2),
        ("f.mtx", f"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 {ODD}", 3),
        ("f.json", json.dumps(JSON).replace("77.0", f"\n{ODD}"), 2),
        ("f.col", f"p edge 2 1\ne 1 2\nn 1 {ODD}", 3),
        ("f.qaplib", "2\n" + QAP[2].replace("3", str(ODD)), 4),
        ("f.tsp", WEIGHTS.format("UPPER_DIAG_ROW", f"0 3 {ODD} 0 4 0"), 6),
        ("f.tsp", f"{FACTS}NODE_COORD_SECTION\n{CITIES.replace('4', str(ODD))}", 7),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_an_integer_that_would_be_rounded_is_refused(load, name, text, line):
    with pytest.raises(cs.InputError, match=rf"line {line}: .*2\^53"):
        load(name, text, **({"kind": "clique"} if name == "f.col" else {}))


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="needs a wider float")
def test_a_wide_float_is_not_rounded(tmp_path):
    np.save(tmp_path / "f.npy", np.array([[ODD]]).astype(np.longdouble))
    with pytest.raises(cs.InputError, match=f"would round its entry {ODD}"):
        cs.read(tmp_path / "f.npy")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.opb", f"min: +0.5 x1 ;\n+{HALF} x1 +{HALF} x2 >= {ODD} ;"),
        ("f.opb", f"+{HALF - 1} x1 x2 +{HALF} x2 >= {2 * HALF} ;"),
        ("f.lp", BITS.format("0.5 x", f"{HALF} x + {HALF} y >= {ODD}")),
        ("f.lp", BITS.format("0.5 x", f"{HALF} x + {HALF} y >= 9.007199254740993e15")),
    ],
)
def test_a_large_row_that_is_read_is_exact(load, name, text):
    assert load(name, text).violations([1, 1]) == {"constraint 0": 1}


@pytest.mark.parametrize(
    ("name", "text", "state", "objective"),
    [
        ("f.lp", INTEGERS.format("k", f"k + 0.5 x <= {2**63 - 1}"), [3, 0, 0], 3),
        ("f.lp", INTEGERS.format("k", f"k + s >= -{10**30}"), [3, 0, 0], 3),
        ("f.opb", f"min: +1 x1 ;\n+1 x1 x2 <= {2**63 - 1} ;", [1, 1], 1),
        ("f.wcnf", f"p wcnf 1 2 {ODD}\n{ODD} 1 0\n0.5 -1 0", [1], 0.5),
        ("f.sparse", "2 2\n1 1 0.5\n2 2 1.234567890123456789e+25", [1, 0], 0.5),
        ("f.tsp", WEIGHTS.format("FULL_MATRIX", "@ 3 5 3 @ 4 5 4 @"), [0, 1, 2], 12),
        ("f.tsp", WEIGHTS.format("LOWER_DIAG_ROW", "@ 3 @ 5 4 @"), [0, 1, 2], 12),
        ("f.tsp", WEIGHTS.format("UPPER_DIAG_ROW", "@ 3 5 @ 4 @"), [0, 1, 2], 12),
    ],
)
def test_a_huge_number_that_changes_nothing_is_read(load, name, text, state, objective):
    problem = load(name, text.replace("@", str(ODD)))
    assert (problem.objective(state), problem.violations(state)) == (objective, {})
