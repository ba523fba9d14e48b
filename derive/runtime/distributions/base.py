"""What all distributions share.

A generated class gives a family's parameters, support and log density. The classes between it and
these give the hooks (`_cdf`, `_mean`, `_draw` and so on), in closed form or numerically.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import as_points
from ..core.evaluation import add_precisely, within_precision
from ..core.labels import Axes, align, remember
from ..core.pickling import Portable
from ..core.plain import from_plain, to_plain
from ..linalg.batches import Shape, unwrap
from ..special.double_double import Value

Seed: TypeAlias = "int | np.random.Generator | None"  # as text, so that numpy.random loads late


class Distribution(metaclass=Portable):
    """A distribution, or a batch of independent ones, with scipy.stats' frozen methods."""

    family: str | None = None
    circular: bool = False  # whether it is of an angle, so that the ends of its support meet
    _ranks: tuple[int, ...] = ()
    _draws_shares: ClassVar[bool] = False  # whether draws lie in (0, 1), and may round to an end
    _support: Callable[..., Any]
    _log_terms: Callable[..., Any]
    _log_probability: Callable[..., Value]
    _draw: Callable[..., Any]  # of (rng, shape)
    _entropy_terms: Callable[..., Any] | None = None  # None where no formula could be derived
    _kl_terms: Callable[..., Any] | None = None  # takes `_args`, and then the other's
    _escapes: Callable[..., Any]  # where it has probability beyond the support of another
    _expectation: Callable[..., Value]  # of (f, least): E f(X), with errors small beside `least`
    _labels: Axes = ()  # those of the model and covariates that it came from
    _sizes: tuple[str, ...] = ()  # the model's names for the axes of one value

    def _start(self, given: dict[str, Any], args: tuple[Any, ...]) -> None:
        self._given = given
        self._args = args

    @property
    def params(self) -> dict[str, Any]:
        """Copies of the parameters, by keyword."""
        ranked = zip(self._given.items(), self._ranks, strict=False)
        return {name: copy(unwrap(value, rank)) for (name, value), rank in ranked}

    @cached_property
    def batch_shape(self) -> Shape:
        """The shape of the batch: () for a single distribution."""
        shapes = (a.batch_shape if hasattr(a, "batch_shape") else np.shape(a) for a in self._args)
        return np.broadcast_shapes(*shapes)

    def __repr__(self) -> str:
        params = ", ".join(f"{name}={brief(value)}" for name, value in self.params.items())
        return f"{self.family or type(self).__name__}({params})"

    def rvs(self, size: int | Shape | None = None, random_state: Seed = None) -> Any:
        """Random draws, of shape size + batch + event."""
        shape = (() if size is None else np.broadcast_shapes(size)) + self.batch_shape
        with np.errstate(all="ignore"):
            draws = np.asarray(self._draw(np.random.default_rng(random_state), shape))
        return draws if draws.ndim else draws.item()

    @np.errstate(all="ignore")
    def entropy(self) -> Value:
        """-E log p(X), in nats."""
        if self._entropy_terms is not None:
            found = add_precisely(self._entropy_terms, self._args)
            if np.isfinite(found).all():
                return unwrap(found, 0)
        return -unwrap(self._expectation(self._log_probability, 1.0), 0)

    @np.errstate(all="ignore")
    def kl(self, other: Distribution) -> Value:
        """The Kullback-Leibler divergence KL(self || other), in nats."""
        if hasattr(self, "pdf") != hasattr(other, "pdf") or not hasattr(other, "kl"):
            raise TypeError(f"kl needs two densities or two mass functions, but got {other!r}")
        remember(self._labels, other._labels)
        escapes, found = self._escapes(other), np.nan
        if self._kl_terms is not None and other._kl_terms and self.family == other.family:
            theirs = from_plain(to_plain(other._args))  # it may be from another package
            found = add_precisely(self._kl_terms, (*self._args, *theirs))
        if not np.all(np.isfinite(found) | escapes):
            found = self._kl_numerically(other, escapes)
        return unwrap(np.where(escapes, np.inf, np.maximum(found, 0)), 0)

    def _kl_numerically(self, other: Any, escapes: Any) -> Value:
        def log_ratio(x: Any) -> Value:
            return np.where(escapes, 0, self._log_probability(x) - other._log_probability(x))

        batch = np.broadcast_shapes(self.batch_shape, other.batch_shape)
        return self._expectation(log_ratio, np.ones(batch))

    def _checked_log_probability(self, x: Any) -> Value:
        """What users get. A distribution whose formula may fail raises here, where it is NaN."""
        return self._log_probability(x)

    def _array_terms(self) -> Callable[..., Any]:
        """The function that gives the terms of the log density at an array of points."""
        return within_precision(self._log_terms)

    def _over_components(self, f: Callable[[Any], Value]) -> Value:
        """f of this distribution; for a mixture, the weighted mean of f over its components."""
        return f(self)

    def _labelled(self, labels: Axes, sizes: tuple[str, ...]) -> Distribution:
        """This new distribution, told of the labels that its arguments must agree with."""
        if labels:
            self._labels = labels
            self._sizes = sizes or ("?",) * getattr(self, "_rank", 0)
        return self

    def _read(self, name: str, raw: Any) -> np.ndarray:
        """An argument as an array of real numbers, held to the labels that are known."""
        if self._labels:
            raw = align({name: raw}, {name: self._sizes}, self._labels)[0][name]
        return as_points(name, raw)


class Density(Distribution):
    """A distribution with a density, over numbers, vectors or matrices."""

    def logpdf(self, x: ArrayLike) -> Value:
        """The log density at `x`."""
        return self._checked_log_probability(x)

    def pdf(self, x: ArrayLike) -> Value:
        """The density at `x`."""
        with np.errstate(all="ignore"):
            return np.exp(self.logpdf(x))


class Mass(Distribution):
    """A distribution over counts, or vectors of counts."""

    def logpmf(self, x: ArrayLike) -> Value:
        """The log probability of `x`."""
        return self._checked_log_probability(x)

    def pmf(self, x: ArrayLike) -> Value:
        """The probability of `x`."""
        with np.errstate(all="ignore"):
            return np.exp(self.logpmf(x))


def tail_of(confidence: ArrayLike) -> np.ndarray:
    """The probability on each side of a central interval."""
    tail = (1 - as_points("confidence", confidence).astype(float)) / 2
    if np.any((tail < 0) | (tail > 0.5)):
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence!s}")
    return tail


def brief(value: Any) -> str:
    """A number or an array on one short line."""
    formatter: Any = {"float_kind": "{:.6g}".format}
    text = np.array2string(np.asarray(value), separator=", ", threshold=12, formatter=formatter)
    return " ".join(text.split())
