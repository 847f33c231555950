"""Problems of the MiniZinc Challenge, through MiniZinc itself, beside Gecode."""

import csv
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .instances import Instances

MILLISECONDS = 10_000
SET_ASIDE = (
    "grid-colouring",
    "maximum-dag",
    "open_stacks",
    "spot5",
    "stable-goods",
    "team-assignment",
)


def _run(folder: Path, *arguments) -> tuple[float | None, bool, str]:
    """Return the last objective, whether it is proven, and that solution as data."""
    command = ["minizinc", "--output-mode", "dzn", "--output-objective", *map(str, arguments)]
    environment = os.environ | {"MZN_SOLVER_PATH": str(folder)}
    text = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
    *solutions, end = text.split("----------\n")
    if not solutions:
        return None, False, ""
    found = re.search(r"_objective = (.*);", solutions[-1])
    return int(found[1]), "==========" in end, solutions[-1].replace(found[0], "")


def _row(folder: Path, files: list[Path], sign: int, best: int) -> tuple[list[str], list[bool]]:
    cells, marks, options = [], [], ("-p", 2, "-r", 1, "-t", MILLISECONDS)
    for solver in "coldspin", "gecode":
        value, is_proven, data = _run(folder, "--solver", solver, *options, *files)
        if solver == "coldspin" and value is not None:
            (answer := folder / "answer.dzn").write_text(data)
            checked = _run(folder, "--solver", "gecode", "-G", "std", *files, answer)[0]
            assert checked == value, f"Gecode makes {checked} of the answer {value} to {files}"
        is_best = value is not None and sign * value <= sign * best
        shown = "none" if value is None else f"**{value}**" if is_best else str(value)
        cells.append(shown + ", proven" * is_proven)
        marks += [value is not None, is_best]
    return cells, marks


def minizinc(instances: Instances) -> Iterator[tuple]:
    yield "instance", "best known", "coldspin", "Gecode"
    root = instances.folder / "minizinc"
    with (root / "reference.csv").open() as stream, tempfile.TemporaryDirectory() as folder:
        for command in ["compile"], ["minizinc", folder]:
            subprocess.run(
                [sys.executable, "-m", "coldspin", *command], check=True, capture_output=True
            )
        cases = sorted(csv.DictReader(stream), key=lambda case: case["data"])
        for is_aside in False, True:
            totals = []
            for case in (c for c in cases if c["model"].startswith(SET_ASIDE) == is_aside):
                files, sign = (
                    [root / case["model"], root / case["data"]],
                    1 if case["sense"] == "min" else -1,
                )
                cells, marks = _row(Path(folder), files, sign, int(case["reference"]))
                totals.append(marks)
                yield (
                    case["data"].removesuffix(".dzn"),
                    f"{case['sense']} {case['reference']}",
                    *cells,
                )
            sums = list(map(sum, zip(*totals, strict=True)))
            counts = (f"{sums[k]} feasible, {sums[k + 1]} best known" for k in (0, 2))
            yield (
                f"**{'set aside' if is_aside else 'tuned on'}**",
                f"{len(totals)} instances",
                *counts,
            )
