"""Log-gamma functions, and their differences without the cancellation.

Double-double results keep every digit of Stirling's leading terms, which are what cancels. The
remainder is a float, so the absolute error of a difference is about 1e-14 however large it is.
That of `log_gamma` itself is 1e-20, because a discovered prior multiplies it by the number of rows.
"""

import math
from collections.abc import Callable

import numpy as np

from .double_double import DoubleDouble, Value, as_double_double, everywhere, rounded, where
from .elementary import NUMBERS, by_kind, from_scipy, is_finite, log, log1p, log1p_by_log, minimum

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
SERIES_FROM = 8.0  # Stirling's series is good to 1e-14 from here on
_FLOAT_SERIES_FROM = 1e3  # and from here its float64 sum is good to 1e-20
LATER_TERMS = (  # B(2k) / (2k (2k - 1)) for k from 2 to 15 (DLMF 5.11.1)
    *(-1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400),
    *(43867 / 244188, -174611 / 125400, 77683 / 5796, -236364091 / 1506960, 657931 / 300),
    *(-3392780147 / 93960, 1723168255201 / 2492028),
)
_SUBTRACT_BELOW = 64.0  # log-gammas this small can be subtracted as they are

gamma = from_scipy("gamma")
_gammaln = from_scipy("gammaln")


def _log_gamma_double_double(x: DoubleDouble) -> Value:
    regular = (x.hi > 1e-305) & (x.hi < math.inf)
    if everywhere(x.hi >= _FLOAT_SERIES_FROM):
        stirling = _leading(x) + _series(x.hi)
    else:
        small = x.hi < SERIES_FROM
        stirling = _long_stirling(x + 8.0 * small)
        if not everywhere(x.hi >= SERIES_FROM):
            stirling = stirling - log(where(small, eight_factors(x), DoubleDouble(1.0)))
    return stirling if everywhere(regular) else where(regular, stirling, _gammaln(x))


def _long_stirling(x: DoubleDouble) -> Value:
    """Stirling's series to 1e-20 from 8 on. Only its first term needs to be DoubleDouble."""
    inverse, rest = 1.0 / x.hi, 0.0
    for coefficient in reversed(LATER_TERMS):
        rest = (rest + coefficient) * inverse * inverse
    return _leading(x) + 1.0 / (12.0 * x) + rest * inverse


log_gamma = by_kind(math.lgamma, _gammaln, _log_gamma_double_double)


def log_rising(a: Value, k: Value) -> Value:
    """log Gamma(a + k) - log Gamma(a), for positive a and a + k. It is exactly 0 where k is."""
    if type(a) in NUMBERS and type(k) in NUMBERS:
        if a < _SUBTRACT_BELOW:
            return math.lgamma(a + k) - math.lgamma(a)
        if k >= 0:
            return _large_rise(a, k)
    elif type(a) is not DoubleDouble and type(k) is not DoubleDouble:
        end = a + k
        least, most = np.min(np.asarray(a, float), initial=math.inf), np.max(end, initial=0.0)
        if least > 1e-30 and most < 1e30 and np.min(k, initial=0) >= 0:
            if least >= SERIES_FROM:
                return _leading_rise(a, k) + (_series(end) - _series(a))
            return _shifted_rise(a, k, end)
    return _any_rise(a, k)


def _shifted_rise(a: Value, k: Value, end: Value) -> Value:
    """Step both arguments up by eight, into the series' range: thrice as quick as `gammaln`."""
    start = a + 8.0
    rise = _leading_rise(start, k, log1p_by_log)
    rise += _series(start + k) - _series(start)
    rise -= log(eight_factors(end) / eight_factors(a))
    return rise


def _any_rise(a: Value, k: Value) -> Value:
    """The general case: DoubleDouble numbers, negative steps and extreme arguments."""
    if type(k) is DoubleDouble:
        a = as_double_double(a)
    start, step = minimum(a, a + k), abs(k)
    rise = _leading_rise(start, step)
    rise += stirling_remainder(rounded(start + step)) - stirling_remainder(rounded(start))
    rise = where(k < 0, -rise, rise)
    regular = is_finite(rounded(rise))
    if everywhere(regular):
        return rise
    return where(regular, rise, where(k == 0, 0.0, _gammaln(a + k) - _gammaln(a)))


def eight_factors(x: Value) -> Value:
    """x (x + 1) ... (x + 7), multiplied in pairs from the outside in."""
    pair = x * (x + 7.0)
    return pair * (pair + 6.0) * (pair + 10.0) * (pair + 12.0)


def _leading(x: Value) -> Value:
    return (x - 0.5) * log(x) - x + _LOG_ROOT_TWO_PI


def _leading_rise(a: Value, k: Value, log1p: Callable[[Value], Value] = log1p) -> Value:
    """_leading(a + k) - _leading(a)."""
    return (a - 0.5) * log1p(k / a) + k * (log(a + k) - 1.0)


def _series(x: Value) -> Value:
    """log Gamma(x) - _leading(x) for large x."""
    inverse = 1.0 / x
    total = polynomial(inverse * inverse, LATER_TERMS[:5])
    total += 1 / 12
    total *= inverse
    return total


def polynomial(u: Value, coefficients: tuple[float, ...]) -> Value:
    """c1 u + c2 u^2 + ... by Horner's rule. Arrays are worked on in place."""
    total = u * coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total += coefficient
        total *= u
    return total


def _large_rise(a: float, k: float) -> float:
    """The rise on floats from `_SUBTRACT_BELOW` on, where three terms of the series suffice."""
    end = a + k
    u, v = 1.0 / (end * end), 1.0 / (a * a)
    series = (1 / 12 - (1 / 360 - u / 1260) * u) / end - (1 / 12 - (1 / 360 - v / 1260) * v) / a
    return (a - 0.5) * math.log1p(k / a) + k * (math.log(end) - 1.0) + series


def stirling_remainder(x: Value) -> Value:
    """log Gamma(x) less Stirling's leading terms, for any positive x."""
    if everywhere(x >= _FLOAT_SERIES_FROM):
        inverse = 1.0 / x
        return inverse * (1 / 12 - inverse * inverse * (1 / 360))
    if not np.ndim(x):
        return _series(x) if x >= SERIES_FROM else log_gamma(x) - _leading(x)
    found, small = _series(x), x < SERIES_FROM
    if small.any():
        found[small] = log_gamma(x[small]) - _leading(x[small])
    return found
