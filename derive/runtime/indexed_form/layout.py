"""Between the formulas' layout, whose last batch axis is of hypotheses or draws, and users'."""

from typing import Any

import numpy as np

from ..linalg.batches import Array, Shape
from ..linalg.rebatching import rebatched
from ..special.double_double import Value


def picked(value: Value, index: Any) -> Value:
    """A value at some index of its last batch axis. An array of indices keeps that axis."""

    def pick(array: Array, rank: int) -> Array:
        axis = array.ndim - rank - 1
        if array.shape[axis] > 1:
            return array.take(index, axis)
        return array if np.ndim(index) else array.take(0, axis)

    return rebatched(value, pick)


def for_users(distribution: Any, hypothesis: int, shape: Shape, dropped: Shape = ()) -> Any:
    """A distribution under one hypothesis, as a batch of this shape without the `dropped` axes."""

    def moved(value: Value) -> Value:
        if type(value) is int:
            return value
        value = picked(value, hypothesis)
        value = np.ones(shape) * value if shape else value
        value = rebatched(value, lambda array, _: array.squeeze(dropped))
        return float(value) if isinstance(value, np.ndarray) and not value.ndim else value

    new = object.__new__(type(distribution))
    given = {name: moved(value) for name, value in distribution._given.items()}
    new._start(given, tuple(map(moved, distribution._args)))
    return new


def over_elements(value: Value, shape: Shape) -> Value:
    """The sum over the elements of some plates, which leaves the last axis."""
    last = np.shape(value)[-1:] or (1,)
    full = rebatched(value * np.ones(1), lambda array, _: np.broadcast_to(array, shape + last))
    return rebatched(full, lambda array, _: array.reshape(-1, *last).T.copy()).sum(-1)
