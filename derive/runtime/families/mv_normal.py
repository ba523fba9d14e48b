"""The MvNormal family."""

from __future__ import annotations

import numpy as np

from ..linalg.batches import Array, Shape
from ._elliptical import EllipticalNormal


class MvNormal(EllipticalNormal):
    """`_args` are (mean, cov)."""

    def _cov(self) -> Array:
        return self._args[1].array

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        return self._centre() + self._noise(rng, shape)[..., 0]
