"""Many integrals at once by the trapezoidal rule, for smooth functions with a single peak.

An integral within an integral is wanted at thousands of points, which is too many for adaptive
quadrature. In the coordinate u of `coordinates.py`, with u = width * sinh(t) about the peak, the
integrand falls double-exponentially in t, and the rule converges geometrically (Takahasi and Mori
1974, Publ. RIMS 9, 721). The step is halved until the sum settles.
"""

from __future__ import annotations

import numpy as np

from . import quadrature
from .coordinates import Peaks, find_peaks, has_room
from .integrand import Array, Integrand
from .panels import NEGLIGIBLE

_STEPS = 64, 128, 256  # on each side of the peak
_REACH = 150.0  # in u
_TOLERANCE = 1e-10  # on the change in the log of the sum, and on the rounding of its terms
_RELATIVE_TOLERANCE = 1e-12  # of that log


@np.errstate(all="ignore")
def log_masses(f: Integrand, rows: Array, low: Array, high: Array) -> Array:
    """As `quadrature.log_masses`, which is left only the rows that this rule does not settle."""
    place = np.flatnonzero(has_room(low, high))
    own = rows[place // low.shape[1]]
    peaks, found = find_peaks(f, own, low.flat[place], high.flat[place]), np.empty(len(place))
    waiting = np.arange(len(place))
    for steps in _STEPS:
        part = Peaks(peaks.coords.take(waiting), peaks.height[waiting], peaks.width[waiting])
        found[waiting], may_settle = _log_sums(f, own[waiting], part, steps)
        if not (waiting := waiting[np.isnan(found[waiting]) & may_settle]).size:
            break
    masses = np.full(low.shape, -np.inf)
    masses.flat[place] = found
    if (left := np.flatnonzero(np.isnan(masses).any(axis=1))).size:
        masses[left] = quadrature.log_masses(f, rows[left], low[left], high[left])
    return masses


def _log_sums(f: Integrand, rows: Array, peaks: Peaks, steps: int) -> tuple[Array, Array]:
    """The log integrals, NaN where they have not settled, and whether more steps may help."""
    step = np.arcsinh(_REACH / peaks.width) / steps
    t = np.arange(-steps, steps + 1)[:, None] * step
    x = np.clip(peaks.coords.point(peaks.width * np.sinh(t)), *peaks.coords.limits())
    logs, noise = f.rough_log(x, rows)
    logs += np.log(peaks.coords.jacobian(x))
    top = logs.max(axis=0)
    terms = np.exp(logs - top) * np.cosh(t)
    fine, coarse = terms.sum(axis=0), 2 * terms[::2].sum(axis=0)
    total = top + np.log(fine * step * peaks.width)
    allowed = _TOLERANCE + _RELATIVE_TOLERANCE * abs(total)

    change = np.diff(logs, axis=0)
    slack = noise[1:] + noise[:-1] + allowed
    has_fallen = np.logical_or.accumulate(change < -slack)
    has_one_peak = ~(has_fallen & (change > slack)).any(axis=0)
    has_ended = terms[[0, -1]].max(axis=0) < np.exp(-NEGLIGIBLE) * fine
    # Near an end that is not 0 the floats are too sparse, and those points were clipped.
    spacing = np.spacing(abs(x)) / peaks.coords.jacobian(x) / peaks.width
    rounding = np.where(terms > 0, terms * (noise + spacing), 0).sum(axis=0) / fine
    is_sound = has_one_peak & has_ended & (rounding < allowed) & np.isfinite(total)
    return np.where(is_sound & (abs(np.log(coarse / fine)) < allowed), total, np.nan), is_sound
