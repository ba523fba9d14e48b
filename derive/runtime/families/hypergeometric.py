"""The Hypergeometric family."""

import numpy as np

from ..distributions.discrete import Discrete
from ..special.double_double import Value
from ..special.saddle_point import Estimate, log_binomial
from ._large_counts import LargeTrials


class Hypergeometric(LargeTrials, Discrete):
    """Hypergeometric(population, successes, draws): the successes drawn without replacement."""

    def _saddle_point(self, x: Value, total: Value, successes: Value, draws: Value) -> Estimate:
        """Two independent binomial counts with one probability, given their sum."""
        p, q = draws / total, (total - draws) / total
        hits, first = log_binomial(x, successes, p, q)
        misses, second = log_binomial(draws - x, total - successes, p, q)
        return hits + misses - log_binomial(draws, total, p, q)[0], first + second

    def _mean(self) -> Value:
        population, successes, draws = self._arrays
        return draws * successes / np.maximum(population, 1)

    def _var(self) -> Value:
        population, successes, draws = self._arrays
        failures = (population - successes) / np.maximum(population, 1)
        return self._mean() * failures * (population - draws) / np.maximum(population - 1, 1)

    def _mode(self) -> Value:
        population, successes, draws = self._arrays
        return np.floor((draws + 1) * (successes + 1) / (population + 2))
