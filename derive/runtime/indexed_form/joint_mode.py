"""The joint mode of an indexed posterior, by profiling as for a flat one.

All the hypotheses are profiled together, along the last batch axis, and the highest is kept.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..closed_form.joint_mode import REFUSAL, same_height, search_profile
from ..core.calling import Namespace
from ..linalg.batches import Array
from .layout import over_elements


@np.errstate(all="ignore")
def joint_mode(posterior: Any) -> dict[str, Array]:
    """Each latent's value at the mode, with the axes (its indices, its own)."""
    fit, manifest = posterior._fit, posterior._manifest
    possible = np.flatnonzero(fit._log_weights > -np.inf)
    names = [name for name in manifest.latents if name not in manifest.hypotheses]
    heights, values = _maximise(posterior, names, posterior._under(possible), len(possible))
    totals = fit._log_weights[possible] + sum(_total(log) for log in heights.values())
    if len(possible) > 1 and not np.isfinite(totals).all():
        raise ValueError("there is no joint mode: under some hypothesis, the density has no peak")
    best = int(totals.argmax())
    found = {name: fit._known[name][possible[best]].astype(int) for name in manifest.hypotheses}
    for name, value in values.items():
        found[name] = value.take(best, len(manifest.latents[name].plates))
    return found


def _maximise(
    posterior: Any, names: list[str], known: Namespace, count: int
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The mode of some latents given the later ones: each element's log density, and its value."""
    if not names:
        return {}, {}
    *earlier, name = names
    latents = posterior._manifest.latents
    domain, link = latents[name], posterior._link(name, known)
    shape = (*posterior._plates(name), count)

    def whole(value: Any) -> Array:
        return np.broadcast_to(value, shape + np.shape(value)[np.ndim(value) - domain.rank :])

    def rest(value: Any) -> tuple[dict[str, Array], dict[str, Array]]:
        given = {name: domain.wrap(np.asarray(whole(value), float))} if earlier else {}
        return _maximise(posterior, earlier, known | given, count)

    def profile(value: Array) -> Array:
        if value.ndim > len(shape):
            return np.array([profile(each) for each in value])
        heights = rest(value)[0]
        inner = (heights[other] if domain.plates else _total(heights[other]) for other in moved)
        return link._log_probability(value) + sum(inner)

    best, moved = whole(link.mode()), []
    if earlier:
        probes = np.reshape([0.1, 0.6], (2, *[1] * len(shape)))
        drawn = link._draw(np.random.default_rng(0), (2, *shape)) if domain.rank else None
        low, high = (rest(x)[0] for x in (link.ppf(probes) if drawn is None else drawn))
        moved = [other for other in earlier if not same_height(low[other], high[other])]
    if moved:
        is_apart = not domain.plates or all(latents[z].plates == domain.plates for z in moved)
        if domain.rank or not is_apart:
            raise NotImplementedError(REFUSAL)
        best = search_profile(link, profile, shape)
    heights, values = rest(best)
    own = np.broadcast_to(link._log_probability(best), shape)
    return heights | {name: own}, values | {name: best}


def _total(log: Array) -> Any:
    return over_elements(log, log.shape[:-1])
