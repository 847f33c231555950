"""Views: descriptions of an instance that are derived from it one way, and kept with it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..arrays import Array
from ..expression.forms import Forms
from ..expression.graph import Graph
from ..expression.nodes import Range
from .instance import Instance

T = TypeVar("T")
_NONE = np.empty(0, np.intp)


def cached_view(derive: Callable[[Instance], T]) -> Callable[[Instance], T]:
    """Work a function of an instance out once, and keep the result for as long as the instance."""

    @wraps(derive)
    def view(instance: Instance) -> T:
        if derive not in instance.views:
            instance.views[derive] = derive(instance)
        return instance.views[derive]

    return view


class Remainder(NamedTuple):
    """What a view leaves out: the numbers of some rows, and of some terms of the objective."""

    rows: Array = _NONE
    terms: Array = _NONE


class View(Generic[T]):
    """A description of the part of an instance that has some structure, and what that leaves out.

    The part is worked out when it is first asked for, so a search that needs the whole pays nothing
    where there is a remainder.
    """

    def __init__(
        self,
        describe: Callable[[], T | None],
        remainder: Remainder = Remainder(),  # noqa: B008
    ) -> None:
        self._describe, self.remainder = describe, remainder

    @cached_property
    def part(self) -> T | None:
        """The description of all but the remainder, or None if that lacks the structure too."""
        return self._describe()

    @property
    def whole(self) -> T | None:
        """The description, if it leaves nothing out."""
        return None if any(map(len, self.remainder)) else self.part


def without(graph: Graph, remainder: Remainder) -> Graph:
    """Return the graph with none of the remainder's rows and terms."""
    if not any(map(len, remainder)):
        return graph
    rows = np.delete(np.arange(len(graph.rows)), remainder.rows)
    objective = graph.forms.taken(np.array([graph.objective]))
    nodes, values = (np.delete(array, remainder.terms) for array in objective[1:3])
    forms = (
        graph.forms.taken(np.arange(graph.objective)),
        Forms(np.array([0, len(nodes)]), nodes, values, objective.constants),
        graph.forms.taken(graph.rows[rows]),
    )
    outputs = Range(*(part[np.append(0, rows + 1)] for part in graph.outputs))
    limits = {name: getattr(graph, name)[rows] for name in ("lower", "upper", "tolerances")}
    return replace(graph, forms=Forms.stacked(forms), outputs=outputs, **limits)
