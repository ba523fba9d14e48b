"""Products, QR and triangular solves in DoubleDouble numbers, for evidence whose terms cancel.

Small matrices take the textbook loops. Large ones are halved, so that nearly all the work is in
products, which BLAS can do. Each operand may be DoubleDouble or plain.
"""

import numpy as np

from ..special.double_double import DoubleDouble, Value, as_double_double, where
from ..special.powers import sqrt

_SMALL = 12  # columns, up to which a loop is quicker than halving


def product(a: Value, b: Value) -> DoubleDouble:
    if min(*a.shape[-2:], b.shape[-1]) > _SMALL / 2:
        return _product_by_slices(as_double_double(a)[...], as_double_double(b)[...])
    return (as_double_double(a)[..., None] * b[..., None, :, :]).sum(-2)


def inner(a: Value, b: Value) -> DoubleDouble:
    return (as_double_double(a) * b).sum((-2, -1))


def triangulate(rows: DoubleDouble) -> DoubleDouble:
    """Modified Gram-Schmidt, whose triangular factor is as accurate as Householder's."""
    triangle = _zeros(*rows.shape[:-2], rows.shape[-1], rows.shape[-1])
    _orthogonalise(rows, _zeros(*rows.shape), triangle)
    return triangle


def solve(triangle: Value, b: Value, transposed: bool) -> DoubleDouble:
    """R^-1 b, or R'^-1 b, for an upper triangular R."""
    x = _zeros(*np.broadcast_shapes(triangle.shape[:-2], b.shape[:-2]), *b.shape[-2:])
    matrix = triangle.mT if transposed else triangle
    _substitute(matrix, as_double_double(b), x, forwards=transposed)
    return x


def _zeros(*shape: int) -> DoubleDouble:
    return DoubleDouble(np.zeros(shape), np.zeros(shape))


def _assign(view: DoubleDouble, value: DoubleDouble) -> None:
    view.hi[...], view.lo[...] = value.hi, value.lo


def _orthogonalise(rows: DoubleDouble, Q: DoubleDouble, R: DoubleDouble) -> None:
    """Fill Q and R, so that rows = Q R.

    Taking out the columns of Q one at a time is the same as taking them out together with the
    coefficients (I + L)^-1 Q' rows, where L is the part of Q'Q below the diagonal (Bjorck,
    "Numerics of Gram-Schmidt orthogonalization", 1994). That holds even if Q is not orthogonal.
    """
    size = rows.shape[-1]
    if size <= _SMALL:
        for j in range(size):
            dots = (rows[..., :1] * rows).sum(-2)
            length = sqrt(dots[..., :1] + (dots.hi[..., :1] == 0))
            row, column = dots / length, rows[..., 0] / length
            _assign(R[..., j, j:], row)
            _assign(Q[..., j], column)
            rows = rows[..., 1:] - column[..., None] * row[..., None, 1:]
        return
    half = size // 2
    done, rest = Q[..., :half], rows[..., half:]
    _orthogonalise(rows[..., :half], done, R[..., :half, :half])
    overlaps = where(np.tri(half, k=-1, dtype=bool), product(done.mT, done), np.eye(half))
    coefficients = R[..., :half, half:]
    _substitute(overlaps, product(done.mT, rest), coefficients, forwards=True)
    _orthogonalise(rest - product(done, coefficients), Q[..., half:], R[..., half:, half:])


def _substitute(matrix: Value, b: DoubleDouble, x: DoubleDouble, *, forwards: bool) -> None:
    """Fill x, so that matrix x = b. The matrix is lower triangular if `forwards`, else upper."""
    size = matrix.shape[-1]
    if size <= _SMALL:
        for j in range(size) if forwards else reversed(range(size)):
            found = b[..., j, :] / matrix[..., j, j, None]
            _assign(x[..., j, :], found)
            b = b - found[..., None, :] * matrix[..., j, None]
        return
    halves = slice(size // 2), slice(size // 2, size)
    first, second = halves if forwards else halves[::-1]
    _substitute(matrix[..., first, first], b[..., first, :], x[..., first, :], forwards=forwards)
    left = b[..., second, :] - product(matrix[..., second, first], x[..., first, :])
    _substitute(matrix[..., second, second], left, x[..., second, :], forwards=forwards)


def _product_by_slices(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    """a @ b from slices with so few bits that BLAS multiplies the leading ones exactly.

    See Ozaki, Ogita, Oishi and Rump, "Error-free transformations of matrix multiplication by using
    fast routines of matrix multiplication and its applications", 2012.
    """
    bits = (52 - a.shape[-1].bit_length()) // 2
    # Powers of 2 move from a's columns to b's rows, so that their units do not matter.
    shift = (_exponent(b.hi, -1).mT - _exponent(a.hi, -2)) // 2
    a1, a2, a3 = _slices(a, np.ldexp(1.0, shift), -1, bits)
    b1, b2, b3 = _slices(b, np.ldexp(1.0, -shift.mT), -2, bits)
    tail = b2 + b3
    return DoubleDouble(a1 @ b1) + (a1 @ b2 + a2 @ b1) + (a1 @ b3 + a2 @ tail + a3 @ (b1 + tail))


def _exponent(array: np.ndarray, axis: int) -> np.ndarray:
    """The power of 2 that bounds the magnitudes along an axis."""
    return np.frexp(np.abs(array).max(axis, keepdims=True))[1]


def _slices(x: DoubleDouble, scale: np.ndarray, axis: int, bits: int) -> list[np.ndarray]:
    """Three arrays that sum to x * scale. Two have `bits` bits, on a grid along `axis`."""
    rest, slices = x.hi * scale, []
    top = _exponent(rest, axis)
    for level in (1, 2):
        rounder = np.ldexp(1.5, top + 52 - level * bits)  # adding it rounds to the grid
        slices.append(rest + rounder - rounder)
        rest = rest - slices[-1]
    return [*slices, rest + x.lo * scale]
