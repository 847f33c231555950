"""Which units a machine has, and which are linked."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import choice
from ..errors import InputError
from ..problem.coefficients import as_array
from ..problem.tables import is_sparse
from .units import BITS, Units

MAX_WEIGHTS = 2**28
MAX_UNITS = 2**22


@dataclass(frozen=True, eq=False)
class Wiring:
    """The links among a machine's inputs, categories and hidden units, numbered in that order.

    `links[i, j]` joins unit i to the later unit `offset + j`. A restricted machine's matrix is
    thus visible by hidden, and a fully connected one's is an upper triangle. `units` has
    the softmax groups among the inputs.
    """

    n_inputs: int
    n_categories: int
    n_hidden: int
    links: Array
    units: Units = BITS

    @classmethod
    def of(
        cls, connectivity: Any, inputs: int, categories: int, hidden: int, units: Units = BITS
    ) -> "Wiring":
        visible, n = inputs + categories, inputs + categories + hidden
        named = isinstance(connectivity, str)
        if named and choice("connectivity", connectivity, ("full", "restricted")) == "restricted":
            rows, offset = visible, inputs
        else:
            # Links between inputs say nothing about a category while the inputs are clamped.
            rows, offset = n, inputs if named and categories else 0
        if rows * (n - offset) > MAX_WEIGHTS or n > MAX_UNITS:
            raise InputError(
                f"{n:,} units with {rows:,} × {n - offset:,} weights are more than the limit of "
                f"{MAX_UNITS:,} units and {MAX_WEIGHTS:,} weights. Use fewer hidden units, or a "
                "restricted machine."
            )
        links = np.arange(rows)[:, None] < np.arange(offset, n)
        if not named:
            links &= _checked_links(connectivity, n)
        links[inputs:visible, inputs - offset : visible - offset] = False
        for first, size in units.groups if offset == 0 else ():
            links[first : first + size, first : first + size] = False
        return cls(inputs, categories, hidden, links, units)

    @property
    def n_visible(self) -> int:
        return self.n_inputs + self.n_categories

    @property
    def n(self) -> int:
        return self.n_visible + self.n_hidden

    @property
    def offset(self) -> int:
        return self.n - int(self.links.shape[1])

    @property
    def inputs(self) -> slice:
        return slice(0, self.n_inputs)

    @property
    def categories(self) -> slice:
        return slice(self.n_inputs, self.n_visible)

    @property
    def hidden(self) -> slice:
        return slice(self.n_visible, self.n)

    def units_of(self, layer: slice) -> Units:
        """Return the kinds of the hidden units, or of a layer that begins with the inputs."""
        return BITS if layer.start else self.units

    @cached_property
    def input_bits(self) -> Array:
        """What each input adds to the base-2 logarithm of the number of states."""
        sizes = self.units.sizes(self.n_inputs)
        return np.where(sizes, np.log2(sizes + (sizes < 2)) / np.maximum(sizes, 1), 1)

    @cached_property
    def n_input_bits(self) -> float:
        return float(self.input_bits.sum())

    @cached_property
    def has_input_links(self) -> bool:
        return bool(self.links[:, : max(self.n_inputs - self.offset, 0)].any())

    @cached_property
    def loose_hidden(self) -> Array:
        """A mask of hidden units with no link between them, which can be summed out."""
        loose = np.arange(self.n) >= self.n_visible
        for unit in range(self.n_visible, len(self.links)):
            if loose[unit]:
                loose[self.offset :] &= ~self.links[unit]
        return loose

    @cached_property
    def n_linked_hidden(self) -> int:
        return self.n_hidden - int(self.loose_hidden.sum())

    @property
    def sweep_cost(self) -> float:
        """The cost of a sweep in moves of a unit, each as long as about a hundred weights."""
        return self.n + self.links.size / 100

    @property
    def layered(self) -> bool:
        """Whether, given the category, the inputs and the hidden units can take turns."""
        return not (self.has_input_links or self.n_linked_hidden)


def _checked_links(given: Any, n: int) -> Array:
    matrix: Any = given if is_sparse(given) else as_array(given, "connectivity")
    if matrix.shape != (n, n):
        raise InputError(
            f'connectivity must be "full", "restricted" or a {n} × {n} matrix over the visible '
            f"and then the hidden units, but it has shape {matrix.shape}."
        )
    links = matrix.toarray() if is_sparse(matrix) else matrix
    if not np.isin(links, (0, 1)).all():
        raise InputError("connectivity must hold only True and False, or 1 and 0.")
    return (links == 1) | (links.T == 1)
