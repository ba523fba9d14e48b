"""Squares and moments between every component and every row, as products of matrices.

With the features [1, y, y y'] of each row, all the squares (y - m)' L (y - m) are one product, and
all the weighted moments are another. The rows are centred first. A component that lies so far out,
for its width, that these would lose more than a few digits is worked out from its own residuals.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ..data.grid import Grid
from ..linalg import linear, tall
from ..linalg.batched import Array, cholesky
from ..linalg.batches import batch_of, long_dot, take
from ..linalg.matrices import Definite, Matrix, Root, vector
from ..linalg.row_factor import absorb_groups
from ..special.functions import Value

_CANCELLATION = 1e5  # how much larger than a result its terms may be
_MOST_FEATURES = 8  # for each number in a row of the weights or of the data, to bound their memory
_NEGLIGIBLE = 1e-30  # of the heaviest row's weight


class _Features:
    """The features of vectors with the axes (rows, components of the vector), a row of each."""

    def __init__(self, rows: Array) -> None:
        self.centre, self.size = rows.mean(0), rows.shape[1]
        self.pairs = np.triu_indices(self.size)
        self.table = np.empty((_count(self.size), len(rows)))
        self.table[0] = 1
        centred = np.subtract(rows.T, self.centre[:, None], out=self.table[1 : 1 + self.size])
        for place, (a, b) in enumerate(zip(*self.pairs, strict=True), 1 + self.size):
            np.multiply(centred[a], centred[b], out=self.table[place])
        self.variances = long_dot(centred, centred) / len(rows)


_KEPT: WeakKeyDictionary[Matrix, _Features] = WeakKeyDictionary()


def _count(size: int) -> int:
    return (size + 1) * (size + 2) // 2


def _features(y: Matrix, components: int) -> _Features | None:
    """They are kept for as long as the data are. None if they would not pay."""
    if _count(y.rows) > _MOST_FEATURES * max(components, y.rows) or not y.array.size:
        return None
    if y not in _KEPT:
        _KEPT[y] = _Features(y.array.reshape(-1, y.rows))
    return _KEPT[y]


def square_between(y: Matrix, m: Matrix, L: Value = 1) -> Value:
    """(y - m)' L (y - m), quickly if y varies only along later axes than m and L do."""
    rows, outer = y.batch_shape, np.broadcast_shapes(m.batch_shape, batch_of(L))
    depth = len(outer) - len(rows)
    if not rows or depth <= 0 or math.prod(outer[depth:]) != 1:
        return linear.square(y - m, L)
    L = L if isinstance(L, Definite) else L * linear.identity(y.rows)
    size, count = y.rows, math.prod(outer)
    if features := _features(y, count):
        gaps = np.broadcast_to(m.parts, (*outer, size)).reshape(-1, size) - features.centre
        weights = np.broadcast_to(L.array, (*outer, size, size)).reshape(-1, size, size)
        pulls, (a, b) = (weights @ gaps[..., None])[..., 0], features.pairs
        parts = np.vecdot(gaps, pulls)[:, None], -2 * pulls, weights[:, a, b] * (2 - (a == b))
        squares = np.ascontiguousarray(tall.product(features.table.T, np.concatenate(parts, 1).T).T)
        largest = np.vecdot(weights.diagonal(0, 1, 2), gaps**2 + features.variances)
        exact = ~(largest < _CANCELLATION)
    else:
        squares, exact = np.empty((count, math.prod(rows))), np.ones(count, bool)
    flat = Matrix(y.array.reshape(-1, size, 1))
    for place in np.flatnonzero(exact):
        index = np.unravel_index(place, outer)
        squares[place] = linear.square(flat - take(m, outer, index), take(L, outer, index))
    return squares.reshape(*outer[:depth], *rows)


def moments_by_component(y: Value, weights: Array) -> Sequence[Value]:
    """The total, mean and scatter of the rows of y under each row of weights.

    Each has the axes (components, 1), before its own.
    """
    if not isinstance(y, Matrix):
        y = y.reshape(-1)
        total, centre = weights.sum(1), y.mean() if y.size else 0.0
        mean = np.where(total > 0, centre + weights @ (y - centre) / (total + (total == 0)), 0)
        scatter = np.array([w @ np.square(y - each) for w, each in zip(weights, mean, strict=True)])
        return total[:, None], mean[:, None], scatter[:, None]
    count, size = len(weights), y.rows
    total, mean, roots = np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size))
    exact = np.ones(count, bool)
    if features := _features(y, count):
        sums, (a, b) = tall.cross_product(features.table.T, weights.T).T, features.pairs
        total, raw = sums[:, 0].copy(), np.empty_like(roots)
        gaps = sums[:, 1 : 1 + size] / total[:, None]
        raw[:, a, b] = raw[:, b, a] = sums[:, 1 + size :]
        scatter = raw - total[:, None, None] * gaps[:, :, None] * gaps[:, None, :]
        margin = cholesky(scatter - raw * np.eye(size) / _CANCELLATION)
        mean, roots, exact = features.centre + gaps, cholesky(scatter), np.isnan(margin[:, 0, 0])
    for k in np.flatnonzero(exact):
        heavy = np.flatnonzero(weights[k] > _NEGLIGIBLE * weights[k].max(initial=0))
        rows = Matrix(y.array.reshape(-1, 1, size, 1)[heavy])
        total[k], centre, spread = Grid(len(heavy)).moments(rows, weights[k, heavy, None])
        mean[k], roots[k] = centre.parts, spread.upper()
    return total[:, None], vector(mean[:, None]), Definite(Root.triangular(roots[:, None]))


def factors_by_group(columns: Array, codes: Array, groups: int) -> Array:
    """The triangular factor of each group's rows, from the columns' cross products.

    `columns` has the axes (columns, rows). A group whose columns are so nearly dependent that
    Cholesky's method would lose more than a few digits is factored from its rows.
    """
    size = len(columns)
    products = np.empty((groups, size, size))
    for a, b in zip(*np.triu_indices(size), strict=True):
        products[:, a, b] = products[:, b, a] = np.bincount(codes, columns[a] * columns[b], groups)
    margin = cholesky(products - products * np.eye(size) / _CANCELLATION)
    roots, exact = cholesky(products), np.isnan(margin[:, 0, 0])
    if exact.any():
        rows, places = np.flatnonzero(exact[codes]), np.cumsum(exact) - 1
        roots[exact] = absorb_groups([columns[:, rows].T], None, places[codes[rows]], exact.sum())
    return roots
