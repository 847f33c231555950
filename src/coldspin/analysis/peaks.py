"""Recognising an energy that is the largest of some variables, as the last colour used is."""

import numpy as np

from ..arrays import Array
from ..expression.domains import Kind
from ..expression.nodes import Op
from .instance import Instance
from .views import cached_view


class Settings:
    # The largest value is brought down one at a time, so there may be no more than these.
    most_values = 256


@cached_view
def peaks_of(instance: Instance) -> Array | None:
    """Return the variables whose largest the energy rises with, if it depends on nothing else."""
    if (graph := instance.graph) is None:
        return None
    top = graph.forms.taken(np.array([graph.objective]))
    if len(top.nodes) != 1 or top.values[0] < 0 or top.nodes[0] < graph.n:
        return None
    nodes, leaves = top.nodes, []
    while len(steps := nodes[nodes >= graph.n] - graph.n):
        sides = graph.forms.taken(np.append(graph.first[steps], graph.second[steps]))
        is_bare = (sides.lengths == 1).all() and (sides.values == 1).all()
        if not is_bare or sides.constants.any() or (graph.ops[steps] != Op.MAXIMUM).any():
            return None
        nodes = np.unique(sides.nodes)
        leaves.append(nodes[nodes < graph.n])
    found, domains = np.unique(np.concatenate(leaves)), graph.domains
    is_ordered = np.isin(domains.kinds[found], (Kind.INTEGER, Kind.CATEGORY)).all()
    return found if is_ordered and domains.sizes[found].max() <= Settings.most_values else None
