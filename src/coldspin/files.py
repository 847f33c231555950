"""Writing a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .checks import printable, shown
from .errors import InputError

PathLike = str | os.PathLike[str]


def checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"path must be the name of a file, not {shown(path)}.")
    return Path(path)


@contextmanager
def _draft_beside(path: Path) -> Iterator[tuple[Path, Path]]:
    """An empty file, and the one that it is to replace."""
    try:
        target = Path(os.path.realpath(path))  # A symbolic link stays one.
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError("it is read-only" if target.is_file() else "it is not a plain file")
        # In a folder of its own it can have the real name, which gzip stores in the file.
        with tempfile.TemporaryDirectory(prefix=".coldspin-", dir=target.parent) as folder:
            (draft := Path(folder) / path.name).touch()
            if target.exists():
                shutil.copymode(target, draft)
            yield draft, target
    except OSError as error:
        cause = f"{path}: cannot be written: {error.strerror or error}."
        raise InputError(printable(cause)) from error


def check_writable(path: Path) -> None:
    with _draft_beside(path):
        pass


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft with the same name, which takes the place of `path` if all goes well."""
    with _draft_beside(path) as (draft, target):
        yield draft
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        draft.replace(target)
