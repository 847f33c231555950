"""Constraints that are added a few at a time, at a cost that does not depend on earlier ones."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

from ..expression.variables import named_twice
from .clauses import HardClauses
from .constraints import LinearRows

Part = HardClauses | LinearRows

# Each part costs a sparse product in every check. Beyond this, speed outweighs the given order.
_MOST_PARTS = 64


def count_rows(parts: Sequence[Part]) -> int:
    return parts.num_rows if isinstance(parts, Accumulated) else sum(map(len, parts))


def _kind(part: LinearRows) -> tuple[str, str]:
    return part.vartype, part.rows.values.dtype.kind


class Accumulated(Sequence[Part]):
    """A problem's constraint parts, earlier and added. Alike rows are joined when first read."""

    def __init__(self, earlier: Sequence[Part], added: Sequence[LinearRows]) -> None:
        self.num_rows: int = count_rows(earlier) + count_rows(added)
        # The set of names passes to the newest copy. An older one that needs it makes another.
        names: set[Hashable] | None = getattr(earlier, "__dict__", {}).pop("_names", None)
        self._names = names or {name for part in earlier for name in part.names}
        for name in (name for part in added for name in part.names):
            if name in self._names:
                raise named_twice("constraints", name)
            self._names.add(name)
        chain = earlier._chain if isinstance(earlier, Accumulated) else (None, earlier)
        self._chain: Any = chain, added

    @cached_property
    def _parts(self) -> tuple[Part, ...]:
        chain, backwards = self._chain, list[Part]()
        while chain:
            chain, parts = chain
            backwards += reversed(parts)
        hard = [part for part in reversed(backwards) if isinstance(part, HardClauses)]
        linear = [part for part in reversed(backwards) if isinstance(part, LinearRows)]
        if sum(1 for _ in groupby(linear, _kind)) > _MOST_PARTS:
            linear.sort(key=_kind)
        rows = (LinearRows.joined(list(alike)) for _, alike in groupby(linear, _kind))
        joined: tuple[Part, ...] = (*hard, *rows)
        self._chain = None, joined
        return joined

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, index: Any) -> Any:
        return self._parts[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._parts,)  # Pickle would recurse down the chain.
