"""What the sweep kernels share: their arguments, and the record of the best state."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...jit.kernel import inlined
from ...jit.simd.acceptance import Rule


class Chains(NamedTuple):
    """The current and best states, with a row for each stream: a replica or a block of 64."""

    states: Array
    energies: Array
    best_states: Array
    best_energies: Array


class Sweeps(NamedTuple):
    """A piece of work: one sweep at each temperature, numbered from `first`."""

    temperatures: Array
    first: int
    key: np.uint64
    rule: Rule

    @classmethod
    def cold(cls, count: int, first: int = 0, key: int = 0) -> "Sweeps":
        """Return a piece for a kernel that has no use for temperatures."""
        return cls(np.zeros(count), first, np.uint64(key), Rule(False, 0.0))


@inlined
def copy_units(source: Array, target: Array, first: int, end: int) -> None:
    for unit in range(np.uint64(first), np.uint64(end)):
        target[unit] = source[unit]


@inlined
def is_record(chains: Chains, stream: int, energy: float) -> bool:
    """Note an energy. If it is the lowest so far, the caller has to keep the state."""
    if energy >= chains.best_energies[stream]:
        return False
    chains.best_energies[stream] = energy
    return True


@inlined
def keep_if_best(chains: Chains, stream: int, energy: float) -> bool:
    if not is_record(chains, stream, energy):
        return False
    best = chains.best_states[stream]
    copy_units(chains.states[stream], best, 0, len(best))
    return True
