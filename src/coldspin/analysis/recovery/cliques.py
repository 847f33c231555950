"""Finding one-hot groups and fixed counts: cliques of large, nearly equal couplings."""

from typing import Any

import numpy as np
import scipy

from ...arrays import Array
from ..kernels.cliques import equal_cliques
from ..quadratic import Quadratic, owners_of, with_entries
from .squares import Squares


class Settings:
    # Couplings within this share of the largest at both of their bits count as one level. A
    # penalty is seldom lower than the third level.
    level, levels = 0.75, 3
    # A family of cliques is no accident if it holds this share of the bits.
    least_cover = 0.5
    # The objective may lower or cancel this share of the couplings of a clique.
    missing = 0.2
    # Times the number of couplings: the most that the search for crossing cliques may visit.
    effort = 20


def find_cliques(energy: Quadratic) -> Squares | None:
    """Find one family of disjoint cliques, or two that cross."""
    left, families = with_entries(energy.couplings, energy.couplings.data > 0), list[Array]()
    for _ in range(Settings.levels + 1):
        if not left.nnz or len(families) == 2:
            break
        first, second, largest = owners_of(left), left.indices, left.max(axis=1).toarray().ravel()
        heavy = left.data >= Settings.level * np.maximum(largest[first], largest[second])
        labels = _family(with_entries(left, heavy), is_first=not families)
        if labels is not None:
            families.append(labels)
        done = heavy if labels is None else (labels[first] == labels[second]) & (labels[first] >= 0)
        left = with_entries(left, ~done)
    return _with_counts(energy, families) if families else None


def _family(graph: Any, is_first: bool) -> Array | None:
    """Return the number of each bit's clique, or -1. Return None if there is no family."""
    n, degrees = graph.shape[0], np.diff(graph.indptr)
    labels = scipy.sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)
    sizes = np.bincount(labels)
    is_clique = np.bincount(labels, degrees) >= (1 - Settings.missing) * sizes * (sizes - 1)
    labels[~(is_clique & (sizes > 1))[labels]] = -1
    covered = np.count_nonzero(labels >= 0)
    if covered >= max(Settings.least_cover * n, np.count_nonzero(degrees)):
        return labels
    links = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
    scratch = np.zeros((5, n), np.int64)
    if is_first and equal_cliques(*links, Settings.effort * graph.nnz, labels, scratch):
        return labels
    return None


def _with_counts(energy: Quadratic, families: list[Array]) -> Squares | None:
    """Read each count k from the linear terms, in which weight * (1 - 2k) outweighs the rest."""
    blocks = sorted((_block(energy, labels) for labels in families), key=lambda b: -len(b.totals))
    loads = [rows.T @ weights for rows, _, weights in blocks]
    if len(blocks) == 2:
        # The linear terms cannot tell two counts apart, so smaller cliques are taken as one-hot.
        first = blocks[0]._replace(totals=np.ones(len(blocks[0].totals)))
        second = _counted(blocks[1], energy.linear + loads[0])
        found = [first] if second is None else [first, second]
        return Squares.joined(found) if (energy.linear[loads[0] > 0] < 0).all() else None
    return _counted(blocks[0], energy.linear)


def _block(energy: Quadratic, labels: Array) -> Squares:
    """Weight each clique by half its median coupling, and put its mean coupling in `totals`."""
    units = np.flatnonzero(labels >= 0)
    numbers = np.full(energy.n, -1)
    numbers[units] = np.unique(labels[units], return_inverse=True)[1]
    rows = scipy.sparse.csr_array((np.ones(len(units)), (numbers[units], units)))
    couplings = energy.couplings
    rows.resize(rows.shape[0], energy.n)
    owners = numbers[owners_of(couplings)]
    inner = (owners >= 0) & (owners == numbers[couplings.indices])
    owners, values, sizes = owners[inner], couplings.data[inner], np.diff(rows.indptr)
    counts = np.bincount(owners)
    medians = values[np.lexsort((values, owners))[np.cumsum(counts) - counts // 2 - 1]]
    return Squares(rows, np.bincount(owners, values) / (sizes * (sizes - 1)), medians / 2)


def _counted(block: Squares, linear: Array) -> Squares | None:
    """Give the cliques the counts at which random states have their lowest energy."""
    sizes = np.diff(block.rows.indptr)
    counts = np.ceil(-(block.rows @ linear) / sizes / block.totals - 1e-9)
    fits = (counts > 0) & (counts < sizes)
    return Squares(block.rows[fits], counts[fits], block.weights[fits]) if fits.any() else None
