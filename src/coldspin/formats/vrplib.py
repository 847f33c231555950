"""VRPLIB: TSPLIB's layout with demands, a depot and perhaps time windows."""

import math
from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..expression.sequences import MAX_ITEMS
from ..problem import Problem
from .deliveries import Deliveries, euclidean, routing_problem
from .text import Text
from .tsplib import TsplibFile


class _File(TsplibFile):
    choices: ClassVar = TsplibFile.choices | {"TYPE": ("CVRP", "ACVRP", "DCVRP", "VRPTW", "CVRPTW")}
    amounts = "CAPACITY", "VEHICLES", "DISTANCE", "SERVICE_TIME"
    most_cities = MAX_ITEMS + 1

    def readers(self) -> dict[str, Callable[[], Array]]:
        own = {"DEMAND_SECTION": 1, "SERVICE_TIME_SECTION": 1, "TIME_WINDOW_SECTION": 2}
        found = super().readers() | {key: partial(self.numbered, k) for key, k in own.items()}
        del found["FIXED_EDGES_SECTION"]
        return found | {"DEPOT_SECTION": self._depots}

    def _depots(self) -> Array:
        depot = self.city("the depot")
        if self.words.ahead()[:1] == ["-1"]:
            self.words.word("")
        elif "".join(self.words.ahead()[:1]).isdecimal():
            raise self.words.error("a file with several depots is not read. Model it in Python.")
        return np.array([depot])


def read_vrplib(text: Text, maximize: bool, rounding: str | None = None) -> Problem:
    file = _File(text)
    windows, is_flat = file.sections.get("TIME_WINDOW_SECTION"), file.metric == "EUC"
    if rounding is not None and not is_flat:
        raise InputError("rounding applies only to EUC_2D and EUC_3D distances.")
    if "TW" in file.facts.get("TYPE", ""):
        windows = file.section("TIME_WINDOW_SECTION")
    if (demands := file.section("DEMAND_SECTION")[0]).min() < 0:
        raise InputError(f"the demand of node {demands.argmin() + 1} is negative.")
    if (vehicles := float(file.facts.get("VEHICLES", file.n))) < 1 or vehicles % 1:
        raise InputError(f"VEHICLES is {vehicles:g}, but it must be a whole number from 1.")
    rounding = rounding or ("nearest" if windows is None else "tenths")
    service = np.full((1, file.n), float(file.facts.get("SERVICE_TIME", 0)))
    given = Deliveries(
        numbers=range(1, file.n + 1),
        depot=int(file.section("DEPOT_SECTION")[0]),
        distances=euclidean(file.points, rounding) if is_flat else file.distances(),
        demands=demands,
        capacity=float(file.fact("CAPACITY")),
        vehicles=int(vehicles),
        services=file.sections.get("SERVICE_TIME_SECTION", service)[0],
        windows=windows,
        longest=float(file.facts.get("DISTANCE", 0)) or math.inf,
        is_metric=file.metric != "EXPLICIT",
    )
    return routing_problem(given, maximize)
