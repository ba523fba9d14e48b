"""The HalfNormal family."""

import numpy as np

from ..distributions.standardised import Standard, Standardised
from ..special.compound import erf
from ..special.double_double import Value
from ..special.elementary import from_scipy
from ..tail_areas.normal import ndtr, ndtri

HALF_NORMAL = Standard(
    lambda z: erf(z / np.sqrt(2)),
    lambda z: 2 * ndtr(-z),
    lambda q: np.sqrt(2) * from_scipy("erfinv")(q),
    lambda q: -ndtri(q / 2),
    lambda rng, size: abs(rng.standard_normal(size)),
)


class HalfNormal(Standardised):
    """HalfNormal(sd)."""

    _standard = HALF_NORMAL

    def _mean(self) -> Value:
        return self._arrays[0] * np.sqrt(2 / np.pi)

    def _var(self) -> Value:
        return self._arrays[0] ** 2 * (1 - 2 / np.pi)

    def _mode(self) -> Value:
        return 0.0
