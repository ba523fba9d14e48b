"""Scalar distributions with a density, normalised or not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.angles import onto_circle, wrapped
from ..core.evaluation import add_terms
from ..integrate.asymptotes import diverges_far_out
from ..integrate.breakpoints import cut_at_breakpoints
from ..integrate.cumulative import Cumulative
from ..integrate.integrand import Array, Integrand
from ..integrate.interpolation import interpolated
from ..integrate.quadrature import log_masses
from ..linalg.batches import batch_of, take
from ..special.double_double import DoubleDouble, Value, rounded, where
from . import angles
from .numerical import SHALLOW, Numerical
from .univariate import ScalarDensity

_LARGE = 1e3  # a larger log normaliser has too few decimals to normalise with
_HUGE = 1e10  # and a larger one than this too few to be of any use alone
_SENSITIVE = 1e8  # from here on, rounding the parameters may change the density's shape
_MAX_CHANGE = 1e-6  # in the log density, from that rounding
_LEVELS = np.array([1e-4, 0.02, 0.25, 0.5, 0.75, 0.98, 1 - 1e-4])  # where it is measured
_NEXT = 1 + 2.0**-52


class Continuous(Numerical, ScalarDensity):
    """A distribution on an interval, whose hooks integrate its density."""

    _table_type = Cumulative
    _log_masses = staticmethod(log_masses)

    def _checked_log_probability(self, x: Any) -> Value:
        if self.circular:
            x = onto_circle(self._read("x", x), *self._ends)
        return super()._checked_log_probability(x)

    def mean(self) -> Value:
        """The mean; for an angle, the mean direction."""
        return self._by_batch(self._direction) if self.circular else super().mean()

    def var(self) -> Value:
        """The variance; for an angle, the mean squared angle from the mean direction."""
        if not self.circular:
            return super().var()
        _, offsets = self._about_direction
        square = offsets.var() + offsets.mean() ** 2
        return self._by_batch(lambda: np.where(np.isnan(self.mean()), np.nan, square))

    def median(self) -> Value:
        """The median; for an angle, on the circle cut opposite the mean direction."""
        if not self.circular:
            return super().median()
        return self._by_batch(lambda: wrapped(self.interval(0)[0], self._ends[0]))

    def interval(self, confidence: ArrayLike) -> tuple[Value, Value]:
        """The central interval that holds this much probability.

        For an angle it is an arc around the mean direction, so an end may lie beyond the support.
        """
        if not self.circular:
            return super().interval(confidence)
        centre, offsets = self._about_direction
        lower, upper = offsets.interval(confidence)
        return centre + lower, centre + upper

    def _hdi(self, outside: Array) -> tuple[Value, Value]:
        if not self.circular:
            return super()._hdi(outside)
        centre = self.mode()  # the arc holds it, so the circle is cut opposite
        lower, upper = self._offsets(centre)._hdi(outside)
        return centre + lower, centre + upper

    def _resultant(self) -> Value:
        """E exp(iX)."""
        return angles.integrated_resultant(self)

    def _direction(self) -> Value:
        return angles.direction(self._resultant(), self._ends[0])

    @cached_property
    def _about_direction(self) -> tuple[Value, Continuous]:
        """The mean direction, or failing that the support's middle, and the angle from it."""
        mean = self.mean()
        centre = self._by_batch(lambda: np.where(np.isnan(mean), self._ends[0] + np.pi, mean))
        return centre, self._offsets(centre)

    def _offsets(self, centre: Value) -> Continuous:
        return _Offsets(self, centre)


class _Offsets(Continuous):
    """The signed angle from `centre` to a draw from a density that spans at most one turn."""

    def __init__(self, angle: Continuous, centre: Value) -> None:
        self._angle, self._terms = angle, angle._density.terms
        self._start({}, (centre, *angle._ends, *angle._density.args))

    def __repr__(self) -> str:
        return repr(self._angle)

    @staticmethod
    def _support(*args: Value) -> tuple[float, float]:
        return -np.pi, np.pi

    def _breaks(self, centre: Value, *args: Value) -> list[Value]:  # type: ignore[override]
        ends = () if self._angle.circular else self._angle._ends
        return [wrapped(x - centre) for x in (*ends, *self._angle._kinks)]

    def _log_terms(self, x: Value, centre: Value, lower: Value, upper: Value, *args: Value) -> Any:
        if self._angle.circular:
            return self._terms(centre + x, *args)
        x = wrapped(rounded(centre + x), rounded(lower))
        outside = x > rounded(upper)
        return [where(outside, -np.inf, term) for term in self._terms(x, *args)]


class Kernel(Numerical):
    """A density or a mass function whose `_log_terms` lack the normalising constant."""

    _rounded_log_normaliser: Callable[[], Value]

    def _start(self, given: dict[str, Any], args: tuple[Any, ...]) -> None:
        super()._start(given, tuple(map(rounded, args)))
        self._unrounded = args

    @cached_property
    def log_normaliser(self) -> Value:
        """The log of the kernel's integral: +inf if it diverges, NaN if it can't be found.

        It doesn't raise, because a predictive asks for it at points far beyond any that matter.
        It is DoubleDouble if a parameter is, so that a ratio of two normalisers keeps its digits.
        """
        is_single = all(isinstance(arg, float) for arg in self._args)
        first = (kept_kernel(type(self), self._args) if is_single else self)._log_total_once
        if DoubleDouble not in map(type, self._unrounded):
            return first
        rest = self._remainder(first, self._unrounded)
        alone = np.isinf(first) | (np.isnan(rest) & (abs(first) < _HUGE))
        return DoubleDouble(first) + where(alone, 0.0, rest)

    @cached_property
    def _log_total_once(self) -> Value:
        return self._rounded_log_normaliser()

    def _by_quadrature(self) -> Value:
        kernel = self._kernel
        total = self._log_integral(kernel)
        for side, end in zip((-1, 1), self._ends, strict=True):
            total = np.where(diverges_far_out(kernel, end, side, 0, total), np.inf, total)
        return self._shaped(total, ())

    def _part(self, rows: Any) -> Self:
        """The kernels at these places of the flattened batch."""
        part = object.__new__(type(self))
        index = np.unravel_index(rows, self.batch_shape)
        part._start({}, tuple(take(x, self.batch_shape, index) for x in self._args))
        return part

    def _remainder(self, log_normaliser: Value, args: tuple[Value, ...]) -> Value:
        """What a rounded log normaliser leaves out."""
        kernel = Integrand(self._log_terms, args, self.batch_shape)
        return self._log_integral(kernel.times(_divide, log_normaliser))

    @cached_property
    def _log_divisors(self) -> tuple[Value, Value]:
        """The log normaliser, and what rounding it left out."""
        first, rest = self.log_normaliser, 0.0
        if np.any(first == np.inf):
            raise ValueError(f"{self!r} is improper: its density has no finite integral")
        if np.any(np.abs(first) > _LARGE):
            rest = self._remainder(first, self._args)
        if np.isnan(first + rest).any():
            raise self._failure("the normalising constant")
        if np.any(np.abs(first) > _SENSITIVE):
            self._require_stable(self._kernel.times(_divide, first).times(_divide, rest))
        return first, rest

    @np.errstate(all="ignore")
    def _require_stable(self, density: Integrand) -> None:
        """Refuse a density whose shape depends on how its parameters were rounded.

        Each is moved to the next float. The change may be as large as moving x itself makes.
        """
        low, high = self._pieces
        precise, args = replace(density, double_double=True), density.args
        for rows in self._chunks():
            table = self._table_type(density, rows, low[rows], high[rows], SHALLOW)
            each = np.tile(np.arange(len(rows)), len(_LEVELS))
            masses = np.outer(_LEVELS, table.total).ravel()
            x = table.point(masses, each, upper=False).reshape(len(_LEVELS), -1)
            exact = precise.log(x, rows)
            float_step = np.abs(precise.log(np.nextafter(x, np.inf), rows) - exact).max(axis=0)
            for k in range(len(args) - len(self._args), len(args)):
                if not isinstance(args[k], (float, np.ndarray)):
                    continue
                moved = replace(precise, args=(*args[:k], args[k] * _NEXT, *args[k + 1 :]))
                change = np.ptp(moved.log(x, rows) - exact, axis=0)
                if np.any(change > _MAX_CHANGE + 100 * float_step):
                    raise ValueError(
                        f"the terms of {self!r} cancel so far that its parameters have too few "
                        "digits to fix its shape. Shift or rescale the variable to be near 0"
                    )

    @property
    def _kernel(self) -> Integrand:
        return super()._density

    @property
    def _density(self) -> Integrand:
        first, rest = self._log_divisors
        return self._kernel.times(_divide, first).times(_divide, rest)

    def _log_probability(self, x: Any) -> Value:
        def masked(x: Array) -> Array:
            density = self._density
            value = add_terms(density.terms, (x, *density.args))
            inside = self._between(x, *self._ends) & (np.floor(x) == x if self._whole else True)
            return np.where(inside | np.isnan(x), value, -np.inf)

        return self._at_points(masked, x)

    def _log_integral(self, f: Integrand) -> Value:
        return self._by_batch(lambda: self._log_total(f))


class NormalisedKernel(Kernel, Continuous):
    """A density that quadrature normalises."""

    @np.errstate(all="ignore")
    def _rounded_log_normaliser(self) -> Value:
        """A predictive at many points varies one parameter, and this is smooth in it."""
        args = self._args
        varying = [k for k, arg in enumerate(args) if batch_of(arg)]
        if len(varying) != 1:
            return self._by_quadrature()
        (k,) = varying

        def at(values: Array) -> Value:
            kernel = object.__new__(type(self))
            kernel._start({}, (*args[:k], values, *args[k + 1 :]))
            return kernel._by_quadrature()

        return interpolated(at)(args[k])

    @cached_property
    def _pieces(self) -> tuple[Array, Array]:
        """No known total would show that a peak was missed, so cut wherever one may hide."""
        return cut_at_breakpoints(self._kernel, *super()._pieces)


@lru_cache(maxsize=32)
def kept_kernel(kind: Any, args: tuple[float, ...]) -> Any:
    """One object for these parameters, since a density may need its normaliser at every call."""
    kernel = object.__new__(kind)
    kernel._start({}, args)
    return kernel


def _divide(x: Value, log_constant: Value) -> Value:
    return -log_constant
