"""The public methods of distributions over vectors and matrices. Event axes come last."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..core.evaluation import add_terms
from ..linalg.batches import IN_CACHE, Array, Shape, has_finite_squares, spans
from ..linalg.linear import Matrix, vector
from ..special.double_double import Value
from .base import Density, Distribution, Mass, tail_of
from .indexing import components_at
from .plot_components import plot_components
from .univariate import Univariate


class Joint(Distribution):
    """A distribution over a vector (`_rank` 1) or a matrix (2). Hooks run with warnings off."""

    _rank: ClassVar[int] = 1
    _is_everywhere: ClassVar[bool] = False  # whether a finite log density shows x in the support
    _component: ClassVar[Any]  # the generated class of the family that `_marginals` are in

    def mean(self) -> Array:
        return self._by_batch(self._mean)

    def var(self) -> Array:
        """The variance of each component."""
        return self._by_batch(self._var)

    def std(self) -> Array:
        return np.sqrt(self.var())

    def mode(self) -> Array:
        """The most probable value; NaN if the density has no single finite peak."""
        return self._by_batch(self._mode)

    def cov(self) -> Array:
        """The covariance matrix of a vector."""
        return self._by_batch(self._cov, self._event_shape)

    def interval(self, confidence: ArrayLike) -> tuple[Array, Array]:
        """Each component's central interval with this probability; NaN if it has no marginal."""
        tail = tail_of(confidence)
        shape = np.broadcast_shapes(tail.shape, self.batch_shape) + self._event_shape
        with np.errstate(all="ignore"):
            marginals, tail = self._marginals(), self._each(tail)
        ends = marginals.ppf(tail), marginals.isf(tail)
        low, high = (np.where(self._has_marginal, np.full(shape, end), np.nan) for end in ends)
        return low, high

    def __getitem__(self, index: Any) -> Any:
        """The marginal of a component, or a batch of them. It indexes the axes of `mean()`."""
        return components_at(self, index)

    def _components(self, pick: Callable[[Value], Value]) -> Any:
        """The marginals whose parameters `pick` chooses."""
        if not np.all(pick(self._has_marginal)):
            raise NotImplementedError(
                f"only the diagonal entries of this {self.family} have a marginal in a known "
                "family; estimate the others from rvs()"
            )
        with np.errstate(all="ignore"):
            marginals = self._marginals()
        return self._component(*map(pick, marginals._args))

    def _escapes(self, other: Any) -> Any:
        if getattr(other, "_event_shape", None) != self._event_shape:
            raise ValueError(f"kl needs values of one shape, but got {self!r} and {other!r}")
        return False

    def _expectation(self, f: Callable[[Any], Value], least: Value = 0.0) -> Value:
        raise NotImplementedError(
            f"this entropy or divergence of a {self.family or 'kernel'} is a sum or integral over "
            "all its components at once, for which no formula was found. Estimate it by averaging "
            "the log densities over rvs()"
        )

    def _plot_against(self, prior: Any, ax: Any, name: str, label: str) -> None:
        plot_components(prior, self, ax, name, label)

    def _mean(self) -> Value:
        raise self._lacks("mean")

    def _var(self) -> Value:
        raise self._lacks("variance")

    def _mode(self) -> Value:
        raise self._lacks("mode")

    def _cov(self) -> Value:
        raise self._lacks("covariance matrix")

    def _marginals(self) -> Univariate:
        """The components, as a batch that ends with the event's axes."""
        raise self._lacks("interval or marginal")

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        raise self._lacks("sampler")

    def _lacks(self, what: str) -> NotImplementedError:
        if self.family is None:
            return NotImplementedError(
                f"this distribution has no {what}: it is in no named family, "
                "so only its density is known"
            )
        return NotImplementedError(f"{self.family} has no {what} here; estimate it from rvs()")

    @property
    def _event_shape(self) -> Shape:
        """The shape of one value; () if the family doesn't tell."""
        return ()

    @property
    def _has_marginal(self) -> Any:
        """The components for which `_marginals` holds. At the others it only has stand-ins."""
        return True

    def _contains(self, x: Array) -> Any:
        """Whether each value is in the support."""
        return has_finite_squares(x) or np.isfinite(x).all(self._axes)

    def _wrap(self, x: Array) -> Value:
        """Values as `_log_terms` takes them."""
        return vector(x) if self._rank == 1 else Matrix(x)

    @property
    def _axes(self) -> tuple[int, ...]:
        return tuple(range(-self._rank, 0))

    def _each(self, scalar: Value) -> Array:
        """A scalar, ready to meet each component."""
        return np.expand_dims(np.asarray(scalar, dtype=float), self._axes)

    def _by_batch(self, hook: Callable[[], Value], more: Shape = ()) -> Array:
        with np.errstate(all="ignore"):
            return np.full(self.batch_shape + self._event_shape + more, hook(), dtype=float)

    def _log_probability(self, raw: ArrayLike) -> Value:
        """The log density or mass: -inf outside the support."""
        x, event = self._read("x", raw).astype(float, copy=False), self._event_shape
        if x.ndim < self._rank or (event and x.shape[-self._rank :] != event):
            wanted = event or ("a vector", "a matrix")[self._rank - 1]
            raise ValueError(f"x has shape {x.shape}, but its last axes must be {wanted}")
        step = max(1, 8 * IN_CACHE * len(x) // max(x.size, 1))
        if len(x) <= step or x.ndim - self._rank <= len(self.batch_shape):
            return self._masked_terms(x)
        return np.concatenate([self._masked_terms(x[span]) for span in spans(len(x), step)])

    def _masked_terms(self, x: Array) -> Value:
        with np.errstate(all="ignore"):
            total = add_terms(self._array_terms(), (self._wrap(x), *self._args))
            inside = bool(self._is_everywhere and np.isfinite(total).all()) or self._contains(x)
        if inside is True:
            return total
        total = np.where(inside, total, np.where(np.isnan(x).any(self._axes), np.nan, -np.inf))
        return total if total.ndim else float(total)


class Multivariate(Density, Joint):
    """A density over vectors or matrices."""


class CountVector(Mass, Joint):
    """A distribution over vectors of counts."""
