"""What Normal and Student-t vectors and matrices share."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..distributions.marginals import Marginal
from ..distributions.multivariate import Multivariate
from ..distributions.univariate import Univariate
from ..linalg.batches import Array, Shape, unwrap
from ..linalg.linear import Matrix
from ..special.double_double import Value
from ._elliptical_divergence import cross_entropy
from .normal import Normal
from .student_t import StudentT


class EllipticalNormal(Multivariate):
    """`_args` end with a location and one definite matrix for each of its axes."""

    _is_everywhere = True

    @property
    def _location(self) -> Matrix:
        return self._args[-1 - self._rank]

    @property
    def _event_shape(self) -> Shape:
        return self._location.array.shape[-2:][: self._rank]

    def _centre(self) -> Array:
        return unwrap(self._location, self._rank)

    @property
    def _df(self) -> Array:
        return self._each(np.inf)

    def _kl_numerically(self, other: Any, escapes: Any) -> Value:
        if self._rank > 1 or not hasattr(other, "_df"):
            return super()._kl_numerically(other, escapes)
        return cross_entropy(self, other) - self.entropy()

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

    def _marginals(self) -> Univariate:
        return Normals(self._centre(), np.sqrt(self._spread()))

    def _noise(self, rng: np.random.Generator, shape: Shape) -> Array:
        """Independent columns, each with the first definite matrix as its covariance."""
        white = rng.standard_normal(shape + self._location.array.shape[-2:])
        return self._args[-self._rank].colour(white)


class EllipticalStudent(EllipticalNormal):
    """`_args` begin with the degrees of freedom, and end as a Normal's do."""

    @property
    def _df(self) -> Array:
        return self._each(self._args[0])

    def _mean(self) -> Array:
        return np.where(self._df > 1, self._centre(), np.nan)

    def _var(self) -> Array:
        return self._inflation() * self._spread()

    def _inflation(self) -> Array:
        df = self._df
        return np.where(df > 2, df / (df - 2), np.where(df > 1, np.inf, np.nan))

    def _marginals(self) -> Univariate:
        return Students(self._df, self._centre(), np.sqrt(self._spread()))

    def _masked_terms(self, x: Array) -> Value:
        total = super()._masked_terms(x)
        if np.isfinite(total).all():
            return total
        overflowed = ~np.isfinite(total) & np.isfinite(x).all(self._axes)
        if not overflowed.any():
            return total
        with np.errstate(all="ignore"):
            return unwrap(np.where(overflowed, self._far_log_density(x), total), 0)

    def _far_log_density(self, x: Array) -> Value:
        """The log density where the squared distance from the centre overflows."""
        raise ValueError(
            f"x is too far from the centre of this {self.family} for float64 to hold its squared "
            "distance: rescale the data"
        )


class Normals(Marginal, Normal):
    """`_args` are (mean, sd)."""


class Students(Marginal, StudentT):
    """`_args` are (df, loc, scale)."""
