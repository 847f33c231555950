"""Clamps on the columns of lists, and states that are made to honour them."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .lists import Lists, Role

_ANY = -1


class _Run(NamedTuple):
    """Items that must follow each other: in a given list or any, and at its start or end or not."""

    items: list[int]
    owner: int
    opens: bool
    closes: bool


class Pins:
    """The columns of some lists that `held` gives a value. It has -1 for the others.

    `source` says where the values came from.
    """

    def __init__(self, lists: Lists, held: Array, source: str) -> None:
        self._lists, self._held, self._source = lists._replace(offset=0), held, source
        n, count = lists.n, lists.count
        owner, position, before, after, included, first, last, length = (
            held[self._lists.of(role)].copy() for role in Role
        )
        items = np.arange(n)
        owner[(included == 0) | (before == items) | (after == items)] = count
        for ends, links in (first, before), (last, after):
            named = np.flatnonzero((ends >= 0) & (ends < n))
            owner[ends[named]], links[ends[named]] = named, n
        self._is_empty = (first == n) | (last == n) | (length == 0)
        self._left_out, is_placed = owner == count, (position >= 0) & (owner < count)
        at = {(owner[i], position[i]): i for i in np.flatnonzero(is_placed).tolist()}
        for item in np.flatnonzero(is_placed).tolist():
            known = at.get((owner[item], position[item] - 1), _ANY) if owner[item] >= 0 else _ANY
            before[item] = max(before[item], known if position[item] else n)
        for links, back in (before, after), (after, before):
            linked = np.flatnonzero((links >= 0) & (links < n))
            back[links[linked]] = linked
        self._runs: list[_Run] = []
        is_named = (owner >= 0) | (before >= 0) | (after >= 0) | (included == 1)
        is_settled = self._left_out.copy(), self._is_empty.copy()
        for head in np.flatnonzero(is_named & ~self._left_out & np.isin(before, (_ANY, n))):
            run = [int(head)]
            while 0 <= after[run[-1]] < n and len(run) <= n:
                run.append(int(after[run[-1]]))
            own, opens = int(owner[run].max()), before[head] == n
            closes = after[run[-1]] == n or (opens and 0 <= own < count and length[own] == len(run))
            self._runs.append(_Run(run, own, opens, closes))
            is_settled[0][run] = opens
            is_settled[1][own : own + 1] |= opens and closes
        # Those with the least choice go first.
        self._runs.sort(key=lambda run: (run.owner < 0, -int(run.opens) - run.closes))
        if ((position >= 0) & ~is_settled[0]).any() or ((length >= 0) & ~is_settled[1]).any():
            raise InputError(
                f"{source} can set a position only with all the items before it, and a length "
                "only with its whole list. State anything else as a constraint."
            )
        self.some_state = self._placed(np.zeros(n, int), items)

    def _holds(self, rows: Array) -> Array:
        return ((rows == self._held) | (self._held < 0)).all(axis=-1)

    def conformed(self, rows: Array) -> Array:
        """Return rows of the lists' columns, changed where they do not have the pinned values."""
        rows, (owner, position) = rows.copy(), map(self._lists.of, (Role.OWNER, Role.POSITION))
        for k in np.flatnonzero(~self._holds(rows)):
            try:
                rows[k] = self._placed(rows[k, owner], rows[k, position])
            except InputError:  # Its choice of lists has left none for some run.
                rows[k] = self.some_state
        return rows

    def _placed(self, owners: Array, positions: Array) -> Array:
        """Move each run to where its first item is, or else to the first list that has room."""
        n, count = self._lists.n, self._lists.count
        owners, keys = owners.astype(np.int64), positions * float(n) + np.arange(n)
        is_sealed, is_free = self._is_empty.copy(), ~self._left_out
        is_used, is_opened, is_closed = np.zeros((3, count), bool)
        for items, owner, opens, closes in self._runs:
            barred = is_sealed | (opens & is_opened) | (closes & is_closed)
            barred |= is_used & opens & closes
            if owner == _ANY:
                is_kept = owners[items[0]] < count and not barred[owners[items[0]]]
                owner = owners[items[0]] if is_kept else int(barred.argmin())
            start = -1 if opens else n * (n + 1) if closes else keys[items[0]]
            owners[items], keys[items] = owner, start + np.arange(len(items)) / len(items)
            is_free[items], owner = False, min(owner, count - 1)
            is_used[owner] = True
            is_opened[owner] |= opens
            is_closed[owner] |= closes
            is_sealed[owner] |= opens and closes
        spare = count if self._lists.optional else is_sealed.argmin()
        owners[is_free & np.append(is_sealed, False)[owners]] = spare
        owners[self._left_out] = count
        (row,) = self._lists.arranged(owners[None], keys[None])
        if not self._holds(row) or (row > self._lists.upper).any():
            raise InputError(f"{self._source} has values for sequences that no lists can have.")
        return row
