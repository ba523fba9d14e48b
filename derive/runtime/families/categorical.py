"""The Categorical family."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..distributions.counts import Counts, most_probable
from ..linalg.batches import Array, Shape
from ..linalg.linear import Matrix, across, total
from ..special.double_double import Value
from ._shares import sums_before


class Categorical(Counts):
    """`_args` are (p,). A label is a scalar, so this has the whole scalar interface."""

    _closed = (True, True)

    @staticmethod
    def _support(p: Matrix) -> tuple[int, int]:
        return 0, p.rows - 1

    @cached_property
    def _p(self) -> Array:
        return self._args[0].array[..., 0]

    @cached_property
    def _up_to(self) -> Array:
        return np.minimum(self._p.cumsum(-1), 1)

    @cached_property
    def _beyond(self) -> Array:
        return np.minimum(sums_before(self._p[..., ::-1])[..., ::-1], 1)

    def _masked_terms(self, x: Array) -> Array:
        """The density sums over all the labels; a look-up finds the one term that counts."""
        inside = (x >= 0) & (x < self._p.shape[-1]) & (np.floor(x) == x)
        found = np.log(_look_up(self._p, np.where(inside, x, 0)))
        return np.where(inside, found, np.where(np.isnan(x), np.nan, -np.inf))

    def _cdf(self, x: Value) -> Array:
        return _look_up(self._up_to, x)

    def _sf(self, x: Value) -> Array:
        return _look_up(self._beyond, x)

    def _ppf(self, q: Value) -> Array:
        last = np.count_nonzero(self._beyond, axis=-1)  # in case the sum rounds to less than q
        return np.minimum(_count_below(self._up_to, q), last).astype(float)

    def _isf(self, q: Value) -> Array:
        return _count_below(-self._beyond, -q).astype(float)

    def _mean(self) -> Array:
        return self._p @ np.arange(self._p.shape[-1])

    def _var(self) -> Array:
        return total(self._p * (np.arange(self._p.shape[-1]) - across(self._mean())) ** 2)

    def _mode(self) -> Array:
        return self._p.argmax(-1)

    def _hdi(self, outside: Array) -> tuple[Array, Array]:
        first, last = self._ends
        labels = np.arange(first, last + 1).reshape(-1, *[1] * outside.ndim)
        return most_probable(self, outside, labels)

    def _log_far_area(self, x: Array, far: Any, upper: bool) -> Array:
        return np.log(self.sf(x) if upper else self.cdf(x))[far]

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        return self._ppf(1 - rng.random(shape)).astype(np.int64)


def _look_up(table: Array, labels: Value) -> Array:
    """table[..., label], with the labels broadcast against the batch."""
    return table[*np.indices(table.shape[:-1], sparse=True), np.asarray(labels, dtype=np.intp)]


def _count_below(table: Array, level: Value) -> Any:
    """How many entries of each ascending table are below the level."""
    if table.ndim == 1:
        return table.searchsorted(level)
    return np.count_nonzero(table < across(level), axis=-1)
