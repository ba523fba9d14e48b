"""The InverseWishart family."""

from __future__ import annotations

import numpy as np

from ..distributions.definite import diagonal_products
from ..distributions.marginals import PositiveMarginal
from ..distributions.univariate import Univariate
from ..linalg.batches import Array, Shape
from ..linalg.linear import Definite, inverse
from ._wisharts import WishartBase, draw_wishart
from .inverse_gamma import InverseGamma


class InverseWishart(WishartBase):
    """`_args` are (df, scale)."""

    def _mean(self) -> Array:
        df, scale, d = self._dense()
        return np.where(df > d + 1, scale / (df - d - 1), np.where(np.eye(d), np.inf, np.nan))

    def _var(self) -> Array:
        df, scale, d = self._dense()
        k = df - d
        spread = (k + 1) * scale**2 + (k - 1) * diagonal_products(scale)
        return np.where(k > 3, spread / (k * (k - 1) ** 2 * (k - 3)), np.inf)

    def _mode(self) -> Array:
        df, scale, d = self._dense()
        return scale / (df + d + 1)

    def _marginals(self) -> Univariate:
        df, _, d = self._dense()
        return _InverseGammas((df - d + 1) / 2, self._diagonal() / 2)

    def _draw_value(self, rng: np.random.Generator, shape: Shape) -> Definite:
        df, scale = self._args
        return inverse(draw_wishart(rng, df, inverse(scale), shape))


class _InverseGammas(PositiveMarginal, InverseGamma):
    """`_args` are (shape, scale)."""
