"""The mass of a density over a stretch where it falls steadily, however small that mass is.

With x = pole + (start - pole) exp(u), the integrand of a tail is close to an exponential in u,
whether the density falls as a power or faster. So one Gauss-Legendre rule serves, over the range
in which it falls by 40 in the log. Heights are taken relative to the first, in double-double.
The rest of the stretch is probed, and there is no answer if the density rises again.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..core.evaluation import Terms, to_double_double
from ..special.double_double import DoubleDouble, Value, rounded

_FALL = 40.0
_FIRST_STEP = 1e-9
_LEAST_FALL = 27.0  # all the way from the rule's last node to the end, or the density rises again
_BEYOND = np.append(np.arange(1, 12) / 12, [0.96, 0.99, 1])  # shares of that way, in log u
_FURTHEST = 700.0  # in u
_MAX_ERROR = 1e-9
_SWAMPED = 1e17  # beside a log density this large, the log of any width is lost in rounding


@cache
def _rules() -> np.ndarray:
    """The nodes and the weights of a rule that checks, followed by those of the rule itself."""
    return np.concatenate([np.polynomial.legendre.leggauss(count) for count in (20, 24)], axis=1)


@np.errstate(all="ignore")
def log_width(terms: Terms, args: Sequence[Value], start: Value, stop: Value, pole: Value) -> Value:
    """The log of the integral from `start` to `stop`, over the density at `start`; else NaN.

    `pole` is the end of the support that `stop` lies towards or, if that is infinite, a point
    on the other side of `start`.
    """
    precise, origin = [*map(to_double_double, args)], DoubleDouble(np.asarray(start, dtype=float))
    first, lever = sum(terms(origin, *precise), 0 * origin), origin.hi - pole
    limit = np.log1p((stop - origin.hi) / lever) + 0 * first.hi

    def fall(u: Value) -> Value:
        return rounded(first - sum(terms(origin + lever * np.expm1(u), *precise))) - u

    span, rate = np.sign(limit) * np.minimum(abs(limit), _FIRST_STEP), np.nan * limit
    for _ in range(3):
        rate = np.where(np.isfinite(drop := fall(span)), drop / abs(span), rate)
        span = np.sign(limit) * np.minimum(abs(limit), _FALL / np.maximum(rate, 0))
    nodes, weights = _rules().reshape(2, -1, *[1] * span.ndim)
    u = span * (nodes + 1) / 2
    falls = fall(u)  # where x leaves the floats, a power tail is carried on
    heights = np.exp(-np.where(np.isfinite(falls), falls, rate * abs(u)))
    rough, fine = (part.sum(0) for part in np.split(weights * heights, [20]))
    found = (abs(rough / fine - 1) < _MAX_ERROR) & ((span == limit) | (heights[-1] < 1e-12))
    if np.any(span != limit):
        reach = np.sign(limit) * np.minimum(abs(limit), _FURTHEST)
        u = span * (reach / span) ** _BEYOND.reshape(-1, *[1] * span.ndim)
        falls = fall(u) - np.log(u / span)
        found &= (span == limit) | ~(np.isfinite(falls) & (falls < _LEAST_FALL)).any(axis=0)
    width = np.log(fine / 2) + np.log(abs(span)) + np.log(abs(lever))
    return np.where(found, width, np.where(abs(first.hi) > _SWAMPED, 0.0, np.nan))
