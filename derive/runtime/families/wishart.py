"""The Wishart family."""

from __future__ import annotations

import numpy as np

from ..distributions.definite import diagonal_products
from ..distributions.marginals import PositiveMarginal
from ..distributions.univariate import Univariate
from ..linalg.batches import Array, Shape
from ..linalg.linear import Definite
from ._wisharts import WishartBase, draw_wishart
from .gamma import Gamma


class Wishart(WishartBase):
    """`_args` are (df, scale)."""

    def _mean(self) -> Array:
        df, scale, _ = self._dense()
        return df * scale

    def _var(self) -> Array:
        df, scale, _ = self._dense()
        return df * (scale**2 + diagonal_products(scale))

    def _mode(self) -> Array:
        df, scale, d = self._dense()
        return np.where(df >= d + 1, (df - d - 1) * scale, np.nan)

    def _marginals(self) -> Univariate:
        df, _, _ = self._dense()
        return _Gammas(df / 2, 0.5 / self._diagonal())

    def _draw_value(self, rng: np.random.Generator, shape: Shape) -> Definite:
        df, scale = self._args
        return draw_wishart(rng, df, scale, shape)


class _Gammas(PositiveMarginal, Gamma):
    """`_args` are (shape, rate)."""
