"""The triangular root of a sum over many rows, found a block of rows at a time.

Rows wait in a `stack`, which holds them as its columns. When it is full they are replaced by their
root. That takes the modified Gram-Schmidt method, whose root is as accurate as Householder's
(Bjorck, 1967) and doesn't depend on the order of rows of very different weights.
"""

import numpy as np

from ..linalg.batched import Array
from .jit import ALLOCATES_NOTHING, SUMS_IN_ANY_ORDER

NUMBA_OPTIONS = ALLOCATES_NOTHING | SUMS_IN_ANY_ORDER
BLOCK = 128  # the rows that a stack holds besides a root's


def push(root: Array, stack: Array, height: int, rows: Array, weight: float) -> int:
    """Add rows of some weight to a stack of some height, and give its new height."""
    for row in range(len(rows) if weight != 0 else 0):
        if height == stack.shape[1]:
            find_root(root, stack, height)
            height = len(root)
            for j in range(height):
                for k in range(height):
                    stack[k, j] = root[j, k]
        for k in range(len(root)):
            stack[k, height] = np.sqrt(weight) * rows[row, k]
        height += 1
    return height


def find_root(root: Array, stack: Array, height: int) -> None:
    """Write the upper triangle of the root of a stack's rows. It spoils the stack."""
    for j in range(len(root)):
        own = stack[j][:height]
        length = root[j, j] = _length(own)
        for row in range(height if length else 0):
            own[row] /= length
        for k in range(j + 1, len(root)):
            other, shared = stack[k], 0.0
            for row in range(height):
                shared += own[row] * other[row]
            for row in range(height):
                other[row] -= shared * own[row]
            root[j, k] = shared


def _length(values: Array) -> float:
    total = 0.0
    for row in range(len(values)):
        total += values[row] * values[row]
    if 1e-280 < total < 1e280:
        return np.sqrt(total)
    total = 0.0
    for row in range(len(values)):  # the squares are beyond the range of floats
        total = np.hypot(total, values[row])
    return total
