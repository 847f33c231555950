"""Row-weighting local search for set covering (Gao, Yao, Weise and Li, 2015), which on rows of
two is the vertex-cover search NuMVC (Cai, Su, Luo and Sattar, 2013).

The chosen columns always cost less than the best cover. Rows that stay uncovered gain weight.
"""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.sets import add, clear, remove, size_of
from ...jit.simd.random import draw, scalar_seed
from ...jit.simd.vectors import (
    below,
    convert,
    load,
    lowest_bit,
    select,
    smallest,
    splat,
    store,
    view,
)
from ...jit.spans import rows_at
from ...replicas.kernels.chains import Chains, keep_if_best

CLOCK, DROPPING, WEIGHT, NEWEST, SECOND_NEWEST = range(5)
# Weights are halved at this total, so that no score overflows.
_MOST_WEIGHT = 2**29
# A vector scan of all columns beats a look at the chosen ones unless it has this many times more.
_SCAN_RATIO = 24
# Past this many columns, the cheapest to drop is taken from a sample.
_MOST_SCANNED, _SAMPLE = 2**15, 96
_FAR = np.float32(3e38)


class Cover(NamedTuple):
    """The rows of each column and the columns of each row. Costs are above zero.

    Rows of two columns come first, and need no tally: the other column is all that they affect.
    A column has them up to its entry in `splits`.
    """

    column_starts: Array
    column_rows: Array
    row_starts: Array
    row_columns: Array
    splits: Array
    partners: Array
    """The other column, for each entry of `column_rows` that is a row of two columns."""
    places: Array
    """The place in `column_rows` of each entry of `row_columns` that is in a pair."""
    costs: Array
    rates: Array
    """One over each cost, as float32."""


class Covers(NamedTuple):
    """The state of one search, or of all with a row for each."""

    tallies: Array
    """Each row's tally: 2^32 times its count of chosen columns, plus the XOR of their numbers."""
    weights: Array
    copies: Array
    """The weights of pairs, in the order of `column_rows`, where a flip finds them in a row."""
    scores: Array
    """The weight that a column would cover if chosen, or uncover if dropped."""
    prices: Array
    """The rate of a column that may be dropped, and otherwise zero."""
    stamps: Array
    allowed: Array
    """Whether a row of the column has changed since it was dropped."""
    chosen: Array
    uncovered: Array
    counters: Array


@inlined
def _mark(own: Covers, row: Any, is_covered: bool) -> None:
    if is_covered:
        remove(own.uncovered, row)
    else:
        add(own.uncovered, row)


@inlined
def _toggle(cover: Cover, own: Covers, state: Array, column: Any) -> Any:
    """Choose a column or drop it, and return the work done."""
    tallies, weights, scores, column = own.tallies, own.weights, own.scores, np.uint64(column)
    adding = state[column] == 0
    sign = 1 if adding else -1
    first, end = cover.column_starts[column], cover.column_starts[column + np.uint64(1)]
    work, score, step, mark = np.int64(end - first), scores[column], sign << 32, np.int64(column)
    for k in range(np.uint64(first), np.uint64(cover.splits[column])):
        partner = cover.partners[k]
        scores[partner] -= sign * own.copies[k]
        if not state[partner]:
            own.allowed[partner] = True
            _mark(own, cover.column_rows[k], adding)
    for k in range(np.uint64(cover.splits[column]), np.uint64(end)):
        row = cover.column_rows[k]
        before = tallies[row]
        after = tallies[row] = (before ^ mark) + step
        others = min(before, after)
        if others >> 32 == 1:
            scores[np.uint32(others)] -= sign * weights[row]
        elif others == 0:
            members = cover.row_starts[row], cover.row_starts[row + np.uint32(1)]
            for entry in range(np.uint64(members[0]), np.uint64(members[1])):
                scores[cover.row_columns[entry]] -= sign * weights[row]
                own.allowed[cover.row_columns[entry]] = True
            work += np.int64(members[1] - members[0])
            _mark(own, row, adding)
    if adding:
        add(own.chosen, column)
    else:
        remove(own.chosen, column)
    own.counters[CLOCK] += 1
    state[column], scores[column], own.allowed[column] = adding, score, False
    own.stamps[column], own.prices[column] = own.counters[CLOCK], cover.rates[column] * adding
    return work


@inlined
def _recount(cover: Cover, own: Covers, state: Array) -> None:
    """Work out all that follows from the state, with the weights halved."""
    clear(own.chosen)
    clear(own.uncovered)
    own.counters[WEIGHT], own.counters[CLOCK] = 0, 1
    for column in range(len(cover.costs)):
        own.scores[column], own.stamps[column], own.allowed[column] = 0, 0, True
        own.prices[column] = cover.rates[column] * state[column]
        if state[column]:
            add(own.chosen, column)
    for row in range(len(own.tallies)):
        weight = own.weights[row] // 2 + 1
        _set_weight(cover, own, row, weight)
        own.counters[WEIGHT] += weight - 1
        tally = np.int64(0)
        for entry in range(cover.row_starts[row], cover.row_starts[row + 1]):
            if state[cover.row_columns[entry]]:
                tally = (tally ^ np.int64(cover.row_columns[entry])) + (1 << 32)
        own.tallies[row] = tally
        if tally == 0:
            add(own.uncovered, row)
            _weigh(cover, own, row, weight)
        elif tally >> 32 == 1:
            own.scores[np.uint32(tally)] += weight


@inlined
def _set_weight(cover: Cover, own: Covers, row: Any, weight: Any) -> None:
    own.weights[row] = weight
    if 2 * row < len(cover.places):
        own.copies[cover.places[2 * row]] = own.copies[cover.places[2 * row + 1]] = weight


@inlined
def _weigh(cover: Cover, own: Covers, row: Any, weight: Any) -> Any:
    for entry in range(np.uint64(cover.row_starts[row]), np.uint64(cover.row_starts[row + 1])):
        own.scores[cover.row_columns[entry]] += weight
    return np.int64(cover.row_starts[row + 1] - cover.row_starts[row])


@inlined
def _least_useful(own: Covers, seed: Any, spare: Array) -> tuple[Any, int]:
    """Return the oldest chosen column that loses least for its cost, or -1; and the work done."""
    count, n = size_of(own.chosen), len(own.scores)
    if n <= min(_SCAN_RATIO * count, _MOST_SCANNED):
        least, oldest = splat(_FAR, np.float32, LANES), splat(0, np.int32, LANES)
        blocks = splat(-1, np.int32, LANES)
        for first in range(0, n, LANES):
            prices, stamps = load(own.prices, first, LANES), load(own.stamps, first, LANES)
            losses = convert(load(own.scores, first, LANES), np.float32) * prices
            better = below(losses, least) | (~below(least, losses) & below(stamps, oldest))
            better &= below(0, prices)
            least, oldest = select(better, losses, least), select(better, stamps, oldest)
            blocks = select(better, first, blocks)
        oldest = select(below(smallest(least), least), 2**31 - 1, oldest)
        lane = lowest_bit(~below(smallest(oldest), oldest))
        store(spare, 0, view(blocks, np.uint32))
        block = np.int64(np.int32(spare[lane]))
        return block + np.int64(lane) * (block >= 0), n // 8
    found, lowest, tries = np.int64(-1), _FAR, count if count < 8 * _SAMPLE else _SAMPLE
    for k in range(tries):
        seed, pick = draw(seed, count)
        column = own.chosen[0, k if tries == count else pick]
        loss = np.float32(own.scores[column]) * own.prices[column]
        if (
            loss <= lowest
            and own.prices[column]
            and (loss < lowest or own.stamps[column] < own.stamps[found])
        ):
            found, lowest = np.int64(column), loss
    return found, tries


@inlined
def _most_useful(cover: Cover, own: Covers, row: Any) -> Any:
    """Return the row's oldest column that gains most for its cost, preferring an allowed one."""
    found, highest = np.int64(0), -1.0
    for entry in range(np.uint64(cover.row_starts[row]), np.uint64(cover.row_starts[row + 1])):
        column = cover.row_columns[entry]
        gain = np.float32(own.scores[column]) * cover.rates[column] * own.allowed[column]
        if gain > highest or (gain == highest and own.stamps[column] < own.stamps[found]):
            found, highest = np.int64(column), gain
    return found


@Kernel
def search_covers(cover: Cover, effort: int, chains: Chains, covers: Covers, piece: Any) -> None:
    """Search for covers. A step visits about `effort` entries, but the first goes on until it has a
    cover. The newest two columns may not be dropped."""
    sweeps, lowest, spare = piece.sweeps, piece.lowest, piece.scratch.picks
    for number in range(piece.first, piece.end):
        own = rows_at(covers, number)
        state, cost, counters = chains.states[number], chains.energies[number, 0], own.counters
        for step in range(len(sweeps.temperatures)):
            seed, work = scalar_seed(sweeps.key, number, sweeps.first + step), 0
            if not 0 < counters[CLOCK] < 2**30 or counters[WEIGHT] > _MOST_WEIGHT:
                _recount(cover, own, state)
            while work < effort or chains.best_energies[number] >= 2**62:
                is_cover = size_of(own.uncovered) == 0
                if is_cover:
                    keep_if_best(chains, number, cost)
                if (counters[DROPPING] and chains.best_energies[number] < 2**62) or is_cover:
                    for recent in range(NEWEST, SECOND_NEWEST + 1):
                        own.prices[counters[recent]] *= is_cover or size_of(own.chosen) < 4
                    column, looked = _least_useful(own, seed, spare)
                    for recent in range(NEWEST, SECOND_NEWEST + 1):
                        newest = counters[recent]
                        own.prices[newest] = cover.rates[newest] * state[newest]
                    work += looked + 1
                    # A cover's last drop only makes it cheaper than the best, so another follows.
                    counters[DROPPING] = is_cover
                else:
                    seed, pick = draw(seed, size_of(own.uncovered))
                    column = _most_useful(cover, own, own.uncovered[0, pick])
                    work += 16
                    if cost + cover.costs[column] >= chains.best_energies[number]:
                        counters[DROPPING], column = True, -1
                    else:
                        counters[SECOND_NEWEST], counters[NEWEST] = counters[NEWEST], column
                if column < 0:
                    continue
                cost += cover.costs[column] * (1 - 2 * state[column])
                work += _toggle(cover, own, state, column)
                if state[column] and chains.best_energies[number] < 2**62:
                    for k in range(size_of(own.uncovered)):
                        row = own.uncovered[0, k]
                        _set_weight(cover, own, row, own.weights[row] + 1)
                        work += _weigh(cover, own, row, 1)
                    counters[WEIGHT] += size_of(own.uncovered)
            lowest[step] = min(lowest[step], chains.best_energies[number])
        chains.energies[number, 0] = cost
