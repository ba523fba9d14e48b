"""The BetaNegativeBinomial family."""

from __future__ import annotations

import numpy as np

from ..distributions.discrete import LongTailedCounts
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..special.saddle_point import Estimate, log_beta_ratio
from ._large_counts import LargeCounts
from ._odds import draw_odds
from .poisson import draw_poisson


class BetaNegativeBinomial(LargeCounts, LongTailedCounts):
    """BetaNegativeBinomial(r, a, b): a NegativeBinomial whose p is Beta(a, b)."""

    def _saddle_point(self, x: Value, r: Value, a: Value, b: Value) -> Estimate:
        return log_beta_ratio(a, b, r, x, 1 / x)

    def _mean(self) -> Value:
        r, a, b = self._arrays
        return np.where(a > 1, r * b / (a - 1), np.inf)

    def _var(self) -> Value:
        r, a, b = self._arrays
        spread = (r + (a - 1)) / (a - 1) * (b + (a - 1)) / (a - 2)
        return np.where(a > 2, self._mean() * spread, np.inf)

    def _mode(self) -> Value:
        r, a, b = self._arrays
        return np.floor(np.maximum(r - 1, 0) * np.maximum(b - 1, 0) / (a + 1))

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        r, a, b = self._arrays
        rate = rng.standard_gamma(r, shape) * draw_odds(rng, b, a, shape)
        return draw_poisson(rng, np.fmax(rate, 0), shape)
