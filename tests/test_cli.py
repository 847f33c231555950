import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import coldspin as cs
from coldspin.cli import app

EXAMPLE = str(Path(__file__).parents[1] / "examples" / "torus.mc")


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_solve_prints_a_summary_and_shows_progress_apart():
    outcome = run("solve", EXAMPLE, "--seed", "1")
    assert outcome.exit_code == 0
    assert outcome.stdout.split()[:2] == ["objective", "420"]
    assert "best 420" in outcome.stderr
    assert run("solve", EXAMPLE, "--quiet").stderr == ""


def test_json_is_one_object_that_matches_the_library():
    options = "--seed", "5", "--reads", "3", "--sweeps", "20", "--workers", "1"
    facts = json.loads(run("solve", EXAMPLE, "--json", *options).stdout)
    result = cs.solve(cs.read(EXAMPLE), cs.Annealing(20), seed=5, num_reads=3)
    assert facts["state"] == result.state.tolist()
    assert facts["elapsed"] > 0
    for name in "objective", "energy", "feasible", "stop_reason", "seed":
        assert facts[name] == getattr(result, name)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--method", "exhaustive"], {"objective": -5, "state": [1, 0], "proven_optimal": True}),
        (["--maximize"], {"objective": 0, "sense": "maximize"}),
        (["--target", "-4.5"], {"stop_reason": "target"}),
        (["--time-limit", "0.01", "--method", "annealing"], {"stop_reason": "time_limit"}),
    ],
)
def test_options(tmp_path, options, expected):
    path = tmp_path / "problem"
    path.write_text("2 3\n1 1 -5\n1 2 2\n2 2 -3\n")
    facts = json.loads(run("solve", str(path), "--format", "biqmac", "--json", *options).stdout)
    assert facts.items() >= expected.items()


def test_info():
    facts = json.loads(run("info", EXAMPLE, "--json").stdout)
    expected = {"format": "maxcut", "variables": 225, "couplings": 450, "largest_degree": 4}
    assert facts.items() >= expected.items()
    assert "450" in run("info", EXAMPLE).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "absent.mc"], "absent.mc: cannot be read"),
        (["info", "a\x1b[31m.mc"], r"a\x1b[31m.mc"),
        (["solve", EXAMPLE, "--format", "maxcat"], "Did you mean 'maxcut'"),
        (["solve", EXAMPLE, "--method", "gredy"], "Did you mean 'greedy'"),
        (["solve", EXAMPLE, "--method", "exhaustive"], "limit is 40"),
        (["solve", EXAMPLE, "--method", "greedy", "--sweeps", "5"], "applies to annealing"),
        (["solve", EXAMPLE, "--time-limit", "-1"], "above zero"),
        (["solve", EXAMPLE, "--target", "high"], "--target must be a number"),
    ],
)
def test_bad_input_gets_one_message_and_exit_2(arguments, message):
    outcome = run(*arguments)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_prints_and_saves_the_best_so_far_and_exits_130(tmp_path):
    options = "--time-limit", "100", "--json", "--output", tmp_path / "best.json"
    with subprocess.Popen(
        [sys.executable, "-m", "coldspin", "solve", EXAMPLE, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background starts with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "best" in line)
        process.send_signal(signal.SIGINT)
        facts = json.loads(process.communicate()[0])
    assert (process.returncode, facts["stop_reason"]) == (130, "interrupted")
    assert facts["objective"] == cs.read(EXAMPLE).objective(facts["state"])
    assert json.loads((tmp_path / "best.json").read_text())["state"] == facts["state"]
