"""Distributions that depend on covariates, or on other observed names."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.calling import Formula, Namespace, broadcast, check_keywords, passed, require
from ..core.labels import Axes, align
from ..linalg.batches import Array, Shape, batch_of
from .given_latents import at_latents
from .manifest import Role
from .model import ClosedFormModel


class HasCovariates(ClosedFormModel):
    """What a model has besides, if its predictives or derived quantities take columns."""

    def _call_predictives(self, mapping: Callable[..., Any], covariates: Namespace) -> Any:
        """A `ByName` of this class, with a predictive for each of several observed names."""
        covariates = passed(covariates)

        def predict(name: str) -> Any:
            others = {key: value for key, value in covariates.items() if key != name}
            return self._at(("predictive", name), others)

        return mapping({self._spell(name): name for name in self._manifest.observed}, predict)

    def _with_covariates(self, role: Role, covariates: Namespace) -> tuple[Any, Axes]:
        manifest = self._manifest
        if not covariates and not manifest.needs[role]:
            return super()._with_covariates(role, covariates)
        if not self._shape and (row := self._one_row(role, covariates)):
            return self._distribution(role, row, ()), self._labels
        given, shape, labels = self._read_covariates(role, covariates)
        fit = self._sized(manifest.sizes_in(given))
        found = fit._distribution(role, given, shape)
        if math.prod(shape) > math.prod(self._shape):
            found._draw = SharedDraws(fit, role, given, len(shape))
        return found, labels

    def _one_row(self, role: Role, raw: Namespace) -> Namespace | None:
        """One valid, unlabelled row that no rule binds, read quickly; None for all else."""
        manifest = self._manifest
        if tuple(raw) not in manifest.unconstrained or list(raw) != manifest.needs[role]:
            return None
        row = {}
        for name, x in raw.items():
            row[name] = x = manifest.covariates[name].single(x, self._state)
            if x is None:
                return None
        return row

    def _read_covariates(self, role: Role, raw: Namespace) -> tuple[Namespace, Shape, Axes]:
        """Validated covariates and the sizes that they reveal; the result's batch and labels."""
        manifest, (_, target) = self._manifest, role
        if list(raw) != manifest.needs[role]:
            allowed = [name for name in manifest.covariates if name != target]
            check_keywords(f"the distribution of {target}", raw, manifest.needs[role], allowed)
        given, shapes = manifest.sizes_in(self._state), {"the models": self._shape}
        events = {name: domain.shape for name, domain in manifest.covariates.items()}
        aligned, labels = align(raw, events, self._labels)
        for name in raw:
            given[name] = manifest.covariates[name].check(name, aligned[name], given)
            shapes[name] = batch_of(given[name])
        shape = broadcast(shapes)
        is_sized = all(size in given for size in manifest.sizes)
        if is_sized and tuple(raw) not in manifest.unconstrained:
            self._check_part_of_row(tuple(raw), self._state | given, len(shape))
        return given, shape, labels

    def _check_part_of_row(self, names: tuple[str, ...], values: Namespace, depth: int) -> None:
        """Apply those of the model's conditions that involve only the columns in `names`.

        The other columns are passed as arrays of no rows, of which any condition is true.
        """
        manifest = self._manifest
        for name, domain in manifest.columns.items():
            if name not in names:
                event = [values[size] for size in domain.shape]
                values[name] = domain.wrap(np.empty((0, *[1] * depth, *event)))
        rules: Namespace = {}
        for table in manifest.tables:
            if table.conditions and not set(names).isdisjoint(table.conditions.names):
                rules |= table.conditions.evaluate(values)
        require(rules, "the covariates must have {rule}, which fails{where}")
        if all(np.ndim(holds) > depth for holds in rules.values()):
            manifest.unconstrained.add(names)


@dataclass(frozen=True)
class SharedDraws:
    """Takes the place of a distribution's `_draw`, so that its rows share each draw of the latents.

    Attributes:
        depth: the number of its batch axes, of which the last are those of the fit's models.
    """

    fit: ClosedFormModel
    role: Role
    covariates: Namespace
    depth: int

    def __call__(self, rng: np.random.Generator, shape: Shape) -> Array:
        fit, (kind, name) = self.fit, self.role
        manifest = fit._manifest
        size = shape[: len(shape) - self.depth] + (1,) * (self.depth - len(fit._shape))
        draws = fit._draw(size, rng)
        known = fit._with_sizes() | self.covariates
        known |= {key: d.wrap(np.asarray(draws[key], float)) for key, d in manifest.latents.items()}
        given = manifest.given_latents.get(name)
        formula = Formula(given) if given else manifest.likelihoods[name]
        check_keywords(f"a draw of {name} at several rows", known, formula.names, known)
        rank = getattr(fit._distribution(self.role, self.covariates, ()), "_rank", 0)
        return at_latents(formula.evaluate(known), kind == "predictive", rank, shape, rng)
