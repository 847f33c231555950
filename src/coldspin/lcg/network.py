"""The arrays that solvers start from, made of what an encoder has gathered."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..expression.forms import Forms, owners_of, starts_of
from .encoder import Encoder, whole
from .kernels.clauses import HEADER, LENGTH
from .kernels.literals import FALSE, TRUE, fails, holds, negation, packed, side_of
from .kernels.trail import Network


class Start(NamedTuple):
    """The shared network, and the first content of the arrays that each solver changes."""

    network: Network
    bounds: Array
    constraints: Array
    globals: Array
    clauses: Array
    watch_counts: Array


def start_of(encoder: Encoder) -> Start:
    encoder.link_tests()
    bounds = encoder.bounds[: 2 * encoder.count].copy()
    rows, spans, slacks, conditions = _rows(encoder)
    count, owners = rows.size, owners_of(rows.lengths)
    terms = np.column_stack([rows.nodes, whole(rows.values), spans])[np.lexsort((-spans, owners))]
    none = np.empty(0, np.int64)
    data, lengths = map(np.concatenate, zip((none, none), *encoder.globals, strict=True))
    wakers = np.concatenate([none.reshape(0, 3), *encoder.wakers]) + np.array([0, count, 0])
    limits, is_pair = -whole(rows.constants), (rows.lengths == 2) & (rows.totals(rows.values) == 2)
    # A row is listed under the side of each term, and that of its condition.
    sides, numbers = (
        np.append(terms[:, 0], side_of(conditions)),
        np.append(owners, np.arange(count)),
    )
    uses, own = (
        np.column_stack([numbers, np.append(terms[:, 1], 0 * limits)]),
        numbers[is_pair[numbers]],
    )
    firsts = rows.starts[own]
    pairs = np.column_stack(
        [conditions[own], own, terms[firsts, 0], terms[firsts + 1, 0], limits[own]]
    )
    constraints = np.tile([0, 1, TRUE, 1], (count + len(lengths), 1))
    constraints[:count, :3] = np.column_stack([slacks, terms[rows.starts[:-1], 2], conditions])
    clauses, watched = _clauses(encoder)

    def by_side(sides: Array, entries: Array) -> tuple[Array, Array]:
        live = np.flatnonzero(bounds[sides] + bounds[sides ^ 1] < 0)
        starts = starts_of(np.bincount(sides[live], minlength=len(bounds)))
        return starts, entries[live[sides[live].argsort(kind="stable")]]

    network = Network(
        *by_side(sides[~is_pair[numbers]], uses[~is_pair[numbers]]),
        *by_side(sides[is_pair[numbers]], pairs),
        *by_side(wakers[:, 0], wakers[:, 1:]),
        rows.starts,
        terms,
        limits,
        starts_of(lengths),
        len(clauses),
    )
    counts = np.bincount(side_of(watched) ^ 1, minlength=len(bounds))
    return Start(network, bounds, constraints, data, clauses, counts)


def _rows(encoder: Encoder) -> tuple[Forms, Array, Array, Array]:
    """Return the rows over sides, with their spans, slacks and conditions. Those that say no more
    than clauses would are handed back as such."""
    forms, bounds = Forms.stacked([each for each, _ in encoder.rows]), encoder.bounds
    forms, conditions = (
        encoder.expanded(forms, 2 * forms.nodes),
        np.concatenate([c for _, c in encoder.rows]),
    )
    rows = forms._replace(nodes=2 * forms.nodes + (forms.values < 0), values=np.abs(forms.values))
    sides, weights, owners = (
        rows.nodes,
        whole(rows.values),
        owners_of(rows.lengths),
    )
    low, high = bounds[sides], -bounds[sides ^ 1]
    spans = weights * (high - low)
    slacks = -whole(rows.constants + rows.totals(weights * low))
    excess = whole(rows.totals(spans)) - slacks
    is_live = (excess > 0) & ~fails(bounds, conditions)
    encoder.clause(negation(conditions[is_live & (slacks < 0)]))
    is_live &= slacks >= 0
    # Each term is bounded by itself if it is alone, or if none has room to rise.
    is_split = is_live & ((rows.lengths == 1) | (rows.totals(weights <= slacks[owners]) == 0))
    own = is_split[owners]
    most = low[own] + slacks[owners[own]] // weights[own]
    encoder.clause(negation(conditions[owners[own]]), packed(sides[own] ^ 1, -most))
    # In a clause, one step down by any term is enough.
    is_clause = is_live & ~is_split & (rows.totals(weights < excess[owners]) == 0)
    own, numbers = is_clause[owners], np.cumsum(is_clause) - 1
    encoder.support(
        conditions[is_clause], numbers[owners[own]], packed(sides[own] ^ 1, 1 - high[own])
    )
    is_live &= ~is_split & ~is_clause
    return (
        rows.taken(np.flatnonzero(is_live)),
        spans[is_live[owners]],
        slacks[is_live],
        conditions[is_live],
    )


def _clauses(encoder: Encoder) -> tuple[Array, Array]:
    """Return the clauses that do not hold yet, end to end, and the literals to watch."""
    literals, lengths = map(np.concatenate, zip(*encoder.clauses, strict=True))
    owners = owners_of(lengths)
    is_open = np.bincount(owners[holds(encoder.bounds, literals)], minlength=len(lengths)) == 0
    is_kept = is_open[owners] & ~fails(encoder.bounds, literals)
    literals, lengths = (
        literals[is_kept],
        np.bincount(owners[is_kept], minlength=len(lengths))[is_open],
    )
    if not lengths.all():
        literals, lengths = np.array([FALSE]), np.ones(1, np.int64)
    starts, firsts = starts_of(HEADER + lengths), starts_of(lengths)[:-1]
    clauses = np.zeros(starts[-1], np.int64)
    clauses[starts[:-1] + LENGTH] = lengths
    clauses[np.arange(len(literals)) + np.repeat(starts[:-1] + HEADER - firsts, lengths)] = literals
    return clauses, literals[firsts[lengths > 1, None] + np.arange(2)].ravel()
