"""Live progress: on standard error, or in a notebook's cell."""

import html
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ..jit.kernel import on_first_compilation

Report = Callable[[float | None, float, str], None]
"""A function of the fraction done (None if unknown), the seconds elapsed and a note."""

_COMPILING = "Compiling kernels for this CPU. This takes some seconds, and later runs reuse them."
# Jupyter drops a kernel's messages if they come too fast.
_CELL_SECONDS = 0.1
_CELL_WIDTH = 20


@contextmanager
def show_progress(title: str) -> Iterator[Report]:
    """Show a bar in a terminal or a notebook. A log gets plain lines, at growing intervals."""
    if _in_notebook():
        cell = _CellReport(title)
        try:
            with on_first_compilation(lambda: cell.show(_COMPILING)):
                yield cell
        finally:
            cell.show()
        return
    if not sys.stderr.isatty():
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


def _in_notebook() -> bool:
    """Look for a live kernel, as importing ipykernel makes none. Spyder's cannot redraw output."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel") and "spyder_kernels" not in sys.modules


def _figures(elapsed: float, note: str) -> str:
    return f"{elapsed:.1f} s  {note}".rstrip()


def _share(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction:4.0%}  "


class _LineReport:
    def __init__(self, title: str) -> None:
        self._title = title
        self._due = 0.0

    def __call__(self, fraction: float | None, elapsed: float, note: str) -> None:
        if elapsed >= self._due or fraction == 1:
            self._due = max(elapsed + 0.5, elapsed * 1.25)
            line = f"{self._title} {_share(fraction)}{_figures(elapsed, note)}"
            print(line, file=sys.stderr, flush=True)


class _CellReport:
    """One output that is redrawn in place. It needs no widgets, and stays in the saved notebook."""

    def __init__(self, title: str) -> None:
        self._title, self._due = title, 0.0
        self._latest: tuple[float | None, float, str] = 0, 0, ""
        self._output: Any = None
        self.show()

    def __call__(self, fraction: float | None, elapsed: float, note: str) -> None:
        self._latest = fraction, elapsed, note
        if elapsed >= self._due:
            self._due = elapsed + _CELL_SECONDS
            self.show()

    def show(self, notice: str = "") -> None:
        fraction, elapsed, note = self._latest
        words = _share(fraction) + _figures(elapsed, notice or note)
        value = "" if fraction is None else f' value="{fraction:.3f}"'
        bar = ("#" * int(_CELL_WIDTH * (fraction or 0))).ljust(_CELL_WIDTH)
        forms = {
            "text/html": f"{self._title} <progress{value}></progress> {html.escape(words)}",
            "text/plain": f"{self._title} [{bar}] {words}",
        }
        if self._output is None:
            self._output = import_module("IPython.display").display(
                forms, raw=True, display_id=True
            )
        else:
            self._output.update(forms, raw=True)
