"""Tail areas of the gamma and beta distributions, of which most other laws are transforms."""

from __future__ import annotations

import numpy as np

from .elementary import from_scipy, log1p
from .wide import Value, Wide

ndtr, ndtri = from_scipy("ndtr"), from_scipy("ndtri")
erfcx = from_scipy("erfcx")
beta_quantile, beta_upper_quantile = from_scipy("betaincinv"), from_scipy("betainccinv")
_betainc, _betaincc = from_scipy("betainc"), from_scipy("betaincc")
_gammainc, _gammaincc = from_scipy("gammainc"), from_scipy("gammaincc")
_gammaincinv, _gammainccinv = from_scipy("gammaincinv"), from_scipy("gammainccinv")

# From this shape on, SciPy cuts its series short for points over 4.5 sd below the mean.
_LARGE_SHAPE = 1e5


def beta_below(a: Value, b: Value, p: Value, q: Value) -> Value:
    """P(Beta(a, b) <= p), given q = 1 - p. The area above p is `beta_below(b, a, q, p)`."""
    exact = p <= 0.99  # nearer to 1, p has lost digits that q still has
    if np.all(exact):
        return _betainc(a, b, p)
    a, b, p, q, exact = np.broadcast_arrays(a, b, p, q, exact)
    area = np.empty(a.shape)
    area[exact] = _betainc(a[exact], b[exact], p[exact])
    area[~exact] = _betaincc(b[~exact], a[~exact], q[~exact])
    return area


def gamma_below(shape: Value, x: Value) -> Value:
    """P(Gamma(shape, rate=1) <= x)."""
    area, far = _gammainc(shape, x), _far_below(shape, x)
    return np.where(far, np.exp(_log_far_area(shape, x)), area) if np.any(far) else area


def gamma_above(shape: Value, x: Value) -> Value:
    """P(Gamma(shape, rate=1) > x)."""
    area, far = _gammaincc(shape, x), _far_below(shape, x)
    return np.where(far, -np.expm1(_log_far_area(shape, x)), area) if np.any(far) else area


def gamma_quantile(shape: Value, area: Value) -> Value:
    """The inverse of `gamma_below`."""
    return _polished(shape, _gammaincinv(shape, area), area)


def gamma_upper_quantile(shape: Value, area: Value) -> Value:
    """The inverse of `gamma_above`."""
    return _polished(shape, _gammainccinv(shape, area), 1 - area)


def draw_odds(rng: np.random.Generator, a: Value, b: Value, size: tuple[int, ...]) -> Value:
    """p / (1 - p) for p ~ Beta(a, b): a ratio of gamma draws, kept from 0 / 0 at small shapes."""
    shrink = rng.standard_exponential(size) / b - rng.standard_exponential(size) / a
    return rng.standard_gamma(a + 1, size) / rng.standard_gamma(b + 1, size) * np.exp(shrink)


def _far_below(shape: Value, x: Value) -> Value:
    large = shape >= _LARGE_SHAPE
    return np.any(large) and large & (x < shape - 4 * np.sqrt(shape)) & (x > shape / 2)


def _log_far_area(shape: Value, x: Value) -> Value:
    """The log of the lower tail by two terms of Temme's uniform expansion (DLMF 8.12)."""
    offset = (Wide(x) - shape) / shape
    mu, half_square = offset.hi, (offset - log1p(offset)).hi
    eta = -np.sqrt(2 * half_square)
    series = 1 / mu - 1 / eta + (1 / eta**3 - 1 / mu**3 - 1 / mu**2 - 1 / (12 * mu)) / shape
    exponent = shape * half_square
    return np.log(erfcx(np.sqrt(exponent)) / 2 - series / np.sqrt(2 * np.pi * shape)) - exponent


def _polished(shape: Value, x: Value, below: Value) -> Value:
    """Newton's method on the log of the lower tail, where SciPy's quantile is only near."""
    far = _far_below(shape, x)
    for _ in range(4 if np.any(far) else 0):
        slope = shape / x - 1 + 1 / (shape - x)
        x = np.where(far, x - (_log_far_area(shape, x) - np.log(below)) / slope, x)
    return x
