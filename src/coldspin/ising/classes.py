"""A network renumbered by colour classes.

The units of a class share no weight, so the processor, the vector lanes or several threads may
visit them all at once. Within a class they go by degree, which makes loops predictable.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..analysis.kernels.rows import Rows
from ..analysis.network import Network
from ..arrays import Array
from .kernels.classes import COLOUR_AT, colour_units, renumber


class Settings:
    # Up to this size, a sweep has the same effect as one in the order of the columns.
    most_in_order = 256
    # Threads can share classes of this mean size, in a network of this many units.
    least_class, least_shared = 256, 4096


@dataclass(frozen=True)
class Colouring:
    network: Network
    classes: Array
    """The first unit of each class, and then n. It is empty if the units keep their numbers."""
    order: Array | None = None
    """The original number of each unit, if any has changed."""
    places: Array | None = None

    @classmethod
    def none(cls, network: Network) -> "Colouring":
        return cls(network, np.empty(0, np.int64))

    @classmethod
    def of(cls, network: Network, apart: Array | None = None) -> "Colouring":
        """Renumber a network by colour. Units that are set `apart` get classes of their own."""
        rows, n = network.rows, network.n
        if not (n and network.is_plain):
            return cls.none(network)
        order = np.zeros(n, np.int64)
        places = np.empty(n, np.uint32)
        ends = np.zeros(2 * n + 4, np.int64)
        colour_units(rows, n <= Settings.most_in_order, order, ends)
        if apart is not None:
            order += ((order >> COLOUR_AT) + apart) << COLOUR_AT  # Colour c becomes 2c or 2c + 1.
        order.sort()
        ends[:], renumbered = 0, Rows(*map(np.empty_like, rows))
        colours = renumber(rows, order, places, ends, renumbered)
        network = replace(network, rows=renumbered, reach=network.reach[order])
        return cls(network, np.unique(ends[: colours + 1]), order, places)

    def inward(self, values: Array) -> Array:
        """Put values for each original unit, along the last axis, in the new order."""
        return values if self.order is None else values.take(self.order, axis=-1)

    def outward(self, values: Array) -> Array:
        return values if self.places is None else values.take(self.places, axis=-1)

    @property
    def is_shared(self) -> bool:
        """Whether the classes are large enough for threads to share."""
        least = max(Settings.least_shared, Settings.least_class * (len(self.classes) - 1))
        return self.order is not None and self.network.n >= least

    def tiles(self, size: int) -> tuple[Array, Array]:
        """Return the first unit of each tile of up to `size`, and the first tile of each phase.
        Both end with their total. If there are several phases, each is a class."""
        return cut(self.classes if self.is_shared else np.array([0, self.network.n]), size)


def cut(bounds: Array, size: int) -> tuple[Array, Array]:
    """Cut ranges into pieces of up to `size`. Return the new bounds, and where the old ones are."""
    parts = [np.arange(*ends, size) for ends in pairwise(bounds.tolist())]
    return np.concatenate([*parts, bounds[-1:]]), np.cumsum([0, *map(len, parts)])
