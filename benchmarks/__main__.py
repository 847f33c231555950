"""Measure tables, and write those that docs/benchmarks.md shows into it."""

import argparse
import os
import platform
import re
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

os.environ["OPENBLAS_NUM_THREADS"] = str(os.cpu_count())
# One worker means one thread for the peers too. OpenMP reads this when they are imported, and so
# would coldspin, which therefore comes first.
import_module("coldspin")
os.environ["OMP_NUM_THREADS"] = "1"

from .instances import Instances  # noqa: E402

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
# A module is imported only when it is needed, so a table needs no peers but its own.
TABLES = {
    "ablation": "ablation.ablation",
    "groups": "search.groups",
    "minute": "search.minute",
    "equal-time": "equal_time.equal_time",
    "twenty-to-one": "equal_time.twenty_to_one",
    "to-target": "equal_time.to_target",
    "meshes": "search.meshes",
    "dense": "search.dense",
    "k2000": "search.k2000",
    "signed-hubs": "search.signed_hubs",
    "million": "search.million",
    "methods": "search.methods",
    "limits": "search.limits",
    "black-box": "search.black_box",
    "costly": "costly.costly",
    "functions": "functions.functions",
    "speed": "annealing.speed",
    "quality": "annealing.quality",
    "one-read": "annealing.one_read",
    "adapter-read": "annealing.adapter_read",
    "threads": "annealing.threads",
    "exhaustive": "overheads.exhaustive",
    "size": "overheads.size",
    "matrix": "overheads.matrix",
    "start-up": "overheads.start_up",
    "mean-field": "methods.mean_field",
    "higher-order": "methods.higher_order",
    "formulas": "methods.formulas",
    "constrained": "constraints.constrained",
    "portfolios": "constraints.portfolios",
    "linear-rows": "families.linear_rows",
    "linear-rows-tuned": "families.linear_rows_tuned",
    "penalties": "families.penalties",
    "partitions": "families.partitions",
    "families": "families.others",
    "colourings": "categories.colourings",
    "likeliest": "categories.likeliest",
    "additions": "additions.additions",
    "general": "general.general",
    "rosters": "modelling.rosters",
    "integers": "modelling.integers",
    "building": "modelling.building",
    "tours": "permutations.tours",
    "long-tours": "permutations.long_tours",
    "routes": "routing.routes",
    "route-variants": "routing.route_variants",
    "schedules": "scheduling.schedules",
    "schedule-variants": "scheduling.schedule_variants",
    "large-tours": "permutations.large_tours",
    "amounts": "amounts.amounts",
    "mixed": "amounts.mixed",
    "risks": "amounts.risks",
    "minizinc": "minizinc.minizinc",
    "assignments": "permutations.assignments",
    "samples": "equilibrium.samples",
    "networks": "equilibrium.networks",
    "inference": "equilibrium.inference",
    "critical": "equilibrium.critical",
    "avx2": "avx2.avx2",
    "lattices": "lattices.lattices",
    "front-ends": "front_ends.front_ends",
    "plain-samplers": "samplers.plain_samplers",
    "errors": "equilibrium.errors",
    "large-z": "equilibrium.large",
    "adapter": "interfaces.adapter",
    "reading": "interfaces.reading",
    "cluster": "runs.cluster",
    "many-workers": "runs.many_workers",
    "checkpoints": "runs.checkpoints",
    "solutions": "runs.solutions",
    "digits": "learning.digits",
    "clusters": "learning.clusters",
    "inverse-ising": "learning.inverse_ising",
    "many-clusters": "learning.many_clusters",
    "potts": "learning.potts",
    "classifying": "tables.classifying",
    "imputing": "tables.imputing",
    "rbm": "learning.rbm",
    "rbm-long": "learning.rbm_long",
    "mnist": "learning.mnist",
}


def _slot(name: str) -> re.Pattern:
    """Match a section's heading and text, and then its table with the line on its machine."""
    return re.compile(
        rf"(^### {name}\n(?:[^|#\n].*\n|\n)*)(?:\|.*\n)+(?:\nMeasured .*\n)?", re.MULTILINE
    )


def _machine() -> str:
    features = get_host_cpu_features()
    vectors = (
        "AVX-512"
        if features.get("avx512f")
        else "AVX2"
        if features.get("avx2")
        else platform.machine()
    )
    return f"Measured on {os.cpu_count()} cores with {os.environ.get('NUMBA_CPU_NAME', vectors)}."


def main() -> None:
    shown = [name for name in TABLES if _slot(name).search(PAGE.read_text())]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of problems; see docs/benchmarks.md")
    parser.add_argument(
        "--only", nargs="+", choices=TABLES, default=shown, help="tables to measure"
    )
    parser.add_argument("--format", help="of the files, where there is no reference.csv")
    parser.add_argument("--write", action="store_true", help="put the tables in the manual too")
    arguments = parser.parse_args()
    instances = Instances(arguments.data, arguments.format)
    packages = "numba", "numpy", "dwave-samplers", "dimod", "openjij", "scikit-learn", "distributed"
    versions = (f"{k} {each.version}" for k in packages for each in distributions(name=k))
    print(f"Python {platform.python_version()}", *versions, sep=", ")
    for name in arguments.only:
        print(f"\n## {name}\n")
        table, (module, function) = "", TABLES[name].split(".")
        for row in getattr(import_module(f"benchmarks.{module}"), function)(instances):
            lines = (
                "| "
                + " | ".join(map(str, row))
                + " |\n"
                + ("|" + " --- |" * len(row) + "\n") * (not table)
            )
            print(lines, end="", flush=True)
            table += lines
        if arguments.write and (slot := _slot(name).search(page := PAGE.read_text())):
            PAGE.write_text(f"{page[: slot.end(1)]}{table}\n{_machine()}\n{page[slot.end() :]}")


if __name__ == "__main__":  # Worker processes import this module too.
    main()
