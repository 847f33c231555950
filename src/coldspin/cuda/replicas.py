"""The base of the kinds of replica whose states stay on the card."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from ..analysis.kernels.rows import Rows
from ..arrays import Array
from ..ising.replicas import in_units
from ..replicas.base import Replicas, Setup
from ..replicas.compiled import TIE_DAMPING
from ..replicas.dispatch import HIGHEST
from .card import Card
from .driver import read, write
from .kernels.chains import MOST_SWEEPS, Chains, Ledger, Piece
from .kernels.rules import Particles, Tilting
from .rows import CardRows, drawn_key

T = TypeVar("T")


class Settings:
    # Breeding has up to this many sets of states at once, each in a buffer up to twice its size.
    sets = 8
    # Crossover has this many blocks on each multiprocessor, if their scratch takes no more bytes.
    crossing_blocks, most_scratch = 4, 2**28


def _crossing_blocks(card: Card, n: int) -> int:
    return max(min(Settings.crossing_blocks * card.processors, Settings.most_scratch // 16 // n), 1)


class CardReplicas(Replicas):
    """Bits over a pairwise `Network`, with `lanes` replicas in each block of threads."""

    saved, buffers = ("_sweeps", "_key"), ("_states", "_best_states", "_ledger")
    on_card = True
    lanes: int
    untimed_size: ClassVar[int]
    """The default number of replicas without a time limit, which must not depend on the card."""
    timed_blocks: ClassVar[int] = 1
    """The blocks for each multiprocessor under a time limit. More would slow each replica."""

    def __init__(self, setup: Setup, starts: Array) -> None:
        super().__init__(setup, starts)
        self.card, self._setup, self.network = cast(Card, setup.card), setup, setup.network
        self.streams, self.blocks = 1, -(-self.size // self.lanes)
        self.rounding, self.unit = self.network.rounding, self.network.quantum
        self._sweeps, self._key = 0, int(drawn_key(setup.generator))
        self._states = CardRows(self.card, self.size, self.n)
        self._best_states = CardRows(self.card, self.blocks, self.n)
        lengths = MOST_SWEEPS, MOST_SWEEPS, MOST_SWEEPS + 1, self.size, self.size, self.blocks
        self._numbers = np.zeros(sum(lengths), np.int64)
        self._copy: Any = self.card.empty(sum(lengths), np.int64)
        self._ledger = _ledger_in(self._numbers, lengths)
        self._ledger.best_energies[:] = HIGHEST
        ledger = _ledger_in(self._copy, lengths)
        self._chains = Chains(self._states.packed, self._best_states.packed, ledger)
        self.load(starts)

    @classmethod
    def default_size(cls, setup: Setup, timed: int | None) -> int:
        blocks = cls.timed_blocks * cast(Card, setup.card).processors
        return cls.untimed_size if timed is None else blocks * cls.lanes

    @classmethod
    def bytes_needed(cls, setup: Setup, size: int) -> int:
        """Bound the memory that so many take on the card, beside the tables that are there."""
        network, card = setup.network, cast(Card, setup.card)
        n, breeds = network.n, setup.moves.loose
        each = 2 * (Settings.sets if breeds else 3) * (n // 8 + 4) + 64
        each += 12 * n * (setup.purpose == "particles")
        tables = sum(part.nbytes for part in network.rows) + cls._table_bytes(setup)
        tables *= (cls, network.quantum) not in setup.instance.views
        own = -(-size // cls.lanes) * (cls.lanes * each + cls._block_bytes(setup))
        return tables + own + 16 * n * _crossing_blocks(card, n) * breeds

    @classmethod
    @abstractmethod
    def _table_bytes(cls, setup: Setup) -> int: ...

    @classmethod
    @abstractmethod
    def _block_bytes(cls, setup: Setup) -> int: ...

    @abstractmethod
    def _launch(self, piece: Piece, particles: Particles | None, tilting: Tilting | None) -> None:
        """Start the kernel, which fills in the ledger."""

    def _kept(self, name: object, build: Callable[[], T]) -> T:
        """Return a table on the card, which is built once for each instance and rounding."""
        views, key = self._setup.instance.views, (name, self.network.quantum)
        if key not in views:
            views[key] = self.card.uploaded(build())
        return views[key]

    @property
    def rows(self) -> Rows:
        return self._kept(Rows, lambda: self.network.rows)

    @cached_property
    def cluster_scratch(self) -> tuple[Array, ...]:
        shape = min(_crossing_blocks(self.card, self.n), self.size), self.n
        return tuple(self.card.empty(shape, dtype) for dtype in (np.int32, np.int32, np.int64))

    def _run(
        self,
        sweeps: int,
        particles: Particles | None = None,
        tilting: Tilting | None = None,
        zero: int = 0,
    ) -> Array:
        """Make up to a launch's worth of sweeps, and return the lowest score after each."""
        lowest, gibbs = self._ledger.lowest, self._setup.moves.gibbs
        lowest[:], lowest[0] = HIGHEST, self._ledger.energies.min() if sweeps else HIGHEST
        write(self._copy, self._numbers)
        piece = Piece(sweeps, self._sweeps, np.uint64(self._key), gibbs, TIE_DAMPING, zero)
        self._launch(piece, particles, tilting)
        self._numbers[:] = read(self._copy, len(self._numbers))
        self._sweeps += sweeps
        # A kind that does not read its energies at every sweep repeats the latest reading.
        readings = np.where(lowest[: sweeps + 1] < HIGHEST, np.arange(sweeps + 1), 0)
        return lowest[np.maximum.accumulate(readings)[1:]]

    def sweep(self, temperatures: Array, particles: Particles | None = None) -> Array:
        scaled, lowest = in_units(temperatures, self.unit), np.empty(len(temperatures), np.int64)
        for first in range(0, len(scaled), MOST_SWEEPS):
            some = scaled[first : first + MOST_SWEEPS]
            self._ledger.temperatures[: len(some)] = some
            lowest[first : first + len(some)] = self._run(len(some), particles)
        return self.network.energy(lowest)

    def temper(self, betas: Array, zero: int, tilting: Tilting | None = None) -> Array:
        """Sweep at each of `betas` but the first, in the units of the scores. Return the sum of
        each replica's score above `zero` before a sweep, times the rise of beta to that sweep."""
        ledger = self._ledger
        ledger.works[:] = 0
        for first in range(0, len(betas) - 1, MOST_SWEEPS):
            count = len(some := betas[first : first + MOST_SWEEPS + 1]) - 1
            ledger.temperatures[:count] = 1 / some[1:].clip(1e-30, 1e20)
            ledger.rises[:count] = np.diff(some)
            self._run(count, None, tilting, zero)
        return ledger.works.copy()

    def held(self, count: int | None = None) -> Array:
        return self._states[:count].copy()

    def hold(self, states: Array) -> Array:
        return cast(Array, CardRows.of(self.card, states, self.n))

    @property
    def live(self) -> CardRows:
        """The states themselves, for reading."""
        return self._states

    def states(self, count: int | None = None) -> Array:
        return np.asarray(self._states[:count])

    @property
    def scores(self) -> Array:
        return self._ledger.energies.copy()

    @property
    def best_score(self) -> Any:
        return self._ledger.best_energies.min().item()

    def best(self) -> Array:
        return self._best_states[self._ledger.best_energies.argmin()]

    def energy_of(self, score: Any) -> float:
        return float(self.network.energy(score))

    def load(self, states: Array, scores: Array | None = None) -> None:
        self._states[:] = states
        self._run(0)

    def copy(self, sources: Array, targets: Array) -> None:
        self._states.copy_to(self._states, sources, targets)
        self._ledger.energies[targets] = self._ledger.energies[sources]

    def mirror(self, chosen: Array, changes: Array) -> None:
        """Flip all units of the chosen replicas, which `changes` their scores."""
        self._states.copy_to(self._states, chosen, chosen, 1)
        self._ledger.energies[chosen] += changes


def _ledger_in(numbers: Any, lengths: tuple[int, ...]) -> Ledger:
    """Cut one array into a ledger, so that a single copy moves all of it."""
    ends = np.cumsum(lengths).tolist()
    ledger = Ledger(*(numbers[end - size : end] for end, size in zip(ends, lengths, strict=True)))
    reals = "temperatures", "rises", "works"
    return ledger._replace(**{name: getattr(ledger, name).view(np.float64) for name in reals})
