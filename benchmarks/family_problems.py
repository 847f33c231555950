"""Problems of the families that users bring: read from a folder, or generated, and shuffled."""

import csv
import lzma
from pathlib import Path

import numpy as np
import scipy.sparse as sparse
from scipy.spatial import Delaunay

import coldspin as cs


def references(folder: Path) -> dict[str, tuple[Path, str, float]]:
    """The file, the family and the best known value of each name."""
    if not (index := folder / "families" / "reference.csv").exists():
        return {}
    with index.open() as stream:
        rows = list(csv.reader(stream))[1:]
    return {
        Path(path).stem.rpartition(".")[0]: (
            index.parent / path,
            family,
            float(best.replace("feasible", "0")),
        )
        for path, family, _, best in rows
    }


def numbers(path: Path) -> np.ndarray:
    with lzma.open(path, "rt") as lines:
        return np.array([word for line in lines if line[0] != "#" for word in line.split()], float)


def edges(path: Path) -> tuple[int, np.ndarray]:
    """Of a DIMACS graph."""
    with lzma.open(path, "rt") as stream:
        lines = [line.split() for line in stream if line[0] in "pe"]
    ends = np.array([line[1:3] for line in lines[1:]], int) - 1
    return int(lines[0][2]), np.unique(np.sort(ends), axis=0)


def linear(costs, matrix, lower=None, upper=None, maximize=False) -> cs.Problem:
    order = np.random.default_rng(0).permutation(len(costs))
    problem = cs.Problem.from_qubo(sparse.diags_array(1.0 * costs[order]), maximize=maximize)
    return problem.subject_to(cs.Constraint(sparse.csr_array(matrix)[:, order], lower, upper))


def qubo(matrix, offset: float = 0) -> cs.Problem:
    order = np.random.default_rng(0).permutation(matrix.shape[0])
    return cs.Problem.from_qubo(sparse.csr_array(matrix)[order][:, order], offset)


def incidence(n: int, rows) -> sparse.csr_array:
    starts, columns = np.cumsum([0, *map(len, rows)]), np.concatenate(rows)
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), n))


def assignment(costs, weights, capacities) -> cs.Problem:
    agents, jobs = costs.shape
    once = sparse.kron(np.ones((1, agents)), sparse.eye_array(jobs))
    matrix = sparse.vstack([once, sparse.block_diag(weights[:, None])])
    bounds = np.append(np.ones(jobs), 0 * capacities), np.append(np.ones(jobs), capacities)
    return linear(costs.ravel(), matrix, *bounds)


def read(path: Path, family: str) -> cs.Problem:
    if family in ("clique", "independent-set") and ".qs" not in path.name:
        n, pairs = edges(path)
        if family == "clique":
            apart = np.triu(np.ones((n, n), bool), 1)
            apart[tuple(pairs.T)] = False
            pairs = np.argwhere(apart)
        return linear(np.ones(n), incidence(n, pairs), upper=1, maximize=True)
    if family not in ("multi-knapsack", "assignment", "cover", "market-split"):
        return cs.read(path, "qaplib" if family == "qap" else None)
    (m, n), rest = (given := numbers(path))[:2].astype(int), given[2:]
    if family == "multi-knapsack":
        profits, weights, capacities = np.split(rest[1:], [m, m + m * n])
        return linear(profits, weights.reshape(n, m), upper=capacities, maximize=True)
    if family == "assignment":
        return assignment(*rest[: 2 * m * n].reshape(2, m, n), rest[2 * m * n :])
    if family == "market-split":
        matrix, totals = np.split(rest.reshape(m, n + 1), [n], axis=1)
        return linear(np.zeros(n), matrix, totals.ravel(), totals.ravel())
    words, rows = iter(rest[n:].astype(int)), []
    for count in words:
        rows.append([next(words) - 1 for _ in range(count)])
    return linear(rest[:n], incidence(n, rows), lower=1)


def random_knapsack(rows: int, n: int) -> cs.Problem:
    """By the recipe of Chu and Beasley."""
    generator = np.random.default_rng(n)
    weights = generator.integers(1, 1001, (rows, n))
    profits = np.rint(weights.mean(axis=0) + 500 * generator.random(n))
    return linear(profits, weights, upper=weights.sum(axis=1) // 2, maximize=True)


def random_assignment(agents: int, jobs: int) -> cs.Problem:
    """Of Chu and Beasley's type C."""
    generator = np.random.default_rng(jobs)
    costs, weights = generator.integers([[[10]], [[5]]], [[[51]], [[26]]], (2, agents, jobs))
    return assignment(costs, weights, np.floor(0.8 * weights.sum(axis=1) / agents))


def random_cover(rows: int, n: int) -> cs.Problem:
    generator = np.random.default_rng(n)
    return linear(generator.integers(1, 101, n), generator.random((rows, n)) < 0.02, lower=1)


def permutation_qubo(flow, distance, weight: float) -> cs.Problem:
    same, ones = sparse.eye_array(n := len(flow)), np.ones((n, n))
    penalty = sparse.kron(same, ones) + sparse.kron(ones, same) - 4 * sparse.eye_array(n * n)
    objective = sparse.kron(sparse.csr_array(flow), sparse.csr_array(distance))
    return qubo(objective + weight * penalty, 2 * n * weight)


def penalty_qubo(path: Path, family: str, best: float) -> cs.Problem:
    """A tour's penalty is twice its longest edge, and a colouring's the cost of a conflict."""
    if family == "colouring":
        (n, pairs), k = edges(path), int(best)
        graph = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (n, n))
        one_hot = sparse.kron(sparse.eye_array(n), np.ones((k, k)) - 2 * np.eye(k))
        return qubo(sparse.kron(graph, sparse.eye_array(k)) + one_hot, n)
    if family == "qap":
        n = int((given := numbers(path))[0])
        flow, distance = given[-2 * n * n :].reshape(2, n, n)
        return permutation_qubo(flow, distance, flow.sum(axis=1).max() * distance.max())
    n = (tour := cs.read(path)).n
    distance = tour.model.tables.reshape(n, n) * (1 - np.eye(n))
    return permutation_qubo(np.roll(np.eye(n), 1, axis=1), distance, 2 * distance.max())


def mesh(n: int) -> np.ndarray:
    """The edges of a Delaunay mesh of random points."""
    corners = Delaunay(np.random.default_rng(n).random((n, 2))).simplices
    return np.unique(np.sort(np.vstack([corners[:, :2], corners[:, 1:], corners[:, ::2]])), axis=0)


def partition(pairs: np.ndarray, parts: int) -> cs.Problem:
    part, n = cs.categorical("part", pairs.max() + 1, parts), pairs.max() + 1
    sizes = (part[:, None] == np.arange(parts)).sum(axis=0)
    cut = cs.Problem.from_expression((part[pairs[:, 0]] != part[pairs[:, 1]]).sum())
    return cut.subject_to(sizes <= -(-n // parts))
