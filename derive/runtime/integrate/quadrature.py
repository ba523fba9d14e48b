"""Integrals of a batch of positive functions, in logs, wherever their mass lies.

A posterior's kernel may be exp(-1e9) at its highest, 1e-8 wide and anywhere on the line, so a rule
that samples the interval blindly sees only zeros. The integral is taken in four steps. As an
example, take x^(a - 1) exp(-x) on (0, inf) with a = 1e8.

1. `coordinates.find_peaks` changes the variable to u = log(x / centre) and moves the centre to the
   peak. Here that is near x = 1e8, with a width of about 1e-4 in u.
2. `tails.find_tails` goes out to where the integrand is below exp(-36) of the total, here about
   1e-3 on each side. If the floats end first, it extrapolates the mass that is left.
3. `panels.first_panels` covers that range with panels that double in width away from the peak, and
   `panels.refine` halves them until a polynomial fits each: adaptive Clenshaw-Curtis quadrature.
4. The masses and error estimates of the panels and tails are added. If the error is too large, all
   is done again in double-double numbers, and if it still is, the result is NaN.

Each panel is scaled by its own greatest value, so nothing overflows or underflows.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .coordinates import Coordinates, find_peaks, has_room
from .integrand import Array, Integrand
from .panels import NEGLIGIBLE, Panels, first_panels, refine
from .segments import log_sums
from .tails import LomaxTails, find_tails

_MAX_ERROR = 1e-8  # estimated, relative: beyond it there is no answer


class Integral(NamedTuple):
    """A batch of integrals, with the parts from which `Cumulative` reads areas and quantiles.

    Attributes:
        log_mass: one value for each interval: +inf if its integral diverges, NaN if it failed.
        place: the flat index of each piece, that is, of each interval that is not empty.
        coords: each piece's change of variable.
        panels: the polynomials between each piece's cutoffs.
        tails: the models beyond them.
    """

    log_mass: Array
    place: Array
    coords: Coordinates
    panels: Panels
    tails: LomaxTails


def log_masses(f: Integrand, rows: Array, low: Array, high: Array) -> Array:
    """`integrate(...).log_mass`, with double-double numbers for just the rows that need them.

    A peak that is narrower than the floats' spacing looks like a pole. So a function that is finite
    at both ends of a bounded interval is not said to diverge there: its mass is NaN.
    """
    masses = integrate(f, rows, low, high, retry=False).log_mass
    if not f.double_double and (i := np.flatnonzero(np.isnan(masses).any(axis=1))).size:
        masses[i] = integrate(replace(f, double_double=True), rows[i], low[i], high[i]).log_mass
    row, piece = np.nonzero((masses == np.inf) & np.isfinite(high - low))
    if row.size:
        ends = f.rough_log(np.array([low[row, piece], high[row, piece]]), rows[row])[0]
        masses[row, piece] = np.where(np.isfinite(ends).all(axis=0), np.nan, np.inf)
    return masses


def integrate(
    f: Integrand,
    rows: Array,
    low: Array,
    high: Array,
    depth: float | None = None,
    beside: Any = -np.inf,
    retry: bool = True,
) -> Integral:
    """Integrate row rows[i] of `f` over each interval from low[i, j] to high[i, j].

    No interval may be the whole line. Errors are small beside each row's total plus exp(beside)
    or, with `depth`, beside the integrand itself wherever that is above exp(-depth). If one
    is too large, `retry` allows a second pass in double-double numbers.
    """
    place = np.flatnonzero(has_room(low, high))
    owner = place // low.shape[1]
    peaks = find_peaks(f, rows[owner], low.flat[place], high.flat[place])
    size = np.full(len(rows), beside)
    np.maximum.at(size, owner, peaks.height + np.log(peaks.width))
    floor = size[owner] - NEGLIGIBLE if depth is None else np.full(len(place), -depth)
    tails = find_tails(f, rows[owner], peaks, floor)
    diverges = np.bincount(np.tile(owner, 2), tails.log_mass == np.inf)[owner] > 0
    first = first_panels(tails.cutoff * np.tile(~diverges, 2), tails, peaks.width)
    panels = refine(f, rows[owner], peaks, first, floor, relative=depth is not None)

    part_of = np.concatenate([place[panels.piece], place, place])
    log_parts = np.append(panels.log_mass(), tails.log_mass)
    log_mass = log_sums(log_parts, part_of, low.size).reshape(low.shape)
    log_errors = log_parts + np.log(np.append(panels.error, tails.error))
    log_error = log_sums(log_errors, part_of // low.shape[1], len(rows))
    log_total = np.logaddexp.reduce(log_mass, axis=1)
    allowed = np.log(_MAX_ERROR + 1e-12 * np.abs(log_total))
    scale = np.logaddexp(log_total, beside) if depth is None else 0
    failed = np.isfinite(log_total) & (log_error - scale > allowed)
    if retry and failed.any() and not f.double_double:
        return integrate(replace(f, double_double=True), rows, low, high, depth, beside)
    log_mass[failed] = np.nan
    return Integral(log_mass, place, peaks.coords, panels, tails)
