"""Functions of single numbers, under the names that whole-array formulas know them by.

NumPy's functions are used where `math` would raise, so that compiled and plain runs agree.
"""

import math

import numpy as np

log, log1p, exp, expm1, sqrt = np.log, np.log1p, np.exp, np.expm1, np.sqrt
sin, cos, atan2, erf, erfc = np.sin, np.cos, np.arctan2, math.erf, math.erfc
absolute, maximum, minimum, power = np.abs, np.maximum, np.minimum, np.float_power
fmax, fmin, is_nan = np.fmax, np.fmin, math.isnan
zeros, floor, ceiling = np.zeros, np.floor, np.ceil

_MOST_CANCELLED = 1e10  # terms this much larger than their sum leave it six digits


def log_gamma(x: float) -> float:
    return math.lgamma(x) if x > 0 else math.inf


def gamma(x: float) -> float:
    return exp(log_gamma(x))


def log_factorial(k: float) -> float:
    return log_gamma(k + 1.0)


def log_rising(a: float, k: float) -> float:
    """log(gamma(a + k) / gamma(a)), by Stirling's series where the two logs would cancel."""
    if min(a, a + k) < 1e4:
        return log_gamma(a + k) - log_gamma(a)
    return (a - 0.5) * log1p(k / a) + k * (log(a + k) - 1) - k / (12 * a * (a + k))


def log_multigamma(a: float, d: int) -> float:
    total = d * (d - 1) / 4 * math.log(math.pi)
    for j in range(d):
        total += log_gamma(a - j / 2)
    return total


def where(condition: float, chosen: float, otherwise: float) -> float:
    return chosen if condition else otherwise


def xlogy(c: float, u: float) -> float:
    return c * log(u) if c != 0 else 0.0


def xlog1py(c: float, u: float) -> float:
    return c * log1p(u) if c != 0 else 0.0


def softplus(u: float) -> float:
    return max(u, 0.0) + log1p(exp(-abs(u)))


def log1mexp(u: float) -> float:
    return log(-expm1(u)) if u > -math.log(2) else log1p(-exp(u))


def log1p_square(z: float, c: float = 1.0) -> float:
    value = log1p(z * z / c)
    return value if value < math.inf else 2 * log(abs(z)) - log(c)


def log_sum_exp(u: float, v: float) -> float:
    return np.logaddexp(u, v)


def log_erfc(x: float) -> float:
    """By the asymptotic series (Abramowitz and Stegun, 7.1.23) where erfc would underflow."""
    if x < 25:
        return log(erfc(x))
    u = 1 / (2 * x * x)
    series = u * (-1 + u * (3 + u * (-15 + u * 105)))
    return -x * x - log(x * math.sqrt(math.pi)) + log1p(series)


def log_normal_mass(mean: float, sd: float, lower: float, upper: float) -> float:
    """The log of a Normal's probability between two bounds, however far into a tail they are."""
    low, high = (lower - mean) / (sd * math.sqrt(2)), (upper - mean) / (sd * math.sqrt(2))
    if low < -high:
        low, high = -high, -low
    if low < 1:
        return log((erf(high) - erf(low)) / 2)
    return log_erfc(low) + log1mexp(log_erfc(high) - log_erfc(low)) - math.log(2)


def sum_of_terms(terms: tuple[float, ...]) -> float:
    """Raises FloatingPointError if they cancel so far that only double-double could add them."""
    total, size = 0.0, 0.0
    for term in terms:
        total, size = total + term, size + abs(term)
    if size > _MOST_CANCELLED * max(abs(total), 1.0):
        raise FloatingPointError("the terms of a sum cancel")
    return total


def as_code(value: float, size: int) -> int:
    """A draw as an index. One that is not valid gives -1, which is still safe to look up."""
    return int(value) if 0 <= value < size else -1
