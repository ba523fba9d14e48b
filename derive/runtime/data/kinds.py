"""Sums and counts. Other kinds of statistic are in `extremes`, `moments` and `matrix_kinds`.

A generated class declares its statistics as objects of these classes. Such an object holds only
names: the values are in a dict, under those names. What one row contributes is its summands.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..core.calling import Namespace
from ..core.domains import Sizes
from ..special.double_double import DoubleDouble, Value
from .grouping import Rows, times


@dataclass
class Kind(ABC):
    """A statistic, or several that are computed together, of which `name` is the first."""

    name: str
    cuts_own_blocks: ClassVar[bool] = False  # whether `reduce` reads a few rows at a time
    is_extreme: ClassVar[bool] = False  # whether it is a largest or a smallest value

    @property
    def names(self) -> list[str]:
        return [self.name]

    def from_table(self, given: Namespace, sizes: Sizes) -> Namespace:
        """The values from those that a user gave. Any that is not given is that of no rows."""
        return {name: given.get(name, blank) for name, blank in self.empty(sizes).items()}

    @abstractmethod
    def empty(self, sizes: Sizes) -> Namespace:
        """The values before any rows."""

    @abstractmethod
    def add_row(self, values: Namespace, /, *summands: Any, **named: Any) -> None:
        """Replace one model's entries in `values` with those after one more row, of weight 1.

        It works on Python floats, and may raise where `reduce` would give inf or NaN.
        """

    @abstractmethod
    def reduce(self, rows: Rows, /, *summands: Any, **named: Any) -> Namespace:
        """The values for each group of the rows."""

    @abstractmethod
    def merge(self, a: Namespace, b: Namespace) -> Namespace:
        """The values of two sets of rows together."""

    @abstractmethod
    def scale(self, values: Namespace, factor: float) -> Namespace:
        """The values if every row's weight were multiplied by a positive factor."""

    def vouches_for(self, values: Namespace, summands: tuple[Value, ...], column: Any) -> bool:
        """Whether these values prove the column finite, which saves its validation a pass."""
        return False


@np.errstate(all="ignore")
def merge(kinds: Iterable[Kind], a: Namespace, b: Namespace) -> Namespace:
    """The statistics of two sets of rows together. Either may lack those of rows it never had."""
    both = a | b
    for kind in kinds:
        if kind.name in a and kind.name in b:
            both |= kind.merge(a, b)
    return both


class Additive(Kind):
    """A statistic that is a sum over the rows. It is a number, unless `empty` says otherwise."""

    def empty(self, sizes: Sizes) -> Namespace:
        return {self.name: 0.0}

    def merge(self, a: Namespace, b: Namespace) -> Namespace:
        return {self.name: a[self.name] + b[self.name]}

    def scale(self, values: Namespace, factor: float) -> Namespace:
        return {self.name: factor * values[self.name]}


class Sum(Additive):
    """The sum of a number. Summands: (value,)."""

    def add_row(self, values: Namespace, value: Value) -> None:
        values[self.name] = values[self.name] + value

    def reduce(self, rows: Rows, value: Value) -> Namespace:
        return {self.name: group_totals(rows, times(rows.weights, rows.where_weighted(value, 0.0)))}


class Count(Additive):
    """The number of rows, or their total weight. It has no summands."""

    def add_row(self, values: Namespace) -> None:
        values[self.name] += 1.0

    def reduce(self, rows: Rows) -> Namespace:
        return {self.name: rows.total(rows.weights)}


def group_totals(rows: Rows, value: Value) -> Value:
    """Each group's sum of a number, at the number's own precision."""
    if type(value) is DoubleDouble:
        coarse, rest = value.rearranged(rows.spread).summands(0)
        return DoubleDouble(rows.total(coarse)) + rows.total(rest)
    return rows.total(value)
