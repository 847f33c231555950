import os
import signal

# Tests run in several processes, whose idle BLAS threads would spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "agg"

import pytest
from hypothesis import HealthCheck, settings

from coldspin.engine.walkers import Walkers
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


class SimulatedTime:
    """A clock that only sweeps move, so that tests of time limits do not depend on the machine."""

    now = 0.0
    sweep_seconds = 1e-4


@pytest.fixture
def simulated_time(monkeypatch):
    time, sweep = SimulatedTime(), Walkers.sweep

    def timed_sweep(self, sweeps, *rest):
        time.now += time.sweep_seconds * len(sweeps.temperatures)
        return sweep(self, sweeps, *rest)

    monkeypatch.setattr(clock, "_now", lambda: time.now)
    monkeypatch.setattr(Walkers, "sweep", timed_sweep)
    return time
