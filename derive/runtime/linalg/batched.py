"""Products, QR and triangular solves on stacks of matrices, of shape (*batch, rows, cols).

A single matrix goes straight to BLAS or LAPACK, and so does a stack that meets a single matrix.
Nothing here raises or warns on a singular or non-finite operand: the result is not finite.
If any operand is DoubleDouble, so is the result.
"""

import inspect
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..special.double_double import DoubleDouble, Value, as_double_double
from . import batched_double_double, tall
from .batches import LONGEST_DOT, Array, long_dot, spans

_PANEL = 8  # columns that LAPACK reflects at a time
# SciPy's BLAS keeps to the calling thread up to these sizes; `tall` says why that matters.
_ROWS_TO_REFLECT = 1000
_NUMBERS_TO_SOLVE = 1023
_SHORT = 100  # columns, beyond which the threads pay


@cache
def _linalg() -> Any:
    import scipy.linalg

    return scipy.linalg


@cache
def _qr_insert() -> Any:
    return inspect.unwrap(_linalg().qr_insert)  # SciPy's wrapper for batches triples its time


@cache
def eye(size: int) -> Array:
    """A shared, read-only identity."""
    return np.broadcast_to(np.eye(size), (size, size))


def scaled(array: Value, scalar: Value) -> Value:
    """Each matrix times its own scalar."""
    if type(scalar) is float or type(scalar) is int:
        return array if scalar == 1 else array * scalar
    return array * scalar[..., None, None]


def concatenate(arrays: Sequence[Value], axis: int) -> Value:
    """Matrices one below another (axis -2) or side by side (-1), their batches broadcast."""
    if DoubleDouble in map(type, arrays):
        pairs = [as_double_double(array)[...] for array in arrays]
        highs, lows = [pair.hi for pair in pairs], [pair.lo for pair in pairs]
        return DoubleDouble(concatenate(highs, axis), concatenate(lows, axis))
    try:
        return np.concatenate(arrays, axis)
    except ValueError:
        batch = np.broadcast_shapes(*(array.shape[:-2] for array in arrays))
        return np.concatenate([np.broadcast_to(a, batch + a.shape[-2:]) for a in arrays], axis)


def difference(a: Value, b: Value) -> Value:
    """a - b, quickly even if `a` is a long batch of small matrices and `b` is one."""
    if type(a) is type(b) is np.ndarray and a.shape[1:] == b.shape:
        return tall.less_row(a, b)
    return a - b


def diagonal_of(array: Value) -> Value:
    if type(array) is DoubleDouble:
        return array.rearranged(diagonal_of)
    return array.diagonal(0, -2, -1)


def _flat(array: Array) -> Array:
    """The rows of all the matrices as one matrix."""
    return array.reshape(-1, array.shape[-1])


def product(a: Value, b: Value) -> Value:
    """a @ b, as one large product when only one side is batched."""
    if type(a) is DoubleDouble or type(b) is DoubleDouble:
        return batched_double_double.product(a, b)
    if b.ndim > 2:
        return a @ b if a.ndim > 2 else product(b.mT, a.T).mT
    if a.ndim > 2:
        return tall.product(_flat(a), b).reshape(a.shape[:-1] + b.shape[-1:])
    return a.dot(b)


def inner(a: Value, b: Value) -> Value:
    """tr(a' b), by batch."""
    if type(a) is DoubleDouble or type(b) is DoubleDouble:
        return batched_double_double.inner(a, b)
    if a.ndim == b.ndim == 2:
        return float(np.vdot(a, b) if a.size <= LONGEST_DOT else long_dot(a.ravel(), b.ravel()))
    return np.einsum("...ij,...ij->...", a, b)


def extend(triangle: Array, rows: Array) -> Array:
    """The upper triangular R with R'R = triangle' triangle + rows' rows, by Householder QR."""
    size = rows.shape[-1]
    if triangle.ndim > 2 or rows.ndim > 2:
        return np.asarray(np.linalg.qr(concatenate([triangle, rows], -2), mode="r"))
    if len(rows) <= _ROWS_TO_REFLECT or size > _SHORT:
        return _linalg().lapack.dtpqrt(0, min(size, _PANEL), triangle, rows)[0]
    for span in spans(len(rows), _ROWS_TO_REFLECT):
        triangle = extend(triangle, rows[span])
    return triangle


def rotate_in(triangle: Array, row: Array) -> Array:
    """`extend` for one row, by Givens rotations, which keep a light triangle beside a heavy row."""
    size = len(triangle)
    return _qr_insert()(eye(size), triangle, row, size, check_finite=False)[1][:size]


def triangulate(rows: Value) -> Value:
    """The square upper triangular R with R'R = rows' rows.

    The reflections pivot on a block of zeros, never on one of the rows. Each row's rounding error
    then stays in proportion to that row, so a vague prior survives beside heavy data in any order.
    """
    if type(rows) is DoubleDouble:
        return batched_double_double.triangulate(rows)
    size = rows.shape[-1]
    return extend(np.zeros((size, size), order="F"), rows)


def solve(triangle: Value, b: Value, transposed: bool = False) -> Value:
    """R^-1 b, or R'^-1 b, for an upper triangular R."""
    if type(triangle) is DoubleDouble or type(b) is DoubleDouble:
        return batched_double_double.solve(triangle, b, transposed)
    if triangle.ndim > 2:
        return _substitute(triangle, b, transposed)
    if b.ndim > 2 or b.size > _NUMBERS_TO_SOLVE:
        return _solve_rows(triangle, _flat(b.mT), transposed).reshape(b.mT.shape).mT
    return _linalg().blas.dtrsm(1.0, triangle, b, 0, 0, transposed)


def _solve_rows(triangle: Array, rows: Array, transposed: bool) -> Array:
    """`solve` for many right-hand sides, with which BLAS is twice as quick if they are rows."""
    step = _NUMBERS_TO_SOLVE // len(triangle) if len(triangle) <= _SHORT else len(rows) + 1
    dtrsm, triangle = _linalg().blas.dtrsm, np.asfortranarray(triangle)
    found = np.empty(rows.shape, order="F")
    for piece in spans(len(rows), step):
        found[piece] = dtrsm(1.0, triangle, rows[piece], 1, 0, not transposed)
    return found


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
