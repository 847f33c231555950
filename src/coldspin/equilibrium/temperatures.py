"""Users' temperatures, and what stands in for a temperature of zero."""

import math
from typing import Any

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array
from ..checks import finite_number, positive_number, shown
from ..errors import InputError
from ..problem.coefficients import as_array, magnitude


class Settings:
    # Beside the sum of all terms: real energies this close are one level, as rounding blurs them.
    same_level = 1e-11
    # In nats: at the stand-in for zero, all higher states together weigh this much less than one.
    margin = 40


def checked_temperatures(given: Any, takes_zero: bool = False) -> Array:
    array = as_array(given, "temperature")
    if array.size == 0:
        raise InputError(f"temperature must be a number or an array of them, not {shown(given)}.")
    for index, value in np.ndenumerate(array):
        name = f"temperature{list(index) or ''}"
        if not takes_zero:
            positive_number(name, value)
        elif finite_number(name, value) < 0:
            raise InputError(f"{name} must be zero or above, not {shown(value)}.")
    return array.astype(np.float64)


def listed_temperatures(given: Any) -> Array:
    """Check one temperature or a list of them, where zero is allowed."""
    if (array := checked_temperatures(given, takes_zero=True)).ndim > 1:
        raise InputError(f"temperature must be a number or a list, not of shape {array.shape}.")
    return array


def falling(given: Array, instance: Instance) -> tuple[Array, Array]:
    """Return the distinct temperatures, falling, with zero replaced, and each given one's place."""
    flat = given.ravel()
    if (flat == 0).any():
        flat = np.where(
            flat == 0, min(_frozen(instance), flat[flat > 0].min(initial=1e300) / 2), flat
        )
    rising, places = np.unique(flat, return_inverse=True)
    return rising[::-1], len(rising) - 1 - places


def _frozen(instance: Instance) -> float:
    """Return a temperature at which only the lowest states have any weight."""
    if instance.box:
        return 1e-200
    entropy = float(np.log(instance.domains.sizes).sum()) + Settings.margin
    if graph := instance.graph:
        blur = Settings.same_level * float(graph.outputs.size[0])
        return 1 / entropy if graph.is_whole or not blur else blur
    values = [group.coefficients for group in instance.terms.groups if group.degree]
    if instance.terms.dtype.kind != "f" or not values:
        return (math.gcd(*(int(np.gcd.reduce(own)) for own in values)) or 1) / entropy
    blur = Settings.same_level * float(sum(map(magnitude, values)))
    return min(instance.terms.extremes[0] / entropy, blur)
