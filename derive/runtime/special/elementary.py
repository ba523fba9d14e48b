"""Elementary functions of a float, an array or a DoubleDouble number.

Python floats go to `math`, which is ten times quicker than NumPy on one number but raises where
NumPy gives inf or NaN; `core.evaluation.call` then tries again with NumPy.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import double_double
from .double_double import DoubleDouble, Value, as_double_double, rounded, where

Function = Callable[[Value], Value]

NUMBERS = frozenset((float, int))


def scipy_special() -> Any:
    """`scipy.special`, which takes too long to import for code that never needs it."""
    import scipy.special

    return scipy.special


def from_scipy(name: str) -> Callable[..., Value]:
    """A function of `scipy.special` that rounds double-doubles and keeps floats as floats."""

    def function(*args: Value) -> Value:
        result = getattr(scipy_special(), name)(*map(rounded, args))
        return float(result) if NUMBERS.issuperset(map(type, args)) else result

    return function


def by_kind(on_float: Function, on_array: Function, on_double_double: Function) -> Function:
    """One function from its three forms."""

    def function(x: Value) -> Value:
        if type(x) is float or type(x) is int:
            return on_float(x)
        return on_double_double(x) if type(x) is DoubleDouble else on_array(x)

    return function


log = by_kind(math.log, np.log, double_double.log)
log1p = by_kind(math.log1p, np.log1p, double_double.log1p)
is_finite: Function = by_kind(math.isfinite, np.isfinite, lambda x: is_finite(x.hi))
absolute: Function = abs


def log1p_by_log(u: Value) -> Value:
    """log(1 + u), corrected for the rounding of the sum. `np.log1p` is slow unless u is small."""
    whole = 1.0 + u
    return np.log(whole) + (u - (whole - 1.0)) / whole


def maximum(a: Value, b: Value) -> Value:
    if type(a) is DoubleDouble or type(b) is DoubleDouble:
        return where((a > b) | (a != a), a, b)
    if type(a) in NUMBERS and type(b) in NUMBERS:
        return a if a > b or a != a else b
    return np.maximum(a, b)


def minimum(a: Value, b: Value) -> Value:
    if type(a) is DoubleDouble or type(b) is DoubleDouble:
        return -maximum(-a, -b)
    if type(a) in NUMBERS and type(b) in NUMBERS:
        return a if a < b or a != a else b
    return np.minimum(a, b)


def log_share(p: Value, q: Value) -> Value:
    """log(p), given q = 1 - p. The smaller decides it, since the larger has lost digits to 1."""
    small = p <= q
    if type(small) is bool:
        return log(p) if small else log1p(-q)
    if type(p) is DoubleDouble or type(q) is DoubleDouble:
        return log(where(small, p, 1 - as_double_double(q)))
    return log(p) + ~small * (1 - p - q)  # one log, and what rounding took from a large p
