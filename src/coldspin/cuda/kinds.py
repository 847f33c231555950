"""The choice among the kinds of replica on the card."""

import math
from typing import cast

from ..errors import InputError
from ..replicas.base import Setup
from . import crossover  # noqa: F401  It registers what breeding does with states on the card.
from .card import Card
from .dense import DenseOnCard
from .replicas import CardReplicas
from .sparse import CountsOnCard, SparseOnCard

KINDS: tuple[type[CardReplicas], ...] = SparseOnCard, CountsOnCard, DenseOnCard


def cheapest_on_card(setup: Setup, size: int) -> type[CardReplicas]:
    """Return the quickest kind that fits the card's free memory. This allocates nothing."""
    room, costs = cast(Card, setup.card).room, {kind: kind.cost(setup, size) for kind in KINDS}
    needs = {kind: kind.bytes_needed(setup, size) for kind in KINDS if costs[kind] < math.inf}
    if fitting := [kind for kind in needs if needs[kind] <= room]:
        return min(fitting, key=costs.__getitem__)
    raise InputError(
        f"This problem of {setup.network.n:,} variables needs {min(needs.values()) / 2**20:,.0f} "
        f"MiB on the card for {size:,} replicas, and {room / 2**20:,.0f} MiB are free. Ask for "
        'fewer reads, free the card, or use device="cpu".'
    )
