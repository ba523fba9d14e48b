"""Test draws against a posterior that is known only by its raw density, on one data set.

For a density p and an invertible step T with Jacobian J, a change of variable shows that

    E min(1, p(Tx) J / p(x)) = E min(1, p(T'x) / (J p(x))),    where T' is the inverse of T.

That is the detailed balance of the Metropolis rule: over draws from p, a step is accepted as often
as its reverse. Draws that lie too low favour a shift upwards, and draws that are too close together
favour a stretch. The prior is never simulated, so it may be vague or improper. Steps are local, so
the test says nothing of peaks that no chain found.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..records.model import Variable
from ..records.references import bases_in
from .keywords import unknowns
from .report import Comparison, Estimate, compare
from .simulate import Random
from .states import State, Statement, expressions_of, statements_of

_MOST_ELEMENTS = 4  # of a name, that also step one by one
_LENGTHS = 4.0 ** -np.arange(8)  # of a step, in units of the draws' spread
_PILOT = 8  # one chain in so many only chooses the steps
_LEAST_ACCEPTANCE = 0.3  # the longest step is taken that is accepted more often than this


class _Step(NamedTuple):
    """A map of one name's values with its log Jacobian, for a length that may be negative."""

    name: str
    apply: Callable[[np.ndarray, float], tuple[np.ndarray, float]]


def balance(state: State, chains: int, random: Random) -> Iterator[Comparison]:
    """Compare each step with its reverse. The replicates are the chains' draws, chain by chain."""
    spare = chains // _PILOT
    split = state.replicates // chains * spare
    pilot, rest = _some(state, slice(0, split, 2)), _some(state, slice(split, None))
    for variable in unknowns(state.model):
        trial, acceptance = _Acceptance(pilot, variable), _Acceptance(rest, variable)
        for step in _steps(pilot, variable, random):
            lengths = [1.0] if variable.domain.whole else _LENGTHS
            often = (h for h in lengths if trial.both_ways(step, h).mean() > _LEAST_ACCEPTANCE)
            both = acceptance.both_ways(step, next(often, lengths[-1]))
            forth, back = both.reshape(2, chains - spare, -1).mean(-1)
            unseen = 1 / np.sqrt(len(back) * rest.replicates)  # for what is too rare to be drawn
            error = np.hypot((forth - back).std() / np.sqrt(len(back)), unseen)
            yield from compare(step.name, forth.mean(), Estimate(back.mean(), error))
    possible = np.isfinite(state.log_joint()).mean()
    yield Comparison("share of draws that are possible", possible, 1.0, 0.002)


class _Acceptance:
    """The Metropolis probability of steps of one name, from each replicate of a state."""

    def __init__(self, state: State, variable: Variable) -> None:
        self.state, self.variable = state, variable
        self.statements: list[Statement] = [
            statement
            for statement in statements_of(state.model)
            if variable.symbol in bases_in(expressions_of(statement))
        ]
        self.log = state.log_joint(self.statements)

    def both_ways(self, step: _Step, length: float) -> np.ndarray:
        return np.stack([self._one_way(step, length), self._one_way(step, -length)])

    def _one_way(self, step: _Step, length: float) -> np.ndarray:
        old = self.state.arrays[self.variable.symbol]
        new, log_jacobian = step.apply(old, length)
        inside = _is_inside(self.variable, new)
        new = np.where(inside.reshape(-1, *[1] * (new.ndim - 1)), new, old)
        log = self.state.updated({self.variable.symbol: new}).log_joint(self.statements)
        return inside * np.nan_to_num(np.exp(np.minimum(log + log_jacobian - self.log, 0)))


def _is_inside(variable: Variable, values: np.ndarray) -> np.ndarray:
    """Which replicates lie in the name's domain, outside which a formula may mean nothing."""
    domain = variable.domain
    inside = (values >= float(domain.lower)) & (values <= float(domain.upper))
    if domain.structure == "definite":
        inside = np.linalg.eigvalsh(values) > 0
    return np.asarray(inside.reshape(len(values), -1).all(1))


def _some(state: State, chosen: slice) -> State:
    return state.updated({s: array[chosen] for s, array in state.arrays.items() if len(array) > 1})


def _steps(pilot: State, variable: Variable, random: Random) -> Iterator[_Step]:
    """Shifts and stretches of all of a name at once, and of a few of its elements."""
    values, domain = pilot.arrays[variable.symbol], variable.domain
    free = pilot.gaps.get(variable.symbol, np.ones(values.shape[1:], bool))
    # A simplex or a definite matrix moves as a whole.
    units = free
    if domain.structure:
        units = free.reshape(*free.shape[: len(variable.plates)], -1)[..., 0]
    singles = random.permutation(np.flatnonzero(units))[:_MOST_ELEMENTS]
    masks = [np.arange(units.size).reshape(units.shape) == each for each in singles]
    masks += [units] * bool(units.sum() > 1 and not domain.whole)
    lower, centre, upper = np.quantile(values, [0.16, 0.5, 0.84], axis=0)
    for mask in masks:
        moved = np.broadcast_to(mask[..., *[None] * (free.ndim - mask.ndim)], free.shape)
        if domain.whole:
            yield _shift(variable, 1.0 * moved)
        elif domain.structure:
            middle, other = values.mean(0), values[random.integers(len(values))]
            yield _shift(variable, 2 * (other - middle) * moved)
            own = values.shape[-1]
            each = own - 1 if domain.structure == "simplex" else math.comb(own + 1, 2)
            yield _stretch(variable, middle, moved, each * mask.sum())
        else:
            yield _shift(variable, (upper - lower) * moved)
            yield _stretch(variable, centre, moved, mask.sum())
            if domain.lower == 0:  # this suits a scale that spans decades
                yield _stretch(variable, 0.0, moved, mask.sum())


def _shift(variable: Variable, direction: np.ndarray) -> _Step:
    return _Step(f"balance of shifts of {variable.name}", lambda x, h: (x + h * direction, 0.0))


def _stretch(
    variable: Variable, centre: np.ndarray | float, moved: np.ndarray, dimension: int
) -> _Step:
    def apply(x: np.ndarray, length: float) -> tuple[np.ndarray, float]:
        return np.where(moved, centre + np.exp(length) * (x - centre), x), length * dimension

    return _Step(f"balance of stretches of {variable.name}", apply)
