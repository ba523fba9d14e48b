"""Normal and Student-t vectors and matrices."""

from __future__ import annotations

import numpy as np

from .distribution import Shape
from .linear import Matrix, inverse, unwrap
from .multivariate import Multivariate
from .stacks import Array
from .wishart_laws import chi_square, draw_wishart


class _Normal(Multivariate):
    """`_args` end with a location and one definite matrix for each of its axes."""

    @property
    def _location(self) -> Matrix:
        return self._args[-1 - self._rank]

    @property
    def _event_shape(self) -> Shape:
        return self._location.array.shape[-2:][: self._rank]

    def _centre(self) -> Array:
        return unwrap(self._location, self._rank)

    def _spread(self) -> Array:
        """The squared scale of each component."""
        diagonals = [S.array.diagonal(0, -2, -1) for S in self._args[-self._rank :]]
        if self._rank == 1:
            return diagonals[0]
        return diagonals[0][..., :, None] * diagonals[1][..., None, :]

    def _mean(self) -> Array:
        return self._centre()

    def _mode(self) -> Array:
        return self._centre()

    def _var(self) -> Array:
        return self._spread()

    def _standard_ppf(self, q: Array) -> Array:
        from scipy.special import ndtri

        return ndtri(q)

    def _interval(self, tail: Array) -> tuple[Array, Array]:
        reach = -self._standard_ppf(tail) * np.sqrt(self._spread())
        return self._centre() - reach, self._centre() + reach

    def _noise(self, rng: np.random.Generator, shape: Shape) -> Array:
        """Independent columns, each with the first definite matrix as its covariance."""
        white = rng.standard_normal(shape + self._location.array.shape[-2:])
        return self._args[-self._rank].colour(white)


class _Student(_Normal):
    """The same, after the degrees of freedom."""

    def _mean(self) -> Array:
        return np.where(self._each(self._args[0]) > 1, self._centre(), np.nan)

    def _var(self) -> Array:
        return self._inflation() * self._spread()

    def _inflation(self) -> Array:
        df = self._each(self._args[0])
        return np.where(df > 2, df / (df - 2), np.where(df > 1, np.inf, np.nan))

    def _standard_ppf(self, q: Array) -> Array:
        from scipy.special import stdtrit

        return np.where(q == 0, -np.inf, stdtrit(self._each(self._args[0]), q))


class MvNormal(_Normal):
    """`_args` are (mean, cov)."""

    def _cov(self) -> Array:
        return self._args[1].array

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        return self._centre() + self._noise(rng, shape)[..., 0]


class MvStudentT(_Student):
    """`_args` are (df, loc, scale)."""

    def _cov(self) -> Array:
        df, _, scale = self._args
        exists = (np.asarray(df)[..., None, None] > 2) | np.eye(scale.rows, dtype=bool)
        return np.where(exists, self._inflation()[..., None] * scale.array, np.nan)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        df, noise = self._args[0], self._noise(rng, shape)
        return self._centre() + noise[..., 0] * self._each(
            np.sqrt(df) / np.sqrt(chi_square(rng, df, shape))
        )


class MatrixNormal(_Normal):
    """`_args` are (mean, rowcov, colcov)."""

    _rank = 2

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        return self._centre() + self._args[2].colour(self._noise(rng, shape).mT).mT


class MatrixStudentT(_Student):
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
