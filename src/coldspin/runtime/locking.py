"""Keeping a second run off a checkpoint, where it would overwrite the first one's progress."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..checks import printable
from ..errors import InputError
from ..files import check_writable


@contextmanager
def held(path: Path | None) -> Iterator[None]:
    """Lock a file beside `path`. The system frees the lock if the process is killed."""
    if path is None:
        yield
        return
    from filelock import FileLock, Timeout  # Slow to import, and most runs never need it.

    check_writable(path)
    lock = FileLock(name := Path(f"{os.path.realpath(path)}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        cause = "another run is using it. Wait for that one to end, or use another file."
        raise InputError(printable(f"{path}: {cause}")) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes it only once it is released.
            name.unlink()
        lock.release()
