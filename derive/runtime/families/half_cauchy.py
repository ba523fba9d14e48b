"""The HalfCauchy family."""

import numpy as np

from ..distributions.standardised import Standard, Standardised
from ..special.double_double import Value


def _quantile(below: Value, above: Value) -> Value:
    """tan(pi q / 2), from the areas on both sides, so that each tail keeps its digits."""
    return np.sin(np.pi * below / 2) / np.sin(np.pi * above / 2)


HALF_CAUCHY = Standard(
    lambda z: 2 * np.arctan(z) / np.pi,
    lambda z: 2 * np.arctan2(1, z) / np.pi,
    lambda q: _quantile(q, 1 - q),
    lambda q: _quantile(1 - q, q),
    lambda rng, size: abs(rng.standard_cauchy(size)),
)


class HalfCauchy(Standardised):
    """HalfCauchy(scale)."""

    _standard = HALF_CAUCHY

    def _mean(self) -> Value:
        return np.inf

    def _var(self) -> Value:
        return np.inf

    def _mode(self) -> Value:
        return 0.0
