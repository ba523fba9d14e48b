"""Scalar distributions with a density."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .distribution import Univariate
from .special import Value


class Continuous(Univariate):
    """A distribution on an interval."""

    def logpdf(self, x: ArrayLike) -> Value:
        """The log density at `x`."""
        return self._log_probability(x)

    def pdf(self, x: ArrayLike) -> Value:
        """The density at `x`."""
        with np.errstate(all="ignore"):
            return np.exp(self.logpdf(x))


class Kernel(Continuous):
    """A distribution whose `_log_terms` lack the normalising constant."""
