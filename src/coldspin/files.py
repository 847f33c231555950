"""Helpers that write a file whole or not at all."""

import os
import secrets
import shutil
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
    """Yield an empty draft file, and the file that it is to replace."""
    try:
        target = Path(os.path.realpath(path))  # A symbolic link stays one.
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError("it is read-only" if target.is_file() else "it is not a plain file")
        # In a folder of its own it can have the real name, which gzip stores in the file.
        # tempfile's folders are owner-only, and on Windows the draft would inherit and keep that.
        (folder := target.parent / f".coldspin-{secrets.token_hex(6)}").mkdir(0o755)
        try:
            (draft := folder / path.name).touch(0o600 if target.exists() else 0o666)
            if target.exists():
                shutil.copymode(target, draft)
            yield draft, target
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        cause = f"{path}: cannot be written: {error.strerror or error}."
        raise InputError(printable(cause)) from error


def check_writable(path: Path) -> None:
    with _draft_beside(path):
        pass


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft with the same name, which takes the place of `path` if all goes well."""
    with _draft_beside(path) as (draft, target):
        yield draft
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        draft.replace(target)
