"""The operations that read a whole group of nodes, for one state in `memory`.

A row of `groups` has a group's first source, its first target, and the numbers of its members and
of its targets. `expression/groups.py` has the same operations for many states at once.
"""

from typing import Any

from ...arrays import Array
from ...jit.kernel import inlined

SEND, TERM, TASK, RECEIVE, TOTAL, LOAD = range(9, 15)
_TIME_ROUNDING = 1e-11


@inlined
def task_at(memory: Array, group: Array, task: Any) -> tuple[float, float, float, float]:
    """Return a task's start, end, demand and resource."""
    node, n = group[0] + task, group[2]
    return memory[node], memory[node + n], memory[node + 2 * n], memory[node + 3 * n]


@inlined
def demand_on(task: tuple[float, ...], other: tuple[float, ...]) -> float:
    """Return what a `task` takes of the resource of an `other` as that one starts."""
    moment = other[0] + _TIME_ROUNDING * abs(other[0])
    runs = (task[0] <= moment) & (moment < task[1]) & (task[3] == other[3])
    return task[2] if runs & (moment < other[1]) & (other[2] > 0) & (task[2] > 0) else 0.0


@inlined
def load_of(memory: Array, group: Array, task: Any) -> float:
    own, total = task_at(memory, group, task), 0.0
    for other in range(group[2]):
        total += demand_on(task_at(memory, group, other), own)
    return total


@inlined
def fill_targets(memory: Array, group: Array, op: int) -> None:
    """Work out all the totals or all the loads of a group."""
    source, target, n, count = group[0], group[1], group[2], group[3]
    for member in range(count):
        memory[target + member] = load_of(memory, group, member) if op == LOAD else 0.0
    for member in range(n if op == TOTAL else 0):
        if memory[source + n + member] < count:
            memory[target + int(memory[source + n + member])] += memory[source + member]
