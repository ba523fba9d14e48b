"""The MatrixStudentT family."""

from __future__ import annotations

import numpy as np

from ..linalg.batches import Array, Shape
from ..linalg.linear import inverse
from ._elliptical import EllipticalStudent
from ._wisharts import draw_wishart


class MatrixStudentT(EllipticalStudent):
    """`_args` are (df, loc, rowscale, colscale).

    It is the matrix Normal whose column covariance is InverseWishart(df + cols - 1, colscale).
    """

    _rank = 2

    def _spread(self) -> Array:
        return super()._spread() / self._each(self._args[0])

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        df, loc, _, colscale = self._args
        colcov = inverse(draw_wishart(rng, df + (loc.cols - 1), inverse(colscale), shape))
        return self._centre() + colcov.colour(self._noise(rng, shape).mT).mT
