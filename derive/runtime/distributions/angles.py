"""Summaries of a distribution on the circle, which don't depend on where the circle is cut.

The mean is the direction of the mean resultant, (E cos X, E sin X), as in Mardia and Jupp,
Directional Statistics, section 3.4. The other summaries are those of the signed angle from it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.angles import wrapped
from ..special.double_double import Value, rounded
from ..special.trigonometry import cos, sin

_SHORTEST = 1e-9  # quadrature can't tell the direction of a shorter resultant


def integrated_resultant(dist: Any) -> Value:
    """E exp(iX). Quadrature works in logs, so each part is first shifted to be positive."""
    across, up = (dist._expect(part, 0.0, 2.0, True) - 2 for part in (_log_cosine, _log_sine))
    dist._require_found(across + up)
    return across + 1j * up


def direction(resultant: Value, lower: Value) -> Value:
    """NaN where the directions cancel, as they do between two opposite peaks of equal mass."""
    return np.where(abs(resultant) > _SHORTEST, wrapped(np.angle(resultant), lower), np.nan)


def _log_cosine(x: Value, centre: Value, shift: Value) -> Value:
    return np.log(rounded(shift + cos(x - centre)))


def _log_sine(x: Value, centre: Value, shift: Value) -> Value:
    return np.log(rounded(shift + sin(x - centre)))
