"""These tests run on a card if there is one, and otherwise, smaller, in Numba's simulator."""

import sys
import threading
from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("numba_cuda") else ["*"]


@pytest.fixture(autouse=True)
def few_replicas(monkeypatch):
    """Keep the default sizes within the simulator's reach."""
    from coldspin.cuda.driver import SIMULATED
    from coldspin.cuda.kinds import KINDS

    if SIMULATED:
        for kind in KINDS:
            monkeypatch.setattr(kind, "untimed_size", 4)
            monkeypatch.setattr(kind, "timed_blocks", -(-4 // kind.lanes))
    # The simulator waits for a block in a busy loop, which would hold up the block itself.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5 if SIMULATED else interval)
    yield
    sys.setswitchinterval(interval)


@pytest.fixture
def warps(monkeypatch):
    """Give the simulator blocks of two warps of two threads, which vote and trade at barriers."""
    import numpy as np

    from coldspin.cuda.driver import SIMULATED
    from coldspin.cuda.kernels import block
    from coldspin.cuda.kernels.compiling import Launcher
    from coldspin.cuda.sparse import CountsOnCard

    if not SIMULATED:
        return
    from numba.cuda.simulator.kernel import _get_kernel_context

    barriers, posts = [threading.Barrier(2, timeout=20) for _ in range(2)], [None] * 4

    def both(value):
        own = int(block.thread())
        posts[own] = value
        barriers[own // 2].wait()
        pair = posts[own & 2 : (own & 2) + 2]
        barriers[own // 2].wait()
        return pair

    class Cuda:
        """The simulator swaps a module's `cuda` on each call, which several threads upset."""

        def __getattr__(self, name):
            return getattr(_get_kernel_context(), name)

    monkeypatch.setattr(block, "cuda", Cuda())
    monkeypatch.setattr(block, "WARP", 2)
    monkeypatch.setattr(block, "ballot", lambda flag: np.uint32(np.dot(both(int(flag)), [1, 2])))
    monkeypatch.setattr(block, "traded", lambda value, _: both(value)[1 - block.thread() % 2])
    monkeypatch.setattr(CountsOnCard, "lanes", 2)
    monkeypatch.setattr(Launcher, "simulated_threads", 4)
