"""The values that a name may take, and the checks that hold users' input to them."""

import math
import sys
from typing import Any, NoReturn

import numpy as np

from ..linalg.batches import has_finite_squares
from ..special.double_double import Value
from .arrays import as_numbers, first_false, subscript

Sizes = dict[str, int]

_LARGEST = sys.float_info.max
_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})
_FLAT = ". If a prior of infinite variance is meant, write Flat() in the model"


class Domain:
    """Finite numbers between bounds. One with a shape is made as a `MatrixDomain`."""

    def __init__(
        self,
        *shape: str,
        above: float | None = None,
        at_least: float | None = None,
        below: float | None = None,
        at_most: float | None = None,
        whole: bool = False,
        structure: str | None = None,
        plates: tuple[str, ...] = (),
        codes: str = "",
    ) -> None:
        """`shape` names the sizes of one value, `plates` of its indices, `codes` of its range."""
        self.shape, self.rank, self.plates = shape, len(shape), plates
        self.whole, self.structure, self.codes = whole, structure, codes
        if structure == "simplex" and above is None:
            at_least = 0
        # Open ends move in by one float, so that `low <= x <= high` is the whole test.
        self.low = -_LARGEST if at_least is None else float(at_least)
        self.high = _LARGEST if at_most is None else float(at_most)
        if above is not None:
            self.low = max(self.low, math.nextafter(above, math.inf))
        if below is not None:
            self.high = min(self.high, math.nextafter(below, -math.inf))
        bounds = {">": above, ">=": at_least, "<": below, "<=": at_most}
        limits = " and ".join(f"{sign} {end:g}" for sign, end in bounds.items() if end is not None)
        self._rule = f"be a {'whole' if whole else 'finite'} number {limits}".strip()
        self.any_finite = not (limits or whole or structure)

    def check(self, name: str, raw: Any, sizes: Sizes, *, constant: bool = False) -> Value:
        """Validate the input, note its sizes, and return a copy that formulas can use."""
        if (value := self.single(raw, sizes)) is not None:
            return value
        array = as_numbers(name, raw)
        self.bind(name, array, sizes)
        self.validate(name, array, constant=constant)
        return self.wrap(np.array(array, float))

    def single(self, raw: Any, sizes: Sizes) -> Value:
        """One valid value as formulas take it, found quickly; None for all else."""
        if type(raw) not in _NUMBERS:
            return None
        try:
            x = float(raw)
        except OverflowError:
            return None
        return x if self.low <= x <= self.high and (not self.whole or x.is_integer()) else None

    def bind(self, name: str, array: np.ndarray, sizes: Sizes) -> tuple[int, ...]:
        """Match the last axes with the named sizes, and return the shape of the axes before."""
        return array.shape

    def validate(
        self, name: str, array: np.ndarray, start: int = 0, *, constant: bool = False
    ) -> None:
        """Raise at the first bad value of a block that begins at row `start`."""
        if not self._in_bounds(array) and not (holds := self._each_in_bounds(array)).all():
            # Only a constant with no upper bound could be a variance or a precision.
            refuse(name, array, holds, self._rule, start, constant and self.high >= _LARGEST)

    def contains(self, array: np.ndarray) -> Value:
        """Whether each scalar, vector or matrix of the array is allowed."""
        return self._each_in_bounds(array).all(axis=tuple(range(-self.rank, 0)))

    def example(self, sizes: Sizes) -> np.ndarray:
        """A harmless value, to stand in where the real one is absent or not allowed."""
        shape = [sizes[size] for size in self.shape]
        return np.full(shape, min(max(1 / math.prod(shape), self.low), self.high))

    def unrounded(self, array: np.ndarray) -> np.ndarray:
        """Points of a density, with any that only rounding carried outside put back."""
        return array

    def wrap(self, array: Any) -> Value:
        """Turn valid float64 numbers into what formulas compute with."""
        return array if np.ndim(array) else float(array)

    def _in_bounds(self, array: np.ndarray) -> bool:
        """A sufficient test that makes as few passes and temporaries as it can."""
        fractional = array.dtype.kind == "f"
        if self.whole and fractional and not (np.rint(array) == array).all():
            return False
        if self.any_finite and array.dtype == float and array.flags.c_contiguous:
            return has_finite_squares(array)
        return not array.size or self.low <= float(array.min()) <= float(array.max()) <= self.high

    def _each_in_bounds(self, array: np.ndarray) -> np.ndarray:
        array = np.asarray(array, float)
        holds = (self.low <= array) & (array <= self.high)
        return holds & (np.rint(array) == array) if self.whole else holds


def refuse(name: str, array: Any, holds: Any, rule: str, start: int, constant: bool) -> NoReturn:
    """Raise at the first value for which the rule does not hold."""
    value = array[first_false(holds)]
    found = f" is {value}, but" if value.ndim == 0 else ""
    vague = constant and (np.any(value == np.inf) or not np.any(value))
    where = subscript(first_false(holds, start))
    raise ValueError(f"{name}{where}{found} must {rule}{_FLAT if vague else ''}")
