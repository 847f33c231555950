"""Guards that keep a run's result when a scheduler stops the job or the terminal goes away."""

import errno
import io
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

from ..signals import STOP_SIGNALS

# Shells and schedulers often send several signals, and the first needs time to gather the result.
# One that comes later than this abandons it.
_GATHERING_SECONDS = 30
# A closed pipe, a closed terminal, and a closed pipe as Windows reports it.
_READER_HAS_LEFT = errno.EPIPE, errno.EIO, errno.EINVAL


def stop_on_signals() -> None:
    """Make SIGTERM and SIGHUP act as Ctrl-C."""
    deaf_until = -math.inf

    def stop(*_: object) -> None:
        nonlocal deaf_until
        if time.monotonic() > deaf_until:
            deaf_until = time.monotonic() + _GATHERING_SECONDS
            raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As nohup leaves SIGHUP.
            signal.signal(number, stop)


class _Outlet:
    """A standard stream that discards its text once a write has failed."""

    def __init__(self, stream: Any, essential: bool) -> None:
        self._stream, self._essential = stream, essential

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            # A reader that has left wants no more, but a result lost to a full disk is a failure.
            if self._essential and error.errno not in _READER_HAS_LEFT:
                raise


def survive_lost_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
        sys.stdout = _Outlet(sys.stdout, essential=True)
    # Without a standard error, print() would send messages to standard output.
    sys.stderr = _Outlet(sys.stderr or io.StringIO(), essential=False)
