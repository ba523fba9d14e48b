"""What the Wishart and its inverse share."""

from __future__ import annotations

import sys

import numpy as np

from ..distributions.definite import OverDefinite
from ..linalg.batched import product
from ..linalg.batches import Array, Shape
from ..linalg.linear import Definite, across
from ..linalg.row_factor import from_factor
from ..special.double_double import Value

_MOST_DF = 1e16  # the density keeps 16 - log10(df) / 2 digits, since the factors of x are rounded


class WishartBase(OverDefinite):
    """`_args` are (df, scale)."""

    @property
    def _event_shape(self) -> Shape:
        return (self._args[1].rows,) * 2

    @property
    def _has_marginal(self) -> Array:
        return np.eye(self._args[1].rows, dtype=bool)

    def _masked_terms(self, x: Array) -> Value:
        if np.any(self._args[0] > _MOST_DF):
            raise ValueError(
                f"this {self.family} has over {_MOST_DF:g} degrees of freedom, so it is too narrow "
                "for float64 to give its density: treat the matrix as known, at its mean()"
            )
        return super()._masked_terms(x)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        return self._draw_value(rng, shape).array

    def _draw_value(self, rng: np.random.Generator, shape: Shape) -> Definite:
        """Draws as factors, which stay definite where the dense matrix would round to singular."""
        raise NotImplementedError

    def _diagonal(self) -> Array:
        """The scale's diagonal, as a column."""
        return self._args[1].array.diagonal(0, -2, -1)[..., None]

    def _dense(self) -> tuple[Array, Array, int]:
        df, scale = self._args
        return self._each(df), scale.array, scale.rows


def chi_square(rng: np.random.Generator, df: Value, shape: Shape) -> Array:
    """Draws that can be divided by, even if df is so small that they underflow."""
    return np.maximum(rng.chisquare(df, shape), sys.float_info.min)


def draw_wishart(rng: np.random.Generator, df: Value, scale: Definite, shape: Shape) -> Definite:
    """Bartlett's decomposition, which gives each draw's triangular factor directly."""
    steps = np.arange(scale.rows)
    above = np.triu_indices(scale.rows, 1)
    T = np.zeros((*shape, scale.rows, scale.rows))
    T[..., *above] = rng.standard_normal((*shape, len(above[0])))
    T[..., steps, steps] = np.sqrt(chi_square(rng, across(df) - steps, (*shape, scale.rows)))
    return from_factor(product(T, scale.upper()))
