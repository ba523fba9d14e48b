"""How often each distinct value was seen: the statistic of terms such as log (N - y)!.

A tally is a matrix of two columns, the values and their total weights. It grows with the number
of distinct values, and not with the rows. A weight of 0 marks a row of it that is only padding.
"""

import math

import numpy as np

from ..core.calling import Namespace
from ..core.domains import Sizes
from ..linalg.matrices import Matrix
from ..special.double_double import Value, rounded, where
from .grouping import Rows, RowsByCode
from .kinds import Kind


class Tally(Kind):
    """The distinct values, with their weights. Summands: (value,)."""

    def empty(self, sizes: Sizes) -> Namespace:
        return {self.name: Matrix(np.zeros((1, 2)))}

    def add_row(self, values: Namespace, value: Value) -> None:
        values |= self.merge(values, {self.name: Matrix(np.array([[value, 1.0]]))})

    def reduce(self, rows: Rows, value: Value) -> Namespace:
        values, weights = np.broadcast_arrays(rows.spread(value), rows.spread(rows.weights))
        shape = values.shape[1:]
        if isinstance(rows, RowsByCode):
            cells, shape = rows.cells(shape)
        else:
            cells = np.tile(np.arange(math.prod(shape)), rows.length)
        return {self.name: _tally(values, weights, cells, shape)}

    def merge(self, a: Namespace, b: Namespace) -> Namespace:
        tables = [rounded(each[self.name].array) for each in (a, b)]
        shape = np.broadcast_shapes(*(table.shape[:-2] for table in tables))
        both = np.concatenate([np.broadcast_to(t, shape + t.shape[-2:]) for t in tables], axis=-2)
        cells = np.repeat(np.arange(math.prod(shape)), both.shape[-2])
        return {self.name: _tally(both[..., 0], both[..., 1], cells, shape)}

    def scale(self, values: Namespace, factor: float) -> Namespace:
        return {self.name: Matrix(values[self.name].array * [1, factor])}


def _tally(values: Value, weights: Value, cells: Value, shape: tuple[int, ...]) -> Matrix:
    """A batch of tallies of this shape, where `cells` says which one each value belongs to."""
    distinct, places = np.unique(values.ravel(), return_inverse=True)
    width = len(distinct)
    totals = np.bincount(cells * width + places, weights.ravel(), math.prod(shape) * width)
    columns = np.broadcast_arrays(distinct, totals.reshape(*shape, width))
    return Matrix(np.stack(columns, axis=-1))


def over_tally(tally: Matrix, terms: Value = 1.0) -> Value:
    """The sum over the rows that were seen, given a term for each distinct value."""
    weights = rounded(tally.array)[..., 1]
    return (where(weights > 0, terms, 0.0) * weights).sum(-1)
