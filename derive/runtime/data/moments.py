"""The kind of sufficient statistic that is a weighted mean, with the scatter about it."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ..core.calling import Namespace
from ..core.domains import Sizes
from ..linalg.batches import LONGEST_DOT, long_dot, spans
from ..special.double_double import Value, everywhere
from .grouping import Rows, RowsByCode, is_one, times
from .kinds import group_totals
from .vouching import Vouching

# Below this share of the raw sum of squares, a scatter feels the rounding of its mean.
_OFFSET = 1e-10
_MANY_ROWS = 4096  # from which it pays to guess the mean, and save a pass over the rows
_SAMPLE = 64  # rows that guess the mean
_ONES = np.ones(LONGEST_DOT)


@dataclass
class Moments(Vouching):
    """A total weight, a mean (`name`) and a scatter. Summands: (value, weight=1, slope=1).

    For every z, the sum of weight (value - slope z)^2 is total (z - mean)^2 + scatter. Rows are
    reduced by the corrected two-pass algorithm and merged by the pairwise update, both from Chan,
    Golub and LeVeque (1983), "Algorithms for computing the sample variance".
    """

    scatter: str
    total: str = ""

    def __post_init__(self) -> None:
        # Merging needs the total even if no formula does. No model can have a name with a "#".
        self.total = self.total or "#" + self.name

    @property
    def names(self) -> list[str]:
        return [self.total, self.name, self.scatter]

    def from_table(self, given: Namespace, sizes: Sizes) -> Namespace:
        """A mean can't be merged without its total weight, nor a scatter without its mean."""
        for needed, name in itertools.pairwise(self.names):
            if name in given and needed not in given:
                what = "the rows' total weight" if needed.startswith("#") else needed
                raise ValueError(f"{name} needs {what}, which statistics_from was not given")
        return super().from_table(given, sizes)

    def empty(self, sizes: Sizes) -> Namespace:
        return {self.total: 0.0, self.name: 0.0, self.scatter: 0.0}

    def add_row(
        self, values: Namespace, value: Value, weight: Value = 1.0, slope: Value = 1.0
    ) -> None:
        if slope != 1.0:  # a slope of 0 raises, which leaves the row to `reduce`
            weight, value = weight * slope * slope, 1 / float(slope) * value
        total, mean = values[self.total], values[self.name]
        both = total + weight
        share, step = weight / (both + (both == 0)), value - mean
        values[self.total], values[self.name] = both, mean + share * step
        values[self.scatter] = values[self.scatter] + self._square(step, total * share)

    def reduce(self, rows: Rows, value: Value, weight: Value = 1, slope: Value = 1) -> Namespace:
        weight = times(rows.weights, weight)
        lever = times(weight, slope)
        total = rows.total(times(lever, slope))
        unweighted = is_one(weight) and is_one(slope) and type(rows) is Rows
        if not (unweighted and (found := self._in_one_pass(rows, value))):
            value, divisor = self._for_passes(value), total + (total == 0)
            mean = self._sum(rows, times(lever, value)) / divisor
            residual = value - times(slope, self._by_row(rows, mean))
            scatter = self._sum_of_squares(rows, residual, weight)
            if self._is_offset(total, mean, scatter):
                mean = mean + self._sum(rows, times(lever, residual)) / divisor
                residual = value - times(slope, self._by_row(rows, mean))
                scatter = self._sum_of_squares(rows, residual, weight)
            found = mean, scatter
        return {self.total: total, self.name: found[0], self.scatter: found[1]}

    def merge(self, a: Namespace, b: Namespace) -> Namespace:
        """The rows of `b` act as one row at their mean, and bring their own scatter."""
        both = {self.total: a[self.total], self.name: a[self.name]}
        both[self.scatter] = a[self.scatter] + b[self.scatter]
        self.add_row(both, b[self.name], b[self.total])
        return both

    def scale(self, values: Namespace, factor: float) -> Namespace:
        scaled = {name: factor * values[name] for name in (self.total, self.scatter)}
        return scaled | {self.name: values[self.name]}

    def known_finite(self, values: Namespace, summands: tuple[Value, ...]) -> list[np.ndarray]:
        mean, value = values[self.name], summands[0]
        return [value] if type(value) is np.ndarray and everywhere(np.isfinite(mean)) else []

    # The steps below are those that differ for vectors.

    def _in_one_pass(self, rows: Rows, value: Value) -> tuple[Value, Value] | None:
        """The mean and scatter of unweighted rows by the shifted-data algorithm, where it pays.

        The answer is None if correcting the shift would lose more than two bits.
        """
        if rows.length == 1:
            return rows.total(value), 0.0
        if not has_many_rows(rows, np.shape(value)):
            return None
        guess = guess_mean(value)
        total, squares = _shifted_sums(value, guess)
        step = total / rows.length
        scatter = squares - rows.length * step * step
        return (float(guess) + step, scatter) if squares / 4 <= scatter < math.inf else None

    def _for_passes(self, value: Value) -> Value:
        return value

    def _square(self, value: Value, weight: Value) -> Value:
        return weight * value * value

    def _sum(self, rows: Rows, value: Value) -> Value:
        return group_totals(rows, value)

    def _sum_of_squares(self, rows: Rows, value: Value, weight: Value) -> Value:
        weighted = times(weight, value)
        if isinstance(rows, RowsByCode):
            return rows.total(weighted * value)
        a, b = rows.spread(weighted), rows.spread(value)
        return float(long_dot(a, b)) if a.ndim == 1 else np.einsum("i...,i...->...", a, b)

    def _by_row(self, rows: Rows, mean: Value) -> Value:
        """For each row, its own group's mean."""
        if not isinstance(rows, RowsByCode):
            return mean
        return mean[rows.codes, *np.indices(rows.codes.shape[1:], sparse=True)]

    def _is_offset(self, total: Value, mean: Value, scatter: Value) -> bool:
        """Whether any scatter is so small beside its mean that it feels the mean's rounding."""
        return not everywhere((scatter == 0) | (scatter >= _OFFSET * total * mean * mean))


def _shifted_sums(column: np.ndarray, shift: float) -> tuple[float, float]:
    """The sums of column - shift and of its square, through one buffer that stays in cache."""
    whole = len(column) - len(column) % LONGEST_DOT
    pieces, rest = column[:whole].reshape(-1, LONGEST_DOT), column[whole:] - shift
    buffer, sums = np.empty((min(8, len(pieces) or 1), LONGEST_DOT)), np.empty((2, len(pieces)))
    for span in spans(len(pieces), len(buffer)):
        part = pieces[span]
        if shift:
            part = np.subtract(part, shift, out=buffer[: len(part)])
        np.vecdot(part, _ONES, out=sums[0, span])
        np.vecdot(part, part, out=sums[1, span])
    total, squares = sums.sum(1)
    return float(total + rest.sum()), float(squares + rest.dot(rest))


def has_many_rows(rows: Rows, batch_shape: tuple[int, ...]) -> bool:
    """Whether a value with this batch shape is a long column of a single model."""
    return not rows.depth and rows.length >= _MANY_ROWS and batch_shape == (rows.length,)


def guess_mean(column: np.ndarray) -> Value:
    """The mean of a few rows, or 0 if that is near enough, so that it need not be subtracted."""
    sample = column[:: len(column) // _SAMPLE][:_SAMPLE]
    guess = sample.sum(0) / _SAMPLE
    return guess * (not everywhere(2 * _SAMPLE * guess * guess <= np.vecdot(sample.T, sample.T)))
