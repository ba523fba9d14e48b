"""What constants and statistics imply: updates, distributions and evidence."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np

from ..core.calling import Namespace, require
from ..core.domains import Sizes
from ..core.evaluation import add_terms, call
from ..core.labels import Axes
from ..core.trust import checked_evidence, require_defined, require_no_underflow
from ..data.kinds import Kind, merge
from ..linalg.batches import Shape, unwrap
from ..special.double_double import Value
from .manifest import Manifest, Role
from .saving import Saved

STILL_IMPROPER = "the posterior is still improper{where}: it needs more data, so that {rule}"
IMPOSSIBLE = "the model can't have given these data{where}: a posterior needs {rule}"
NO_EVIDENCE = (
    "an improper prior has no evidence. Use a proper prior, or update with some rows first and "
    "ask for the evidence of the rest. To compare models that share it, pass improper=True"
)


class State(Saved):
    """An immutable state, and the calls to the generated formulas that read it.

    The state is one flat dict of constants, sizes and statistics, by their names in the formulas.
    A value that the whole batch shares is kept once, without the batch's axes.
    """

    _manifest: ClassVar[Manifest]
    _informed = True
    _known: Namespace | None = None  # the state and its updates, once found to be proper

    @classmethod
    def _of(cls, state: Namespace, shape: Shape, informed: bool, labels: Axes = ()) -> Self:
        fit = cls.__new__(cls)
        fit._state, fit._shape, fit._informed, fit._labels = state, shape, informed, labels
        return fit

    def _shown(self, value: Value, rank: int) -> Value:
        """A value as users see it: a float, or a read-only array with every batch axis."""
        plain = unwrap(value, rank)
        if not self._shape and not rank:
            return float(plain)
        return np.broadcast_to(plain, self._shape + np.shape(plain)[np.ndim(plain) - rank :])

    def _sized(self, sizes: Sizes) -> Self:
        """The same prior or fit, knowing these sizes. Only `HasVectors` has any."""
        return self

    def _with_sizes(self) -> Namespace:
        return self._state

    def _compute_updates(self, state: Namespace) -> Namespace:
        try:
            return self._manifest.update.evaluate(state)
        except ZeroDivisionError:  # by the length of a column of no rows, under a flat prior
            raise ValueError(STILL_IMPROPER.format(where="", rule="no precision is 0")) from None

    def _updates(self) -> Namespace:
        """The updates as users see them, by their names in the formulas."""
        updates, ranks = self._compute_updates(self._with_sizes()), self._manifest.ranks
        return {name: self._shown(x, ranks.get(name, 0)) for name, x in updates.items()}

    def _solve(self) -> Namespace:
        """Every value that a distribution may ask for. Raises if the posterior is improper."""
        manifest, state = self._manifest, self._with_sizes()
        updates = self._compute_updates(state)
        known = state | updates
        if manifest.requirements:
            message = STILL_IMPROPER if manifest.improper else IMPOSSIBLE
            require(manifest.requirements.evaluate(known), message)
        require_defined(updates)
        if manifest.improper:
            require_no_underflow(known)
        self._known = known
        return known

    def _distribution(self, role: Role, given: Namespace | None, shape: Shape) -> Any:
        """What a generated function builds from this state and `given`, with this batch shape."""
        known = self._known or self._solve()
        formula = self._manifest.distributions[role]
        arguments = formula.arguments(known | given if given else known)
        distribution = call(formula.function, arguments)
        if shape and distribution.batch_shape != shape:
            ones = np.ones(shape)
            return call(formula.function, [x if type(x) is int else ones * x for x in arguments])
        return distribution

    def _log_joint(self, point: Namespace) -> Value:
        """The posterior's log density at plain values that are in their latents' domains."""
        total: Value = 0.0
        later: Namespace = {}
        for name, domain in reversed(self._manifest.latents.items()):
            link = self._distribution(self._manifest.link(name), later, ())
            log = link._checked_log_probability(point[name])
            with np.errstate(all="ignore"):
                total = np.where(total == -np.inf, -np.inf, total + log)
            later[name] = domain.wrap(point[name])
        return total

    def _draw(self, size: Shape, rng: np.random.Generator) -> dict[str, Any]:
        draws: dict[str, Any] = {}
        values: Namespace = {}  # the same draws, as the formulas take them
        for name, domain in reversed(self._manifest.latents.items()):
            role = self._manifest.link(name)
            asked = self._manifest.distributions[role].names
            later = {key: values[key] for key in asked if key in values}
            link = self._distribution(role, later, size + self._shape if later else self._shape)
            if hasattr(link, "_draw_value"):  # a dense matrix may round to a singular one
                with np.errstate(all="ignore"):
                    values[name] = link._draw_value(rng, size + self._shape)
                draws[name] = values[name].array
            else:
                draws[name] = link.rvs(None if later else size, rng)
                values[name] = domain.wrap(np.asarray(draws[name], float))
        return draws

    def _mode(self) -> dict[str, Any]:
        """That of the only latent. `HasSeveralLatents` has the general method."""
        link, names = self._manifest.link, self._manifest.latents
        return {name: self._distribution(link(name), None, self._shape).mode() for name in names}

    def _log_unnormalised(self, point: Namespace) -> Value:
        kernel, domains = self._manifest.log_kernel, self._manifest.latents
        if kernel is None:
            return self._log_joint(point)
        latents = {name: domain.wrap(point[name]) for name, domain in domains.items()}
        return add_terms(kernel.function, kernel.arguments(self._solve() | latents))

    def _evidence(self, new: Namespace, kinds: tuple[Kind, ...], as_written: bool = False) -> Value:
        """log p(new | seen), as the difference of two evidences under the prior.

        Both go into one sum of terms, so that its rerun in double-double undoes their cancellation.
        `as_written` takes an improper kernel for the prior's density.
        """
        is_kernel = self._manifest.improper and not self._informed
        if is_kernel and not as_written:
            raise ValueError(NO_EVIDENCE)
        if self._manifest.evidence_terms is None:
            raise ValueError("this model has no evidence: its prior's normaliser is not known")
        if self._manifest.requirements:
            if not is_kernel:
                self._solve()
            self._of(merge(kinds, self._state, new), self._shape, True)._solve()

        def terms(seen: Namespace, new: Namespace) -> tuple[Value, ...]:
            terms_at = self._manifest.terms_of_evidence
            if not self._informed:
                return terms_at(seen | new)
            return *terms_at(merge(kinds, seen, new)), *(-term for term in terms_at(seen))

        return checked_evidence(terms, self._state, new)
