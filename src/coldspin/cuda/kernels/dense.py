"""Sweeps of a dense network. A block holds one replica, and keeps its fields up to date.

The threads decide a tile of units at once. Each then corrects its field for the flips before it in
the tile, and decides again, until none changes its mind. That is the result of deciding in turn.
"""

from typing import Any, NamedTuple

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import Array
from . import block
from .chains import HEAD_BYTES, Chains, Piece, begin, finish, record, weigh
from .compiling import inlined, kernel
from .packed import add_up, bit_of, row_of
from .rules import Particles, Tilting, heat_of, limit_of, move

THREADS = 512
RING = 2 * THREADS
"""The length of the log of flips: some threads write one round while others read the last."""
SHARED_BYTES = HEAD_BYTES + 4 * RING

_u32, _u64 = np.uint32, np.uint64
# So many rows are loaded at once, as each takes hundreds of cycles to come.
_UNROLLED = 8
# In shared memory, as uint32. The count of logged flips comes after the replica's energy.
_LOGGED, _LOG = 2, HEAD_BYTES // 4


class Matrix(NamedTuple):
    """The weights over `step`, as signed digits in 64-bit words, so that one sum adds them all.

    A word has 2^`shift` digits. `middles` has the top bit of each, which makes them unsigned. Up to
    `batch` rows can be added before a digit overflows.
    """

    words: Array
    biases: Array
    step: int
    shift: int
    middles: np.uint64
    batch: int


class Known(NamedTuple):
    """The bits that each replica had last, and its fields as [replica, digit, word]."""

    bits: Array
    fields: Array


@kernel(THREADS)
def fill_matrix(rows: Rows, matrix: Matrix) -> None:
    for unit in range(block.number(), _u32(len(matrix.words)), block.count()):
        row, digits = matrix.words[unit], (1 << matrix.shift) - 1
        for column in range(block.thread(), _u32(len(row)), block.threads()):
            row[column] = 0
        block.sync()
        first, end = _u32(rows.starts[unit] + block.thread()), rows.starts[unit + _u32(1)]
        for k in range(first, end, block.threads()):
            other, weight = np.int64(rows.neighbours[k]), np.int64(rows.weights[k]) // matrix.step
            digit = weight << (other & digits) * (64 >> matrix.shift)
            block.add(row, other >> matrix.shift, _u64(digit))


@kernel(THREADS)
def clear_replicas(matrix: Matrix, known: Known) -> None:
    replica, n = block.number(), len(matrix.biases)
    for unit in range(np.int64(block.thread()), n, np.int64(block.threads())):
        known.bits[replica, unit] = 0
        digit, column = unit & (1 << matrix.shift) - 1, unit >> matrix.shift
        known.fields[replica, digit, column] = matrix.biases[unit]


@inlined
def _log(unit: Any, bit: Any, is_flipped: Any, first: Any) -> Any:
    """Log the flips of all threads, each as its unit and new bit, and return the log's end."""
    memory = block.shared(np.uint32)
    if is_flipped:
        place = _u32(block.add(memory, _LOGGED, _u32(1))) % _u32(RING)
        memory[_u32(_LOG) + place] = unit + unit + bit
    return _u32(first + block.sync_and_count(is_flipped))


@inlined
def _summed(matrix: Matrix, column: Any, first: Any, count: Any, below: Any) -> Any:
    """Return the unsigned digits of what some logged flips add, if their units are `below`."""
    memory, total, done = block.shared(np.uint32), matrix.middles, _u32(0)
    while done < count:
        for k in range(_UNROLLED):
            flip = memory[_u32(_LOG) + _u32(first + done + _u32(k)) % _u32(RING)]
            unit, word = _u32(flip >> _u32(1)), _u64(0)
            if _u32(done + _u32(k)) < count and unit < below:
                word = matrix.words[unit, column]
            total = total + word if flip & _u32(1) else total - word
        done = _u32(done + _u32(_UNROLLED))
    return total


@inlined
def _digit(matrix: Matrix, total: Any, digit: Any) -> Any:
    width = _u64(64 >> matrix.shift)
    top = (total ^ matrix.middles) << (_u64(64) - width - _u64(digit) * width)
    return (np.int64(top) >> np.int64(_u64(64) - width)) * matrix.step


@inlined
def _add_rows(matrix: Matrix, fields: Array, first: Any, end: Any) -> None:
    n, at = _u32(len(matrix.biases)), _u32(first)
    while at != end:
        some, column = min(_u32(end - at), _u32(matrix.batch)), block.thread()
        while column < _u32(fields.shape[1]):
            total = _summed(matrix, column, at, some, n)
            for digit in range(_u32(fields.shape[0])):
                block.add(fields[digit], column, fields.dtype.type(_digit(matrix, total, digit)))
            column = _u32(column + block.threads())
        at = _u32(at + some)
    block.sync()


@inlined
def _place(matrix: Matrix, unit: Any) -> tuple[Any, Any]:
    return _u32(unit & _u32((1 << matrix.shift) - 1)), _u32(unit >> _u32(matrix.shift))


@inlined
def _settle(matrix: Matrix, unit: Any, bit: Any, field: Any, limit: Any, end: Any) -> Any:
    """Decide a tile. Return whether this thread flips, its field then, and the log's end."""
    (digit, column), flips = _place(matrix, unit), False
    while True:
        wanted, first = np.float32(-field if bit else field) < limit, end
        end = _log(unit, _u32(bit ^ _u32(wanted)), wanted != flips, first)
        flips = wanted
        if first == end:
            return flips, field, end
        while first != end:
            some = min(_u32(end - first), _u32(matrix.batch))
            field += _digit(matrix, _summed(matrix, column, first, some, unit), digit)
            first = _u32(first + some)


@inlined
def _score(matrix: Matrix, bits: Array, fields: Array) -> None:
    """Work the energy out. Twice that is the sum of bias and field over the set bits."""
    energies, twice = block.shared(np.int64), np.int64(0)
    for unit in range(block.thread(), _u32(len(bits)), block.threads()):
        if bits[unit]:
            twice += np.int64(fields[_place(matrix, unit)]) + np.int64(matrix.biases[unit])
    add_up(energies, 0, twice)
    block.sync()
    if block.thread() == 0:
        energies[0] >>= 1


@kernel(THREADS)
def sweep_dense(
    matrix: Matrix,
    known: Known,
    chains: Chains,
    piece: Piece,
    particles: Particles | None,
    tilting: Tilting | None,
) -> None:
    bits, fields = known.bits[block.number()], known.fields[block.number()]
    n, row, end = _u32(chains.states.n), row_of(chains.states, block.number()), _u32(0)
    best, energies = begin(chains, piece, 1), block.shared(np.int64)
    block.shared(np.uint32)[_LOGGED] = 0
    block.sync()
    # Selection and crossover change only the states. The fields catch up by flips.
    for tile in range(_u32(0), n, block.threads()):
        unit, first = min(_u32(tile + block.thread()), _u32(n - _u32(1))), end
        differs = tile + block.thread() < n and bit_of(row, unit) != bits[unit]
        end = _log(unit, bit_of(row, unit), differs, first)
        if differs:
            bits[unit] = bit_of(row, unit)
        _add_rows(matrix, fields, first, end)
    if piece.sweeps == 0:
        _score(matrix, bits, fields)
        best = record(chains, 1, bits, 0, best)
    for sweep in range(piece.sweeps):
        weigh(chains, piece, 1, sweep)
        heat, change = heat_of(chains, piece, sweep), np.int64(0)
        for tile in range(_u32(0), n, block.threads()):
            unit, is_live = (
                min(_u32(tile + block.thread()), _u32(n - _u32(1))),
                tile + block.thread() < n,
            )
            bit, field, first = _u32(bits[unit]), np.int64(fields[_place(matrix, unit)]), end
            limit = np.float32(-1e30)
            if is_live:
                limit = limit_of(heat, particles, tilting, 1, 0, unit, bit)
            flips, field, end = _settle(matrix, unit, bit, field, limit, end)
            if is_live:
                move(heat, particles, 0, unit, field)
            if flips:
                bits[unit], change = bit ^ _u32(1), change + (-field if bit else field)
            if end != first:
                first, end = end, _log(unit, _u32(bit ^ _u32(1)), flips, end)
                _add_rows(matrix, fields, first, end)
        add_up(energies, 0, change)
        best = record(chains, 1, bits, sweep + 1, best)
    finish(chains, 1, bits, best)
