"""Modified Bessel functions, and their logs at any order and argument."""

from __future__ import annotations

import math

import numpy as np

from .compound import xlogy
from .double_double import Value, rounded, where
from .elementary import NUMBERS, from_scipy, log, log1p, scipy_special
from .gammas import log_gamma
from .trigonometry import hypot

__all__ = ["besseli", "besselk", "log_besseli", "log_besselk"]

_EXACT_RADIUS = 1000.0  # of (v, x), from which Debye's expansion has every digit
_FAIR_RADIUS = 50.0  # from which it has every digit of a log too large for SciPy's range
_LIMIT = 1e-140  # a smaller x stands for a parameter of 0, whose limit is the leading term

# Debye's u_k(t) / t^k for k = 4, 3, 2, 1, as polynomials in t^2, highest power first
DEBYE = (
    np.array([185910725, -446185740, 349922430, -94121676, 4465125]) / 39813120,
    np.array([-425425, 765765, -369603, 30375]) / 414720,
    np.array([385, -462, 81]) / 1152,
    np.array([-5, 3]) / 24,
)

besseli = from_scipy("iv")
besselk = from_scipy("kv")


def log_besseli(v: Value, x: Value) -> Value:
    """log I_v(x) for x >= 0."""
    with np.errstate(all="ignore"):
        scaled = scipy_special().ive(rounded(v), rounded(x))
        return _log_bessel(v, x, scaled, sign=1)


def log_besselk(v: Value, x: Value) -> Value:
    """log K_v(x) for x >= 0."""
    with np.errstate(all="ignore"):
        scaled = scipy_special().kve(rounded(v), rounded(x))
        return _log_bessel(abs(v), x, scaled, sign=-1)


def _log_bessel(v: Value, x: Value, scaled: Value, sign: int) -> Value:
    """The log of I (sign 1) or K (sign -1), from SciPy's value of it over exp(sign x) if it can."""
    floats = type(v) in NUMBERS and type(x) in NUMBERS
    result = sign * x + np.log(scaled)
    radius = np.hypot(rounded(v), rounded(x))
    lost = ~((scaled > 1e-290) & (scaled < 1e290)) | (rounded(x) < _LIMIT)
    far = (radius >= np.where(lost, _FAIR_RADIUS, _EXACT_RADIUS)) & (x > -2 * v)
    if np.any(lost | far):
        v, x = v + np.float64(0), x + np.float64(0)
        result = where(lost & (radius < _FAIR_RADIUS), _near_zero(v, x, sign), result)
        result = where(far, _debye(abs(v), x, sign), result)
        result = where(x == math.inf, sign * math.inf, result)
    return float(result) if floats else result


def _near_zero(v: Value, x: Value, sign: int) -> Value:
    if sign > 0:
        return xlogy(v, x / 2) - log_gamma(v + 1)
    return where(v == 0, log(-log(x / 2) - np.euler_gamma), log_gamma(v) - v * log(x / 2) - log(2))


def _debye(v: Value, x: Value, sign: int) -> Value:
    """The expansion in 1 / hypot(v, x), which holds whether the order or the argument is large."""
    radius = hypot(v, x)
    r = rounded(radius)
    series = 0.0
    for polynomial in DEBYE:
        series = (series + np.polyval(polynomial, (rounded(v) / r) ** 2)) * sign / r
    leading = radius + v * log(x / (v + radius))
    return sign * leading + log1p(series) - (log(2 * r) + sign * log(math.pi)) / 2
