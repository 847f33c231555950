"""States on the card, which selection and crossover can index as they do NumPy's rows of bits."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array
from ..runtime.state import Elsewhere
from .driver import read, write
from .kernels import block, packed
from .kernels.packed import THREADS, Packed

if TYPE_CHECKING:
    from .card import Card


class _Loan:
    """A buffer that goes back to the card once no rows lie in it."""

    def __init__(self, card: "Card", words: int) -> None:
        self.card, self.words = card, card.borrow(words)

    def __del__(self) -> None:
        if hasattr(self, "words"):  # Ctrl-C may have come first.
            self.card.take_back(self.words)


def drawn_key(generator: np.random.Generator) -> np.uint64:
    return np.uint64(generator.bit_generator.random_raw())


class CardRows(Elsewhere):
    """Rows of bits. A slice is a view, a list of rows is a copy, and one row comes to the host."""

    def __init__(self, card: "Card", size: int, n: int, within: tuple[_Loan, int] | None = None):
        self.card, self.shape, self._width = card, (size, n), -(-n // 32)
        self._loan, first = within or (_Loan(card, size * self._width), 0)
        self.packed = Packed(self._loan.words, first, size, n)

    @classmethod
    def of(cls, card: "Card", states: Any, n: int) -> "CardRows":
        """Return states on the card, from rows of bits or from the words that `fetched` gave."""
        if isinstance(states, CardRows):
            return states
        rows, words = cls(card, len(states), n), states
        if states.dtype != np.uint32:
            octets = np.zeros((len(states), 4 * rows._width), np.uint8)
            octets[:, : -(-n // 8)] = np.packbits(states, axis=1, bitorder="little")
            words = octets.view(np.uint32)
        rows.refill(words)
        return rows

    @classmethod
    def random(cls, card: "Card", size: int, n: int, generator: np.random.Generator) -> "CardRows":
        rows = cls(card, size, n)
        rows.launch(packed.randomise, rows.packed, drawn_key(generator))
        return rows

    def launch(self, kernel: Any, *arguments: Any, threads: int = THREADS) -> None:
        """Run a kernel whose blocks take one of these rows at a time."""
        if len(self):
            kernel(self.card.blocks_for(len(self)), threads, 0, *arguments)

    def __len__(self) -> int:
        return self.shape[0]

    def fetched(self) -> Array:
        words = read(self.packed.words, len(self) * self._width, self.packed.first * self._width)
        return words.reshape(len(self), self._width)

    def refill(self, fetched: Array) -> None:
        write(self.packed.words, fetched, self.packed.first * self._width)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        octets = self.fetched().view(np.uint8)
        return np.unpackbits(octets, axis=1, count=self.shape[1], bitorder="little").view(np.int8)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            first, end, _ = index.indices(len(self))
            within = self._loan, self.packed.first + first
            return CardRows(self.card, max(end - first, 0), self.shape[1], within)
        numbers = np.arange(len(self))[index]
        if isinstance(index, Integral):
            return np.asarray(self[numbers : numbers + 1])[0]
        return self.taken(numbers)

    def __setitem__(self, index: Any, states: Any) -> None:
        targets = np.atleast_1d(np.arange(len(self))[index])
        rows = states[None] if isinstance(index, Integral) else states
        CardRows.of(self.card, rows, self.shape[1]).copy_to(self, np.arange(len(targets)), targets)

    def copy_to(self, other: "CardRows", sources: Array, targets: Array, mirrored: Any = 0) -> None:
        """Copy some rows, and mirror those that are marked. No row may be source and target."""
        moves = np.empty((len(sources), 3), np.int32)
        moves[:, 0], moves[:, 1], moves[:, 2] = sources, targets, mirrored
        if count := len(moves):
            given = self.packed, other.packed, self.card.posted(moves), count
            packed.copy_rows(self.card.blocks_for(count), THREADS, 0, *given)

    def taken(self, numbers: Array, mirrored: Any = 0) -> "CardRows":
        rows = CardRows(self.card, len(numbers), self.shape[1])
        self.copy_to(rows, numbers, np.arange(len(numbers)), mirrored)
        return rows

    def copy(self) -> "CardRows":
        return self.taken(np.arange(len(self)))

    def weighed(self, weights: Any) -> Array:
        """Sum weights on the card over each row's set bits. Their rows share these evenly."""
        totals = self.card.posted(np.zeros(len(self), weights.dtype))
        share = len(self) // len(weights)
        self.launch(packed.weigh_bits, self.packed, weights, share, totals, threads=block.WARP)
        return read(totals, len(self))
