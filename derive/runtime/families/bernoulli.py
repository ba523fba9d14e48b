"""The Bernoulli family. Its probability p comes with the complement q."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..distributions.univariate import ScalarMass
from ..linalg.batches import Shape
from ..special.double_double import Value


class Bernoulli(ScalarMass):
    """Bernoulli(p)."""

    def _cdf(self, x: Value) -> Value:
        return self._arrays[1]

    def _sf(self, x: Value) -> Value:
        return self._arrays[0]

    def _ppf(self, q: Value) -> Value:
        return 1.0 * (q > self._cdf(0))

    def _isf(self, q: Value) -> Value:
        return 1.0 * (q < self._sf(0))

    def _mean(self) -> Value:
        return self._arrays[0]

    def _var(self) -> Value:
        p, q = self._arrays
        return p * q

    def _mode(self) -> Value:
        return self._mean() >= 0.5

    def _expectation(self, f: Callable[[Any], Value], least: Value = 0.0) -> Value:
        p, q = self._arrays
        return np.where(q > 0, q * f(np.float64(0)), 0) + np.where(p > 0, p * f(np.float64(1)), 0)

    def _mean_of_area(self, other: Any, area: Callable[[Value], Value], shape: Shape) -> Value:
        return self._expectation(area)

    def _hdi(self, outside: np.ndarray) -> tuple[Value, Value]:
        mode, alone = self._mode(), np.minimum(*self._arrays) <= outside
        return np.where(alone, mode, 0), np.where(alone, mode, 1)

    def _log_far_area(self, x: np.ndarray, far: Any, upper: bool) -> Value:
        return np.broadcast_to(np.log(self._arrays[not upper]), x.shape)[far]

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        p, q = self._arrays
        rarer = rng.binomial(1, np.minimum(p, q), shape)
        return np.where(p <= q, rarer, 1 - rarer)
