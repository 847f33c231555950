"""The free units of a problem, as a method sees them."""

from typing import Any

import numpy as np

from ..kernels.jit import Array
from ..problem import Problem
from ..problem.blackbox import BlackBox
from ..problem.problem import Formula, Model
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
        self._problem, self.model = problem, self._restricted(problem.model)

    def _restricted(self, whole: Model) -> Model:
        return whole if self._free is None else whole.restricted(self._free, self._values)

    @property
    def formula(self) -> Formula:
        assert not isinstance(self.model, BlackBox)
        return self.model

    @property
    def penalised(self) -> Model:
        return self._restricted(self._problem.for_search()) if self._problem.hard else self.model

    @property
    def ranks(self) -> Array:
        """The place of each free unit among the free columns."""
        return np.arange(self.model.n) if self._free is None else self._free.argsort().argsort()

    def to_bits(self, states: Array) -> Array:
        return ((states if self._free is None else states[:, self._free]) > 0).view(np.int8)

    def to_states(self, bits: Array) -> Array:
        """Rows of bits as whole states. `bits` is used up, which saves a large copy."""
        if self._spin:
            bits += bits
            bits -= 1
        return self._with_clamped(bits)

    def to_means(self, means: Array | None) -> Array | None:
        """Values from -1 to 1 as whole rows, in the range of the problem's own values."""
        if means is None:
            return None
        return self._with_clamped(means if self._spin else (means + 1) / 2)

    def _with_clamped(self, rows: Array) -> Array:
        if self._free is None:
            return rows
        states = np.tile(self._values.astype(rows.dtype), (len(rows), 1))
        for state, row in zip(states, rows, strict=True):
            state[self._free] = row
        return states
