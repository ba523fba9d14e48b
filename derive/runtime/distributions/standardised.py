"""Distributions that are a monotonic map of a standard one: one pair of maps gives five methods."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..linalg.batches import Shape
from ..special.double_double import Value
from .univariate import ScalarDensity


class Standard(NamedTuple):
    """A distribution with no location or scale. Each function takes its shape first, if any."""

    cdf: Callable[..., Value]
    sf: Callable[..., Value]
    ppf: Callable[..., Value]
    isf: Callable[..., Value]
    draw: Callable[..., Value]  # as a method of Generator: (rng, *shapes, size=size)


def symmetric(
    cdf: Callable[..., Value], ppf: Callable[..., Value], draw: Callable[..., Value]
) -> Standard:
    def sf(*args: Value) -> Value:
        return cdf(*args[:-1], -args[-1])

    return Standard(cdf, sf, ppf, lambda *args: -ppf(*args), draw)


def generator_method(name: str) -> Callable[..., Value]:
    return lambda rng, *shapes, size: getattr(rng, name)(*shapes, size=size)


def falling(standard: Standard) -> Standard:
    """The standard distribution for a map that reverses order, and so exchanges the tails."""
    return Standard(standard.sf, standard.cdf, standard.isf, standard.ppf, standard.draw)


class Standardised(ScalarDensity):
    """The distribution of `_from_standard(z)`, where z has the distribution `_standard`.

    Unless a family gives its own maps, its last parameter is a scale that multiplies z.
    """

    _standard: Standard

    def _to_standard(self, x: Value) -> Value:
        return x / self._arrays[-1]

    def _from_standard(self, z: Value) -> Value:
        return z * self._arrays[-1]

    def _shapes(self) -> tuple[Any, ...]:
        return ()

    def _cdf(self, x: Value) -> Value:
        return self._standard.cdf(*self._shapes(), self._to_standard(x))

    def _sf(self, x: Value) -> Value:
        return self._standard.sf(*self._shapes(), self._to_standard(x))

    def _ppf(self, q: Value) -> Value:
        return self._from_standard(self._standard.ppf(*self._shapes(), q))

    def _isf(self, q: Value) -> Value:
        return self._from_standard(self._standard.isf(*self._shapes(), q))

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        return self._from_standard(self._standard.draw(rng, *self._shapes(), size=shape))


class LocationScale(Standardised):
    """A distribution whose last two parameters are its mode and its scale."""

    _standard_var: float

    def _to_standard(self, x: Value) -> Value:
        *_, loc, scale = self._arrays
        return (x - loc) / scale

    def _from_standard(self, z: Value) -> Value:
        *_, loc, scale = self._arrays
        return loc + scale * z

    def _mean(self) -> Value:
        return self._mode()

    def _var(self) -> Value:
        return self._standard_var * self._arrays[-1] ** 2

    def _mode(self) -> Value:
        return self._arrays[-2]
