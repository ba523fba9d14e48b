"""Indexing, joining and unwrapping batches of values, whether they are scalars or matrices."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..special.double_double import DoubleDouble, Value

Array = np.ndarray
Shape = tuple[int, ...]

IN_CACHE = 2**16  # numbers of a long batch to work on at a time, few enough to stay in cache
LONGEST_DOT = 8192  # BLAS shares a longer one among threads, and waits for any that has no core


class BatchOfMatrices:
    """A value with axes of its own, which has a method for each function on batches."""

    __array_ufunc__ = None
    batch_shape: Any
    unwrap: Callable[..., Value]
    take: Callable[..., Value]
    rebatched: Callable[..., Value]
    join: Callable[..., Value]


def batch_of(value: Value) -> Shape:
    """The batch shape of a number, an array, a DoubleDouble or a matrix."""
    return getattr(value, "batch_shape" if isinstance(value, BatchOfMatrices) else "shape", ())


def spans(length: int, step: int) -> Iterator[slice]:
    """Slices that cut an axis into blocks of `step` items, or of one if `step` is 0."""
    return (slice(start, start + (step or 1)) for start in range(0, length, step or 1))


def long_dot(a: Array, b: Array) -> Value:
    """`np.vecdot`, in pieces that BLAS does on the calling thread."""
    whole = a.shape[-1] - a.shape[-1] % LONGEST_DOT
    if not whole:
        return np.vecdot(a, b)
    pieces = (x[..., :whole].reshape(*x.shape[:-1], -1, LONGEST_DOT) for x in (a, b))
    return np.vecdot(*pieces).sum(-1) + np.vecdot(a[..., whole:], b[..., whole:])


def has_finite_squares(array: Array) -> bool:
    """Whether the sum of squares is finite, which shows in one pass that every element is."""
    if array.size <= LONGEST_DOT:
        return math.isfinite(np.vdot(array, array))
    with np.errstate(all="ignore"):
        return math.isfinite(long_dot(flat := array.ravel("K"), flat))


def unwrap(value: Value, rank: int) -> Value:
    """What users see: a float, or an array with `rank` event axes after the batch."""
    if isinstance(value, BatchOfMatrices):
        return value.unwrap(rank)
    array = np.asarray(value, dtype=float)
    return array if array.ndim else float(array)


def take(value: Value, batch_shape: Shape, index: Any) -> Value:
    """value[index] over the batch axes. What the whole batch shares stays as it is."""
    if isinstance(value, BatchOfMatrices):
        return value.take(batch_shape, index)
    if type(value) is DoubleDouble:
        return value.rearranged(lambda part: take(part, batch_shape, index))
    return unwrap(np.broadcast_to(value, batch_shape)[index], 0) if np.ndim(value) else value


def join(values: Sequence[Value], batch_shapes: Sequence[Shape]) -> Value:
    """The values end to end along the first batch axis; one without a batch counts as one."""
    shapes = [shape or (1,) for shape in batch_shapes]
    if isinstance(values[0], BatchOfMatrices):
        return values[0].join(values, shapes)
    return np.concatenate([np.broadcast_to(*pair) for pair in zip(values, shapes, strict=True)])
