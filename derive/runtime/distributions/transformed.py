"""Unnamed densities that are a named one in a monotone function of the variable."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..integrate.coordinates import HUGE
from ..integrate.integrand import Array
from ..integrate.tanh_sinh import tanh_sinh
from ..linalg.batches import Shape
from ..special.double_double import Value
from .continuous import Continuous
from .mapped import Mapped

_ORDINARY = 1e4  # an x this small may have mass beyond it, even where its image leaves the floats
_NEGLIGIBLE = 1e-12  # an area
_NODES = (np.arange(1024) + 0.5) / 256  # of a tanh-sinh rule over the probability in each tail


class Transformed(Mapped, Continuous):
    """Areas, quantiles and draws come from the named distribution; moments are integrated."""

    @cached_property
    def _limits(self) -> list[Value]:
        """The least and greatest x that the named distribution can serve; quadrature does the rest.

        The log of a vague Gamma has much of its mass where the Gamma itself would be 0 in floats.
        """
        low, high = self._base.support()
        first = np.maximum(np.nextafter(low, high), np.maximum(low + 1 / HUGE, -HUGE))
        last = np.minimum(np.nextafter(high, low), HUGE)
        sides = [(first, self._base.cdf), (last, self._base.sf)][:: 1 if self._rising else -1]
        limits = []
        for end, (image, area) in zip(self._ends, sides, strict=True):
            x = self._back(image)
            cut = np.isinf(end) & (np.abs(x) < _ORDINARY)
            if cut.any():  # the area may take a quadrature of its own
                end = np.where(cut & (area(image) > _NEGLIGIBLE), x, end)
            limits.append(end)
        return limits

    def _is_beyond(self, x: Value) -> bool:
        (first, last), x = self._limits, np.clip(x, *self._ends)
        return bool(np.any((x < first) | (x > last)))

    def _cdf(self, x: Value) -> Value:
        area = self._base.cdf if self._rising else self._base.sf
        return super()._cdf(x) if self._is_beyond(x) else area(self._image(x, *self._arrays))

    def _sf(self, x: Value) -> Value:
        area = self._base.sf if self._rising else self._base.cdf
        return super()._sf(x) if self._is_beyond(x) else area(self._image(x, *self._arrays))

    def _ppf(self, q: Value) -> Value:
        x = self._back((self._base.ppf if self._rising else self._base.isf)(q))
        return super()._ppf(q) if self._is_beyond(x) else x

    def _isf(self, q: Value) -> Value:
        x = self._back((self._base.isf if self._rising else self._base.ppf)(q))
        return super()._isf(q) if self._is_beyond(x) else x

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        if any(map(self._is_beyond, self._ends)):
            return super()._draw(rng, shape)
        return self._back(self._base._draw(rng, shape))

    def _expect(self, factor: Any, centre: Value, scale: Value, bounded: Value) -> Array:
        """Between two bounds, mass may crowd nearer to one than floats tell; the image shows it."""
        direct = super()._expect(factor, centre, scale, bounded)
        if not (np.isnan(direct).any() and np.isfinite(np.subtract(*self._ends)).all()):
            return direct
        tail, weights = tanh_sinh(_NODES.reshape(-1, *[1] * len(self.batch_shape)))
        images = self._base.ppf(tail), self._base.isf(tail)
        heights = sum(np.exp(factor(self._back(image), centre, scale)) for image in images)
        return np.where(np.isnan(direct), (weights * heights).sum(0) / weights.sum(0) / 2, direct)
