"""The predictive of two latents that are both normalised by quadrature.

Its density is a double integral, so an area or a moment is a triple one, which takes minutes. But
each is also the posterior mean of the likelihood's own area or moment. That mean is taken by one
product rule: tanh-sinh nodes in the quantiles of the posterior's two factors. Where the rule at
twice the step disagrees, the triple integral is taken after all.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..core.calling import Namespace, passed
from ..distributions.continuous import Continuous
from ..integrate.roots import first_root
from ..integrate.tanh_sinh import tanh_sinh
from ..linalg.batches import Array, Shape
from ..special.double_double import Value
from .manifest import Role
from .model import ClosedFormModel

_T = np.arange(-24, 25) / 8
_TAILS, _SLOPES = tanh_sinh(_T)  # each node's smaller area goes down to 2e-14
_WEIGHTS = _SLOPES / 8
_TOLERANCE = 1e-6  # between the two rules: the finer has about twice as many digits
_FAR = 1e6  # in spreads
_EDGE = 1e-9  # the share of a mean that the outermost nodes may hold


class HasNestedIntegrals(ClosedFormModel):
    """What a model has besides, if one latent's quadrature stands inside the other's."""

    def _call_predictive(self, covariates: Namespace) -> Any:
        """Always by way of `_at`, which the base class may skip for speed."""
        return self._at(("predictive", self._manifest.observed[0]), passed(covariates))

    def _at(self, role: Role, covariates: Namespace) -> Any:
        found = super()._at(role, covariates)
        is_single = role[0] == "predictive" and not (covariates or found.batch_shape)
        return AveragedPredictive(found, self, role[1]) if is_single else found


class AveragedPredictive(Continuous):
    """A predictive's own density, with its areas, moments and draws by way of the latents."""

    def __init__(self, exact: Continuous, fit: ClosedFormModel, name: str) -> None:
        self._exact, self._fit, self._name = exact, fit, name
        self._start(exact._given, exact._args)
        for attribute in "family", "_ranks", "_support", "_breaks", "_closed", "_log_terms":
            setattr(self, attribute, getattr(exact, attribute))

    def __repr__(self) -> str:
        return repr(self._exact)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._fit._at, (("predictive", self._name), {})

    def _likelihood(self, latents: Namespace) -> Any:
        fit = self._fit
        return fit._manifest.likelihoods[self._name].evaluate(fit._with_sizes() | latents)

    @cached_property
    def _at_nodes(self) -> Any:
        return self._on_grid(_nodes)

    @cached_property
    def _at_extremes(self) -> Any:
        """A moment is infinite if the likelihood's is anywhere, however little mass lies there."""
        return self._on_grid(_extremes)

    def _on_grid(self, points: Callable[[Any], Array]) -> Any:
        """The likelihood, as a batch with an axis for the points of each latent."""
        fit = self._fit
        inner, outer = fit._manifest.latents
        values = {outer: points(fit._distribution(fit._manifest.link(outer), None, ()))}
        given = fit._distribution(fit._manifest.link(inner), values, values[outer].shape)
        return self._likelihood(values | {inner: points(given)})

    def _average(self, values: Array, otherwise: Callable[[], Value]) -> Value:
        """The posterior mean over the last two axes, if the rule settles it."""
        terms = values * _WEIGHTS * _WEIGHTS[:, None]
        fine, coarse = terms.sum((-2, -1)), 4 * terms[..., ::2, ::2].sum((-2, -1))
        size = abs(terms).sum((-2, -1))
        edge = size - abs(terms[..., 1:-1, 1:-1]).sum((-2, -1))
        settled = (abs(fine - coarse) <= _TOLERANCE * size) & (edge <= _EDGE * size)
        return fine if np.all(settled & np.isfinite(size)) else otherwise()

    def _area(self, x: Value, upper: bool) -> Array:
        points = np.asarray(x)[..., None, None]
        return self._at_nodes.sf(points) if upper else self._at_nodes.cdf(points)

    def _tail_mass(self, x: Value, upper: bool) -> Array:
        return self._average(self._area(x, upper), lambda: self._exact._tail_mass(x, upper))

    def _tail_point(self, q: Value, upper: bool) -> Array:
        def excess(x: Array) -> Array:
            area = self._area(x, upper) @ _WEIGHTS @ _WEIGHTS
            return q - area if upper else area - q

        low, high = (np.full(np.shape(q), end, dtype=float) for end in self._ends)
        x = first_root(excess, low, high, whole=False)
        is_settled = np.all(np.isfinite(self._average(self._area(x, upper), lambda: np.nan)))
        return x if is_settled else self._exact._tail_point(q, upper)

    def _mean(self) -> Value:
        if not np.isfinite(self._at_extremes.mean()).all():
            return self._exact._mean()
        return self._average(self._at_nodes.mean(), self._exact._mean)

    def _var(self) -> Value:
        if not np.isfinite(self._at_extremes.var()).all():
            return self._exact._var()
        rows = self._at_nodes
        return self._average(rows.var() + (rows.mean() - self._mean()) ** 2, self._exact._var)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        latents = self._fit._draw(shape, rng)
        return self._likelihood(latents)._draw(rng, shape)


def _extremes(factor: Any) -> Array:
    """A point very near each finite end of a support, or very far towards an infinite one."""
    lower, centre, upper = (factor.ppf(q) for q in (0.25, 0.5, 0.75))
    spread = upper - lower
    ends = zip(factor._ends, (-_FAR, _FAR), strict=True)
    return np.array(
        [np.where(np.isinf(x), centre + far * spread, x + (centre - x) / _FAR) for x, far in ends]
    )


def _nodes(factor: Any) -> Array:
    """A distribution's quantiles at the rule's nodes, along a new first axis."""
    t, tails = (x.reshape(-1, *[1] * len(factor.batch_shape)) for x in (_T, _TAILS))
    return np.where(t > 0, factor.isf(tails), factor.ppf(tails))
