"""The Geometric family. Its probability p comes with the complement q."""

from __future__ import annotations

import numpy as np

from ..distributions.counts import as_counts
from ..distributions.searched import SearchedCounts
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..special.elementary import log_share


class Geometric(SearchedCounts):
    """Geometric(p): the trials up to and including the first success."""

    def _cdf(self, x: Value) -> Value:
        p, q = self._arrays
        return -np.expm1(x * log_share(q, p))

    def _sf(self, x: Value) -> Value:
        p, q = self._arrays
        return np.exp(x * log_share(q, p))

    def _mean(self) -> Value:
        return 1 / self._arrays[0]

    def _var(self) -> Value:
        p, q = self._arrays
        return q / p / p

    def _mode(self) -> Value:
        return 1.0

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        p, q = self._arrays
        return as_counts(1 + np.floor(rng.standard_exponential(shape) / -log_share(q, p)))
