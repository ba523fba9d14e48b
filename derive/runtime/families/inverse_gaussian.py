"""The InverseGaussian family."""

from __future__ import annotations

import numpy as np

from ..distributions.continuous import Continuous
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..tail_areas.normal import erfcx, ndtr

_NARROW = 1e-3  # relative: over such a gap a difference loses three digits, and a rule loses none
_UNDERFLOW = 40.0  # the Normal deviate beyond which an area is 0


class InverseGaussian(Continuous):
    """InverseGaussian(mean, shape)."""

    def _cdf(self, x: Value) -> Value:
        z, mirrored = self._deviate(x)
        return ndtr(z) + mirrored

    def _sf(self, x: Value) -> Value:
        z, mirrored = self._deviate(x)
        mean, lam = self._arrays
        # The area is exp(-z^2 / 2) / 2 times the fall of erfcx over this gap, about this middle.
        gap, middle = np.sqrt(2 * lam / x), np.sqrt(lam / 2) * np.sqrt(x) / mean
        cancels = (gap < _NARROW * (1 + middle)) & (z < _UNDERFLOW)
        area = np.exp(-z * z / 2) / 2 * _fall_of_erfcx(middle, gap) if np.any(cancels) else 0.0
        return np.where(cancels, area, np.maximum(ndtr(-z) - mirrored, 0))

    def _mean(self) -> Value:
        return self._arrays[0]

    def _var(self) -> Value:
        mean, lam = self._arrays
        return mean**3 / lam

    def _mode(self) -> Value:
        mean, lam = self._arrays
        ratio = 1.5 * mean / lam
        return mean / (np.hypot(1, ratio) + ratio)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        mean, lam = self._arrays
        # Michael, Schucany and Haas's two roots, in a form that doesn't cancel
        w = mean / (2 * lam) * rng.standard_normal(shape) ** 2
        root = 1 + w + np.sqrt(w) * np.sqrt(w + 2)
        return np.where(rng.random(shape) * (1 + root) < 1, mean * root, mean / root)

    def _deviate(self, x: Value) -> tuple[Value, Value]:
        """The Normal deviate of x, and what the cdf adds to that deviate's area."""
        mean, lam = self._arrays
        slope = np.sqrt(lam / x) / mean
        z = slope * (x - mean)
        return z, np.exp(-z * z / 2) * erfcx(slope * (x + mean) / np.sqrt(2)) / 2


def _fall_of_erfcx(middle: Value, gap: Value) -> Value:
    """erfcx(middle - gap / 2) - erfcx(middle + gap / 2), by two-point Gauss-Legendre quadrature."""
    nodes = middle - gap / np.sqrt(12), middle + gap / np.sqrt(12)
    return gap * sum(1 / np.sqrt(np.pi) - t * erfcx(t) for t in nodes)
