"""What constants and statistics imply for an indexed model: updates, weights and evidence."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logsumexp

from ..closed_form.saving import Saved
from ..closed_form.state import IMPOSSIBLE, NO_EVIDENCE, STILL_IMPROPER
from ..core.calling import Formula, Namespace, require
from ..core.evaluation import CANCELLATION, to_double_double, within_precision
from ..core.labels import Axes
from ..core.trust import require_defined, require_digits, require_no_underflow
from ..data.kinds import merge
from ..distributions.mixture import mix
from ..linalg.batches import Array, Shape
from ..special.double_double import Value, rounded
from .joint_draws import JointDraws
from .layout import for_users, over_elements
from .manifest import Function, IndexedManifest


class IndexedState(Saved):
    """An immutable state: one flat dict of constants, sizes and statistics, by their names."""

    _manifest: ClassVar[IndexedManifest]
    _informed = False

    @classmethod
    def _of(cls, state: Namespace, informed: bool, labels: Axes) -> Self:
        fit = cls.__new__(cls)
        fit._state, fit._informed, fit._labels = state, informed, labels
        return fit

    @cached_property
    def _values(self) -> Namespace:
        return self._manifest.namespace(self._state)

    @cached_property
    def _updates(self) -> Namespace:
        return Formula(self._manifest.update).evaluate(self._values)

    @cached_property
    def _known(self) -> Namespace:
        """Every value that a distribution may ask for. Raises if the posterior is improper."""
        manifest, known = self._manifest, self._values | self._updates
        for function in manifest.requirements:
            rules = Formula(function).evaluate(known).items()
            ruled_out = self._ruled_out(known)
            holding = {rule: np.atleast_1d(holds | ruled_out).all(-1) for rule, holds in rules}
            require(holding, STILL_IMPROPER if manifest.improper else IMPOSSIBLE)
        if not manifest.hypotheses:  # else the weights are checked
            require_defined(self._updates)
        if manifest.improper:
            require_no_underflow(known)
        return known

    @cached_property
    def _log_weights(self) -> Array:
        """The log posterior probability of each hypothesis. A model with none has just one."""
        known, hypotheses = self._known, self._manifest.hypotheses
        if not hypotheses:
            return np.zeros(1)
        logs = self._log_evidences({}, relative=True) + 0 * known[next(iter(hypotheses))]
        require_defined({"the weight of a hypothesis": logs})
        if logs.max() == -np.inf:
            raise ValueError("the model can't have given these data: no hypothesis allows them")
        return logs - logsumexp(logs)

    def _distribution(
        self, role: str, name: str, given: Namespace, shape: Shape, dropped: Shape = ()
    ) -> Any:
        """A name's distribution among the manifest's `role`, as users see it."""
        declared = getattr(self._manifest, role)[name]
        found = self._averaged(getattr(declared, "function", declared), given, shape, dropped)
        if math.prod(shape) > 1:
            found._draw = JointDraws(self, role, name, given, shape, dropped)
        return found

    def _averaged(self, function: Function, given: Namespace, shape: Shape, dropped: Shape) -> Any:
        """What a generated function builds, averaged over any hypotheses."""
        logs, found = self._log_weights, Formula(function).evaluate(self._known | given)
        if found.batch_shape[-1:] in ((), (1,)):
            return for_users(found, 0, shape, dropped)
        possible = np.flatnonzero(logs > -np.inf).tolist()
        return mix(list(logs[possible]), [for_users(found, k, shape, dropped) for k in possible])

    @np.errstate(all="ignore")
    def _evidence(self, new: Namespace, as_written: bool = False) -> float:
        """log p(new | seen). `as_written` takes an improper kernel for the prior's density."""
        is_kernel = self._manifest.improper and not self._informed
        if is_kernel and not as_written:
            raise ValueError(NO_EVIDENCE)
        logs = np.zeros(1) if is_kernel else self._log_weights
        if self._manifest.requirements:
            _ = self._of(merge(self._manifest.kinds, self._state, new), True, ())._known
        logs = np.where(logs == -np.inf, logs, logs + self._log_evidences(new))
        require_defined({"the log evidence": float(logs.sum())})
        return float(logsumexp(logs))

    @np.errstate(all="ignore")
    def _log_evidences(self, new: Namespace, relative: bool = False) -> Array:
        """Under each hypothesis, log p(new | seen), or else log p(hypothesis, seen) if `relative`.

        The first is a difference of two evidences. Where the terms cancel, all is computed again
        in double-double. Only the differences of the second matter, so the largest is made 0.
        """
        manifest, seen = self._manifest, self._values
        ruled_out = self._ruled_out(merge(manifest.statistics, seen, new))
        # A prior's own evidence is 0, and an improper one has none to take away.
        is_prior = not self._informed and (manifest.improper or not manifest.hypotheses)

        def terms(seen: Namespace, new: Namespace) -> Iterator[Value]:
            yield from self._terms(merge(manifest.statistics, seen, new))
            yield from () if relative or is_prior else (-term for term in self._terms(seen))

        def total(parts: Any) -> Array:
            logs = sum(parts, np.zeros(1))
            if relative:
                plain = np.where(ruled_out, -np.inf, rounded(logs))
                logs = logs - np.nan_to_num(plain.max(), neginf=0)
            return np.where(ruled_out, -np.inf, rounded(logs))

        parts = list(terms(seen, new))
        logs, size = total(parts), sum(map(abs, parts), np.zeros(1))
        if not np.any((size > CANCELLATION * np.maximum(abs(logs), 1)) & np.isfinite(logs)):
            return logs

        def precisely(new: Namespace) -> Array:
            both = self._in_double_double(seen), self._in_double_double(new)
            exact = within_precision(lambda: list(terms(*both)))
            return np.where(np.isfinite(logs), total(exact()), logs)

        precise = precisely(new)
        require_digits(precise.squeeze(), size.squeeze(), new, lambda x: precisely(x).squeeze())
        return precise

    def _terms(self, values: Namespace) -> Iterator[Value]:
        """The terms of the log evidence under the prior, each summed over its elements."""
        manifest = self._manifest
        known = values | Formula(manifest.update).evaluate(values)
        for plates, function in manifest.evidence:
            shape = manifest.shape_of(plates, known)
            yield from (over_elements(term, shape) for term in Formula(function).evaluate(known))

    def _in_double_double(self, values: Namespace) -> Namespace:
        """The same values in double-double, but for sizes and codes."""
        manifest = self._manifest
        inputs = {**manifest.constants, **manifest.columns}
        whole = {*manifest.sizes, *manifest.hypotheses, *(k for k, d in inputs.items() if d.codes)}
        return {name: x if name in whole else to_double_double(x) for name, x in values.items()}

    def _ruled_out(self, values: Namespace) -> Any:
        """For each hypothesis, whether some row lies outside the support that it gives."""
        misfits = self._manifest.misfits
        return Formula(misfits).evaluate(values) > 0 if misfits else np.False_
