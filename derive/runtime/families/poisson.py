"""The Poisson family."""

from __future__ import annotations

import numpy as np

from ..distributions.counts import as_counts
from ..distributions.searched import SearchedCounts
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..special.saddle_point import Estimate, log_poisson
from ..tail_areas.gamma import gamma_above, gamma_below
from ._large_counts import LargeCounts

_NEARLY_NORMAL = 1e10  # a Poisson rate past which NumPy's rejection test loses its digits


class Poisson(LargeCounts, SearchedCounts):
    """Poisson(rate)."""

    def _saddle_point(self, x: Value, rate: Value) -> Estimate:
        return log_poisson(x, rate)

    def _cdf(self, x: Value) -> Value:
        return gamma_above(x + 1, self._mean())

    def _sf(self, x: Value) -> Value:
        return gamma_below(x + 1, self._mean())

    def _mean(self) -> Value:
        return self._arrays[0]

    def _var(self) -> Value:
        return self._mean()

    def _mode(self) -> Value:
        return np.floor(self._mean())

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        return draw_poisson(rng, self._mean(), shape)


def draw_poisson(rng: np.random.Generator, rate: Value, shape: Shape) -> Value:
    large = rate > _NEARLY_NORMAL
    if not np.any(large):
        return rng.poisson(rate, shape)
    z = rng.standard_normal(shape)
    skewed = np.rint(np.sqrt(rate) * (np.sqrt(rate) + z) + (z * z - 1) / 6)  # Cornish and Fisher
    return as_counts(np.where(large, skewed, rng.poisson(np.where(large, 0, rate), shape)))
