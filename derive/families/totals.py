"""Check that a user's density or mass totals 1: a mistyped constant would be wrong in silence."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sympy import Expr

from ..errors import ModelError
from ..records.family import Family
from .numeric import evaluate, evaluate_in_logs, holds, scatter

Curve = Callable[[np.ndarray], np.ndarray]

TOLERANCE = 1e-6
_POINTS = 5
_TERMS = 10_000
_NEGLIGIBLE = 1e-7
_PANELS = np.sinh(np.linspace(-7.2, 7.21, 801))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)


class _Total(NamedTuple):
    """A total, its error, what may lie beyond the reach of floats, and its negative part."""

    value: float
    error: float
    beyond: float
    negative: float


def check_total(family: Family) -> None:
    """Raise a `ModelError` unless the family totals 1 at several values of its parameters."""
    for point in _parameter_values(family):
        with np.errstate(all="ignore"):
            fault = _fault(_total(family, point))
        if fault:
            at = ", ".join(f"{param} = {value:.4g}" for param, value in point.items())
            raise ModelError(
                f"the {'mass' if family.support.whole else 'density'} of {family.name} {fault}"
                f"{at and ' at ' + at}; check the formula, its support and its parameters' bounds"
            )


def _fault(total: _Total) -> str | None:
    if math.isnan(total.value):
        return "is undefined in places"
    if total.negative > TOLERANCE:
        return "is negative in places"
    slack = TOLERANCE + total.error
    if not -slack <= 1 - total.value <= slack + min(total.beyond, 0.2):
        return f"totals {total.value:.7g} instead of 1"
    return None


def _parameter_values(family: Family) -> list[dict[Expr, float]]:
    """Seeded values that meet the family's conditions: moderate ones, if there are any."""
    random = np.random.default_rng(1)
    decades = np.geomspace(0.45, 4, 2000)
    values = {param: scatter(domain, decades, random) for param, domain in family.params.items()}
    lower, upper = (evaluate(end, values) for end in family.support.ends)
    legal = np.broadcast_to(lower <= upper, decades.shape)
    for condition in family.conditions:
        legal = legal & holds(condition, values)
    if not legal.any():
        raise ModelError(f"the support of {family.name} is empty, or no parameters fit its bounds")
    chosen = np.flatnonzero(legal)[: _POINTS if values else 1]
    return [{param: column[row] for param, column in values.items()} for row in chosen]


def _total(family: Family, point: dict[Expr, float]) -> _Total:
    def density(x: np.ndarray) -> np.ndarray:
        return evaluate_in_logs(family.density, point | {family.variable: x}) + np.zeros_like(x)

    lower, upper = (evaluate(end, point) for end in family.support.ends)
    if family.support.whole:
        return _sum(density, np.ceil(lower), np.floor(upper))
    return _integral(functools.partial(_on_real_line, density, lower, upper))


def _sum(mass: Curve, lower: float, upper: float) -> _Total:
    """Many terms. What a power-law tail leaves out is about the last term times their number."""
    centre = np.clip(0, lower, upper)
    x = np.arange(max(lower, centre - _TERMS), min(upper, centre + _TERMS) + 1)
    terms = mass(x)
    kept = np.isfinite(terms) | (abs(x - centre) < 50)
    x, terms = x[kept], terms[kept]
    ends = (x == x[:1]) & (x > lower) | (x == x[-1:]) & (x < upper)
    return _Total(terms.sum(), 0, 4 * len(x) * terms[ends].sum(), -terms[terms < 0].sum())


def _on_real_line(density: Curve, lower: float, upper: float, t: np.ndarray) -> np.ndarray:
    """The density after a change of variable that makes power laws at the ends decay like e^-|t|.

    It is NaN where floats can't tell a point from the end of the support.
    """
    if np.isfinite(lower) and np.isfinite(upper):
        gap = (upper - lower) / (1 + np.exp(abs(t)))
        end, slope = np.where(t < 0, lower, upper), gap / (1 + np.exp(-abs(t)))
        x = end - np.sign(t) * gap
    elif np.isfinite(lower) or np.isfinite(upper):
        end, slope = np.where(np.isfinite(lower), lower, upper), np.exp(t)
        x = end + slope if np.isfinite(lower) else end - slope
    else:
        return density(np.sinh(t)) * np.cosh(t)
    return np.where(slope > 1e-13 * abs(end), density(x) * slope, np.nan)


def _integral(curve: Curve) -> _Total:
    """Gauss-Legendre on panels, which are halved wherever there is a kink or a spike."""
    heights = abs(curve(_PANELS))
    if np.isnan(heights[abs(_PANELS) < 2]).any():
        return _Total(math.nan, 0, 0, 0)
    first, last = _reach(heights)
    beyond = 2 * sum(heights[end] * abs(_PANELS[end]) for end in (first, last))
    starts, widths = _PANELS[first:last], np.diff(_PANELS)[first:last]
    areas = _areas(curve, starts, widths)
    settled = []
    for _ in range(40):
        starts, widths = np.append(starts, starts + widths / 2), np.tile(widths / 2, 2)
        halves = _areas(curve, starts, widths)
        errors = abs(halves.reshape(2, -1).sum(0) - areas)
        rough = np.tile(errors > 1e-9, 2)
        settled.append(halves[~rough])
        starts, widths, areas = starts[rough], widths[rough], halves[rough]
        if not 0 < len(areas) < len(_PANELS):
            break
    areas = np.concatenate([*settled, areas])
    return _Total(areas.sum(), min(100 * errors.sum(), 0.01), beyond, -areas[areas < 0].sum())


def _reach(heights: np.ndarray) -> tuple[int, int]:
    """The first and last edges worth integrating between. Further out there is only rounding."""
    middle = len(_PANELS) // 2
    distance = abs(np.arange(len(_PANELS)) - middle)
    within = np.bincount(distance, np.nan_to_num(heights * np.gradient(_PANELS))).cumsum()
    faded = (heights < _NEGLIGIBLE) & (within[distance] > 0.99)
    lost = ~np.isfinite(heights) & (abs(_PANELS) > 2)
    stops = np.flatnonzero(faded | np.roll(lost, 1) | np.roll(lost, -1))
    return max(stops[stops < middle], default=0), min(stops[stops > middle], default=2 * middle)


def _areas(curve: Curve, starts: np.ndarray, widths: np.ndarray) -> np.ndarray:
    heights = curve(starts[:, None] + widths[:, None] * (_NODES + 1) / 2)
    return np.where(np.isfinite(heights), heights, 0) @ _WEIGHTS * widths / 2
