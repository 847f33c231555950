"""A greedy partition of a graph into cliques of one size."""

from ...arrays import Array
from ...jit.kernel import Kernel


@Kernel
def equal_cliques(
    starts: Array, neighbours: Array, effort: int, labels: Array, scratch: Array
) -> bool:
    """Give each vertex in turn the largest clique that greedy growth finds among those that are
    left. It fails once two differ in size or one is a mere pair, or after `effort` visits."""
    marks, tried, candidates = scratch[0], scratch[1], scratch[2]
    clique, largest = scratch[3], scratch[4]
    stamp = wanted = 0
    for vertex in range(len(labels)):
        labels[vertex] = -1
    for vertex in range(len(labels)):
        if labels[vertex] >= 0:
            continue
        most = 0
        for entry in range(starts[vertex], starts[vertex + 1]):
            newest, size, count = neighbours[entry], 0, 0
            if labels[newest] >= 0 or tried[newest] == vertex + 1 or most == wanted > 0:
                continue
            for k in range(starts[vertex], starts[vertex + 1]):
                candidates[count] = neighbours[k]
                count += labels[neighbours[k]] < 0
            while count:
                clique[size], tried[newest], size, stamp = newest, vertex + 1, size + 1, stamp + 1
                for k in range(starts[newest], starts[newest + 1]):
                    marks[neighbours[k]] = stamp
                before, count = count, 0
                for k in range(before):
                    candidates[count] = candidates[k]
                    count += marks[candidates[k]] == stamp
                effort -= before + starts[newest + 1] - starts[newest]
                newest = candidates[0]
            if size > most:
                most = size
                for k in range(size):
                    largest[k] = clique[k]
        wanted = wanted or most
        if most != wanted or most < 2 or effort < 0:
            return False
        labels[vertex] = vertex
        for k in range(most):
            labels[largest[k]] = vertex
    return True
