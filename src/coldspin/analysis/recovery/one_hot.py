"""A graph of expressions in bits, with a one-hot group for each category, where its objective is
then pairwise and its rows are linear."""

from dataclasses import replace

import numpy as np
import scipy

from ...arrays import Array
from ...expression.domains import Kind
from ...expression.forms import gathered
from ...expression.graph import Graph
from ...problem.constraints import Inequalities, LinearRows, stacked
from ...problem.formulation import as_terms
from ..constraints import Constraints
from ..instance import Instance
from ..quadratic import Quadratic, is_whole, rows_of
from ..tables import equalities
from .choices import Groups
from .columns import columns_of
from .reformulation import Reformulation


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
    return _one_hot(graph) if (domains.kinds == Kind.CATEGORY).all() else None


def constraints_in_bits(graph: Graph) -> Reformulation | None:
    """Restate the rows alone, which may be linear in bits though the objective is not pairwise."""
    factors = np.arange(graph.forms.size) != graph.objective
    form = in_bits(replace(graph, forms=graph.forms.scaled(factors.astype(float))))
    return form and form._replace(has_energy=False)


def _one_hot(graph: Graph) -> Reformulation | None:
    if graph.groups or (columns := columns_of(graph)) is None:
        return None
    n, lower, owners, slots = graph.n, graph.domains.lower, columns.owners, columns.slots
    groups, ends = Groups(owners, columns.values), equalities(graph)
    outputs = graph.forms.taken(np.append(graph.objective, graph.rows))
    matrix, is_pair = outputs.matrix(len(ends)), ends[:, 0] >= 0
    is_other = np.append(np.zeros(n, bool), ~columns.is_tabled)
    if matrix[1:][:, is_other].nnz or matrix[:1][:, is_other & ~is_pair].nnz:
        return None
    sums = matrix @ columns.meanings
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
    kept = LinearRows(len(owners), given, "binary", (), graph.tolerances).over_bits()
    rows = stacked([kept, rows_of(columns.members, *np.ones((2, n)))])

    def lift(states: Array) -> Array:
        return np.maximum(groups.to_values(states), lower).astype(np.int32)

    instance = Instance(energy.polynomial(), Constraints(len(owners), rows))
    return Reformulation(instance, (), lift, groups.to_bits, is_exact=True)
