"""A graph of expressions as a linear one over more variables, where that loses nothing.

A category becomes a one-hot group. An operation becomes a variable, with rows that bound it from
the side to which the model pushes it. That serves convex costs, concave gains, fixed charges and
logic on bits. Anything else needs rows whose relaxation says little, so it is written out only
for a problem with continuous variables, which has no other search.
"""

import numpy as np

from ....expression.domains import Kind
from ....expression.graph import Graph
from ...instance import Instance
from ...views import cached_view
from ..reformulation import Reformulation
from .builder import Builder
from .exactly import ExactBuilder
from .sheet import Linearised, NotLinear

__all__ = ["Linearised", "NotLinear", "linearised", "mixed_form"]

# With more operations or levels, the relaxation takes longer than a search.
_MOST_OPERATIONS, _MOST_LEVELS = 100_000, 32


def linearised(graph: Graph) -> Reformulation | None:
    """Restate a graph, whose rows keep their numbers and whose optimum stays the same."""
    is_large = len(graph.ops) > _MOST_OPERATIONS or len(graph.levels) > _MOST_LEVELS
    is_odd = np.isin(graph.domains.kinds, (Kind.SPIN, Kind.PERMUTATION)).any()
    try:
        return None if is_large or is_odd or graph.is_compound else Builder(graph).form()
    except NotLinear:
        return None


@cached_view
def mixed_form(instance: Instance) -> Reformulation:
    """Restate a graph with continuous variables likewise, or raise `NotLinear`."""
    assert instance.graph is not None
    return ExactBuilder(instance.graph).form()
