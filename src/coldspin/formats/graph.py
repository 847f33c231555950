"""DIMACS graphs, `p edge n m` and then lines of `e u v`, and the problems that they may pose."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import choice, shown, whole_number
from ..errors import InputError
from ..expression import Expression
from ..expression.domains import Kind
from ..expression.variables import labelled
from ..problem import Problem
from ..problem.formulation import Rows
from ..problem.labels import Labels
from ..problem.polynomial import Terms
from ..problem.problem import from_edges
from .rounding import LargeNumbers
from .text import Text, error_at, miscounted
from .triplets import (
    CHARACTERS_PER_ENTRY,
    SPARE_CHARACTERS,
    Header,
    counts,
    joined,
    number,
    parsed,
    read_header,
    without_comments,
)

# Each is a row or a comparison, and takes about 300 bytes while the problem is built.
MAX_PAIRS = 30_000_000
_EDGE = re.compile(r"^[^\S\n]*[eE](?=[^\S\n]+\S)", re.MULTILINE)
_OTHER = re.compile(r"^(?![^\S\n]*(?:[eE][^\S\n]+\S|$)).+", re.MULTILINE)


class _Graph(NamedTuple):
    """A graph that lists each edge once, with u < v."""

    n: int
    u: Array
    v: Array
    weights: Array
    node_weights: dict[int, float]

    def variables(self, values: int) -> Expression:
        kind = Kind.BINARY if values == 2 else Kind.CATEGORY
        return labelled(range(1, self.n + 1), kind, 0, values - 1)


def _header(tokens: list[str]) -> Header | None:
    known = " ".join(tokens[:2]).lower() in ("p edge", "p edges", "p col", "p clq", "p graph")
    return Header(*numbers) if known and len(numbers := counts(tokens[2:]) or ()) == 2 else None


def _node_weights(
    chunk: str, first: int, n: int, weights: dict[int, float], large: LargeNumbers
) -> None:
    for line, content in enumerate(chunk.split("\n"), first):
        if _OTHER.match(content):
            mark, *rest = content.split()
            if mark not in "nN" or len(rest) != 2 or not counts(rest[:1]):
                found = shown(content.strip())
                raise error_at(line, f"expected 'e u v' or 'n node weight', but found {found}.")
            if not 1 <= (node := int(rest[0])) <= n or node - 1 in weights:
                raise error_at(line, f"node {node} has a weight already, or is not among 1 to {n}.")
            weights[node - 1] = large.noted(number(rest[1], line), line)


def _graph(text: Text) -> _Graph:
    n, declared = read_header(text, _header, "the numbers of nodes and edges, 'p edge n m'")
    pieces, node_weights, found = [], dict[int, float](), 0
    for first, chunk in without_comments(text, None):
        edges = chunk
        if _OTHER.search(chunk):
            _node_weights(chunk, first, n, node_weights, text.large)
            edges = _OTHER.sub("", chunk)
        pieces.append(parsed(_EDGE.sub("", edges), first, range(1, n + 1), True, text.large))
        found += len(pieces[-1].units)
        most = SPARE_CHARACTERS + CHARACTERS_PER_ENTRY * (found + len(node_weights))
        if text.characters > most or found > 2 * declared + 10**6:
            raise error_at(
                text.line, f"the header declares {declared} edges, and the file goes on."
            )
    ends, weights = joined(pieces, text.large)
    u, v = np.sort(ends.astype(np.int64), axis=1).T
    _, firsts, numbers = np.unique(u * n + v, return_index=True, return_inverse=True)
    # Published files count an edge once or twice, whether they list it one way or both.
    if declared not in (found, len(firsts), 2 * len(firsts)):
        raise miscounted(declared, "edges", found)
    for k in np.flatnonzero(weights != weights[firsts][numbers])[:1]:
        raise InputError(f"the edge from {u[k] + 1} to {v[k] + 1} is listed with two weights.")
    kept = firsts[u[firsts] != v[firsts]]
    return _Graph(n, u[kept], v[kept], weights[kept], node_weights)


def _check_pairs(count: int, what: str) -> None:
    if count > MAX_PAIRS:
        raise InputError(f"{count:,} {what} are more than the limit of {MAX_PAIRS:,}.")


def _max_cut(graph: _Graph, parts: int, maximize: bool) -> Problem:
    edges = Terms(np.stack([graph.u, graph.v], axis=1), graph.weights)
    return from_edges(Labels(range(1, graph.n + 1)), edges, maximize)


def _independent_set(graph: _Graph, parts: int, maximize: bool) -> Problem:
    x, weights = graph.variables(2), np.ones(graph.n)
    weights[list(graph.node_weights)] = list(graph.node_weights.values())
    size = Problem.from_expression((weights * x).sum(), maximize)
    return size.subject_to(x[graph.u] + x[graph.v] <= 1)


def _clique(graph: _Graph, parts: int, maximize: bool) -> Problem:
    _check_pairs(graph.n * (graph.n - 1) // 2 - len(graph.u), "pairs without an edge")
    apart = np.tri(graph.n, k=-1, dtype=bool).T
    apart[graph.u, graph.v] = False
    u, v = np.nonzero(apart)
    return _independent_set(graph._replace(u=u, v=v), parts, maximize)


def _colouring(graph: _Graph, parts: int, maximize: bool) -> Problem:
    colour = graph.variables(parts)
    return Problem.from_expression((colour[graph.u] == colour[graph.v]).sum(), maximize)


def _partition(graph: _Graph, parts: int, maximize: bool) -> Problem:
    _check_pairs(graph.n * parts, "pairs of a node and a part")
    part = graph.variables(parts)
    a, b = part[graph.u], part[graph.v]
    # Two parts make a polynomial over bits, which the fastest kernels take.
    cut = a + b - 2 * a * b if parts == 2 else a != b
    sizes = part.sum() if parts == 2 else (part[:, None] == np.arange(parts)).sum(axis=0)
    least, most = graph.n // parts, -(-graph.n // parts)
    names = [f"size of part {k}" for k in ([1] if parts == 2 else range(parts))]
    problem = Problem.from_expression((graph.weights * cut).sum(), maximize)
    return problem.subject_to(Rows(sizes, least, most, None, names))


class _Kind(NamedTuple):
    pose: Callable[[_Graph, int, bool], Problem]
    maximize: bool
    """The kind's own sense. Those that minimise divide the nodes into `parts`."""
    weighs: str


KINDS = {
    "max-cut": _Kind(_max_cut, True, "edges"),
    "clique": _Kind(_clique, True, "nodes"),
    "independent-set": _Kind(_independent_set, True, "nodes"),
    "colouring": _Kind(_colouring, False, ""),
    "partition": _Kind(_partition, False, "edges"),
}


def read_graph(
    text: Text, maximize: bool | None, kind: str | None = None, parts: int | None = None
) -> Problem:
    if kind is None:
        raise InputError(
            f"a graph does not say what to solve. Name it with --kind or kind=: {', '.join(KINDS)}."
        )
    pose, own_sense, weighs = KINDS[choice("kind of graph problem", kind, KINDS)]
    if own_sense and parts is not None:
        raise InputError(f"parts applies to colouring and partition, not to {kind}.")
    if not own_sense and parts is None:
        raise InputError(f"a {kind} needs a number of parts. Give it with --parts or parts=.")
    parts, graph = 2 if parts is None else whole_number("parts", parts, 1, 2**20), _graph(text)
    weighted = {
        "edges": (graph.weights != 1).any(),
        "nodes": set(graph.node_weights.values()) - {1},
    }
    for what in weighted.keys() - {weighs}:
        if weighted[what]:
            raise InputError(f"its {what} have weights, which mean nothing to the kind {kind}.")
    if pose is not _max_cut:
        text.large.refuse(text.large.lines, f"a weight for the kind {kind}")
    return pose(graph, parts, own_sense if maximize is None else maximize)
