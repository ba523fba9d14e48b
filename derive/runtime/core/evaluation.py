"""Evaluate generated formulas: quickly, without warnings, and without losing digits.

Python's floats are many times quicker than NumPy's for one number at a time, but they raise where
NumPy gives inf or NaN. So scalars are tried on floats first, catching `FLOAT_ERRORS`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ..linalg.batches import batch_of, spans, take
from ..special.double_double import DoubleDouble, Value, rounded
from ..special.elementary import NUMBERS

T = TypeVar("T")
Terms = Callable[..., Sequence[Value]]

BLOCK = 16_000  # elements: a formula's temporaries stay in the cache
CANCELLATION = 1e4  # terms may be this much larger than their sum and leave it 11 digits
DOUBLE_DOUBLE_CANCELLATION = 1e25  # and this much larger in double-double, and leave it 6
FLOAT_ERRORS = ArithmeticError, ValueError
_ELEMENTWISE = NUMBERS | {np.float64, np.ndarray, DoubleDouble}


def try_floats(f: Callable[..., T], args: Sequence[Any]) -> T | None:
    """`f(*args)`, or None if it raised as Python's floats do.

    The caller then does the same work in NumPy, where any other cause of the error shows again.
    """
    try:
        return f(*args)
    except FLOAT_ERRORS:
        return None


_try_quietly = np.errstate(all="ignore")(try_floats)


def call(f: Callable[..., Any], args: Sequence[Any]) -> Any:
    """`f(*args)`, with NumPy's inf and NaN in place of Python's exceptions, and no warnings."""
    found = (try_floats if NUMBERS.issuperset(map(type, args)) else _try_quietly)(f, args)
    if found is not None:
        return found
    with np.errstate(all="ignore"):
        return f(*(np.float64(arg) if type(arg) is float else arg for arg in args))


def to_double_double(value: Any) -> Any:
    """The same value, to be computed with in DoubleDouble numbers. Sizes stay whole numbers."""
    if isinstance(value, (float, np.ndarray)):
        return DoubleDouble(value)
    return value.in_double_double() if hasattr(value, "in_double_double") else value


def add_terms(f: Terms, args: Sequence[Any]) -> Value:
    """The sum of the terms `f(*args)`, to 11 digits of the larger of itself and 1.

    The sum is taken in float64, and again in DoubleDouble numbers wherever its terms cancel.
    """
    if NUMBERS.issuperset(map(type, args)):
        if (total := try_floats(add_float_terms, (f, args))) is not None:
            return total
        f = within_precision(f)
    return _add_arrays(f, args)


def add_precisely(f: Terms, args: Sequence[Any]) -> Value:
    """The sum in double-double throughout, for terms that may also cancel inside themselves."""
    return call(lambda *plain: _add_in_double_double(within_precision(f), plain), args)


def add_float_terms(f: Terms, args: Sequence[float]) -> float:
    """`add_terms` on Python's floats alone, which raises as they do."""
    terms = f(*args)
    total, size = sum(terms), math.hypot(*terms)
    if size > CANCELLATION and size > CANCELLATION * abs(total):
        return float(_add_in_double_double(within_precision(f), args))
    return total


def within_precision(f: Terms) -> Terms:
    """The same terms, which raise `ValueError` if they cancel even in double-double."""

    def checked(*args: Any) -> Sequence[Value]:
        terms = f(*args)
        if DoubleDouble in map(type, terms):
            size, total = sum(abs(rounded(term)) for term in terms), rounded(sum(terms))
            if np.any(size > DOUBLE_DOUBLE_CANCELLATION * np.maximum(abs(total), 1.0)):
                raise ValueError(
                    "the terms of this log density cancel by over 25 digits, which leaves too "
                    "few: its counts or parameters are too large. Use a Normal approximation"
                )
        return terms

    return checked


@np.errstate(all="ignore")
def _add_arrays(f: Terms, args: Sequence[Any]) -> Value:
    total = np.empty(np.broadcast_shapes(*set(map(batch_of, args))))
    divisible = _ELEMENTWISE.issuperset(map(type, args))  # matrices are not
    (_add_blocks if divisible else _add_block)(f, args, total)
    return total if total.ndim else float(total)


def _add_blocks(f: Terms, args: Sequence[Any], total: np.ndarray) -> None:
    """Fill `total`, cutting along its first long axis until the pieces are small."""
    if total.size <= BLOCK:
        return _add_block(f, args, total)
    axis = next(axis for axis in range(-total.ndim, 0) if total.shape[axis] > 1)
    length = total.shape[axis]
    long = [np.ndim(arg) >= -axis and arg.shape[axis] > 1 for arg in args]
    for span in spans(length, BLOCK * length // total.size):
        index: Any = (..., span, *[slice(None)] * (-axis - 1))
        pieces = [arg[index] if cut else arg for arg, cut in zip(args, long, strict=True)]
        _add_blocks(f, pieces, total[index])


def _add_block(f: Terms, args: Sequence[Any], total: np.ndarray) -> None:
    """Fill `total` in float64, then redo in double-double the elements whose terms cancel."""
    terms = [rounded(term) for term in call(f, args)]
    arrays = [term for term in terms if type(term) is np.ndarray]
    numbers = [term for term in terms if type(term) is not np.ndarray]
    np.add(sum(numbers), arrays[0] if arrays else 0.0, out=total)
    for array in arrays[1:]:
        total += array
    # Terms cancel only if two are large, so the first array need not be measured.
    if not total.size or sum(map(abs, numbers)) + sum(map(_extent, arrays[1:])) < CANCELLATION / 2:
        return
    cancelled = sum(map(abs, terms)) > CANCELLATION * np.maximum(abs(total), 1.0)
    if cancelled.any():
        chosen = [take(arg, total.shape, cancelled) for arg in args]
        total[cancelled] = call(lambda *plain: _add_in_double_double(f, plain), chosen)


def _add_in_double_double(f: Terms, args: Sequence[Any]) -> Value:
    return rounded(sum(f(*map(to_double_double, args))))


def _extent(array: np.ndarray) -> float:
    """The largest magnitude, without the copy that `abs` would make."""
    return max(array.max(), -array.min())
