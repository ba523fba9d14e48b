"""The Gamma distribution's tail areas and quantiles."""

import numpy as np

from ..integrate.interpolation import interpolated, interpolated_quantile
from ..special.double_double import DoubleDouble, Value
from ..special.elementary import from_scipy, log1p
from .normal import erfcx
from .piecewise import piecewise
from .quantiles import Tails

_gammainc, _gammaincc = interpolated(from_scipy("gammainc")), interpolated(from_scipy("gammaincc"))
_gammaincinv, _gammainccinv = from_scipy("gammaincinv"), from_scipy("gammainccinv")

# From this shape on, SciPy cuts its series short for points over 4.5 sd below the mean.
_LARGE_SHAPE = 1e5


def gamma_below(shape: Value, x: Value) -> Value:
    """P(Gamma(shape, rate=1) <= x)."""
    far = _far_below(shape, x)
    return piecewise((shape, x), _gammainc, (far, lambda *args: np.exp(_log_far_area(*args))))


def gamma_above(shape: Value, x: Value) -> Value:
    """P(Gamma(shape, rate=1) > x)."""
    far = _far_below(shape, x)
    return piecewise((shape, x), _gammaincc, (far, lambda *args: 1 - np.exp(_log_far_area(*args))))


_GAMMA = Tails(gamma_below, gamma_above, (0.0, np.inf))
gamma_quantile = interpolated_quantile(_GAMMA.inverse(_gammaincinv))
gamma_upper_quantile = interpolated_quantile(_GAMMA.inverse(_gammainccinv, upper=True))


def _far_below(shape: Value, x: Value) -> Value:
    large = shape >= _LARGE_SHAPE
    if not np.count_nonzero(large):
        return False
    return large & (x < shape - 4 * np.sqrt(shape)) & (x > shape / 2)


def _log_far_area(shape: Value, x: Value) -> Value:
    """The log of the lower tail by two terms of Temme's uniform expansion (DLMF 8.12)."""
    offset = (DoubleDouble(x) - shape) / shape
    mu, half_square = offset.hi, (offset - log1p(offset)).hi
    eta = -np.sqrt(2 * half_square)
    series = 1 / mu - 1 / eta + (1 / eta**3 - 1 / mu**3 - 1 / mu**2 - 1 / (12 * mu)) / shape
    exponent = shape * half_square
    return np.log(erfcx(np.sqrt(exponent)) / 2 - series / np.sqrt(2 * np.pi * shape)) - exponent
