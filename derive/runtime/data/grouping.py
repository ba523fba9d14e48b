"""Which rows are summed together: all of them, or those that have the same code.

A grouping supplies the few array operations from which every kind of statistic is computed.
A value for the rows has the axes (rows, *batch, *own), where `rank` counts its own axes. One that
is the same in every row, or in every member of the batch, may lack those leading axes.
"""

import math

import numpy as np

from ..linalg.batches import Shape
from ..special.double_double import Value, where
from ..special.elementary import NUMBERS


def is_one(value: Value) -> bool:
    """Whether a weight or a slope is the plain number 1, as it is by default."""
    return type(value) in NUMBERS and value == 1


def times(a: Value, b: Value) -> Value:
    """A product that makes no copy when one side is the default 1."""
    return b if is_one(a) else a if is_one(b) else a * b


class Rows:
    """`length` rows in one group, with `depth` batch axes. Each row counts `weights` times.

    A result has the batch axes, and is a float if there are none.
    """

    def __init__(self, length: int, depth: int, weights: Value = 1) -> None:
        self.length, self.depth, self.weights = length, depth, weights

    def spread(self, value: Value, rank: int = 0) -> np.ndarray:
        """A view of the value that has the axis of rows and every batch axis."""
        array = np.asarray(value, float)
        if array.ndim <= self.depth + rank:
            array = array[(None,) * (1 + self.depth + rank - array.ndim)]
        if len(array) == self.length:
            return array
        return np.broadcast_to(array, (self.length, *array.shape[1:]))

    def where_weighted(self, value: Value, otherwise: float) -> Value:
        """The value, replaced in rows of weight 0, which must not count even if it is infinite."""
        return value if is_one(self.weights) else where(self.weights > 0, value, otherwise)

    def total(self, value: Value, rank: int = 0) -> Value:
        """Each group's sum. The caller applies the weights."""
        if type(value) in NUMBERS:
            return float(self.length * value)
        array = self.spread(value, rank)
        if array.ndim == 1:
            return float(np.add.reduce(array))
        return array[0] if self.length == 1 else np.einsum("i...->...", array)


class RowsByCode(Rows):
    """Rows in `groups` groups, by their codes from 0. A result has the axes (groups, *batch).

    The codes have shape (rows,), or (rows, *batch) if the members of the batch group the rows
    differently, as the chains of a mixture's sampler do. The caller has checked their range.
    A sum is one `np.bincount`, whose time is linear in the rows plus the groups.
    """

    def __init__(self, codes: np.ndarray, groups: int, depth: int, weights: Value = 1) -> None:
        super().__init__(len(codes), depth, weights)
        self.codes, self.groups = codes.astype(np.intp, copy=False), groups
        self._cells: dict[Shape, np.ndarray] = {}

    def spread(self, value: Value, rank: int = 0) -> np.ndarray:
        array, codes = super().spread(value, rank), self.codes
        if codes.ndim == 1 or array.shape[: codes.ndim] == codes.shape:
            return array
        return np.broadcast_to(array, codes.shape + array.shape[codes.ndim :])

    def total(self, value: Value, rank: int = 0) -> Value:
        array = self.spread(value, rank)
        cells, shape = self.cells(array.shape[1:])
        found = np.bincount(cells, array.reshape(-1), math.prod(shape))
        return found.astype(float, copy=False).reshape(shape)  # of no rows, it gives integers

    def cells(self, shape: Shape) -> tuple[Value, Shape]:
        """Where a (rows, *shape) array's elements go in a flattened result, and its shape."""
        if shape not in self._cells:
            width, cells = math.prod(shape), self.codes
            if width != 1:
                cells = cells[(..., *[None] * (1 + len(shape) - cells.ndim))]
                cells = cells * width + np.arange(width).reshape(shape)
            self._cells[shape] = cells.reshape(-1)
        return self._cells[shape], (self.groups, *shape)
