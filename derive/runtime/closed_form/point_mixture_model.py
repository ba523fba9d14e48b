"""A model whose prior is a mixture with a `Point` among its components."""

from functools import reduce
from typing import Any

import numpy as np

from ..core.calling import Namespace
from ..distributions.mixture import mix
from ..distributions.point import MixtureWithPoints, PointMass, outweighed
from ..linalg.batches import Shape
from ..special.double_double import Value
from .manifest import Role
from .mixture_model import MixtureModel


class PointMixtureModel(MixtureModel):
    """Where a latent is at a point, only the components that put it there have any density."""

    _has_point_masses = True

    def _distribution(self, role: Role, given: Namespace | None, shape: Shape) -> Any:
        parts = [part._distribution(role, given, shape) for part in self._parts]
        has_point = any(isinstance(part, PointMass) for part in parts)
        return (MixtureWithPoints if has_point else mix)(self._log_weights, parts)

    def _log_joint(self, point: Namespace) -> Value:
        logs = [part._log_joint(point) for part in self._parts]
        by_latent = [outweighed(self._marginals(name), x) for name, x in point.items()]
        excluded = (reduce(np.logical_or, each) for each in zip(*by_latent, strict=True))
        pairs = zip(excluded, logs, strict=True)
        return self._average([np.where(out, -np.inf, log) for out, log in pairs])

    def _marginals(self, latent: str) -> list[Any]:
        """A latent's marginal under each component, or None where that has no closed form."""
        role = "marginal", latent
        return [
            part._distribution(role, None, ()) if role in part._manifest.needs else None
            for part in self._parts
        ]
