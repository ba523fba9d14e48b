"""Functions that are built from the elementary ones and log-gammas, so as to keep their digits."""

import math

import numpy as np

from .digammas import digamma
from .double_double import DoubleDouble, Value, as_double_double, everywhere, rounded, where
from .elementary import (
    NUMBERS,
    Function,
    from_scipy,
    is_finite,
    log,
    log1p,
    log1p_by_log,
    log_share,
    maximum,
    minimum,
)
from .gammas import log_gamma, log_rising
from .powers import exp, expm1

__all__ = [
    "erf",
    "erfc",
    "log1mexp",
    "log1p_square",
    "log_erfc",
    "log_multigamma",
    "multidigamma",
    "log_multirising",
    "log_sum_exp",
    "power",
    "softplus",
    "xlog1py",
    "xlog_share",
    "xlogy",
    "zeta",
]

erf = from_scipy("erf")
erfc = from_scipy("erfc")
zeta = from_scipy("zeta")
_log_ndtr = from_scipy("log_ndtr")


def power(a: Value, b: Value) -> Value:
    """a^b for any real b."""
    if type(a) in NUMBERS and type(b) in NUMBERS:
        return math.pow(a, b)
    if type(a) is DoubleDouble or type(b) is DoubleDouble:
        plain = power(rounded(a), rounded(b))
        return where((a > 0) & is_finite(b), exp(b * log(abs(as_double_double(a)))), plain)
    return np.power(a, b, dtype=float)


def xlogy(c: Value, u: Value) -> Value:
    """c log(u), and 0 where c is 0."""
    return _times(c, log, u)


def xlog1py(c: Value, u: Value) -> Value:
    """c log(1 + u), and 0 where c is 0."""
    return _times(c, log1p, u)


def xlog_share(c: Value, p: Value, q: Value) -> Value:
    """c log(p), given q = 1 - p, and 0 where c is 0."""
    logs = log_share(p, q)
    return c * (logs if everywhere(logs > -math.inf) else where(c != 0, logs, 0.0))


def log_sum_exp(*logs: Value) -> Value:
    """The log of a sum, from the logs of its terms. Any of them may be -inf."""
    total, *others = logs
    for other in others:
        larger, smaller = maximum(total, other), minimum(total, other)
        total = where(is_finite(larger), larger + log1p(exp(smaller - larger)), larger)
    return total


def log1p_square(z: Value, c: Value = 1) -> Value:
    """log(1 + z^2 / c), even where that overflows."""
    if type(z) is type(c) is float and (number := math.log1p(z * z / c)) < math.inf:
        return number
    if type(z) is np.ndarray and type(c) is float and z.ndim and z.size and 1e-100 < c < 1e100:
        value = z * z  # many points of one distribution, in place
        value *= 1 / c
        if np.log1p(value, out=value).max() < math.inf:
            return value
    value = log1p_by_log(z * z / c) if type(c) is type(z) is np.ndarray else log1p(z * z / c)
    finite = value < math.inf
    if finite is True or everywhere(finite):
        return value
    return where(finite, value, 2 * log(abs(z)) - log(c))


def softplus(u: Value) -> Value:
    """log(1 + e^u)."""
    return maximum(u, 0.0) + log1p(exp(-abs(u)))


def log1mexp(u: Value) -> Value:
    """log(1 - e^u) for u <= 0."""
    return log_share(-expm1(u), exp(u))


def log_erfc(x: Value) -> Value:
    """log(1 - erf(x)), however large x is."""
    return math.log(2) + _log_ndtr(-math.sqrt(2) * x)


def log_multigamma(a: Value, d: int) -> Value:
    """The log of the multivariate gamma function of dimension d."""
    return d * (d - 1) / 4 * math.log(math.pi) + sum(log_gamma(a - j / 2) for j in range(d))


def multidigamma(a: Value, d: int) -> Value:
    """The derivative in a of the log of the d-variate gamma function."""
    return sum(digamma(a - j / 2) for j in range(d))


def log_multirising(a: Value, k: Value, d: int) -> Value:
    """log_multigamma(a + k, d) - log_multigamma(a, d)."""
    return sum(log_rising(a - j / 2, k) for j in range(d))


def _times(c: Value, logarithm: Function, u: Value) -> Value:
    used = c != 0
    if type(c) is DoubleDouble:
        u = as_double_double(u)  # even a plain number's log needs every digit beside such a c
    return c * logarithm(u if everywhere(used) else where(used, u, 1.0))
