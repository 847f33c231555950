"""The tables by which a search prices an item's place in its list without the graph."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.lists import Lists, Role
from ...expression.nodes import Op
from ..instance import Instance
from ..subgraph import ops_of, subgraph
from ..views import cached_view, without
from .parts import TABLES, Parts, Terms, with_clamps_as_rows
from .probes import Steps, Table, alike, kinds_of
from .support import NEXT, OWNER, PREVIOUS, within


class Settings:
    # The most entries that the tables of several kinds of list may have together.
    most_entries = 2**24
    neighbours = 100
    # What a unit of waiting counts for against one of lateness, when items are matched in time
    # (Vidal et al., 2013).
    waiting = 0.2


class Guide(NamedTuple):
    """Node i is an item, and node n + k is both ends of list k. Lists that cost the same share a
    home. The tables go by `sites`, which are the items in another order and then the homes.

    `arcs` is [layer, from, to], and `into` is its transpose. If `hint` is above 0, it is a short
    arc, and the arcs are no part of the energy. `steps` is [clock, layer, to, from, a or b], and
    `windows` is [clock, item, due or rate or deadline]. A cost of `barred` is a broken row.
    """

    sites: Array
    layers: Array
    arcs: Array
    into: Array
    own: Array
    absent: Array
    lengths: Array
    demands: Array
    capacities: Array
    steps: Array
    windows: Array
    neighbours: Array
    mates: Array
    """For each item: the next in a ring of those that share a list, and one that must come
    before it and one after, or -1."""
    offset: float
    barred: float
    hint: float
    lists: Lists


class Routing(NamedTuple):
    """A guide for each of the sequences. The last has terms, and the energy is that and `rest`."""

    guides: tuple[Guide, ...]
    rest: Graph


@cached_view
def routing_of(instance: Instance) -> Routing:
    graph = instance.graph
    assert graph is not None
    guides, ordered = [], sorted(graph.domains.lists, key=lambda lists: lists.n)
    for lists in ordered:
        stated, takes = with_clamps_as_rows(graph, lists), lists is ordered[-1]
        parts = Parts(stated, lists, takes)
        if (guide := _guide(parts)) is None:
            guide = _guide(parts := Parts(stated, lists, takes, owned_links=False))
        assert guide is not None
        guides.append(guide)
    return Routing(tuple(guides), subgraph(without(stated, parts.taken))[0])


def _guide(parts: Parts) -> Guide | None:
    """Return None if the tables would be too large."""
    graph, (_, n, count, optional) = parts.graph, parts.lists
    barred = min(4 * float(graph.outputs.size[0]) + 1, 1e15)
    own, before, after, first, last, length = (Table(parts, k, barred) for k in range(len(TABLES)))
    stated = len(graph.rows) - np.count_nonzero(graph.domains.sizes[parts.lists.columns] == 1)
    links = before, after, first, last
    is_hint = not any(table.has_terms or (table.rows < stated).any() for table in links)
    if is_hint:
        parts.terms = Terms(*map(np.append, parts.terms, _hints(parts)))
        before, after = Table(parts, 1, barred), Table(parts, 2, barred)
    clocks, items, owners = [Steps(parts, c) for c in parts.clocks], np.arange(n), np.arange(count)
    examples, kinds = kinds_of(parts, [before.forms, after.forms, *(c.forms for c in clocks)])
    if len(examples) > 1 and len(examples) * n**2 > Settings.most_entries:
        return None
    inner = [before(k, items) + after(k, items).T for k in examples]
    times = [[clock.inner(k) for clock in clocks] for k in examples]
    kept, layers = np.zeros((2, 1), np.int64)
    if len(examples) > 1:
        kept, layers = alike(np.append(*pair) for pair in zip(inner, times, strict=True))
    layers = layers[kinds]
    firsts, lasts, lengths = (table(0, np.arange(n + 1)).T for table in (first, last, length))
    empty = firsts[:, n] + lasts[:, n]
    out, back = firsts[:, :n] + before(owners, n), lasts[:, :n] + after(owners, n)
    costs, begins = own(owners, 0) + parts.own[:-1], [clock.first(owners) for clock in clocks]
    founders, homes = alike(np.column_stack([layers, empty, out, back, costs, lengths, *begins]))
    size = n + len(founders)
    arcs, steps = np.zeros((len(kept), size, size)), np.zeros((len(clocks), len(kept), size, n, 2))
    for layer, kind in enumerate(kept):
        arcs[layer, :n, :n] = inner[kind]
        for number, (table, begin) in enumerate(zip(times[kind], begins, strict=True)):
            steps[number, layer, :n], steps[number, layer, n:] = table, begin[founders, :, None]
    del inner, times
    arcs[:, n:, :n], arcs[:, :n, n:] = out[founders], back[founders].T
    arcs[:, n:, n:] = empty[founders]
    absent = np.full(n, np.inf)
    if optional:
        gone = np.array([count])
        absent = parts.own[-1] + barred * parts.is_needed + own(gone, 0)[0]
        loops = before(gone, 0)[0] + after(gone, 0)[0]
        absent += barred * np.rint(loops / barred) if is_hint else loops
    windows = np.array([clock[1:] for clock in parts.clocks]).reshape(-1, 3, n).transpose(0, 2, 1)
    neighbours = _neighbours(arcs[0, :n, :n], steps[:, 0, :n], windows)
    short = np.abs(arcs[0, items[:, None], neighbours[:, 1:4]])
    short = short[(short > 0) & (short < barred / 2)]
    order = np.append(_clustered(arcs[0], items), np.arange(n, size))
    arcs = arcs[:, order].take(order, 2)
    steps = steps[:, :, order].swapaxes(2, 3).take(order[:n], 2)
    transposed = arcs.transpose(0, 2, 1)
    return Guide(
        sites=np.append(order[:n].argsort(), n + homes).astype(np.uint32),
        layers=layers.astype(np.uint32),
        arcs=arcs,
        into=arcs if np.array_equal(arcs, transposed) else transposed.copy(),
        own=costs[founders],
        absent=absent,
        lengths=lengths[founders],
        demands=np.reshape(parts.demands, (-1, n)).T.copy(),
        capacities=np.reshape(parts.capacities, (-1, count)).T.copy(),
        steps=steps,
        windows=windows.copy(),
        neighbours=neighbours.astype(np.uint32),
        mates=_mates(graph, parts.lists),
        offset=parts.offset,
        barred=barred,
        hint=is_hint * (float(np.median(short)) if len(short) else 1.0),
        lists=parts.lists,
    )


def _clustered(arcs: Array, items: Array) -> Array:
    """Order items so that close ones share cache lines, by halving them between far ones."""
    if len(items) <= 8:
        return items
    one = items[arcs[items[0], items].argmax()]
    other = items[arcs[one, items].argmax()]
    halves = np.array_split(items[np.argsort(arcs[one, items] - arcs[other, items])], 2)
    return np.concatenate([_clustered(arcs, half) for half in halves])


def _hints(parts: Parts) -> Terms:
    """Take what is looked up by neighbours for distances, wherever in the graph it goes."""
    subjects, bits = parts.support
    is_link = (within(bits, OWNER | PREVIOUS) | within(bits, OWNER | NEXT)) & (bits > OWNER)
    nodes = np.flatnonzero(is_link & (ops_of(parts.graph) == Op.LOOKUP))
    return Terms(nodes, np.ones(len(nodes)), subjects[nodes], 0 * nodes)


def _neighbours(arcs: Array, steps: Array, windows: Array) -> Array:
    """List each item and then those that would go best beside it, in space and in time."""
    n, generator = len(arcs), np.random.default_rng(0)
    width, found = min(n, Settings.neighbours), []
    typical = np.median(np.abs(arcs[:: n // 100 + 1])) or 1.0

    def apart(i: Array | slice, j: Array | slice) -> Array:
        gaps = arcs[i][:, j].copy()
        for step, (due, _, deadline) in zip(steps, windows.transpose(0, 2, 1), strict=True):
            ready, late = step[:: n // 100 + 1, :, 1].min(axis=0), np.minimum(due, deadline)
            trip, usual = step[i][:, j, 0], np.median(np.abs(step[:: n // 100 + 1, :, 0])) or 1.0
            waits = np.maximum(ready[j] - trip - np.maximum(late, ready)[i, None], 0)
            lateness = np.maximum(ready[i, None] + trip - np.maximum(late, ready)[j], 0)
            gaps += (Settings.waiting * waits + lateness) * (typical / usual)
        return gaps

    for first in range(0, n, 512):
        some, every = slice(first, first + 512), slice(None)
        gaps = np.minimum(apart(some, every), apart(every, some).T)
        gaps += 1e-9 * typical * generator.random(gaps.shape)  # Ties would all go to the first.
        np.fill_diagonal(gaps[:, first:], -np.inf)
        near = np.argpartition(gaps, width - 1, axis=1)[:, :width]
        found.append(np.take_along_axis(near, np.take_along_axis(gaps, near, 1).argsort(), 1))
    return np.concatenate(found)


def _mates(graph: Graph, lists: Lists) -> Array:
    """Find the rows that keep two items in one list, and those that order such a pair."""
    n, rows = lists.n, graph.forms.taken(graph.rows)
    numbers = np.flatnonzero((rows.lengths == 2) & (rows.totals(rows.values) == 0))
    pairs: Forms = rows.taken(numbers)
    (a, b), slopes = pairs.nodes.reshape(-1, 2).T, pairs.values[::2]
    ends = (np.array([graph.lower[numbers], graph.upper[numbers]]) - pairs.constants) / slopes
    least, most = np.sort(ends, axis=0)
    mates, rings = np.full((n, 3), -1), np.arange(n)
    mates[:, 0] = rings

    def among(first: int, wanted: Array) -> list[tuple[int, int]]:
        own = wanted & (np.minimum(a, b) >= first) & (np.maximum(a, b) < first + n)
        return list(zip((a[own] - first).tolist(), (b[own] - first).tolist(), strict=True))

    for i, j in among(lists.of(Role.OWNER).start, (least == 0) & (most == 0)):
        if rings[i] != rings[j]:
            mates[[i, j], 0], rings[rings == rings[i]] = mates[[j, i], 0], rings[j]
    loops = (g.source for g in graph.groups if g.source > g.target)
    for first in lists.of(Role.POSITION).start, *loops:
        for i, j in among(first, most <= 0) + [pair[::-1] for pair in among(first, least >= 0)]:
            if rings[i] == rings[j]:
                mates[i, 2], mates[j, 1] = j, i
    return mates
