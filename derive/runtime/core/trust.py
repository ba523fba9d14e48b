"""Refuse a result that is undefined, or whose digits rounding has taken."""

import sys
from collections.abc import Callable, Sequence

import numpy as np

from ..special.double_double import DoubleDouble, Value, rounded
from .calling import Namespace, require
from .evaluation import Terms, add_terms, call, within_precision

TOLERANCE = 1e-6  # of a log evidence, relative to the larger of itself and 1
ROUNDING = 2.0**-52

_UNDEFINED = (
    "{rule} is undefined{where}: either the model can't have given these data, or the data or "
    "the constants are too large for floating point, and need rescaling"
)
_OVERFLOW = "the statistic {rule} overflows{where}: shift or rescale the data to be nearer 1"
_UNDERFLOW = "{rule} underflows{where}: shift or rescale the data to be nearer 1"
_INEXACT = (
    "the log evidence{where} has lost its digits to the rounding of {rule}, because the constants "
    "make the data all but certain. Model the data's deviations from their typical value instead"
)


def require_defined(values: Namespace) -> None:
    """Refuse any of these scalars, or batches of scalars, that is NaN."""
    for name, value in values.items():
        if isinstance(value, (float, np.ndarray)) and (defined := value == value) is not True:
            require({name: defined}, _UNDEFINED)


def require_no_overflow(statistics: Namespace) -> None:
    """Refuse a scalar statistic that is not finite."""
    require({name: np.isfinite(x) for name, x in _scalars(statistics)}, _OVERFLOW)


def require_no_underflow(values: Namespace) -> None:
    """Refuse a subnormal scalar, which has too few digits if no prior's constant is added to it."""
    tiny = sys.float_info.min
    require({name: (x == 0) | ~(np.abs(x) < tiny) for name, x in _scalars(values)}, _UNDERFLOW)


def checked_evidence(terms: Terms, seen: Namespace, new: Namespace) -> Value:
    """The sum of `terms(seen, new)`, of a state and some new statistics, if it can be trusted."""
    cancelled = False

    def flat(*values: Value) -> Sequence[Value]:
        nonlocal cancelled
        cancelled = cancelled or DoubleDouble in map(type, values)
        more = dict(zip(new, values[len(seen) :], strict=True))
        return terms(dict(zip(seen, values, strict=False)), more)

    args = [*seen.values(), *new.values()]
    evidence = add_terms(within_precision(flat), args)
    if cancelled:
        with np.errstate(all="ignore"):
            size = sum(abs(rounded(term)) for term in call(flat, args))
            old = seen.values()
            require_digits(evidence, size, new, lambda s: add_terms(flat, [*old, *s.values()]))
    return evidence


def require_digits(
    evidence: Value, size: Value, statistics: Namespace, recompute: Callable[[Namespace], Value]
) -> None:
    """Refuse a log evidence that rounding may have moved by more than `TOLERANCE`.

    It is a sum of terms whose magnitudes total `size`, added in double-double. A statistic of real
    data was rounded before that, so each in turn is moved by one rounding to see the effect.
    """
    allowed = TOLERANCE * np.maximum(abs(evidence), 1)
    if not np.any(ROUNDING * size > allowed):
        return
    for name, value in _scalars(statistics):
        exact: Value = (value == np.floor(value)) & (np.abs(value) < 1 / ROUNDING)
        if not np.all(exact):
            moved = recompute(statistics | {name: value + value * ROUNDING * (1 - exact)})
            require({f"the statistic {name}": ~(abs(moved - evidence) > allowed)}, _INEXACT)


def _scalars(values: Namespace) -> list[tuple[str, Value]]:
    return [(name, x) for name, x in values.items() if isinstance(x, (float, np.ndarray))]
