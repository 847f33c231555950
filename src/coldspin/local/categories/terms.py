"""A sum of tables in the form that the kernels of categories take."""

import math
from typing import NamedTuple

import numpy as np

from ...analysis.instance import Instance
from ...analysis.tables import Tables, tables_view
from ...analysis.views import cached_view
from ...arrays import Array
from .kernels.terms import Terms


class Settings:
    # Prices this far above all the others are constraints in disguise, as in a weighted CSP.
    heavy_ratio = 8
    # Each guided term takes 16 bytes in each replica.
    most_terms = 2**21
    # Weights have at least this much room to grow where there is little or no objective.
    weight_range = 2**16


class Categories(NamedTuple):
    """Priced terms, whose sum stands for an energy of `offset + quantum * sum`. For a guided term,
    `least` is more than one move can gain from it, and `most` outweighs all that it should."""

    terms: Terms
    least: Array
    most: Array
    offset: float
    quantum: float


@cached_view
def categories_of(instance: Instance) -> Categories | None:
    tables = tables_view(instance).whole
    return tables and _listed(tables, bool(instance.graph and instance.graph.is_whole))


def _listed(tables: Tables, is_whole: bool) -> Categories | None:
    scopes, is_hard, places, entries, potts, constant, domains = tables
    sizes, firsts = domains.sizes, places[:-1]
    owners = np.repeat(np.arange(len(scopes)), np.diff(places))
    # A table that is mostly zero is sparse as it is. Any other is measured from its least entry.
    is_dense = 2 * np.add.reduceat(entries != 0, firsts) > np.diff(places)
    bases = np.minimum.reduceat(entries, firsts) * (is_dense & ~is_hard)
    cells = np.flatnonzero(entries != bases[owners])
    if len(cells) > Settings.most_terms:
        return None
    owners = owners[cells]
    prices = np.where(is_hard[owners], np.inf, entries[cells] - bases[owners])
    slots = np.append(0, np.cumsum(sizes))
    members = np.full((len(cells) + len(potts.prices), scopes.shape[1]), -1, np.int32)
    rest, members[len(cells) :, :2] = cells - places[owners], slots[potts.ends]
    for column in reversed(range(scopes.shape[1])):
        variables = scopes[owners, column]
        rest, values = np.divmod(rest, np.append(sizes, 1)[variables])
        members[: len(cells), column] = np.where(variables < 0, -1, slots[variables] + values)

    # A Potts term counts as a table of its own from here on.
    owners = np.append(owners, len(scopes) + np.arange(len(potts.prices)))
    scopes = np.vstack(
        [scopes, np.pad(potts.ends, ((0, 0), (0, scopes.shape[1] - 2)), constant_values=-1)]
    )
    prices = np.append(prices, potts.prices)
    is_broken = np.isinf(prices)
    is_guided = is_broken | ((prices >= _least_heavy(prices)) & (members[:, 1] >= 0))
    prices[is_broken] = 0
    ranges, total = np.zeros(len(scopes)), float(np.abs(prices).sum())
    np.maximum.at(ranges, owners, np.abs(prices) * ~is_guided)
    # The padding of the scopes falls in a last bin, for no variable.
    gains = np.bincount(
        scopes.ravel() % (tables.n + 1), np.repeat(ranges, scopes.shape[1]), tables.n + 1
    )
    gains[-1] = 0
    usual = float(np.median(ranges[ranges > 0])) if ranges.any() else 1.0
    least = gains[scopes].max(axis=1, initial=0)
    least = np.where(least > 0, least, usual)[owners]
    most = np.where(is_broken, max(2 * total, Settings.weight_range * usual), np.abs(prices))
    # No sum of weights at one slot may overflow.
    loads = np.bincount(scopes[owners[is_broken]].ravel() + 1, minlength=2)[1:].max(initial=1)
    quantum = 2.0 ** (math.frexp(total + most.max(initial=0) * loads + usual)[1] - 60)
    if not 1e-290 < quantum < 1e270 or (is_whole and quantum > 1):
        return None
    order = np.argsort(is_guided.astype(np.int8) + is_broken, kind="stable")
    prices, least, most = (
        np.rint(x[order] / quantum).astype(np.int64)
        for x in (prices, np.minimum(least, most), most)
    )
    plain, soft = int((~is_guided).sum()), int((~is_broken).sum())
    terms = _linked(slots, members[order], order >= len(cells), prices, plain, soft)
    return Categories(terms, least[plain:], most[plain:], float(constant + bases.sum()), quantum)


def _least_heavy(prices: Array) -> float:
    """Return the price above the highest wide gap among the sizes of all, or infinity."""
    levels = np.unique(np.abs(prices[np.isfinite(prices) & (prices != 0)]))
    above = levels[1:][levels[1:] > Settings.heavy_ratio * levels[:-1]]
    # A gap far down, among a few tiny entries, says nothing about the rest.
    is_clear = len(above) and levels[-1] <= Settings.heavy_ratio * above[-1]
    return float(above[-1]) if is_clear else math.inf


def _linked(
    slots: Array, members: Array, is_potts: Array, prices: Array, plain: int, soft: int
) -> Terms:
    owners = np.repeat(np.arange(len(slots) - 1), np.diff(slots))
    lengths, flat = (members >= 0).sum(axis=1), members[members >= 0]
    links = np.repeat(np.arange(len(members), dtype=np.uint32), lengths)
    rows = np.where(is_potts[links], len(owners) + owners[flat], flat)
    partners = np.where(lengths[links] == 2, (members[:, 0] + members[:, 1])[links] - flat, -1)
    order = np.argsort(rows, kind="stable")
    return Terms(
        slots=slots,
        owners=owners,
        starts=np.append(0, np.cumsum(lengths)),
        members=flat.astype(np.uint32),
        is_potts=is_potts,
        prices=prices,
        first_guided=plain,
        first_hard=soft,
        link_starts=np.append(
            0, np.cumsum(np.bincount(rows, minlength=len(owners) + len(slots) - 1))
        ),
        links=links[order],
        partners=partners[order],
    )
