"""What the families of shares of a whole, and of counts drawn with those shares, have in common."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..core.evaluation import add_terms
from ..core.matrix_domains import MatrixDomain
from ..distributions.marginals import Marginal
from ..distributions.multivariate import CountVector, Joint
from ..linalg.batches import Array, Shape, unwrap
from ..linalg.linear import Matrix, total, vector
from ..special.double_double import Value

_COUNTS = MatrixDomain("d", at_least=0, whole=True)


class Shares(Joint):
    """`_args` end with the weights; the mean and covariance are multiples of one label's."""

    @property
    def _weights(self) -> Array:
        return self._args[-1].array[..., 0]

    @property
    def _event_shape(self) -> Shape:
        return self._weights.shape[-1:]

    @cached_property
    def _total(self) -> Array:
        return self._weights.sum(-1, keepdims=True)

    @cached_property
    def _others(self) -> Array:
        """The total less each weight, found by adding, so that it keeps its digits."""
        return sums_before(self._weights) + sums_before(self._weights[..., ::-1])[..., ::-1]

    @cached_property
    def _shares(self) -> Array:
        return self._weights / self._total

    def _dispersion(self) -> Array:
        raise NotImplementedError

    def _var(self) -> Array:
        return self._dispersion() * self._shares * self._others / self._total

    def _cov(self) -> Array:
        between = -(self._dispersion() * self._shares)[..., None] * self._shares[..., None, :]
        return np.where(np.eye(between.shape[-1]), self._var()[..., None], between)


class Trials(Shares, CountVector):
    """`_args` are the number of trials and the weights."""

    @property
    def _trials(self) -> Array:
        return self._each(self._args[0])

    def _contains(self, x: Array) -> Array:
        return _COUNTS.contains(x) & (total(x) == self._args[0])

    def _escapes(self, other: Any) -> Any:
        escapes = super()._escapes(other)
        if not hasattr(other, "_trials"):
            return escapes
        is_barred = (self._trials * self._weights > 0) & (other._weights == 0)
        return (self._args[0] != other._args[0]) | is_barred.any(-1)

    @np.errstate(all="ignore")
    def entropy(self) -> Value:
        """-E log p(X), in nats."""
        return unwrap(0 - self._mean_log_mass(self, np.zeros(self.batch_shape, bool)), 0)

    def _kl_numerically(self, other: Any, escapes: Any) -> Value:
        if not hasattr(other, "_trials"):
            return super()._kl_numerically(other, escapes)
        skipped = np.broadcast_to(escapes, np.broadcast_shapes(self.batch_shape, other.batch_shape))
        return -self.entropy() - self._mean_log_mass(other, skipped)

    def _mean_log_mass(self, other: Any, skipped: Array) -> Value:
        """E log q(X). That is a constant and a term for each count, so the marginals suffice."""
        mode = self.mode()

        def change(x: Array) -> Value:
            return np.where(skipped[..., None], 0, other._log_ratios(x, mode))

        changes = self[...]._expectation(change, np.ones(skipped.shape + self._event_shape))
        return other.logpmf(mode) + changes.sum(-1)

    def _log_ratios(self, x: Array, start: Array) -> Value:
        """What each count adds to the log mass as it moves from `start` to `x`."""

        def terms(x: Matrix, start: Matrix, *args: Value) -> tuple[Value, ...]:
            return *self._log_terms(x, *args), *(-term for term in self._log_terms(start, *args))

        # Each label stands alone, as a vector of one component.
        *ends, weights = (vector(each[..., None]) for each in (x, start, self._weights))
        return add_terms(terms, (*ends, self._trials, weights))

    def _mean(self) -> Array:
        return self._trials * self._shares

    def _deal(self, rng: np.random.Generator, shares: Array, shape: Shape) -> Array:
        return rng.multinomial(self._trials[..., 0].astype(np.int64), shares, shape)


class CountMarginal(Marginal):
    """Counts from 0 to the number of trials."""

    _closed = (True, True)

    @staticmethod
    def _support(trials: Array, *_: Array) -> tuple[int, Array]:
        return 0, trials


def sums_before(weights: Array) -> Array:
    """The sum of the weights before each one."""
    return np.concatenate([np.zeros_like(weights[..., :1]), weights[..., :-1].cumsum(-1)], -1)


def draw_shares(rng: np.random.Generator, alpha: Array, shape: Shape) -> Array:
    """Normalised Gamma draws, taken in logs because they underflow when alpha is small."""
    size = shape + alpha.shape[-1:]
    logs = np.log(rng.standard_gamma(alpha + 1, size)) - rng.standard_exponential(size) / alpha
    weights = np.exp(logs - logs.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def apportion(trials: Array, shares: Array) -> Array:
    """The most probable counts: each its whole quota, then each spare trial where it gains most."""
    counts, labels = np.floor(trials * shares), np.arange(shares.shape[-1])
    spare = trials - counts.sum(-1, keepdims=True)
    for dealt in range(int(spare.max(initial=0))):
        counts += (dealt < spare) & ((shares / (counts + 1)).argmax(-1, keepdims=True) == labels)
    return counts
