"""What can be settled exactly before a search: thin and dominated units, and small components."""

import numpy as np

from .. import costs
from ..analysis.instance import Instance
from ..analysis.recovery.reformulation import Reformulation
from ..arrays import Array, pack, unpack
from ..problem.polynomial import Polynomial, Terms
from ..problem.problem import Formula
from ..runtime.budget import Budget
from ..runtime.clock import loaded
from .enumerator import Enumerator
from .reduction import SLOTS, Round, fixed, without_dominated, without_thin
from .shortlist import Shortlist


class Settings:
    # A round rebuilds the whole problem, so it has to remove a fair share of the units.
    least_share, most_rounds = 0.01, 200
    # Of a time limit: most of it has to be left for the search.
    time_share = 0.15
    # One such component takes milliseconds. All of them may take this many seconds, if untimed.
    largest_component, component_seconds = 24, 0.5


def _may_shrink(whole: Instance) -> bool:
    """Tell whether presolve may pay, by a quick look at the network that a search needs anyway."""
    settled, thin, least_component = whole.network.looseness(SLOTS)
    return (
        max(settled, thin) > Settings.least_share * whole.n
        or least_component <= Settings.largest_component
    )


class Presolved:
    """A smaller `instance` that has the lowest energy of the whole."""

    def __init__(self, whole: Instance, budget: Budget) -> None:
        self.instance, self._rounds, self._budget = whole, list[Round](), budget
        self._n, self._is_exact, self._rounding, model = whole.n, True, 0.0, whole.formula
        if model is None or whole.constraints:
            return
        if (
            model.degree <= 2
            and model.dtype != object
            and self._has_time(model)
            and _may_shrink(whole)
        ):
            core = self._reduced(model.over("binary"))
            if self._rounds:
                self.instance = Instance(core)
            if self._rounds and model.dtype.kind == "f":
                # Reductions add coefficients up, which may round the smallest away.
                self._is_exact = not whole.is_wide
                self._rounding = 1e-14 * model.extremes[1] * model.num_terms

    def _has_time(self, model: Formula) -> bool:
        limit, needed = self._budget.time_limit, model.num_terms * costs.REDUCED_TERM
        return limit is None or not self._budget.has_spent(Settings.time_share - needed / limit)

    def _reduced(self, model: Polynomial) -> Polynomial:
        while model.n and len(self._rounds) < Settings.most_rounds and self._has_time(model):
            least = int(Settings.least_share * model.n) + 1
            step = without_dominated(model, least) or without_thin(model, least)
            if step is None:
                step = self._without_components(model)
                if step is not None:
                    self._rounds.append(step[1])
                return model if step is None else step[0]
            model = step[0]
            self._rounds.append(step[1])
        return model

    def _without_components(self, model: Polynomial) -> tuple[Polynomial, Round] | None:
        pairs = model.of_degree(2).units
        links = loaded("scipy.sparse").coo_array(
            (np.ones(len(pairs), bool), tuple(pairs.T)), (model.n, model.n)
        )
        labels = loaded("scipy.sparse.csgraph").connected_components(links, directed=False)[1]
        sizes = np.bincount(labels)
        small = np.flatnonzero(sizes <= Settings.largest_component)
        small = small[np.argsort(sizes[small], kind="stable")]
        limit = self._budget.time_limit
        allowed = Settings.component_seconds if limit is None else Settings.time_share * limit
        seconds = costs.COMPONENT + costs.SCANNED_STATE * 2.0 ** sizes[small]
        small = small[np.cumsum(seconds) < allowed]
        if len(small) == 0 or model.dtype == object:
            return None
        chosen = np.isin(labels, small)
        inner = model.restricted(np.flatnonzero(chosen), np.zeros(model.n, np.int8))
        labels, bits = labels[chosen], np.empty(inner.n, np.int8)
        groups = [(group, labels[group.units[:, 0]]) for group in inner.groups if group.degree]
        for label in small:
            units = np.flatnonzero(labels == label)
            inside = ((u[of == label], c[of == label]) for (u, c), of in groups)
            own = (Terms(np.searchsorted(units, u), c) for u, c in inside)
            bits[units] = self._lowest_state(Polynomial.collect(len(units), "binary", own))
        return fixed(model, np.flatnonzero(chosen), bits)

    def _lowest_state(self, model: Polynomial) -> Array:
        shortlist = Shortlist(enumerator := Enumerator(Instance(model)), 1)
        shortlist.scan(0, enumerator.blocks, self._budget.workers)
        return enumerator.bits(shortlist.ranked()[0])[0]

    @property
    def form(self) -> Reformulation:
        left, n = self.instance.n, self._n
        found = (f"reduction to {left} of {n} variables",) * (left < n)
        maps = self._expand, self._project
        return Reformulation(self.instance, found, *maps, self._is_exact, self._rounding)

    def _project(self, bits: Array) -> Array:
        for step in self._rounds:
            bits = bits.take(step.kept, axis=1)
        return bits

    def _expand(self, bits: Array) -> Array:
        if not self._rounds:
            return bits
        words = pack(bits)
        for step in reversed(self._rounds):
            words = step.expand(words)
        return unpack(words, len(bits))
