"""Routing, shop and project files, small enough to work out by hand."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import coldspin as cs
from coldspin.cli import app
from coldspin.formats import tsplib

VRP = """NAME : small
COMMENT : (no EOF here)
TYPE : CVRP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 0 3
3 4 3
2 0 0
4 -1 -1
DEMAND_SECTION
1 4
2 0
3 5
4 6
DEPOT_SECTION
 2
 -1
EOF
"""
WINDOWS = "TIME_WINDOW_SECTION\n1 0 99\n2 0 99\n3 0 99\n4 0 99\n"
SOLOMON = """small

VEHICLE
NUMBER     CAPACITY
  2         10

CUSTOMER
CUST NO.  XCOORD.   YCOORD.    DEMAND   READY TIME  DUE DATE   SERVICE   TIME

    0      0    0    0    0   99   0
    1      0    3    1    0    3   2.5
    2      4    3    1    0    9   0
    3     -1   -1    1   20   30   0
"""
JOB_SHOP = "instance small\n# a comment\n2 2\n0 3 1 2\n0 1 1 4\n"
FLEXIBLE = "2 2 1.5\n2  2 1 3 2 5  1 2 2\n1  2 1 4 2 6\n"
PROJECT = """************************************************************************
jobs (incl. supersource/sink ):  4
************************************************************************
PRECEDENCE RELATIONS:
jobnr.    #modes  #successors   successors
   1        1          2           2   3
   2        2          1           4
   3        2          1           4
   4        1          0
************************************************************************
REQUESTS/DURATIONS:
jobnr. mode duration  R 1  N 1
------------------------------------------------------------------------
  1      1     0       0    0
  2      1     2       3    5
         2     6       1    1
  3      1     3       3    5
         2     4       2    1
  4      1     0       0    0
************************************************************************
RESOURCEAVAILABILITIES:
  R 1  N 1
    4    6
************************************************************************
"""
CASES = {
    "vrplib": (VRP, 3 + 4 + 5 + 2),
    "solomon": (SOLOMON, 3 + 4.1 + 1.4 + 10),
    "jobshop": (JOB_SHOP, 7),
    "fjs": (FLEXIBLE, 7),
    "psplib": (PROJECT, 6),
}


@pytest.fixture
def read(tmp_path):
    def reader(text, format, **options):
        (tmp_path / "file").write_bytes(text.encode())
        return cs.read(tmp_path / "file", format, **options)

    return reader


@pytest.mark.parametrize("format", CASES)
def test_a_file_has_its_optimum_however_it_is_saved(read, format):
    text, best = CASES[format]
    result = cs.solve(problem := read(text, format), seed=0)
    assert (result.objective, result.feasible) == (pytest.approx(best), True)
    for untidy in "\ufeff" + text.replace("\n", " \r\n\r\n"), text.lower().replace("  ", "\t"):
        assert read(untidy, format) == problem


@pytest.mark.parametrize("format", CASES)
def test_a_truncated_file_is_refused(read, format):
    text = CASES[format][0].replace("\n -1\nEOF", "").rstrip("*\n")
    with pytest.raises(cs.InputError, match=r"truncated|not a whole"):
        read(text[:-2], format)


@pytest.mark.parametrize(
    ("change", "options", "best"),
    [
        (("", ""), {"rounding": "exact"}, 12 + 8**0.5),
        (("EOF\n", WINDOWS), {}, 12 + 2.8),
        (("EOF\n", WINDOWS.replace("1 0 99", "1 0 3").replace("3 0 99", "3 0 6")), {}, 18.5),
        (("CAPACITY", "DISTANCE : 12\nSERVICE_TIME : 1\nCAPACITY"), {}, 18),
    ],
)
def test_vrplib_has_roundings_windows_and_a_longest_route(read, change, options, best):
    assert cs.solve(read(VRP.replace(*change), "vrplib", **options)).objective == pytest.approx(
        best
    )


@pytest.mark.parametrize(
    ("format", "old", "new", "cause"),
    [
        ("vrplib", " 2\n -1", " 2\n 1\n -1", "several depots"),
        ("vrplib", "EOF\n", "PRIZE_SECTION\n", "PRIZE_SECTION' is not supported"),
        ("vrplib", "CAPACITY : 10", "CAPACITY : lots", "line 6: CAPACITY is 'lots'"),
        ("vrplib", "DIMENSION : 4", "DIMENSION : 20000", "1 to 10,001"),
        ("solomon", "    2      4", "    1      4", "customer 1 is listed twice"),
        ("solomon", "20   30", "40   30", "due before it is ready"),
        ("solomon", "VEHICLE", "", "VEHICLE"),
        ("jobshop", "0 1 1 4", "0 1 7 4", "line 5: job 1 names machine 7"),
        ("jobshop", "0 1 1 4", "0 1 1 4.5", "duration of job 1"),
        ("jobshop", "0 1 1 4", "0 1 1 4\n0 1 1 4", "follows the last of 2 jobs"),
        ("fjs", "2 1 4 2 6", "2 1 4 1 6", "names a machine twice"),
        ("psplib", "   4        1          0\n", "", "declares 4 jobs"),
        ("psplib", "2   3\n", "2   9\n", "successor 9"),
    ],
)
def test_a_fault_is_named(read, format, old, new, cause):
    with pytest.raises(cs.InputError, match=cause):
        read(CASES[format][0].replace(old, new), format)


def test_results_and_breaches_speak_of_the_files_numbers(read):
    assert cs.solve(read(FLEXIBLE, "fjs"), seed=0).assignment["machine", 0, 1] == 2
    assert list(read(JOB_SHOP, "jobshop").violations([0, 3, 5, 5])) == [("order", 1, 1)]


def test_the_command_line_prints_routes_and_starts_from_them(tmp_path):
    (path := tmp_path / "small.vrp").write_text(VRP)
    command, saved = ["solve", str(path), "--quiet"], str(tmp_path / "routes.json")
    assert "route 2" in CliRunner().invoke(app, [*command, "--output", saved]).output
    again = json.loads(CliRunner().invoke(app, [*command, "--start", saved, "--json"]).stdout)
    assert sorted(map(sorted, filter(None, again["lists"]["routes"]))) == [[1, 3], [4]]


@pytest.mark.parametrize("kind", ["EUC_2D", "EUC_3D", "MAN_2D", "MAX_3D", "CEIL_2D", "ATT"])
def test_a_long_tour_needs_no_table_and_has_the_same_lengths(read, monkeypatch, kind):
    places = np.random.default_rng(0).integers(0, 30, (60, 2 + kind.endswith("3D"))) * 1.5
    rows = "".join(f"{k} {' '.join(map(str, place))}\n" for k, place in enumerate(places, 1))
    text = f"DIMENSION: 60\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n{rows}"
    tabled = read(text, "tsplib")
    monkeypatch.setattr(tsplib, "_MOST_CACHED", 0)
    result = cs.solve(problem := read(text, "tsplib"), seed=0)
    assert problem.model.tables.size == places.size
    assert "iterated local search" in result.stages
    assert result.energy == result.trace.best_energy[-1] == tabled.energy(result.state)
    assert result.energy == cs.solve(tabled, seed=0).energy
    held = cs.solve(problem, clamp={0: 7}, seed=0)
    assert (held.state[0], held.energy) == (7, result.energy)
