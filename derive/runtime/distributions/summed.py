"""Distributions on whole numbers that are known up to a constant, which summing finds."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import special

from ..integrate import trapezoid
from ..linalg.batches import BatchOfMatrices
from ..special.double_double import Value
from .continuous import Kernel, kept_kernel
from .discrete import Discrete

_LENGTHS = 48, 256, 2048  # of the lists of first terms that are tried in turn
_DOUBLINGS = 32
_LAST_WHOLE = 2.0**52  # past this, floats skip whole numbers
_NEAR = 1e-3  # a relative step, which is over 1e12 terms from there on
_UNDERFLOW = 650.0  # minus the log of a tail area that is about to lose its digits
_AT_ONCE = 2**18  # terms
_REMEMBERED = 2**14  # sums of one kernel
_NEGLIGIBLE = 37.0  # a log ratio that float64 can't see
_NOISY = 1e-10  # rounding error in a log term, beyond which it is computed again with more digits


class SummedKernel(Kernel, Discrete):
    """A mass function whose `_log_terms` lack the normalising constant."""

    def _rounded_log_normaliser(self) -> Value:
        """A predictive at many points may vary only the lower end, and then the sums are nested."""
        lower, upper = np.broadcast_arrays(*self._ends)
        if lower.size > 1 and np.all(upper == upper.flat[0]) and np.all(lower <= upper):
            with np.errstate(all="ignore"):
                terms = self._log_terms(float(lower.flat[0]), *self._args)
            if not any(map(np.ndim, terms)):
                return self._tail_sums(np.broadcast_to(lower, self.batch_shape))
        return self._remembered_sums() if lower.size > 1 else self._by_quadrature()

    def _remembered_sums(self) -> Value:
        """A predictive's table and each of its moments ask for the sums at the same counts."""
        varying = [arg for arg in self._args if np.ndim(arg)]
        has_matrix = any(isinstance(arg, BatchOfMatrices) for arg in self._args)
        if has_matrix or len(varying) != 1 or varying[0].size > _REMEMBERED:
            return self._by_short_sums()
        known, keys = self._kept._sums, varying[0].ravel().tolist()
        totals = np.array([known.get(key, np.nan) for key in keys])
        if (rows := np.flatnonzero(np.isnan(totals))).size:
            totals[rows] = self._part(rows)._by_short_sums()
            if len(known) < _REMEMBERED:
                known.update((keys[row], totals[row]) for row in rows)
        return totals.reshape(self.batch_shape)

    @cached_property
    def _sums(self) -> dict[float, float]:
        """Log sums that have been found, by the value of the parameter that varies."""
        return {}

    @property
    def _kept(self) -> SummedKernel:
        """The same object for all batches with these scalar parameters. The others are -inf."""
        args = tuple(-np.inf if np.ndim(arg) else float(arg) for arg in self._args)
        return kept_kernel(type(self), args)

    @np.errstate(all="ignore")
    def _by_short_sums(self) -> Value:
        """A batch's log sums from their first terms, where the rest are shown to be negligible.

        Falling terms total at most those at offsets 1, 2, 4, ... times the offsets: this is
        Cauchy's condensation test. The sums that it does not settle are found in full.
        """
        lower, upper = (np.broadcast_to(end, self.batch_shape).ravel() for end in self._ends)
        totals = np.where((lower > upper) | (lower == np.inf), -np.inf, np.nan)
        if (rows := np.flatnonzero(np.isnan(totals) & (lower >= _LAST_WHOLE))).size:
            totals[rows] = self._by_integrals(rows, lower[rows], upper[rows])
        for length in _LENGTHS:
            offsets = np.append(np.arange(length), length * 2.0 ** np.arange(_DOUBLINGS))[:, None]
            waiting = np.flatnonzero(np.isnan(totals) & np.isfinite(lower))
            for rows in np.array_split(waiting, 1 + len(waiting) * length // _AT_ONCE):
                k = lower[rows] + offsets
                rough, noise = self._kernel.rough_log(np.minimum(k, upper[rows]), rows)
                logs = np.where(k > upper[rows], -np.inf, rough)
                total = special.logsumexp(logs[:length], axis=0)
                rest = special.logsumexp((logs + np.log(offsets))[length:], axis=0)
                falls = np.all(logs[length:] <= logs[length - 1 : -1], axis=0)
                settled = falls & (rest < total - _NEGLIGIBLE)
                if (i := np.flatnonzero(settled & (noise[:length].max(axis=0) > _NOISY))).size:
                    exact = self._kernel.log(np.minimum(k[:length, i], upper[rows[i]]), rows[i])
                    total[i] = special.logsumexp(exact, b=k[:length, i] <= upper[rows[i]], axis=0)
                totals[rows[settled]] = total[settled]
        if (rows := np.flatnonzero(np.isnan(totals))).size:
            totals[rows] = self._part(rows)._by_quadrature()
        return totals.reshape(self.batch_shape)

    def _by_integrals(self, rows: np.ndarray, lower: Value, upper: Value) -> np.ndarray:
        """The log sums of terms that change so slowly that they are their integral; else NaN."""
        logs, noise = self._kernel.rough_log(lower * np.array([[1], [1 + _NEAR]]), rows)
        is_slow = (abs(logs[1] - logs[0]) + noise[0] < 1) & (upper > 2 * lower)
        totals = np.full(len(rows), np.nan)
        if is_slow.any():
            ends = lower[is_slow, None], upper[is_slow, None]
            totals[is_slow] = trapezoid.log_masses(self._kernel, rows[is_slow], *ends)[:, 0]
        return np.where(np.isfinite(totals), totals, np.nan)

    @np.errstate(all="ignore")
    def _tail_sums(self, lower: np.ndarray) -> Value:
        """The log sums of one kernel from each lower end: the widest sum, times its tail areas."""
        widest, totals = self._widest(lower), np.full(lower.size, np.nan)
        if np.isfinite(widest.log_normaliser) and widest._ends[0] < _LAST_WHOLE:
            totals = widest.log_normaliser + np.log(widest.sf(lower.ravel() - 1))
        if (rows := np.flatnonzero(~(totals > widest.log_normaliser - _UNDERFLOW))).size:
            totals[rows] = self._part(rows)._by_short_sums()
        return totals.reshape(lower.shape)

    def _widest(self, lower: np.ndarray) -> SummedKernel:
        """One whose support holds all of the batch's; if it can be, the same one at every call."""
        kept = self._kept
        first, last = kept._ends
        holds_all = -np.inf < first <= lower.min() and np.all(last == self._ends[1])
        if holds_all and np.isfinite(kept.log_normaliser):
            return kept
        return self._part(np.argmin(lower))

    def _by_quadrature(self) -> Value:
        """A sum that starts near the end of the floats lies mostly beyond them, and is unknown."""
        total = super()._by_quadrature()
        is_unknown = (total == np.inf) & (self._ends[0] >= _LAST_WHOLE)
        return self._shaped(np.where(is_unknown, np.nan, total), ())
