"""The choice of one whole pattern from a posterior."""

import numpy as np

from ..arrays import Array
from .arithmetic import row_keys
from .inference import free_rows
from .machine import Machine
from .posterior import Mixture
from .sweeps import sweep
from .tuning import TUNING


def most_probable(machine: Machine, inputs: Array, mixture: Mixture, sampled: bool) -> Array:
    """Return the heaviest pattern of inputs. Rounding the means could blend two patterns."""
    values, weights, owners = mixture
    if sampled and (large := np.isnan(inputs).sum(axis=1)[owners] > 8).any():
        # Samples of many units never agree until their noise is gone.
        free, settled = np.isnan(free_rows(machine.wiring, inputs))[owners[large]], values[large]
        free[:, machine.wiring.categories] = False
        sweep(machine, settled, free, TUNING.sweeps, None)
        values[large] = settled
    bits = machine.wiring.units.rounded(values[:, machine.wiring.inputs])
    _, firsts, numbers = np.unique(row_keys(bits, owners), return_index=True, return_inverse=True)
    ranked = firsts[np.lexsort((-np.bincount(numbers, weights), owners[firsts]))]
    return bits[ranked[np.searchsorted(owners[ranked], np.arange(len(inputs)))]].astype(np.float64)
