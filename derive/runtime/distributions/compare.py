"""P(X > Y) for independent scalar distributions, by integration or summation."""

from functools import partial
from typing import Any

import numpy as np

from ..linalg.batches import Array
from ..special.double_double import Value

_LEAST = 1e-3  # a smaller probability is found to the same absolute error as this one
_MAX_ERROR = 1e-8


def probability_above(first: Any, second: Any) -> Value:
    """P(first > second), with the batches broadcast."""
    if not hasattr(second, "probability_above"):  # its class may be from another package
        raise TypeError(f"probability_above takes a distribution over one number, not {second!r}")
    with np.errstate(all="ignore"):
        found = first._over_components(lambda one: second._over_components(partial(_above, one)))
    return np.clip(found, 0, 1) if np.ndim(found) else float(np.clip(found, 0, 1))


def _above(first: Any, second: Any) -> Array:
    """The same for two distributions that are not mixtures."""
    shape = np.broadcast_shapes(first.batch_shape, second.batch_shape)
    if second._whole:
        return second._mean_of_area(first, first.sf, shape)
    if first._whole:
        return first._mean_of_area(second, second.cdf, shape)
    _require_distinct(first, second)
    return second._expectation(first.sf, np.full(shape, _LEAST))


def _require_distinct(first: Any, second: Any) -> None:
    """Refuse if both have mass nearer to an end than any float, where all values would tie."""
    low, high = second.support()
    for name, end, inward in (("cdf", low, high), ("sf", high, low)):
        inside = np.nextafter(end, inward)
        areas = getattr(first, name), getattr(second, name)
        masses = [area(inside) - area(end) for area in areas]
        if np.any(masses[0] * masses[1] > _MAX_ERROR):
            raise ValueError(
                f"{first!r} and {second!r} both have mass too near an end of their support for "
                "float64 to order; compare them on another scale, such as the log"
            )
