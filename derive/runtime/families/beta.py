"""The Beta family."""

import numpy as np

from ..distributions.univariate import ScalarDensity
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..tail_areas.beta import beta_below, beta_quantile, beta_upper_quantile


class Beta(ScalarDensity):
    """Beta(a, b). With no peak inside, its mode is the end where the density grows faster."""

    _draws_shares = True

    def _cdf(self, x: Value) -> Value:
        a, b = self._arrays
        return beta_below(a, b, x, 1 - x)

    def _sf(self, x: Value) -> Value:
        a, b = self._arrays
        return beta_below(b, a, 1 - x, x)

    def _ppf(self, q: Value) -> Value:
        a, b = self._arrays
        return beta_quantile(a, b, q)

    def _isf(self, q: Value) -> Value:
        a, b = self._arrays
        return beta_upper_quantile(a, b, q)

    def _mean(self) -> Value:
        a, b = self._arrays
        return a / (a + b)

    def _var(self) -> Value:
        a, b = self._arrays
        return a / (a + b) * b / (a + b) / (a + b + 1)

    def _mode(self) -> Value:
        a, b = self._arrays
        end = np.where((a == 1) & (b == 1), 0.5, a > b)
        return np.where((a > 1) & (b > 1), (a - 1) / ((a - 1) + (b - 1)), end)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        a, b = self._arrays
        return rng.beta(a, b, shape)
