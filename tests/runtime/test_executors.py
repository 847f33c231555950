import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import coldspin as cs
from coldspin.cli import app
from coldspin.runtime import remote, workers

# Dask leaves sockets to the garbage collector when a worker dies.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)

EXAMPLE = Path(__file__).parents[2] / "examples" / "torus.mc"
TORUS = cs.read(EXAMPLE)
DENSE = cs.Problem.from_qubo(np.random.default_rng(0).integers(-9, 9, (150, 150)))
SPAWN = multiprocessing.get_context("spawn")


@pytest.fixture(scope="module")
def client():
    # Even with no dashboard, the scheduler serves HTTP, by default on a fixed port.
    options = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    options |= {"threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client")
        return
    threads = request.param == "threads"
    with ThreadPoolExecutor(3) if threads else ProcessPoolExecutor(2, SPAWN) as pool:
        yield pool


def assert_same(first, second):
    assert np.array_equal(first.states, second.states)
    assert np.array_equal(first.state, second.state)
    assert (first.energy, first.stop_reason) == (second.energy, second.stop_reason)


CASES = {
    "lanes": (TORUS, cs.Annealing(60), 200),
    "replicas": (DENSE, cs.Annealing(40, order="random"), 5),
    "constraints": (DENSE.subject_to(cs.Constraint(np.ones(150), 9, 9)), cs.Annealing(40), 5),
    "momentum": (TORUS, cs.MeanField(60), 130),
    "tanh": (TORUS, cs.MeanField(60, update="tanh"), 130),
    "greedy": (TORUS, "greedy", 130),
    "genetic": (TORUS, cs.Genetic(num_generations=3), None),
    "auto": (DENSE, "auto", None),
    "exhaustive": (cs.Problem.from_qubo(np.cos(np.arange(900).reshape(30, 30))), "exhaustive", 5),
}


@pytest.mark.parametrize(("problem", "method", "reads"), CASES.values(), ids=CASES)
def test_fixed_work_gives_the_local_result(executor, problem, method, reads):
    local = cs.solve(problem, method, num_reads=reads, seed=1)
    assert_same(cs.solve(problem, method, num_reads=reads, seed=1, executor=executor), local)


def test_a_slow_black_box_runs_on_the_workers(client, tmp_path):
    def energy(state):
        time.sleep(0.004)
        (tmp_path / str(os.getpid())).touch()
        return int(state @ np.arange(12) - 20) ** 2

    problem, method = cs.Problem.from_function(energy, 12, "binary"), cs.Genetic(24, 3)
    found = cs.solve(problem, method, seed=1, executor=client)
    assert len(list(tmp_path.iterdir())) == 3
    assert_same(found, cs.solve(problem, method, seed=1))


@pytest.mark.parametrize("method", ["annealing", "genetic", "greedy", "exhaustive"])
def test_a_black_box_gives_the_local_result(method):
    problem = cs.Problem.from_function(lambda s: abs(s @ np.arange(1, 9) - 3), 8, "spin")
    with ThreadPoolExecutor(2) as pool:
        found = cs.solve(problem, method, seed=1, executor=pool)
    assert_same(found, cs.solve(problem, method, seed=1))


def test_limits_callbacks_and_ctrl_c(executor):
    assert cs.solve(TORUS, time_limit=100, target=420, executor=executor).stop_reason == "target"
    assert cs.solve(TORUS, time_limit=0.3, executor=executor).stop_reason == "time_limit"

    def interrupt(snapshot):
        if snapshot.sweep >= 100:
            raise KeyboardInterrupt

    with pytest.raises(cs.Interrupted) as caught:
        cs.solve(TORUS, "annealing", callback=interrupt, executor=executor)
    assert caught.value.result.objective == TORUS.objective(caught.value.result.state)


def test_the_problem_goes_to_each_worker_once_and_is_forgotten(client, monkeypatch):
    sent, run = [], client.run

    def recording(function, *arguments, **options):
        if function is remote.hold:
            sent.extend((token, place) for token in arguments[0] for place in options["workers"])
        return run(function, *arguments, **options)

    monkeypatch.setattr(client, "run", recording)
    cs.solve(TORUS, seed=1, executor=client)
    assert len(sent) == len(set(sent)) > 0
    assert set(run(lambda: len(remote._held)).values()) == {0}


def test_the_command_line_connects_to_a_scheduler(client):
    arguments = "solve", str(EXAMPLE), "--scheduler", client.scheduler.address, "--json"
    assert json.loads(CliRunner().invoke(app, arguments).stdout)["objective"] == 420
    outcome = CliRunner().invoke(app, ("solve", str(EXAMPLE), "--scheduler", "nonsense://x"))
    assert (outcome.exit_code, len(outcome.stderr.splitlines())) == (2, 1)


def test_a_busy_executor_does_not_hold_up_a_timed_run(executor, tmp_path):
    # The tasks last until this file exists, so a run that waited for them would see them end.
    release = tmp_path / "release"
    wait = f"for _ in range(3000): os.path.exists({str(release)!r}) or time.sleep(0.02)"
    busy = [executor.submit(exec, f"import os, time\n{wait}", {"n": n}) for n in range(3)]
    try:
        result = cs.solve(TORUS, time_limit=0.2, executor=executor)
        assert not any(task.done() for task in busy)
    finally:
        release.touch()
        [task.result() for task in busy]
    assert result.stop_reason == "time_limit"
    assert result.objective == TORUS.objective(result.state) > 300


def test_waiting_for_a_busy_executor_counts_as_elapsed(monkeypatch):
    skipped, now = [], time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: now() + sum(skipped))

    class Busy(ThreadPoolExecutor):
        def submit(self, task):
            if not skipped:
                super().submit(lambda: (time.sleep(0.05), skipped.append(1000)))
            return super().submit(task)

    with Busy(1) as pool:
        assert cs.solve(TORUS, cs.Annealing(10), executor=pool).elapsed > 1000


def test_a_cluster_without_workers_is_accepted_if_it_adapts():
    options = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    options |= {"threads_per_worker": 1, "host": "127.0.0.1", "processes": False}
    options |= {"protocol": "tcp"}
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster) as client:
        with pytest.raises(cs.InputError, match="no workers"):
            cs.solve(TORUS, executor=client)
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
        found = cs.solve(TORUS, cs.Annealing(50), seed=1, executor=client)
        assert len(cluster.workers) == 1
    assert_same(found, cs.solve(TORUS, cs.Annealing(50), seed=1))


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, np.inf),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, np.inf),
        ({}, np.inf),
    ],
)
def test_a_containers_quota_is_read(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert workers.cpu_quota(tmp_path) == cores


def test_the_default_thread_count_keeps_to_every_limit(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(workers, "cpu_quota", lambda: 32)
    monkeypatch.setattr(workers, "_OPENMP_THREADS", "")
    monkeypatch.setenv("NUMBA_NUM_THREADS", "")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "0")
    assert workers.thread_count(None) == 32
    for name, limit in ("LOKY_MAX_CPU_COUNT", 8), ("NUMBA_NUM_THREADS", 4):
        monkeypatch.setenv(name, str(limit))
        assert (workers.thread_count(None), workers.thread_count(50)) == (limit, 50)
    monkeypatch.undo()
    code = f"from {workers.__name__} import thread_count; print(thread_count(None))"
    environment = os.environ | {"OMP_NUM_THREADS": "1,4"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"1"


def killing(pids):
    def callback(snapshot):
        if snapshot.sweep == 100:
            for pid in pids():
                os.kill(pid, signal.SIGTERM)

    return {"callback": callback, "callback_interval": 50, "seed": 1}


@pytest.mark.parametrize("count", [1, 2])
def test_killed_workers_lose_nothing(client, count):
    client.wait_for_workers(2)
    pids = list(client.run(os.getpid).values())[:count]
    found = cs.solve(TORUS, cs.Annealing(400), executor=client, **killing(lambda: pids))
    assert_same(found, cs.solve(TORUS, cs.Annealing(400), seed=1))


def test_a_broken_pool_loses_nothing():
    with ProcessPoolExecutor(2, SPAWN) as pool, pytest.warns(RuntimeWarning, match="goes on"):
        found = cs.solve(
            TORUS, cs.Annealing(400), executor=pool, **killing(lambda: list(pool._processes))
        )
    assert_same(found, cs.solve(TORUS, cs.Annealing(400), seed=1))


def test_unusable_executors_are_refused():
    with ThreadPoolExecutor(1) as closed:
        pass
    for executor, message in (closed, "must be open"), ("tcp://scheduler", "Dask client"):
        with pytest.raises(cs.InputError, match=message):
            cs.solve(TORUS, executor=executor)


def test_islands_outlive_a_killed_worker(client):
    client.wait_for_workers(2)
    pids, sweeps = list(client.run(os.getpid).values())[:1], []

    def callback(snapshot):
        while pids:
            os.kill(pids.pop(), signal.SIGTERM)
        sweeps.append(snapshot.sweep)

    result = cs.solve(TORUS, time_limit=1, executor=client, callback=callback, callback_interval=64)
    assert (result.stop_reason, result.objective) == ("time_limit", TORUS.objective(result.state))
    assert sweeps[:-1] == list(range(64, result.num_sweeps + 1, 64))[: len(sweeps) - 1]
    assert result.objective > 400
