"""A SAT solver at work on a thread of its own, where it can be stopped at any time."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..arrays import Array
from ..runtime.budget import Budget

WAIT_SECONDS = 0.01
_STOP_SECONDS = 0.05


class _Stopped(Exception):
    pass


class Attempt(threading.Thread):
    """A search that adds ever better states to `found`. If it ends by itself, none is better."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._lock, self._is_stopped = threading.Lock(), False
        self._oracle: Any = None
        self.found = list[Array]()
        self.is_proven = False

    def search(self) -> None:
        """Put each question to the solver through `ask`."""
        raise NotImplementedError

    def run(self) -> None:
        with suppress(_Stopped):
            self.search()

    def ask(self, oracle: Any, assumptions: list[int]) -> bool | None:
        """An interrupted call would be taken for a refusal, so that raises an exception."""
        with self._lock:
            self._oracle = None if self._is_stopped else oracle
        answer = self._oracle and oracle.solve_limited(assumptions, expect_interrupt=True)
        with self._lock:
            self._oracle = None
        if self._is_stopped:
            raise _Stopped
        return answer

    def watched(self, budget: Budget, end: float) -> Iterator[tuple[list[Array], bool]]:
        """Work until a mark. Yield the new states every moment, and whether the last is proven."""
        self.start()
        try:
            is_alive = True
            while is_alive and (left := end - budget.spent) > 0:
                self.join(min(WAIT_SECONDS, left))
                is_alive = self.is_alive()
                new = [self.found.pop(0) for _ in range(len(self.found))]
                yield new, self.is_proven and not is_alive
        finally:
            with self._lock:
                self._is_stopped = True
                if self._oracle is not None:
                    self._oracle.interrupt()
            self.join(_STOP_SECONDS)
