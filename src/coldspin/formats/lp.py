"""LP files, through dimod. Linear constraints are kept."""

import re

from ..errors import InputError
from ..extras import require
from ..problem import Problem
from ..problem.dimod_models import read_model
from ..problem.polynomial import Terms
from ..problem.problem import from_pieces
from .text import Text

_COMMENT = re.compile(r"\\.*")
_SENSE = re.compile(r"\s*(min|max)(?:imi[sz]e|imum)?\b", re.IGNORECASE)


def read_lp(text: Text, maximize: bool | None) -> Problem:
    source = _COMMENT.sub("", text.read_all())
    sense = _SENSE.match(source)
    # dimod reads anything else as an empty model.
    if sense is None or source.rstrip()[-3:].lower() != "end":
        raise InputError(
            "an LP file starts with Minimize or Maximize and ends with End. This one may be "
            "truncated, or in another format."
        )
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
