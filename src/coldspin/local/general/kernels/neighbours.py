"""Listing the feasible states near a given one, by a tree of changes that mend broken rows."""

from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.propagation import (
    WORSENED,
    Journal,
    Wiring,
    excess,
    recompute,
    set_alone,
    undo,
)
from ....arrays import Array
from ....jit.kernel import Kernel, inlined

ROW, ENTRY, VALUE, VARIABLE, SUSPECTS = range(5)


class Options(NamedTuple):
    """The variables that reach each row, and the values to try. Row 0 lists all that may change."""

    starts: Array
    variables: Array
    lowest: Array
    highest: Array
    strides: Array


class Tree(NamedTuple):
    """Scratch, with a row of the `path` for each depth, and the rows that the path has worsened."""

    memory: Array
    penalties: Array
    path: Array
    suspects: Array


class Found(NamedTuple):
    """The best moves as variables and values, and their energies. Those begin at the ceiling."""

    variables: Array
    values: Array
    energies: Array


@inlined
def _advance(options: Options, state: Array, memory: Array, at: Array, least: Any) -> Any:
    """Step to the next value of an unchanged variable from `least` on. Return that, or else -1."""
    while at[ENTRY] < options.starts[at[ROW] + 1]:
        variable = np.int64(options.variables[at[ENTRY]])
        if variable >= least and memory[variable] == state[variable]:
            at[VALUE] = max(at[VALUE] + options.strides[variable], options.lowest[variable])
            at[VALUE] += options.strides[variable] * (at[VALUE] == state[variable])
            if at[VALUE] <= options.highest[variable]:
                return variable
        at[ENTRY], at[VALUE] = at[ENTRY] + 1, -(2**40)
    return -1


@inlined
def _shortest_broken(wiring: Wiring, options: Options, tree: Tree, count: Any) -> Any:
    chosen, least = 0, 2**62
    for k in range(count):
        slot = tree.suspects[k]
        row = slot - wiring.objective
        length = options.starts[row + 1] - options.starts[row]
        if length < least and excess(wiring, slot, tree.memory[slot]) > 0:
            chosen, least = row, length
    return chosen


@inlined
def _keep(found: Found, path: Array, depth: int, energy: float, worst: int) -> int:
    """Put a move in the place of the worst, and return the place of the one that is worst then."""
    found.energies[worst] = energy
    for k in range(len(path)):
        found.variables[worst, k] = path[min(k, depth), VARIABLE]
        found.values[worst, k] = path[min(k, depth), VALUE]
    for k in range(len(found.energies)):
        worst = k if found.energies[k] > found.energies[worst] else worst
    return worst


@Kernel
def list_neighbours(
    wiring: Wiring,
    options: Options,
    state: Array,
    journal: Journal,
    tree: Tree,
    found: Found,
    most_tries: int,
) -> int:
    """Return the number of changes tried. A move starts from its lowest variable, so that few are
    found twice."""
    memory, penalties, path = tree.memory, tree.penalties, tree.path
    recompute(wiring, state, memory)
    depth = tries = worst = 0
    path[0, ROW], path[0, ENTRY], path[0, VALUE], path[0, SUSPECTS] = 0, 0, -(2**40), 0
    while tries < most_tries:
        at = path[depth]
        variable = _advance(options, state, memory, at, path[0, VARIABLE] if depth else 0)
        if variable < 0 and depth == 0:
            break
        if variable < 0:
            depth -= 1
            variable = path[depth, VARIABLE]
            set_alone(wiring, journal, memory, penalties, variable, float(state[variable]))
            continue
        slot, at[VARIABLE], tries = wiring.objective + at[ROW], variable, tries + 1
        before = excess(wiring, slot, memory[slot])
        set_alone(wiring, journal, memory, penalties, variable, float(at[VALUE]))
        if depth and excess(wiring, slot, memory[slot]) >= before:
            undo(journal, memory)
            continue
        count = at[SUSPECTS] + journal.counts[WORSENED]
        for k in range(at[SUSPECTS], count):
            tree.suspects[k] = journal.worsened[k - at[SUSPECTS]]
        row = _shortest_broken(wiring, options, tree, count)
        if row == 0 and memory[wiring.objective] < found.energies[worst]:
            worst = _keep(found, path, depth, memory[wiring.objective], worst)
        if row == 0 or depth + 1 == len(path):
            undo(journal, memory)
            continue
        depth += 1
        at = path[depth]
        at[ROW], at[ENTRY], at[VALUE], at[SUSPECTS] = row, options.starts[row], -(2**40), count
    return tries
