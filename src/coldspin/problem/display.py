"""How problems and results look in a notebook."""

import html
from collections.abc import Callable, Sequence
from typing import Any

from ..expression.text import formulas, number
from .formulation import Formulation, Rows

_MOST_LINES = 12


def as_html(title: str, rows: Sequence[tuple[str, Any]]) -> str:
    """Tabulate names and values. A list has a line for each item, and an empty one has no row."""
    left, cells = 'style="text-align: left; vertical-align: top"', ""
    for name, value in rows:
        if lines := value if isinstance(value, list) else [value]:
            text = "<br>".join(html.escape(str(line)) for line in lines)
            cells += f"<tr><th {left}>{name}</th><td {left}>{text}</td></tr>"
    return f"<b>{title}</b><table>{cells}</table>"


def lines_of(items: Sequence[Any], describe: Callable[[Any], str]) -> list[str]:
    more = len(items) - _MOST_LINES
    return [*map(describe, items[:_MOST_LINES]), *[f"and {more:,} more"] * (more > 0)]


def stated(formulation: Formulation, maximize: bool, is_function: bool) -> list[tuple[str, Any]]:
    """Describe a problem as the user wrote it, which needs no model to be built."""
    objective = -formulation.energy if maximize else formulation.energy
    text = "a black box" if is_function else formulas(objective.forms, (), objective.blocks)
    return [
        ("maximize" if maximize else "minimize", text),
        ("variables", lines_of(formulation.layout.blocks, str)),
        ("subject to", lines_of(formulation.rows, _constraint)),
    ]


def _constraint(rows: Rows) -> str:
    left, name = rows.expression, "" if rows.name is None else f"{rows.name}: "
    count = f"{name}{left.size:,} row{'s' * (left.size != 1)}"
    if not (isinstance(rows.lower, int | float) and isinstance(rows.upper, int | float)):
        return count
    is_upper = rows.lower < -1e300
    bound = rows.upper if is_upper else rows.lower
    if not (is_upper or rows.upper in (rows.lower, float("inf"))):
        return f"{count} from {number(rows.lower)} to {number(rows.upper)}"
    sense = "<=" if is_upper else "==" if rows.lower == rows.upper else ">="
    forms = left.forms._replace(constants=left.forms.constants - bound)
    return name + formulas(forms, left.shape, left.blocks, sense)
