"""Compile every kernel for a card without having one, and print the name of each that is launched.

Arrays stay in main memory, and the driver's calls do nothing.
"""

import ctypes
from types import SimpleNamespace

import numpy as np
from cuda import core
from networks import random_problem, signs_problem
from numba import cuda
from numba.cuda import dispatcher
from numba.cuda.cudadrv import devices
from numba.cuda.typing.typeof import typeof

from coldspin.analysis.instance import Instance
from coldspin.cuda import driver
from coldspin.cuda.card import Card
from coldspin.cuda.kernels.rules import Tilting
from coldspin.cuda.kinds import KINDS
from coldspin.cuda.oscillators import CardOscillators
from coldspin.cuda.sparse import CountsOnCard
from coldspin.replicas import crossover
from coldspin.replicas.base import Setup
from coldspin.runtime.workers import Workers

CAPABILITY = 7, 5  # The oldest that CUDA 13 supports.


class Local(np.ndarray):
    _numba_type_ = property(lambda self: typeof(np.asarray(self)))
    device_ctypes_pointer = property(lambda self: ctypes.c_void_p(self.ctypes.data))

    def copy_to_device(self, values):
        self[...] = values

    def copy_to_host(self, out=None):
        return np.array(self)


def loaded(code):
    assert code.startswith(b"\x7fELF")
    return SimpleNamespace(get_kernel=lambda name: name * (name.encode() in code))


def launch(_stream, _config, name, *_words):
    assert name
    print(name, flush=True)


def exercise(kind, problem):
    generator, card = np.random.default_rng(0), Card()
    setup = Setup(Instance(problem.model), generator, Workers(1), card=card)
    replicas = kind(setup, setup.random_starts(4))
    if kind is not CountsOnCard:
        CardOscillators(replicas, generator).sweep(np.ones(1))
        replicas.temper(np.ones(2), 0, Tilting(card.uploaded(np.ones((1, problem.n))), 4, 1.0))
    rows, rule = replicas.held(), crossover.Rule(setup.network, 0, False, generator, Workers(1))
    list(crossover.cross_clusters(rows, (rows, replicas.scores), rule, replicas))
    crossover.differences(rows, crossover.blended(rows, rows, "uniform", replicas, generator))
    for dtype in np.int64, np.float64:
        rows.weighed(card.uploaded(np.ones((1, problem.n), dtype)))
    CardOscillators(replicas, generator).means()


if __name__ == "__main__":
    driver.core = SimpleNamespace(**vars(core))
    driver.core.ObjectCode, driver.core.launch = SimpleNamespace(from_cubin=loaded), launch
    driver.core.LaunchConfig = dict
    driver.SIMULATED = True  # It then copies by NumPy.
    dispatcher._Kernel.bind = lambda _: None
    cuda.is_available = lambda: True
    device = SimpleNamespace(MULTIPROCESSOR_COUNT=1, compute_capability=CAPABILITY)
    devices.get_context = cuda.current_context = lambda: SimpleNamespace(device=device)
    dispatcher.get_current_device = cuda.get_current_device = lambda: device
    cuda.device_array = lambda shape, dtype: np.zeros(shape, dtype).view(Local)
    cuda.to_device = lambda values: values.view(Local)
    for kind in KINDS:
        exercise(kind, signs_problem(50, 4))
    exercise(KINDS[0], random_problem(50_000, 1, 10**12))
    exercise(KINDS[1], signs_problem(50_000, 1))
    exercise(KINDS[2], random_problem(50, 4, 10**12))
