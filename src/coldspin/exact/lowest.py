"""The lowest state of a thin model, such as a chain or a tree, by variable elimination."""

from collections.abc import Sequence

import numpy as np

from .. import costs
from ..analysis.instance import Instance
from ..analysis.recovery.reformulation import Reformulation
from ..analysis.tables import tables_view
from ..arrays import Array
from ..problem.polynomial import Polynomial, Terms
from .factors import Factors, factors_of
from .ordering import Order, quick_order


class Settings:
    # The seconds that it may take in an untimed run, and its share of a time limit.
    untimed_seconds, time_share = 1.0, 0.3
    # Ordering and tabulating cost this many times what eliminating a small variable does.
    overhead = 3
    # The base-2 logarithm of the largest table that is left.
    most_width = 20


def _scopes(instance: Instance) -> list[tuple[int, ...]] | None:
    """Return the variables of each table, unless a quick look shows that there are too many."""
    if instance.formula is not None:
        network = None if instance.constraints or instance.is_wide else instance.network
        if network is None or not network.is_narrow(Settings.most_width):
            return None
        return list(map(tuple, instance.formula.split()[0].of_degree(2).units.tolist()))
    graph, tables = instance.graph, tables_view(instance).whole
    if graph is None or tables is None or not graph.is_exact:
        return None
    if len(tables.scopes) + len(tables.potts.ends) > Settings.most_width * instance.n / 2:
        return None
    rows = tables.scopes.tolist() + tables.potts.ends.tolist()
    return [tuple(variable for variable in row if variable >= 0) for row in rows]


def _lowest(factors: Factors, order: Order) -> Array | None:
    """Return the place of each variable's best value among those kept, or None if infeasible."""
    sizes, turns = factors.sizes, np.argsort(order.variables).tolist()
    buckets: list[list[tuple[Sequence[int], Array]]] = [[] for _ in range(len(sizes) + 1)]
    for scope, table in factors.tables.items():
        buckets[min((turns[each] for each in scope), default=-1)].append((scope, table))
    choices = []
    for turn, variable in enumerate(order.variables):
        own = sorted({variable}.union(*(scope for scope, _ in buckets[turn])))
        total = np.zeros(sizes[own])
        for members, table in buckets[turn]:
            total += table.reshape([sizes[each] if each in members else 1 for each in own])
        buckets[turn].clear()
        axis, rest = own.index(variable), [each for each in own if each != variable]
        best = total.argmin(axis).astype(np.min_scalar_type(sizes[variable]))
        choices.append((variable, rest, best))
        buckets[min((turns[each] for each in rest), default=-1)].append((rest, total.min(axis)))
    places = np.zeros(len(sizes), np.int64)
    for variable, rest, best in reversed(choices):
        places[variable] = best[tuple(places[rest])]
    return places if sum(table for _, table in buckets[-1]) < np.inf else None


def eliminated(instance: Instance, limit: float | None) -> Reformulation | None:
    """Return a form with no variables left, if elimination is cheap."""
    allowed = Settings.untimed_seconds if limit is None else Settings.time_share * limit
    allowed -= Settings.overhead * instance.n * costs.ELIMINATED_UNIT
    if allowed <= 0 or (scopes := _scopes(instance)) is None:
        return None
    order = quick_order(instance.domains.sizes, scopes, Settings.most_width)
    if order is None or order.cells * costs.LOWEST_CELL > allowed:
        return None
    factors, domains = factors_of(instance), instance.domains
    is_same = factors is not None and len(factors.kept) == instance.n
    if factors is None or not is_same or (places := _lowest(factors, order)) is None:
        return None
    numbers = np.array([kept[place] for kept, place in zip(factors.kept, places, strict=True)])
    state = (domains.lower + domains.strides * numbers).astype(instance.dtype)[None]
    energy = Polynomial.collect(0, "binary", [Terms.constant(instance.model.evaluate(state))])
    return Reformulation(
        Instance(energy),
        ("variable elimination",),
        lambda states: np.repeat(state, len(states), axis=0),
        lambda states: np.zeros((len(states), 0), np.int8),
        is_exact=True,
    )
