"""The base of every generated model class: what users call."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.calling import Namespace, broadcast, passed
from ..core.domains import Domain, Sizes
from ..core.evaluation import FLOAT_ERRORS
from ..core.labels import Axes, concatenated, indexed, remember
from ..core.trust import require_defined
from ..data.kinds import merge
from ..data.statistics import ROWS, Statistics, is_statistics
from ..distributions.base import brief
from ..distributions.plot import plot_latents
from ..linalg import batches
from ..linalg.batches import batch_of
from ..special.double_double import Value
from .conflict import conflict
from .manifest import Role
from .posterior import Posterior, summarise
from .published import LEFT_OUT, require_given, statistics_from
from .state import State

PerRow = ArrayLike | None  # the type of `weights` and `by`

_FRACTION = Domain(at_least=0, at_most=1)


class ClosedFormModel(State):
    """A prior, or the posterior after some data, for one model or a batch. It never changes.

    A generated class gives the `_manifest`, and the methods whose keywords are its own columns.
    Each of those passes its arguments to a `_call_` method here, with `ABSENT` for any left out.
    """

    update: Callable[..., Self]
    predictive: Callable[..., Any]

    def _start(self, constants: dict[str, Any]) -> None:
        sizes: Sizes = {}
        values = {
            name: domain.check(name, constants[name], sizes, constant=True)
            for name, domain in self._manifest.constants.items()
        }
        self._shape = broadcast({name: batch_of(value) for name, value in values.items()})
        self._state = self._manifest.settle(values | sizes)
        self._informed = False
        self._labels = self._manifest.labels_of(constants)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The shape of the batch of independent models: () for a single one."""
        return self._shape

    @property
    def constants(self) -> dict[str, Value]:
        """The values that the class was called with, broadcast over the batch."""
        return {
            self._spell(name): self._shown(self._state[name], domain.rank)
            for name, domain in self._manifest.constants.items()
        }

    @property
    def updates(self) -> dict[str, Value]:
        """The posterior's named quantities, as in the derivation."""
        return {self._spell(name): value for name, value in self._updates().items()}

    @property
    def posterior(self) -> Any:
        """Each latent's marginal by name, with the joint `logpdf` and `rvs`."""
        return Posterior(self)

    def _call_update(
        self, statistics: Statistics | None, data: Namespace, weights: Any, by: Any, groups: Any
    ) -> Self:
        is_plain = statistics is weights is by is groups is None and not self._shape
        if is_plain and (state := self._manifest.add_row(self._state, data)):
            fit = object.__new__(type(self))
            fit._state, fit._labels = state, self._labels
            return fit
        options = {"weights": weights, "by": by, "groups": groups}
        seen, new = self._receive(statistics, passed(data), options, evidence=False)
        unkept = self._manifest.evidence_only
        kept = {name: x for name, x in new.items() if name.removeprefix(LEFT_OUT) not in unkept}
        if statistics is not None:
            require_given(new, type(self)._manifest.reads(evidence=False), "the posterior")
        state = merge(self._manifest.kinds if seen._informed else (), seen._state, kept)
        return self._of(state, seen._shape, seen._informed or bool(new), seen._labels)

    def _call_statistics(self, data: Namespace, weights: Any, by: Any, groups: Any) -> Statistics:
        options = {"weights": weights, "by": by, "groups": groups}
        return self._manifest.read_data(
            self._state, self._shape, self._labels, passed(data), options, evidence=True
        )

    _call_statistics_from = statistics_from

    def _call_log_evidence(
        self, statistics: Any, data: Namespace, weights: Any, by: Any, groups: Any, improper: bool
    ) -> Value:
        data = passed(data)
        options = {"weights": weights, "by": by, "groups": groups}
        seen, new = self._receive(statistics, data, options, evidence=True)
        if not new and not self._manifest.improper:
            return np.zeros(seen._shape) if seen._shape else 0.0
        rows = new.pop(ROWS, 0.0)
        plain = data and weights is by is None and not improper
        if plain and (found := seen._evidence_by_predictive(data, rows)) is not None:
            return found
        require_given(seen._state | new, type(self)._manifest.reads(evidence=True), "the evidence")
        evidence = seen._evidence(new, self._manifest.kinds, improper)
        evidence = batches.unwrap(np.where(rows == 0, np.zeros(seen._shape), evidence), 0)
        require_defined({"the log evidence": evidence})
        return evidence

    def _call_predictive(self, covariates: Namespace) -> Any:
        if covariates:
            covariates = passed(covariates)
        if (plain := self._manifest.plain_predictive) and not (covariates or self._shape):
            try:
                return plain(self._state)
            except FLOAT_ERRORS:
                pass
        return self._at(("predictive", self._manifest.observed[0]), covariates)

    def _call_derived(self, name: str, covariates: Namespace) -> Any:
        spelled = {self._spell(key): key for key in self._manifest.derived}
        if name not in spelled:
            raise KeyError(
                f"{name!r} has no derived posterior; those that have are {list(spelled)}. It must "
                "be an abbreviation that is linear in Gaussian latents, or monotone in one or two "
                "scalar latents: `assume` can give the signs that show it to be monotone"
            )
        return self._at(("derived", spelled[name]), passed(covariates))

    def summary(self, confidence: float = 0.95) -> list[dict[str, Any]]:
        """A record for each latent, or each component of one: its mean, sd and central interval.

        `pandas.DataFrame` takes the list as it is. In a batch, each record names its model.
        """
        return summarise(self.posterior, self._shape, confidence)

    def conflict(
        self,
        /,
        *,
        by: Any = None,
        groups: int | None = None,
        replicates: int = 1999,
        random_state: Any = 0,
        **data: Any,
    ) -> Value:
        """The chance that this object would give sufficient statistics as unusual as these data's.

        A small value says that the prior and the data disagree. It is found by simulation, and is
        never less than 1 / (replicates + 1).
        """
        data, _ = self._manifest.align_data(data, {"by": by}, self._labels)
        return conflict(self, data, by, groups, replicates, random_state)

    def plot(self, ax: Any = None) -> Any:
        """Draw each latent's prior and posterior. Takes and returns axes, one for each latent."""
        return plot_latents(self, ax)

    def discount(self, factor: float) -> Self:
        """Weigh every row seen so far by `factor`, from 0 to 1. The prior keeps its weight."""
        if np.ndim(factor):
            raise ValueError("factor must be one number, the same for every model")
        factor, manifest = _FRACTION.check("factor", factor, {}), self._manifest
        if factor == 0:
            constants = {name: self._state[name] for name in manifest.constants}
            prior = manifest.settle(constants | manifest.sizes_in(self._state))
            return self._of(prior, self._shape, False, self._labels)
        state = self._state.copy()
        for kind in manifest.kinds:
            if kind.name in state:
                state |= kind.scale(state, factor)
        return self._of(state, self._shape, self._informed, self._labels)

    def __getitem__(self, index: Any) -> Self:
        """The models at this index of the batch, as in NumPy."""
        if not self._shape and isinstance(index, int | slice):
            raise TypeError("this is a single model, not a batch; for a latent, use .posterior")
        shape = np.broadcast_to(False, self._shape)[index].shape
        state = {name: batches.take(x, self._shape, index) for name, x in self._state.items()}
        return self._of(state, shape, self._informed, indexed(self._labels, self._shape, index))

    @classmethod
    def concatenate(cls, models: Iterable[Self]) -> Self:
        """Join batches along their first axis. A single model counts as a batch of one."""
        models = list(models)
        if not models or not all(map(cls._is_same_model, models)):
            raise TypeError(f"concatenate needs one or more {cls.__name__} objects, and no others")
        models = [cls._from_record(model.__getstate__()) for model in models]
        shapes = [model._shape or (1,) for model in models]
        if len({shape[1:] for shape in shapes}) > 1:
            raise ValueError(f"batch shapes must agree after their first axis, but are {shapes}")
        sizes: Sizes = {}
        for model in models:
            for size, length in cls._manifest.sizes_in(model._state).items():
                if sizes.setdefault(size, length) != length:
                    raise ValueError(f"{size} is {sizes[size]} in one model, {length} in another")
        states = [cls._manifest.settle(model._state | sizes) for model in models]
        marks = {name: 1.0 for each in states for name in each if name.startswith(LEFT_OUT)}
        names = [name for name in states[0] if name not in marks]
        state = {name: _join([each[name] for each in states], shapes) for name in names} | marks
        shape = (sum(shape[0] for shape in shapes), *shapes[0][1:])
        labels = concatenated([model._labels for model in models], len(shape))
        return cls._of(state, shape, any(model._informed for model in models), labels)

    def __repr__(self) -> str:
        text = f"{type(self).__name__}({_listed(self.constants)})"
        if self._informed and all(size in self._state for size in self._manifest.sizes):
            text += f" updated to {_listed(self.updates)}"
        return f"<{text}, batch_shape={self._shape}>" if self._shape else f"<{text}>"

    @classmethod
    def _is_same_model(cls, other: Any) -> bool:
        """Whether `other` is a prior or fit of this model, from whichever package."""
        return hasattr(other, "_informed") and other._fingerprint == cls._fingerprint

    def _evidence_by_predictive(self, data: Namespace, rows: Value) -> float | None:
        """The evidence of these rows, if a predictive density gives it far more quickly."""
        return None

    def _at(self, role: Role, covariates: dict[str, Any]) -> Any:
        """The distribution that a generated function gives for the target at these covariates."""
        manifest, (_, target) = self._manifest, role
        if role not in manifest.needs:
            name = self._spell(target)
            raise ValueError(f"no closed form was found for the distribution of {name}")
        found, labels = self._with_covariates(role, covariates)
        sizes = manifest.columns[target].shape if target in manifest.columns else ()
        return found._labelled(labels, sizes) if labels else found

    def _with_covariates(self, role: Role, covariates: Namespace) -> tuple[Any, Axes]:
        """A distribution and the labels of its axes. `HasCovariates` reads any covariates."""
        return self._distribution(role, None, self._shape), self._labels

    def _receive(
        self, statistics: Any, data: Namespace, options: Namespace, *, evidence: bool
    ) -> tuple[Self, Namespace]:
        """This object with the sizes and batch that the new data imply, and their statistics."""
        manifest = self._manifest
        if statistics is None:
            statistics = manifest.read_data(
                self._state, self._shape, self._labels, data, options, evidence=evidence
            )
        elif not is_statistics(statistics):
            raise TypeError(f"pass data by keyword, as in {self._manifest.observed[0]}=...")
        elif data or any(option is not None for option in options.values()):
            raise TypeError("statistics come alone: give data, weights and groups to .statistics()")
        else:
            statistics = statistics.in_runtime_of(type(self))
            used = statistics.constants.keys() & manifest.constants
            statistics.check(manifest.plain(used, self._state), manifest.sizes_in(self._state))
            statistics.check_groups(self._shape)
        shape = broadcast({"the models": self._shape, "the data": statistics.batch_shape})
        state = self._sized(statistics.sizes)._state
        labels = remember(self._labels, statistics.labels) if statistics.labels else self._labels
        return self._of(state, shape, self._informed, labels), statistics.values.copy()


def _join(values: list[Value], shapes: list[tuple[int, ...]]) -> Value:
    """Values end to end, unless all the models share one."""
    first = values[0]
    same = (x is first or type(x) in (int, float) and x == first for x in values)
    return first if not batch_of(first) and all(same) else batches.join(values, shapes)


def _listed(values: dict[str, Value]) -> str:
    return ", ".join(f"{name}={brief(value)}" for name, value in values.items())
