"""The draws of counts that are left to NumPy's own methods, which allocate."""

import math

import numpy as np
from numpy.random import Generator

from ..linalg.batched import Array
from .variates import gamma, normal

_LARGEST_COUNT = 1e18


def binomial(rng: Generator, trials: float, p: float) -> float:
    if not (0 <= p <= 1 and 0 <= trials < _LARGEST_COUNT):
        return math.nan
    return float(rng.binomial(int(trials), p))


def multinomial(rng: Generator, trials: float, p: Array, out: Array) -> None:
    """Each count is binomial, given those after it."""
    total = 0.0
    for k in range(len(out)):
        total += p[k]
        out[k] = total
    for k in range(len(out) - 1, -1, -1):
        out[k] = binomial(rng, trials, p[k] / out[k] if trials else 0.0)
        trials -= out[k]


def poisson(rng: Generator, rate: float) -> float:
    if rate >= _LARGEST_COUNT:
        return np.rint(normal(rng, rate, np.sqrt(rate)))
    return float(rng.poisson(rate)) if rate >= 0 else math.nan


def negative_binomial(rng: Generator, r: float, p: float) -> float:
    return poisson(rng, gamma(rng, r, 1.0) * (1 - p) / p)
