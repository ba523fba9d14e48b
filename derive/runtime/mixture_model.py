"""A model whose prior is a mixture: each component updates, and the evidence moves the weights."""

from functools import cached_property, reduce
from typing import Any, ClassVar

import numpy as np

from .belief import Belief
from .formulas import Named
from .mixture import mix
from .model import Model
from .plan import Shape
from .special import Value
from .statistics import Kind


class MixtureModel(Model):
    """The components share this object's constants and statistics."""

    _weight_names: ClassVar[tuple[str, ...]]

    @cached_property
    def _parts(self) -> list[Belief]:
        return [
            part._of(self._with_sizes(), self._shape, self._informed) for part in self._components
        ]

    @cached_property
    @np.errstate(all="ignore")
    def _log_weights(self) -> list[Value]:
        """The posterior's. The terms of the evidence that all components share are left out."""
        logs = [np.log(w) for w in self._plan.formulas["_weights"].evaluate(self._state)]
        if self._informed:
            priors = [part._of(self._state, self._shape, False) for part in self._parts]
            logs = _weighted(logs, [prior._evidence({}, ()) for prior in priors])
        total = reduce(np.logaddexp, logs)
        return [log - total for log in logs]

    @np.errstate(all="ignore")
    def _updates(self) -> Named:
        updates = {name: x for part in self._parts for name, x in part._updates().items()}
        weights = (self._shown(np.exp(log), 0) for log in self._log_weights)
        return updates | dict(zip(self._weight_names, weights, strict=True))

    def _distribution(self, function: str, given: Named | None, shape: Shape) -> Any:
        parts = [part._distribution(function, given, shape) for part in self._parts]
        return mix(self._log_weights, parts)

    def _log_joint(self, point: Named) -> Value:
        return self._average([part._log_joint(point) for part in self._parts])

    def _evidence(self, new: Named, kinds: tuple[Kind, ...]) -> Value:
        return self._average([part._evidence(new, kinds) for part in self._parts])

    def _draw(self, size: Shape, rng: np.random.Generator) -> dict[str, Any]:
        """One component is chosen for all the latents of a draw, by the Gumbel-max trick."""
        scores = [log + rng.gumbel(size=size + self._shape) for log in self._log_weights]
        chosen = np.argmax(scores, axis=0)
        draws = [part._draw(size, rng) for part in self._parts]
        return {
            name: np.choose(chosen[(..., *[None] * domain.rank)], [each[name] for each in draws])
            for name, domain in self._latents.items()
        }

    @np.errstate(all="ignore")
    def _average(self, logs: list[Value]) -> Value:
        """The log of the weighted mean of the components' values, given their logs."""
        return reduce(np.logaddexp, _weighted(self._log_weights, logs))


def _weighted(log_weights: list[Value], logs: list[Value]) -> list[Value]:
    """A component of weight 0 counts for nothing, whatever its own value."""
    pairs = zip(log_weights, logs, strict=True)
    return [np.where(weight == -np.inf, weight, weight + log) for weight, log in pairs]
