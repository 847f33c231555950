"""PSPLIB's projects, with one mode for each job or several, through the psplib package."""

import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import printable
from ..errors import InputError
from ..expression import cumulative, lookup
from ..expression.domains import Kind
from ..expression.variables import labelled
from ..extras import require
from ..problem import Problem
from .text import Text, miscounted


def _parsed(text: Text) -> Any:
    content = text.read_all().upper()
    with tempfile.TemporaryDirectory() as folder:  # The package takes only a path.
        (path := Path(folder) / "project").write_text(content, "ascii", "replace")
        parse = require("psplib").parse_psplib
        try:
            found = parse(path)
        except (ValueError, IndexError) as error:
            cause = printable(str(error)).rstrip(".")
            raise InputError(f"it is not a whole PSPLIB project: {cause}.") from None
    # The package goes by the order of the lines, so a lost one would shift all later jobs.
    declared = re.search(r"^\s*JOBS[^:\n]*:\s*(\d{1,9})", content, re.MULTILINE)
    if declared and int(declared[1]) != len(found.activities):
        raise miscounted(int(declared[1]), "jobs", len(found.activities))
    return found


def read_psplib(text: Text, maximize: bool) -> Problem:
    found = _parsed(text)
    jobs, n = found.activities, len(found.activities)
    counts = np.array([len(job.modes) for job in jobs])
    rows = [[mode.duration, *mode.demands] for job in jobs for mode in job.modes]
    if not (n and counts.all()) or not all(0 <= amount < 2**31 for row in rows for amount in row):
        raise InputError("every job needs a mode, with a duration and demands from 0 to 2^31.")
    pairs = [(k, later) for k, job in enumerate(jobs) for later in job.successors]
    for job, later in (pair for pair in pairs if not 0 <= pair[1] < n):
        raise InputError(f"job {job + 1} has the successor {later + 1}, but there are {n} jobs.")
    table, firsts, numbers = np.array(rows), counts.cumsum() - counts, range(1, n + 1)
    horizon = np.maximum.reduceat(table[:, 0], firsts).sum()
    start = labelled([("start", k) for k in numbers], Kind.INTEGER, 0, horizon)
    amounts: Any = table
    if counts.max() > 1:
        mode = labelled([("mode", k) for k in numbers], Kind.INTEGER, 1, counts)
        amounts = lookup(table, (firsts + mode - 1)[:, None], np.arange(table.shape[1]))
    duration, (early, late) = amounts[:, 0], np.array(pairs, int).reshape(-1, 2).T
    end = start + duration
    limits = [(end[early] <= start[late]).named([("order", a + 1, b + 1) for a, b in pairs])]
    for k, resource in enumerate(found.resources, 1):
        if resource.renewable:
            shared = cumulative(start, duration, amounts[:, k], resource.capacity)
            limits.append(shared.named([("resource", k, job) for job in numbers]))
        else:
            total = (0 * start + amounts[:, k]).sum(keepdims=True)
            limits.append((total <= resource.capacity).named([("resource", k)]))
    return Problem.from_expression(end.max(), maximize).subject_to(*limits)
