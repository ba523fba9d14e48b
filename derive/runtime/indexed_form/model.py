"""The base of a generated closed form with indexed latents or hypotheses: what users call."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np

from ..closed_form.posterior import summarise
from ..core.calling import Namespace, check_keywords, passed
from ..core.domains import Domain
from ..core.labels import remember
from ..data.inputs import Given, Inputs
from ..data.kinds import merge
from ..data.statistics import ROWS, Statistics, is_statistics
from ..distributions.base import brief
from ..linalg.batches import unwrap
from ..special.double_double import Value
from .layout import picked
from .manifest import Prediction
from .posterior import IndexedPosterior
from .state import IndexedState

_FRACTION = Domain(at_least=0, at_most=1)
_ONE_MODEL = "an indexed model is never a batch of models: give its latents one more index instead"
_FLAT_OPTIONS = {
    "by": f"by= is not available, since {_ONE_MODEL}",
    "groups": f"groups= is not available, since {_ONE_MODEL}",
    "weights": "an indexed model takes no weights=: repeat the rows, or use `discount`",
}


class IndexedModel(IndexedState):
    """A prior, or the posterior after some data. It never changes.

    A generated class gives the `_manifest`, and the methods whose keywords are its own columns.
    Each of those passes its arguments to a `_call_` method here, with `ABSENT` for any left out.
    """

    batch_shape = ()

    def _start(self, constants: dict[str, Any]) -> None:
        given = self._manifest.read_constants(constants)
        self._state, self._labels = given.sizes | given.values, given.labels

    @property
    def constants(self) -> dict[str, Value]:
        """The values that the class was called with."""
        return self._manifest.plain_constants(self._given)

    @property
    def updates(self) -> dict[str, Value]:
        """The posterior's named quantities, as in the derivation, with the axes of their indices.

        If the model has hypotheses, a first axis runs over them.
        """
        manifest, shown = self._manifest, {}
        for name, value in self._updates.items():
            ones = np.ones(manifest.shape_of(manifest.axes.get(name, ()), self._values))
            each = [
                unwrap(ones[()] * picked(value, k), manifest.ranks.get(name, 0))
                for k in range(len(self._log_weights) if manifest.hypotheses else 1)
            ]
            shown[manifest.spell(name)] = np.stack(each) if manifest.hypotheses else each[0]
        return shown

    @property
    def posterior(self) -> Any:
        """Each latent's marginal by name, with the joint `logpdf` and `rvs`."""
        return IndexedPosterior(self)

    def summary(self, confidence: float = 0.95) -> list[dict[str, Any]]:
        """A record for each element of each latent: its mean, sd and central interval.

        `pandas.DataFrame` takes the list as it is.
        """
        return summarise(self.posterior, (), confidence)

    def discount(self, factor: float) -> Self:
        """Weigh every row seen so far by `factor`, from 0 to 1. The prior keeps its weight."""
        if np.ndim(factor):
            raise ValueError("factor must be one number, the same for every element")
        factor, state = _FRACTION.check("factor", factor, {}), self._state.copy()
        for kind in self._manifest.statistics:
            if kind.name in self._state:
                scaled = kind.scale(self._state, factor or 1.0)
                state |= scaled
                if factor == 0:
                    state = {name: x for name, x in state.items() if name not in scaled}
        return self._of(state, self._informed and factor > 0, self._labels)

    def conflict(self, *args: Any, **data: Any) -> NoReturn:
        """Not available for an indexed model."""
        raise TypeError("an indexed model has no `conflict`: compare priors by `log_evidence`")

    def plot(self, ax: Any = None) -> NoReturn:
        """Not available for an indexed model."""
        raise TypeError("an indexed model has no `plot`: use .posterior[name].plot()")

    @classmethod
    def concatenate(cls, models: Any) -> NoReturn:
        """Not available for an indexed model."""
        raise TypeError(_ONE_MODEL)

    def __getitem__(self, index: Any) -> NoReturn:
        raise TypeError("this is a single model, not a batch; for a latent, use .posterior")

    def __repr__(self) -> str:
        constants = ", ".join(f"{name}={brief(x)}" for name, x in self.constants.items())
        return f"<{type(self).__name__}({constants}){' after data' * self._informed}>"

    @property
    def _given(self) -> Given:
        return self._manifest.given(self._state, self._labels)

    def _call_update(self, statistics: Statistics | None, data: Namespace) -> Self:
        seen, new, rows = self._receive(statistics, data)
        state = merge(self._manifest.kinds, seen._state, new)
        return self._of(state, self._informed or rows > 0, seen._labels)

    def _call_statistics(self, data: Namespace) -> Statistics:
        for option in _FLAT_OPTIONS.keys() & data:
            raise TypeError(_FLAT_OPTIONS[option])
        return self._manifest.read_statistics(type(self), self._given, passed(data), self._informed)

    def _call_log_evidence(
        self, statistics: Statistics | None, data: Namespace, improper: bool
    ) -> float:
        seen, new, rows = self._receive(statistics, data)
        is_improper = self._manifest.improper and not self._informed
        return seen._evidence(new, improper) if rows or is_improper else 0.0

    def _call_predictive(self, covariates: Namespace) -> Any:
        return self._predictive(self._manifest.observed[0], passed(covariates))

    def _call_predictives(self, mapping: Callable[..., Any], covariates: Namespace) -> Any:
        """A `ByName` of this class, with a predictive for each of several observed names."""
        names = {self._spell(name): name for name in self._manifest.observed}
        return mapping(names, lambda name: self._predictive(name, passed(covariates)))

    def _call_derived(self, name: str, covariates: Namespace) -> Any:
        spelled = {self._spell(key): key for key in self._manifest.derived}
        if name not in spelled:
            raise KeyError(
                f"{name!r} has no derived posterior; those that have are {list(spelled)}. For any "
                "other, evaluate it at the joint draws of .posterior.rvs"
            )
        return self._at("derived", spelled[name], passed(covariates))

    def _predictive(self, name: str, covariates: Namespace) -> Any:
        spelled = self._spell(name)
        if name not in self._manifest.predictives:
            raise ValueError(
                f"no closed form was found for the predictive of {spelled}: draw the latents with "
                ".posterior.rvs, or give new rows to .log_evidence"
            )
        return self._at("predictives", name, covariates)

    def _at(self, role: str, name: str, raw: Namespace) -> Any:
        """A distribution for each new row. Rows that no covariate runs along count as just one."""
        manifest, known = self._manifest, self._known
        prediction: Prediction = getattr(manifest, role)[name]
        caller, needs = f"the distribution of {manifest.spell(name)}", prediction.covariates
        check_keywords(caller, raw, needs, raw)
        raw = {key: raw[key] for key in needs}
        arrays = [d for key, d in needs.items() if np.ndim(raw[key]) > d.rank]
        spanned = {*manifest.element_sizes, *(size for domain in arrays for size in domain.plates)}
        single = {size: 1 for size in prediction.plates if size not in spanned}
        reader = Inputs(
            constants=manifest.constants,
            columns=needs,
            observed=(),
            latents=manifest.latents,
            conditions=manifest.conditions,
            spelling=manifest.spelling,
        )
        sizes = {size: int(known[size]) for size in manifest.element_sizes}
        given = self._given._replace(sizes=sizes | single)
        given = reader.read_data(caller, given, raw, coded=manifest.coded)
        values = reader.arguments(given)
        shape = manifest.shape_of(prediction.plates, known | values)
        dropped = tuple(k for k, size in enumerate(prediction.plates) if size in single)
        return self._distribution(role, name, values, shape, dropped)

    def _receive(self, statistics: Any, data: Namespace) -> tuple[Self, Namespace, float]:
        """This object with the sizes that new data imply, their statistics, and their rows."""
        manifest = self._manifest
        if statistics is None:
            statistics = self._call_statistics(data)
        elif not is_statistics(statistics):
            raise TypeError(f"pass data by keyword, as in {manifest.observed[0]}=...")
        elif passed(data):
            raise TypeError("statistics come alone: give data to .statistics()")
        else:
            statistics = statistics.in_runtime_of(type(self))
            shared = self.constants | manifest.levels(self._labels)
            statistics.check(shared, self._given.sizes)
        new = statistics.values.copy()
        rows, kept = new.pop(ROWS), {name: new.pop(name) for name in manifest.kept}
        state = merge(manifest.kinds, statistics.sizes | self._state, kept)
        labels = remember(self._labels, statistics.labels)
        return self._of(state, self._informed, labels), new, rows
