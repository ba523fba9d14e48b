"""Bessel functions and the zeta function of single numbers, which numba lacks."""

import math

import numpy as np

from ..special.bessels import DEBYE
from .scalars import log_gamma, xlogy

_DEBYE = np.array([np.pad(each, (len(DEBYE[0]) - len(each), 0)) for each in DEBYE])
_FAR = 200.0  # the radius of (v, x) from which Debye's expansion is within 1e-12
_NEGLIGIBLE = 1e-17
# B_2k / (2k)! for k = 1, 2, ..., where the B are Bernoulli's numbers
_BERNOULLI = np.array([1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160])
_SUMMED = 16  # terms of the zeta function, before the rest are integrated


def besseli(v: float, x: float) -> float:
    return np.exp(log_besseli(v, x))


def besselk(v: float, x: float) -> float:
    return np.exp(log_besselk(v, x))


def log_besseli(v: float, x: float) -> float:
    """log I_v(x), by its power series (Abramowitz and Stegun, 9.6.10) unless v or x is large.

    Raises FloatingPointError where the terms have both signs, so that the run moves to NumPy.
    """
    v = abs(v) if v == np.floor(v) else v
    if v < -1 or x < 0:
        raise FloatingPointError("the terms of a Bessel function cancel")
    if not math.hypot(v, x) < _FAR:
        return _debye(abs(v), x, 1.0)
    k, term, total = 0, 1.0, 1.0
    while term > _NEGLIGIBLE * total:
        k += 1
        term *= x * x / (4 * k * (k + v))
        total += term
    return xlogy(v, x / 2) - log_gamma(v + 1) + np.log(total)


def log_besselk(v: float, x: float) -> float:
    """log K_v(x), by the trapezoid rule for half the integral of exp(v t - x cosh t) over all t."""
    v, radius = abs(v), math.hypot(v, x)
    if not x > 0:
        return math.inf if x == 0 else math.nan
    if not radius < _FAR:
        return _debye(v, x, -1.0)
    # At a distance t from the peak, x cosh(peak + t) is (rising e^t + falling e^-t) / 2.
    log_rising = np.log(v + radius)
    log_falling, step, total = 2 * np.log(x) - log_rising, min(0.2, 0.5 / np.sqrt(radius)), 1.0
    for way in step, -step:
        k, term = 0, 1.0
        while term > _NEGLIGIBLE:
            k += 1
            twice_cosh = np.exp(log_rising + k * way) + np.exp(log_falling - k * way)
            term = np.exp(v * k * way + radius - twice_cosh / 2)
            total += term
    return v * (log_rising - np.log(x)) - radius + np.log(total * step / 2)


def _debye(v: float, x: float, sign: float) -> float:
    """The log of I (sign 1) or of K (sign -1), as in `special.bessels`."""
    if x == math.inf:
        return sign * x
    radius, series = math.hypot(v, x), 0.0
    for order in range(len(_DEBYE)):
        polynomial = 0.0
        for power in range(_DEBYE.shape[1]):
            polynomial = polynomial * (v / radius) ** 2 + _DEBYE[order, power]
        series = (series + polynomial) * sign / radius
    leading = radius + v * np.log(x / (v + radius))
    return sign * leading + np.log1p(series) - (np.log(2 * radius) + sign * np.log(np.pi)) / 2


def zeta(s: float, q: float = 1.0) -> float:
    """The sum of (q + k)^-s over k >= 0, by the Euler-Maclaurin formula.

    Raises FloatingPointError where that sum diverges, so that the run moves to NumPy.
    """
    if s < 1 or q <= 0:
        raise FloatingPointError("the series of the zeta function diverges")
    total, end = 0.0, q + _SUMMED + min(s, 100.0) // 1
    for k in range(int(end - q + 0.5) if end < math.inf else 0):
        total += np.float_power(q + k, -s)
    last = np.float_power(end, -s)
    total += last * (np.divide(end, s - 1) + 0.5)
    term = last * s / end
    for k in range(len(_BERNOULLI) if last != 0 else 0):
        total += _BERNOULLI[k] * term
        term *= (s + 2 * k + 1) * (s + 2 * k + 2) / (end * end)
    return total
