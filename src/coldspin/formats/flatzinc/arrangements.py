"""All-different and circuit constraints, as permutations and sequences where they can be."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ...expression.scalars import Scalar
from .builder import Builder
from .domains import domain_of, span_of
from .parser import Variable
from .statements import Arrangement, Item

# Fewer variables gain nothing from swaps. A wider domain is not listed to see whether it fits.
_LEAST_PERMUTED, _WIDEST = 3, 100_000


def as_permutation(
    builder: Builder, items: Sequence[Item], label_of: Callable[[Variable], Hashable]
) -> dict[Variable, Scalar]:
    """Return the value of each variable, if they must take all the values that are left."""
    variables = [item for item in items if isinstance(item, Variable)]
    is_plain = all(v.kind == "int" and span_of(v) < _WIDEST for v in variables)
    if not is_plain or len(variables) < _LEAST_PERMUTED or len(set(items)) < len(items):
        return {}
    values = set[int]().union(*{domain_of(variable) for variable in variables}).difference(items)
    if len(values) != len(variables):
        return {}
    forms = builder.permutation(list(map(label_of, variables)), sorted(map(int, values)))
    return dict(zip(variables, forms, strict=True))


def successors(builder: Builder, circuit: Arrangement) -> list[Scalar]:
    """Return the successor of each node. The depot is one that must be on the circuit."""
    first, n = circuit.first or 0, len(circuit.items)
    certain = [k for k, item in enumerate(circuit.items) if first + k not in domain_of(item)]
    if circuit.is_optional and not certain:
        *after, head = builder.successors(n, True)
        closed = (builder.element([each, head], builder.is_zero(each.plus(-n))) for each in after)
        return [each.plus(first) for each in closed]
    depot, nodes = certain[-1] if circuit.is_optional else n - 1, np.arange(n)
    nodes[[depot, -1]] = n - 1, depot
    after = builder.successors(n - 1, circuit.is_optional)
    return [builder.lookup(first + nodes, after[node]) for node in nodes.tolist()]
