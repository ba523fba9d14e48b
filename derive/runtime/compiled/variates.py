"""One draw from a family, by its name and the parameters of its first spelling.

`count_variates` and `matrix_variates` have more. A scalar in any other family takes a slice step.
A vector is written to `out`.
"""

import math

import numpy as np
from numpy.random import Generator

from ..linalg.batched import Array
from .jit import ALLOCATES_NOTHING
from .ziggurat import standard_normal

NUMBA_OPTIONS = ALLOCATES_NOTHING
TINY = 1e-290  # stands in for a variate that underflows, whose log and reciprocal may be needed
_BELOW_ONE = math.nextafter(1, 0)
_LEAST_LOG, _LEAST_TOTAL = -700.0, 1e-14  # exp of the one, as a share of the other, is below TINY
_DEEPEST, _STEPS = 48.0, 32.0  # of the table of exp(-depth), and its entries for each unit of depth
_WEIGHTS = np.append(np.exp(-np.arange(_DEEPEST * _STEPS) / _STEPS), 0.0)


def normal(rng: Generator, mean: float, sd: float) -> float:
    return mean + sd * standard_normal(rng)


def truncated_normal(rng: Generator, mean: float, sd: float, lower: float, upper: float) -> float:
    """Robert (1995), "Simulation of truncated normal variables": the best of three proposals."""
    low, high, sign, end = (lower - mean) / sd, (upper - mean) / sd, 1.0, lower
    if low < -high:  # reflect it, so that the end nearer the peak is the low one
        low, high, sign, end = -high, -low, -1.0, upper
    if not (low <= high and low < math.inf):
        return math.nan
    nearest = max(low, 0.0)
    while (high - low) * (1 + nearest) < 2:
        step = (high - low) * rng.random()
        fall = step * (low + step / 2) + (low - nearest) * (low + nearest) / 2
        if not exponential(rng, 1.0) < fall:
            return end + sign * sd * step
    while low < 0.5:
        z = standard_normal(rng)
        z = abs(z) if low >= 0 else z
        if low <= z <= high:
            return min(max(mean + sign * sd * z, lower), upper)
    peak = 2 / (low + np.sqrt(low * low + 4))  # how far past `low` the envelope touches
    while True:
        step = exponential(rng, low + peak)
        if step <= high - low and 2 * exponential(rng, 1.0) >= (step - peak) ** 2:
            return end + sign * sd * step


def log_normal(rng: Generator, mu: float, sd: float) -> float:
    return np.exp(normal(rng, mu, sd))


def half_normal(rng: Generator, sd: float) -> float:
    return sd * abs(standard_normal(rng))


def uniform(rng: Generator, lower: float, upper: float) -> float:
    return lower + (upper - lower) * rng.random() if lower <= upper else math.nan


def exponential(rng: Generator, rate: float) -> float:
    return rng.standard_exponential() / rate


def gamma(rng: Generator, shape: float, rate: float) -> float:
    """Marsaglia and Tsang (2000), "A simple method for generating gamma variables".

    The squeeze is closer than theirs. By the series of log(1 + c x), the log of the chance of
    accepting x is at least -x^4 / (108 d min(1, 1 + c x)).
    """
    if not 0 < shape < math.inf:
        return math.nan
    d = shape + (2 / 3 if shape < 1 else -1 / 3)
    c = 1 / np.sqrt(9 * d)
    while True:
        x = standard_normal(rng)
        v = 1 + c * x
        if v > 0:
            u, square = rng.random(), x * x
            is_squeezed = square * square < (1 - u) * 108 * d * min(v, 1.0)
            v = v * v * v
            if is_squeezed or np.log(u) < square / 2 + d * (1 - v + np.log(v)):
                break
    if shape < 1:
        v *= np.exp(np.log(rng.random()) / shape)
    return max(d * v, TINY) / rate


def inverse_gamma(rng: Generator, shape: float, scale: float) -> float:
    return scale / gamma(rng, shape, 1.0)


def scaled_inverse_chi_squared(rng: Generator, df: float, s2: float) -> float:
    return inverse_gamma(rng, df / 2, df * s2 / 2)


def weibull(rng: Generator, shape: float, scale: float) -> float:
    return scale * exponential(rng, 1.0) ** (1 / shape)


def rayleigh(rng: Generator, scale: float) -> float:
    return scale * np.sqrt(exponential(rng, 0.5))


def pareto(rng: Generator, shape: float, scale: float) -> float:
    return scale * np.exp(exponential(rng, shape)) if shape > 0 else math.nan


def lomax(rng: Generator, shape: float, scale: float) -> float:
    return scale * np.expm1(exponential(rng, shape))


def laplace(rng: Generator, loc: float, scale: float) -> float:
    return loc + scale * (exponential(rng, 1.0) - exponential(rng, 1.0))


def student_t(rng: Generator, df: float, loc: float, scale: float) -> float:
    return normal(rng, loc, scale / np.sqrt(gamma(rng, df / 2, df / 2)))


def inverse_gaussian(rng: Generator, mean: float, shape: float) -> float:
    """Michael, Schucany and Haas's two roots, in a form that doesn't cancel."""
    w = mean / (2 * shape) * standard_normal(rng) ** 2
    root = 1 + w + np.sqrt(w) * np.sqrt(w + 2)
    return mean * root if rng.random() * (1 + root) < 1 else mean / root


def von_mises(rng: Generator, loc: float, kappa: float) -> float:
    """By rejection from a Normal, since cos t <= 1 - 2 (t / pi)^2 within half a turn of 0."""
    if not kappa >= 0:
        return math.nan
    sd = math.pi / (2 * np.sqrt(max(kappa, TINY)))
    while True:
        t = truncated_normal(rng, 0.0, sd, -math.pi, math.pi)
        if not exponential(rng, 1.0) < 2 * kappa * (np.sin(t / 2) ** 2 - (t / math.pi) ** 2):
            return (loc + t + math.pi) % math.tau - math.pi


def _log_gamma_variate(rng: Generator, shape: float) -> float:
    """The log of a standard Gamma draw, which does not underflow when the shape is small."""
    if 0 < shape < 1:
        return np.log(gamma(rng, shape + 1, 1.0)) - exponential(rng, shape)
    return np.log(gamma(rng, shape, 1.0))


def beta_prime(rng: Generator, a: float, b: float, scale: float) -> float:
    if a >= 1 and b >= 1:
        return scale * gamma(rng, a, 1.0) / gamma(rng, b, 1.0)
    return scale * np.exp(_log_gamma_variate(rng, a) - _log_gamma_variate(rng, b))


def beta(rng: Generator, a: float, b: float) -> float:
    return _as_share(1 / (1 + beta_prime(rng, b, a, 1.0)))


def _as_share(share: float) -> float:
    """Clear of 0 and 1, whose logs are infinite. NaN stays NaN."""
    return TINY if share < TINY else _BELOW_ONE if share > _BELOW_ONE else share


def bernoulli(rng: Generator, p: float) -> float:
    return (1.0 if rng.random() < p else 0.0) if 0 <= p <= 1 else math.nan


def geometric(rng: Generator, p: float) -> float:
    return 1 + np.floor(exponential(rng, -np.log1p(-p)))


def categorical(rng: Generator, p: Array) -> float:
    """The weights need not total 1."""
    total = 0.0
    for k in range(len(p)):
        total += p[k]
    if not 0 < total < math.inf:
        return math.nan
    level, below, label = rng.random() * total, 0.0, 0
    for k in range(len(p) - 1):  # counting has no branch to mispredict
        below += p[k]
        label += below <= level
    return float(label)


def from_log_weights(rng: Generator, logs: Array) -> float:
    """A label, given the logs of its weights. It spoils them."""
    largest, total = _largest(logs), 0.0
    for k in range(len(logs)):
        total += _weight_at(largest - logs[k])
        logs[k] = total
    if not total > 0:
        return math.nan
    level, label = rng.random() * total, 0
    for k in range(len(logs) - 1):
        label += logs[k] <= level
    return float(label)


def _largest(logs: Array) -> float:
    largest = -math.inf
    for k in range(len(logs)):
        largest = max(largest, logs[k])
    return largest


def _weight_at(depth: float) -> float:
    """exp(-depth), by a table and Taylor's series, which unlike `exp` need no call or branch.

    Beyond the table it is 0: such a weight is far below the spacing of uniform variates.
    """
    steps = depth * _STEPS if depth < _DEEPEST else _DEEPEST * _STEPS
    place = np.uint32(steps)
    r = (place - steps) * (1 / _STEPS)
    later = (1 / 24 + r * (1 / 120)) + r * r * (1 / 720 + r * (1 / 5040))
    weight = _WEIGHTS[place] * ((1 + r) + r * r * ((1 / 2 + r * (1 / 6)) + r * r * later))
    return weight if depth == depth else math.nan


def dirichlet(rng: Generator, alpha: Array, out: Array) -> None:
    """Gamma variates over their total. If that is extreme they are drawn again, as logs, which
    biases nothing, since the shares are independent of the total."""
    total = _gamma_variates(rng, alpha, out)
    if not _LEAST_TOTAL < total < math.inf:
        for k in range(len(out)):
            out[k] = _log_gamma_variate(rng, alpha[k])
        largest, total = _largest(out), 0.0
        for k in range(len(out)):
            out[k] = np.exp(out[k] - largest)
            total += out[k]
    for k in range(len(out)):
        out[k] = _as_share(out[k] / total)


def _gamma_variates(rng: Generator, shapes: Array, out: Array) -> float:
    """Standard Gamma draws, and their total. Small shapes, as sparse counts have, are quickest.

    Below 1 it rejects from the envelope of Ahrens and Dieter (1974): x^(shape - 1) up to 1, and
    exp(-x) beyond. A proposal below 1 stands if an exponential variate exceeds it. What is left
    of that variate is exponential again, so one serves many proposals.
    """
    total, left = 0.0, rng.standard_exponential()
    for k in range(len(out)):
        shape = shapes[k]
        while 0 < shape < 1:
            log_x = 1 / math.e - rng.standard_exponential() / shape
            if log_x <= 0:
                x = np.exp(max(log_x, _LEAST_LOG))
                left -= x
            else:  # this is reached a little more often than the envelope's tail should be
                x, odds = 1 + rng.standard_exponential(), shape / math.e
                left -= (1 - shape) * np.log(x) + np.log(np.expm1(odds) / odds)
            if left > 0:
                break
            left = rng.standard_exponential()
        else:
            x = gamma(rng, shape, 1.0)
        out[k] = x
        total += x
    return total
