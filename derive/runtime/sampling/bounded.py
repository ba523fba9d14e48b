"""Draws from a scalar conditional between two bounds, which never wait for quadrature.

A draw inverts the distribution function. Far into a Normal's tail it is by rejection (Marsaglia,
1964, "Generating a variable from the tail of the normal distribution"). Wherever else the areas
have too few digits, or no closed form, the element takes a slice step. Which way an element goes
depends on the parameters and not on its present value, so the move keeps the conditional.
"""

import copy
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from ..core.evaluation import add_terms
from ..distributions.numerical import Numerical
from ..distributions.transformed import Transformed
from ..distributions.truncated import Truncated, areas_around, quantile_between
from ..families.normal import Normal
from ..linalg.batched import Array
from ..special.functions import Value
from .latents import Latent
from .sliced import Sliced
from .transitions import Transition, Tuning

_FAR = 25.0  # standard deviations, beyond which a Normal's areas are about to underflow
_LEAST_SHARE = 1e-6  # of its tail's area, for an interval's own area to keep ten digits
_STEP = 1e-6  # relative, of a difference quotient


class Bounded(Transition):
    """A distribution, given that lower < value <= upper. A bound of NaN is no bound."""

    def __init__(
        self, conditional: Any, present: Value, lower: Value = -np.inf, upper: Value = np.inf
    ) -> None:
        self._conditional, self._present = conditional, present
        self._lower, self._upper = np.fmax(lower, -np.inf), np.fmin(upper, np.inf)
        self._log_density: Value = np.nan

    def __repr__(self) -> str:
        return f"{self._conditional!r} within its bounds"

    def draw(self, latent: Latent, chains: int, rng: np.random.Generator, tuning: Tuning) -> Value:
        whole = self._conditional
        if isinstance(whole, Transformed):
            return self._through_image(whole, latent, chains, rng, tuning)
        named, lower, upper, batch = whole, self._lower, self._upper, latent.batch(chains)
        if not isinstance(whole, Normal):
            lower = np.maximum(lower, whole._ends[0] - whole._whole)
            upper = np.minimum(upper, whole._ends[1])
            named = whole._uncut if isinstance(whole, Truncated) else whole
        drawn = np.broadcast_to(_exact_draws(named, lower, upper, batch, rng), batch)
        failed = np.isnan(drawn)
        if tuning.scored and not failed.all():
            self._log_density = named._log_probability(drawn) - log_area(named, lower, upper)
        if failed.any():
            drawn = np.where(failed, self._slice(lower, upper, failed, latent, rng, tuning), drawn)
        return drawn

    def _slice(
        self,
        lower: Value,
        upper: Value,
        needed: Array,
        latent: Latent,
        rng: np.random.Generator,
        tuning: Tuning,
    ) -> Value:
        """A slice step. An element that is out of bounds, as a start may be, first moves within."""
        whole, domain, present = self._conditional, copy.copy(latent.domain), self._present
        domain.low, domain.high = np.floor(lower) + 1 if domain.whole else lower, upper
        ends: Any = np.where(np.isfinite(lower), lower, upper)
        inwards = np.where(np.isfinite(lower), 1, -1) * np.fmin(1 + np.abs(ends), upper - lower) / 2
        within = domain.low if domain.whole else ends + inwards
        inside = (lower < present) & ((present < upper) | domain.whole & (present == upper))
        start = np.where(inside, present, within)
        step = Sliced(lambda x: add_terms(whole._log_terms, (x, *whole._arrays)), start)
        drawn = step.draw(latent._replace(domain=domain), needed.shape[-1], rng, tuning)
        self._log_density = np.where(needed, step._log_probability(drawn), self._log_density)
        return drawn

    def _through_image(
        self, whole: Any, latent: Latent, chains: int, rng: np.random.Generator, tuning: Tuning
    ) -> Value:
        """Draw the function of the latent that has a named distribution."""

        def image(x: Value) -> Value:
            return whole._image(x, *whole._arrays)

        ends = [image(np.clip(end, *whole._ends)) for end in (self._lower, self._upper)]
        inner = Bounded(whole._base, image(self._present), *ends[:: 1 if whole._rising else -1])
        drawn = whole._back(inner.draw(latent, chains, rng, tuning))
        if tuning.scored:
            slope = (image(drawn) - image(drawn * (1 - _STEP))) / (drawn * _STEP)
            self._log_density = inner._log_density + np.log(abs(slope))
        return drawn

    def _log_probability(self, drawn: Array) -> Value:
        return self._log_density


def log_area(distribution: Any, lower: Value, upper: Value) -> Value:
    """log P(lower < value <= upper), from whichever tail is the smaller."""
    if isinstance(distribution, Normal):
        _, low, high = _in_lower_tail(distribution, lower, upper)
        tail = log_ndtr(high)
        return tail + np.log1p(-np.exp(log_ndtr(low) - tail))
    area = areas_around(distribution, lower, upper, least=-np.inf)[1]
    return np.where(np.isnan(area), -np.inf, np.log(area))


def _exact_draws(
    named: Any, lower: Value, upper: Value, batch: tuple[int, ...], rng: np.random.Generator
) -> Value:
    """NaN wherever a draw can't be had quickly and to all its digits."""
    if isinstance(named, Numerical):
        return np.nan
    shares = np.maximum(rng.random(batch), 2.0**-54)
    if not isinstance(named, Normal):
        return quantile_between(named, areas_around(named, lower, upper), lower, upper, shares)
    (mean, sd), (sign, low, high) = named._arrays, _in_lower_tail(named, lower, upper)
    below, tail = ndtr(low), ndtr(high)
    area = tail - below
    drawn = mean + sign * sd * ndtri(below + shares * area)
    drawn = np.where(area > _LEAST_SHARE * tail, np.clip(drawn, lower, upper), np.nan)
    if np.any(high < -_FAR):
        far = np.broadcast_to(high < -_FAR, batch)
        beyond = np.zeros(batch)
        depths, widths = (np.broadcast_to(x, batch)[far] for x in (-high, (upper - lower) / sd))
        beyond[far] = _tail_excess(depths, widths, rng)
        drawn = np.where(far, np.where(sign < 0, lower, upper) - sign * sd * beyond, drawn)
    return drawn


def _in_lower_tail(normal: Any, lower: Value, upper: Value) -> tuple[Value, Value, Value]:
    """-1 where an interval is to be reflected so as to lean below 0, and its standardised ends."""
    low, high = normal._to_standard(lower), normal._to_standard(upper)
    return 1.0 - 2.0 * (low > -high), np.minimum(low, -high), np.minimum(high, -low)


def _tail_excess(depths: Array, widths: Array, rng: np.random.Generator) -> Array:
    """How far standard Normal variates pass their depths, given that it is by 0 to `widths`."""
    excess = np.full(len(depths), np.nan)
    pending = np.flatnonzero(np.isfinite(depths) & (widths > 0))
    while len(pending):
        depth, width = depths[pending], widths[pending]
        # Half the rise in the square is exponential under the proposal.
        rise = -np.log1p(rng.random(len(depth)) * np.expm1(-width * (depth + width / 2)))
        excess[pending] = proposed = 2 * rise / (depth + np.hypot(depth, np.sqrt(2 * rise)))
        pending = pending[rng.random(len(depth)) * (depth + proposed) > depth]
    return excess
