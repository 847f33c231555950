"""Live progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..kernels.jit import on_first_compilation

Report = Callable[[float | None, float, str], None]
"""Takes the fraction done (None if unknown), the seconds elapsed and a note."""

_COMPILING = "Compiling kernels for this CPU. This takes some seconds, and later runs reuse them."


@contextmanager
def show_progress(title: str) -> Iterator[Report]:
    """A bar in a terminal or a notebook. A log gets plain lines, at growing intervals."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        with on_first_compilation(lambda: print(_COMPILING, file=sys.stderr, flush=True)):
            yield _LineReport(title)
        return

    # Rich is slow to import, and most calls never show a bar.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, redirect_stdout=False, redirect_stderr=False)
    task = bar.add_task("", total=None)

    def report(fraction: float | None, elapsed: float, note: str) -> None:
        total = None if fraction is None else 1
        bar.update(task, total=total, completed=fraction, description=_figures(elapsed, note))

    with bar, on_first_compilation(lambda: console.print(_COMPILING)):
        yield report


def _figures(elapsed: float, note: str) -> str:
    return f"{elapsed:.1f} s  {note}".rstrip()


class _LineReport:
    def __init__(self, title: str) -> None:
        self._title = title
        self._due = 0.0

    def __call__(self, fraction: float | None, elapsed: float, note: str) -> None:
        if elapsed >= self._due or fraction == 1:
            self._due = max(elapsed + 0.5, elapsed * 1.25)
            done = "" if fraction is None else f"{fraction:4.0%}  "
            print(f"{self._title} {done}{_figures(elapsed, note)}", file=sys.stderr, flush=True)
