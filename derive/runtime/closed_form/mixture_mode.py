"""The joint mode under a mixture prior: the highest of the peaks near its components' modes.

Each is climbed to by BFGS, along the principal axes of some draws from that component. Those axes
are of the right lengths, and they keep a matrix symmetric and shares at a total of 1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..linalg.batches import Array

ModeOf = Callable[[Any], dict[str, Any]]

_DRAWS = 50  # beyond the number of coordinates
_STEP = 1e-5  # of a central difference, in spreads
_LEVEL = 1e-6  # the greatest slope at a peak, for each spread
_REFUSAL = (
    "the joint mode of this mixture can't be found here, since {}: "
    "maximise .posterior.logpdf from each component's mode"
)


def mode_of_mixture(fit: Any, mode_of: ModeOf) -> dict[str, Any]:
    """The latents by name, for each model of the batch in turn. `mode_of` takes a component."""
    latents = fit._manifest.latents
    if fit._has_point_masses or any(domain.whole for domain in latents.values()):
        raise NotImplementedError(_REFUSAL.format("some values have probabilities of their own"))
    models = (fit[index] if index else fit for index in np.ndindex(fit._shape))
    peaks = [_highest_peak(model, mode_of) for model in models]
    if not fit._shape:
        return {name: x if x.ndim else float(x) for name, x in peaks[0].items()}
    stacks = {name: np.stack([peak[name] for peak in peaks]) for name in latents}
    return {name: x.reshape(fit._shape + x.shape[1:]) for name, x in stacks.items()}


def _highest_peak(fit: Any, mode_of: ModeOf) -> dict[str, Array]:
    weighted = zip(fit._log_weights, fit._parts, strict=True)
    peaks = [_climb(fit, part, mode_of(part)) for weight, part in weighted if weight > -np.inf]
    return max(peaks, key=lambda peak: peak[0])[1]


def _climb(fit: Any, part: Any, own_mode: dict[str, Any]) -> tuple[float, dict[str, Array]]:
    """The log density at the peak that is reached from a component's mode, and where that is."""
    from scipy.optimize import minimize  # slow to import, and seldom needed

    mode = {name: np.asarray(x, float) for name, x in own_mode.items()}
    start = np.concatenate([x.ravel() for x in mode.values()])
    cuts = np.cumsum([x.size for x in mode.values()])[:-1]

    def by_name(points: Array) -> dict[str, Array]:
        pieces = zip(mode.items(), np.split(points, cuts, axis=-1), strict=True)
        return {name: x.reshape(x.shape[:-1] + like.shape) for (name, like), x in pieces}

    def height(points: Array) -> Any:
        return fit.posterior.logpdf({fit._spell(name): x for name, x in by_name(points).items()})

    if not np.isfinite(height(start)):
        raise NotImplementedError(_REFUSAL.format("a component has no peak inside its support"))
    draws = part._draw((_DRAWS + 2 * len(start),), np.random.default_rng(0))
    axes = _principal_axes(np.hstack([draws[name].reshape(len(draws[name]), -1) for name in mode]))
    probes = _STEP * np.stack([axes, -axes])

    def fall(z: Array) -> tuple[float, Array]:
        ahead, behind = height(start + z @ axes + probes)
        return -height(start + z @ axes), (behind - ahead) / (2 * _STEP)

    found = minimize(fall, np.zeros(len(axes)), jac=True, options={"gtol": _LEVEL / 100})
    if not np.all(abs(found.jac) <= _LEVEL * max(1, abs(found.fun))):
        raise NotImplementedError(_REFUSAL.format("no level peak lies near a component's mode"))
    return -found.fun, by_name(start + found.x @ axes)


def _principal_axes(draws: Array) -> Array:
    """One in each row, as long as the draws' spread along it. Outliers are shrunk first."""
    gaps = draws - draws[np.argmin(abs(draws.argsort(0).argsort(0) - len(draws) / 2).sum(1))]
    scales = np.median(abs(gaps), axis=0)
    units = gaps / scales
    units /= np.maximum(abs(units).max(1, keepdims=True), 1)
    _, lengths, directions = np.linalg.svd(units / np.sqrt(len(units)), full_matrices=False)
    return (lengths[:, None] * directions * scales)[lengths > 1e-9 * lengths[0]]
