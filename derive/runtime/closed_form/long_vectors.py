"""Models with vectors: sizes that the constants leave open, and the evidence of one long row."""

from typing import Self

import numpy as np

from ..core.calling import Namespace
from ..core.domains import Sizes
from ..special.double_double import Value
from .model import ClosedFormModel

_LONG = 32  # components, beyond which double-double matrices take tens of milliseconds


class HasVectors(ClosedFormModel):
    """What a model with vectors or matrices does differently."""

    def _sized(self, sizes: Sizes) -> Self:
        """The same prior or fit, knowing sizes that its constants had left open."""
        if sizes.keys() <= self._state.keys():
            return self
        state = self._manifest.settle(self._state | sizes)
        return self._of(state, self._shape, self._informed, self._labels)

    def _with_sizes(self) -> Namespace:
        """The state. A size that only the rows have may be anything until there are rows."""
        if all(map(self._state.__contains__, self._manifest.sizes)):
            return self._state
        missing = [size for size in self._manifest.sizes if size not in self._state]
        for size in missing:
            if any(size in domain.shape for domain in self._manifest.latents.values()):
                raise ValueError(f"the size {size} is not known until the model has seen data")
        return self._manifest.settle(self._state | dict.fromkeys(missing, 1))

    def _evidence_by_predictive(self, data: Namespace, rows: Value) -> float | None:
        """The predictive's log density or mass, if the data are one row and the vectors are long.

        After other rows, the evidence is a difference that cancels, and is found again in
        double-double numbers at a cost that grows as the cube of the vectors' length.
        """
        manifest, (name, *others) = self._manifest, self._manifest.observed
        if others or self._shape or not self._informed or rows != 1:
            return None
        # A censored row has no likelihood here, and its evidence is not a density.
        is_density = ("predictive", name) in manifest.distributions and name in manifest.likelihoods
        if not is_density or max(manifest.sizes_in(self._state).values(), default=0) <= _LONG:
            return None
        predictive = self.predictive(**{key: x for key, x in data.items() if key != name})
        return np.asarray(predictive._log_probability(data[name])).item()
