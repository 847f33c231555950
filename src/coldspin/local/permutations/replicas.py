"""The base of the kinds of replica whose state is one permutation."""

import numpy as np

from ...arrays import Array
from ...replicas.values import ValueReplicas
from .kernels.slots import Slots


class PermutationReplicas(ValueReplicas):
    """Replicas whose kernels read the states afresh in each piece, and keep no more for a sweep."""

    def _start(self) -> None:
        domains = self.domains
        # Kernels write the free variables only.
        np.copyto(self._chains.best_states, domains.lower, where=domains.sizes == 1)
        self._flips.score(self.size)


def slots_of(variables: Array, values: Array) -> Slots:
    items = np.zeros(values.max() + 1, np.uint32)
    items[values] = np.arange(len(values))
    return Slots(variables.astype(np.uint32), values.astype(np.uint32), items)
