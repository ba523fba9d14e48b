"""The MatrixNormal family."""

from __future__ import annotations

import numpy as np

from ..linalg.batches import Array, Shape
from ._elliptical import EllipticalNormal


class MatrixNormal(EllipticalNormal):
    """`_args` are (mean, rowcov, colcov)."""

    _rank = 2

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        return self._centre() + self._args[2].colour(self._noise(rng, shape).mT).mT
