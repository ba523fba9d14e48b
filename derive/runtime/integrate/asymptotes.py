"""Divergence that begins only beyond the range of floats, as the mean of a log-t does.

The formula is evaluated at points such as exp(1e30), in a logarithmic number system: each number
is held as its sign and the log of its size (Swartzlander and Alexopoulos 1975, IEEE Trans. Comput.
24, 1238). Where that settles nothing, `has_regular_tail` looks at the tail within the floats.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..special.double_double import rounded
from ..special.elementary import scipy_special
from .integrand import Array, Integrand

_LOG_DISTANCES = np.array([1e6, 1e12, 1e30])[:, None]  # the nearer keep more digits
_PRECISION = 1e-13  # of the log of a size, relatively
_LINEAR = -40.0  # below this log size, log1p and expm1 are the identity
_OVERWHELMING = 1e3  # the log of a ratio of masses
_LOG_PROBES = 690 / 1.25 ** np.arange(32, -1, -1)[:, None]  # log |x|, up to the largest floats
_STEADY = 0.015  # the most that a power law's exponent changes from one probe to the next
_LINEAR_GROWTH = 1e-9  # a smaller relative slowing in that exponent's growth is rounding error


class _LogNumber(NDArrayOperatorsMixin):
    """sign * exp(size). An operation that it lacks raises TypeError; lost digits give NaN."""

    def __init__(self, sign: Any, size: Any) -> None:
        self.sign, self.size = sign, size

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        raise TypeError("the number is beyond the range of floats")

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return _where(*args) if function is np.where else NotImplemented

    def __getitem__(self, index: Any) -> _LogNumber:
        return _LogNumber(*(part[index] for part in np.broadcast_arrays(self.sign, self.size)))

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.__name__ not in _OPERATIONS:
            return NotImplemented
        return _OPERATIONS[ufunc.__name__](*map(_number, inputs))

    def value(self) -> Array:
        return self.sign * np.exp(self.size)


def _number(x: Any) -> _LogNumber:
    if isinstance(x, _LogNumber):
        return x
    x = np.asarray(rounded(x), dtype=float)
    return _LogNumber(np.sign(x), np.log(np.abs(x)))


def _add(a: _LogNumber, b: _LogNumber) -> _LogNumber:
    size, gap = np.maximum(a.size, b.size), np.abs(a.size - b.size)
    lost = (a.sign * b.sign < 0) & (gap < _PRECISION * (1 + np.abs(size)))
    change = np.where(np.isinf(size), 0, np.log1p(a.sign * b.sign * np.exp(-gap)))
    sign = np.where(a.size > b.size, a.sign, b.sign)
    return _LogNumber(sign, np.where(lost, np.nan, size + change))


def _log(a: _LogNumber) -> _LogNumber:
    """NaN at 1, which is what rounding leaves of 1 plus a tiny number."""
    return _number(np.where((a.sign > 0) & (a.size != 0), a.size, np.nan))


def _unless_tiny(a: _LogNumber, result: Any) -> _LogNumber:
    tiny = a.size < _LINEAR
    return _LogNumber(np.where(tiny, a.sign, result.sign), np.where(tiny, a.size, result.size))


def _power(a: _LogNumber, b: _LogNumber) -> _LogNumber:
    exponent = b.value()
    return _LogNumber(a.sign ** np.round(exponent, 12), a.size * exponent)


def _log_gamma(a: Any) -> _LogNumber:
    """The leading terms at 0 and at infinity (Stirling's), and NaN between."""
    large, small = a * (_log(a) - 1), -_log(a)
    size = np.select([a.size > -_LINEAR, a.size < _LINEAR], [large.size, small.size], np.nan)
    return _LogNumber(1.0, size)


def _where(condition: Array, a: Any, b: Any) -> _LogNumber:
    a, b = _number(a), _number(b)
    return _LogNumber(np.where(condition, a.sign, b.sign), np.where(condition, a.size, b.size))


def _maximum(a: _LogNumber, b: _LogNumber) -> _LogNumber:
    a_is_larger = np.where(a.sign == b.sign, a.sign * (a.size - b.size), a.sign - b.sign) > 0
    return _where(a_is_larger | np.isnan(a.size), a, b)


def _log_normal_cdf(a: Any) -> _LogNumber:
    """SciPy's value, and far into the lower tail its leading term (DLMF 7.12.1)."""
    far = (a.sign < 0) & (a.size > -_LINEAR)
    return _where(far, -a * a / 2, scipy_special().log_ndtr(a.value()))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": _add,
    "subtract": lambda a, b: _add(a, -b),
    "negative": lambda a: _LogNumber(-a.sign, a.size),
    "absolute": lambda a: _LogNumber(np.abs(a.sign), a.size),
    "multiply": lambda a, b: _LogNumber(a.sign * b.sign, a.size + b.size),
    "divide": lambda a, b: _LogNumber(a.sign * b.sign, a.size - b.size),
    "power": _power,
    "sqrt": lambda a: a**0.5,
    "exp": lambda a: _LogNumber(1.0, a.value()),
    "expm1": lambda a: _unless_tiny(a, np.exp(a) - 1),
    "log": _log,
    "log1p": lambda a: _unless_tiny(a, _log(a + 1)),
    "gammaln": _log_gamma,
    "log_ndtr": _log_normal_cdf,
    "erf": lambda a: _unless_tiny(
        a * (2 / np.sqrt(np.pi)), _number(scipy_special().erf(a.value()))
    ),
    "maximum": _maximum,
    "minimum": lambda a, b: -_maximum(-a, -b),
    "isfinite": lambda a: np.isfinite(a.size) | (a.sign == 0),
    "less": lambda a, b: (a - b).sign < 0,
}


def diverges_far_out(f: Integrand, end: Array, side: float, power: int, log_total: Any) -> Array:
    """Whether |x|^power f(x) is known to have mass beyond the floats that dwarfs exp(log_total).

    `end` is each function's lower (side -1) or upper (side 1) end. Floats give out only on the way
    to 0 or to an infinity, so at any other end the answer is False.
    """
    return _compare_far_out(f, end, side, power, log_total) > 0


def moment_beyond_floats(f: Integrand, end: Array, side: float, power: int) -> Array:
    """What a density's tail beyond the floats adds to a moment: 0, inf, or NaN if it is unknown."""
    verdict = _compare_far_out(f, np.where(end == 0, np.nan, end), side, power, 0.0)
    extra = np.where(verdict > 0, np.inf, 0.0)
    if (rows := np.flatnonzero(verdict == 0)).size:
        extra.put(rows, np.where(has_regular_tail(f, rows, side), 0.0, np.nan))
    return extra


@np.errstate(all="ignore")
def has_regular_tail(f: Integrand, rows: Array, side: float) -> Array:
    """Whether a tail ends, within the floats, in a form that can be taken to go on.

    The test is on the local exponent -d log f / d log |x| over the last four usable probes. It is
    steady for a power law, and at least doubles at each probe for exp(-|x|^p). For a log-Normal it
    grows linearly in log |x|. For a log-t, whose moments are infinite, it grows ever more slowly.
    """
    x = np.broadcast_to(side * np.ceil(np.exp(_LOG_PROBES)), (len(_LOG_PROBES), len(rows)))
    value, noise = f.rough_log(x, rows)
    usable = np.isfinite(value) & (noise < 1e-4 * np.abs(value))
    usable[3:] &= usable[2:-1] & usable[1:-2] & usable[:-3]  # an inner integral may fail at some
    last = np.max(np.arange(len(x))[:, None] * usable, axis=0)
    probes = np.maximum(last + np.arange(-3, 1)[:, None], 0), np.arange(len(rows))
    log_x = np.log(np.abs(x[probes]))
    exponent = -np.diff(value[probes], axis=0) / np.diff(log_x, axis=0)
    inner, outer = np.diff(exponent, axis=0) / (log_x[2:] - log_x[:-2])
    is_log_normal = (inner > 0) & (outer > (1 - _LINEAR_GROWTH) * inner)
    growth = exponent[1:] / exponent[:-1]
    is_steady = (np.abs(growth - 1) < _STEADY).all(axis=0)
    is_light = (growth[-1] > 2) & (exponent[-1] > 0)
    vanishes = (last < 3) & (value[-1] == -np.inf)
    return is_steady | is_light | is_log_normal | vanishes


@np.errstate(all="ignore")
def _compare_far_out(f: Integrand, end: Array, side: float, power: int, log_total: Any) -> Array:
    """1 if |x|^power f(x) has overwhelming mass beyond the floats, -1 if not, and 0 if unknown.

    It is unknown if the formula uses a function that `_LogNumber` lacks, or if its terms cancel.
    """
    ends, totals = (np.broadcast_to(a, f.batch_shape).ravel() for a in (end, log_total))
    has_beyond = np.isinf(ends) | (ends == 0)
    verdict, rows = np.where(has_beyond, 0, -1), np.flatnonzero(has_beyond)
    if not rows.size:
        return verdict.reshape(f.batch_shape)
    outwards = np.where(ends[rows] == 0, -1.0, 1.0)
    log_x = outwards * _LOG_DISTANCES
    try:
        terms = [_number(term) for term in f.terms_at(_LogNumber(side * outwards, log_x), rows)]
    except (TypeError, AttributeError):
        return verdict.reshape(f.batch_shape)
    terms += [_number((power + 1) * log_x), _number(-totals[rows] - _OVERWHELMING)]
    gain = loss = np.full(log_x.shape, -np.inf)  # logs of the positive and negative terms' sums
    for term in terms:  # a NaN goes into both
        gain = np.logaddexp(gain, np.where(term.sign < 0, -np.inf, term.size))
        loss = np.logaddexp(loss, np.where(term.sign > 0, -np.inf, term.size))
    doubt = _PRECISION * 10 * np.abs(gain)
    diverges, converges = (gain - loss > doubt).any(axis=0), (loss - gain > doubt).any(axis=0)
    verdict[rows] = np.where(diverges, 1, np.where(converges, -1, 0))
    return verdict.reshape(f.batch_shape)
