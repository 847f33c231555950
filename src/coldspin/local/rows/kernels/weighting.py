"""Local search with weights on broken rows, as in feasibility jump (Luteberget and Sartor, 2023)
and Local-MIP (Lin, Zou and Cai, 2024).

Moves come from broken rows. Where none helps, those rows gain weight, or the energy does if all
rows hold.
"""

from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.incidence import Incidence
from ....analysis.kernels.linear import INFEASIBLE, Linear, excess
from ....analysis.kernels.rows import Rows
from ....arrays import Array
from ....ising.kernels.scalar import Replica, delta_of, flip
from ....jit.kernel import Kernel, inlined
from ....jit.sets import add, clear, remove, size_of
from ....jit.simd.random import draw, scalar_seed
from ....jit.spans import rows_at
from ....replicas.kernels.chains import Chains, keep_if_best

CLOCK, BUMP, PRESSURE = range(3)
# Weights are scaled down when their step has grown to this.
_LARGEST_BUMP = 1e4


class Rules(NamedTuple):
    largest: Array
    """The size of each row's largest coefficient."""
    cheap: Array
    """The value of each unit that tends to lower the energy, or -1 for a unit with no terms."""
    is_linear: bool
    """Whether the energy is linear. If not, `cheap` is a guess, and half the samples ignore it."""
    per_energy: float
    """One over a typical change in energy."""
    effort: int
    sampled_rows: int
    sampled_units: int
    tenure: int
    spread: int
    growth: float
    """The factor by which the weight step grows at each local minimum, so old weights fade."""
    pressure: float
    """The share by which the weight of the energy grows at a feasible local minimum."""
    spell: int
    """The moves between switches from `pressure` to growth by a step, which suits some problems."""


class Weights(NamedTuple):
    """The state of one search, or of all with a row for each."""

    fields: Array
    counts: Array
    sums: Array
    weights: Array
    gains: Array
    """The amount by which each unit's flip would lower the weighted excess of all rows."""
    until: Array
    """The time up to which each unit is tabu."""
    broken: Array
    dear: Array
    """The units that lack their cheap value."""
    numbers: Array


@inlined
def _weigh(linear: Linear, own: Weights, state: Array, row: Any, weight: float) -> int:
    """Add to the weight of a row, and return the work done."""
    total, scaled = own.sums[row], weight * linear.scales[row]
    first, end, now = linear.row_starts[row], linear.row_starts[row + 1], excess(linear, row, total)
    for entry in range(np.uint64(first), np.uint64(end)):
        unit = np.uint64(linear.row_units[entry])
        change = (1 - 2 * state[unit]) * linear.row_values[entry]
        own.gains[unit] += scaled * (now - excess(linear, row, total + change))
    own.weights[row] += weight
    return end - first


@inlined
def _recount(linear: Linear, rules: Rules, own: Weights, state: Array) -> None:
    """Work out all that follows from the state, with the step in weight brought back to 1."""
    clear(own.broken)
    clear(own.dear)
    for unit in range(len(rules.cheap)):
        own.gains[unit] = 0
        if rules.cheap[unit] == 1 - state[unit]:
            add(own.dear, unit)
    for row in range(len(own.sums)):
        weight = max(own.weights[row] / own.numbers[BUMP], 1.0)
        own.sums[row] = own.weights[row] = 0
        for entry in range(linear.row_starts[row], linear.row_starts[row + 1]):
            own.sums[row] += state[linear.row_units[entry]] * linear.row_values[entry]
        if excess(linear, row, own.sums[row]):
            add(own.broken, row)
        _weigh(linear, own, state, row, weight)
    own.numbers[PRESSURE] /= own.numbers[BUMP]
    own.numbers[BUMP] = 1


@inlined
def _count(linear: Linear, rules: Rules, own: Weights, state: Array, unit: Any) -> int:
    """Update the rows for a flip that is about to be made, and return the work done."""
    gains, gain, sign, work = own.gains, own.gains[unit], 1 - 2 * state[unit], 0
    for k in range(linear.unit_starts[unit], linear.unit_starts[unit + 1]):
        row = linear.unit_rows[k]
        old, lower, upper = own.sums[row], linear.lower[row], linear.upper[row]
        new = own.sums[row] = old + sign * linear.unit_values[k]
        work += 1
        if (
            lower + rules.largest[row] <= min(old, new)
            and max(old, new) <= upper - rules.largest[row]
        ):
            continue
        before, after = excess(linear, row, old), excess(linear, row, new)
        if after and not before:
            add(own.broken, row)
        elif before and not after:
            remove(own.broken, row)
        scaled = own.weights[row] * linear.scales[row]
        first, end = linear.row_starts[row], linear.row_starts[row + 1]
        for entry in range(np.uint64(first), np.uint64(end)):
            other = np.uint64(linear.row_units[entry])
            change = (1 - 2 * state[other]) * linear.row_values[entry]
            was = max(old + change - upper, lower - old - change, 0)
            now = max(new + change - upper, lower - new - change, 0)
            gains[other] += scaled * (after - before + was - now)
        work += end - first
    gains[unit] = -gain
    if rules.cheap[unit] == state[unit]:
        add(own.dear, unit)
    elif rules.cheap[unit] >= 0:
        remove(own.dear, unit)
    return work


@inlined
def _choose(
    incidence: Incidence | None,
    linear: Linear,
    rules: Rules,
    own: Weights,
    replica: Replica,
    seed: Any,
    rows: int,
    with_dear: bool,
) -> tuple[Any, Any, float, int]:
    """Return the best flip among some broken rows and dear units, its score, and the work done."""
    found, highest, work, broken = np.int64(-1), -np.inf, 0, size_of(own.broken)
    pressure, rows = own.numbers[PRESSURE] * rules.per_energy, min(rows, broken)
    for turn in range(rows + with_dear):
        seed, pick = draw(seed, broken)
        row, first, size, rising = np.int64(0), 0, size_of(own.dear), False
        is_anywhere = turn == rows and not rules.is_linear and draw(seed, 2**32)[1] & 16 > 0
        size = len(rules.cheap) if is_anywhere else size
        if turn < rows:
            row = np.int64(own.broken[0, turn if rows == broken else pick])
            first = linear.row_starts[row]
            size = linear.row_starts[row + 1] - first
            rising = own.sums[row] < linear.lower[row]
        most = rules.sampled_units * (8 if turn < rows else 1)
        seed, place = draw(seed, size)
        for _ in range(min(size, most)):
            place = place + 1 if place + 1 < size else 0
            if turn < rows:
                unit = linear.row_units[first + place]
            else:
                unit = place if is_anywhere else np.int64(own.dear[0, place])
            if (
                turn < rows
                and ((linear.row_values[first + place] > 0) != replica.state[unit]) != rising
            ):
                continue
            score = own.gains[unit] - pressure * delta_of(incidence, replica, np.uint64(unit))
            if own.until[unit] <= own.numbers[CLOCK] and (
                score > highest or (score == highest and own.until[unit] < own.until[found])
            ):
                found, highest = unit, score
        work += min(size, most)
    return seed, found, highest, work


@Kernel
def search_weighted(
    rows: Rows,
    matrix: Array,
    incidence: Incidence | None,
    linear: Linear,
    rules: Rules,
    chains: Chains,
    kept: Weights,
    piece: Any,
) -> None:
    """Run some weighted searches. A step visits about `rules.effort` entries."""
    per_flip = 16 + (len(matrix) // 16 if len(matrix) else len(rows.weights) // len(rows.biases))
    sweeps, lowest = piece.sweeps, piece.lowest
    for number in range(piece.first, piece.end):
        own = rows_at(kept, number)
        replica, numbers = Replica(chains.states[number], own.fields, own.counts), own.numbers
        state, energy = replica.state, chains.energies[number, 0]
        for step in range(len(sweeps.temperatures)):
            seed, work, is_stuck = scalar_seed(sweeps.key, number, sweeps.first + step), 0, False
            if numbers[CLOCK] == 0 or numbers[BUMP] > _LARGEST_BUMP:
                _recount(linear, rules, own, state)
            while work < rules.effort or is_stuck:
                broken = size_of(own.broken)
                sampled, with_dear = (
                    (1, broken == 0) if is_stuck else (rules.sampled_rows, numbers[PRESSURE] > 0)
                )
                seed, unit, score, looked = _choose(
                    incidence, linear, rules, own, replica, seed, sampled, with_dear
                )
                work += looked + per_flip
                if not is_stuck and score <= 1e-6 * numbers[BUMP]:
                    keep_if_best(chains, number, INFEASIBLE + broken if broken else energy)
                    for k in range(broken):
                        work += _weigh(linear, own, state, own.broken[0, k], numbers[BUMP])
                    if not broken:
                        share = rules.pressure * (numbers[CLOCK] // rules.spell % 2)
                        numbers[PRESSURE] += max(numbers[BUMP], share * numbers[PRESSURE])
                        numbers[PRESSURE] = min(numbers[PRESSURE], 1e9 * numbers[BUMP])
                    numbers[BUMP] *= rules.growth
                    is_stuck = True
                    continue
                is_stuck = False
                numbers[CLOCK] += 1
                if unit >= 0:
                    delta = delta_of(incidence, replica, np.uint64(unit))
                    if not broken and own.gains[unit] < 0:
                        keep_if_best(chains, number, energy)
                    work += _count(linear, rules, own, state, unit)
                    flip(rows, matrix, incidence, replica, np.uint64(unit))
                    seed, extra = draw(seed, rules.spread)
                    energy, own.until[unit] = energy + delta, numbers[CLOCK] + rules.tenure + extra
            broken = size_of(own.broken)
            keep_if_best(chains, number, INFEASIBLE + broken if broken else energy)
            lowest[step] = min(lowest[step], chains.best_energies[number])
        chains.energies[number, 0] = energy
