"""LP files, read through dimod. Linear constraints are kept."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence

from ..errors import InputError
from ..extras import require
from ..problem import Problem
from ..problem.dimod_models import read_model
from ..problem.polynomial import Terms
from ..problem.problem import from_pieces, rows_over
from .output import Output, check_floats, decimal, pairwise
from .text import Text, check_decoded

_COMMENT = re.compile(r"\\.*")
# A title may come first, but not one that itself starts like an objective.
_SENSE = re.compile(
    r"^[^\S\n]*(min|max)(?:imi[sz]e|imum)?\b(?![^\n]*\n\s*(?:min|max)(?:imi[sz]e|imum)?[^\S\n]*$)",
    re.IGNORECASE | re.MULTILINE,
)
_NAME = re.compile(r"(?!inf|nan)[a-df-z_][a-z0-9_.]{0,200}", re.IGNORECASE | re.ASCII)
_KEYWORDS = (
    r"(min|max)(imi[sz]e|imum)?|s\.?t\.?|subject|such|to|that|bounds?|free|bin(ary|aries)?"
    r"|gen(erals?)?|int(egers?)?|semis?|sos[12]?"
)


def read_lp(text: Text, maximize: bool | None) -> Problem:
    source = _COMMENT.sub("", text.read_all())
    sense = _SENSE.search(source)
    # dimod reads anything else as an empty model.
    if sense is None or source.rstrip()[-3:].lower() != "end":
        raise InputError(
            "an LP file starts with Minimize or Maximize and ends with End. This one may be "
            "truncated, or in another format."
        )
    check_decoded(source[sense.end() :], 1 + source.count("\n", 0, sense.end()))
    in_file = sense[1].lower() == "max"
    try:
        model = require("dimod").lp.loads(
            ("Maximize" if in_file else "Minimize") + source[sense.end() :]
        )
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"dimod cannot read it as an LP file ({error}). Each constraint needs one comparison "
            "with a number on its right, and products belong in square brackets."
        ) from None
    labels, vartype, pieces, constraints = read_model(model)
    # dimod has turned a maximisation into a minimisation.
    objective = [Terms(units, -values if in_file else values) for units, values in pieces]
    problem = from_pieces(labels, vartype, objective, in_file if maximize is None else maximize)
    return problem.subject_to(*constraints)


def _names(labels: Sequence[Hashable], prefix: str) -> list[str]:
    """The labels if LP allows them all, and otherwise numbered names."""
    names = [name for name in labels if isinstance(name, str) and _NAME.fullmatch(name)]
    if len(names) == len(labels) and not any(re.fullmatch(_KEYWORDS, n.lower()) for n in names):
        return names
    return [f"{prefix}{number}" for number in range(len(labels))]


def _term(value: float, name: str) -> str:
    return f" {'-' if value < 0 else '+'} {decimal(abs(value))} {name}"


def write_lp(problem: Problem, out: Output) -> None:
    """dimod's writer loses the sense, and the order of variables that have no linear term."""
    energy = check_floats(pairwise(problem, "binary", constraints=True))
    names, sign = _names(problem.labels, "x"), -1 if problem.maximize else 1
    (_, offset), (units, values), (pairs, couplings) = map(energy.of_degree, range(3))
    linear = dict(zip(units.ravel().tolist(), values.tolist(), strict=True))
    products = zip(pairs.tolist(), couplings.tolist(), strict=True)
    out.lines(
        ["Maximize" if problem.maximize else "Minimize", " obj:"],
        (_term(sign * linear.get(unit, 0), name) for unit, name in enumerate(names)),
        [" + ["] * bool(len(pairs)),
        (_term(2 * sign * value, f"{names[i]} * {names[j]}") for (i, j), value in products),
        [" ] / 2"] * bool(len(pairs)),
        (_term(sign * value, "") for value in offset.tolist()),
        ["Subject To"],
        _constraint_lines(problem, names),
        ["Binary", *(f" {name}" for name in names), "End"],
    )


def _constraint_lines(problem: Problem, names: list[str]) -> Iterator[str]:
    labels, bodies = list[Hashable](), []
    for part in problem.constraints:
        starts, units, values, lowers, uppers = (a.tolist() for a in rows_over(part, "binary"))
        if any(float(value) != value for value in (*values, *lowers, *uppers)):
            raise InputError("it holds float64, which would round a constraint's numbers.")
        for row, (name, lower, upper) in enumerate(zip(part.names, lowers, uppers, strict=True)):
            entries = range(starts[row], starts[row + 1])
            side = [_term(values[k], names[units[k]]) for k in entries] or [_term(0, names[0])]
            bounds = {"=": lower} if lower == upper else {">=": lower, "<=": upper}
            for sense, bound in bounds.items():
                if math.isfinite(bound):
                    second = sense == "<=" and math.isfinite(lower)
                    labels.append(f"{name}_upper" if second else name)
                    bodies.append([*side, f" {sense} {decimal(bound)}"])
    distinct = labels if len(set(labels)) == len(labels) else range(len(labels))
    for label, body in zip(_names(distinct, "c"), bodies, strict=True):
        yield from (f" {label}:", *body)
