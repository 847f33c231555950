"""A graph of expressions in the form that the general kernels take."""

import numpy as np

from ..expression.domains import Kind
from ..expression.graph import Graph
from ..expression.nodes import Op
from .kernels.propagation import Wiring


def wiring_of(graph: Graph) -> Wiring:
    forms, nodes, steps = graph.forms, graph.n + len(graph.ops), np.arange(len(graph.ops))
    uses = forms.matrix(nodes).tocsc()
    readers = np.zeros(nodes + forms.size, np.uint32)
    readers[nodes + graph.first] = readers[nodes + graph.second] = steps
    slack, inner = graph.tolerances, np.zeros(graph.objective + 1)
    # A move of one variable takes these columns of sequences as fixed, wherever they stand.
    held = np.where(graph.domains.kinds == Kind.SEQUENCE, np.inf, 0)
    counts = np.bincount(graph.params[graph.ops >= Op.RECEIVE].astype(np.intp))
    return Wiring(
        use_starts=uses.indptr.astype(np.int64),
        use_slots=(nodes + uses.indices).astype(np.uint32),
        use_values=uses.data,
        starts=forms.starts,
        nodes=forms.nodes.astype(np.uint32),
        values=forms.values,
        constants=forms.constants,
        readers=readers,
        ops=graph.ops.astype(np.int8),
        operands=(nodes + np.stack([graph.first, graph.second], axis=1)).astype(np.uint32),
        params=graph.params,
        tables=graph.tables,
        depths=(np.searchsorted(graph.levels, steps, "right") - 1).astype(np.uint32),
        levels=graph.levels,
        lower=np.concatenate(
            [graph.domains.lower + held, graph.node_lower[graph.n :], inner, graph.lower - slack]
        ),
        upper=np.concatenate(
            [graph.domains.upper - held, graph.node_upper[graph.n :], inner, graph.upper + slack]
        ),
        n=graph.n,
        objective=nodes + graph.objective,
        drifts=graph.is_wide or not graph.is_exact,
        groups=np.column_stack([graph.groups, counts]) if graph.groups else None,
    )
