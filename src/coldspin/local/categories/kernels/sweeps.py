"""Sweeps over a sum of tables, and the weights that lead them to feasible states."""

import math
from typing import Any, NamedTuple

import numpy as np

from ....arrays import LANES, Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.acceptance import Rule
from ....jit.simd.random import draw_words, seeded
from ....jit.simd.vectors import store
from ....jit.spans import rows_at
from ....replicas.kernels.chains import Chains, Sweeps
from .terms import BROKEN, ENERGY, LISTED, Kept, Terms, add_weight, load, move

# A value this many temperatures above the cheapest is rarer than one in 2^32 draws.
_FROZEN = 23.0
CALM, DECAYED, SOFTENING = range(LISTED + 1, LISTED + 4)
"""Places in `Kept.totals` for the last sweep in which no guided term held, the last in which
weights decayed, and the divisor of the least weights of this replica's constraints."""


class Guidance(NamedTuple):
    """The weight of a guided term stays between its entries in `least` and `most`.

    A sweep that leaves it holding adds `growth` times itself. Every `period` sweeps, all lose
    `decay` times what they have above the least, or `slow_decay` if some term held all that time.
    Terms before `first_loose` stay so heavy that heat makes them no likelier than their prices do.
    """

    least: Array
    most: Array
    first_loose: int
    growth: float
    decay: float
    slow_decay: float
    period: int


class Units(NamedTuple):
    """Value k of a variable is `lower + steps * k`, and a sum of prices stands for an energy of
    `offset + quantum * sum`. Infeasible states score multiples of `unscored`."""

    lower: Array
    steps: Array
    offset: float
    quantum: float
    unscored: float


@inlined
def _write(units: Units, values: Array, state: Array) -> None:
    for i in range(len(values)):
        state[i] = units.lower[i] + units.steps[i] * values[i]


@inlined
def _score(units: Units, energy: int, broken: int) -> float:
    return (
        units.unscored * (1 + min(broken, 1e6)) if broken else units.offset + units.quantum * energy
    )


@inlined
def _keep(units: Units, chains: Chains, values: Array, stream: int, score: float) -> None:
    if score < chains.best_energies[stream]:
        chains.best_energies[stream] = score
        _write(units, values, chains.best_states[stream])


@inlined
def record(units: Units, chains: Chains, kept: Kept, stream: int, with_state: bool) -> float:
    """Note the score and return it, and keep the state if it is the best."""
    chains.energies[stream, 0] = score = _score(units, kept.totals[ENERGY], kept.totals[BROKEN])
    _keep(units, chains, kept.values, stream, score)
    if with_state:
        _write(units, kept.values, chains.states[stream])
    return score


@inlined
def _set_weight(terms: Terms, kept: Kept, guided: Any, weight: Any) -> None:
    if weight != kept.weights[guided]:
        add_weight(terms, kept, terms.first_guided + guided, weight - kept.weights[guided])
        kept.weights[guided] = weight


@inlined
def reweigh(terms: Terms, rule: Guidance, kept: Kept, sweep: int, temperature: float) -> None:
    """Reweigh by breakout (Morris, 1993). A greedy search that is feasible uses true prices."""
    totals, weights, greedy = kept.totals, kept.weights, temperature == 0
    for rank in range(totals[LISTED]):
        guided = kept.listed[rank]
        rise = int(weights[guided] * (1.0 if greedy else rule.growth)) + 1
        _set_weight(terms, kept, guided, min(weights[guided] + rise, rule.most[guided]))
    if totals[LISTED] == 0:
        totals[CALM] = sweep
    if greedy and totals[BROKEN] == 0:
        for guided in range(len(weights)):
            _set_weight(terms, kept, guided, rule.most[guided])
    elif not greedy and sweep - totals[DECAYED] >= rule.period:
        totals[DECAYED] = sweep
        decay = rule.decay if sweep - totals[CALM] <= rule.period else rule.slow_decay
        frozen, softened = min(_FROZEN * temperature, 2.0**61), 1 / totals[SOFTENING]
        for guided in range(len(weights)):
            least = min(rule.least[guided] + int(frozen), rule.most[guided])
            if guided >= rule.first_loose:
                least = int(rule.least[guided] * softened)
            above = max(weights[guided] - least, 0)
            _set_weight(terms, kept, guided, least + above - int(above * decay))


@inlined
def _drawn(costs: Array, odds: Array, old: Any, temperature: float, rule: Rule, draw: float) -> Any:
    """Return the next value. Gibbs draws it by its Boltzmann factor. Metropolis proposes another
    value in that way (Liu, 1996), with ties damped, or else domain walls would march in step."""
    least, cheapest = costs[old], old + 0
    for value in range(len(costs)):
        if costs[value] < least:
            least, cheapest = costs[value], value
    if temperature == 0:
        return cheapest
    total, reach = 0.0, _FROZEN * temperature
    for value in range(len(costs)):
        gap = costs[value] - least
        odds[value] = 1.0 if gap == 0 else math.exp(-gap / temperature) if gap < reach else 0.0
        total += odds[value]
    if odds[old] == total:
        return old
    for value in range(len(costs)):
        if value != old and odds[value] > 0:
            rest = max(total - min(odds[old], odds[value]), (1 + rule.damping) * total / 2)
            draw -= odds[value] / (total if rule.gibbs else rest)
            if draw < 0:
                return value
    return old


@Kernel
def start_categories(terms: Terms, units: Units, chains: Chains, replicas: Kept) -> None:
    for stream in range(len(chains.states)):
        kept = rows_at(replicas, stream)
        load(terms, kept)
        record(units, chains, kept, stream, False)


@Kernel
def sweep_categories(
    terms: Terms,
    guidance: Guidance,
    units: Units,
    at_random: bool,
    chains: Chains,
    replicas: Kept,
    sweeps: Sweeps,
    first: int,
    end: int,
    draws: Array,
    odds: Array,
    lowest: Array,
) -> None:
    n = len(terms.slots) - 1
    for stream in range(first, end):
        kept = rows_at(replicas, stream)
        for step in range(len(sweeps.temperatures)):
            temperature = sweeps.temperatures[step] / units.quantum
            generator = seeded(sweeps.key, stream, sweeps.first + step)
            reweigh(terms, guidance, kept, sweeps.first + step, temperature)
            for turn in range(n):
                lane = 2 * turn % LANES
                if lane == 0:
                    generator, words = draw_words(generator)
                    store(draws, 0, words)
                variable = np.int64(draws[lane + 1]) * n >> 32 if at_random else turn
                costs = kept.costs[terms.slots[variable] : terms.slots[variable + 1]]
                old, draw = kept.values[variable], (draws[lane] + 0.5) * 2.0**-32
                value = _drawn(costs, odds, old, temperature, sweeps.rule, draw)
                if value != old:
                    was_calm, energy = kept.totals[LISTED] == 0, kept.totals[ENERGY]
                    move(terms, kept, variable, value)
                    if was_calm and kept.totals[LISTED]:
                        # Under weights few sweeps may end feasible, so what is left is looked at.
                        kept.totals[CALM], kept.values[variable] = sweeps.first + step, old
                        _keep(units, chains, kept.values, stream, _score(units, energy, 0))
                        kept.values[variable] = value
            is_last = step == len(sweeps.temperatures) - 1
            lowest[step] = min(lowest[step], record(units, chains, kept, stream, is_last))
