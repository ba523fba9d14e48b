"""The mean of any function of a scalar distribution, as an integral over its quantiles.

The tanh-sinh substitution reaches the far quantiles, and adaptive Clenshaw-Curtis quadrature
follows any steps in the function, since it has nodes at the ends.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..integrate.tanh_sinh import tanh_sinh
from ..linalg.batches import Array
from ..special.double_double import Value

_GRID = np.linspace(0, 6, 97)  # its end leaves a probability of 1e-275 on each side
_CUTS = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 6])
_TOLERANCE = 1e-10  # relative to the mean magnitude
_LAST_SHARE = 1e-6  # of the mean magnitude, at the last node that float64 can evaluate
_MOST_SPLITS = 400
_ANGLES = np.linspace(np.pi, 0, 25)
_TO_CHEBYSHEV = np.linalg.inv(np.cos(np.outer(_ANGLES, np.arange(25))))
_WEIGHTS = 1 / (1 - np.arange(0, 25, 2) ** 2) @ _TO_CHEBYSHEV[::2]


def over_quantiles(dist: Any, f: Callable[[Array], Value], least: Value = 0.0) -> Value:
    """E f(X). Errors are measured against E |f(X)|, or against `least` if that is more."""
    batch = np.broadcast_shapes(dist.batch_shape, np.shape(least))
    down = (slice(None), *[None] * len(batch))

    def halves(t: Array) -> Array:
        tail, slope = tanh_sinh(t)
        values = f(np.stack([dist.ppf(tail), dist.isf(tail)])) + np.zeros((2, 1, *batch))
        return slope * values

    def measured(cuts: Array) -> Array:
        """Of the panels between some cuts: their ends, their integrals and the errors of those."""
        low, high = cuts[:-1], cuts[1:]
        nodes = low + (high - low) * (np.cos(_ANGLES)[(*down, None)] + 1) / 2
        values = halves(nodes.reshape(-1, *nodes.shape[2:])).reshape(2, -1, len(low), *batch)
        values = np.nan_to_num(values, posinf=0, neginf=0).sum(0) * (high - low)
        error = abs(np.tensordot(_TO_CHEBYSHEV[-2:], values, 1)).sum(0)
        return np.array(np.broadcast_arrays(low, high, np.tensordot(_WEIGHTS, values, 1), error))

    sizes = abs(halves(_GRID[down]))
    known = np.logical_and.accumulate(np.isfinite(sizes), axis=1)
    scale = np.maximum(sizes.sum((0, 1), where=known) * _GRID[1], least)
    last = np.take_along_axis(sizes, known.sum(1, keepdims=True) - 1, axis=1)
    if known[:, 0].all() and np.all(last <= _LAST_SHARE * scale):
        panels = measured(_CUTS[down])
        while np.any(panels[3].sum(0) > _TOLERANCE * scale) and len(panels[0]) < _MOST_SPLITS:
            worst = panels[3].argmax(0)[None, None]
            low, high, *_ = np.take_along_axis(panels, worst, 1)[:, 0]
            left, right = np.split(measured(np.linspace(low, high, 3)), 2, axis=1)
            np.put_along_axis(panels, worst, left, 1)
            panels = np.concatenate([panels, right], axis=1)
        if np.all(panels[3].sum(0) <= 100 * _TOLERANCE * scale):
            return panels[2].sum(0)
    raise ValueError(
        f"numerical integration could not find this expectation under {dist!r}: it may not exist, "
        "or it depends on values that float64 can't tell apart"
    )
