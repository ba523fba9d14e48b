"""The draws that need room of their own: Gaussian vectors, and definite matrices.

The draw is written to `out`. A definite parameter comes as a root, whether that is inverted, and a
multiplier.
"""

import numpy as np
from numpy.random import Generator

from ..linalg.batched import Array
from . import factors
from .variates import gamma, normal


def mv_normal(
    rng: Generator, mean: Array, cov: Array, inverted: bool, multiplier: float, out: Array
) -> None:
    noise = np.zeros((len(out), 1))
    for j in range(len(out)):
        noise[j, 0] = normal(rng, 0.0, np.sqrt(multiplier))
    factors.colour(cov, inverted, noise)
    for j in range(len(out)):
        out[j] = mean[j] + noise[j, 0]


def mv_student_t(
    rng: Generator,
    df: float,
    loc: Array,
    scale: Array,
    inverted: bool,
    multiplier: float,
    out: Array,
) -> None:
    mv_normal(rng, loc, scale, inverted, multiplier / gamma(rng, df / 2, df / 2), out)


def wishart(
    rng: Generator, df: float, scale: Array, inverted: bool, multiplier: float, out: Array
) -> None:
    """Bartlett's decomposition."""
    size = len(out)
    columns, rows = np.zeros((size, size)), np.zeros((size, size))
    for j in range(size):
        columns[j, j] = np.sqrt(gamma(rng, (df - j) / 2, 0.5))
        for k in range(j):
            columns[j, k] = normal(rng, 0.0, 1.0)
    factors.colour(scale, inverted, columns)
    for j in range(size):
        for k in range(size):
            rows[j, k] = columns[k, j]
    factors.clear(out)
    factors.add_rows(out, rows, multiplier)


def inverse_wishart(
    rng: Generator, df: float, scale: Array, inverted: bool, multiplier: float, out: Array
) -> None:
    wishart(rng, df, scale, not inverted, 1 / multiplier, out)
    rows = np.zeros(out.shape)
    factors.set_whitener(out, True, rows)
    factors.clear(out)
    factors.add_rows(out, rows, 1.0)
