"""The Bernoulli family. Its probability p comes with the complement q."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..distributions.univariate import ScalarMass
from ..linalg.batches import Shape
from ..special.double_double import Value

_SUBNORMAL = 1e-307


class Bernoulli(ScalarMass):
    """Bernoulli(p)."""

    _log_odds: Value = None

    def with_log_odds(self, log_odds: Value) -> Self:
        """This new distribution, told of the log odds, which keep a probability that underflows."""
        self._log_odds = log_odds
        return self

    def _log_probability(self, x: Any) -> Value:
        logs = super()._log_probability(x)
        if self._log_odds is None or not np.any(np.minimum(*self._arrays) < _SUBNORMAL):
            return logs
        x = self._read("x", x)
        exact = np.select([x == 0, x == 1], [self._log_mass(0), self._log_mass(1)], logs)
        return self._shaped(exact, x.shape)

    def _log_mass(self, value: int) -> Value:
        if self._log_odds is None:
            return np.log(self._arrays[1 - value])
        return -np.logaddexp(0, -self._log_odds if value else self._log_odds)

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
        return np.broadcast_to(self._log_mass(upper), x.shape)[far]

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        p, q = self._arrays
        rarer = rng.binomial(1, np.minimum(p, q), shape)
        return np.where(p <= q, rarer, 1 - rarer)
