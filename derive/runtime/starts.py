"""Where chains start: far apart, but never where the formulas would overflow."""

import numpy as np

from .distribution import Distribution
from .special import Value
from .stacks import Array
from .steps import Latent

_FARTHEST = 1e12  # no start is larger than this, or nearer to a bound than its inverse


def dispersed(latent: Latent, prior: Distribution | None, rng: np.random.Generator) -> Value:
    """A draw of the prior for each chain, or an arbitrary value where that can't be had.

    Indicators start from a fair coin, so that a mixture starts with rows in both components.
    """
    domain, start = latent.domain, _arbitrary(latent, rng)
    if prior is not None and prior.family != "Bernoulli":
        drawn = _reined_in(latent, prior._draw(rng, latent.batch))
        usable = np.expand_dims(domain.contains(drawn), tuple(range(-domain.rank, 0)))
        start = np.where(usable, drawn, start)
    return domain.wrap(start)


def _arbitrary(latent: Latent, rng: np.random.Generator) -> Array:
    """Values that are spread over the middle of the latent's domain."""
    domain, shape = latent.domain, latent.batch + latent.event
    spread = rng.uniform(-2, 2, shape)
    if domain.structure == "definite":
        return np.exp(spread) * np.eye(shape[-1])
    if domain.structure == "simplex":
        return np.exp(spread) / np.exp(spread).sum(-1, keepdims=True)
    match domain.low > -1e308, domain.high < 1e308:
        case True, True:
            spread = domain.low + (domain.high - domain.low) / (1 + np.exp(spread))
        case True, False:
            spread = domain.low + np.exp(spread)
        case False, True:
            spread = domain.high - np.exp(spread)
    return np.rint(spread) if domain.whole else spread


def _reined_in(latent: Latent, drawn: Array) -> Array:
    """A vague prior's draws, such as the zeros of Gamma(0.001, 0.001), made fit to compute with."""
    domain = latent.domain
    margin = 0 if domain.whole else 1 / _FARTHEST
    low, high = max(domain.low + margin, -_FARTHEST), min(domain.high - margin, _FARTHEST)
    return np.clip(np.asarray(drawn, float), low, high)
