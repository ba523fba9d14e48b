"""The InverseGaussian family."""

from __future__ import annotations

import numpy as np

from ..distributions.continuous import Continuous
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..tail_areas.normal import erfcx, ndtr


class InverseGaussian(Continuous):
    """InverseGaussian(mean, shape)."""

    def _cdf(self, x: Value) -> Value:
        z, mirrored = self._deviate(x)
        return ndtr(z) + mirrored

    def _sf(self, x: Value) -> Value:
        z, mirrored = self._deviate(x)
        return np.maximum(ndtr(-z) - mirrored, 0)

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
