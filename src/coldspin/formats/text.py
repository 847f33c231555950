"""A file opened for reading, within limits and with errors that name it."""

import bz2
import gzip
import json
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from ..checks import printable
from ..errors import InputError
from .rounding import LargeNumbers

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

MAX_LINE = 2**20
MAX_BYTES = 2**30
_CHUNK, _PEEKED = 2**18, 2**14
# Past this, a file's whole size is measured before any more of it is kept in memory.
_TRUSTED_BYTES, _MOST_EXPECTED = 2**22, 2**26


def opened(path: Path, mode: str, **options: Any) -> Any:
    return COMPRESSIONS.get(path.suffix.lower(), open)(path, mode, **options)


def extension(path: Path) -> str:
    """Return a file's extension, or that of the file inside if it is compressed."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def error_at(line: int, cause: str) -> InputError:
    return InputError(f"line {line}: {cause}")


def miscounted(declared: int, what: str, found: int, detail: str = "") -> InputError:
    hint = " It may be truncated." if found < declared else ""
    return InputError(
        f"the header declares {declared} {what}, but the file has {found}{detail}.{hint}"
    )


def _count(lines: str) -> int:
    return lines.count("\n") + (lines[-1:] not in ("", "\n"))


def check_decoded(text: str, line: int) -> None:
    """Refuse text that was not UTF-8, which matters where it holds labels."""
    if (place := text.find("\ufffd")) >= 0:
        raise error_at(
            line + text.count("\n", 0, place), "this is not UTF-8 text. Save it as UTF-8."
        )


def read_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        raise error_at(error.lineno, f"this is not JSON: {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}.") from None


class Text:
    """A reader of a file's lines. `line` is the number of the last one read."""

    def __init__(self, stream: TextIO, path: Path) -> None:
        self._stream, self._path, self.extension = stream, path, extension(path)
        self.line = 0
        self.characters = 0
        self.large = LargeNumbers()
        self._returned, self._trusted = "", _TRUSTED_BYTES

    def expect(self, size: int) -> None:
        """Trust a modest size that a header announces, to avoid decompressing the file twice."""
        if self.characters <= self._trusted < size <= _MOST_EXPECTED:
            self._trusted = size

    def read_line(self) -> str:
        """Return the next line, or "" at the end."""
        if not self._returned:
            return self._finish_line("")
        line, end, rest = self.read_lines().partition("\n")
        self.unread(rest)
        return line + end

    def read_lines(self) -> str:
        """Return many whole lines, or "" at the end."""
        lines, self._returned = self._returned, ""
        self.line += _count(lines)
        return lines or self._finish_line(self._stream.read(_CHUNK))

    def unread(self, lines: str) -> None:
        self._returned, self.line = lines + self._returned, self.line - _count(lines)

    def peek(self) -> str:
        """Return the next few thousand characters, and leave them to be read."""
        self.unread(lines := self.read_lines())
        return lines[:_PEEKED]

    def chunks(self) -> Iterator[tuple[int, str]]:
        """Yield many whole lines at a time, with the number of the first."""
        while True:
            first = self.line + 1
            if not (chunk := self.read_lines()):
                return
            yield first, chunk

    def lines(self) -> Iterator[tuple[int, str]]:
        for first, chunk in self.chunks():
            yield from enumerate(chunk.removesuffix("\n").split("\n"), first)

    def read_all(self) -> str:
        return "".join(iter(self.read_lines, ""))

    def read_long_lines(self) -> str:
        """Read the whole of a file whose format puts a sum of any length on one line."""
        chunks = []
        while chunk := self._stream.read(_CHUNK):
            chunks.append(self._checked(chunk))
            self.line += chunk.count("\n")
        return "".join(chunks)

    def read_bytes(self) -> bytes:
        """Read the whole of a file that is not text."""
        chunks = []
        while chunk := self._stream.buffer.read(_CHUNK):
            chunks.append(chunk)
            self._grow(len(chunk))
        return b"".join(chunks)

    def _grow(self, count: int) -> None:
        before = self.characters
        size = self.characters = before + count
        if before <= self._trusted < size and self._path.is_file():
            with opened(self._path, "rb") as whole:
                whole.seek(MAX_BYTES)
                size += len(whole.read(1)) * MAX_BYTES
        if size > MAX_BYTES:
            raise InputError(f"it holds more than the limit of {MAX_BYTES:,} bytes.")

    def _checked(self, text: str) -> str:
        if "\0" in text:
            raise error_at(
                self.line + 1 + text.count("\n", 0, text.index("\0")),
                "this is not UTF-8 text. Save it as UTF-8, or if it is compressed, end its name "
                f"in one of {', '.join(COMPRESSIONS)}.",
            )
        self._grow(len(text))
        return text

    def _finish_line(self, start: str) -> str:
        rest = self._stream.readline(MAX_LINE)
        text = self._checked(start + rest)
        self.line += _count(text)
        if len(rest) == MAX_LINE:
            raise error_at(
                self.line, f"the line is longer than the limit of {MAX_LINE:,} characters."
            )
        return text


@contextmanager
def open_text(path: Path) -> Iterator[Text]:
    """Open a file, and put its name before any complaint about it."""
    name = printable(str(path))
    try:
        # The encoding of comments does not matter. Readers check their labels.
        with opened(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
            yield Text(stream, path)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{name}: cannot be read: {printable(str(cause))}.") from error
