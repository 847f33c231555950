"""What all sweeps share: fetching a block's replicas, and keeping their energies and their best.

A block works on `words`, one for each unit, in which each of its replicas has a bit or lane. The
word after the last unit is clear. Shared memory begins with the energies of the lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from . import block
from .compiling import inlined, pasted
from .packed import Packed, bit_of, row_of, width_of

MOST_SWEEPS = 1024
"""The most sweeps in a launch."""
HEAD_BYTES = 32 * 8
"""The shared memory that the energies take."""

_u32 = np.uint32


class Ledger(NamedTuple):
    """The numbers that travel to the card and back with each launch."""

    temperatures: Array
    rises: Array
    """By how much beta rises before each sweep, for importance weights."""
    lowest: Array
    """The lowest energy at the start, and after each sweep."""
    energies: Array
    works: Array
    """For each replica, the sum of the rises times its energy above the `zero` of the piece."""
    best_energies: Array
    """The lowest energy that each block has had."""


class Chains(NamedTuple):
    states: Packed
    best_states: Packed
    ledger: Ledger


class Piece(NamedTuple):
    """The sweeps of a launch. With none, it works the energies out afresh."""

    sweeps: int
    first: int
    key: np.uint64
    gibbs: bool
    damping: float
    zero: int


@inlined
def _live(chains: Chains, lanes: int) -> Any:
    """Count the block's replicas. The last block may have lanes to spare."""
    return min(_u32(lanes), _u32(chains.states.size - np.int64(block.number()) * lanes))


@pasted
def words_of(spill: Array | None, dtype: Any, itemsize: int) -> Array:
    """Return the block's words: in shared memory, or in `spill` if they are too many."""
    if spill is None:
        return block.shared(dtype)[HEAD_BYTES // itemsize :]
    else:
        return spill[block.number()]


@inlined
def begin(chains: Chains, piece: Piece, lanes: int) -> Any:
    """Fetch the energies, and return the block's best."""
    energies, first = block.shared(np.int64), block.number() * _u32(lanes)
    for lane in range(block.thread(), _u32(lanes), block.threads()):
        is_known = piece.sweeps > 0 and lane < _live(chains, lanes)
        energies[lane] = chains.ledger.energies[first + lane] if is_known else 0
    return chains.ledger.best_energies[block.number()]


@inlined
def unpack(chains: Chains, lanes: int, words: Array) -> None:
    states, live = chains.states, _live(chains, lanes)
    first, width = row_of(states, block.number() * _u32(lanes)), width_of(states)
    rows = states.words[(states.first + np.int64(block.number()) * lanes) * len(first) :]
    for unit in range(block.thread(), _u32(states.n + 1), block.threads()):
        word = _u32(0)
        for lane in range(live if unit < states.n else _u32(0)):
            word = _u32(word | bit_of(rows, _u32(lane * width * _u32(32) + unit)) << _u32(lane))
        words[unit] = word
    block.sync()


@inlined
def _packed(words: Array, lane: Any, column: Any, n: int) -> Any:
    word, first = _u32(0), _u32(column * _u32(32))
    for place in range(min(_u32(32), _u32(n - np.int64(first)))):
        word = _u32(word | (_u32(words[first + place]) >> _u32(lane) & _u32(1)) << _u32(place))
    return word


@inlined
def weigh(chains: Chains, piece: Piece, lanes: int, sweep: int) -> None:
    """Add to the importance weights, before a sweep."""
    ledger, energies = chains.ledger, block.shared(np.int64)
    if ledger.rises[sweep] != 0:
        for lane in range(block.thread(), _live(chains, lanes), block.threads()):
            work = ledger.rises[sweep] * (energies[lane] - piece.zero)
            block.add(ledger.works, block.number() * _u32(lanes) + lane, work)


@inlined
def record(chains: Chains, lanes: int, words: Array, sweeps: int, best: Any) -> Any:
    """Note the lowest energy after so many sweeps, keep its state if it is the block's best, and
    return the best energy."""
    energies, leader = block.shared(np.int64), _u32(0)
    block.sync()
    for lane in range(_live(chains, lanes)):
        leader = _u32(lane) if energies[lane] < energies[leader] else leader
    lowest = energies[leader]
    if block.thread() == 0:
        block.lower(chains.ledger.lowest, sweeps, lowest)
    if lowest < best:
        row = row_of(chains.best_states, block.number())
        for column in range(block.thread(), _u32(len(row)), block.threads()):
            row[column] = _packed(words, leader, column, chains.states.n)
    block.sync()
    return min(lowest, best)


@inlined
def finish(chains: Chains, lanes: int, words: Array, best: Any) -> None:
    """Put the replicas back, with their energies."""
    states, live, first = chains.states, _live(chains, lanes), block.number() * _u32(lanes)
    for place in range(block.thread(), _u32(live * width_of(states)), block.threads()):
        lane, column = _u32(place) % live, _u32(place) // live
        row_of(states, first + lane)[column] = _packed(words, lane, column, states.n)
    for lane in range(block.thread(), live, block.threads()):
        chains.ledger.energies[first + lane] = block.shared(np.int64)[lane]
    if block.thread() == 0:
        chains.ledger.best_energies[block.number()] = best
