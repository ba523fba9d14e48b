"""The Uniform family."""

from __future__ import annotations

import numpy as np

from ..distributions.univariate import ScalarDensity
from ..linalg.batches import Shape
from ..special.double_double import Value


class Uniform(ScalarDensity):
    """Uniform(lower, upper). Its mode is taken to be its middle."""

    def _cdf(self, x: Value) -> Value:
        lower, upper = self._arrays
        return (x - lower) / (upper - lower)

    def _sf(self, x: Value) -> Value:
        lower, upper = self._arrays
        return (upper - x) / (upper - lower)

    def _ppf(self, q: Value) -> Value:
        lower, upper = self._arrays
        return lower + q * (upper - lower)

    def _isf(self, q: Value) -> Value:
        lower, upper = self._arrays
        return upper - q * (upper - lower)

    def _mean(self) -> Value:
        lower, upper = self._arrays
        return (lower + upper) / 2

    def _var(self) -> Value:
        lower, upper = self._arrays
        return (upper - lower) ** 2 / 12

    def _mode(self) -> Value:
        return self._mean()

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        return self._ppf(rng.random(shape))
