"""Moves that are scored a batch at a time, each in a lane of one pass through the whole graph.

Where a change reaches much of a graph, as in a recurrence, that is far quicker than following it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.propagation import LOOKUP, MAXIMUM, Wiring, applied
from ....arrays import Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw, scalar_seed
from ....jit.simd.vectors import Vector, larger, load, splat, store
from ....jit.spans import span
from ....replicas.kernels.chains import Chains, Sweeps, keep_if_best
from .moves import WAYS, Movers, reorder

BATCH = 16

_u64 = np.uint64
# A way's lanes go as this power of its rate of success, of which so much outlasts a sweep.
_SHARPNESS, _MEMORY = 2, 0.98


class Tape(NamedTuple):
    """The forms over places in the lanes, which are those of the nodes and then of kept forms.

    A form may build on an earlier one, which is stored at its place in `targets`. All others go to
    one spare place.
    """

    starts: Array
    places: Array
    values: Array
    constants: Array
    targets: Array
    first: Array
    second: Array
    tables: Array


class Scratch(NamedTuple):
    """One thread's lanes, current state and changes, and the way in which each lane moves."""

    lanes: Array
    memory: Array
    changes: Array
    ways: Array


@inlined
def _total(tape: Tape, lanes: Array, form: Any) -> Vector:
    total = splat(tape.constants[form], lanes.dtype.type, BATCH)
    for entry in span(tape.starts, form):
        total = (
            total + load(lanes, _u64(tape.places[entry]) * _u64(BATCH), BATCH) * tape.values[entry]
        )
    store(lanes, _u64(tape.targets[form]) * _u64(BATCH), total)
    return total


@inlined
def _evaluate(wiring: Wiring, tape: Tape, lanes: Array) -> None:
    """Work out all nodes from the variables, and leave the energies in the spare place."""
    for k in range(_u64(len(wiring.ops))):
        op, at = wiring.ops[k], (_u64(wiring.n) + k) * _u64(BATCH)
        a = _total(tape, lanes, tape.first[k])
        if op <= MAXIMUM:
            b = a if tape.first[k] == tape.second[k] else _total(tape, lanes, tape.second[k])
            store(lanes, at, larger(a, b) if op == MAXIMUM else a * b)
            continue
        store(lanes, at, a)
        if op == LOOKUP:
            first = _u64(wiring.params[k])
            for lane in range(at, at + _u64(BATCH)):
                lanes[lane] = tape.tables[first + _u64(np.int32(lanes[lane] + np.float32(0.5)))]
        else:
            for lane in range(at, at + _u64(BATCH)):
                lanes[lane] = applied(op, float(lanes[lane]), wiring.params[k])
    _total(tape, lanes, len(tape.constants) - 1)


@inlined
def _deal(records: Array, ways: Array) -> None:
    """Share the lanes among the ways of moving, by how often each has lowered the energy."""
    total = 0.0
    for way in range(WAYS):
        records[2, way] = ((records[1, way] + 1) / (records[0, way] + 1)) ** _SHARPNESS
        records[0, way], records[1, way] = _MEMORY * records[0, way], _MEMORY * records[1, way]
        ways[way], total = way, total + records[2, way]
    way, reached = 0, records[2, 0]
    for lane in range(WAYS, BATCH):
        while way + 1 < WAYS and reached * (BATCH - WAYS) < total * (lane - WAYS + 0.5):
            way, reached = way + 1, reached + records[2, way + 1]
        ways[lane] = way


@inlined
def _propose(movers: Movers, scratch: Scratch, seed: Any) -> Any:
    lanes, memory, changes, ways = scratch
    for variable in range(len(memory)):
        store(lanes, variable * BATCH, splat(memory[variable], lanes.dtype.type, BATCH))
    for lane in range(BATCH):
        seed, pick = draw(seed, len(movers.free))
        seed, count = reorder(movers, memory, movers.free[pick], -1.0, ways[lane], seed, changes)
        for k in range(count):
            lanes[int(changes[k, 0]) * BATCH + lane] = changes[k, 1]
    return seed


@inlined
def _choose(
    scratch: Scratch, records: Array, energy: float, temperature: float, seed: Any
) -> tuple[Any, int]:
    """Return the lane that passes its threshold by the most, or -1."""
    chosen, least = -1, energy
    for lane in range(BATCH):
        own, way = scratch.lanes[len(scratch.lanes) - BATCH + lane], scratch.ways[lane]
        records[0, way], records[1, way] = records[0, way] + 1, records[1, way] + (own < energy)
        seed, bits = draw(seed, 2**31)
        lucky = own + temperature * math.log((bits + 0.5) / 2**31)
        if lucky < least:
            chosen, least = lane, lucky
    return seed, chosen


@Kernel
def sweep_batches(
    wiring: Wiring,
    movers: Movers,
    tape: Tape,
    visits: int,
    chains: Chains,
    records: Array,
    sweeps: Sweeps,
    first_replica: int,
    end_replica: int,
    scratch: Scratch,
    lowest: Array,
) -> None:
    """A visit scores a batch of moves of permutations, and makes at most one. `records` has each
    replica's recent tries and successes for each way of moving."""
    lanes, memory = scratch.lanes, scratch.memory
    for number in range(first_replica, end_replica):
        state, energy = chains.states[number], chains.energies[number, 0]
        for variable in range(wiring.n):
            memory[variable] = state[variable]
        for step in range(len(sweeps.temperatures)):
            seed = scalar_seed(sweeps.key, number, sweeps.first + step)
            temperature = sweeps.temperatures[step]
            _deal(records[number], scratch.ways)
            for _ in range(visits):
                seed = _propose(movers, scratch, seed)
                _evaluate(wiring, tape, lanes)
                seed, chosen = _choose(scratch, records[number], energy, temperature, seed)
                if chosen >= 0:
                    for variable in range(wiring.n):
                        memory[variable] = state[variable] = lanes[variable * BATCH + chosen]
                    energy = float(lanes[len(lanes) - BATCH + chosen])
                    keep_if_best(chains, number, energy)
            chains.energies[number, 0] = energy
            lowest[step] = min(lowest[step], energy)
