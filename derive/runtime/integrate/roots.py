"""Solve many monotone equations at once, over any range of magnitudes.

This is the secant method safeguarded by bisection (Dekker 1969; Brent 1973, Algorithms for
Minimization without Derivatives, chapter 4). Bisection halves the number of floats in the bracket,
not its length, so 64 steps end a search even between infinite ends.
"""

from collections.abc import Callable

import numpy as np

from ..linalg.batches import Array

_FREE_STEPS = 8  # after these, every other step bisects, so that 64 bisections end any search
_MAX_STEPS = _FREE_STEPS + 2 * 66


def first_root(
    f: Callable[[Array], Array], low: Array, high: Array, whole: bool, tolerance: float = 0.0
) -> Array:
    """The least x from `low` to `high` at which the rising `f` is not negative.

    Any x with |f(x)| < tolerance will do. `f` always gets a whole array, so it may be a method of
    a batch of distributions, which SciPy's root finders would cut down as elements converge.
    """
    x0, y0, x, y = low, f(low), high, f(high)
    high = np.where(y0 >= 0, low, high)
    for step in range(_MAX_STEPS):
        least, most = np.nextafter(low, high), np.nextafter(high, low)
        if whole:
            least, most = np.ceil(least), np.floor(most)
        searching = least < high
        if not searching.any():
            break
        secant = x - y * ((x - x0) / (y - y0))
        trusted = (low <= secant) & (secant <= high) & np.isfinite(secant + y0)
        trusted &= step < _FREE_STEPS or step % 2 == 1
        probe = secant if trusted.all() else np.where(trusted, secant, _middle(low, high))
        probe = np.where(searching, np.clip(np.rint(probe) if whole else probe, least, most), high)
        x0, y0, x, y = x, y, probe, f(probe)
        low = np.where(searching & (y < tolerance), x, low)
        high = np.where(searching & ~(y < -tolerance), x, high)
    return high


def _middle(low: Array, high: Array) -> Array:
    """The float with as many others between it and `low` as between it and `high`."""
    ranks = (np.sign(x).astype(np.int64) * np.abs(x).view(np.int64) for x in (low, high))
    rank = sum(rank // 2 for rank in ranks)
    return np.sign(rank) * np.abs(rank).view(float)
