"""A network renumbered by colour classes.

The units of a class share no weight, so the processor, the vector lanes or several threads may
visit them all at once. Within a class they go by degree, which makes loops predictable.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..arrays import Array
from ..kernels.terms.colouring import colour_units, renumber
from ..kernels.terms.rows import Rows
from .network import Network


class Settings:
    # Up to this size, a sweep has the same effect as one in the order of the columns.
    most_in_order = 256
    # Units are sorted by degree within windows of 2^11, which keeps the neighbours in a mesh close.
    window_bits = 11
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
    def of(cls, network: Network) -> "Colouring":
        rows, n, bits = network.rows, network.n, Settings.window_bits
        if not (n and network.is_plain):
            return cls.none(network)
        colours, units = np.zeros(n, np.int64), np.arange(n)
        colour_units(rows, n <= Settings.most_in_order, colours, np.zeros(n + 2, np.int64))
        # One sort of packed keys is several times as fast as a sort by several keys.
        degrees = np.minimum(rows.starts[1:] - rows.starts[:-1], 2**15 - 1)
        keys = (colours << 47) | (units >> bits << (bits + 15)) | (degrees << bits)
        keys |= units & (2**bits - 1)
        keys.sort()
        order = ((keys & (2**47 - 1)) >> (bits + 15) << bits) | (keys & (2**bits - 1))
        places = np.empty(n, np.uint32)
        places[order] = units
        renumbered = Rows(np.zeros_like(rows.starts), *map(np.empty_like, rows[1:]))
        renumber(rows, order, places, renumbered)
        network = replace(network, rows=renumbered, reach=network.reach[order])
        return cls(network, np.bincount(colours).cumsum(), order, places)

    def inward(self, values: Array) -> Array:
        """Values for each original unit, along the last axis, in the new order."""
        return values if self.order is None else values.take(self.order, axis=-1)

    def outward(self, values: Array) -> Array:
        return values if self.places is None else values.take(self.places, axis=-1)

    def tiles(self, size: int) -> tuple[Array, Array]:
        """The first unit of each tile of up to `size`, and the first tile of each phase. Both end
        with their total. If there are several phases, each is a class."""
        n, classes = self.network.n, self.classes
        least = max(Settings.least_shared, Settings.least_class * (len(classes) - 1))
        if self.order is None or n < least:
            tiles = np.arange(0, n + size, size)
            tiles[-1] = n
            return tiles, np.array([0, len(tiles) - 1])
        parts = [np.arange(*ends, size) for ends in pairwise(classes)]
        return np.concatenate([*parts, [n]]), np.cumsum([0, *map(len, parts)])
