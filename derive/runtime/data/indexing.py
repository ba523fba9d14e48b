"""Looking up an indexed name, whose array has the axes (its indices, chains), at other indices.

An index is a number or an array of codes whose last axis is that of the chains, or of length 1.
"""

from typing import Any

import numpy as np

from ..linalg.batches import Array, batch_of
from ..linalg.linear import vector
from ..linalg.matrices import Matrix
from ..linalg.rebatching import rebatched
from ..special.double_double import Value


def indicator(holds: Any) -> Value:
    """1.0 where a comparison holds, and 0.0 elsewhere."""
    return np.multiply(holds, 1.0)


def at(value: Value, *indices: Any, part: tuple[Any, ...] = ()) -> Value:
    """value[indices], and then the component `part` of that vector or matrix.

    A value with no batch is the same at every index. One step past the end of a chain gives some
    other element, which the formulas multiply by 0.
    """
    if not part:
        return rebatched(value, lambda array, rank: _look_up(array, indices))
    array, depth = value.array, len(batch_of(value)) - 1
    if len(part) == 1 and array.shape[-1] == 1:
        array = array[..., 0]
    if depth < 0:
        array, indices, depth = array[None], (), 0
    # With the chains' axis behind the picked ones, a component is just a further index.
    found = _look_up(np.moveaxis(array, depth, depth + len(part)), (*indices, *part))
    return vector(found) if array.ndim > depth + 1 + len(part) else found


def along(value: Value, *indices: Any) -> Matrix:
    """The vector along a scalar name's last index, at its other indices."""
    return vector(_look_up(np.moveaxis(value, len(indices), -1), indices))


def _look_up(array: Array, indices: tuple[Any, ...]) -> Array:
    """An array with the axes (indices, chains, own) at some indices."""
    if not indices:
        return array
    depth = len(indices)
    sizes, (chains, *own) = array.shape[:depth], array.shape[depth:]
    place = flat_index(indices, sizes)
    if not place.ndim:
        return array[np.unravel_index(place, sizes)]
    if not array.size:
        return np.empty(np.broadcast_shapes(place.shape, (chains,)) + tuple(own), array.dtype)
    if place.shape[-1] == 1:
        return array.reshape(-1, chains, *own).take(place[..., 0], axis=0, mode="clip")
    if chains > 1:
        place = place * chains + np.arange(chains)
    return array.reshape(-1, *own).take(place, axis=0, mode="clip")


def flat_index(indices: tuple[Any, ...], sizes: tuple[int, ...]) -> Array:
    """The place of an element among all those of an array with these sizes."""
    place = np.asarray(indices[0], np.intp)
    for index, size in zip(indices[1:], sizes[1:], strict=True):
        place = place * size + np.asarray(index, np.intp)
    return place
