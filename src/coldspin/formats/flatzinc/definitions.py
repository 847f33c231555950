"""Which variables are computed from others, and in which order (Björdal et al., 2015).

The file's own `defines_var` comes first. Any other function or equation then defines a variable
that is still free, unless that would close a cycle.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from .domains import span_of
from .parser import Variable
from .statements import Equation, Stated, Statement, variables_in


def inputs_of(part: Statement | Equation) -> Iterator[Variable]:
    return variables_in(part.items if isinstance(part, Equation) else part.arguments)


def _solvable(equation: Equation) -> list[Variable]:
    """Return the variables that an equation can be solved for without leaving their type."""
    weights: dict[Variable, float] = {}
    for weight, item in zip(equation.weights, equation.items, strict=True):
        if isinstance(item, Variable):
            weights[item] = weights.get(item, 0) + weight
    numbers = [
        *equation.weights,
        *(item for item in equation.items if not isinstance(item, Variable)),
    ]
    is_whole = all(number % 1 == 0 for number in numbers) and all(
        v.kind != "float" for v in weights
    )
    return [
        v for v, w in weights.items() if (w and v.kind == "float") or (abs(w) == 1 and is_whole)
    ]


def declared(parts: Sequence[Stated]) -> dict[Variable, int]:
    """Return the number of the part that the file says defines each variable."""
    found: dict[Variable, int] = {}
    for number, (part, call) in enumerate(parts):
        if (variable := call.defines) is not None:
            is_result = isinstance(part, Statement) and part.result is variable
            if is_result or (isinstance(part, Equation) and variable in _solvable(part)):
                found.setdefault(variable, number)
    return found


def add_implied(
    found: dict[Variable, int],
    parts: Sequence[Stated],
    taken: Collection[Variable],
    searched: Collection[Variable],
    objective: Any,
) -> None:
    """Add definitions for the variables that are not `taken`."""
    used = set(found.values())
    for number, (part, _) in enumerate(parts):
        if (
            isinstance(part, Statement)
            and isinstance(part.result, Variable)
            and part.result not in taken
        ):
            found.setdefault(part.result, number)
    for number, (part, _) in enumerate(parts):
        if not isinstance(part, Equation) or number in used:
            continue
        # A narrow variable would mostly fall outside its domain, and a count says more as a row.
        spans = [
            abs(weight) * span_of(item)
            for weight, item in zip(part.weights, part.items, strict=True)
        ]
        least = max(*spans, 2 * (sum(map(bool, spans)) > 2))
        free = [v for v in _solvable(part) if v not in found and v not in taken]
        if free := [
            v for v in free if v is objective or (v.kind != "float" and span_of(v) >= least)
        ]:
            found[min(reversed(free), key=lambda v: (v is not objective, v in searched))] = number


def in_order(found: dict[Variable, int], parts: Sequence[Stated]) -> dict[Variable, int]:
    """Return the definitions, each after those of its inputs, without any that closes a cycle."""
    ordered: dict[Variable, int] = {}
    is_open: dict[Variable, bool] = {}

    def visit(variable: Variable) -> tuple[Variable, Iterator[Variable]]:
        is_open[variable], part = True, parts[found[variable]][0]
        assert isinstance(part, Statement | Equation)
        is_equation = isinstance(part, Equation)
        return variable, (
            v for v in inputs_of(part) if v in found and not (is_equation and v is variable)
        )

    for root in found:
        stack = [] if root in is_open else [visit(root)]
        while stack:
            variable, inputs = stack[-1]
            waiting = next((each for each in inputs if is_open.get(each, True)), None)
            if waiting is not None and waiting not in is_open:
                stack.append(visit(waiting))
                continue
            if waiting is None:
                ordered[variable] = found[variable]
            is_open[stack.pop()[0]] = False
    return ordered
