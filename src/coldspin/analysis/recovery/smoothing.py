"""A guide across the plateaus of a count, such as the number of bins in use.

Few moves change whether a long sum meets its test. So each test that the energy wants to hold also
costs the square root of its miss, which draws the sums that are near it nearer still.
"""

from dataclasses import replace

import numpy as np

from ...arrays import Array
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.nodes import Op, Range
from ..instance import Instance
from .reformulation import Reformulation, counted


class Settings:
    # A test of fewer terms is turned by single moves often enough.
    least_terms = 8
    # A miss by so many typical terms costs as much again as the test itself.
    terms_per_test = 4
    # The tests must make up this share of the energy's range.
    least_share = 0.25


def smoothed(graph: Graph) -> Reformulation | None:
    energy = graph.forms.taken(np.array([graph.objective]))
    steps, prices = energy.nodes - graph.n, energy.values
    steps, prices = steps[steps >= 0], prices[steps >= 0]
    is_equality = graph.ops[steps] == Op.EQUAL
    suits = (graph.ops[steps] == Op.AT_MOST) | (is_equality & (prices < 0))
    suits &= graph.forms.lengths[graph.first[steps]] >= Settings.least_terms
    steps, prices, is_equality = steps[suits], prices[suits], is_equality[suits]
    spread = graph.outputs.upper[0] - graph.outputs.lower[0]
    if np.abs(prices).sum() <= Settings.least_share * spread:
        return None
    # An equality may be missed on either side.
    signs = np.append(-np.sign(prices), np.full(is_equality.sum(), -1))
    sums = np.append(graph.first[steps], graph.first[steps][is_equality])
    misses, prices = graph.forms.taken(sums), np.abs(np.append(prices, prices[is_equality]))
    units = Settings.terms_per_test * misses.totals(np.abs(misses.values)) / misses.lengths
    most = np.max(np.array(graph.form_bounds(sums)) * signs, axis=0)
    if not len(kept := np.flatnonzero(most > 0)):
        return None
    # The units go into the prices, since the root of a rounding error would not be small.
    misses, prices = misses.scaled(signs).taken(kept), prices / np.sqrt(units)
    guided = _with_roots(graph, misses, np.sqrt(most[kept]), prices[kept])
    return Reformulation(Instance(guided), (f"a slope for {counted(len(steps), 'test')}",))


def _with_roots(graph: Graph, misses: Forms, most: Array, prices: Array) -> Graph:
    """Add the square roots of some forms to the energy, as a last level of operations."""
    count, nodes = misses.size, graph.n + len(graph.ops)
    numbers = graph.objective + np.arange(count)
    added = Forms(np.array([0, count]), nodes + np.arange(count), prices, np.zeros(1))
    energy = graph.forms.taken(np.array([graph.objective])).plus(added)
    inner, rows = graph.forms.taken(np.arange(graph.objective)), graph.forms.taken(graph.rows)
    outputs = Range(*(array.copy() for array in graph.outputs))
    outputs.upper[0] += prices @ most
    outputs.size[0] += prices @ most
    outputs.whole[0] = False
    return replace(
        graph,
        forms=Forms.stacked([inner, misses, energy, rows]),
        ops=np.append(graph.ops, np.full(count, Op.POWER)),
        first=np.append(graph.first, numbers),
        second=np.append(graph.second, numbers),
        params=np.append(graph.params, np.full(count, 0.5)),
        levels=np.append(graph.levels, len(graph.ops) + count),
        node_lower=np.append(graph.node_lower, np.zeros(count)),
        node_upper=np.append(graph.node_upper, most),
        outputs=outputs,
    )
