"""The Dirichlet family."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.matrix_domains import MatrixDomain
from ..distributions.marginals import Marginal
from ..distributions.multivariate import Multivariate
from ..distributions.univariate import Univariate
from ..linalg.batches import Array, Shape
from ..special.double_double import Value
from ._shares import Shares, draw_shares
from .beta import Beta

_SHARES = MatrixDomain("d", structure="simplex")


class Dirichlet(Shares, Multivariate):
    """`_args` are (alpha,)."""

    _draws_shares = True

    def _contains(self, x: Array) -> Array:
        return _SHARES.contains(x)

    def _mean(self) -> Array:
        return self._shares

    def _dispersion(self) -> Array:
        return 1 / (self._total + 1)

    def _mode(self) -> Array:
        excess = np.where(self._weights >= 1, self._weights - 1, np.nan)
        return excess / excess.sum(-1, keepdims=True)

    def _marginals(self) -> Univariate:
        return Betas(self._weights, self._others)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        return draw_shares(rng, self._weights, shape)


class Betas(Marginal, Beta):
    """`_args` are (a, b)."""

    @staticmethod
    def _support(*args: Any) -> tuple[Value, Value]:
        return 0, 1
