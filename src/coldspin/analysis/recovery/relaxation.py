"""A problem less the few rows and terms that keep it from a structure with a search of its own.

That search's states are scored by the whole problem. So they win where the parts left out do not
bind, and otherwise they lose the race.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...expression.domains import Domains, Kind
from ...expression.graph import Graph
from ...expression.nodes import Op
from ...problem.constraints import stacked
from ...problem.formulation import as_terms
from ..constraints import Constraints
from ..covering import covering_view
from ..instance import Instance
from ..permutations import assignment_view
from ..points import points_of
from ..tables import tables_view
from ..views import Remainder, without
from .reformulation import Reformulation, counted


class Settings:
    # At most this many rows and terms are left out, and so many variables that are not bits.
    most_parts, most_held = 64, 8
    # A longer operation that is no product does not multiply out, and nor does a deeper graph.
    most_operands, most_levels = 3, 16


class Relaxation(NamedTuple):
    form: Reformulation
    spares: Callable[[Array], Array]
    """A test of whether the parts left out cost nothing in each of some lifted states."""


def relaxation_of(instance: Instance, guess: Callable[[], Array]) -> Relaxation | None:
    """Find a relaxation. Among bits, a few other variables are held at a good `guess`."""
    if (graph := instance.graph) is None:
        return _of_rows(instance) if instance.formula and instance.constraints else None
    if graph.is_compound:
        return None
    domains = graph.domains
    others = np.flatnonzero(
        (domains.lower != 0) | (domains.upper != 1) | (domains.permutations >= 0)
    )
    if len(others) <= min(Settings.most_held, graph.n // 2) and not domains.orders:
        return _of_bits(graph, others, guess)
    view = assignment_view if domains.orders else tables_view
    remainder = view(instance).remainder
    if not 0 < sum(map(len, remainder)) <= Settings.most_parts:
        return None
    fixed = _with_fixings(graph)
    relaxed = Instance(without(fixed, remainder))
    if view(relaxed).whole is None and points_of(relaxed) is None:
        return None
    form = Reformulation(relaxed, _found(*map(len, remainder)), project=fixed.domains.conformed)
    return Relaxation(form, _spares(fixed, remainder))


def _found(rows: int, terms: int = 0) -> tuple[str, ...]:
    parts = [counted(count, name) for count, name in ((rows, "row"), (terms, "term")) if count]
    return (f"a relaxation without {' and '.join(parts)}",) if parts else ()


def _of_rows(instance: Instance) -> Relaxation | None:
    assert instance.constraints is not None
    rows, view = instance.constraints.simplified, covering_view(instance)
    is_left = np.full(len(rows.lower), instance.terms.degree > 1)
    is_left[view.remainder.rows] = True
    if not 0 < is_left.sum() <= Settings.most_parts or not (instance.terms.degree > 1 or view.part):
        return None
    kept = None if is_left.all() else Constraints(instance.n, rows.taken(~is_left))
    side = Constraints(instance.n, rows.taken(is_left))
    form = Reformulation(Instance(instance.model, kept), _found(int(is_left.sum())))
    return Relaxation(form, lambda states: side.distances(states) == 0)


def _with_fixings(graph: Graph) -> Graph:
    """Clamp each variable that a row fixes, unless those rows contradict each other."""
    rows, domains = graph.forms.taken(graph.rows), graph.domains
    is_single = (rows.lengths == 1) & (rows.totals(rows.nodes < graph.n) == 1)
    single = rows.taken(some := np.flatnonzero(is_single & (graph.lower == graph.upper)))
    values = np.rint((graph.lower[some] - single.constants) / single.values).astype(np.int64)
    for column, value in zip(single.nodes, values, strict=True):
        fellows = (domains.permutations == domains.permutations[column]) & (domains.sizes == 1)
        is_taken = domains.permutations[column] >= 0 and value in domains.lower[fellows]
        allowed = range(domains.lower[column], domains.upper[column] + 1, domains.strides[column])
        if int(value) in allowed and not is_taken:
            domains = domains.clamped(column, value)
    return replace(graph, domains=domains)


def _spares(graph: Graph, remainder: Remainder) -> Callable[[Array], Array]:
    objective = np.array([graph.objective])
    sizes = len(graph.rows), graph.forms.lengths[graph.objective]
    kept = (np.delete(np.arange(size), left) for size, left in zip(sizes, remainder, strict=True))
    side = without(graph, Remainder(*kept))

    def spares(states: Array) -> Array:
        least = side.form_bounds(objective)[0][0]
        return np.isclose(side.values(states)[:, 0], least) & (side.distances(states) == 0)

    return spares


def _of_bits(graph: Graph, others: Array, guess: Callable[[], Array]) -> Relaxation | None:
    """Keep the terms that multiply out, and the rows that are linear in the bits."""
    n, forms = graph.n, graph.forms
    if len(graph.levels) > Settings.most_levels:
        return None
    is_odd = np.isin(np.arange(n + len(graph.ops)), others)
    for level in range(len(graph.levels) - 1):
        for op, k in graph.alike(level):
            for side in forms.taken(graph.first[k]), forms.taken(graph.second[k]):
                is_long = (side.lengths > Settings.most_operands) & (op != Op.PRODUCT)
                is_odd[n + k] |= is_long | (side.totals(is_odd[side.nodes]) > 0)
    rows, terms = forms.taken(graph.rows), forms.taken(np.array([graph.objective]))
    odd_rows = rows.totals(is_odd[rows.nodes] | (rows.nodes >= n))
    remainder = Remainder(np.flatnonzero(odd_rows), np.flatnonzero(is_odd[terms.nodes]))
    is_same = not any(map(len, remainder)) and graph.domains.vartype == "binary"
    if is_same or sum(map(len, remainder)) > Settings.most_parts:
        return None
    # The held variables become bits that nothing uses, and the odd operations products of nothing.
    plain, zeros = without(graph, remainder), np.zeros(n, np.int64)
    factors, odd = np.ones(plain.forms.size), is_odd[n:]
    factors[graph.first[odd]] = factors[graph.second[odd]] = 0
    bits = Domains(zeros + Kind.BINARY, zeros, zeros + 1, zeros - 1)
    ops = np.where(odd, Op.PRODUCT, graph.ops)
    if (
        found := as_terms(replace(plain, domains=bits, forms=plain.forms.scaled(factors), ops=ops))
    ) is None:
        return None
    kept = Constraints(n, stacked([part.over_bits() for part, _ in found[1]])) if found[1] else None
    held = guess()[others] if len(others) else others

    def lift(states: Array) -> Array:
        values = states.astype(np.int32)
        values[:, others] = held
        return values

    words = _found(*map(len, remainder))
    form = Reformulation(Instance(found[0], kept), words, lift, lambda s: (s > 0).astype(np.int8))
    return Relaxation(form, _spares(graph.clamped(others, held), remainder))
