"""Products, QR and triangular solves on stacks of matrices, of shape (*batch, rows, cols).

A single matrix goes straight to BLAS or LAPACK, and so does a stack that meets a single matrix.
Nothing here raises or warns on a singular or non-finite operand: the result is not finite.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .special import Value

Array = np.ndarray

_PANEL = 8  # columns that LAPACK reflects at a time


@cache
def _linalg() -> Any:
    import scipy.linalg

    return scipy.linalg


@cache
def eye(size: int) -> Array:
    """A shared, read-only identity."""
    return np.broadcast_to(np.eye(size), (size, size))


def rounded(scalar: Value) -> Value:
    """A float, or a float array of batch shape."""
    if isinstance(scalar, (int, float)):
        return scalar
    return np.asarray(scalar, dtype=float)[()]


def scaled(array: Array, scalar: Value) -> Array:
    """Each matrix times its own scalar."""
    if isinstance(scalar, (int, float)):
        return array if scalar == 1 else array * scalar
    return array * np.asarray(scalar, dtype=float)[..., None, None]


def concatenate(arrays: Sequence[Array], axis: int) -> Array:
    """Matrices one below another (axis -2) or side by side (-1), their batches broadcast."""
    batches = {array.shape[:-2] for array in arrays}
    if len(batches) > 1:
        batch = np.broadcast_shapes(*batches)
        arrays = [np.broadcast_to(array, batch + array.shape[-2:]) for array in arrays]
    return np.concatenate(arrays, axis)


def _flat(array: Array) -> Array:
    """The rows of all the matrices as one matrix."""
    return array.reshape(-1, array.shape[-1])


def product(a: Array, b: Array) -> Array:
    """a @ b, as one large product when only one side is batched."""
    if a.ndim > 2 and b.ndim == 2:
        return (_flat(a) @ b).reshape(a.shape[:-1] + b.shape[-1:])
    if a.ndim == 2 and b.ndim > 2:
        return product(b.mT, a.T).mT
    return a @ b


def inner(a: Array, b: Array) -> Value:
    """tr(a' b), by batch."""
    if a.ndim == b.ndim == 2:
        return float(np.vdot(a, b))
    return np.einsum("...ij,...ij->...", a, b)


def extend(triangle: Array, rows: Array) -> Array:
    """The upper triangular R with R'R = triangle' triangle + rows' rows, by Householder QR."""
    size = rows.shape[-1]
    if triangle.ndim > 2 or rows.ndim > 2:
        return np.asarray(np.linalg.qr(concatenate([triangle, rows], -2), mode="r"))
    return _linalg().lapack.dtpqrt(0, min(size, _PANEL), triangle, rows)[0]


def triangulate(rows: Array) -> Array:
    """The square upper triangular R with R'R = rows' rows.

    The reflections pivot on a block of zeros, never on one of the rows. Each row's rounding error
    then stays in proportion to that row, so a wide prior survives beside heavy data in any order.
    """
    size = rows.shape[-1]
    return extend(np.zeros((size, size), order="F"), rows)


def solve(triangle: Array, b: Array, transposed: bool = False) -> Array:
    """R^-1 b, or R'^-1 b, for an upper triangular R."""
    if triangle.ndim > 2:
        return _substitute(triangle, b, transposed)
    if b.ndim > 2:
        return solve(triangle, _flat(b.mT).T, transposed).T.reshape(b.mT.shape).mT
    return _linalg().blas.dtrsm(1.0, triangle, b, 0, 0, transposed)


@np.errstate(all="ignore")
def _substitute(triangle: Array, b: Array, transposed: bool) -> Array:
    """Substitution, one row of every matrix at a time."""
    size = triangle.shape[-1]
    matrix = triangle.mT if transposed else triangle
    x = np.empty(np.broadcast_shapes(triangle.shape[:-2], b.shape[:-2]) + b.shape[-2:])
    for i in range(size) if transposed else reversed(range(size)):
        known = slice(i) if transposed else slice(i + 1, size)
        done = np.einsum("...j,...jk->...k", matrix[..., i, known], x[..., known, :])
        x[..., i, :] = (b[..., i, :] - done) / matrix[..., i, i, None]
    return x


@np.errstate(all="ignore")
def cholesky(array: Array) -> Array:
    """The upper triangular R with R'R = array; NaN for each matrix that is not definite."""
    if array.ndim == 2:
        triangle, failed = _linalg().lapack.dpotrf(array)
        return np.full_like(triangle, np.nan) if failed else triangle
    triangle = np.zeros(array.shape)
    for i in range(array.shape[-1]):
        done = np.einsum("...j,...jk->...k", triangle[..., :i, i], triangle[..., :i, i:])
        row = array[..., i, i:] - done
        triangle[..., i, i:] = row / np.sqrt(row[..., :1])
    return np.where(triangle[..., -1:, -1:] > 0, triangle, np.nan)
