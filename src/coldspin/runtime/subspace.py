"""The free units of a problem, as a method sees them."""

from typing import Any

import numpy as np

from ..kernels.jit import Array
from ..problem import Problem
from ..problem.states import read_assignment


class Subspace:
    """Translates between a problem's states and the bits of its unclamped units."""

    def __init__(self, problem: Problem, clamp: Any) -> None:
        self._spin = problem.vartype == "spin"
        self._free = problem.variables.search_order()
        self._values = np.zeros(problem.n, np.int8)
        self.clamped = np.empty(0, np.int64)
        if clamp is not None:
            self.clamped, held = read_assignment(clamp, problem.variables, problem.vartype, "clamp")
            self._values[self.clamped] = held
        if len(self.clamped):
            order = np.arange(problem.n) if self._free is None else self._free
            self._free = order[~np.isin(order, self.clamped)]
        whole = problem.model
        self.model = whole if self._free is None else whole.restricted(self._free, self._values)

    def to_bits(self, states: Array) -> Array:
        return ((states if self._free is None else states[:, self._free]) > 0).view(np.int8)

    def to_states(self, bits: Array) -> Array:
        """Rows of bits as whole states. `bits` is used up, which saves a large copy."""
        if self._spin:
            bits += bits
            bits -= 1
        if self._free is None:
            return bits
        states = np.tile(self._values, (len(bits), 1))
        for state, row in zip(states, bits, strict=True):
            state[self._free] = row
        return states
