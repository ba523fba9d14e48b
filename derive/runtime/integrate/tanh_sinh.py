"""The tanh-sinh substitution (Takahasi and Mori 1974, Publ. RIMS 9, 721)."""

import numpy as np

from ..linalg.batches import Array


def tanh_sinh(t: Array) -> tuple[Array, Array]:
    """For the point of (0, 1) that a real t maps to: its distance from the nearer end, and dx/dt.

    The points crowd towards the ends, so an integrand may have a pole or a narrow peak there.
    """
    gap = 1 / (1 + np.exp(np.pi * np.sinh(abs(t))))
    return gap, np.pi * np.cosh(t) * gap * (1 - gap)
