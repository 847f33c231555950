"""Sweeps of a sparse network with any weights. A thread decides one unit in eight replicas."""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from . import block
from .chains import Chains, Piece, begin, finish, record, unpack, weigh, words_of
from .compiling import inlined, kernel
from .packed import add_up
from .rules import Particles, Tilting, heat_of, limit_of, move
from .tasks import Tasks, first_task, lane, leads, next_task, seat_of

LANES, THREADS, CHUNK = 8, 512, 2
"""The replicas and the most threads of a block, and the entries that a thread reads at a time."""

_u32 = np.uint32


class Entries(NamedTuple):
    tasks: Tasks
    neighbours: Array
    weights: Array
    biases: Array


@inlined
def _find_fields(entries: Entries, task: Any, words: Array, fields: Array) -> Any:
    """Fill in the fields of this thread's unit, and return the unit if the thread decides it."""
    tasks, weights = entries.tasks, entries.weights
    unit, team, n = tasks.units[seat_of(task)], _u32(tasks.teams[task]), len(entries.biases) - 1
    bias = entries.biases[unit] if leads(team) else weights.dtype.type(0)
    for k in range(LANES):
        fields[k] = bias
    at, end = _u32(tasks.starts[task] + lane()), tasks.starts[task + _u32(1)]
    while at < end:
        for _ in range(CHUNK):
            word, weight = _u32(words[entries.neighbours[at]]), weights[at]
            for k in range(LANES):
                if word & _u32(1 << k):
                    fields[k] += weight
            at = _u32(at + _u32(block.WARP))
    distance = _u32(1)
    while distance < team:
        for k in range(LANES):
            fields[k] += block.traded(fields[k], distance)
        distance = _u32(distance + distance)
    return unit if leads(team) else _u32(n)


@inlined
def _score(entries: Entries, words: Array) -> None:
    """Work the energies out. Twice an energy is the sum of bias and field over the set bits."""
    fields, sums = block.registers(LANES, entries.weights.dtype), block.registers(LANES, np.int64)
    for k in range(LANES):
        sums[k] = 0
    task = first_task(_u32(0))
    while task < len(entries.tasks.teams):
        unit, task = _find_fields(entries, task, words, fields), next_task(task)
        for k in range(LANES):
            if _u32(words[unit]) & _u32(1 << k):
                sums[k] += np.int64(fields[k]) + np.int64(entries.biases[unit])
    energies = block.shared(np.int64)
    for k in range(LANES):
        add_up(energies, k, sums[k])
    block.sync()
    for k in range(block.thread(), _u32(LANES), block.threads()):
        energies[k] >>= 1


@kernel(THREADS)
def sweep_sparse(
    entries: Entries,
    spill: Array | None,
    chains: Chains,
    piece: Piece,
    particles: Particles | None,
    tilting: Tilting | None,
) -> None:
    words, n, phases = words_of(spill, np.uint8, 1), chains.states.n, entries.tasks.phases
    fields = block.registers(LANES, entries.weights.dtype)
    changes = block.registers(LANES, np.int64)
    best = begin(chains, piece, LANES)
    unpack(chains, LANES, words)
    if piece.sweeps == 0:
        _score(entries, words)
        best = record(chains, LANES, words, 0, best)
    for sweep in range(piece.sweeps):
        weigh(chains, piece, LANES, sweep)
        heat = heat_of(chains, piece, sweep)
        for k in range(LANES):
            changes[k] = 0
        for phase in range(_u32(len(phases) - 1)):
            task, end = first_task(phases[phase]), phases[phase + _u32(1)]
            while task < end:
                unit, task = _find_fields(entries, task, words, fields), next_task(task)
                if unit < n:
                    word = _u32(words[unit])
                    for k in range(LANES):
                        bit = word & _u32(1 << k)
                        change = -fields[k] if bit else fields[k]
                        limit = limit_of(heat, particles, tilting, LANES, k, unit, bit)
                        if np.float32(fields.dtype.type(change)) < limit:
                            changes[k] += change
                            word = _u32(word ^ _u32(1 << k))
                        move(heat, particles, k, unit, fields[k])
                    words[unit] = word
            block.sync()
        for k in range(LANES):
            add_up(block.shared(np.int64), k, changes[k])
        best = record(chains, LANES, words, sweep + 1, best)
    finish(chains, LANES, words, best)
