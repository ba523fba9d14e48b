"""Batches of vectors and matrices, with the operators that the formulas are written in."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..special.double_double import DoubleDouble, as_double_double, rounded
from ..special.functions import Value, log
from ..special.powers import sqrt
from .batched import (
    concatenate,
    diagonal_of,
    difference,
    eye,
    inner,
    product,
    scaled,
    solve,
    triangulate,
)
from .batches import Array, BatchOfMatrices, Shape, join, take, unwrap
from .rebatching import Rearrange, rebatched

# Rounding leaves collinear columns a condition number near 1e16; NIST's Filip has 5e9.
_SINGULAR = 1e12
_WELL_CONDITIONED = 30.0  # up to here, a triangle's inverse is as accurate as substitution


class Matrix(BatchOfMatrices):
    """An array of shape (*batch, rows, cols). A vector is one column. It may be double-double."""

    def __init__(self, array: Value) -> None:
        self.array = array

    @property
    def parts(self) -> Value:
        """A vector's components, along the last axis."""
        return self.array[..., 0]

    @property
    def rows(self) -> int:
        return self.array.shape[-2]

    @property
    def cols(self) -> int:
        return self.array.shape[-1]

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.array.shape[:-2]

    @property
    def T(self) -> Matrix:
        return Matrix(self.array.mT)

    def in_double_double(self) -> Matrix:
        return Matrix(as_double_double(self.array))

    def unwrap(self, rank: int) -> Value:
        if rank == 0:
            return unwrap(self.array[..., 0, 0], 0)
        return (self.array if rank == 2 else self.parts).copy()

    def take(self, batch_shape: Shape, index: Any) -> Matrix:
        if not self.batch_shape:
            return self
        axes = index if isinstance(index, tuple) else (index,)
        return Matrix(self._spread(batch_shape)[*axes, :, :])

    def rebatched(self, rearrange: Rearrange) -> Matrix:
        return Matrix(rebatched(self.array, rearrange, 2)) if self.batch_shape else self

    @staticmethod
    def join(values: Sequence[Matrix], batch_shapes: Sequence[Shape]) -> Matrix:
        pairs = zip(values, batch_shapes, strict=True)
        arrays, rows = [value._spread(shape) for value, shape in pairs], max(v.rows for v in values)
        # Only tallies differ in length, and rows of zeros add nothing to those.
        widths = ([(0, 0)] * (a.ndim - 2) + [(0, rows - a.shape[-2]), (0, 0)] for a in arrays)
        return Matrix(np.concatenate(list(map(np.pad, arrays, widths))))

    def _spread(self, batch_shape: Shape) -> Array:
        return np.broadcast_to(self.array, batch_shape + self.array.shape[-2:])

    def __add__(self, other: Matrix) -> Matrix:
        return Matrix(self.array + other.array)

    def __sub__(self, other: Matrix) -> Matrix:
        return Matrix(difference(self.array, other.array))

    def __neg__(self) -> Matrix:
        return self * -1

    def __mul__(self, scalar: Value) -> Matrix:
        return Matrix(scaled(self.array, scalar))

    def __rmul__(self, scalar: Value) -> Matrix:
        return self * scalar

    def __truediv__(self, scalar: Value) -> Matrix:
        return Matrix(self.array / across(across(scalar)))

    def __matmul__(self, other: Matrix | Definite) -> Matrix:
        if isinstance(other, Definite):
            return (other @ self.T).T
        return Matrix(product(self.array, other.array))

    def __repr__(self) -> str:
        return f"Matrix({self.array!r})"


def vector(parts: Value) -> Matrix:
    """The vector whose components lie along the last axis."""
    array = parts if type(parts) is DoubleDouble else np.asarray(parts, dtype=float)
    return Matrix(array[..., None])


def across(scalar: Value) -> Value:
    """A scalar, ready to meet each component of a vector."""
    return scalar if isinstance(scalar, (int, float)) else scalar[..., None]


class Root:
    """Rows F that stand for F'F. Its multiples and inverses share what is worked out here."""

    def __init__(self, rows: Value) -> None:
        self.rows = rows

    @classmethod
    def triangular(cls, triangle: Value) -> Root:
        root = cls(triangle)
        root.triangle = triangle
        return root

    @property
    def is_triangular(self) -> bool:
        return self.rows is vars(self).get("triangle")

    @cached_property
    def triangle(self) -> Array:
        return triangulate(self.rows)

    @cached_property
    def inverse_rows(self) -> Array:
        """Rows that stand for the inverse of F'F."""
        return solve(self.triangle, eye(self.rows.shape[-1]), transposed=True)

    @cached_property
    def dense(self) -> Array:
        return product(self.rows.mT, self.rows)

    @cached_property
    @np.errstate(all="ignore")
    def log_det(self) -> Value:
        value = 2 * log(abs(diagonal_of(self.triangle))).sum(-1)
        return float(value) if type(value) is np.float64 else value

    @cached_property
    @np.errstate(all="ignore")
    def condition(self) -> Value:
        """The Frobenius norm of the inverse, once each column is scaled to length 1."""
        lengths = np.linalg.norm(rounded(self.triangle), axis=-2, keepdims=True)
        unitless = rounded(self.inverse_rows) * lengths
        return inner(unitless, unitless) ** 0.5

    @property
    def full_rank(self) -> Value:
        """Whether the columns are independent, whatever their units."""
        return self.condition < _SINGULAR

    def prefers_inverse(self, array: Value) -> bool:
        """Whether to multiply a long batch by the inverse, which is quicker than substitution."""
        plain = type(array) is type(self.rows) is np.ndarray and self.rows.ndim == 2
        long = plain and array.size > 4 * self.rows.size + 4096
        return long and self.condition < _WELL_CONDITIONED


class Definite(BatchOfMatrices):
    """A positive semidefinite matrix: scale F'F, or scale (F'F)^-1 if it is inverted.

    The scale stays apart from the root, so a batch of multiples of one matrix has one factor.
    """

    def __init__(self, root: Root, scale: Value = 1.0, inverted: bool = False) -> None:
        self.root = root
        self.scale = scale
        self.inverted = inverted

    @property
    def rows(self) -> int:
        return self.root.rows.shape[-1]

    cols = rows

    @property
    def batch_shape(self) -> tuple[int, ...]:
        batch = self.root.rows.shape[:-2]
        if isinstance(self.scale, float):
            return batch
        return np.broadcast_shapes(batch, self.scale.shape)

    @property
    def T(self) -> Definite:
        return self

    @property
    @np.errstate(all="ignore")
    def array(self) -> Array:
        """The dense matrix, for users and for sums with a general matrix."""
        dense = Root(self.root.inverse_rows).dense if self.inverted else self.root.dense
        return scaled(dense, self.scale)

    def in_double_double(self) -> Definite:
        rows = as_double_double(self.root.rows)
        root = Root.triangular(rows) if self.root.is_triangular else Root(rows)
        return Definite(root, as_double_double(self.scale), self.inverted)

    def unwrap(self, rank: int) -> Value:
        return Matrix(self.array).unwrap(rank)

    def take(self, batch_shape: Shape, index: Any) -> Definite:
        root = self._root_with(lambda rows, _: Matrix(rows).take(batch_shape, index).array)
        return Definite(root, take(self.scale, batch_shape, index), self.inverted)

    def rebatched(self, rearrange: Rearrange) -> Definite:
        return Definite(self._root_with(rearrange), rebatched(self.scale, rearrange), self.inverted)

    def _root_with(self, rearrange: Rearrange) -> Root:
        """The root with its batch rearranged, if it has one."""
        if self.root.rows.ndim == 2:
            return self.root
        rows = rebatched(self.root.rows, rearrange, 2)
        return Root.triangular(rows) if self.root.is_triangular else Root(rows)

    @staticmethod
    def join(values: Sequence[Definite], batch_shapes: Sequence[Shape]) -> Definite:
        inverted = all(value.inverted for value in values)
        triangles = [
            Matrix(v.root.triangle if inverted else Definite(v.root, 1.0, v.inverted).upper())
            for v in values
        ]
        root = Root.triangular(Matrix.join(triangles, batch_shapes).array)
        return Definite(root, join([value.scale for value in values], batch_shapes), inverted)

    def whitener(self) -> Array:
        """A W such that W'W is this matrix."""
        return weighted(self.root.inverse_rows if self.inverted else self.root.rows, self.scale)

    def upper(self) -> Array:
        """The whitener that is square and upper triangular."""
        triangle = triangulate(self.root.inverse_rows) if self.inverted else self.root.triangle
        return weighted(triangle, self.scale)

    def whiten(self, array: Array) -> Array:
        """W @ array, leaving out the scale."""
        if not self.inverted:
            return product(self.root.rows, array)
        if array.ndim > 2 and self.root.prefers_inverse(array):
            return product(self.root.inverse_rows, array)
        return solve(self.root.triangle, array, transposed=True)

    def colour(self, noise: Array) -> Array:
        """Columns with this covariance, from columns of white noise."""
        triangle = self.root.triangle
        columns = solve(triangle, noise) if self.inverted else product(triangle.mT, noise)
        return weighted(columns, self.scale)

    def __neg__(self) -> Matrix:
        return -Matrix(self.array)

    def __sub__(self, other: Matrix) -> Matrix:
        return Matrix(self.array) - other

    def __add__(self, other: Definite | Matrix) -> Any:
        """Definite if both are. Beside a general matrix this is one too, as in I - K."""
        if isinstance(other, Matrix):
            return other + Matrix(self.array)
        stack = concatenate([self.whitener(), other.whitener()], -2)
        return Definite(Root.triangular(triangulate(stack)))

    def __mul__(self, scalar: Value) -> Definite:
        return Definite(self.root, self.scale * scalar, self.inverted)

    __rmul__ = __mul__

    def __truediv__(self, scalar: Value) -> Definite:
        return Definite(self.root, self.scale / scalar, self.inverted)

    def __matmul__(self, other: Matrix | Definite) -> Matrix:
        half, root = self.whiten(other.array), self.root
        whole = solve(root.triangle, half) if self.inverted else product(root.rows.mT, half)
        return Matrix(scaled(whole, self.scale))

    def __repr__(self) -> str:
        return f"Definite({self.array!r})"


def weighted(rows: Array, weight: Value) -> Array:
    """Rows whose squares count `weight` times."""
    if isinstance(weight, (int, float)):
        return scaled(rows, math.sqrt(weight) if weight >= 0 else math.nan)
    return scaled(rows, sqrt(weight))
