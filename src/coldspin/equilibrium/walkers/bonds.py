"""The links of a ferromagnet, along which clusters grow."""

import numpy as np

from ...analysis.network import Network
from ...analysis.tables import Tables
from ...arrays import Array
from ..kernels.clusters import Bonds


def _listed(ends: Array, strengths: Array, fields: Array) -> Bonds:
    order = np.argsort(ends.max(axis=1), kind="stable")
    starts = np.searchsorted(ends.max(axis=1)[order], np.arange(len(fields) + 1))
    return Bonds(starts, ends.min(axis=1)[order].astype(np.uint32), strengths[order], fields)


def bonds_of_bits(network: Network) -> tuple[Bonds, Array] | None:
    """Return the bonds and the network's weight on each, or None unless some state meets all links.
    Ferromagnets and bipartite antiferromagnets qualify. Elsewhere clusters span everything."""
    from scipy.sparse import coo_array, csgraph  # Slow to import.

    n, (starts, neighbours, weights, _) = network.n, network.rows
    owners = np.repeat(np.arange(n), np.diff(starts))
    once = np.flatnonzero((owners < neighbours) & (weights != 0))
    if network.products is not None or not len(once):
        return None
    a, b, weights = owners[once], neighbours[once].astype(np.int64), weights[once].astype(np.int64)
    if (weights > 0).any():
        # Node n + v is the opposite of v. A frustrated loop joins the two.
        ends = np.append(a, a + n), np.append(b + n * (weights > 0), b + n * (weights < 0))
        joins = coo_array((np.ones(2 * len(a), bool), ends), shape=(2 * n, 2 * n))
        parts = csgraph.connected_components(joins, directed=False)[1]
        if (parts[:n] == parts[n:]).any():
            return None
    bonds = _listed(np.stack([a, b], axis=1), weights, network.centres / -2)
    return bonds._replace(strengths=bonds.strengths / -2), bonds.strengths


def bonds_of_tables(tables: Tables) -> Bonds | None:
    """Return the bonds of the terms that reward equal values, or None if most of their variables
    are also in another term, which holds a cluster still."""
    (ends, prices), domains = tables.potts, tables.domains
    attracts = (prices < 0) & np.equal(*domains.lower[ends].T)
    held = domains.strides > 1
    held[ends[~attracts]] = held[tables.scopes[tables.scopes >= 0]] = True
    if not attracts.any() or held[ends[attracts]].mean() > 0.5:
        return None
    return _listed(ends[attracts], -prices[attracts], np.where(held, np.inf, 0))
