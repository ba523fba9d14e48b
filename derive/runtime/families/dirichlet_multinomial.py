"""The DirichletMultinomial family."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.evaluation import Terms
from ..distributions.univariate import Univariate
from ..linalg.batched import concatenate
from ..linalg.batches import Array, Shape
from ..linalg.linear import Matrix, total, vector
from ..special.double_double import Value
from ..special.elementary import log_share
from ..special.saddle_point import Estimate, log_beta_kernel
from ._large_counts import LargeTrials
from ._shares import CountMarginal, Trials, apportion, draw_shares
from .beta_binomial import BetaBinomial


class DirichletMultinomial(LargeTrials, Trials):
    """`_args` are (trials, alpha)."""

    def _saddle_point(self, x: Array, trials: Array, alpha: Array) -> Estimate:
        """Independent negative binomial counts with one probability p, given their total."""
        weight = total(alpha)
        p, q = weight / (weight + trials), trials / (weight + trials)
        logs, sizes = log_beta_kernel(alpha, x, p[..., None], q[..., None], 1 / x)
        if not x.all():
            logs = np.where(x == 0, alpha * log_share(p, q)[..., None], logs)
        return total(logs) - log_beta_kernel(weight, trials, p, q, 1 / trials)[0], total(sizes)

    def _dispersion(self) -> Array:
        return self._trials * (self._trials + self._total) / (1 + self._total)

    def _mode(self) -> Array:
        """Weights above 1 share the trials; if there are none, the largest takes them all."""
        excess = np.maximum(self._weights - 1, 0)
        largest = self._weights.argmax(-1, keepdims=True) == np.arange(*self._event_shape)
        claims = np.where(excess.any(-1, keepdims=True), excess, largest)
        return apportion(self._trials, claims / claims.sum(-1, keepdims=True))

    def _marginals(self) -> Univariate:
        return _BetaBinomials(self._log_terms, self._trials, self._weights, self._others)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        return self._deal(rng, draw_shares(rng, self._weights, shape), shape)


class _BetaBinomials(CountMarginal, BetaBinomial):
    """Each count against all the others is a DirichletMultinomial with two labels."""

    def __init__(self, joint_terms: Terms, *args: Value) -> None:
        super().__init__(*args)
        self._joint_terms = joint_terms

    def _log_terms(self, x: Value, trials: Value, a: Value, b: Value) -> Any:  # type: ignore[override]
        return self._joint_terms(_pair(x, trials - x), trials, _pair(a, b))


def _pair(*parts: Value) -> Matrix:
    """The vector with these scalars as its components, at their own precision."""
    columns = [vector(part).array[..., None] for part in parts]
    return Matrix(concatenate(columns, -2))
