"""Scalar distributions on whole numbers."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..integrate.summation import WINDOW, RunningSum, add_up
from ..linalg.batches import Shape
from ..special.double_double import Value
from .counts import Counts, as_counts
from .numerical import Numerical

_HEAD = 256  # counts
_LEAST_REST = 1e-3  # a smaller upper tail loses too many digits as 1 less the head
_TIE = 1e-14  # a sum this near to a probability reaches it
_TERMS = 2**19  # listed at a time, over all the distributions of a batch


class Discrete(Numerical, Counts):
    """A distribution on a run of whole numbers, whose hooks sum its mass function."""

    _table_type = RunningSum
    _log_masses = staticmethod(add_up)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        return as_counts(super()._draw(rng, shape))

    @property
    def _chunk(self) -> int:
        lower, upper = self._ends
        return _TERMS // int(min(np.fmax.reduce(upper - lower + 1, None, initial=1), 4 * WINDOW))


class LongTailedCounts(Discrete):
    """Counts from 0 that are known to total 1, so that their first terms answer most questions.

    The full table, which must integrate the tail, is built only for those that they do not.
    """

    @cached_property
    def _head(self) -> np.ndarray:
        return np.minimum(np.cumsum(self.pmf(np.arange(_HEAD))), 1)

    def _cdf(self, x: Value) -> Value:
        if self.batch_shape or np.any(x >= _HEAD):
            return super()._cdf(x)
        return self._head[x.astype(int)]

    def _sf(self, x: Value) -> Value:
        if self.batch_shape or np.any(x >= _HEAD) or np.any(self._cdf(x) > 1 - _LEAST_REST):
            return super()._sf(x)
        return 1 - self._cdf(x)

    def _ppf(self, q: Value) -> Value:
        if self.batch_shape or np.any(q > min(self._head[-1], 1 - _LEAST_REST)):
            return super()._ppf(q)
        return np.searchsorted(self._head, q * (1 - _TIE)).astype(float)

    def _isf(self, q: Value) -> Value:
        if self.batch_shape or np.any(q < max(1 - self._head[-1], _LEAST_REST)) or np.any(q > 0.5):
            return super()._isf(q)
        return self._ppf(1 - q)
