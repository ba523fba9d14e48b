"""The GeneralizedInverseGaussian family."""

from __future__ import annotations

import numpy as np

from ..distributions.continuous import Continuous
from ..linalg.batches import Array, Shape
from ..special.bessels import log_besselk
from ..special.double_double import DoubleDouble, Value, rounded


class GeneralizedInverseGaussian(Continuous):
    """GeneralizedInverseGaussian(p, a, b), with kernel x^(p - 1) exp(-(a x + b / x) / 2)."""

    def _mean(self) -> Value:
        _, a, b = self._arrays
        return np.sqrt(b / a) * np.exp(rounded(self._log_bessel(1) - self._log_bessel(0)))

    def _var(self) -> Value:
        excess = self._log_bessel(2) + self._log_bessel(0) - 2 * self._log_bessel(1)
        return self._mean() ** 2 * np.expm1(rounded(excess))

    def _mode(self) -> Value:
        p, a, b = self._arrays
        root = np.hypot(p - 1, np.sqrt(a * b))
        return np.where(p > 1, (p - 1 + root) / a, b / (root + (1 - p)))

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        p, a, b = self._arrays
        return draw_generalized_inverse_gaussian(rng, p, a, b, shape)

    def _log_bessel(self, moment: int) -> Value:
        p, a, b = self._arrays
        return log_besselk(DoubleDouble(p) + moment, DoubleDouble(np.sqrt(a * b)))


@np.errstate(all="ignore")
def draw_generalized_inverse_gaussian(
    rng: np.random.Generator, p: Value, a: Value, b: Value, shape: Shape
) -> Array:
    """Devroye's method. The log of a draw has a concave log density, here with its peak at 0."""
    order, omega = np.abs(p), np.sqrt(a) * np.sqrt(b)
    peak = order + np.hypot(order, omega)
    alpha = omega * (omega / peak)

    def drop(x: Value) -> Value:
        return 2 * alpha * np.sinh(x / 2) ** 2 + order * (np.expm1(x) - x)

    def tangent(x: Value) -> tuple[Value, Value]:
        """Where the tangent at x reaches the peak's height, and the signed area of its tail."""
        run = 1 / (alpha * np.sinh(x) + order * np.expm1(x))
        return x - run * drop(x), run

    # Any two tangents give an envelope. These touch where the log density has fallen by about 1.
    right = np.where(drop(1) > 1, np.sqrt(2 / (alpha + order)), np.log(4 / (alpha + 2 * order)))
    far_left = np.minimum(1 + 1 / order, np.arccosh(1 + 1 / alpha))
    left = np.where(drop(-1) > 1, np.sqrt(2 / (alpha + order)), far_left)
    (start, left_run), (stop, right_run) = tangent(-left), tangent(right)
    logs, waiting = np.empty(shape), np.ones(shape, bool)
    while waiting.any():
        x = start + left_run + rng.random(shape) * (stop + right_run - start - left_run)
        fall = rng.standard_exponential(shape) * ((x < start) | (x > stop))
        x = np.clip(x, start, stop) + fall * np.where(x < start, left_run, right_run)
        np.copyto(logs, x, where=waiting)
        waiting &= drop(x) - fall > rng.standard_exponential(shape)
    return np.where(p >= 0, peak / a * np.exp(logs), b / peak * np.exp(-logs))
