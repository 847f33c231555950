"""Sums and other reductions over groups of elements, as pandas' groupby makes them."""

from functools import partialmethod
from typing import Any

import numpy as np

from ..errors import InputError
from ..extras import require
from .axes import Axis, axes_of, matched


class Groups:
    """The result of `expression.groupby`. Each reduction has the groups' sorted keys as labels."""

    def __init__(self, expression: Any, by: Any, level: Any, axis: int) -> None:
        pd, self._expression = require("pandas"), expression
        self._axis = expression.axis_number(axis)
        own, length = expression.axes and expression.axes[self._axis], expression.shape[self._axis]
        numbers = pd.Series(np.arange(length), expression.axis(self._axis).index())

        def aligned(key: Any) -> Any:
            """Match a Series key to the axis by label. One of another length is left to pandas."""
            if not (theirs := axes_of(key)) or len(key) != length:
                return key
            order = matched(own, theirs[0], is_data=True)[0] if own and theirs[0] else None
            return (key if order is None else key.iloc[order]).set_axis(numbers.index)

        if hasattr(by, "columns"):
            by = [by[name] for name in by.columns]
        try:
            keys = list(map(aligned, by)) if isinstance(by, list) else aligned(by)
            groups = numbers.groupby(keys, level=level, observed=False)
            owners, sizes = groups.ngroup().to_numpy(float), groups.size()
        except (KeyError, TypeError, ValueError, AssertionError) as error:
            raise InputError(f"groupby needs a key for each of {length} labels: {error}") from None
        for place in np.flatnonzero(~(owners >= 0))[:1]:
            raise InputError(f"groupby has no key for the label {numbers.index[place]!r}.")
        self._order, self._sizes = np.argsort(owners, kind="stable"), sizes.to_numpy()
        self._labels = Axis.of(sizes.index)

    def _reduced(self, name: str) -> Any:
        """Apply the reduction `name` to each group, taking groups of one size together."""
        whole, sizes = self._expression, self._sizes
        rows, firsts = whole.unlabelled.moveaxis(self._axis, 0), np.cumsum(sizes) - sizes
        parts = [
            getattr(rows[self._order[firsts[sizes == size, None] + np.arange(size)]], name)(axis=1)
            for size in np.unique(sizes)
        ]
        found: Any = np.concatenate([rows[:0], *parts])
        found = found[np.argsort(sizes, kind="stable").argsort()].moveaxis(0, self._axis)
        axes = list(whole.axes or [None] * whole.ndim)
        axes[self._axis] = self._labels
        return found.with_axes(tuple(axes))

    def mean(self) -> Any:
        if not self._sizes.all():
            raise InputError("A group is empty, so it has no mean.")
        return self._reduced("mean")

    sum = partialmethod(_reduced, "sum")
    prod = partialmethod(_reduced, "prod")
    max = partialmethod(_reduced, "max")
    min = partialmethod(_reduced, "min")
