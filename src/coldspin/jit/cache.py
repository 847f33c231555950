"""Compiled kernels on disk.

Numba's own cache ignores edits to inlined modules, trusts damaged files, skips read-only folders,
and has an index in which concurrent writers can swap entries. Here a file's name says all that its
code depends on, so there is no index, and a checksum binds the content to the name.
"""

import hashlib
import os
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba import config

from .internals import user_cache_folder

PACKAGE = Path(__file__).parents[1]
_HOME = PACKAGE / "jit" / "__pycache__"


def fingerprint(folder: Path, only_kernels: bool = False) -> str:
    """Hash the source in a folder and below it.

    Kernels and all that they inline lie in `jit/`, or in a module or a folder named `kernels`.
    """
    paths = sorted(folder.rglob("*.py"))
    if only_kernels:
        names, depth = {"jit", "kernels", "kernels.py"}, len(folder.parts)
        paths = [path for path in paths if names.intersection(path.parts[depth:])]
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, paths))).hexdigest()


_VERSIONS = numba.__version__, llvmlite.__version__, sys.version_info[:2]
_BUILD = fingerprint(PACKAGE, only_kernels=True), *_VERSIONS


def _folders() -> list[Path]:
    """Return the cache folders. All are read, and the first writable one is written."""
    usual = [_HOME, Path(user_cache_folder(), "coldspin")]
    if not config.CACHE_DIR:
        return usual
    chosen = Path(config.CACHE_DIR, "coldspin")
    with suppress(OSError):
        chosen.mkdir(parents=True, exist_ok=True)
        if os.access(chosen, os.W_OK):
            return [chosen]
    return [chosen, *usual]


def writable_folder() -> Path | None:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).hexdigest().encode()


class KernelFiles:
    """The files of one function, of which there is one for each signature and CPU."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._title = function.__name__
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        self._function = function.__module__, function.__code__.co_firstlineno, captured

    def _name(self, signature: Any, cpu: Any) -> str:
        key = _BUILD, self._function, signature, cpu
        return f"{self._title}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.nbc"

    def read(self, signature: Any, cpu: Any) -> Iterator[bytes]:
        """Yield the content of each undamaged copy."""
        name = self._name(signature, cpu)
        for folder in _folders():
            with suppress(OSError):
                checksum, _, payload = (folder / name).read_bytes().partition(b"\n")
                if checksum == _checksum(name, payload):
                    yield payload

    def write(self, signature: Any, cpu: Any, payload: bytes) -> None:
        name = self._name(signature, cpu)
        for folder in _folders():
            draft = folder / f"{name}.{secrets.token_hex(8)}"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_checksum(name, payload) + b"\n" + payload)
                draft.replace(folder / name)
                return
            except OSError:
                with suppress(OSError):
                    draft.unlink()
