"""What the layers below `cuda/` know of a card."""

from typing import Protocol

import numpy as np

from ..arrays import Array


class Device(Protocol):
    def random_states(self, size: int, n: int, generator: np.random.Generator) -> Array:
        """Draw rows of bits that lie on the card."""
