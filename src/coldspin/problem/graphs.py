"""Users' graphs (NetworkX, adjacency matrices, edge lists) as weighted edges."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from .coefficients import checked
from .frames import is_frame, is_keyed, is_series
from .labels import Labels
from .polynomial import Terms
from .tables import is_sparse, number_units, read_table, upper_triangle

_AS_TUPLES = "If these are edges, give them as a list of tuples (u, v) or (u, v, weight)."


def read_graph(graph: Any) -> tuple[Labels, Terms]:
    if hasattr(graph, "is_directed") and hasattr(graph, "edges"):
        if graph.is_directed():
            raise InputError("A cut needs an undirected graph. Use graph.to_undirected().")
        return _from_edges(graph.edges(data="weight", default=1), graph.nodes)
    if is_frame(graph):
        return _from_frame(graph)
    if is_keyed(graph) and not (is_series(graph) and graph.index.nlevels == 1):
        labels, (edges,) = number_units(read_table(graph, "graph", 2))
        return labels, edges
    if is_sparse(graph):
        return _from_adjacency(graph)
    if isinstance(graph, str | bytes) or not isinstance(graph, Iterable):
        raise InputError(
            "graph must be a NetworkX graph, an adjacency matrix or a list of edges, not "
            f"{shown(graph)}. For a file, use coldspin.read."
        )
    rows = np.asarray(graph) if hasattr(graph, "__array__") else list(graph)
    return _from_adjacency(rows) if _is_adjacency(rows) else _from_edge_rows(rows)


def _from_frame(frame: Any) -> tuple[Labels, Terms]:
    columns, rows = list(frame.columns), np.asarray(frame)
    numbered = columns == list(frame.index) == list(range(len(columns)))
    if not numbered and set(columns) == set(frame.index):
        return _from_adjacency(frame)
    if {"source", "target"} <= set(columns):  # As NetworkX names them.
        rest = ["weight"] if "weight" in columns else frame.columns.drop(["source", "target"])
        return _from_edge_rows(np.asarray(frame[["source", "target", *rest]]))
    if "weight" in columns:
        if len(columns) != 3:
            raise InputError(f"Call two of graph's columns {shown(columns)} source and target.")
        return _from_edge_rows(np.asarray(frame[[*frame.columns.drop("weight"), "weight"]]))
    return _from_adjacency(frame) if _is_adjacency(rows) else _from_edge_rows(rows)


def _from_edge_rows(rows: Any) -> tuple[Labels, Terms]:
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "iuf" and rows.shape[1:] in ((2,), (3,)):
        return _from_edge_array(rows)
    return _from_edges(rows.tolist() if isinstance(rows, np.ndarray) else rows)


def _is_adjacency(rows: Any) -> bool:
    size = len(rows)
    if size == 0 or not all(hasattr(row, "__len__") and len(row) == size for row in rows):
        return False
    if size not in (2, 3):
        return True
    # Two or three edges make a square too. A matrix is told by its zero diagonal.
    square = np.fromiter(chain.from_iterable(rows), object).reshape(size, size)
    hollow, symmetric = bool((square.diagonal() == 0).all()), bool((square == square.T).all())
    if all(isinstance(row, tuple) for row in rows):
        return size == 3 and hollow and symmetric
    if symmetric and not hollow:
        raise InputError(
            f"graph {shown(square.tolist())} could be an adjacency matrix or a list of edges. "
            f"{_AS_TUPLES} If it is a matrix, set its diagonal to zero."
        )
    return hollow


def _from_adjacency(matrix: Any) -> tuple[Labels, Terms]:
    labels, (entries,) = number_units(read_table(matrix, "graph", 2))
    if is_frame(matrix):  # Sorting its labels can take a triangle to both sides of the diagonal.
        pairs = np.sort(entries.units[entries.coefficients != 0], axis=1) @ [len(labels), 1]
        if len(np.unique(pairs)) == len(pairs):
            return labels, entries
    return labels, adjacency_edges(labels, entries)


def adjacency_edges(labels: Labels, entries: Terms) -> Terms:
    """Return the edges of a symmetric matrix, or of one triangle."""
    first, second = entries.units[entries.coefficients != 0].T
    if (first <= second).all() or (first >= second).all():
        return entries
    return upper_triangle(entries, labels, "graph", f"Or give one triangle. {_AS_TUPLES}")


def _from_edge_array(rows: Array) -> tuple[Labels, Terms]:
    ends = rows[:, :2]
    if not ((np.abs(ends) < 2.0**63) & (np.rint(ends) == ends)).all():
        raise InputError(
            f"graph has shape {rows.shape}, but is neither a symmetric matrix nor a table of edges "
            f"between whole node numbers. {_AS_TUPLES}"
        )
    nodes, units = np.unique(ends.astype(np.int64).ravel(), return_inverse=True)
    weights = rows[:, 2] if rows.shape[1] == 3 else np.ones(len(rows), np.int64)
    weights = checked(weights, lambda k: f"The weight in row {k} of graph")
    return Labels(nodes.tolist()), Terms(units.reshape(-1, 2), weights)


def _from_edges(edges: Iterable[Any], nodes: Iterable[Any] = ()) -> tuple[Labels, Terms]:
    ends, weights = [], []
    for edge in edges:
        if not isinstance(edge, tuple | list | np.ndarray) or len(edge) not in (2, 3):
            raise InputError(
                "graph must be a square matrix or a list of edges (u, v) or (u, v, weight), "
                f"but it holds {shown(edge)}."
            )
        ends += [edge[0], edge[1]]
        weight = edge[2] if len(edge) == 3 else 1
        weights.append(weight.get("weight", 1) if isinstance(weight, dict) else weight)
    labels = Labels.gather(chain(nodes, ends))
    values = checked(
        weights, lambda k: f"The weight of edge {shown(tuple(ends[2 * k : 2 * k + 2]))}"
    )
    return labels, Terms(labels.columns(ends, "graph").reshape(-1, 2), values)
