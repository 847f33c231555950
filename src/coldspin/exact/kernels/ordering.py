"""Simulated annealing of an elimination tree by rotations, as Kalachev, Panteleev and Yung (2021)
anneal the trees of tensor contractions."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.random import draw
from ...jit.simd.vectors import lowest_bit

_ONE = np.uint64(1)


class Tree(NamedTuple):
    """A variable goes after all its children. `scopes` has, as a set of bits, the variables of the
    table that it leaves, and `widths` the base-2 logarithm of that table's size.

    Children are linked lists. Roots are the children of one more node, the last.
    """

    parents: Array
    firsts: Array
    siblings: Array
    scopes: Array
    widths: Array


@inlined
def _has(sets: Array, row: Any, member: Any) -> bool:
    return bool(sets[row, member >> 6] >> np.uint64(member & 63) & _ONE)


@inlined
def _move(tree: Tree, node: Any, parent: Any) -> None:
    old = tree.parents[node]
    if tree.firsts[old] == node:
        tree.firsts[old] = tree.siblings[node]
    else:
        before = tree.firsts[old]
        while tree.siblings[before] != node:
            before = tree.siblings[before]
        tree.siblings[before] = tree.siblings[node]
    tree.parents[node], tree.siblings[node], tree.firsts[parent] = parent, tree.firsts[parent], node


@Kernel
def anneal_tree(
    links: Array, bits: Array, tree: Tree, betas: Array, seed: np.uint64, scope: Array
) -> None:
    """At each beta, offer each variable the place of its parent. That changes two tables only.

    `links` has each variable's neighbours as a set, and `bits` the logarithm of its size.
    """
    n, words = links.shape
    for beta in betas:
        for child in range(n):
            parent = tree.parents[child]
            if parent == n:
                continue
            for word in range(words):
                scope[word] = links[parent, word] & tree.scopes[parent, word]
            for owner in (parent, np.int64(child)):
                other = tree.firsts[owner]
                while other >= 0:
                    if other != child and _has(tree.scopes, other, parent):
                        for word in range(words):
                            scope[word] |= tree.scopes[other, word]
                    other = tree.siblings[other]
            scope[child >> 6] |= _ONE << np.uint64(child & 63)
            scope[parent >> 6] &= ~(_ONE << np.uint64(parent & 63))
            width = 0.0
            for word in range(words):
                members = scope[word]
                while members:
                    width += bits[64 * word + np.int64(lowest_bit(members))]
                    members &= members - _ONE
            top = tree.widths[parent]
            old = 2.0 ** (tree.widths[child] + bits[child] - top) + 2.0 ** bits[parent]
            new = 2.0 ** (width + bits[parent] - top) + 2.0 ** bits[child]
            seed, luck = draw(seed, 2**30)
            if new > old and luck > 2**30 * math.exp(beta * math.log2(old / new)):
                continue
            other = tree.firsts[child]
            while other >= 0:
                following = tree.siblings[other]
                if _has(tree.scopes, other, parent):
                    _move(tree, other, parent)
                other = following
            _move(tree, child, tree.parents[parent])
            _move(tree, parent, child)
            for word in range(words):
                tree.scopes[child, word] = tree.scopes[parent, word]
                tree.scopes[parent, word] = scope[word]
            tree.widths[child], tree.widths[parent] = top, width
