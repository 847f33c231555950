"""Compiling the last site's kernels on another core, while a first run compiles the others'.

Numba compiles one function at a time in a process. So a child rehearses that site's search, and
leaves the kernels in the cache. If it fails, the run compiles them itself.
"""

import pickle
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...jit.cache import writable_folder
from ...jit.kernel import on_first_compilation
from ...jit.timing import off_the_clock
from ...runtime.children import start_python
from ...runtime.run import Job
from .sites import Site


class Settings:
    # Copying and analysing a larger instance again would take longer than compiling.
    most_terms = 1_000_000
    # A child that needs more seconds than these is stuck.
    patience = 60


class Precompiler:
    def __init__(self, job: Job, sites: list[Site]) -> None:
        self._job, self._sites = job, sites
        self._child: subprocess.Popen[bytes] | None = None
        has_core = job.budget.workers.local.count > 1 and job.budget.time_limit is not None
        self._may_start = has_core and job.instance.model.num_terms <= Settings.most_terms

    @contextmanager
    def entering(self, site: Site) -> Iterator[None]:
        """Start the child if another site has to compile, and wait for it at its own."""
        if site is self._sites[-1]:
            self.wait()
        with on_first_compilation(self._start):
            yield

    def _start(self) -> None:
        may_start, self._may_start, job = self._may_start, False, self._job
        if not may_start or writable_folder() is None:
            return
        names = {entrant.subsolver.name for entrant in self._sites[-1].entrants}
        with suppress(OSError), tempfile.TemporaryFile() as task:
            pickle.dump((job.instance, job.budget.time_limit, names), task)
            task.seek(0)
            module = f"{__package__}.rehearsal"
            self._child = start_python("-m", module, stdin=task, stdout=subprocess.DEVNULL)

    def wait(self) -> None:
        if self._child is not None:
            with off_the_clock(), suppress(subprocess.TimeoutExpired):
                self._child.wait(Settings.patience)
        self.close()

    def close(self) -> None:
        child, self._child, self._may_start = self._child, None, False
        if child is not None:
            child.kill()
            child.wait()
