"""FlatZinc, which MiniZinc compiles its models to."""

from collections.abc import Hashable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, uncollected
from ...expression.graph import Graph
from ...problem.problem import FormulatedProblem, goal_of
from ..text import Text
from .domains import UNBOUNDED, ends_of
from .parser import Output, parse
from .translation import Translation, labels_of


class FlatZinc:
    """A model's problem, and the values that it asks to be shown."""

    @uncollected()
    def __init__(self, text: Text, maximize: bool | None = None) -> None:
        model = parse(text.read_long_lines())
        translation, self._outputs, self._sets = Translation(model), model.outputs, model.sets
        self.has_objective = model.goal != "satisfy"
        maximize = model.goal == "maximize" if maximize is None else maximize
        self.problem = FormulatedProblem(
            stated := translation.formulation(maximize), goal_of(maximize)
        )
        self._shown = _Shown(Graph.of(stated.layout, [translation.shown()]), model.outputs)
        labels, columns = (
            (label for output in model.outputs for label in labels_of(output)),
            set(stated.layout),
        )
        computed = {
            label: _Computed(self._shown, k)
            for k, label in enumerate(labels)
            if label not in columns
        }
        stated.labels.eliminated = dict[Hashable, Any](computed)

    def is_at_limit(self, state: Array) -> bool:
        """Tell whether an integer without bounds is as far out as it may go."""
        return bool((np.abs(state) == UNBOUNDED).any())

    def text_of(self, state: Array) -> str:
        """Return a solution as MiniZinc reads it."""
        values, lines = iter(self._shown.values(state)), []
        for name, kind, axes, items in self._outputs + self._sets:
            own = items if kind == "set" else islice(values, len(items))
            text = ", ".join(_spelt(value, kind) for value in own)
            if axes is not None:
                ranges = "".join(f"{axis.start}..{axis.stop - 1}, " for axis in axes)
                text = f"array{len(axes)}d({ranges}[{text}])"
            lines.append(f"{name} = {text};\n")
        return "".join(lines)


def _spelt(value: Any, kind: str) -> str:
    if kind == "set":
        return (
            f"{{{', '.join(map(str, sorted(value)))}}}"
            if type(value) is frozenset
            else "{}..{}".format(*ends_of(value))
        )
    return ("true" if value else "false") if kind == "bool" else repr(value)


class _Shown:
    """The values of the outputs. Those of the last state are kept, as each is asked for in turn."""

    def __init__(self, graph: Graph, outputs: list[Output]) -> None:
        self._graph, self._last = graph, (None, list[float]())
        self._types = [
            float if each.kind == "float" else round for each in outputs for _ in each.items
        ]

    def values(self, state: Array) -> list[float]:
        key, values = self._last
        if key != state.tobytes():
            found = self._graph.values(state[None])[0].tolist() if self._types else []
            values = [kind(value) for kind, value in zip(self._types, found, strict=True)]
            self._last = state.tobytes(), values  # type: ignore[assignment]
        return values


class _Computed(NamedTuple):
    shown: _Shown
    place: int

    def value(self, state: Array) -> float:
        return self.shown.values(state)[self.place]


def read_flatzinc(text: Text, maximize: bool | None) -> FormulatedProblem:
    return FlatZinc(text, maximize).problem
