"""The posterior of a latent with finitely many values."""

from typing import Any

import numpy as np

from ..families.categorical import Categorical
from ..linalg.batches import Array
from ..linalg.matrices import Matrix
from ..special.double_double import Value


class Finite(Categorical):
    """A Categorical over the whole numbers from `first`, given by its log probabilities.

    `logpmf`, `logcdf` and `logsf` keep their digits where a probability rounds to 0.
    """

    family = "Categorical"
    _ranks = (1, 0)

    def __init__(self, logs: Array, first: int = 0) -> None:
        self._logs, self._first = logs, first
        p = Matrix(np.exp(logs)[:, None])
        self._start({"p": p} | ({"first": first} if first else {}), (p,))

    def _support(self, p: Matrix) -> tuple[int, int]:  # type: ignore[override]
        return self._first, self._first + p.rows - 1

    def _log_probability(self, x: Value) -> Value:
        place = self._read("x", x).astype(float) - self._first
        inside = (place >= 0) & (place < len(self._logs)) & (np.floor(place) == place)
        found = self._logs[np.where(inside, place, 0).astype(int)]
        return np.where(inside, found, np.where(np.isnan(place), np.nan, -np.inf))[()]

    def _cdf(self, x: Value) -> Array:
        return super()._cdf(x - self._first)

    def _sf(self, x: Value) -> Array:
        return super()._sf(x - self._first)

    def _log_far_area(self, x: Array, far: Any, upper: bool) -> Array:
        place = (x[far] - self._first).astype(int)
        if upper:
            return np.logaddexp.accumulate(self._logs[::-1])[::-1][place + 1]
        return np.logaddexp.accumulate(self._logs)[place]

    def _ppf(self, q: Value) -> Array:
        return super()._ppf(q) + self._first

    def _isf(self, q: Value) -> Array:
        return super()._isf(q) + self._first

    def _mean(self) -> Array:
        return super()._mean() + self._first

    def _var(self) -> Array:
        return self._p @ (np.arange(len(self._logs)) - super()._mean()) ** 2

    def _mode(self) -> Array:
        return super()._mode() + self._first
