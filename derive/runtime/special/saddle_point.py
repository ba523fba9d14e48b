"""Log masses of large counts, without the log-gammas that cancel in their usual formulas.

The method is that of Loader (2000), "Fast and accurate computation of binomial probabilities":
Stirling's leading terms are cancelled by hand, which leaves terms as small as the distance from
the mean. Each function gives a log and the size of those terms, by which to judge its rounding.
"""

import math

import numpy as np

from .double_double import Value
from .gammas import stirling_remainder

Estimate = tuple[Value, Value]

_TWO_PI = 2 * math.pi


def log_poisson(x: Value, rate: Value) -> Estimate:
    """log(rate^x exp(-rate) / x!) for positive x."""
    excess = x - rate
    log = excess - x * np.log1p(excess / rate) - 0.5 * np.log(_TWO_PI * x) - stirling_remainder(x)
    return log, abs(excess)


def log_beta_kernel(u: Value, v: Value, p: Value, q: Value, times: Value = 1.0) -> Estimate:
    """log(times p^u q^v / B(u, v)) for positive u and v, where q = 1 - p."""
    n, excess = u + v, u * q - v * p
    log = 0.5 * np.log(u / n * v * (times * times / _TWO_PI))
    log -= u * np.log1p(excess / (n * p)) + v * np.log1p(-excess / (n * q))
    log += stirling_remainder(n) - stirling_remainder(u) - stirling_remainder(v)
    return log, abs(excess)


def log_binomial(x: Value, trials: Value, p: Value, q: Value) -> Estimate:
    """log(choose(trials, x) p^x q^(trials - x)), for x strictly between 0 and trials."""
    return log_beta_kernel(x, trials - x, p, q, trials / (x * (trials - x)))


def log_beta_ratio(a: Value, b: Value, u: Value, v: Value, times: Value) -> Estimate:
    """log(times B(a + u, b + v) / (B(a, b) B(u, v))), all of whose arguments are positive."""
    first, second, m, n = a + u, b + v, a + b, u + v
    p, q = first / (m + n), second / (m + n)
    excess = u * q - v * p
    log = 0.5 * np.log(u / n * v * (a / m * b) / (first * q) * (times * times / _TWO_PI))
    log -= u * np.log1p(excess / (n * p)) + v * np.log1p(-excess / (n * q))
    excess_of_prior = a * q - b * p
    log -= a * np.log1p(excess_of_prior / (m * p)) + b * np.log1p(-excess_of_prior / (m * q))
    for one, other, sign in (u, v, 1), (a, b, 1), (first, second, -1):
        parts = stirling_remainder(one) + stirling_remainder(other)
        log += sign * (stirling_remainder(one + other) - parts)
    return log, abs(excess) + abs(excess_of_prior)
