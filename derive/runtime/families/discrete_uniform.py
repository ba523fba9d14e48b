"""The DiscreteUniform family."""

from __future__ import annotations

import numpy as np

from ..distributions.counts import Counts, as_counts
from ..linalg.batches import Shape
from ..special.double_double import Value


class DiscreteUniform(Counts):
    """DiscreteUniform(lower, upper), with both included. Its mode is taken to be its median."""

    def _count(self) -> Value:
        lower, upper = self._arrays
        return upper - lower + 1

    def _cdf(self, x: Value) -> Value:
        return (x - self._arrays[0] + 1) / self._count()

    def _sf(self, x: Value) -> Value:
        return (self._arrays[1] - x) / self._count()

    def _ppf(self, q: Value) -> Value:
        """The product is rounded, so the areas themselves decide between two neighbours."""
        x = self._arrays[0] - 1 + np.round(q * self._count())
        return x + (self._cdf(x) < q)

    def _isf(self, q: Value) -> Value:
        x = self._arrays[1] - np.round(q * self._count())
        return x + (self._sf(x) > q)

    def _mean(self) -> Value:
        lower, upper = self._arrays
        return (lower + upper) / 2

    def _var(self) -> Value:
        return (self._count() ** 2 - 1) / 12

    def _mode(self) -> Value:
        return np.floor(self._mean())

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        return as_counts(self._arrays[0] + np.floor(rng.random(shape) * self._count()))
