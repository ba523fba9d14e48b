"""A model whose prior is a mixture: each component updates, and the evidence moves the weights."""

from __future__ import annotations

from functools import cached_property, reduce
from typing import Any

import numpy as np

from ..core.calling import Namespace
from ..data.kinds import Kind, merge
from ..distributions.mixture import mix
from ..linalg.batches import Shape
from ..special.functions import Value, where
from .manifest import Role
from .model import ClosedFormModel
from .state import State


class MixtureModel(ClosedFormModel):
    """The components share this object's constants and statistics."""

    _has_point_masses = False

    @cached_property
    def _ruled_out(self) -> list[Value]:
        """For each component, where it can't have given the rows seen so far."""
        return self._beyond_bounds(self._with_sizes())

    @cached_property
    def _parts(self) -> list[State]:
        """Where a component is ruled out its prior stands in for it, with a weight of 0."""
        state = self._with_sizes()
        return [
            part._of(self._without_rows(state, ruled_out), self._shape, self._informed)
            for part, ruled_out in zip(self._manifest.components, self._ruled_out, strict=True)
        ]

    @cached_property
    @np.errstate(all="ignore")
    def _log_weights(self) -> list[Value]:
        """The posterior's. The terms of the evidence that all components share are left out."""
        logs = [np.log(w) for w in self._manifest.weights.evaluate(self._state)]
        if self._informed:
            priors = [part._of(part._state, self._shape, False) for part in self._parts]
            logs = _weighted(logs, [prior._evidence({}, (), True) for prior in priors])
            logs = [np.where(out, -np.inf, x) for out, x in zip(self._ruled_out, logs, strict=True)]
        total = reduce(np.logaddexp, logs)
        return [log - total for log in logs]

    @np.errstate(all="ignore")
    def _updates(self) -> Namespace:
        updates = {name: x for part in self._parts for name, x in part._updates().items()}
        weights = (self._shown(np.exp(log), 0) for log in self._log_weights)
        return updates | dict(zip(self._manifest.weight_names, weights, strict=True))

    def _distribution(self, role: Role, given: Namespace | None, shape: Shape) -> Any:
        parts = [part._distribution(role, given, shape) for part in self._parts]
        return mix(self._log_weights, parts)

    def _log_joint(self, point: Namespace) -> Value:
        return self._average([part._log_joint(point) for part in self._parts])

    def _evidence(self, new: Namespace, kinds: tuple[Kind, ...], as_written: bool = False) -> Value:
        ruled_out = self._beyond_bounds(merge(kinds, self._with_sizes(), new))
        logs = [
            np.where(out, -np.inf, part._evidence(self._without_rows(new, out), kinds, as_written))
            for part, out in zip(self._parts, ruled_out, strict=True)
        ]
        return self._average(logs)

    def _beyond_bounds(self, state: Namespace) -> list[Value]:
        """For each component, where the data's largest or smallest value leaves it no support.

        Where that is so of all of them none is marked, so that they refuse the data.
        """
        extremes = [kind.name for kind in self._manifest.kinds if kind.is_extreme]
        if self._manifest.improper or not extremes:
            return [False] * len(self._manifest.components)
        blank = self._blank(state)
        unbounded = state | {name: blank[name] for name in extremes}
        parts = [part._of(state, self._shape, True) for part in self._manifest.components]
        beyond = [~_is_proper(part, state) & _is_proper(part, unbounded) for part in parts]
        return [out & ~reduce(np.logical_and, beyond) for out in beyond]

    def _blank(self, state: Namespace) -> Namespace:
        """The statistics of no rows."""
        return self._manifest.settle(self._manifest.sizes_in(self._with_sizes() | state))

    def _without_rows(self, state: Namespace, condition: Value) -> Namespace:
        """The state with its scalar statistics emptied where the condition holds."""
        if not np.any(condition):
            return state
        blank = self._blank(state)
        names = [name for name in state if type(blank.get(name)) is float]
        return state | {name: where(condition, blank[name], state[name]) for name in names}

    def _draw(self, size: Shape, rng: np.random.Generator) -> dict[str, Any]:
        """One component is chosen for all the latents of a draw, by the Gumbel-max trick."""
        scores = [log + rng.gumbel(size=size + self._shape) for log in self._log_weights]
        chosen = np.argmax(scores, axis=0)
        draws = [part._draw(size, rng) for part in self._parts]
        return {
            name: np.choose(chosen[(..., *[None] * domain.rank)], [each[name] for each in draws])
            for name, domain in self._manifest.latents.items()
        }

    @np.errstate(all="ignore")
    def _average(self, logs: list[Value]) -> Value:
        """The log of the weighted mean of the components' values, given their logs."""
        return reduce(np.logaddexp, _weighted(self._log_weights, logs))


def _is_proper(part: State, state: Namespace) -> Value:
    """Where a component's posterior meets all of its requirements."""
    requirements = part._manifest.requirements
    rules = requirements.evaluate(state | part._compute_updates(state)) if requirements else {}
    return reduce(np.logical_and, rules.values(), np.True_)


def _weighted(log_weights: list[Value], logs: list[Value]) -> list[Value]:
    """A component of weight 0 counts for nothing, whatever its own value."""
    pairs = zip(log_weights, logs, strict=True)
    return [np.where(weight == -np.inf, weight, weight + log) for weight, log in pairs]
