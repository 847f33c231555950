"""The base of the kinds of replica whose state is one permutation."""

from abc import abstractmethod

import numpy as np

from ...arrays import Array
from ...replicas.dispatch import Piece, Scratch
from ...replicas.kernels.chains import Sweeps
from ...replicas.values import ValueReplicas
from .kernels.slots import Slots


class PermutationReplicas(ValueReplicas):
    """Replicas whose kernels read the states afresh in each piece, and keep no more for a sweep."""

    @abstractmethod
    def iterate(self, temperatures: Array) -> Array:
        """Improve the states by iterated local search, in about the time that `sweep` takes."""

    def _start(self) -> None:
        call, domains = self._flips, self.domains
        # Kernels write the free variables only.
        np.copyto(self._chains.best_states, domains.lower, where=domains.sizes == 1)
        none = Sweeps(np.empty(0), 0, np.uint64(0), self._rule)
        piece = Piece(none, 0, self.size, Scratch.new(), np.empty(0))
        call.function(call.fixed, call.streams, piece)


def slots_of(variables: Array, values: Array) -> Slots:
    items = np.zeros(values.max() + 1, np.uint32)
    items[values] = np.arange(len(values))
    return Slots(variables.astype(np.uint32), values.astype(np.uint32), items)
