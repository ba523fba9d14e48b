"""The BetaPrime family."""

from __future__ import annotations

import numpy as np

from ..distributions.univariate import ScalarDensity
from ..integrate.interpolation import interpolated_quantile
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..tail_areas.beta import beta_below, beta_quantile, beta_upper_quantile
from ..tail_areas.piecewise import piecewise
from ._odds import draw_odds


@interpolated_quantile
def _odds_below(a: Value, b: Value, area: Value) -> Value:
    """The odds of a quantile p. The lesser of p and 1 - p is solved for, to keep its digits."""
    return piecewise(
        (a, b, area),
        lambda *args: (p := beta_quantile(*args)) / (1 - p),
        (
            area > beta_below(a, b, np.float64(0.5), np.float64(0.5)),
            lambda a, b, area: (1 - (q := beta_upper_quantile(b, a, area))) / q,
        ),
    )


class BetaPrime(ScalarDensity):
    """BetaPrime(a, b, scale): scale times the odds of a Beta(a, b)."""

    def _cdf(self, x: Value) -> Value:
        a, b, scale = self._arrays
        return beta_below(a, b, x / (x + scale), scale / (x + scale))

    def _sf(self, x: Value) -> Value:
        a, b, scale = self._arrays
        return beta_below(b, a, scale / (x + scale), x / (x + scale))

    def _ppf(self, q: Value) -> Value:
        a, b, scale = self._arrays
        return scale * _odds_below(a, b, q)

    def _isf(self, q: Value) -> Value:
        a, b, scale = self._arrays
        return scale / _odds_below(b, a, q)

    def _mean(self) -> Value:
        a, b, scale = self._arrays
        return np.where(b > 1, scale * a / (b - 1), np.inf)

    def _var(self) -> Value:
        a, b, scale = self._arrays
        return np.where(b > 2, (scale / (b - 1)) ** 2 * a * (a + (b - 1)) / (b - 2), np.inf)

    def _mode(self) -> Value:
        a, b, scale = self._arrays
        return scale * np.maximum(a - 1, 0) / (b + 1)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        a, b, scale = self._arrays
        return scale * draw_odds(rng, a, b, shape)
