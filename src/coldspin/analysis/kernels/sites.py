"""A sum of tables as each variable sees it."""

from typing import NamedTuple

from ...arrays import Array


class Sites(NamedTuple):
    """Each variable has a price in `fields` for each of its `slots`, Potts terms with its
    `neighbours`, and the tables in `uses`. A table's entries run from its place, by `strides`."""

    lower: Array
    steps: Array
    free: Array
    slots: Array
    fields: Array
    starts: Array
    neighbours: Array
    prices: Array
    use_starts: Array
    uses: Array
    scopes: Array
    strides: Array
    places: Array
    entries: Array
    constant: float
