"""The NegativeBinomial family. Its probability p comes with the complement q."""

from __future__ import annotations

import numpy as np

from ..distributions.searched import SearchedCounts
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..special.saddle_point import Estimate, log_beta_kernel
from ..tail_areas.beta import beta_below
from ._large_counts import LargeCounts
from .poisson import draw_poisson


class NegativeBinomial(LargeCounts, SearchedCounts):
    """NegativeBinomial(r, p): the failures before the r-th success."""

    def _saddle_point(self, x: Value, r: Value, p: Value, q: Value) -> Estimate:
        return log_beta_kernel(r, x, p, q, 1 / x)

    def _cdf(self, x: Value) -> Value:
        r, p, q = self._arrays
        return beta_below(r, x + 1, p, q)

    def _sf(self, x: Value) -> Value:
        r, p, q = self._arrays
        return beta_below(x + 1, r, q, p)

    def _mean(self) -> Value:
        r, p, q = self._arrays
        return r * q / p

    def _var(self) -> Value:
        return self._mean() / self._arrays[1]

    def _mode(self) -> Value:
        r, p, q = self._arrays
        return np.floor(np.maximum(r - 1, 0) * q / p)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        r, p, q = self._arrays
        return draw_poisson(rng, rng.standard_gamma(r, shape) * q / p, shape)
