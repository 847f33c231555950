"""The sums that decide between the branches of a graph, each as an objective of its own.

A minimum or a comparison hides the slope of a branch until that one is taken, so a search of the
whole has nothing to lead it there.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..expression.graph import Graph
from ..expression.nodes import Op


class Settings:
    # A shorter sum of variables is pushed to its ends by chance.
    least_variables = 3
    # Those nearest to the objective and the rows are taken.
    most_sums = 12


def branch_graphs(graph: Graph) -> Iterator[Graph]:
    """Yield graphs with no rows that each minimise or maximise one branch's sum."""
    choices = np.flatnonzero(np.isin(graph.ops, (Op.MAXIMUM, Op.EQUAL, Op.AT_MOST)))
    numbers = np.unique([graph.first[choices], graph.second[choices]])[::-1]
    sums = graph.forms.taken(numbers)
    is_long = (sums.lengths >= Settings.least_variables) | (sums.totals(sums.nodes >= graph.n) > 0)
    for number in numbers[is_long][: Settings.most_sums]:
        for sign in 1, -1:
            own = graph.with_outputs(graph.forms.taken(np.array([number])).scaled(np.array([sign])))
            size = np.maximum(-own.outputs.lower, own.outputs.upper)
            yield replace(own, outputs=own.outputs._replace(size=size))
