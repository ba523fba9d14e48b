"""The Binomial family. Its probability p comes with the complement q."""

from __future__ import annotations

import numpy as np

from ..distributions.searched import SearchedCounts
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..special.saddle_point import Estimate, log_binomial
from ..tail_areas.beta import beta_below
from ._large_counts import LargeTrials


class Binomial(LargeTrials, SearchedCounts):
    """Binomial(trials, p)."""

    def _saddle_point(self, x: Value, trials: Value, p: Value, q: Value) -> Estimate:
        return log_binomial(x, trials, p, q)

    def _cdf(self, x: Value) -> Value:
        trials, p, q = self._arrays
        return beta_below(trials - x, x + 1, q, p)

    def _sf(self, x: Value) -> Value:
        trials, p, q = self._arrays
        return beta_below(x + 1, trials - x, p, q)

    def _mean(self) -> Value:
        trials, p, _ = self._arrays
        return trials * p

    def _var(self) -> Value:
        trials, p, q = self._arrays
        return trials * p * q

    def _mode(self) -> Value:
        trials, p, _ = self._arrays
        return np.minimum(np.floor((trials + 1) * p), trials)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        trials, p, q = self._arrays
        return draw_binomial(rng, trials, p, q, shape)


def draw_binomial(
    rng: np.random.Generator, trials: Value, p: Value, q: Value, shape: Shape
) -> Value:
    trials = np.asarray(trials).astype(np.int64)
    rarer = rng.binomial(trials, np.minimum(p, q), shape)
    return np.where(p <= q, rarer, trials - rarer)
