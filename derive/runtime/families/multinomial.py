"""The Multinomial family."""

from __future__ import annotations

import numpy as np

from ..distributions.univariate import Univariate
from ..linalg.batches import Array, Shape
from ..linalg.linear import total
from ..special.double_double import DoubleDouble, rounded
from ..special.saddle_point import Estimate, log_poisson
from ._large_counts import LargeTrials
from ._shares import CountMarginal, Trials, apportion
from .binomial import Binomial


class Multinomial(LargeTrials, Trials):
    """`_args` are (trials, p)."""

    def _saddle_point(self, x: Array, trials: Array, p: Array) -> Estimate:
        """Independent Poisson counts, given their total."""
        rates, surplus = trials[..., None] * p, rounded(total(DoubleDouble(p)) - 1.0)
        logs, sizes = log_poisson(x, rates)
        log = total(np.where(x == 0, -rates, logs)) - log_poisson(trials, trials)[0]
        return log + trials * surplus, total(sizes)

    def _dispersion(self) -> Array:
        return self._trials

    def _mode(self) -> Array:
        return apportion(self._trials, self._shares)

    def _marginals(self) -> Univariate:
        return _Binomials(self._trials, self._shares, self._others / self._total)

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Array:
        return self._deal(rng, self._shares, shape)


class _Binomials(CountMarginal, Binomial):
    """`_args` are (trials, p, 1 - p)."""
