"""The best distinct feasible states that a run has seen, for `num_solutions`."""

import math

import numpy as np

from ..arrays import Array
from .session import Session
from .state import Stateful


class Settings:
    # With a least distance, a better state may push out several. So twice as many are chosen as
    # are wanted, and up to this many rows and bytes are kept of those that lie too near them.
    most_rows, most_bytes = 4096, 2**19
    # States on which an energy is compared with its mirror image's, and how near the two must be,
    # as a share of the largest. A black box has to show it on this many pairs among its best.
    probes, tolerance, least_pairs = 64, 1e-12, 2


class Solutions(Stateful):
    """The best states, each of which differs from all better ones in `distance` variables or more.

    If flipping every variable never changes the energy, a state is as near to another as it is to
    that one's mirror image. States are rows as methods hold them.
    """

    saved = "_rows", "_energies", "_chosen", "bar", "_may_mirror"

    def __init__(self, count: int, distance: int, session: Session) -> None:
        problem, subspace, instance = session.problem, session.subspace, session.instance
        self.count, self.distance, self._n = count, distance, instance.n
        self._problem, self._to_states = problem, subspace.to_states
        domains = None if instance.is_bits else instance.domains
        self._is_box, self._is_bits = instance.box is not None, not domains
        self._ends = (domains.lower + domains.upper).astype(np.int32) if domains else np.int8(1)
        self._rows = np.empty((0, instance.n), self._ends.dtype)
        self._energies, self._chosen = np.empty(0, np.int64), np.empty(0, np.intp)
        self.bar, self._tolerance = math.inf, 0.0
        """`bar` is the energy that a state has to be below to be of any use."""
        two_valued = not domains or ((domains.sizes == 2).all() and domains.is_plain.all())
        self._may_mirror = bool(two_valued and instance.n and not len(subspace.clamped))
        if self._may_mirror and not self._is_box:
            generator, shape = np.random.default_rng(0), (Settings.probes, instance.n)
            # From few set bits to many, so that long products count too.
            rows = generator.random(shape, np.float32) < np.linspace(0, 1, shape[0])[:, None]
            rows = np.where(rows, domains.upper, domains.lower) if domains else rows
            rows = rows.astype(self._rows.dtype)
            own, mirrored = self._evaluate(rows), self._evaluate(self._ends - rows)
            if own.dtype.kind == "f":
                self._tolerance = Settings.tolerance * float(np.abs(own).max())
            self._may_mirror = bool((abs(own - mirrored) <= self._tolerance).all())

    @property
    def rows(self) -> Array:
        return self._rows[self._chosen[: self.count]]

    @property
    def energies(self) -> Array:
        return self._energies[self._chosen[: self.count]]

    @property
    def candidates(self) -> Array:
        """The solutions, and those that would follow them."""
        return self._rows[self._chosen]

    def offer(self, rows: Array, energies: Array | None = None) -> None:
        """Keep the rows that are good enough. Any `energies` must be the user's own."""
        if energies is not None and not (len(rows) and energies.min() < self.bar):
            return
        known = len(self._rows)
        rows = np.concatenate([self._rows, rows], dtype=self._rows.dtype)
        if not len(new := _firsts(self._keys(rows))[known:]):
            return
        energies = self._evaluate(rows[new]) if energies is None else energies[new - known]
        new, energies = new[useful := energies < self.bar], energies[useful]
        if not len(new) or not (feasible := self._are_feasible(rows[new])).any():
            return
        places = np.append(np.arange(known), new[feasible])
        energies = np.concatenate([self._energies, energies[feasible]])
        order = np.argsort(energies, kind="stable")
        rows, energies = rows[places[order]], energies[order]
        choose = self._distinct if self.distance == 1 else self._spread
        chosen, kept = choose(rows, energies)
        self._rows, self._energies = rows[kept], energies[kept]
        self._chosen = np.searchsorted(kept, chosen)

    def _evaluate(self, rows: Array) -> Array:
        return self._problem.model.evaluate(self._to_states(rows.copy()))

    def _are_feasible(self, rows: Array) -> Array:
        return self._problem.infeasibility(self._to_states(rows.copy())) == 0

    def _keys(self, rows: Array) -> Array:
        """Return rows of words, which are equal where the states are."""
        octets = np.packbits(rows, axis=1) if self._is_bits else rows.view(np.uint8)
        words = np.zeros((len(rows), octets.shape[1] // 8 + 1), np.uint64)
        words.view(np.uint8)[:, : octets.shape[1]] = octets
        return words

    def _twins(self, rows: Array, energies: Array) -> Array | None:
        """Return the first index of each row or its mirror image, or None if they count apart."""
        if not self._may_mirror:
            return None
        turned = np.where(rows[:, :1] == rows[0, 0], rows, self._ends - rows)
        _, firsts, groups = np.unique(_joined(self._keys(turned)), True, True)
        if (abs(energies - energies[firsts[groups]]) > self._tolerance).any():
            self._may_mirror = False
        unproven = self._is_box and len(rows) - len(firsts) < min(Settings.least_pairs, len(firsts))
        return np.sort(firsts) if self._may_mirror and not unproven else None

    def _distinct(self, rows: Array, energies: Array) -> tuple[Array, Array]:
        """Return the indices of the chosen rows, and of all that are kept."""
        kept = np.arange(min(2 * self.count, len(rows)))
        if len(kept) == 2 * self.count:
            self.bar = energies[kept[-1:]].item()
        firsts = self._twins(rows, energies)
        return (kept if firsts is None else firsts[firsts < len(kept)]), kept

    def _spread(self, rows: Array, energies: Array) -> tuple[Array, Array]:
        mirrored, left = self._twins(rows, energies) is not None, np.arange(len(rows))
        codes = self._keys(rows) if self._is_bits else rows
        wanted = 2 * self.count
        groups = list[Array]()
        room = min(Settings.most_rows, Settings.most_bytes // max(rows[0].nbytes, 1))
        while len(left) and len(groups) < wanted:
            differing = np.bitwise_count(codes ^ codes[0]) if self._is_bits else codes != codes[0]
            distances = differing.sum(axis=1, dtype=np.intp)
            near = (np.minimum(distances, self._n - distances) if mirrored else distances) < (
                self.distance
            )
            groups.append(left[near][: room // wanted + 2])
            left, codes = left[~near], codes[~near]
        chosen = np.array([group[0] for group in groups])
        self.bar = energies[chosen[-1:]].item() if len(chosen) == wanted else math.inf
        return chosen, np.sort(np.concatenate(groups))


def _joined(keys: Array) -> Array:
    """Return each row as one value that sorts."""
    return (keys if keys.shape[1] == 1 else keys.view(f"V{keys[0].nbytes}"))[:, 0]


def _firsts(keys: Array) -> Array:
    """Return the indices of the rows that differ from all earlier ones."""
    return np.sort(np.unique(_joined(keys), True)[1]) if len(keys) else np.empty(0, np.intp)
