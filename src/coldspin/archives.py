"""Stored data: a NumPy archive of plain arrays, one of which holds a header in JSON."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .arrays import Array
from .checks import printable, shown
from .errors import InputError
from .files import replacing

T = TypeVar("T")

# The arrays are stored as they are, but a user may have repacked them.
_MOST_EXPANSION, _SPARE_BYTES = 100, 2**26
_SEAL_BYTES = 8
_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, EOFError, MemoryError, RuntimeError),
    *(OverflowError, zipfile.BadZipFile, zlib.error),
)


def _plain(value: object) -> object:
    if not isinstance(value, np.generic):
        raise InputError(f"The file cannot hold {shown(value)}. Use numbers or strings.")
    return value.item()


def _seal(content: memoryview) -> bytes:
    """Return the checksum for the zip's comment. Zip's own checksums skip names and the index."""
    return b"%08x" % zlib.crc32(content[:-_SEAL_BYTES])


def write_archive(path: Path, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Write an archive whole or not at all. `header` must have the "format" and the "version"."""
    text = np.frombuffer(json.dumps(header, default=_plain).encode(), np.uint8)
    np.savez(stream := io.BytesIO(), header=text, **arrays)
    stream.seek(-2, io.SEEK_END)  # A zip file ends with the length of its comment.
    stream.write(_SEAL_BYTES.to_bytes(2, "little") + bytes(_SEAL_BYTES))
    content = stream.getbuffer()
    content[-_SEAL_BYTES:] = _seal(content)
    with replacing(path) as draft:
        draft.write_bytes(content)


def is_archive(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():  # A pipe would lose what is read from it.
            with path.open("rb") as stream:
                return stream.read(4) == b"PK\3\4"
    return False


def read_archive(
    path: Path,
    kind: str,
    version: int,
    parse: Callable[[Any, dict[str, Array]], T],
    sealed: bool = False,
) -> T:
    """Return what `parse` makes of the header and the arrays. No code in the file is ever run.

    `kind` names the format, of which this release reads up to `version`. A `sealed` file must be
    as it was written, byte for byte.
    """
    try:
        if path.exists() and not path.is_file():
            raise OSError("it is not a plain file")
        with path.open("rb") as stream:
            size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            if size > _SPARE_BYTES + _MOST_EXPANSION * path.stat().st_size:
                raise InputError(f"it would unpack to {size:,} bytes, which no such file does.")
            stream.seek(0)
            content = memoryview(stream.read())
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != kind:
            raise ValueError("its header names another format")
        if header["version"] not in range(1, version + 1):
            raise InputError(
                f"it has format version {shown(header['version'])}, and this coldspin reads up to "
                f"{version}. Upgrade coldspin."
            )
        if sealed and content[-_SEAL_BYTES:] != _seal(content):
            raise ValueError("its checksum is wrong")
        return parse(header, arrays)
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"cannot be read: {error.strerror or error}."
    except _DAMAGE as error:
        cause = f"it is not a {kind}, or it is damaged ({error})."
    raise InputError(printable(f"{path}: {cause}"))
