"""The components of a vector or a matrix, as a batch of scalar distributions.

They serve for areas and quantiles. A density comes only with a family's generated class.
"""

from typing import Any

import numpy as np

from ..special.double_double import Value
from .univariate import Univariate


class Marginal(Univariate):
    """Made from its `_args`, whose last axes are those of the vector or matrix."""

    def __init__(self, *args: Value) -> None:
        self._start({}, args)

    @staticmethod
    def _support(*args: Any) -> tuple[Value, Value]:
        return -np.inf, np.inf

    @staticmethod
    def _log_terms(*args: Any) -> tuple[Value, ...]:
        raise ValueError(
            "an end of this interval lies between components of the mixture, where their tails are "
            "too small for float64 to place it: choose a slightly different confidence"
        )


class PositiveMarginal(Marginal):
    """Components that are above 0."""

    @staticmethod
    def _support(*args: Any) -> tuple[Value, Value]:
        return 0.0, np.inf
