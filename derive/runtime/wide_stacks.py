"""Products, QR and triangular solves in Wide numbers, for evidence whose terms cancel.

These are the textbook loops, and far slower than LAPACK. Each operand may be Wide or plain.
"""

import numpy as np

from .wide import Value, Wide, as_wide, sqrt


def product(a: Value, b: Value) -> Wide:
    return (as_wide(a)[..., None] * b[..., None, :, :]).sum(-2)


def inner(a: Value, b: Value) -> Wide:
    return (as_wide(a) * b).sum((-2, -1))


def triangulate(rows: Wide) -> Wide:
    """Modified Gram-Schmidt, whose triangular factor is as accurate as Householder's."""
    size = rows.shape[-1]
    hi, lo = np.zeros((2, *rows.shape[:-2], size, size))
    for j in range(size):
        dots = (rows[..., :1] * rows).sum(-2)
        length = sqrt(dots[..., :1] + (dots.hi[..., :1] == 0))
        row = dots / length
        hi[..., j, j:], lo[..., j, j:] = row.hi, row.lo
        rows = rows[..., 1:] - rows[..., :1] * (row / length)[..., None, 1:]
    return Wide(hi, lo)


def solve(triangle: Value, b: Value, transposed: bool) -> Wide:
    """Substitution, which takes each unknown from the other equations as soon as it is found."""
    size = triangle.shape[-1]
    matrix, left = triangle.mT if transposed else triangle, as_wide(b)
    hi, lo = np.zeros((2, *np.broadcast_shapes(triangle.shape[:-2], b.shape[:-2]), *b.shape[-2:]))
    for j in range(size) if transposed else reversed(range(size)):
        found = left[..., j, :] / matrix[..., j, j, None]
        hi[..., j, :], lo[..., j, :] = found.hi, found.lo
        left = left - found[..., None, :] * matrix[..., j, None]
    return Wide(hi, lo)
