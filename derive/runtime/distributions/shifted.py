"""Unnamed distributions on whole numbers that are a named one, moved along or reflected."""

from __future__ import annotations

import numpy as np

from ..linalg.batches import Shape
from ..special.double_double import Value
from .counts import as_counts
from .discrete import Discrete
from .mapped import Mapped


class Shifted(Mapped, Discrete):
    """Moments and draws come from the named distribution, and so do areas unless it's reflected."""

    def _cdf(self, x: Value) -> Value:
        image = self._image(x, *self._arrays)
        return self._base.cdf(image) if self._rising else self._base.sf(image - 1)

    def _sf(self, x: Value) -> Value:
        image = self._image(x, *self._arrays)
        return self._base.sf(image) if self._rising else self._base.cdf(image - 1)

    def _ppf(self, q: Value) -> Value:
        return self._back(self._base.ppf(q)) if self._rising else super()._ppf(q)

    def _isf(self, q: Value) -> Value:
        return self._back(self._base.isf(q)) if self._rising else super()._isf(q)

    def _mean(self) -> Value:
        return self._back(self._base.mean())

    def _var(self) -> Value:
        return self._base.var()

    def _mode(self) -> Value:
        return self._back(self._base.mode())

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        shape = np.broadcast_shapes(shape, self.batch_shape)
        return as_counts(self._back(self._base._draw(rng, shape)))
