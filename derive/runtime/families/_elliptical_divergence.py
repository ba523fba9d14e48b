"""The cross-entropy of two Normal or Student-t vectors, which takes at most one integral.

A Student vector is a Normal one over sqrt(c), where c is a Gamma variable with a mean of 1. The
other's log density needs E log(1 + Q / df) for a quadratic form Q. By Frullani's integral that is

    the integral over t > 0 of (E exp(-t c) - E exp(-t c (1 + Q / df))) / t,

and both expectations are elementary. The trapezoid rule in log t converges geometrically
(Trefethen and Weideman 2014, The exponentially convergent trapezoidal rule).
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..linalg.batches import Array
from ..special.double_double import Value

_STEP = 0.25  # in log t, for an error near exp(-pi^2 / step)
_MARGIN = 40.0  # in log t: what lies beyond is below the rounding error


def cross_entropy(own: Any, other: Any) -> Value:
    """-E log q(X), where X is distributed as `own` and q is the density of `other`."""
    whitener = np.linalg.inv(other._args[-1].upper().mT)
    axes, lengths, _ = np.linalg.svd(whitener @ own._args[-1].upper().mT)
    offsets = axes.mT @ whitener @ (own._centre() - other._centre())[..., None]
    spreads, squares = np.broadcast_arrays(lengths**2, offsets[..., 0] ** 2)
    peak, own_df, other_df = other.logpdf(other._centre()), own._df, other._df
    if other.family == "MvNormal":
        inflation = np.where(own_df > 2, 1 / (1 - 2 / own_df), np.inf)
        return (inflation * spreads + squares).sum(-1) / 2 - peak
    mean_log = _mean_log(own_df, spreads / other_df, squares / other_df)
    return (other_df[..., 0] + spreads.shape[-1]) / 2 * mean_log - peak


def _mean_log(df: Array, spreads: Array, squares: Array) -> Array:
    """E log(1 + sum of (sqrt(spread / c) z + sqrt(square))^2), for standard Normal z."""

    def log_transform(t: Value) -> Array:
        """log E exp(-t c)."""
        return np.where(np.isinf(df), -t, -df / 2 * np.log1p(2 * t / df))[..., 0]

    first = -_MARGIN - np.log(np.max(1 + (spreads + squares).sum(-1)))
    last = 2 * _MARGIN - np.log(min(np.min(spreads.max(-1)), 1.0))
    total = 0.0
    for t in np.exp(np.arange(first, last, _STEP)):
        growth = 2 * t * spreads
        shift = t * (squares / (1 + growth)).sum(-1, keepdims=True)
        # log E exp(-(t + s) c) - log E exp(-t c) is the transform itself, at s / (1 + 2 t / df).
        log_ratio = log_transform(shift / (1 + 2 * t / df)) - np.log1p(growth).sum(-1) / 2
        term = -np.exp(log_transform(t)) * np.expm1(log_ratio)
        total += term
    return _STEP * (total + term / np.expm1(_STEP * df[..., 0] / 2))  # the rest is geometric
