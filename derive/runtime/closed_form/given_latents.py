"""The last step of a joint draw at several rows: each row's value, given the drawn latents."""

from typing import Any

import numpy as np

from ..linalg.batches import Array, Shape, unwrap


def at_latents(
    found: Any, random: bool, rank: int, shape: Shape, rng: np.random.Generator
) -> Array:
    """A draw from a new row's distribution or, if not `random`, a derived quantity's value."""
    return found._draw(rng, shape) if random else np.asarray(unwrap(np.ones(shape) * found, rank))
