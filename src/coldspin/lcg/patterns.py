"""What a graph's rows and sums say beyond their single nodes."""

from typing import NamedTuple

import numpy as np

from ..analysis.subgraph import ops_of
from ..arrays import Array
from ..expression.forms import Forms, owners_of
from ..expression.graph import Graph
from ..expression.lists import Role
from ..expression.nodes import Op


def sole_nodes(forms: Forms) -> Array:
    """Return the node of each form that is one node plus a constant, and -1 for any other."""
    firsts = forms.starts[:-1]
    is_sole = (forms.lengths == 1) & (np.append(forms.values, 0)[firsts] == 1)
    return np.where(is_sole, np.append(forms.nodes, 0)[firsts], -1)


def row_limits(graph: Graph) -> tuple[Array, Array]:
    """Return the whole bounds of the rows."""
    return np.ceil(graph.lower - graph.tolerances), np.floor(graph.upper + graph.tolerances)


def narrowed(graph: Graph) -> tuple[Array, Array]:
    """Return bounds on the nodes that each row implies by itself."""
    lower, upper = graph.bounds(Forms.identity(0, len(graph.node_lower)))
    rows, (floors, ceilings) = graph.forms.taken(graph.rows), row_limits(graph)
    (least, most), owners, sizes = graph.bounds(rows), owners_of(rows.lengths), np.abs(rows.values)
    rise, fall = (
        np.floor((ceilings - least)[owners] / sizes),
        np.floor((most - floors)[owners] / sizes),
    )
    rise, fall = np.where(rows.values > 0, [rise, fall], [fall, rise]).clip(0)
    highest, lowest = lower[rows.nodes] + rise, upper[rows.nodes] - fall
    np.minimum.at(upper, rows.nodes, highest)
    np.maximum.at(lower, rows.nodes, lowest)
    return np.minimum(lower, upper), upper  # If they cross, the rows themselves will conflict.


class Element(NamedTuple):
    """Products that are only ever added up together, each of a test for one of the `values` of
    the `selector` and of an option."""

    products: Array
    selector: int
    values: Array


def elements_of(graph: Graph) -> list[Element]:
    forms, ops, n = graph.forms, ops_of(graph), graph.n
    operands = forms.taken(graph.first)
    sole, constants = (
        np.append(np.full(n, -1), sole_nodes(operands)),
        np.append(np.zeros(n), operands.constants),
    )
    is_test = np.append((ops == Op.EQUAL) & (sole >= 0), False)
    is_option = (ops == Op.PRODUCT) & is_test[sole] & (constants == 0)
    is_option[n:] &= graph.first != graph.second
    is_option &= np.bincount(forms.nodes, minlength=len(ops)) == 1
    entries = np.flatnonzero(is_option[forms.nodes])
    tests = sole[products := forms.nodes[entries]]
    keys = np.array(
        [-constants[tests], sole[tests], forms.values[entries], owners_of(forms.lengths)[entries]]
    )
    order = np.lexsort(keys)
    cuts = 1 + np.flatnonzero(np.diff(keys[1:, order]).any(axis=0))
    firsts, ends = np.append(0, cuts), np.append(cuts, len(order))
    groups = (
        order[first:end]
        for first, end in zip(firsts[ends - firsts > 1], ends[ends - firsts > 1], strict=True)
    )
    found = (Element(products[own], int(keys[1, own[0]]), keys[0, own]) for own in groups)
    return [each for each in found if np.diff(each.values).all()]


def twins_of(graph: Graph) -> tuple[Array, Array]:
    """For each lookup that a row sets equal to an earlier node plus a constant, return those."""
    rows, count = graph.forms.taken(graph.rows), len(graph.node_lower)
    chosen = np.flatnonzero((rows.lengths == 2) & (graph.lower == graph.upper))
    pairs, twins, offsets = rows.taken(chosen), np.full(count, -1), np.zeros(count)
    (earlier, later), signs = pairs.nodes.reshape(-1, 2).T, pairs.values[1::2]
    gaps = (graph.lower[chosen] - pairs.constants) * signs
    suits = (
        (np.abs(signs) == 1) & (pairs.values[::2] == -signs) & (ops_of(graph)[later] == Op.LOOKUP)
    )
    twins[later[suits]], offsets[later[suits]] = earlier[suits], np.rint(gaps[suits])
    return twins, offsets


def capacities_of(graph: Graph) -> list[Forms] | None:
    """Return the capacity of each group, or None unless all are resources whose loads do nothing
    but keep within one."""
    rows, found, (_, ceilings) = graph.forms.taken(graph.rows), [], row_limits(graph)
    owners, uses = (
        owners_of(rows.lengths),
        np.bincount(graph.forms.nodes, minlength=len(graph.node_lower)),
    )
    for _, target, count in graph.groups:
        is_load = (rows.nodes >= target) & (rows.nodes < target + count)
        own, is_resource = owners[is_load], graph.ops[target - graph.n] == Op.LOAD
        is_plain = (rows.values[is_load] == 1).all() and (graph.lower[own] == -np.inf).all()
        is_each = (uses[target : target + count] == 1).all() and len(np.unique(own)) == count
        if not (is_resource and is_plain and is_each and np.isfinite(ceilings[own]).all()):
            return None
        rest = rows._replace(values=-rows.values * ~is_load).taken(own).scaled(np.ones(count))
        rest = rest._replace(constants=ceilings[own] - rest.constants)
        if not all(map(np.array_equal, rest, rest.taken(np.zeros(count, int)))):
            return None
        found.append(rest.taken(np.zeros(1, int)))
    loads = ops_of(graph) == Op.LOAD
    return None if any(loads[each.nodes].any() for each in found) else found


def are_circuits(graph: Graph) -> bool:
    """Tell whether each set of sequences is one list, of which only the successors are read."""
    is_used = np.bincount(graph.forms.nodes, minlength=graph.n) > 0
    for lists in graph.domains.lists:
        is_used[lists.of(Role.NEXT)] = is_used[lists.of(Role.FIRST)] = False
        if lists.count != 1 or not lists.n or is_used[lists.columns].any():
            return False
    return not graph.domains.pins
