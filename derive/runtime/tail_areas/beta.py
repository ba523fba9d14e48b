"""The Beta distribution's tail areas and quantiles."""

from functools import partial

import numpy as np

from ..special.double_double import Value
from ..special.elementary import from_scipy
from .piecewise import piecewise
from .quantiles import Tails

_betainc, _betaincc = from_scipy("betainc"), from_scipy("betaincc")
_betaincinv, _betainccinv = from_scipy("betaincinv"), from_scipy("betainccinv")
_ndtr, _ndtri = from_scipy("ndtr"), from_scipy("ndtri")
_NEARLY_NORMAL = 1e9  # a beta with both shapes past this is its Cornish-Fisher expansion


def beta_below(a: Value, b: Value, p: Value, q: Value) -> Value:
    """P(Beta(a, b) <= p), given q = 1 - p. The area above p is `beta_below(b, a, q, p)`."""
    normal = np.minimum(a, b) > _NEARLY_NORMAL
    near_one = p > 0.99  # where p has lost digits that q still has
    return piecewise(
        (a, b, p, q),
        lambda a, b, p, q: _betainc(a, b, p),
        (near_one & ~normal, _beta_below_near_one),
        (normal, _normal_beta_below),
    )


def _beta_estimate(a: Value, b: Value, area: Value, upper: bool = False) -> Value:
    def nearly_normal(a: Value, b: Value, area: Value) -> Value:
        return _normal_beta_point(a, b, -_ndtri(area) if upper else _ndtri(area))

    normal = np.minimum(a, b) > _NEARLY_NORMAL
    return piecewise((a, b, area), _betainccinv if upper else _betaincinv, (normal, nearly_normal))


_BETA = Tails(
    lambda a, b, x: beta_below(a, b, x, 1 - x),
    lambda a, b, x: beta_below(b, a, 1 - x, x),
    (0.0, 1.0),
)

# Each takes (*shapes, area), and gives the point with that area below it, or above it if "upper".
beta_quantile = _BETA.inverse(_beta_estimate)
beta_upper_quantile = _BETA.inverse(partial(_beta_estimate, upper=True), upper=True)


def _beta_below_near_one(a: Value, b: Value, p: Value, q: Value) -> Value:
    """SciPy's complement cancels at shapes of one half, so it serves only for a small area."""
    above = _betainc(b, a, q)
    small = above > 0.5, lambda a, b, q, above: _betaincc(b, a, q)
    return piecewise((a, b, q, above), lambda a, b, q, above: 1 - above, small)


def _beta_moments(a: Value, b: Value) -> tuple[Value, Value, Value]:
    """The sd, the skewness and the excess kurtosis of a beta with large shapes."""
    n = a + b
    spread, lean = (a / n) * (b / n), (b - a) / n
    return np.sqrt(spread / (n + 1)), 2 * lean / np.sqrt(spread * n), 6 * (lean**2 / spread - 1) / n


def _normal_beta_below(a: Value, b: Value, p: Value, q: Value) -> Value:
    sd, skew, excess = _beta_moments(a, b)
    u = np.clip(np.where(p < q, p - a / (a + b), b / (a + b) - q) / sd, -50, 50)
    first, second = skew / 6 * (u * u - 1), excess / 24 * u * (u * u - 3)
    return _ndtr(u - first - second + skew**2 / 36 * u * (4 * u * u - 7))


def _normal_beta_point(a: Value, b: Value, z: Value) -> Value:
    sd, skew, excess = _beta_moments(a, b)
    first, second = skew / 6 * (z * z - 1), excess / 24 * z * (z * z - 3)
    u = z + first + second - skew**2 / 36 * z * (2 * z * z - 5)
    return a / (a + b) + sd * u
