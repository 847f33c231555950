"""The best feasible neighbours of a state of a graph that has too many to list them all."""

import numpy as np
import scipy

from ...analysis.dependence import supports_of
from ...analysis.kernels.propagation import MOST_WORSENED
from ...analysis.wiring import wiring_of
from ...arrays import Array
from ...expression.graph import Graph
from .kernels.neighbours import SUSPECTS, Found, Options, Tree, list_neighbours
from .replicas import new_journal

REACH = 8
"""How many values a variable goes each way."""


class Settings:
    # Two people who trade a shift change four bits.
    most_changes = 4
    # The same move may be found in several orders, and may lead to a known state.
    spare = 16


class Neighbourhood:
    """Moves of one variable, and of the few more that mend what it breaks. Orders stay."""

    def __init__(self, graph: Graph, count: int, most_tries: int) -> None:
        """Allow as many changes as need no more than so many tries from the first state."""
        self._domains, self._wiring = graph.domains, wiring_of(graph)
        self._size, self._most_tries = Settings.spare * count, most_tries
        is_free = (graph.domains.sizes > 1) & graph.domains.is_plain
        rows = scipy.sparse.vstack(
            [
                scipy.sparse.csr_array(is_free[None]),
                supports_of(graph, graph.forms.taken(graph.rows)),
            ],
            "csr",
        )
        self._supports = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
        self._reach = REACH * graph.domains.strides * is_free
        self._journal, self._depth = new_journal(self._wiring), 0
        self._deepest = Settings.most_changes if len(graph.rows) else 1

    def best(self, state: Array, ceiling: float) -> tuple[Array, Array, int]:
        """Return the best neighbours below `ceiling` in order, their energies, and the tries."""
        found, tries = self._search(state, ceiling, max(self._depth, 1))
        if not self._depth:
            self._depth, spent = 1, tries
            while self._depth < self._deepest:
                deeper, more = self._search(state, ceiling, self._depth + 1)
                if (spent := spent + more) >= self._most_tries:
                    break
                found, self._depth = deeper, self._depth + 1
            tries = spent
        kept = np.argsort(found.energies, kind="stable")[: (found.energies < ceiling).sum()]
        rows = np.tile(state, (len(kept), 1))
        np.put_along_axis(rows, found.variables[kept], found.values[kept], axis=1)
        return rows, found.energies[kept], tries

    def _search(self, state: Array, ceiling: float, depth: int) -> tuple[Found, int]:
        domains, slots = self._domains, len(self._wiring.readers)
        lowest = np.maximum(state - self._reach, domains.lower)
        highest = np.minimum(state + self._reach, domains.upper)
        options = Options(*self._supports, lowest, highest, domains.strides)
        path = np.zeros((depth, SUSPECTS + 1), np.int64)
        suspects = np.zeros(depth * MOST_WORSENED, np.int64)
        tree = Tree(np.zeros(slots), np.zeros(slots), path, suspects)
        variables, values = np.zeros((2, self._size, depth), np.int64)
        found = Found(variables, values, np.full(self._size, ceiling, float))
        given = self._wiring, options, state, self._journal, tree, found, 2 * self._most_tries
        return found, list_neighbours(*given)
