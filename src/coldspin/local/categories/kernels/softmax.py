"""Mean-field annealing of Potts variables (Peterson and Söderberg, 1989), variable by variable."""

import math
from typing import Any

from ....arrays import Array
from ....jit.kernel import Kernel, inlined
from ....jit.spans import rows_at, span
from ....replicas.kernels.chains import Chains
from .sweeps import Guidance, Units, record, reweigh
from .terms import Kept, Terms, move, weight_of

# In temperatures, what a variable's likeliest value is favoured by. Where values are
# interchangeable, equal shares would otherwise stay equal at any temperature.
_BIAS = 1e-3


@inlined
def _mean_costs(terms: Terms, kept: Kept, shares: Array, variable: Any, costs: Array) -> None:
    for value in range(len(costs)):
        slot, cost = terms.slots[variable] + value, 0.0
        for link in span(terms.link_starts, slot):
            term, partner = terms.links[link], terms.partners[link]
            product = float(weight_of(terms, kept, term))
            if partner >= 0:
                product *= shares[partner]
            else:
                for k in span(terms.starts, term):
                    product *= 1.0 if terms.members[k] == slot else shares[terms.members[k]]
            cost += product
        costs[value] = cost
    for link in span(terms.link_starts, len(terms.owners) + variable):
        weight, others = weight_of(terms, kept, terms.links[link]), shares[terms.partners[link] :]
        for value in range(len(costs)):
            costs[value] += weight * others[value]


@Kernel
def relax_categories(
    terms: Terms,
    guidance: Guidance,
    units: Units,
    chains: Chains,
    replicas: Kept,
    all_shares: Array,
    piece: Any,
) -> None:
    """Set each variable's shares to the softmax of its mean costs, and take the likeliest."""
    sweeps, lowest = piece.sweeps, piece.lowest
    for stream in range(piece.first, piece.end):
        kept, shares = rows_at(replicas, stream), all_shares[stream]
        for step in range(len(sweeps.temperatures)):
            temperature = max(sweeps.temperatures[step] / units.quantum, 1e-9)
            reweigh(terms, guidance, kept, sweeps.first + step, temperature)
            for variable in range(len(kept.values)):
                own, likeliest = shares[terms.slots[variable] : terms.slots[variable + 1]], 0
                _mean_costs(terms, kept, shares, variable, own)
                own[kept.values[variable]] -= _BIAS * temperature
                for value in range(len(own)):
                    likeliest = value if own[value] < own[likeliest] else likeliest
                least, total = own[likeliest], 0.0
                for value in range(len(own)):
                    # The limit keeps products of shares clear of slow subnormal numbers.
                    own[value] = math.exp(max((least - own[value]) / temperature, -40.0))
                    total += own[value]
                for value in range(len(own)):
                    own[value] /= total
                if likeliest != kept.values[variable]:
                    move(terms, kept, variable, likeliest)
            lowest[step] = min(lowest[step], record(units, chains, kept, stream, True))
