"""Sorting the terms and rows of a graph by what they ask of some lists."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.lists import Lists, Role
from ...expression.nodes import Op, Range
from ..subgraph import operands_of, ops_of
from ..views import Remainder
from .support import (
    CARRIED,
    FIRST,
    FOREIGN,
    LAST,
    LENGTH,
    NEXT,
    OWNER,
    PREVIOUS,
    loops_of,
    support_of,
    within,
)

TABLES = OWNER, OWNER | PREVIOUS, OWNER | NEXT, FIRST, LAST, LENGTH
"""The bits that the terms of each table may have. A term goes to the first that takes it."""
# Beyond this, t + a would lose the digits of a.
_LATEST = 1e12


class Terms(NamedTuple):
    """Terms of the objective. Each is multiplied by its row of weights, for its item's list."""

    nodes: Array
    values: Array
    subjects: Array
    weights: Array


class Clock(NamedTuple):
    """A value that accumulates as max(t + a, b). Each item pays its `rate` past its `due` time,
    and must keep its `deadline`."""

    group: int
    due: Array
    rates: Array
    deadlines: Array


class Parts:
    """The parts that tables can hold, whose rows and terms are `taken`.

    Unless it `takes` them, all remain. Without `owned_links`, so do the terms and clocks that
    depend both on an item's list and on its neighbour.
    """

    def __init__(self, graph: Graph, lists: Lists, takes: bool, owned_links: bool = True) -> None:
        self.graph, self.lists, self.support = graph, lists, support_of(graph, lists)
        bits, self._owned_links = self.support.bits, owned_links
        if not owned_links:
            bits[((bits & OWNER) > 0) & ((bits & (PREVIOUS | NEXT)) > 0)] |= FOREIGN
        self._top, self._rows = (
            graph.forms.taken(k) for k in (np.array([graph.objective]), graph.rows)
        )
        self._has_term = np.full(len(self._top.nodes), takes)
        self._has_row = np.full(self._rows.size, takes)
        self.offset, self.weights = 0.0, [np.ones(lists.count + 1)]
        self.own = np.zeros((lists.count + 1, lists.n))
        """What each item costs in each list, and when it is left out, beside its terms."""
        self.is_needed = np.zeros(lists.n, bool)
        self.demands, self.capacities = list[Array](), list[Array]()
        self._find_caps()
        nodes, values = self._top.nodes, self._top.values
        local = self._take_terms(self.table_of(bits[nodes]) >= 0)
        self._terms = [
            Terms(nodes[local], values[local], self.support.subjects[nodes[local]], 0 * local)
        ]
        self.rows = self._take_rows(self.table_of(self.support.of(self._rows).bits) >= 0)
        for group in graph.groups:
            if graph.ops[group.target - graph.n] == Op.TOTAL:
                self._take_totals(*group)
        loops = enumerate(loops_of(graph, lists))
        self.clocks = [clock for k, g in loops if (clock := self._clock(g, CARRIED << k))]
        self.terms = Terms(*map(np.concatenate, zip(*self._terms, strict=True)))
        taken = (np.flatnonzero(~has & takes) for has in (self._has_row, self._has_term))
        self.taken = Remainder(*taken)

    @staticmethod
    def table_of(bits: Array) -> Array:
        return np.select([within(bits, allowed) for allowed in TABLES], range(len(TABLES)), -1)

    def _take_terms(self, wanted: Array) -> Array:
        found = np.flatnonzero(wanted & self._has_term)
        self._has_term[found] = False
        return found

    def _take_rows(self, wanted: Array) -> Array:
        found = np.flatnonzero(wanted & self._has_row & (self._rows.lengths > 0))
        self._has_row[found] = False
        return found

    def _find_caps(self) -> None:
        """Note the node of each row that does nothing but cap one, or else -1, and its cap."""
        graph, (nodes, slopes) = self.graph, _lone_terms(self._rows)
        ends = graph.lower - graph.tolerances, graph.upper + graph.tolerances
        least, self._caps = np.sort((ends - self._rows.constants) / slopes, axis=0)
        self._capped = np.where(least <= graph.node_lower[nodes], nodes, -1)

    def _capped_by(self, first: int, size: int) -> Array:
        """Take the rows that cap a run of nodes, and return the cap of each."""
        rows = self._take_rows((self._capped >= first) & (self._capped < first + size))
        caps = np.full(size, np.inf)
        np.minimum.at(caps, self._capped[rows] - first, self._caps[rows])
        return caps

    def _take_totals(self, source: int, target: int, n: int) -> None:
        graph, lists, top = self.graph, self.lists, self._top
        if operands_of(graph, np.array([target]))[0].nodes[0] != lists.of(Role.FIRST).start:
            return
        values, _ = operands_of(graph, source + np.arange(n))
        if not len(values.nodes) and (caps := self._capped_by(target, lists.count)).min() < np.inf:
            self.demands.append(values.constants)
            self.capacities.append(caps)
        items, tables = (
            np.repeat(np.arange(n), values.lengths),
            self.table_of(self.support.bits[values.nodes]),
        )
        if (tables < 0).any() or (self.support.subjects[values.nodes] != items).any():
            return
        weights = np.zeros(lists.count + 1)
        is_own = (top.nodes >= target) & (top.nodes < target + lists.count)
        weights[top.nodes[is_own] - target] = top.values[is_own]
        is_allowed = self._owned_links or not tables.any() or not np.ptp(weights[:-1])
        if len(self._take_terms(is_own & is_allowed)):
            self._terms.append(
                Terms(values.nodes, values.values, items, 0 * items + len(self.weights))
            )
            self.weights.append(weights)
            self.own += weights[:, None] * values.constants

    def _clock(self, number: int, bit: int) -> Clock | None:
        graph, top, (source, target, n) = self.graph, self._top, self.graph.groups[number]
        sent = self.support.of(operands_of(graph, source + np.arange(n))[0])
        is_plain = within(sent.bits, bit | OWNER | PREVIOUS) & (sent.subjects == np.arange(n))
        is_plain &= within(self.support.bits[target : target + n], bit | OWNER | PREVIOUS)
        if not is_plain.all() or max(-graph.node_lower[target], graph.node_upper[target]) > _LATEST:
            return None
        # Each term as weight * max(slope * node + shift, floor). A bare node has its least value.
        nodes, slopes, floors = (
            top.nodes.copy(),
            np.ones(len(top.nodes)),
            graph.node_lower[top.nodes],
        )
        shifts, hinges = np.zeros(len(nodes)), np.flatnonzero(ops_of(graph)[nodes] == Op.MAXIMUM)
        a, b = operands_of(graph, nodes[hinges])
        for moving, still in (a, b), (b, a):
            own, (found, steepness) = still.lengths == 0, _lone_terms(moving)
            nodes[hinges[own]], slopes[hinges[own]] = found[own], steepness[own]
            shifts[hinges[own]], floors[hinges[own]] = moving.constants[own], still.constants[own]
        fits = np.flatnonzero(
            (nodes >= source) & (nodes < source + n) & (slopes > 0) & (top.values > 0)
        )
        firsts = fits[np.unique(nodes[fits], return_index=True)[1]]
        terms = self._take_terms(np.isin(np.arange(len(nodes)), firsts))
        clock = Clock(number, np.full(n, np.inf), np.zeros(n), self._capped_by(source, n))
        clock.due[nodes[terms] - source] = ((floors - shifts) / slopes)[terms]
        clock.rates[nodes[terms] - source] = (top.values * slopes)[terms]
        self.offset += float(top.values[terms] @ floors[terms])
        self.own[-1] += clock.rates * np.maximum(-clock.due, 0)
        self.is_needed |= clock.deadlines < 0
        return clock if len(terms) or clock.deadlines.min() < np.inf else None


def _lone_terms(forms: Forms) -> tuple[Array, Array]:
    """Return the node and the coefficient of each form that has one term, and else -1 and 1."""
    places = np.where(forms.lengths == 1, forms.starts[:-1], -1)
    return np.append(forms.nodes, -1)[places], np.append(forms.values, 1.0)[places]


def with_clamps_as_rows(graph: Graph, lists: Lists) -> Graph:
    """Add a row for each clamp on these lists. That of a position goes to the item before."""
    pins = dict(graph.domains.pins).get(lists)
    if pins is None:
        return graph
    is_held, own = graph.domains.sizes[lists.columns] == 1, lists._replace(offset=0)
    is_placed = is_held[own.of(Role.POSITION)] & (lists.n > 1)
    is_held[own.of(Role.PREVIOUS)] |= is_placed & (pins.some_state[own.of(Role.INCLUDED)] > 0)
    is_held[own.of(Role.POSITION)] = False
    places = np.flatnonzero(is_held)
    values, forms = pins.some_state[places], Forms.identity(0, len(places))
    outputs = (np.append(part, np.ones(len(places), part.dtype)) for part in graph.outputs)
    return replace(
        graph,
        forms=Forms.stacked([graph.forms, forms._replace(nodes=lists.offset + places)]),
        outputs=Range(*outputs),
        lower=np.append(graph.lower, values),
        upper=np.append(graph.upper, values),
        tolerances=np.append(graph.tolerances, 0 * values),
    )
