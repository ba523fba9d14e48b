"""Sums over any number of whole numbers, at a bounded cost.

Terms near a peak or an end are listed and added. In the gaps between, the terms change so slowly
that an integral gives their sum: the midpoint form of the Euler-Maclaurin formula (DLMF 2.10(i)),
with its corrections folded into the integrand.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .cell_totals import CellTotals
from .coordinates import find_peaks
from .cumulative import Cumulative
from .integrand import Array, Integrand
from .quadrature import integrate
from .segments import log_sums, runs

WINDOW = 2048  # terms listed on each side of a peak, and at each end
_TIE = 1e-13  # a cumulative sum this near to a probability, relatively, reaches it


class _Smoothed(Integrand):
    """A function whose integral from k - 1/2 to k + 1/2 is the term at k.

    It is a parabola through the logs of three neighbouring terms, less the log of that curve's mean
    over a unit step. For a slope s, the latter is the series of log(sinh(s / 2) / (s / 2)).
    """

    def log(self, x: Array, rows: Array) -> Array:
        k = np.rint(x)
        below, at, above = super().log(np.array([k - 1, k, k + 1]), rows)
        curve = above - 2 * at + below
        slope = (above - below) / 2 + curve * (x - k)
        averaging = curve / 24 + slope**2 / 24 - slope**4 / 2880 + slope**6 / 181440
        smooth = at + (x - k) * (slope - curve * (x - k) / 2) - averaging
        return np.where(np.abs(slope) < 1, smooth, at)

    def rough_log(self, x: Array, rows: Array) -> tuple[Array, Array]:
        return super().rough_log(np.rint(x), rows)


class _Layout(NamedTuple):
    """The listed terms and the gaps, each with the flat index of the run that it is in."""

    run: Array
    k: Array
    log_terms: Array
    gap_run: Array
    gap_low: Array
    gap_high: Array


def add_up(f: Integrand, rows: Array, first: Array, last: Array) -> Array:
    """The log of row rows[i]'s sum over each run of whole numbers, first[i, j] to last[i, j]."""
    run, _, logs, gap_run, low, high = _lay_out(f, rows, first, last)
    gaps = np.empty(0)
    if gap_run.size:
        listed = log_sums(logs, run // first.shape[1], len(rows))[gap_run // first.shape[1]]
        gap_rows = rows[gap_run // first.shape[1]]
        gaps = integrate(_smoothed(f), gap_rows, low, high, beside=listed).log_mass[:, 0]
    sums = log_sums(np.append(logs, gaps), np.append(run, gap_run), first.size)
    return sums.reshape(first.shape)


class RunningSum:
    """For each row, cells that are one term or a gap. It has the methods of `Cumulative`."""

    def __init__(self, f: Integrand, rows: Array, first: Array, last: Array, depth: float) -> None:
        run, k, logs, gap_run, low, high = _lay_out(f, rows, first, last)
        row, mass = np.append(run, gap_run) // first.shape[1], np.exp(logs)
        if gap_run.size:
            self._gaps = Cumulative(_smoothed(f), rows[row[len(k) :]], low, high, depth)
            mass = np.append(mass, self._gaps.total)
        start = np.append(k, low + 0.5)
        order = np.lexsort((start, row))
        self._gap = order - len(k)  # negative for a listed term
        self._cells = CellTotals(row[order], start[order], mass[order], len(rows))
        self.total = self._cells.total

    def mass(self, k: Array, row: Array, upper: bool) -> Array:
        """The sum of the terms up to `k`, or after it."""
        cell = self._cells.holding(k, row)
        mass = (self._cells.after if upper else self._cells.upto)[cell]
        if (i := np.flatnonzero(self._gap[cell] >= 0)).size:
            rest = (self._cells.after if upper else self._cells.before)[cell[i]]
            mass[i] = rest + self._gaps.mass(k[i] + 0.5, self._gap[cell[i]], upper)
        return mass

    def point(self, mass: Array, row: Array, upper: bool) -> Array:
        """The least k with at least this sum up to it, or at most this sum after it."""
        slack = _TIE * np.clip(self.total[row] - mass, 4e-3, mass)
        mass = mass + slack if upper else mass - slack
        cell = self._cells.reaching(mass, row, upper)
        k = self._cells.start[cell]
        if (i := np.flatnonzero(self._gap[cell] >= 0)).size:
            rest = (self._cells.after if upper else self._cells.before)[cell[i]]
            near = np.rint(self._gaps.point(mass[i] - rest, self._gap[cell[i]], upper) - 0.5)
            got = self.mass(near, row[i], upper)
            k[i] = near + (got > mass[i] if upper else got < mass[i])
        return k


def _smoothed(f: Integrand) -> Integrand:
    return _Smoothed(f.terms, f.args, f.batch_shape)


def _lay_out(f: Integrand, rows: Array, first: Array, last: Array) -> _Layout:
    """Cut each run into a window, a gap, a window about the peak, a gap and a window."""
    owner, first, last = np.repeat(rows, first.shape[1]), first.ravel(), last.ravel()
    peak = first.copy()
    if (i := np.flatnonzero(last - first > 2 * WINDOW)).size:
        peaks = find_peaks(_smoothed(f), owner[i], first[i] - 0.49, last[i] + 0.49)
        peak[i] = np.rint(peaks.coords.centre)
    window = WINDOW * (np.abs(peak) < 2**52)  # past this, floats skip whole numbers
    inner = [first + WINDOW, peak - window, peak + window, last + 1 - WINDOW]
    cuts = np.maximum.accumulate(np.clip([first, *inner, last + 1], first, last + 1))
    starts, stops = cuts[::2].T.ravel(), cuts[1::2].T.ravel()
    stretch, offset = runs(np.nan_to_num(stops - starts).astype(int))
    run, k = stretch // 3, starts[stretch] + offset
    low, high = cuts[1:5:2].T.ravel(), cuts[2:5:2].T.ravel()
    gap = np.flatnonzero(high > low)
    gap_low, gap_high = low[gap, None] - 0.5, high[gap, None] - 0.5
    return _Layout(run, k, f.log(k, owner[run]), gap // 2, gap_low, gap_high)
