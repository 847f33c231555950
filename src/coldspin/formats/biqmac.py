"""Biq Mac QUBOs: `n m`, then one triangle of a symmetric Q, numbered from 1."""

import numpy as np

from ..problem import Problem
from ..problem.coefficients import times
from ..problem.polynomial import Terms
from ..problem.problem import from_pieces
from .text import Text
from .triplets import read_entries, read_header


def both_triangles(entries: Terms) -> Terms:
    """An entry off the diagonal also stands for its mirror image."""
    units, values = entries
    return Terms(units, np.where(units[:, 0] == units[:, 1], values, times(values, 2)))


def read_biqmac(text: Text, maximize: bool) -> Problem:
    labels, entries = read_entries(text, read_header(text), 1)
    return from_pieces(labels, "binary", [both_triangles(entries)], maximize)
