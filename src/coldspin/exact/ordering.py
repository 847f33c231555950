"""Orders in which to eliminate variables so that the tables stay small."""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from .. import costs
from ..arrays import Array
from ..problem.polynomial import symmetric_matrix
from ..runtime.session import Session
from .kernels.ordering import Tree, anneal_tree

MAX_WIDTH = 27
"""The base-2 logarithm of the largest table that is left: a gigabyte."""


class Settings:
    # Counting fill-in takes Python seconds on larger graphs, and sets of bits grow too long.
    most_for_min_fill, most_for_annealing = 3000, 4000
    # Annealing has not been seen to bring a wider order within reach.
    hopeless_width = 72
    # A number of anneals, their sweeps, and the doublings of cost that later ones may yet save.
    anneals = (4, 500, 12), (6, 1000, 7), (10, 2000, 4), (40, 4000, 0)
    # Any hotter, and the tree forgets its start, which decides most of the outcome.
    first_beta, last_beta = 0.7, 12.0
    # Each start sweeps along a mixture of this many of the graph's slowest vibrations.
    vibrations = 4
    # Annealing stops when the order in hand would take less than this many times as long.
    payback = 2
    # It may be in vain, so it gets only this share of the time that elimination could have.
    time_share = 1 / 6


Graph = list[set[int]]


class Order(NamedTuple):
    variables: list[int]
    scopes: list[set[int]]
    """The variables of the table that each elimination leaves."""
    cells: float
    """The number of combinations that the elimination adds up."""
    entries: float
    """The total size of the tables that the elimination leaves."""
    width: float

    @property
    def seconds(self) -> float:
        if self.width > MAX_WIDTH:
            return math.inf
        return len(self.variables) * costs.ELIMINATED_UNIT + self.cells * costs.TABLE_CELL


def _follow(graph: Graph, bits: list[float], variables: Iterable[int], most: float) -> Order | None:
    """Eliminate the variables from `graph`. Return None if a table grows wider than `most`."""
    done, cells, entries, widest = [], 0.0, 0.0, 0.0
    for variable in variables:
        around = graph[variable]
        if (width := sum(map(bits.__getitem__, around))) > most:
            return None
        for other in around:
            graph[other] |= around
            graph[other] -= {variable, other}
        done.append(variable)
        cells, entries = cells + 2 ** (width + bits[variable]), entries + 2**width
        widest = max(widest, width)
    return Order(done, [graph[variable] for variable in done], cells, entries, widest)


def _greedily(graph: Graph) -> Iterator[int]:
    """Yield variables by fewest added links or, in a large graph, by fewest neighbours."""

    def cost(variable: int) -> tuple[int, int]:
        around = graph[variable]
        if len(around) > MAX_WIDTH:
            return 10**9 + len(around), variable
        if len(graph) > Settings.most_for_min_fill:
            return len(around), variable
        return sum(len(around - graph[other]) for other in around), variable

    current = {variable: cost(variable) for variable in range(len(graph))}
    heap = sorted(current.values())
    while current:
        entry = heapq.heappop(heap)
        variable = entry[1]
        if current.get(variable) == entry:
            del current[variable]
            yield variable
            for other in graph[variable]:
                current[other] = cost(other)
                heapq.heappush(heap, current[other])


def is_wide_lattice(n: int, links: Array) -> bool:
    """Return whether a large graph is nearly regular, with no thin parts and no narrow front. It
    would take a second to fail to find an order for that."""
    from scipy.sparse import csgraph  # Slow to import.

    degrees = np.bincount(links.ravel(), minlength=n)
    if n <= Settings.most_for_min_fill or np.quantile(degrees, 0.1) < max(degrees.max() / 2, 4):
        return False
    matrix = symmetric_matrix(n, links.astype(np.int32), np.ones(len(links), bool))
    places = np.argsort(csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True))
    return bool(np.median(np.abs(np.diff(places[links]))) > 2 * MAX_WIDTH)


def _neighbours(n: int, scopes: Iterable[tuple[int, ...]]) -> tuple[Any, list[list[int]]]:
    links = np.array([pair for s in scopes for pair in combinations(s, 2)], np.int32).reshape(-1, 2)
    matrix = symmetric_matrix(n, links.astype(np.int32), np.ones(len(links), bool))
    return matrix, [row.tolist() for row in np.split(matrix.indices, matrix.indptr[1:-1])]


def _better(
    rows: list[list[int]],
    bits: list[float],
    best: Order | None,
    variables: Iterable[int],
    most: float,
) -> Order | None:
    limit = most if best is None else min(math.log2(best.cells), most)
    other = _follow(list(map(set, rows)), bits, variables, limit)
    return other if best is None or (other and other.cells < best.cells) else best


def quick_order(sizes: Array, scopes: Iterable[tuple[int, ...]], most: float) -> Order | None:
    """Return the cheapest of a greedy order, the given one and a sweeping front, which suits grids.
    No table may be wider than `most`."""
    from scipy.sparse import csgraph  # Slow to import.

    n, bits, (matrix, rows) = len(sizes), np.log2(sizes).tolist(), _neighbours(len(sizes), scopes)
    shrinking = list(map(set, rows))
    best = _follow(shrinking, bits, _greedily(shrinking), most)
    if best is None or best.cells * costs.TABLE_CELL > n * costs.ELIMINATED_UNIT:
        for front in csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True).tolist(), range(n):
            best = _better(rows, bits, best, front, most)
    return best


def best_order(
    session: Session,
    sizes: Array,
    scopes: Collection[tuple[int, ...]],
    most_seconds: float,
    passes: float,
) -> Order | None:
    """Improve a `quick_order` by annealing fronts while that may pay, or bring the order within
    `most_seconds`."""
    n, bits = len(sizes), np.log2(sizes).tolist()
    may_anneal = n <= Settings.most_for_annealing
    most = Settings.hopeless_width if may_anneal else MAX_WIDTH
    if (best := quick_order(sizes, scopes, most)) is None or not may_anneal:
        return best
    matrix, rows = _neighbours(n, scopes)
    spent, fronts = 0.0, _fronts(matrix, best.variables)
    cell_seconds = passes * costs.TABLE_CELL
    allowed = Settings.time_share * min(most_seconds, 2 * session.budget.seconds_left)
    for count, sweeps, hope in Settings.anneals:
        for _ in range(count):
            spent += sweeps * n * costs.rotation(n) + n * costs.ELIMINATED_UNIT
            if spent > min(best.cells * cell_seconds / Settings.payback, allowed):
                return best
            if start := _follow(list(map(set, rows)), bits, next(fronts), 4 * most):
                best = min(best, start, key=lambda order: order.cells)
                annealed = _annealed(session, rows, bits, start, sweeps)
                best = _better(rows, bits, best, annealed, math.inf) or best
        if best.cells * cell_seconds > most_seconds * 2**hope:
            break
    return best


def _fronts(matrix: Any, known: list[int]) -> Iterator[list[int]]:
    """Yield orders that sweep across the largest component, along eigenvectors of its Laplacian.
    The other components keep the `known` order."""
    from scipy.sparse import csgraph, linalg

    parts = csgraph.connected_components(matrix, directed=False)[1]
    inside = parts == np.bincount(parts).argmax()
    members, rest = np.flatnonzero(inside), [v for v in known if not inside[v]]
    # An exact result depends on the problem alone, so the seed is fixed.
    generator, count = np.random.default_rng(0), min(Settings.vibrations + 1, len(members) - 1)
    vectors = np.zeros((len(members), 1))
    if count > 1:
        laplacian = csgraph.laplacian(matrix[members][:, members].astype(np.float64)).tocsc()
        start = generator.random(len(members))
        values, vectors = linalg.eigsh(laplacian, count, sigma=-1e-3, v0=start)
        vectors = vectors[:, np.argsort(values)[1:]]
    places = vectors[:, 0]  # Fiedler's vector runs along the graph's longest direction.
    while True:
        yield rest + members[np.argsort(places)].tolist()
        places = vectors @ generator.normal(size=vectors.shape[1])


def _as_bits(sets: Iterable[Iterable[int]], n: int) -> Array:
    flags = np.zeros((n, -(-n // 64) * 64), bool)
    for row, members in enumerate(sets):
        flags[row, list(members)] = True
    return np.packbits(flags, axis=1, bitorder="little").view("<u8")


def _annealed(
    session: Session, rows: list[list[int]], bits: list[float], start: Order, sweeps: int
) -> list[int]:
    n, turns = len(rows), np.argsort(start.variables).tolist()
    scopes = [start.scopes[turn] for turn in turns]
    parents = np.array([min(scope, key=turns.__getitem__, default=n) for scope in scopes])
    firsts, siblings = np.full(n + 1, -1), np.full(n, -1)
    for node, parent in enumerate(parents.tolist()):
        siblings[node], firsts[parent] = firsts[parent], node
    widths = np.array([sum(bits[other] for other in scope) for scope in scopes], np.float64)
    tree, links = Tree(parents, firsts, siblings, _as_bits(scopes, n), widths), _as_bits(rows, n)
    ratio = Settings.last_beta / Settings.first_beta
    betas = Settings.first_beta * ratio ** (np.linspace(0, 1, sweeps) ** 2)
    for seed, some in enumerate(np.split(betas, sweeps // 100), sweeps):
        anneal_tree(links, np.array(bits), tree, some, np.uint64(seed), links[0].copy())
        session.report(None, "choosing an order")
    downwards, waiting = [], [n]
    while waiting:
        downwards.append(node := waiting.pop())
        child = firsts[node]
        while child >= 0:
            waiting.append(int(child))
            child = siblings[child]
    return downwards[:0:-1]
