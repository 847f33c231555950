"""Text files, read in bounded pieces, with errors that name the file."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from ..checks import printable
from ..errors import InputError

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

MAX_LINE = 2**20
MAX_WHOLE = 2**28
_CHUNK = 2**18


def error_at(line: int, cause: str) -> InputError:
    return InputError(f"line {line}: {cause}")


class Text:
    """Lines of a file. `line` is the number of the last one read."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.line = 0
        self.characters = 0

    def read_line(self) -> str:
        """The next line, or "" at the end."""
        return self._finish_line("")

    def read_lines(self) -> str:
        """Many whole lines, or "" at the end."""
        return self._finish_line(self._stream.read(_CHUNK))

    def read_all(self) -> str:
        """The rest of the file, for a library that wants it whole."""
        chunks = []
        while chunk := self.read_lines():
            chunks.append(chunk)
            if self.characters > MAX_WHOLE:
                raise InputError(f"it is longer than the limit of {MAX_WHOLE:,} characters.")
        return "".join(chunks)

    def _finish_line(self, start: str) -> str:
        rest = self._stream.readline(MAX_LINE)
        text = start + rest
        if "\0" in text:
            raise error_at(
                self.line + 1 + text.count("\n", 0, text.index("\0")),
                "this is not UTF-8 text. Save it as UTF-8, or if it is compressed, end its name "
                f"in one of {', '.join(COMPRESSIONS)}.",
            )
        self.line += text.count("\n") + (text[-1:] not in ("", "\n"))
        self.characters += len(text)
        if len(rest) == MAX_LINE:
            raise error_at(
                self.line, f"the line is longer than the limit of {MAX_LINE:,} characters."
            )
        return text


@contextmanager
def open_text(path: Path) -> Iterator[Text]:
    """Open a file, and put its name before any complaint about it."""
    name = printable(str(path))
    opener = COMPRESSIONS.get(path.suffix.lower(), open)
    try:
        # Only comments hold other than ASCII, so their encoding does not matter.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
            yield Text(stream)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{name}: cannot be read: {printable(str(cause))}.") from error
