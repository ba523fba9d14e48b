"""Standard normal variates, by Marsaglia and Tsang (2000), "The ziggurat method".

NumPy's version branches on a random sign, which takes over half its time. Here one uniform number
gives the layer, from its first 8 bits, and a signed point in that layer, from the other 45.
"""

import math

import numpy as np
from numpy.random import Generator

from ..linalg.batched import Array
from .jit import ALLOCATES_NOTHING

NUMBA_OPTIONS = ALLOCATES_NOTHING
_LAYERS = 256  # of equal area, which cover exp(-x^2 / 2)
_TAIL = 3.6541528853610088  # where the lowest gives way to the tail, if the highest is to end at 1


def _half_widths() -> Array:
    """Those of the layers from the lowest up, which is widened by the tail's area; and then 0."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    widths = [area / height, _TAIL]
    while len(widths) < _LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


_WIDTHS = _half_widths()
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)


def standard_normal(rng: Generator) -> float:
    while True:
        uniform = rng.random() * _LAYERS
        layer = int(uniform)
        x = (2 * (uniform - layer) - 1) * _WIDTHS[layer]
        if abs(x) < _WIDTHS[layer + 1]:
            return x
        if layer == 0:
            break
        low, high = _HEIGHTS[layer], _HEIGHTS[layer + 1]
        if low + (high - low) * rng.random() < math.exp(-x * x / 2):
            return x
    while True:  # Marsaglia (1964), "Generating a variable from the tail of the normal"
        beyond = -math.log(1 - rng.random()) / _TAIL
        if rng.random() < math.exp(-beyond * beyond / 2):
            return math.copysign(_TAIL + beyond, x)
