"""Optional dependencies."""

import importlib
from typing import Any

from .errors import MissingExtra

_EXTRAS = {
    "dimod": "dimod",
    "sklearn": "learn",
    "matplotlib": "plot",
    "networkx": "plot",
    "pandas": "pandas",
    "pulp": "pulp",
    "psplib": "psplib",
    "distributed": "dask",
}


def require(module: str) -> Any:
    """Import a module that comes with an extra, or say which extra that is."""
    package = module.partition(".")[0]
    try:
        importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        extra = _EXTRAS[package]
        raise MissingExtra(
            f"This needs {package}, which comes with coldspin's {extra!r} extra. Install "
            f'coldspin[{extra}]; from a checkout, that is pip install ".[{extra}]".',
            name=package,
        ) from None
    return importlib.import_module(module)
