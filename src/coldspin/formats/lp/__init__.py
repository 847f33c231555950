"""LP files: CPLEX's grammar, with what Gurobi adds to it."""

from ...arrays import uncollected
from ...problem import Problem
from ..algebraic import built
from ..text import Text
from .parser import parse
from .writer import write_lp

__all__ = ["read_lp", "write_lp"]


def read_lp(text: Text, maximize: bool | None) -> Problem:
    with uncollected():
        return built(parse(text.read_all(), text.large), text.large, maximize)
