"""Libraries that are slow to import."""

import importlib
from typing import Any

from ..jit.timing import off_the_clock


def loaded(module: str) -> Any:
    """Import a module. Like compiling a kernel, that does not count against a time limit."""
    with off_the_clock():
        return importlib.import_module(module)
