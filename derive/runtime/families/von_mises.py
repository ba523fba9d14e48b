"""The VonMises family."""

from __future__ import annotations

import numpy as np

from ..core.angles import wrapped
from ..distributions.continuous import Continuous
from ..linalg.batches import Shape
from ..special.double_double import Value
from ..special.elementary import from_scipy


class VonMises(Continuous):
    """VonMises(loc, kappa) on [-pi, pi]."""

    def _resultant(self) -> Value:
        loc, kappa = self._arrays
        return from_scipy("i1e")(kappa) / from_scipy("i0e")(kappa) * np.exp(1j * loc)

    def _direction(self) -> Value:
        return self._mode()

    def _mode(self) -> Value:
        return wrapped(self._arrays[0])

    def _draw(self, rng: np.random.Generator, shape: Shape) -> Value:
        _, kappa = self._arrays
        return rng.vonmises(self._mode(), kappa, shape)
