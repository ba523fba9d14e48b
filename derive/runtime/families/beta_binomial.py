"""The BetaBinomial family."""

from __future__ import annotations

import numpy as np

from ..distributions.discrete import Discrete
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..special.saddle_point import Estimate, log_beta_ratio
from ._large_counts import LargeTrials
from ._odds import draw_odds
from .binomial import draw_binomial


class BetaBinomial(LargeTrials, Discrete):
    """BetaBinomial(trials, a, b)."""

    def _saddle_point(self, x: Value, trials: Value, a: Value, b: Value) -> Estimate:
        return log_beta_ratio(a, b, x, trials - x, trials / (x * (trials - x)))

    def _mean(self) -> Value:
        trials, a, b = self._arrays
        return trials * a / (a + b)

    def _var(self) -> Value:
        trials, a, b = self._arrays
        return self._mean() * b / (a + b) * (a + b + trials) / (a + b + 1)

    def _mode(self) -> Value:
        trials, a, b = self._arrays
        peak = np.floor((trials + 1) * (a - 1) / ((a - 1) + (b - 1)))
        return np.where((a > 1) & (b > 1), np.minimum(peak, trials), trials * (a > b))

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        trials, a, b = self._arrays
        odds = draw_odds(rng, a, b, shape)
        return draw_binomial(rng, trials, 1 / (1 + 1 / odds), 1 / (1 + odds), shape)
