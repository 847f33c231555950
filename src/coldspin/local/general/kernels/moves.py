"""The moves of each kind of variable, and the search for one that shifts a form by some amount."""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.groups import LOAD
from ....analysis.kernels.propagation import (
    ABS,
    AT_MOST,
    EQUAL,
    LOOKUP,
    MAXIMUM,
    PRODUCT,
    QUOTIENT,
    REMAINDER,
    Journal,
    Wiring,
    excess,
    is_changed,
)
from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.simd.random import draw
from ....jit.spans import span

SPIN, INTEGER, CATEGORY, PERMUTATION = 1, 2, 3, 4
SWAP, REVERSAL, SHIFT, FAR_SHIFT, WAYS = range(5)

# Bounds on the entries of a form that are read, and on the candidates that are weighed, so that a
# long row costs no more than a short one.
_MOST_READ, _MOST_WEIGHED, _MOST_USES = 256, 8, 64


class Movers(NamedTuple):
    """`free` lists the variables that are not clamped. For a variable of a permutation, `spans`
    has the places in that list of its first fellow and of the end of them. `groups` has, for a
    bit, the slot of a row that allows at most one of its bits to be set, or -1."""

    kinds: Array
    free: Array
    spans: Array
    groups: Array


@inlined
def log_uniform(seed: Any, most: int) -> tuple[Any, int]:
    """Draw a step from 1 to `most`, about log-uniformly: short ones refine, long ones explore."""
    seed, bits = draw(seed, math.frexp(float(most))[1] + 1)
    seed, size = draw(seed, min(1 << bits, most))
    return seed, size + 1


@inlined
def other_value(
    wiring: Wiring, kind: int, variable: int, value: float, seed: Any
) -> tuple[Any, float]:
    low, high = wiring.lower[variable], wiring.upper[variable]
    if kind <= SPIN:
        return seed, low + high - value
    if kind != INTEGER:
        seed, pick = draw(seed, int(high - low))
        return seed, low + pick + (low + pick >= value)
    seed, up = draw(seed, 2)
    rising = value == low or (up == 1 and value < high)
    seed, step = log_uniform(seed, int(high - value if rising else value - low))
    return seed, value + (step if rising else -step)


@inlined
def reorder(
    movers: Movers, memory: Array, variable: int, value: float, way: int, seed: Any, changes: Array
) -> tuple[Any, int]:
    """Change an order in one of the `WAYS`. A `value` from 0 on asks for a swap with its holder."""
    first, end = movers.spans[variable, 0], movers.spans[variable, 1]
    own = other = first
    for place in range(first, end):
        own = place if movers.free[place] == variable else own
        other = place if memory[movers.free[place]] == value else other
    way *= value < 0
    if value < 0 and way in (SWAP, FAR_SHIFT):
        seed, other = draw(seed, end - first)
        other += first
    elif value < 0:
        seed, reach = log_uniform(seed, end - first)
        seed, back = draw(seed, 2)
        is_back = own + reach >= end or (back == 1 and own - reach >= first)
        other = max(own - reach, first) if is_back else own + reach
    count, step = (
        (2, other - own) if way == SWAP else (abs(other - own) + 1, 1 if other > own else -1)
    )
    for k in range(count):
        source = count - 1 - k if way <= REVERSAL else (k + 1) % count
        changes[k, 0] = movers.free[own + k * step]
        changes[k, 1] = memory[movers.free[own + source * step]]
    return seed, count


@inlined
def holder(wiring: Wiring, memory: Array, group: int) -> tuple[int, Any]:
    """Return the place of a group's set bit and that bit, or else the group's size and -1."""
    form = group - len(wiring.use_starts) + 1
    first, size = wiring.starts[form], wiring.starts[form + 1] - wiring.starts[form]
    for place in range(size):
        if memory[wiring.nodes[first + place]]:
            return place, np.int64(wiring.nodes[first + place])
    return size, -1


@inlined
def _harm(
    wiring: Wiring, journal: Journal, memory: Array, node: int, step: float, group: int
) -> tuple[int, int]:
    """Count the rows that a node's step would worsen, and the forms that it would mend.

    The row of its `group` is kept by another move.
    """
    worse = better = 0
    for use in span(wiring.use_starts, node):
        slot = wiring.use_slots[use]
        old, new = memory[slot], memory[slot] + step * wiring.use_values[use]
        if slot > wiring.objective and slot != group:
            more = excess(wiring, slot, new) - excess(wiring, slot, old)
            worse, better = worse + (more > 0), better + (more < 0)
        elif slot < wiring.objective and is_changed(journal, slot):
            better += abs(new - journal.olds[slot]) < abs(old - journal.olds[slot])
    return worse, better


@inlined
def _choose(
    wiring: Wiring,
    movers: Movers,
    journal: Journal,
    memory: Array,
    slot: Any,
    change: float,
    careful: bool,
    seed: Any,
) -> tuple[Any, Any, float]:
    """Return a node that can shift a form by `change` (by anything if 0), and its step."""
    form = slot - len(wiring.use_starts) + 1
    first, size = wiring.starts[form], wiring.starts[form + 1] - wiring.starts[form]
    seed, at = draw(seed, size)
    chosen, chosen_step, least, weighed = np.int64(-1), 0.0, 1000, 0
    for _ in range(min(size, _MOST_READ)):
        at = at + 1 if at + 1 < size else 0
        entry = np.uint64(first + at)
        node, pull = wiring.nodes[entry], change * wiring.values[entry]
        low, high = wiring.lower[node] - memory[node], wiring.upper[node] - memory[node]
        room = high if pull > 0 else -low if pull < 0 else high - low
        if room <= 0 or is_changed(journal, node):
            continue
        step = change / wiring.values[entry]
        if change == 0:
            return seed, np.int64(node), 0.0
        if node < wiring.n or high - low == 1:
            step = math.copysign(math.ceil(abs(step) - 1e-9), step)
        step = min(max(step, low), high)
        if wiring.use_starts[node + 1] - wiring.use_starts[node] > _MOST_USES:
            return seed, np.int64(node), step
        group = movers.groups[node] if node < wiring.n else -1
        worse, better = _harm(wiring, journal, memory, node, step, group)
        if group >= 0 and step > 0 and not worse:
            _, other = holder(wiring, memory, group)
            if other >= 0:
                worse, more = _harm(wiring, journal, memory, other, -1.0, group)
                better += more
        if 2 * worse - better < least:
            chosen, chosen_step, least = np.int64(node), step, 2 * worse - better
        weighed += 1
        if weighed == _MOST_WEIGHED or not (worse or (careful and better < 2)):
            break
    return seed, chosen, chosen_step


@inlined
def find_shift(
    wiring: Wiring,
    movers: Movers,
    journal: Journal,
    memory: Array,
    slot: Any,
    change: float,
    careful: bool,
    seed: Any,
) -> tuple[Any, Any, float]:
    """Follow a wanted change of a form down to a variable. Return it, or -1, and its step, or 0 if
    any other value will do. A `careful` search looks for one that mends a second form too."""
    while True:
        seed, node, step = _choose(wiring, movers, journal, memory, slot, change, careful, seed)
        if node < wiring.n:
            return seed, node, step
        op, operands = wiring.ops[node - wiring.n], wiring.operands[node - wiring.n]
        seed, side = draw(seed, 2)
        if op == MAXIMUM:
            side = int(memory[operands[1]] > memory[operands[0]])
        elif op > REMAINDER:
            side = 0
        elif op == PRODUCT and memory[operands[1 - side]] == 0:
            side = 1 - side
        slot = np.int64(operands[side])
        own, other = memory[slot], memory[operands[1 - side]]
        if step == 0 or op == LOOKUP or op == LOAD or (op == PRODUCT and other == 0):  # noqa: SIM109
            change = 0.0
        elif op == PRODUCT:
            change = step / other / (1 + (operands[0] == operands[1]))
        elif op == QUOTIENT:
            change = step * wiring.params[node - wiring.n]
        elif op == EQUAL:
            change = -own
        elif op == AT_MOST:
            change = -own + (step < 0)
        else:
            change = -step if op == ABS and own < 0 else step
