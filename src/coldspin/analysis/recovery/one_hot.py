"""A graph of expressions in bits, with a one-hot group for each category, where its objective is
then pairwise and its rows are linear."""

from dataclasses import replace

import numpy as np
import scipy

from ...arrays import Array
from ...expression.domains import Kind
from ...expression.forms import gathered
from ...expression.graph import Graph
from ...expression.nodes import Op, apply
from ...problem.constraints import Inequalities, LinearRows, stacked
from ...problem.formulation import as_terms
from ..constraints import Constraints
from ..instance import Instance
from ..quadratic import Quadratic, is_whole, rows_of
from ..tables import equalities
from .choices import Groups
from .reformulation import Reformulation


class Settings:
    # Each node becomes an entry for each value. This many take about a second.
    most_entries = 2**22


def in_bits(graph: Graph) -> Reformulation | None:
    """Restate a graph that has rows in bits, where its rows keep their numbers."""
    domains = graph.domains
    if (terms := as_terms(graph)) is not None:
        model, parts = terms
        order = np.argsort(np.concatenate([numbers for _, numbers in parts]))
        rows = stacked([part.over_bits() for part, _ in parts])
        return Reformulation(
            Instance(model, Constraints(graph.n, rows.taken(order))),
            lift=lambda bits: (domains.lower + domains.strides * bits).astype(np.int32),
            project=lambda states: (states > 0).astype(np.int8),
            is_exact=True,
        )
    if (domains.kinds != Kind.CATEGORY).any():
        return None
    fits = (graph.n + len(graph.ops)) * domains.sizes.max() < Settings.most_entries
    return _one_hot(graph) if fits else None


def constraints_in_bits(graph: Graph) -> Reformulation | None:
    """Restate the rows alone, which may be linear in bits though the objective is not pairwise."""
    factors = np.arange(graph.forms.size) != graph.objective
    form = in_bits(replace(graph, forms=graph.forms.scaled(factors.astype(float))))
    return form and form._replace(has_energy=False)


def _one_hot(graph: Graph) -> Reformulation | None:
    n, lower, slots = graph.n, graph.domains.lower, np.append(0, np.cumsum(graph.domains.sizes))
    owners = np.repeat(np.arange(n), np.diff(slots))
    groups = Groups(owners, np.arange(slots[-1]) - slots[owners] + lower[owners])
    ends, operands = equalities(graph), graph.forms.taken(graph.first)
    is_single = (operands.lengths == 1) & (graph.first == graph.second)
    is_single &= operands.totals(operands.nodes >= n) == 0
    outputs = graph.forms.taken(np.append(graph.objective, graph.rows))
    matrix, is_pair = outputs.matrix(len(ends)), ends[:, 0] >= 0
    is_other = np.append(np.zeros(n, bool), ~is_single)
    if matrix[1:][:, is_other].nnz or matrix[:1][:, is_other & ~is_pair].nnz:
        return None
    # A function of one variable is a sum of its bits, each times the function's value there.
    steps = np.flatnonzero(is_single)
    starts, bits = gathered(slots, operands.nodes[operands.starts[steps]])
    steps = np.repeat(steps, np.diff(starts))
    values = (
        operands.values[operands.starts[steps]] * groups.values[bits] + operands.constants[steps]
    )
    for op in np.unique(graph.ops[steps]):
        own = graph.ops[steps] == op
        values[own] = apply(
            Op(op), values[own], values[own], graph.params[steps[own]], graph.tables
        )
    nodes, bits = np.append(owners, n + steps), np.append(np.arange(len(owners)), bits)
    sums = matrix @ scipy.sparse.csr_array(
        (np.append(groups.values, values), (nodes, bits)), (len(ends), len(owners))
    )
    sums.eliminate_zeros()
    (starts, first), (_, second) = (gathered(slots, side) for side in ends[is_pair].T)
    prices = np.repeat(matrix[[0]].toarray()[0, is_pair], np.diff(starts))
    upper = scipy.sparse.csr_array((prices, (first, second)), (len(owners), len(owners)))
    energy = Quadratic(outputs.constants[0], sums[[0]].toarray()[0], upper + upper.T)
    stated = sums[1:]
    values = stated.data.astype(np.int64) if is_whole(stated.data) else stated.data
    bounds = ((side - outputs.constants[1:]).astype(object) for side in (graph.lower, graph.upper))
    given = Inequalities(
        stated.indptr.astype(np.int64), stated.indices.astype(np.int64), values, *bounds
    )
    members = scipy.sparse.csr_array((np.ones(len(owners)), np.arange(len(owners)), slots))
    kept = LinearRows(len(owners), given, "binary", (), graph.tolerances).over_bits()
    rows = stacked([kept, rows_of(members, *np.ones((2, n)))])

    def lift(states: Array) -> Array:
        return np.maximum(groups.to_values(states), lower).astype(np.int32)

    instance = Instance(energy.polynomial(), Constraints(len(owners), rows))
    return Reformulation(instance, (), lift, groups.to_bits, is_exact=True)
