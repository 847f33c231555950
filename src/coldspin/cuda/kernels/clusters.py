"""Cluster crossover. A block finds one pair's clusters by a shared union-find (Jaiganesh and
Burtscher, 2018), and tries them all at once."""

from typing import Any

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import Array
from . import block
from .compiling import inlined, kernel
from .packed import Packed, add_up, bit_of, row_of
from .random import draw, seeded

THREADS, SHARED_BYTES = 512, 16

_u32, _i32 = np.uint32, np.int32
_OUTSIDE = _i32(-1)


@inlined
def _root(parents: Array, unit: Any, shortens: bool) -> Any:
    child, parent = _i32(unit), parents[_u32(unit)]
    while parent != child:
        above = parents[_u32(parent)]
        if shortens and above != parent:
            parents[_u32(child)] = above
        child, parent = parent, above
    return child


@inlined
def _unite(parents: Array, first: Any, second: Any) -> None:
    """Hang the higher root under the lower. If another thread has moved it, follow that."""
    first, second = _root(parents, first, True), _root(parents, second, True)
    while first != second:
        high, second = max(first, second), min(first, second)
        found = block.replace(parents, high, high, second)
        first = second if found == high else found


@inlined
def _units(labels: Array) -> range:
    return range(block.thread(), _u32(len(labels)), block.threads())


@inlined
def _label(rows: Rows, weak: int, labels: Array) -> None:
    """Give each unit that is not outside the lowest unit of its cluster as a label."""
    for unit in _units(labels):
        if labels[unit] != _OUTSIDE:
            for k in range(rows.starts[unit], rows.starts[unit + _u32(1)]):
                other = rows.neighbours[k]
                if other < unit and labels[other] != _OUTSIDE and abs(rows.weights[k]) > weak:
                    _unite(labels, unit, other)
    block.sync()
    for unit in _units(labels):
        if labels[unit] != _OUTSIDE:
            labels[unit] = _root(labels, unit, False)
    block.sync()


@inlined
def _twice_change(rows: Rows, state: Array, labels: Array, unit: Any) -> Any:
    """Return a unit's part in twice the change from flipping all units with its label."""
    total, label = 2 * np.int64(rows.biases[unit]), labels[unit]
    for k in range(rows.starts[unit], rows.starts[unit + _u32(1)]):
        other, weight = rows.neighbours[k], np.int64(rows.weights[k])
        total += weight if labels[other] == label else 2 * weight * np.int64(bit_of(state, other))
    return -total if bit_of(state, unit) else total


@inlined
def _adopt(rows: Rows, state: Array, labels: Array, changes: Array, seed: Any) -> Any:
    """Flip the clusters that lower the energy, and return the change. A coin decides a tie."""
    totals, twice = block.shared(np.int64), np.int64(0)
    for unit in _units(labels):
        if labels[unit] != _OUTSIDE:
            part = _twice_change(rows, state, labels, unit)
            if part != 0:
                block.add(changes, labels[unit], part)
    block.sync()
    for unit in _units(labels):
        label = labels[unit]
        if label != _OUTSIDE:
            coin = np.int64(draw(seed, label) & _u32(1))
            labels[unit] = 0 if changes[_u32(label)] < coin else _OUTSIDE
    block.sync()
    # Clusters that share weak weights affect each other, so the choice is checked as a whole.
    for unit in _units(labels):
        if labels[unit] != _OUTSIDE:
            twice += _twice_change(rows, state, labels, unit)
    add_up(totals, 0, twice)
    block.sync()
    change = totals[0] >> 1
    for unit in _units(labels):
        if labels[unit] != _OUTSIDE and change <= 0:
            block.toggle(state, unit >> _u32(5), _u32(_u32(1) << (_u32(unit) & _u32(31))))
    block.sync()
    return min(change, 0)


@kernel(THREADS)
def recombine(
    rows: Rows,
    weak: int,
    kept: Packed,
    offered: Packed,
    mirrored: bool,
    key: np.uint64,
    scratch: tuple[Array, Array, Array],
    report: Array,
) -> None:
    """Do as `replicas.kernels.clusters.recombine`. `report` starts at zero, and gets each row's
    change of energy and the size of its largest cluster, negated."""
    own = block.number()
    labels, sizes, changes = scratch[0][own], scratch[1][own], scratch[2][own]
    for number in range(np.int64(own), kept.size, np.int64(block.count())):
        state, offer = row_of(kept, number), row_of(offered, number)
        for agreeing in range(2 if mirrored else 1):
            block.shared(np.int64)[0] = 0
            for unit in _units(labels):
                is_inside = bit_of(state, unit) ^ bit_of(offer, unit) != agreeing
                labels[unit], sizes[unit], changes[unit] = (
                    _i32(unit) if is_inside else _OUTSIDE,
                    0,
                    0,
                )
            block.sync()
            _label(rows, weak, labels)
            largest = np.int64(0)
            for unit in _units(labels):
                if labels[unit] != _OUTSIDE and not agreeing:
                    largest = max(largest, np.int64(block.add(sizes, labels[unit], 1)) + 1)
            block.lower(report, 2 * number + 1, -largest)
            change = _adopt(rows, state, labels, changes, seeded(key, number, agreeing))
            if block.thread() == 0:
                report[2 * number] += change
