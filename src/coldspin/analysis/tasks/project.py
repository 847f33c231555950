"""A graph as a project: times that a schedule can be built from, and the rest.

Times are numbered in an order that the precedences allow, and time 0 is the constant 0. All other
variables that tasks depend on are called modes.
"""

from dataclasses import replace
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...expression.forms import Forms
from ...expression.graph import Graph
from ..dependence import NONE, sole_of, sources_of, trends_of
from ..instance import Instance
from ..subgraph import needed, subgraph
from ..views import Remainder, cached_view, without
from .precedences import Precedences, linked, of_peaks, stated
from .resources import Resources, declared, from_pairs, widths_of

BEGIN, END, LINE, DEMANDS = range(4)
# The most steps that the timelines of all resources may need room for.
_MOST_STEPS = 2**24


class Arcs(NamedTuple):
    """Each time's predecessors and then its successors, as two sparse matrices of `values`."""

    starts: Array
    others: Array
    values: Array

    @classmethod
    def of(cls, before: Array, after: Array, values: Array, size: int) -> "Arcs":
        orders = [np.argsort(own, kind="stable") for own in (after, before)]
        starts = [np.cumsum(np.bincount(own + 1, minlength=size + 1)) for own in (after, before)]
        others = np.array([before[orders[0]], after[orders[1]]], np.uint32)
        return cls(np.array(starts), others, values[np.array(orders)])


class Times(NamedTuple):
    """What a schedule is built from. The amounts are outputs of the graph of the modes.

    `columns` has each time's variable, or -1. Nothing is lost if a time that `is_regular` comes
    earlier, and one that is not `is_read` may as well come later. Arcs hold the places of their
    lags. A time's `uses` are a range of rows that follow the lags: a begin, an end, a timeline,
    `width` demands and as many capacities. `lines` has where each timeline's steps are kept.
    """

    columns: Array
    lower: Array
    upper: Array
    is_regular: Array
    is_read: Array
    arcs: Arcs
    uses: Array
    width: int
    lines: Array


class Project(NamedTuple):
    """The outputs of `modes` after its first are the amounts. `rest` has the whole objective."""

    times: Times
    modes: Graph
    rest: Graph


@cached_view
def project_of(instance: Instance) -> Project | None:
    if (graph := instance.graph) is None or graph.domains.lists or not len(graph.rows):
        return None
    if not (shared := _usable(graph, declared(graph) + from_pairs(graph))):
        return None
    is_variable = np.arange(len(graph.node_lower)) < graph.n
    is_mode = needed(graph, np.concatenate([each.forms.nodes for each in shared]), is_variable)
    users = np.concatenate([each.variables for each in shared])
    is_time = linked(graph, users[users >= 0], (widths_of(graph) > 0) & ~is_mode)
    sources = sources_of(graph, is_time[: graph.n])
    arcs, peaks = stated(graph, is_time, sources), of_peaks(graph, is_time, sources)
    sides = np.isfinite(graph.lower).astype(int) + np.isfinite(graph.upper)
    is_taken = (np.bincount(arcs.rows, minlength=len(sides)) == sides) & (sides > 0)
    is_tied = _are_tied(graph, arcs, users)
    is_taken[np.concatenate([arcs.rows[is_tied], *(each.rows for each in shared)])] = True
    left = without(graph, Remainder(np.flatnonzero(is_taken)))
    rest, is_peak = subgraph(left)[0], np.isin(np.arange(len(is_time)), peaks.after)
    is_regular = np.pad(~trends_of(rest).may_help[: graph.n], (0, len(graph.ops))) | is_peak
    is_regular[arcs.after[is_tied]] = True
    outputs = left.forms.taken(np.append(left.objective, left.rows))
    is_read = needed(left, outputs.nodes, is_variable | is_peak)
    arcs = arcs.joined(peaks)
    nodes = _in_order(np.flatnonzero(is_time | is_peak), arcs)
    numbers = np.zeros(len(is_time) + 1, np.int64)
    numbers[nodes] = np.arange(len(nodes))
    uses, width, lines = _uses(graph, shared, np.argsort(numbers[users], kind="stable"))
    lower, upper = (
        np.concatenate([own, node_ends[graph.n :] + more, [0]])[nodes]
        for own, node_ends, more in (
            (graph.domains.lower, np.floor(graph.node_lower), 0),
            (graph.domains.upper, graph.node_upper, np.inf),
        )
    )
    times = Times(
        columns=np.where(nodes < graph.n, nodes, -1),
        lower=lower,
        upper=upper,
        is_regular=is_regular[nodes] | (lower == upper),
        is_read=is_read[nodes],
        arcs=Arcs.of(
            numbers[arcs.before],
            numbers[arcs.after],
            np.arange(len(arcs.rows), dtype=np.uint32),
            len(nodes),
        ),
        uses=np.cumsum(np.bincount(numbers[users] + 1, minlength=len(nodes) + 1)),
        width=width,
        lines=lines,
    )
    amounts = Forms.stacked([Forms.constant(np.zeros(1)), arcs.lags, uses])
    free = np.full(amounts.size - 1, np.inf)
    modes = replace(
        graph.with_outputs(amounts), lower=-free, upper=free, tolerances=np.zeros(len(free))
    )
    return Project(times, subgraph(modes)[0], rest) if lines[-1] * width <= _MOST_STEPS else None


def _usable(graph: Graph, found: list[Resources]) -> list[Resources]:
    """Keep the resources whose amounts depend on no start."""
    if not found:
        return []
    users = np.concatenate([each.variables for each in found])
    sources = sources_of(graph, np.isin(np.arange(graph.n), users))
    return [
        each
        for each in found
        if each.variables.max() >= 0
        and (sole_of(each.forms, sources) == NONE).all()
        and graph.bounds(Forms.stacked(each.capacities))[0].min() >= 0
    ]


def _are_tied(graph: Graph, arcs: Precedences, users: Array) -> Array:
    """Find the equalities such as end == start + duration, which hold if nothing else delays the
    later time."""
    is_alone = (np.bincount(arcs.after)[arcs.after] == 1) & ~np.isin(arcs.after, users)
    earliest = np.append(graph.domains.lower, 0)[arcs.before] + graph.bounds(arcs.lags)[0]
    is_equal = (graph.lower == graph.upper)[arcs.rows] & graph.outputs.whole[1 + arcs.rows]
    sizes = graph.forms.taken(graph.rows[arcs.rows])
    is_equal &= sizes.totals((sizes.nodes < graph.n) & (np.abs(sizes.values) == 1)) >= 2
    return is_alone & is_equal & (graph.domains.lower[arcs.after] <= earliest)


def _in_order(nodes: Array, arcs: Precedences) -> Array:
    sorter = TopologicalSorter(dict.fromkeys(nodes.tolist(), (-1,)))
    for before, after in zip(arcs.before.tolist(), arcs.after.tolist(), strict=True):
        sorter.add(after, before)
    return np.array(list(sorter.static_order()))


def _uses(graph: Graph, shared: list[Resources], order: Array) -> tuple[Forms, int, Array]:
    """Return the tasks' rows of amounts in this order, their width, and the timelines' places."""
    width, tables, counts = max(len(each.demands) for each in shared), [], [np.zeros(1, np.int64)]
    for each in shared:
        least, most = np.clip(graph.bounds(each.names), -_MOST_STEPS, _MOST_STEPS)
        least, most = np.rint([least - least.min(), most + 1 - least.min()]).astype(np.int64)
        shift = sum(map(len, counts)) - 1 - graph.bounds(each.names)[0].min()
        size, edges = (
            each.names.size,
            np.bincount(np.append(least, most), np.repeat([1, -1], len(most))),
        )
        counts.append(2 * edges.cumsum()[:-1].astype(np.int64) + 1)
        blank = [Forms.constant(np.zeros(size))] * (width - len(each.demands))
        lines = each.names.plus(Forms.constant(np.full(size, shift)))
        table = Forms.stacked(
            [each.begins, each.ends, lines, *each.demands, *blank, *each.capacities, *blank]
        )
        tables.append(table.taken(np.arange(table.size).reshape(-1, size).T.ravel()))
    row = DEMANDS + 2 * width
    places = (order[:, None] * row + np.arange(row)).ravel()
    return Forms.stacked(tables).taken(places), width, np.concatenate(counts).cumsum()
