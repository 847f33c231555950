"""Sweeps of replicas under linear constraints, whose penalties adapt as they go."""

from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.incidence import Incidence, recount
from ....analysis.kernels.linear import INFEASIBLE, Linear, excess
from ....analysis.kernels.rows import Rows
from ....arrays import LANES, Array
from ....ising.kernels.scalar import Replica, delta_of, flip
from ....jit.kernel import Kernel, inlined
from ....jit.simd.acceptance import TILE, fill_thresholds
from ....jit.simd.random import draw, seeded
from ....jit.simd.vectors import smallest, view
from ....replicas.kernels.chains import Chains, Sweeps, keep_if_best
from ...kernels import COPIES_PER_SWEEP, adapted
from .moves import Tally, chain, count_unit, exchange, propose

_BATCH = TILE * LANES
_MOST_SCANNED = 256


class Tallies(NamedTuple):
    """What the replicas keep, a row for each: their fields and counts, and each one's `Tally`."""

    fields: Array
    counts: Array
    sums: Array
    holders: Array
    penalties: Array
    order: Array
    places: Array
    broken: Array
    highest_penalty: float


@inlined
def _open(tallies: Tallies, chains: Chains, k: int) -> tuple[Replica, Tally]:
    replica = Replica(chains.states[k], tallies.fields[k], tallies.counts[k])
    sums, holders, penalties = tallies.sums[k], tallies.holders[k], tallies.penalties[k]
    return replica, Tally(sums, holders, penalties, tallies.order[k], tallies.places[k])


@inlined
def _rank(energy: int, broken: int) -> int:
    return INFEASIBLE + broken if broken else energy


@Kernel
def fit_groups(linear: Linear, states: Array, order: Array, places: Array, key: np.uint64) -> None:
    """Give each group its count of set units, with the fewest changes and otherwise at random."""
    for number in range(len(states)):
        state, listed = states[number], order[number]
        for group in range(len(linear.group_counts)):
            first, end = linear.group_starts[group], linear.group_starts[group + 1]
            for at in range(first, end):
                key, pick = draw(key, at - first + 1)
                listed[at] = listed[first + pick]
                listed[first + pick] = linear.group_units[at]
            front = first
            for at in range(first, end):
                if state[listed[at]]:
                    listed[at], listed[front] = listed[front], listed[at]
                    front += 1
            for at in range(first, end):
                state[listed[at]] = at - first < linear.group_counts[group]
                places[number, listed[at]] = at


@Kernel
def start_tallies(linear: Linear, chains: Chains, tallies: Tallies) -> None:
    for number in range(len(chains.states)):
        replica, tally = _open(tallies, chains, number)
        broken = 0
        for row in range(len(tally.sums)):
            tally.sums[row] = tally.holders[row] = 0
            broken += excess(linear, row, 0) > 0
        for unit in range(len(linear.groups)):
            if replica.state[unit]:
                broken += count_unit(linear, tally, unit, 1)[1]
        tallies.broken[number] = broken
        keep_if_best(chains, number, _rank(chains.energies[number, 0], broken))


@inlined
def _weight(rows: Rows, matrix: Array, a: Any, b: Any) -> Any:
    if len(matrix):
        return np.int64(matrix[a, b])
    low, size = np.int64(rows.starts[a]), np.int64(rows.starts[a + 1]) - np.int64(rows.starts[a])
    if size == 0:
        return 0
    size -= rows.weights[low + size - 1] == 0
    while size > 1:
        half = size >> 1
        low += half * (rows.neighbours[low + half] <= b)
        size -= half
    return np.int64(rows.weights[low]) * (rows.neighbours[low] == b)


@inlined
def _delta(
    rows: Rows, matrix: Array, incidence: Incidence | None, replica: Replica, move: Array, size: int
) -> int:
    delta, state = 0, replica.state
    for k in range(size):
        unit = np.uint64(move[k])
        delta += delta_of(incidence, replica, unit)
        for earlier in range(k):
            sign = 1 - 2 * (state[unit] ^ state[move[earlier]])
            delta += sign * _weight(rows, matrix, move[earlier], move[k])
        recount(incidence, replica.counts, unit, state[unit])
    for k in range(size):
        recount(incidence, replica.counts, np.uint64(move[k]), 1 - state[move[k]])
    return delta


@inlined
def _count_move(
    linear: Linear, tally: Tally, state: Array, move: Array, size: int, way: int
) -> tuple[float, int]:
    penalty, broken = 0.0, 0
    for k in range(size):
        more_penalty, more_broken = count_unit(
            linear, tally, move[k], way * (1 - 2 * state[move[k]])
        )
        penalty, broken = penalty + more_penalty, broken + more_broken
    return penalty, broken


@inlined
def _with_neighbour(rows: Rows, linear: Linear, unit: int, seed: Any, move: Array) -> int:
    """Propose to flip a unit together with a random neighbour, unless either is in a group."""
    first, end = np.int64(rows.starts[unit]), np.int64(rows.starts[unit + 1])
    if first == end:
        return 0
    entry = first + draw(seed, end - first)[1]
    move[0], move[1] = unit, rows.neighbours[entry]
    return 2 * int(
        rows.weights[entry] != 0 and max(linear.groups[unit], linear.groups[move[1]]) < 0
    )


@inlined
def _scan(
    rows: Rows,
    linear: Linear,
    tally: Tally,
    replica: Replica,
    unit: int,
    seed: Any,
    thresholds: Array,
    move: Array,
) -> float:
    """Look through a unit's neighbours for one to flip with it, each with its own threshold.
    Their weights lie in a row, so this tries a hundred pairs in the time of one random pair.

    Return the threshold of the pair that it puts in `move`, or minus infinity.
    """
    state, fields, group = replica.state, replica.fields, linear.groups[unit]
    first, size = np.int64(rows.starts[unit]), np.int64(rows.starts[unit + 1] - rows.starts[unit])
    seed, entry = draw(seed, size)
    place, sign = draw(seed, _BATCH)[1], 1 - 2 * state[unit]
    own, stride = sign * fields[unit], 2 * (place & 7) + 1
    for _ in range(size if size < _MOST_SCANNED else _MOST_SCANNED):
        entry, place = entry + 1 if entry + 1 < size else 0, (place + stride) & (_BATCH - 1)
        other = rows.neighbours[np.uint64(first + entry)]
        weight = rows.weights[np.uint64(first + entry)]
        delta, threshold = (
            own + (1 - 2 * state[other]) * (fields[other] + sign * weight),
            thresholds[np.uint64(place)],
        )
        if (
            delta < threshold
            and weight
            and linear.groups[other] == group
            and (group < 0 or state[other] != state[unit])
        ):
            move[0], move[1] = unit, other
            penalty = _count_move(linear, tally, state, move, 2, 1)[0]
            _count_move(linear, tally, state, move, 2, -1)
            if delta + penalty < threshold:
                return threshold
    return -np.inf


@inlined
def _adapt(linear: Linear, tally: Tally, broken: int, temperature: float, highest: float) -> None:
    for row in range(len(tally.sums)):
        is_broken, scale = excess(linear, row, tally.sums[row]) > 0, linear.scales[row]
        tally.penalties[row] = adapted(
            tally.penalties[row], is_broken, broken == 0, temperature, scale, highest
        )


@Kernel
def sweep_constrained(
    rows: Rows,
    matrix: Array,
    incidence: Incidence | None,
    linear: Linear,
    chains: Chains,
    tallies: Tallies,
    sweeps: Sweeps,
    at_random: bool,
    partners: tuple[bool, bool, bool, bool],
    first_replica: int,
    end_replica: int,
    thresholds: Array,
    move: Array,
    gaps: Array,
    lowest: Array,
) -> None:
    """Sweep some replicas. Each unit is visited twice: for a flip or a swap, then with a partner.

    `partners` says whether one may come from the unit's rows, from a random neighbour, from a scan
    of the neighbours, and from a chain. The last two break detailed balance, and only units with
    the rarer value use them.
    If there are `gaps`, each unit's is lowered to the least delta of a move that broke nothing.
    """
    n = len(rows.biases)
    for number in range(first_replica, end_replica):
        replica, tally = _open(tallies, chains, number)
        state, energy, broken = replica.state, chains.energies[number, 0], tallies.broken[number]
        for step in range(len(sweeps.temperatures)):
            temperature, copies = sweeps.temperatures[step], COPIES_PER_SWEEP
            generator = seeded(sweeps.key, number, sweeps.first + step)
            seed = smallest(view(generator[0] ^ generator[1], np.uint64)) * np.uint64(
                0x9E3779B97F4A7C15
            )
            count = 0
            for unit in range(n * (partners[2] or partners[3])):
                count += state[unit]
            rarer = int(2 * count <= n)
            for visit in range(2 * n):
                if visit % _BATCH == 0:
                    count = (min(_BATCH, 2 * n - visit) + LANES - 1) // LANES
                    count = TILE if partners[2] else count
                    generator = fill_thresholds(
                        generator, sweeps.rule, temperature, count, thresholds
                    )
                seed, anywhere = draw(seed, n)
                unit, threshold = anywhere if at_random else visit >> 1, thresholds[visit % _BATCH]
                mixed, paired, size = seed ^ (seed >> np.uint64(29)), visit & 1 == 1, 0
                is_rare = paired and state[unit] == rarer
                if is_rare and partners[3] and linear.groups[unit] < 0:
                    size = chain(linear, tally, state, unit, mixed, move)
                elif is_rare and partners[2]:
                    threshold = _scan(rows, linear, tally, replica, unit, mixed, thresholds, move)
                    size = 2 * int(threshold > -np.inf)
                elif paired and partners[1] and mixed & np.uint64(4):
                    size = _with_neighbour(rows, linear, unit, mixed, move)
                elif partners[0] or not paired:
                    size = propose(linear, tally, state, unit, paired, mixed, move)
                if size == 0:
                    continue
                delta = _delta(rows, matrix, incidence, replica, move, size)
                if not (broken or delta < threshold or len(gaps)):
                    continue
                penalty, more = _count_move(linear, tally, state, move, size, 1)
                if len(gaps) and more <= 0 and 0 < delta < gaps[number, unit]:
                    gaps[number, unit] = delta
                if not delta + penalty < threshold:
                    _count_move(linear, tally, state, move, size, -1)
                    continue
                if not broken and copies and (more or delta > 0):
                    copies -= keep_if_best(chains, number, energy)
                energy, broken = energy + delta, broken + more
                for k in range(size):
                    flip(rows, matrix, incidence, replica, np.uint64(move[k]))
                for k in range(0, size * (linear.groups[unit] >= 0), 2):
                    exchange(tally, move[k], move[k + 1])
            _adapt(linear, tally, broken, temperature, tallies.highest_penalty)
            keep_if_best(chains, number, _rank(energy, broken))
            lowest[step] = min(lowest[step], _rank(energy, broken))
        chains.energies[number, 0], tallies.broken[number] = energy, broken
