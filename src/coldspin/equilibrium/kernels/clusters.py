"""Swendsen and Wang's (1987) cluster moves, in 64 lanes at once.

Clusters are found by union-find. A variable's first bond only copies a neighbour's parent, which
all lanes do together. Few bonds are left that join two trees, and those go one lane at a time.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.random import Generator, draw_bytes, draw_words, seeded
from ...jit.simd.vectors import Vector, below, load, lowest_bit, select, splat, store, view
from ...jit.spans import span

_ONE = np.uint64(1)


class Bonds(NamedTuple):
    """The links between variables, each listed at its later end. A link's strength is its cost when
    it is not met, and is positive if it prefers equal values.

    `fields` are such links to a set bit that never moves. For Potts variables they are infinite or
    zero, and hold whatever the value.
    """

    starts: Array
    neighbours: Array
    strengths: Array
    fields: Array


class Forest(NamedTuple):
    """One thread's memory. Row 0 of `parents` and `fates` is for what never moves, and row v + 1
    for variable v. A parent is a place in those arrays, in the same lane and no later row.

    `met` has the lanes in which each link is met, and after those each field.
    """

    parents: Array
    fates: Array
    met: Array


@inlined
def _limit(beta: float, strength: float) -> Any:
    return np.uint32(min(-math.expm1(-beta * abs(strength)) * 2.0**32, 2.0**32 - 1))


@inlined
def _root(parents: Array, place: Any) -> Any:
    root = parents[parents[parents[place]]]
    while parents[root] != root:
        root = parents[root]
    return root


@inlined
def _grow(bonds: Bonds, forest: Forest, beta: float, generator: Generator) -> None:
    """Turn links that are met into bonds, and give each cluster a random byte as its fate."""
    (parents, fates, met), last, limit = forest, 0.0, np.uint32(0)
    for lane in range(LANES):
        parents[lane], fates[lane] = lane, 0
    lanes = load(parents, 0, LANES)
    for unit in range(len(bonds.fields)):
        row, linked = np.uint64((unit + 1) * LANES), np.uint64(0)
        if bonds.fields[unit] != 0:
            generator, bits = draw_words(generator)
            linked = met[len(bonds.neighbours) + unit]
            if math.isfinite(bonds.fields[unit]):
                linked &= below(bits, _limit(beta, bonds.fields[unit]))
        store(parents, row, select(linked, lanes, lanes + row))
        for k in span(bonds.starts, unit):
            if bonds.strengths[k] != last:
                last, limit = bonds.strengths[k], _limit(beta, bonds.strengths[k])
            generator, bits = draw_words(generator)
            bonded = met[k] & below(bits, limit)
            other = (np.uint64(bonds.neighbours[k]) + _ONE) * np.uint64(LANES)
            own, theirs = load(parents, row, LANES), load(parents, other, LANES)
            store(parents, row, select(bonded & ~linked, theirs, own))
            joining, linked = bonded & linked & below(0, own ^ theirs), linked | bonded
            while joining:
                at = lowest_bit(joining)
                a, b = _root(parents, row + at), _root(parents, other + at)
                parents[max(a, b)] = parents[row + at] = parents[other + at] = min(a, b)
                joining &= joining - _ONE
    for unit in range(len(bonds.fields)):
        row = np.uint64((unit + 1) * LANES)
        generator, fate = draw_bytes(generator)
        store(fates, row, fate)
        for place in range(row, row + np.uint64(LANES)):
            fates[place] = fates[parents[place]]


@inlined
def _energies(bonds: Bonds, weights: Array, biases: Array, words: Array) -> Vector:
    total = splat(0, np.int64, LANES)
    for unit in range(len(biases)):
        total = select(words[unit], total + biases[unit], total)
        for k in span(bonds.starts, unit):
            total = select(words[unit] & words[bonds.neighbours[k]], total + weights[k], total)
    return total


@Kernel
def flip_clusters(
    bonds: Bonds,
    weights: Array,
    biases: Array,
    states: Array,
    energies: Array,
    step: tuple[float, np.uint64, int],
    first_block: int,
    end_block: int,
    forest: Forest,
) -> None:
    """Flip clusters of bits whose links have these `weights`. `step` is beta, a key and a count."""
    beta, key, number = step
    for block in range(first_block, end_block):
        words = states[block]
        for unit in range(len(biases)):
            word = words[unit]
            forest.met[len(weights) + unit] = word if bonds.fields[unit] > 0 else ~word
            for k in span(bonds.starts, unit):
                differ = word ^ words[bonds.neighbours[k]]
                forest.met[k] = ~differ if bonds.strengths[k] > 0 else differ
        _grow(bonds, forest, beta, seeded(key, block, number))
        for unit in range(len(biases)):
            words[unit] ^= below(127, load(forest.fates, (unit + 1) * LANES, LANES))
        store(energies, block * LANES, _energies(bonds, weights, biases, words))


@Kernel
def recolour_clusters(
    bonds: Bonds,
    lower: Array,
    sizes: Array,
    states: Array,
    step: tuple[float, np.uint64, int],
    first_block: int,
    end_block: int,
    forest: Forest,
) -> None:
    """Rotate the values of each cluster of Potts variables by a random amount."""
    beta, key, number = step
    for block in range(first_block, end_block):
        values = states[block]
        for unit in range(len(lower)):
            own = load(values, unit * LANES, LANES)
            forest.met[len(bonds.neighbours) + unit] = ~np.uint64(0)
            for k in span(bonds.starts, unit):
                differ = own ^ load(values, np.int64(bonds.neighbours[k]) * LANES, LANES)
                forest.met[k] = below(view(differ, np.uint32), 1)
        _grow(bonds, forest, beta, seeded(key, block, number))
        for unit in range(len(lower)):
            least, size, row = lower[unit], sizes[unit], values[unit]
            fates = forest.fates[(unit + 1) * LANES :]
            for lane in range(np.uint64(LANES)):
                turned = row[lane] - least + (np.int64(fates[lane]) * size >> 8)
                row[lane] = least + turned - size * (turned >= size)
