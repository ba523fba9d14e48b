"""Taking rows out of statistics, and drawing the label that puts them back."""

import math

import numpy as np

from ..linalg.batched import Array

NO_VALUE = math.nan

_LEFT = 1e-4  # of its peak: a total that falls below this has lost four digits
_ROUNDING = 1e-13  # of a column's length: an entry below this is only rounding
_RANGE = 1e200  # a total of weights within this and its inverse hides no underflow that matters


def has_cancelled(total: float, peak: float) -> bool:
    return not _LEFT * peak <= total < math.inf


def welford(mass: float, weight: float, slope: float) -> tuple[float, float, float]:
    """For a row's square weight * (value - slope * mean)^2, whose gap is the value in brackets:
    the new total weight, the multiple of the gap that moves the mean, and the multiple of its
    square that is added to the scatter. A negative weight takes the row and its square away."""
    after = mass + weight * slope * slope
    if not after > 0:
        return 0.0, 0.0, abs(weight)
    return after, weight * slope / after, abs(weight) * mass / after


def remove_rows(root: Array, rows: Array, weight: float, peaks: Array) -> bool:
    """Take weight * rows' rows from the matrix of a root, and say whether that has cancelled.

    It uses hyperbolic rotations in the mixed form, which is stable (Bojanczyk, Brent, van Dooren
    and de Hoog, 1987). It spoils the rows. `peaks` holds the largest that each pivot has been.
    """
    size = len(root)
    for row in range(len(rows)):
        for j in range(size):
            rows[row, j] *= np.sqrt(weight)
        for j in range(size):
            old, gone = root[j, j], rows[row, j]
            if gone == 0:
                continue
            peaks[j] = max(peaks[j], abs(old))
            ratio = gone / old if old != 0 else math.inf
            cosine = np.sqrt(max((1 - ratio) * (1 + ratio), 0.0))
            if has_cancelled((cosine * old / peaks[j]) ** 2 if old != 0 else 0.0, 1.0):
                if _is_rounding(root, j, gone):
                    continue
                return True
            root[j, j] = cosine * old
            for k in range(j + 1, size):
                root[j, k] = (root[j, k] - ratio * rows[row, k]) / cosine
                rows[row, k] = cosine * rows[row, k] - ratio * root[j, k]
    return False


def _is_rounding(root: Array, column: int, entry: float) -> bool:
    """Whether an entry is nothing beside its column, as where the columns before it span it."""
    length = 0.0
    for k in range(column):
        length = max(length, abs(root[k, column]))
    return abs(entry) < _ROUNDING * length


def link(first_rows: Array, links: Array, element: int, row: int) -> None:
    """Put a row first in an element's list. `links[row]` holds the next row and the one before.

    The arrays hold a row's number plus 1, so that 0 is none.
    """
    following = first_rows[element]
    first_rows[element], links[row, 0], links[row, 1] = row + 1, following, 0
    if following:
        links[following - 1, 1] = row + 1


def unlink(first_rows: Array, links: Array, element: int, row: int) -> bool:
    """Take a row from an element's list, and say whether that leaves it empty."""
    following, before = links[row, 0], links[row, 1]
    if before:
        links[before - 1, 0] = following
    else:
        first_rows[element] = following
    if following:
        links[following - 1, 1] = before
    return first_rows[element] == 0


def is_in_range(total: float) -> bool:
    return 1 / _RANGE < total < _RANGE


def reaching(weights: Array, level: float) -> int:
    """The first place at which the running sum passes a level, or else the last with any weight."""
    last = 0
    for k in range(len(weights)):
        if weights[k] > 0:
            level, last = level - weights[k], k
            if level < 0:
                break
    return last


def by_weights(uniform: float, weights: Array) -> tuple[int, float]:
    """A place and its probability, or -1 if the weights' total is out of range."""
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    if not is_in_range(total):
        return -1, 1.0
    place = reaching(weights, uniform * total)
    return place, weights[place] / total


def by_log_weights(uniform: float, logs: Array) -> tuple[int, float]:
    """The same from the weights' logs, which it spoils."""
    largest = -math.inf
    for k in range(len(logs)):
        largest = max(largest, logs[k])
    for k in range(len(logs)):
        logs[k] = np.exp(logs[k] - largest)
    return by_weights(uniform, logs)
