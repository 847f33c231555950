"""A file as a stream of words, for formats in which line ends mean nothing."""

import copy
import re
from collections.abc import Container
from contextlib import suppress
from itertools import accumulate, islice, tee

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression.constants import EXACT
from .rounding import is_rounded, refusal
from .text import Text, error_at
from .triplets import NUMBER, SPARE_CHARACTERS, counts, number

_COMMENT = re.compile(r"#.*")
_NO_DECIMAL = re.compile(r"[^-+.0-9eE\s]")
_CHARACTERS_PER_WORD = 128
_MOST_TITLE_LINES = 20


class Words:
    """A reader of words. `what` says what is due, for the error if something else comes."""

    def __init__(self, text: Text) -> None:
        self._chunks, self._first, self._chunk, self._words = text.chunks(), 1, "", list[str]()
        self._values: Array | None = None
        self._has_text = False
        self._at = self._seen = self._characters = 0

    def more(self) -> bool:
        while self._at == len(self._words):
            if self._characters > SPARE_CHARACTERS + _CHARACTERS_PER_WORD * self._seen:
                raise self.error("the file is mostly comments and blanks, and goes on.")
            if (following := next(self._chunks, None)) is None:
                return False
            self._first, self._chunk = following[0], _COMMENT.sub("", following[1])
            self._at, self._words, self._values = 0, self._chunk.split(), None
            self._has_text = bool(_NO_DECIMAL.search(self._chunk))
            self._seen += len(self._words)
            self._characters += len(following[1])
        return True

    def ahead(self) -> list[str]:
        """Return the unread words of this chunk, which is all of them in a small file."""
        return self._words[self._at :]

    def skip_title(self, start: re.Pattern[str]) -> None:
        """Go to the first line that opens with `start`, if one comes soon."""
        if self.more():
            before, lines = 0, filter(None, map(str.split, self._chunk.split("\n")))
            for words in islice(lines, _MOST_TITLE_LINES):
                if start.fullmatch(words[0]):
                    self._at = before
                    return
                before += len(words)

    def set_aside(self, end: re.Pattern[str]) -> "Words":
        """Go on to the next word that `end` matches, and return a reader that is still here."""
        here = copy.copy(self)
        self._chunks, here._chunks = tee(self._chunks)
        while self.more() and not end.match(self._words[self._at]):
            self._at = self._at + 1 if self._has_text else len(self._words)
        return here

    def split_at_colon(self) -> None:
        """Read what follows the colon in the last word next, or pass over a colon that follows."""
        if ":" not in self._words[self._at - 1]:
            if not (self.more() and self._words[self._at].startswith(":")):
                return
            self._at += 1
        if rest := self._words[self._at - 1].partition(":")[2]:
            self._at, self._values = self._at - 1, None
            self._words = [*self._words[: self._at], rest, *self._words[self._at + 1 :]]

    def _as_numbers(self) -> Array:
        """Parse the chunk's words, with NaN for one that is no number."""
        if not self._has_text:
            with suppress(ValueError):
                return np.array(list(map(float, self._words)))
        return np.array([float(w) if NUMBER.fullmatch(w) else np.nan for w in self._words])

    def error(self, cause: str) -> InputError:
        """Return an error at the last word read."""
        return error_at(self._line(), cause)

    def _line(self) -> int:
        ends = accumulate(len(line.split()) for line in self._chunk.split("\n"))
        return self._first + sum(end < self._at for end in ends)

    def _expect(self, what: str) -> None:
        if not self.more():
            raise InputError(f"the file ends before {what}. It may be truncated.")

    def word(self, what: str) -> str:
        self._expect(what)
        self._at += 1
        return self._words[self._at - 1]

    def count(self, what: str) -> int:
        for value in counts([word := self.word(what)]) or ():
            return value
        raise self.error(f"expected {what}, but found {shown(word)}.")

    def numbers(
        self, count: int, what: str, least: float = -1e300, inexact: Container[int] = ()
    ) -> Array:
        """Read `count` numbers, allowing integers to be rounded only at the `inexact` places.

        Memory follows what the file holds, not what it declares.
        """
        parts, total = [np.empty(0)], count
        while count:
            self._expect(f"the end of {what}")
            if self._values is None:
                self._values = self._as_numbers()
            parts.append(part := self._values[self._at : self._at + count])
            if not least <= (low := part.min()) <= (high := part.max()) <= 1e300:
                self._at += int(((part >= least) & (part <= 1e300)).argmin()) + 1
                if not NUMBER.match(word := self._words[self._at - 1]):
                    raise self.error(f"expected a number of {what}, but found {shown(word)}.")
                raise self.error(
                    f"{what} has {number(word, self._line())}, which is below {least}."
                )
            large = np.flatnonzero(np.abs(part) >= EXACT) if max(-low, high) >= EXACT else ()
            for k in map(int, large):
                value = number(self._words[self._at + k], 0)
                if total - count + k not in inexact and is_rounded(value):
                    self._at += k + 1
                    raise refusal(value, self._line(), f"each number of {what}")
            self._at, count = self._at + len(part), count - len(part)
        return np.concatenate(parts)

    def rest_of_line(self) -> str:
        self._at += len(words := self.on_this_line())
        return " ".join(words)

    def on_this_line(self) -> list[str]:
        """Return the remaining words of this line, and leave them to be read."""
        lines = self._chunk.split("\n")[: self._line() - self._first + 1]
        return self._words[self._at : sum(len(each.split()) for each in lines)]

    def check_end(self, last: str) -> None:
        if self.more():
            raise self.error(f"{shown(self.word(''))} follows {last}.")
