"""Sums over the rows of a statement, for formulas that keep their rows, as a sweep does."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..linalg.batches import LONGEST_DOT, Array, batch_of
from ..linalg.matrices import Definite, Matrix
from ..linalg.rebatching import rebatched
from ..special.double_double import Value
from .extremes import Extreme
from .grouping import Rows, RowsByCode
from .indexing import flat_index
from .kinds import Count, Kind, Sum
from .matrix_kinds import Counts, DefiniteSum, Factor, MatrixSum, Scatter, VectorMoments
from .moments import Moments


class Sums(ABC):
    """The statistics of some rows, which are laid out in `shape`.

    A summand has the axes (that shape, chains), or broadcasts to them.

    Attributes:
        indices: for each letter, its value in each row, as an array that broadcasts likewise.
    """

    shape: tuple[int, ...]
    length: int
    indices: tuple[Array, ...]

    @abstractmethod
    def _reduce(self, kind: Kind, *summands: Value) -> Sequence[Value]: ...

    def count(self) -> Value:
        return self._reduce(Count("count"))[0]

    def sum(self, value: Value) -> Value:
        if isinstance(value, Definite):
            return self._reduce(DefiniteSum("sum", value.rows), value)[0]
        if isinstance(value, Matrix):
            return self._reduce(MatrixSum("sum", (value.rows, value.cols)), value)[0]
        return self._reduce(Sum("sum"), value)[0]

    def counts(self, labels: Value, size: int) -> Value:
        """How many rows have each label."""
        return self._reduce(Counts("counts", size), labels, size)[0]

    def max(self, value: Value) -> Value:
        return self._reduce(Extreme("max", largest=True), value)[0]

    def min(self, value: Value) -> Value:
        return self._reduce(Extreme("min", largest=False), value)[0]

    def moments(self, value: Value, weight: Value = 1, slope: Value = 1) -> Sequence[Value]:
        """(total, mean, scatter): sum weight (value - slope z)^2 = total (z - mean)^2 + scatter."""
        kind = Moments("mean", "scatter")
        if isinstance(value, Matrix):
            kind = VectorMoments("mean", "scatter", size=value.rows)
        return self._reduce(kind, value, weight, slope)

    def scatter(self, value: Value, weight: Value = 1) -> Value:
        """The sum of weight * value value'."""
        return self._reduce(Scatter("scatter", value.rows), value, weight)[0]

    def factor(self, *blocks: Value, weight: Value = 1) -> Sequence[Value]:
        """Columns of the triangular factor of the rows' blocks, which stand in for their stacks."""
        kind = Factor({str(k): getattr(block, "cols", 1) for k, block in enumerate(blocks)})
        return self._reduce(kind, *blocks, weight)

    def _in_rows(self, value: Value, keep_chains: bool = True) -> Value:
        """A summand with one axis for all the rows."""

        def flattened(array: Array, rank: int) -> Array:
            chains, event = array.shape[array.ndim - rank - 1], array.shape[array.ndim - rank :]
            if array.shape[: array.ndim - rank - 1] != self.shape:
                array = np.broadcast_to(array, (*self.shape, chains, *event))
            return array.reshape(self.length, *(chains,) * keep_chains, *event)

        return rebatched(value, flattened)


class Grid(Sums):
    """A row for each combination of some indices, each of which runs from `first` to its size.

    A statistic has the axis of chains, unless they all share its value.
    """

    def __init__(self, *sizes: Any, first: tuple[int, ...] = ()) -> None:
        first = first or (0,) * len(sizes)
        runs = [np.arange(start, int(size)) for start, size in zip(first, sizes, strict=True)]
        self.indices = tuple(index[..., None] for index in np.ix_(*runs))
        self.shape = tuple(map(len, runs))
        self.length = math.prod(self.shape)

    def sum(self, value: Value) -> Value:
        few = type(value) is np.ndarray and value.size <= LONGEST_DOT
        if few and value.shape[:-1] == self.shape and value.ndim == 2:
            return self._ones.dot(value)  # three times as quick as `sum` on a few rows
        return super().sum(value)

    def by(self, *keys: tuple[Any, ...], into: tuple[Any, ...]) -> Groups:
        """These rows, each given to the element that a key names, among those of sizes `into`.

        A key that lacks its last index names every element along it.
        """
        sizes = tuple(map(int, into))
        whole = [key for key in keys if len(key) == len(sizes)]
        whole += [(*key, k) for key in keys if len(key) < len(sizes) for k in range(sizes[-1])]
        codes = (np.atleast_1d(flat_index(key, sizes)) for key in whole)
        return Groups(self.shape, self.indices, [*map(self._in_rows, codes)], sizes)

    @cached_property
    def _ones(self) -> Array:
        return np.ones(self.length)

    def _reduce(self, kind: Kind, *summands: Value) -> Sequence[Value]:
        varies = any(batch_of(value)[-1:] not in ((), (1,)) for value in summands)
        rows = Rows(self.length, depth=int(varies))
        found = kind.reduce(rows, *(self._in_rows(value, varies) for value in summands))
        return [np.float64(x) if type(x) is float else x for x in found.values()]


class Groups(Sums):
    """Rows that are summed apart for each element. A statistic has the axes (elements, chains).

    Attributes:
        codes: for each key, the place of each row's element, with the axes (rows, chains).
        into: the shape of the elements.
        spare: 1 if a further, last code takes the rows that are no element's.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        indices: tuple[Array, ...],
        codes: list[Array],
        into: tuple[int, ...],
        spare: int = 0,
    ) -> None:
        self.shape, self.length, self.indices = shape, math.prod(shape), indices
        self.codes, self.into, self.spare = codes, into, spare

    def subset(self, rows: Array, codes: Array, elements: int) -> Groups:
        """Some of the rows, given afresh to some elements. The code `elements` is for none."""
        letters = tuple(self._in_rows(index)[rows] for index in self.indices)
        return Groups((len(rows),), letters, [codes], (elements,), spare=1)

    @cached_property
    def _rows(self) -> RowsByCode:
        [codes] = self.codes  # rows with several keys are summed a turn at a time
        codes = codes[:, 0] if codes.shape[1] == 1 else codes
        return RowsByCode(codes, math.prod(self.into) + self.spare, depth=1)

    def _reduce(self, kind: Kind, *summands: Value) -> Sequence[Value]:
        def by_element(array: Array, rank: int) -> Array:
            return array[: len(array) - self.spare].reshape(*self.into, *array.shape[1:])

        found = kind.reduce(self._rows, *map(self._in_rows, summands))
        return [rebatched(statistic, by_element) for statistic in found.values()]
