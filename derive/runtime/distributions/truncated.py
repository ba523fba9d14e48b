"""A named distribution between two bounds."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..core.evaluation import Terms, add_terms, to_double_double
from ..integrate.far_tails import log_width
from ..linalg.batches import Array, Shape, take
from ..special.double_double import Value, rounded
from ..special.elementary import from_scipy
from ..tail_areas.normal import erfcx
from .continuous import NormalisedKernel

_LEAST_AREA = 1e-250
_MOST_SOLVED = 1000  # more quantiles of one distribution repay a table
_NEWTON_STEPS = 12
_SETTLED = 1e-7  # in the log of a share, before a last step that squares the error
_LEAST_SHARE = 1e-3  # of its tail's area, for an interval's own area to keep twelve digits

_erf = from_scipy("erf")


class Truncated(NormalisedKernel):
    """The named distribution's areas give draws and the normaliser, far quicker than quadrature.

    In a remote or narrow interval, where they have too few digits, one fixed rule integrates the
    kernel from its higher end. Adaptive quadrature keeps kernels that only the bounds make proper.
    """

    _named: Callable[..., Any]

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        draws = self._named_quantile(np.maximum(rng.random(shape), 2.0**-54))
        return super()._draw(rng, shape) if np.isnan(draws).any() else draws

    def _tail_point(self, q: Value, upper: bool) -> Array:
        if not np.isnan(self._areas[1]).any():
            return super()._tail_point(q, upper)
        x = self._named_quantile(1 - q if upper else q, q if upper else 1 - q)
        return super()._tail_point(q, upper) if np.isnan(x).any() else x

    @np.errstate(all="ignore")
    def _rounded_log_normaliser(self) -> Value:
        x, width = self._point_and_width
        if self._needs_quadrature:
            total = super()._rounded_log_normaliser()
        else:
            total = add_terms(self._log_terms, (x, *self._arrays)) + width
        return self._shaped(np.where(np.equal(*self._ends), -np.inf, total), ())

    @np.errstate(all="ignore")
    def _remainder(self, log_normaliser: Value, args: tuple[Value, ...]) -> Value:
        x, width = self._point_and_width
        if self._needs_quadrature:
            return super()._remainder(log_normaliser, args)
        height = sum(self._log_terms(*map(to_double_double, (np.asarray(x), *args))))
        return self._shaped(rounded(height - log_normaliser) + width, ())

    @cached_property
    def _needs_quadrature(self) -> bool:
        """Whether a width is missing, unless the kernel itself overflows, which nothing mends."""
        (x, width), (lower, upper) = self._point_and_width, self._uncut._ends
        if np.isfinite(width).all():
            return False
        height = add_terms(self._log_terms, (x, *self._arrays))
        overflows = (lower < x) & (x < upper) & ~np.isfinite(height)
        return not np.all(np.isfinite(width) | overflows | np.equal(*self._ends))

    @cached_property
    def _point_and_width(self) -> tuple[Value, Value]:
        """A point, and the log of the kernel's integral over its height there; NaN if not found."""
        if self._uncut.family == "Normal":
            mean, sd = self._uncut._arrays
            if found := _of_normal(mean, sd, *self._ends):
                return found
        x = quantile_between(self._uncut, self._areas, *self._ends, 0.5)
        try:
            width = np.array(np.log(self._areas[1]) - self._uncut.logpdf(x))
        except ValueError:  # its own normaliser has lost its digits, and quadrature needs none
            width = np.full(x.shape, np.nan)
        if (lost := np.isnan(x)).any():
            values = *self._stretch, *self._arrays
            start, stop, pole, *args = (take(v, x.shape, lost) for v in values)
            x[lost], width[lost] = start, log_width(self._log_terms, args, start, stop, pole)
        return x, np.where(np.isfinite(width), width, np.nan)

    @cached_property
    def _stretch(self) -> tuple[Value, Value, Value]:
        """The end nearer to the named median, the other end, and the pole for `log_width`."""
        (lower, upper), (below, _, above) = self._ends, self._areas
        is_above, (least, most) = below > above, self._uncut._ends
        start: Value = np.where(is_above, lower, upper)
        stop = np.where(is_above, upper, lower)
        end = np.where(is_above, most, least)
        pole = np.where(np.isfinite(end), end, self._uncut.median())
        start = np.where(np.isnan(below + above), np.nan, start)  # no median, so no fixed rule
        return start, stop, np.where(pole == start, 2 * start - stop, pole)

    @cached_property
    def _uncut(self) -> Any:
        return self._named(*self._arrays)

    @cached_property
    def _areas(self) -> tuple[Value, Value, Value]:
        return areas_around(self._uncut, *self._ends)

    def _named_quantile(self, below: Value, above: Value = None) -> Value:
        """The point with these shares of the probability on each side; NaN where it isn't found."""
        x = quantile_between(self._uncut, self._areas, *self._ends, below)
        lost = np.isnan(x)
        if not lost.any() or lost.sum() > _MOST_SOLVED and not self.batch_shape:
            return x
        values = *self._stretch, below, 1 - below if above is None else above, *self._arrays
        start, stop, pole, below, above, *args = (take(v, x.shape, lost) for v in values)
        shares = np.where(start < stop, below, above), np.where(start < stop, above, below)
        x[lost] = _steep_quantile(self._log_terms, args, start, stop, pole, *shares)
        return x


def _of_normal(mean: Value, sd: Value, lower: Value, upper: Value) -> tuple[Value, Value] | None:
    """A Normal's highest point and its log width there, by Mills' ratio; None if that cancels."""
    x, unit = np.clip(mean, lower, upper), np.sqrt(2) * sd
    near, length = abs(x - mean) / unit, (upper - lower) / unit
    tail = erfcx(near)
    aside = tail - np.exp(-length * (2 * near + length)) * erfcx(near + length)
    across = _erf((upper - mean) / unit) + _erf((mean - lower) / unit)
    if np.any((near > 0) & (aside < _LEAST_SHARE * tail)):
        return None
    width = np.log(np.where(near > 0, aside, across)) + np.log(unit * np.sqrt(np.pi) / 2)
    return x, np.where(np.isfinite(width), width, np.nan)


def _steep_quantile(
    terms: Terms,
    args: list[Value],
    start: Value,
    stop: Value,
    pole: Value,
    before: Value,
    after: Value,
) -> Value:
    """The point with these shares of the mass on the sides of `start` and `stop`; else NaN.

    It is Newton's method on the log of the smaller share, from an exponential density's quantile.
    """
    total, sense = log_width(terms, args, start, stop, pole), np.sign(stop - start)
    early, low, high = before < after, np.minimum(start, stop), np.maximum(start, stop)
    reach = np.minimum(np.exp(total) * -np.log(after), (high - low) * before)
    x = start + sense * np.where(early, np.exp(total) * before, reach)
    for _ in range(_NEWTON_STEPS):
        x = np.clip(x, np.nextafter(low, high), np.nextafter(high, low))
        rise = add_terms(partial(_rise, terms), (start, x, *args))
        width = log_width(terms, args, np.where(early, start, x), np.where(early, x, stop), pole)
        log_share = width + np.where(early, 0, rise) - total
        excess = log_share - np.log(np.minimum(before, after))
        step = sense * np.where(early, -1, 1) * excess * np.exp(log_share + total - rise)
        settled = (abs(excess) < _SETTLED) | (abs(step) <= np.spacing(abs(x)))
        x = np.clip(x + step, low, high)
        if np.all(settled | np.isnan(x)):
            break
    return np.where(settled, x, np.nan)


def _rise(terms: Terms, start: Value, x: Value, *args: Value) -> list[Value]:
    return [*terms(x, *args), *(-term for term in terms(start, *args))]


def areas_around(
    named: Any, lower: Value, upper: Value, least: float = _LEAST_AREA
) -> tuple[Value, Value, Value]:
    """Below, between and above two bounds. The second is NaN if it has too few digits."""
    below, above = named.cdf(lower), named.sf(upper)
    tail = np.where(below > above, named.sf(lower), named.cdf(upper))
    area = tail - np.minimum(below, above)
    return below, np.where(area > np.maximum(_LEAST_SHARE * tail, least), area, np.nan), above


def quantile_between(
    named: Any, areas: tuple[Value, Value, Value], lower: Value, upper: Value, share: Value
) -> Value:
    """A quantile between the bounds that `areas` are around; NaN where they can't give it."""
    below, area, above = areas
    left, right = below + share * area, above + (1 - share) * area
    x = np.where(left < right, named.ppf(left), named.isf(right))
    return np.where((lower <= x) & (x <= upper), x, np.nan)
