"""A named distribution between two bounds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .continuous import Kernel
from .distribution import Shape
from .special import Value

_LEAST_AREA = 1e-250
_LEAST_SHARE = 1e-6  # of its tail's area, for an interval's own area to keep ten digits


class Truncated(Kernel):
    """Draws come from the named distribution's quantiles, which is far quicker than quadrature.

    Quadrature keeps remote or narrow intervals, and kernels that only the bounds make proper.
    """

    _named: Callable[..., Any]

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        law, (lower, upper) = self._named(*self._arrays), self._ends
        below, above = law.cdf(lower), law.sf(upper)
        tail = np.where(below > above, law.sf(lower), law.cdf(upper))
        area = tail - np.minimum(below, above)
        if np.all(area > np.maximum(_LEAST_SHARE * tail, _LEAST_AREA)):
            share = np.maximum(rng.random(shape), 2.0**-54)
            left, right = below + share * area, above + (1 - share) * area
            draws = np.where(left < right, law.ppf(left), law.isf(right))
            if np.all((lower <= draws) & (draws <= upper)):
                return draws
        return super()._draw(rng, shape)
