"""The MvStudentT family."""

from __future__ import annotations

import numpy as np

from ..core.evaluation import add_terms
from ..linalg.batches import Array, Shape
from ..linalg.linear import inverse
from ..special.double_double import Value
from ._elliptical import EllipticalStudent
from ._wisharts import chi_square


class MvStudentT(EllipticalStudent):
    """`_args` are (df, loc, scale)."""

    def _cov(self) -> Array:
        df, _, scale = self._args
        exists = (np.asarray(df)[..., None, None] > 2) | np.eye(scale.rows, dtype=bool)
        return np.where(exists, self._inflation()[..., None] * scale.array, np.nan)

    def _far_log_density(self, x: Array) -> Value:
        """The fall from the peak, with the squared distance kept in logs."""
        df, loc, scale = self._args
        half = x / 2 - self._centre() / 2
        size = abs(half).max(-1, keepdims=True)
        white = inverse(scale).whiten((half / size)[..., None])[..., 0]
        log_length = np.log(np.hypot.reduce(abs(white), -1)) + np.log(size[..., 0]) + np.log(2)
        log_ratio = 2 * log_length - np.log(scale.scale) - np.log(df)
        peak = add_terms(self._log_terms, (loc, *self._args))
        return peak - (df + loc.rows) / 2 * np.logaddexp(0, log_ratio)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        df, noise = self._args[0], self._noise(rng, shape)
        stretch = np.sqrt(df) / np.sqrt(chi_square(rng, df, shape))
        return self._centre() + noise[..., 0] * self._each(stretch)
