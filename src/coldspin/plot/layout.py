"""The positions at which a graph's nodes are drawn."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..extras import require
from ..problem import Problem

# Springs cost the square of the number of nodes.
_MOST_ON_SPRINGS = 1000


def positions_of(problem: Problem, edges: Array, given: Mapping[Any, Any] | None) -> Array:
    if given is None:
        networkx = require("networkx")
        graph = networkx.empty_graph(problem.n)
        graph.add_edges_from(edges.tolist())
        if problem.n > _MOST_ON_SPRINGS:
            found = networkx.circular_layout(graph)
        elif problem.n > 1 and networkx.is_connected(graph):
            found = networkx.kamada_kawai_layout(graph)
        else:
            found = networkx.spring_layout(graph, seed=0)
        return np.array([found[unit] for unit in range(problem.n)]).reshape(-1, 2)
    try:
        return np.array([given[label] for label in problem.labels], float).reshape(problem.n, 2)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"positions must map every label to (x, y): {error!r}.") from None
