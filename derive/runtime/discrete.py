"""Scalar distributions on whole numbers."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .distribution import Univariate
from .special import Value


class Discrete(Univariate):
    """A distribution on a run of whole numbers."""

    def logpmf(self, x: ArrayLike) -> Value:
        """The log probability of `x`."""
        return self._log_probability(x)

    def pmf(self, x: ArrayLike) -> Value:
        """The probability of `x`."""
        with np.errstate(all="ignore"):
            return np.exp(self.logpmf(x))
