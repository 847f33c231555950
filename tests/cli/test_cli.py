import errno
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

import coldspin as cs
from coldspin.cli import app
from coldspin.cli.common import show
from coldspin.cli.process import survive_lost_output
from coldspin.signals import STOP_SIGNALS

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "torus.mc")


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


def test_a_missing_argument_is_named():
    for arguments, name in (["solve"], "FILE"), (["convert", EXAMPLE], "OUTPUT"):
        outcome = run(*arguments)
        assert outcome.exit_code == 2
        assert f"Missing argument '{name}'" in outcome.stderr


@pytest.mark.parametrize("failure", [RuntimeError, EOFError, BrokenPipeError])
def test_a_crash_has_its_own_exit_code(monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(cs.Problem, "formula", fail)
    outcome = run("info", EXAMPLE, "--json")
    assert (outcome.exit_code, outcome.stdout) == (70, "")
    assert failure.__name__ in outcome.stderr


def test_json_has_null_for_what_is_not_finite(capsys):
    show({"r_hat": float("nan"), "values": [1.0, float("inf")]}, as_json=True)
    assert capsys.readouterr().out == '{"r_hat": null, "values": [1.0, null]}\n'


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL, errno.ENOSPC])
def test_a_closed_pipe_is_no_failure_but_a_full_disk_is(tmp_path, monkeypatch, code):
    class Failing(io.TextIOWrapper):
        def write(self, text):
            raise OSError(code, os.strerror(code))

    with Failing((tmp_path / "out").open("wb")) as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "stderr", io.StringIO())
        survive_lost_output()
        status = app(["info", EXAMPLE, "--json"], standalone_mode=False)
    assert status == (70 if code == errno.ENOSPC else None)


def started(output):
    """A long run that has found something."""
    options = "--time-limit", "100", "--json", "--output", output
    process = subprocess.Popen(
        [sys.executable, "-m", "coldspin", "solve", EXAMPLE, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background starts with some of them ignored.
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in STOP_SIGNALS],
    )
    next(line for line in process.stderr if "best" in line)
    return process


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_signals_print_and_save_the_best_so_far_and_exit_130(tmp_path, name):
    with started(tmp_path / "best.json") as process:
        while not (tmp_path / "best.json").exists() and process.poll() is None:
            process.send_signal(signal.Signals[name])
            time.sleep(0.001)
        facts = json.loads(process.communicate()[0])
    assert (process.returncode, facts["stop_reason"]) == (130, "interrupted")
    assert facts["objective"] == cs.read(EXAMPLE).objective(facts["state"])
    assert json.loads((tmp_path / "best.json").read_text())["state"] == facts["state"]


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_a_hang_up_saves_the_result_with_nowhere_to_print(tmp_path):
    with started(tmp_path / "best.json") as process:
        process.stdout.close()
        process.stderr.close()
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 130
    assert json.loads((tmp_path / "best.json").read_text())["stop_reason"] == "interrupted"
