"""One step of slice sampling (Neal, 2003), by stepping out and shrinking.

The caller evaluates the kernel, since a compiled function that takes another can't be cached:

    x = start(rng, search, x, lower, upper, whole, tuning)
    while is_searching(search):
        x = advance(rng, search, log_kernel(x))
    adapt(search, tuning)

A bounded latent is sliced on the log or the logit scale, and a whole number as the floor of a real.
"""

import math

import numpy as np
from numpy.random import Generator

from ..linalg.batched import Array
from .jit import ALLOCATES_NOTHING

NUMBA_OPTIONS = ALLOCATES_NOTHING
MOST_STEPS = 16  # outwards, on both sides together
MOST_SHRINKS = 150
WIDTH = 3.0  # of the first bracket, in mean distances moved
SLOWEST = 0.05  # the least weight that a move has in that mean
FAR = 1e300  # a domain's end beyond this is infinite

# The places in a `search`. Points are on the real line, and _SLOPE is the last one's log Jacobian.
_STAGE, _LOWER, _UPPER, _WHOLE, _WIDTH, _START, _LEVEL, _LEFT, _RIGHT = range(9)
_LEFT_STEPS, _RIGHT_STEPS, _SHRINKS, _POINT, _SLOPE, SEARCH_SIZE = range(9, 15)
_LEVELLING, _LEFTWARDS, _RIGHTWARDS, _SHRINKING, _DONE = range(5)


def start(
    rng: Generator, search: Array, x: float, lower: float, upper: float, whole: bool, tuning: Array
) -> float:
    """The first value to evaluate. `tuning` holds a width, and how many moves have gone into it."""
    point, least, decades = x, -1.0, 7.0
    if whole:
        point, least, decades = min(max(x, lower), upper) + rng.random(), 0.5, 3.5
    elif lower > -FAR or upper < FAR:
        point, least, decades = 0.0, -0.5, 2.0
        if lower < x < upper:  # or else, as a start may be out of bounds, it first moves within
            point += np.log(x - lower) if lower > -FAR else 0.0
            point -= np.log(upper - x) if upper < FAR else 0.0
    # For want of tuning, the widths are spread over all the likely scales.
    width = tuning[0] if tuning[1] else 10 ** (least + decades * rng.random())
    search[_LOWER], search[_UPPER], search[_WHOLE] = lower, upper, whole
    search[_STAGE], search[_START], search[_WIDTH] = _LEVELLING, point, width
    search[_LEFT] = point - width * rng.random()
    search[_RIGHT] = search[_LEFT] + width
    search[_LEFT_STEPS] = int(MOST_STEPS * rng.random())
    search[_RIGHT_STEPS] = MOST_STEPS - 1 - search[_LEFT_STEPS]
    search[_SHRINKS] = MOST_SHRINKS
    return _value(search, point)


def is_searching(search: Array) -> bool:
    return search[_STAGE] != _DONE


def advance(rng: Generator, search: Array, log_kernel: float) -> float:
    """The next value to evaluate, given the kernel at the last; or else the draw, or NaN."""
    stage, point, height = search[_STAGE], search[_POINT], log_kernel + search[_SLOPE]
    inside = height > search[_LEVEL]
    if stage == _LEVELLING:
        level = height + np.log1p(-rng.random())
        search[_LEVEL], stage = level if level > -math.inf else -math.inf, _LEFTWARDS
    elif stage == _LEFTWARDS:
        search[_LEFT] -= search[_WIDTH] * inside
        search[_LEFT_STEPS] = (search[_LEFT_STEPS] - 1) * inside
    elif stage == _RIGHTWARDS:
        search[_RIGHT] += search[_WIDTH] * inside
        search[_RIGHT_STEPS] = (search[_RIGHT_STEPS] - 1) * inside
    elif inside:
        search[_STAGE] = _DONE
        return _value(search, point)
    elif search[_SHRINKS] == 0:
        search[_STAGE], x = _DONE, _value(search, search[_START])
        return x if abs(search[_LEVEL]) < math.inf else math.nan
    else:
        search[_LEFT if point < search[_START] else _RIGHT] = point
        search[_SHRINKS] -= 1
    if stage == _LEFTWARDS and search[_LEFT_STEPS] > 0:
        point = search[_LEFT]
    elif stage != _SHRINKING and search[_RIGHT_STEPS] > 0:
        stage, point = _RIGHTWARDS, search[_RIGHT]
    else:
        stage, point = _SHRINKING, search[_LEFT] + (search[_RIGHT] - search[_LEFT]) * rng.random()
    search[_STAGE] = stage
    return _value(search, point)


def adapt(search: Array, tuning: Array) -> None:
    """Move the width towards a multiple of the distance that this step went."""
    moved = WIDTH * abs(search[_POINT] - search[_START])
    if moved > 0:
        tuning[1] += 1
        tuning[0] += max(1 / tuning[1], SLOWEST) * (moved - tuning[0])
        tuning[0] = max(tuning[0], 2 * search[_WHOLE])


def _value(search: Array, point: float) -> float:
    """The latent's value at a point, which is noted with its log Jacobian: -inf out of bounds."""
    lower, upper, x, slope = search[_LOWER], search[_UPPER], point, 0.0
    if search[_WHOLE]:
        x = np.floor(point)
        allowed = lower <= x <= upper
    else:
        if lower > -FAR and upper < FAR:
            small = np.exp(-abs(point))
            x = lower + (upper - lower) * (1.0 if point > 0 else small) / (1 + small)
            slope = -abs(point) - 2 * np.log1p(small)
        elif lower > -FAR:
            x, slope = lower + np.exp(point), point
        elif upper < FAR:
            x, slope = upper - np.exp(-point), -point
        allowed = lower < x < upper
    search[_POINT], search[_SLOPE] = point, slope if allowed else -math.inf
    return x
