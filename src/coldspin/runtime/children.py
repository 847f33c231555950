"""Starting another Python that can import what this one can."""

import os
import subprocess
import sys
from typing import Any


def start_python(*arguments: Any, **streams: Any) -> "subprocess.Popen[bytes]":
    if getattr(sys, "frozen", False) or not sys.executable:
        raise OSError("A frozen application has no interpreter to start.")
    folders = [entry for entry in sys.path if isinstance(entry, str)]  # Imports skip the rest.
    settings = {"PYTHONPATH": os.pathsep.join(folders), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", *arguments]
    return subprocess.Popen(
        command, stderr=subprocess.DEVNULL, env=os.environ | settings, **streams
    )
