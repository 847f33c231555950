"""How kernels are compiled."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from typing import Any, Generic, ParamSpec, TypeVar

from ..arrays import uncollected
from ..signals import postponed_signals
from .cache import KernelFiles
from .internals import VARIANTS, event, new_dispatcher, register
from .timing import off_the_clock

P = ParamSpec("P")
R = TypeVar("R")


class _Listener(event.Listener):  # type: ignore[misc]
    def __init__(self, notify: Callable[[], object]) -> None:
        self._notify = notify

    def on_start(self, _: object) -> None:
        self._notify()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def _compiling() -> Iterator[None]:
    """Compile off the clock, holding Ctrl-C until Numba's next pass: LLVM callbacks lose it."""
    with (
        off_the_clock(),
        uncollected(),
        postponed_signals() as deliver,
        event.install_listener("numba:run_pass", _Listener(deliver)),
    ):
        yield


class Kernel(Generic[P, R]):
    """A function compiled at its first call, cached on disk and run without the GIL."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function, self.__module__ = function, function.__module__

    def __reduce__(self) -> str:
        return self._function.__name__

    @cached_property
    def dispatcher(self) -> Any:
        """Numba's dispatcher, made late so that importing coldspin stays quick."""
        with _compiling():
            return new_dispatcher(self._function, KernelFiles(self._function), _compiling)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.dispatcher(*args, **kwargs)

    def apply(self, *groups: Iterable[Any]) -> R:
        """Call the kernel with the items of these groups as its arguments."""
        call: Callable[..., R] = self
        return call(*chain.from_iterable(groups))

    def on_piece(self, fixed: Iterable[Any], streams: Iterable[Any], piece: Any) -> None:
        """Call a kernel that takes its piece of work whole, as its last argument."""
        self.apply(fixed, streams, [piece])


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper that is compiled into the kernels that call it."""
    register(function)
    return function


def variant_of(helper: Callable[..., Any], kind: type) -> Callable[[Callable[..., Any]], Any]:
    """Mark what an inlined `helper` does when its first argument is a `kind` of named tuple."""
    return partial(VARIANTS.setdefault, (helper, kind))


@contextmanager
def on_first_compilation(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if Numba has to compile anything that is not in its cache."""
    pending = [notify]
    with event.install_listener("numba:compile", _Listener(lambda: pending and pending.pop()())):
        yield
