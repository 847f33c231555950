"""Set covering by row weighting, as in RWLS and NuMVC."""

from typing import Any

import numpy as np

from ...analysis.covering import covering_view
from ...arrays import LANES, Array, aligned_zeros
from ...jit.sets import empty_sets
from ...replicas.compiled import GAP_BYTES
from ...replicas.dispatch import Call
from ...runtime.run import Job
from ..weighted import WeightedSearches, chains_at, count_searches, effort_for
from .kernels import Cover, Covers, search_covers


class CoverSearches(WeightedSearches):
    def __init__(self, job: Job) -> None:
        size = count_searches(job)
        lowered = covering_view(job.instance).whole
        assert lowered is not None
        self._lowered, cover = lowered, _linked(lowered.matrix, lowered.costs)
        n, rows = len(cover.costs), len(cover.row_starts) - 1
        scores, prices, stamps = aligned_zeros((3, size, n + -n % LANES), np.int32)
        covers = Covers(
            np.zeros((size, rows), np.int64),
            np.zeros((size, rows), np.int32),
            np.zeros((size, len(cover.partners) * bool(len(cover.places))), np.int32),
            scores,
            prices.view(np.float32),
            stamps,
            np.zeros((size, n + GAP_BYTES), bool),
            empty_sets(size, n),
            empty_sets(size, rows),
            np.zeros((size, 16), np.int64),
        )
        chains, effort = chains_at(np.zeros((size, n))), effort_for(len(cover.row_columns))
        chains.best_states[:] = 1
        call = Call(search_covers.on_piece, (cover, effort), (chains, covers))
        super().__init__(job, call, effort)
        self._offset = lowered.offset

    def states(self) -> Array:
        states = np.tile(self._lowered.base, (len(self._chains.states), 1))
        states[:, self._lowered.units] ^= super().states()
        return states


def _linked(matrix: Any, costs: Array) -> Cover:
    is_pair = np.diff(matrix.indptr) == 2
    by_row, paired = matrix[np.argsort(~is_pair, kind="stable")], 2 * np.count_nonzero(is_pair)
    by_row.data = np.arange(by_row.nnz)
    by_column, places = by_row.tocsc(), np.empty(by_row.nnz, np.int64)
    places[by_column.data] = np.arange(by_row.nnz)
    lists: Any = (
        *(by_column.indptr, by_column.indices, by_row.indptr, by_row.indices),
        by_column.indptr[:-1] + np.bincount(by_row.indices[:paired], minlength=len(costs)),
        np.append(by_row.indices, 0)[by_column.data ^ 1],
        places[:paired],
    )
    rates = (costs.min() / costs).astype(np.float32)
    return Cover._make([*(part.astype(np.uint32) for part in lists), costs, rates])
