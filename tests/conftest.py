import math
import os
import signal

# Tests run in several processes, whose idle BLAS threads would spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "agg"

import pytest
from hypothesis import HealthCheck, settings

from coldspin.analysis.network import Network
from coldspin.exact import lowest
from coldspin.replicas import crossover
from coldspin.replicas.compiled import KernelReplicas
from coldspin.runtime import clock

# The first example of a test may have to compile a kernel.
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture
def interruptible():
    """A test runner in the background starts with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def no_elimination(monkeypatch):
    """Small models are thin, so "auto" would solve them before any search began."""
    monkeypatch.setattr(lowest.Settings, "overhead", math.inf)


class SimulatedTime:
    """A clock that only work moves, so that tests of time limits do not depend on the machine."""

    now = 0.0
    sweep_seconds = 1e-4
    crossover_seconds = 3e-4
    preparation_seconds = 0.01


@pytest.fixture
def simulated_time(monkeypatch):
    time, sweep = SimulatedTime(), KernelReplicas.sweep
    lower, cross = Network.of, crossover.cross_clusters

    def timed_sweep(self, temperatures, *rest):
        time.now += time.sweep_seconds * len(temperatures)
        return sweep(self, temperatures, *rest)

    def timed_lowering(model):
        time.now += time.preparation_seconds
        return lower(model)

    def timed_crossover(*given):
        for sizes in cross(*given):
            time.now += time.crossover_seconds
            yield sizes

    monkeypatch.setattr(clock, "_now", lambda: time.now)
    monkeypatch.setattr(KernelReplicas, "sweep", timed_sweep)
    monkeypatch.setattr(Network, "of", timed_lowering)
    monkeypatch.setattr(crossover, "cross_clusters", timed_crossover)
    return time
