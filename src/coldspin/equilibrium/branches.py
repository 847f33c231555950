"""The sums that decide between the branches of a graph, each as an objective of its own.

A minimum or a comparison hides the slope of a branch until that one is taken, so a search of the
whole has nothing to lead it there.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..expression.forms import Forms
from ..expression.graph import Graph
from ..expression.nodes import Op, Range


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
    inner, none = graph.forms.taken(np.arange(graph.objective)), np.empty(0)
    for number in numbers[is_long][: Settings.most_sums]:
        ends = np.array(graph.form_bounds(np.array([number])))
        for sign in 1, -1:
            objective = graph.forms.taken(np.array([number])).scaled(np.array([sign]))
            lower, upper = np.sort(sign * ends, axis=0)
            yield replace(
                graph,
                forms=Forms.stacked([inner, objective]),
                outputs=Range(lower, upper, np.zeros(1, bool), np.abs(ends).max(axis=0)),
                lower=none,
                upper=none,
                tolerances=none,
            )
