"""How the number that the user asked about follows from the energy."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Objective:
    """The energy itself ("min"), minus the energy ("max"), or a cut of `total_weight` ("cut")."""

    kind: Literal["min", "max", "cut"] = "min"
    total_weight: float = 0

    @property
    def maximize(self) -> bool:
        return self.kind != "min"

    def of(self, energy: Any) -> Any:
        """Return the objective of an energy or an array of them, exact where the energy is."""
        if self.kind == "min":
            return energy
        if self.kind == "max":
            return 0 - energy  # Negation would turn 0.0 into -0.0.
        doubled = self.total_weight - energy
        return doubled / 2 if np.asarray(doubled).dtype.kind == "f" else doubled // 2

    def energy_of(self, objective: float) -> float:
        if self.kind == "cut":
            return self.total_weight - 2 * objective
        return -objective if self.kind == "max" else objective
