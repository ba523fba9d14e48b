"""Some components of a vector or a matrix, as distributions over one number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..linalg.batches import Array, Shape, take


def components_at(joint: Any, index: Any) -> Any:
    """The marginals at an index of the axes of `joint.mean()`."""
    if joint.family is None:
        raise joint._lacks("marginal")
    shape = joint.batch_shape + joint._event_shape
    places = np.arange(np.prod(shape, dtype=int)).reshape(shape)[index]
    chosen = joint._components(lambda value: take(value, shape, index))
    if np.ndim(places):
        chosen._draw = _DrawnTogether(joint, places)
    return chosen


@dataclass(frozen=True)
class _DrawnTogether:
    """Takes the place of the marginals' `_draw`, which would make the components independent."""

    joint: Any
    places: Array

    def __call__(self, rng: np.random.Generator, shape: Shape) -> Array:
        size = shape[: len(shape) - self.places.ndim]
        return self.joint.rvs(size, rng).reshape(*size, -1)[..., self.places]
