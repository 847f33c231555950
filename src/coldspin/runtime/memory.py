"""The arrays, numbers and random generators that a search changes, as plain data and back.

It walks the attributes of coldspin's objects, so a new kind of replica needs no code for it. An
object may name `constants` that need no keeping. Restoring only fills objects that the search has
built again, and makes none but arrays and sequences.
"""

import copy
import math
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array, aligned_copy
from ..schedule import Schedule
from .budget import Budget
from .identity import instance_digest
from .oracle import Oracle
from .workers import Workers

_PLAIN = type(None), bool, int, float, str
_UNCHANGED = {"unchanged": True}


class Lost(Exception):
    """This search does not lead to the bookmark, as when it has another population."""


def captured(value: Any) -> tuple[Any, list[Array]]:
    """A tree that is fit for JSON, and copies of the arrays to which it refers."""
    walk = _Capture()
    return walk.node(value), walk.arrays


def restore(value: Any, tree: Any, arrays: list[Array]) -> Any:
    """The value as it was captured. Objects, lists and arrays that fit are changed in place."""
    walk = _Restoration(arrays)
    try:
        value = walk.value(value, tree)
        # Last, since an attribute that is made on demand may draw from one.
        for generator, state in walk.generators:
            generator.bit_generator.state = state
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise Lost from error
    return value


def _fields(value: Any) -> dict[str, Any] | None:
    """The attributes that may change, or None for what is no part of a search's memory."""
    if isinstance(value, dict):
        return value if value and all(isinstance(key, str) for key in value) else None
    ours = any(kind.__module__.startswith("coldspin.") for kind in type(value).__mro__)
    if not ours or isinstance(value, Budget | Workers) or not hasattr(value, "__dict__"):
        return None
    if is_dataclass(value) and value.__dataclass_params__.frozen:  # type: ignore[union-attr]
        kinds = np.random.Generator, Instance, Oracle
        return {name: item for name, item in vars(value).items() if isinstance(item, kinds)}
    return vars(value)


class _Capture:
    def __init__(self) -> None:
        self.arrays: list[Array] = []
        # Each value is held too, or its id could pass to another.
        self._seen: dict[int, tuple[Any, Any]] = {}

    def node(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return {"scalar": value.item(), "dtype": value.dtype.str}
        if isinstance(value, _PLAIN):
            return value
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if isinstance(value, tuple):
            self._pass_over(getattr(value, "constants", None))
            return {"tuple": list(map(self.node, value)), "named": hasattr(value, "_make")}
        self._seen[id(value)] = value, _UNCHANGED
        if isinstance(value, np.ndarray) and value.flags.writeable:
            self._seen[id(value)] = value, self._array(value)
            return self._seen[id(value)][1]
        if isinstance(value, np.random.Generator):
            return {"generator": self.node(value.bit_generator.state)}
        if isinstance(value, Schedule):  # The search sets it again, or has no more use for it.
            return {"schedule": True}
        if isinstance(value, Instance):
            return {"instance": instance_digest(value)}
        if (fields := {} if isinstance(value, list) else _fields(value)) is None:
            return _UNCHANGED
        self._seen[id(value)] = value, {"same as": (number := len(self._seen))}
        if isinstance(value, list):
            return {"number": number, "list": list(map(self.node, value))}
        self._pass_over(getattr(value, "constants", None))
        nodes = {name: self.node(item) for name, item in fields.items()}
        return {"number": number, "type": type(value).__name__, "fields": nodes}

    def _pass_over(self, value: Any) -> None:
        self._seen[id(value)] = value, _UNCHANGED
        for item in value if isinstance(value, tuple | list) else ():
            self._pass_over(item)

    def _array(self, array: Array) -> Any:
        node = {"array": len(self.arrays), "shape": list(array.shape)}
        if array.dtype == object:
            self.arrays.append(np.empty(0))
            return node | {"objects": list(map(self.node, array.ravel()))}
        is_bits = array.dtype == np.int8 and bool(array.view(np.uint8).max(initial=0) <= 1)
        self.arrays.append(np.packbits(array) if is_bits else array.copy())
        return node | {"bits": is_bits}


class _Restoration:
    def __init__(self, arrays: list[Array]) -> None:
        self._arrays, self._filled, self._taken = arrays, dict[int, Array](), set[int]()
        self._made: dict[int, Any] = {}
        self.generators: list[tuple[np.random.Generator, Any]] = []

    def value(self, fresh: Any, node: Any) -> Any:
        if isinstance(node, _PLAIN):
            return node
        if "scalar" in node:
            return np.dtype(node["dtype"]).type(node["scalar"])
        if "array" in node:
            if node["array"] not in self._filled:
                self._filled[node["array"]] = self._array(fresh, node)
            return self._filled[node["array"]]
        if "tuple" in node:
            return (fresh._make if node["named"] else tuple)(self._items(fresh, node["tuple"]))
        if "same as" in node:
            return self._made[node["same as"]]
        if "number" in node:
            # Two attributes may share a value at the start, and have one each later.
            if id(fresh) in self._taken:
                fresh = copy.copy(fresh)
            fresh = self._made[node["number"]] = [] if fresh is None else fresh
            self._taken.add(id(fresh))
        if "list" in node:
            fresh[:] = self._items(fresh, node["list"])
        elif "generator" in node:
            self.generators.append(
                (fresh, self.value(fresh.bit_generator.state, node["generator"]))
            )
        elif "instance" in node:
            if not isinstance(fresh, Instance) or instance_digest(fresh) != node["instance"]:
                raise Lost
        elif "fields" in node:
            self._fill(fresh, node)
        elif fresh is None and "schedule" not in node:
            raise Lost
        return fresh

    def _items(self, fresh: Any, nodes: list[Any]) -> list[Any]:
        olds = [*(fresh or ()), *[None] * len(nodes)]
        return list(map(self.value, olds, nodes))

    def _fill(self, fresh: Any, node: Any) -> None:
        if type(fresh).__name__ != node["type"] or _fields(fresh) is None:
            raise Lost
        fields = fresh if isinstance(fresh, dict) else vars(fresh)
        for name, item in node["fields"].items():
            if name not in fields and isinstance(item, dict):
                getattr(fresh, name, None)  # A cached property.
            fields[name] = self.value(fields.get(name), item)

    def _array(self, fresh: Any, node: Any) -> Array:
        saved, shape = self._arrays[node["array"]], tuple(node["shape"])
        if "objects" in node:
            saved = np.array(self._items((), node["objects"]), object)
        elif node["bits"]:
            saved = np.unpackbits(saved)[: math.prod(shape)].view(np.int8)
        saved = saved.reshape(shape)
        fits = isinstance(fresh, np.ndarray) and (fresh.shape, fresh.dtype) == (shape, saved.dtype)
        if not fits or id(fresh) in self._taken:
            return saved if saved.dtype == object else aligned_copy(saved)
        self._taken.add(id(fresh))
        fresh[...] = saved
        return fresh
