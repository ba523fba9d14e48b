"""Models with single observations, whose formulas hold the observed values themselves."""

import copy
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from ..core.calling import Formula, Namespace
from ..core.domains import Sizes
from ..core.trust import checked_evidence
from ..data.grouping import Rows, is_one
from ..data.kinds import Kind, merge
from ..linalg.batches import batch_of, take
from ..special.double_double import Value
from .manifest import Manifest
from .model import ClosedFormModel
from .state import NO_EVIDENCE

# What a manifest says of the posterior. The rest is the same before and after an observation.
_OF_POSTERIOR = "latents ranks update requirements evidence_terms log_kernel distributions"


class Single(Kind):
    """The value of a name that is observed once. It is absent until then. Summands: (value,)."""

    def empty(self, sizes: Sizes) -> Namespace:
        return {}

    def add_row(self, values: Namespace, value: Value) -> None:
        raise self._refusal("it has been seen already")

    def reduce(self, rows: Rows, value: Value) -> Namespace:
        if type(rows) is not Rows or not is_one(rows.weights):
            raise self._refusal("it takes no weights or groups")
        if rows.length != 1:
            raise self._refusal(f"it takes one value, not {rows.length}")
        batch = batch_of(value)
        return {self.name: take(value, batch, 0) if len(batch) > rows.depth else value}

    def merge(self, a: Namespace, b: Namespace) -> Namespace:
        raise self._refusal("it can't take a second value")

    def scale(self, values: Namespace, factor: float) -> Namespace:
        if factor != 1:
            raise self._refusal("it can't be discounted")
        return {}

    def _refusal(self, consequence: str) -> ValueError:
        return ValueError(
            f"{self.name} is observed once, so {consequence}. For rows, write {self.name}[i] in "
            "the model and remove `once`"
        )


class OnceManifest(Manifest):
    """The manifest of a model that has seen its single observations.

    It is a descriptor: a model that has not seen them gets one with the formulas for that time.

    Args:
        once: the names that are observed once, all together.
        before: the class with those formulas, if there are any.
    """

    def __init__(self, *, once: tuple[str, ...], before: Any = None, **fields: Any) -> None:
        super().__init__(**fields)
        self.once, self._before = once, before

    def __set_name__(self, cls: Any, name: str) -> None:
        super().__set_name__(cls, name)
        self.before = earlier = copy.copy(self)
        if self._before:
            for field in _OF_POSTERIOR.split():
                setattr(earlier, field, getattr(self._before._manifest, field))
        else:
            earlier.update = Formula(lambda: {})
            earlier.requirements = Formula(lambda: self._refuse())
        earlier._arrange_distributions()

    def __get__(self, model: Any, cls: Any = None) -> Manifest:
        is_seen = model is None or self.once[0] in getattr(model, "_state", ())
        return self if is_seen else self.before

    def _refuse(self) -> Namespace:
        fault = "is still improper" if self.improper else "has no closed form"
        raise ValueError(f"the posterior {fault}: update with {' and '.join(self.once)} first")


class ObservedOnce(ClosedFormModel):
    """What a model with single observations does differently."""

    _manifest: ClassVar[Any]  # a `OnceManifest`

    @classmethod
    def concatenate(cls, models: Iterable[Self]) -> Self:
        """Join batches along their first axis, if all or none have seen the single observations."""
        models, name = list(models), cls._manifest.once[0]
        if len({name in model._state for model in models if cls._is_same_model(model)}) > 1:
            raise ValueError(
                f"{name} is observed once, so all the models must have seen it, or none"
            )
        return super().concatenate(models)

    def _evidence(self, new: Namespace, kinds: tuple[Kind, ...], as_written: bool = False) -> Value:
        """If the single observations are among the new data, the two evidences differ in form."""
        after, before = type(self)._manifest, self._manifest
        if after.once[0] not in new:
            return super()._evidence(new, kinds, as_written)
        both = merge(kinds, self._state, new)
        if not self._informed:
            if after.improper and not as_written:
                raise ValueError(NO_EVIDENCE)
            return self._of(both, self._shape, False)._evidence({}, (), as_written)
        self._solve()
        self._of(both, self._shape, True)._solve()

        def terms(seen: Namespace, new: Namespace) -> tuple[Value, ...]:
            earlier = (-term for term in before.terms_of_evidence(seen))
            return *after.terms_of_evidence(merge(kinds, seen, new)), *earlier

        return checked_evidence(terms, self._state, new)
