"""Very many values of one slow function, from polynomials through a few of them.

This is piecewise Chebyshev interpolation on equal cells. Wherever a cell's polynomial has not
converged to 13 digits, the function itself is called, so a kink, a pole or a far tail costs time
and no accuracy. The function must be monotonic or convex, or a spike could hide between the nodes.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ..core.evaluation import BLOCK
from ..linalg.batches import spans
from ..special.double_double import Value
from .chebyshev import ChebyshevGrid, horner

Function = Callable[..., Value]

_FEWEST = 8000  # points
_POINTS_A_CELL = 100
_MOST_CELLS = 1024
_TOLERANCE = 1e-13
_GRID = ChebyshevGrid(7)
_NODES = (_GRID.nodes + 1) / 2  # from 0 to 1
_TO_POWERS = np.linalg.inv(np.vander(_NODES - 0.5))


def interpolated(f: Function) -> Function:
    """The same f(*shapes, x), interpolated in x if there is one set of shapes and many points."""
    return partial(_call, f, lambda x: x, lambda x: x)


def interpolated_quantile(f: Function) -> Function:
    """The same for f(*shapes, area), which is smooth in the log odds of the area."""
    return partial(_call, f, lambda q: np.log(q / (1 - q)), lambda t: 1 / (1 + np.exp(-t)))


def _call(f: Function, forward: Function, inverse: Function, *args: Value) -> Value:
    """f(*args), through a table that is evenly spaced in forward(x) if that pays."""
    *shapes, x = args
    if np.size(x) < _FEWEST or any(map(np.ndim, shapes)):
        return f(*args)
    low, high = forward(x.min()), forward(x.max())
    cells = min(x.size // _POINTS_A_CELL, _MOST_CELLS)
    width = (high - low) / (cells - 1)  # the last cell begins at the last point
    if not 0 < width < np.inf:
        return f(*args)
    known = f(*shapes, inverse(low + width * (np.arange(cells) + _NODES[:, None])))
    powers, points, values = _fit(known), x.ravel(), np.empty(x.size)
    for block in spans(x.size, BLOCK):
        values[block] = _evaluate(powers, (forward(points[block]) - low) / width)
    least, most = np.fmin.reduce(known, None), np.fmax.reduce(known, None)
    unconverged = ~((least <= values) & (values <= most))
    values[unconverged] = f(*shapes, points[unconverged])
    return values.reshape(x.shape)


def _fit(known: np.ndarray) -> np.ndarray:
    """Each cell's coefficients, highest power first; NaN if they are not good enough."""
    changes = known - known[0]
    powers = _TO_POWERS @ changes
    converged = _GRID.error(changes) <= _TOLERANCE * abs(known).min(axis=0)
    powers[-1] += np.where(converged, known[0], np.nan)
    return powers


def _evaluate(powers: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The table's value at each position, which is counted in cells from its start."""
    cell = position.astype(np.intp)
    return horner((row.take(cell, mode="clip") for row in powers), position - cell - 0.5)
