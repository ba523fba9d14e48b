"""What only the formulas of a variational fit call.

An array that has an axis for a label's values has it first, so that each value's rows lie together.
"""

import numpy as np

from ..linalg.batched import Array
from ..linalg.batches import IN_CACHE
from ..linalg.matrices import Definite, Matrix, vector
from ..special.functions import Value
from .features import square_between

__all__ = [
    "by_value",
    "chance_of_one",
    "diagonal_of",
    "normalised",
    "square_between",
    "zero_matrix",
]


def normalised(log_weights: Array) -> tuple[Array, Array]:
    """Probabilities in proportion to exp(log_weights) along the first axis, and their entropy."""
    logs = log_weights.reshape(len(log_weights), -1)
    (values, count), chances = logs.shape, np.empty(logs.shape)
    step, entropy = max(IN_CACHE // 2 // values, 1), np.empty(count)
    room = np.empty((2, values * min(step, count)))  # used again by each block
    for block in (slice(start, start + step) for start in range(0, count, step)):
        own = logs[:, block]
        shifted, weights = (each[: own.size].reshape(own.shape) for each in room)
        # The largest log becomes 1 / 64, since `exp` branches slowly at exactly 0.
        np.exp(np.subtract(own, own.max(0) - 1 / 64, out=shifted), out=weights)
        scale, weighted = 1 / weights.sum(0), np.einsum("ki,ki->i", weights, shifted)
        if np.isnan(weighted).any():  # an impossible value adds nothing
            weighted = (weights * np.where(weights == 0, 0, shifted)).sum(0)
        np.multiply(weights, scale, out=chances[:, block])
        entropy[block] = -np.log(scale) - weighted * scale
    return chances.reshape(log_weights.shape), entropy.reshape(log_weights.shape[1:])


def by_value(chances: Array) -> Matrix:
    """Each element's probabilities as a vector."""
    return vector(np.moveaxis(chances, 0, -1))


def chance_of_one(chances: Array) -> Value:
    return chances[1]


def diagonal_of(S: Definite) -> Matrix:
    return vector(np.square(S.whitener()).sum(-2))


def zero_matrix(rows: int, columns: int) -> Matrix:
    return Matrix(np.zeros((rows, columns)))
