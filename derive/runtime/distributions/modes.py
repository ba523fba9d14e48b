"""The mode of each density of a batch.

This is a grid search with refinement, from the distribution's quantiles. It ends with one step of
parabolic interpolation (Brent 1973, Algorithms for Minimization without Derivatives, chapter 5),
since comparing heights alone would give only half the digits.

`coordinates.find_peaks` answers another question: roughly where the mass is, in a variable in which
no peak lies at an end, before any quantile is known.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..linalg.batches import Array
from .univariate import Univariate

_LEVELS = np.array([1e-9, 1e-4, *np.arange(1, 32) / 32, 1 - 1e-4, 1 - 1e-9])
_POINTS = 17
_MAX_ZOOMS = 40
_FLAT = 1e-7  # a fall in log density that is parabolic, yet well above rounding error


def mode_candidates(dist: Univariate, batch_axes: int) -> list[Array]:
    """The ends and a grid of quantiles: a peak with 1/32 of the mass holds one of them."""
    return [*dist.support(), *dist.ppf(_LEVELS.reshape(-1, *[1] * batch_axes))]


def find_mode(dist: Univariate, marks: list[Array]) -> Array:
    """The mode near the best of `marks`. It is an end if the density increases towards that."""
    low, high = dist.support()
    inside = (low, high) if dist._whole else (np.nextafter(low, high), np.nextafter(high, low))

    def height(x: Array) -> Array:
        value = dist._log_probability(np.clip(x, *inside))
        return np.where(np.isnan(value) | np.isinf(x), -np.inf, value)

    x = np.sort([np.broadcast_to(mark, dist.batch_shape) for mark in marks], axis=0)
    found, settled = np.zeros(dist.batch_shape), np.zeros(dist.batch_shape, dtype=bool)
    for _ in range(_MAX_ZOOMS):
        left, best, right, fall_left, fall_right = _bracket(height, x)
        fall = fall_left + fall_right
        if dist._whole:
            done = (best - left <= 1) & (right - best <= 1)
        else:
            done = (fall < _FLAT) & (np.abs(left + right - 2 * best) <= 1e-3 * (right - left))
            shift = np.nan_to_num((right - left) / 4 * (fall_left - fall_right) / fall)
            best = np.where(done, best + shift, best)
        found, settled = np.where(settled, found, best), settled | done
        if settled.all():
            break
        x = np.linspace(left, right, _POINTS)
        x = np.rint(x) if dist._whole else x
    return np.where(found <= inside[0], low, np.where(found >= inside[1], high, found))


def _bracket(height: Callable[[Array], Array], x: Array) -> tuple[Array, ...]:
    """The best point between its finite neighbours, and how much lower the log is at each."""
    y = height(x)
    top = y.max(axis=0)
    best = np.take_along_axis(x, y.argmax(axis=0)[None], axis=0)[0]
    left, right = np.where(x < best, x, -np.inf).max(0), np.where(x > best, x, np.inf).min(0)
    left, right = (np.where(np.isinf(side), best, side) for side in (left, right))
    falls = (top - np.where(x == side, y, -np.inf).max(axis=0) for side in (left, right))
    return left, best, right, *falls
