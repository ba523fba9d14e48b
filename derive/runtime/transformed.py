"""Unnamed distributions that are a named one in a monotone function of the variable."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .continuous import Continuous
from .distribution import Shape, Univariate
from .special import Value


class Transformed(Continuous):
    """Areas, quantiles and draws come from the named distribution; moments are integrated."""

    _rising: ClassVar[bool]
    _image: Callable[..., Value]
    _preimage: Callable[..., Value]
    _named: Callable[..., Any]

    @cached_property
    def _base(self) -> Univariate:
        return self._named(*self._arrays)

    def _cdf(self, x: Value) -> Value:
        return (self._base.cdf if self._rising else self._base.sf)(self._image(x, *self._arrays))

    def _sf(self, x: Value) -> Value:
        return (self._base.sf if self._rising else self._base.cdf)(self._image(x, *self._arrays))

    def _ppf(self, q: Value) -> Value:
        return self._back((self._base.ppf if self._rising else self._base.isf)(q))

    def _isf(self, q: Value) -> Value:
        return self._back((self._base.isf if self._rising else self._base.ppf)(q))

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        return self._back(self._base._draw(rng, shape))

    def _back(self, image: Value) -> Value:
        return self._preimage(np.asarray(image, dtype=float), *self._arrays)
