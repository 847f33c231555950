"""Which columns of some lists each node of a graph depends on."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.lists import Lists, Role
from ...expression.nodes import Op
from ..subgraph import operands_of

OWNER, POSITION, PREVIOUS, NEXT, _, FIRST, LAST, LENGTH = (1 << role for role in Role)
FOREIGN = 1 << len(Role)
"""The bit for anything else: another variable, a second subject, or a total."""
CARRIED = 2 * FOREIGN
"""The bit for the value that the first clock carries in. Later clocks have the next ones."""
_MOST_CLOCKS = 8


class Support(NamedTuple):
    """For some nodes or forms: the one item or list that each is about, or -1, and its bits.

    A value with a clock's bit is max(t + a, b) of what that carries, or else it is foreign.
    """

    subjects: Array
    bits: Array

    def of(self, forms: Forms) -> "Support":
        owners = np.repeat(np.arange(forms.size), forms.lengths)
        subjects, bits = self.subjects[forms.nodes], self.bits[forms.nodes]
        found = Support(np.full(forms.size, -1), np.zeros(forms.size, np.int64))
        np.maximum.at(found.subjects, owners, subjects)
        is_foreign = (subjects >= 0) & (subjects != found.subjects[owners])
        is_foreign |= (bits >= CARRIED) & (forms.values != 1)
        np.bitwise_or.at(found.bits, owners, bits | FOREIGN * is_foreign)
        found.bits[forms.totals(bits >= CARRIED) > 1] |= FOREIGN
        return found


def within(bits: Array, allowed: int) -> Array:
    return (bits & ~allowed) == 0


def loops_of(graph: Graph, lists: Lists) -> list[int]:
    """Return the numbers of the groups that accumulate along these lists."""
    loops = [k for k, group in enumerate(graph.groups) if group.source > group.target]
    senders, _ = operands_of(graph, np.array([graph.groups[k].target for k in loops], np.int64))
    own = senders.nodes == lists.of(Role.PREVIOUS).start
    return np.array(loops, np.int64)[own][:_MOST_CLOCKS].tolist()


def support_of(graph: Graph, lists: Lists) -> Support:
    size, n = len(graph.node_lower), lists.n
    found = Support(np.full(size, -1), np.full(size, FOREIGN))
    for role in Role:
        found.subjects[lists.of(role)] = np.arange(lists.widths[role]) + n * (role >= Role.FIRST)
        found.bits[lists.of(role)] = (1 << role) * (role != Role.INCLUDED)
    carried = np.full(len(graph.groups), FOREIGN)
    loops = loops_of(graph, lists)
    carried[loops] = CARRIED << np.arange(len(loops))
    for level in range(len(graph.levels) - 1):
        for op, steps in graph.alike(level):
            if op >= Op.SEND and op != Op.RECEIVE:
                continue
            sides = operands_of(graph, graph.n + steps)
            a, b = map(found.of, sides)
            bits = a.bits | b.bits
            is_foreign = (a.subjects != b.subjects) & (np.minimum(a.subjects, b.subjects) >= 0)
            if op == Op.PRODUCT:  # A switch keeps the shape of a clock.
                is_a, is_b = (_is_switch(graph, side) for side in sides)
                is_foreign |= (a.bits >= CARRIED) & ~(is_b & (b.bits < CARRIED))
                is_foreign |= (b.bits >= CARRIED) & ~(is_a & (a.bits < CARRIED))
            elif op != Op.MAXIMUM:
                is_foreign |= bits >= CARRIED
            if op == Op.RECEIVE:
                bits |= carried[graph.params[steps].astype(np.intp)]
            found.subjects[graph.n + steps] = np.maximum(a.subjects, b.subjects)
            found.bits[graph.n + steps] = bits | FOREIGN * is_foreign
    return found


def _is_switch(graph: Graph, forms: Forms) -> Array:
    """Tell whether each form is a comparison, a bit of the lists, or one less either."""
    is_bit = np.append(graph.node_upper[: graph.n] == 1, np.isin(graph.ops, (Op.EQUAL, Op.AT_MOST)))
    is_bare = (forms.lengths == 1) & (forms.totals(is_bit[forms.nodes]) == 1)
    slopes = forms.totals(forms.values)
    return is_bare & (np.abs(slopes) == 1) & (forms.constants == (slopes < 0))
