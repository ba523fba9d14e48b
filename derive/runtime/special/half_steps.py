"""The ratio of gamma functions half a step apart, which normalises a Student's density."""

import math

import numpy as np

from .double_double import Value
from .elementary import log
from .gammas import LATER_TERMS, SERIES_FROM, eight_factors, log_rising, polynomial

__all__ = ["log_half_step"]

# The coefficients of 1 / a^3, 1 / a^5, ...: Stirling's, each times 2^(1 - 2k) - 2 (DLMF 5.11.8).
_LATER_TERMS = tuple((2 ** (1 - 2 * k) - 2) * c for k, c in enumerate(LATER_TERMS[:6], 2))
_THREE_TERMS_FROM = 64.0
_LOG_TWO = math.log(2)


def log_half_step(a: Value) -> Value:
    """log(Gamma(a + 1/2) / (Gamma(a) sqrt(a))). It tends to 0, and its series needs no log."""
    if type(a) is float and a >= _THREE_TERMS_FROM:
        u = 1.0 / (a * a)
        return ((1 / 192 - u / 640) * u - 1 / 8) / a
    if type(a) is np.ndarray and a.size:
        least = a.min()
        if least >= SERIES_FROM:
            return _series(a)
        if least > 1e-15 and a.max() < 1e15:  # eight steps up, where nothing overflows
            ratio = eight_factors(a) / eight_factors(a + 0.5)
            # A factor of 4 keeps the log's argument from 1, near which it takes twice as long.
            return _series(a + 8.0) + (0.5 * np.log((4.0 + 32.0 / a) * ratio * ratio) - _LOG_TWO)
    return log_rising(a, 0.5) - log(a) / 2


def _series(a: Value) -> Value:
    inverse = 1.0 / a
    return (polynomial(inverse * inverse, _LATER_TERMS) - 1 / 8) * inverse
