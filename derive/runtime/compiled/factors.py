"""Small dense linear algebra, in place. It compiles in a fraction of the time of numba's own.

A positive definite matrix is held as an upper triangular `root` U, and is U'U. If it is
`inverted`, it is the inverse of that.
"""

import math

import numpy as np

from ..linalg.batched import Array
from .jit import ALLOCATES_NOTHING

NUMBA_OPTIONS = ALLOCATES_NOTHING
_SINGULAR = 1e-12  # a pivot's share of its column, below which it may be only rounding


def clear(block: Array) -> None:
    for row in range(block.shape[0]):
        for column in range(block.shape[1]):
            block[row, column] = 0.0


def add_rows(root: Array, rows: Array, weight: float) -> None:
    """Add weight * rows' rows to the matrix of a root, by Givens rotations. It spoils the rows."""
    if weight == 0:
        return
    size, scale = root.shape[0], np.sqrt(weight)
    for row in range(rows.shape[0]):
        for j in range(size):
            if rows[row, j] == 0:
                continue
            old, new = root[j, j], scale * rows[row, j]
            length = np.sqrt(old * old + new * new)
            if not 1e-140 < length < 1e140:
                length = math.hypot(old, new)
            cosine, sine = old / length, new / length
            root[j, j] = length
            for k in range(j + 1, size):
                old, new = root[j, k], rows[row, k]
                root[j, k] = cosine * old + sine * scale * new
                rows[row, k] = cosine * new - sine / scale * old


def whiten(root: Array, inverted: bool, block: Array) -> None:
    """Multiply a block on the left by a W for which W'W is the matrix."""
    size = block.shape[0]
    for column in range(block.shape[1]):
        for j in range(size):
            if inverted:
                total = block[j, column]
                for k in range(j):
                    total -= root[k, j] * block[k, column]
                block[j, column] = total / root[j, j]
            else:
                total = 0.0
                for k in range(j, size):
                    total += root[j, k] * block[k, column]
                block[j, column] = total


def colour(root: Array, inverted: bool, block: Array) -> None:
    """Multiply a block on the left by W'. White noise then has the matrix as its covariance."""
    size = block.shape[0]
    for column in range(block.shape[1]):
        for j in range(size - 1, -1, -1):
            if inverted:
                total = block[j, column]
                for k in range(j + 1, size):
                    total -= root[j, k] * block[k, column]
                block[j, column] = total / root[j, j]
            else:
                total = 0.0
                for k in range(j + 1):
                    total += root[k, j] * block[k, column]
                block[j, column] = total


def set_whitener(root: Array, inverted: bool, rows: Array) -> None:
    """Make some rows a W for which W'W is the matrix."""
    clear(rows)
    for j in range(len(root)):
        rows[j, j] = 1.0
    whiten(root, inverted, rows)


def log_det(root: Array) -> float:
    total = 0.0
    for j in range(len(root)):
        total += 2 * np.log(abs(root[j, j]))
    return total


def is_definite(root: Array) -> bool:
    """Whether each column is finite, and has a part that the columns before it don't span."""
    for j in range(len(root)):
        for k in range(j + 1):
            if not _SINGULAR * abs(root[k, j]) < abs(root[j, j]):
                return False
    return True
