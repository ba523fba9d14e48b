"""The first states of pilot chains, which are spread so that some fall into each region of mass.

- A quarter start from the priors.
- In the others, positive latents are held for a few sweeps at very large or very small values. A
  small noise variance pulls the other latents to the data and a large one leaves them at their
  priors; a group variance does the same for pooling.
- Labels are held meanwhile, and a little longer, so that no component is left empty. They come from
  clustering the data or from chance, or else are what the priors' draws make of the data, which
  finds the numbering that an informative prior means.
"""

import numpy as np

from ..linalg.batched import Array
from .clustering import clustered
from .draws import by_chain
from .latents import Latent
from .target import Held, State, Target, held_in

_DECADES = 24  # a held value is between 10^-24 and 10^24
_FARTHEST = 1e12  # no draw of a prior is larger than this, or nearer to a bound than its inverse
_LABEL_SWEEPS = 3


class Pilots:
    """A plan for some number of pilots, whose states are made a batch at a time.

    The logs of the positive latents form a Latin hypercube. A positive latent may be a location
    rather than a scale, so each is left free in one pilot in five.
    """

    def __init__(self, target: Target, count: int, rng: np.random.Generator) -> None:
        self._target, self._rng, self._numbers = target, rng, np.arange(count)
        self._moved = moved = self._numbers >= count // 4
        self._free = {k: z for k, z in target.unknowns.items() if k not in target.recorded}
        self._decades: dict[str, Array] = {}
        self._held = {name: moved for name, z in self._free.items() if z.domain.whole}
        for name in (name for name, z in self._free.items() if z.is_scale):
            decades = self._decades[name] = np.zeros(count)
            decades[moved] = rng.permutation(np.linspace(-_DECADES, _DECADES, moved.sum()))
            self._held[name] = moved & (rng.permutation(count) % 5 > 0)
        self.labels = [name for name, z in self._free.items() if z.is_label and z.indices]
        self._rows = {name: target.rows_of(name) for name in self.labels}

    def started(self, batch: slice, sweeps: int) -> State:
        """Some pilots, once the other latents have had `sweeps` to adapt to those that are held."""
        target, rng, moved = self._target, self._rng, self._moved[batch]
        state = from_priors(target, len(moved), rng)
        if self.labels and not moved.all():
            held: Held = {name: True for name in self._free if name not in self.labels}
            state = swept(target, state, held, 1, rng)
        for name, unknown in self._free.items():
            value = self._moved_value(name, unknown, batch)
            state[name] = np.where(by_chain(moved, value), value, state[name])
        labels = dict.fromkeys(self.labels, True)
        state = swept(target, state, {**held_in(self._held, batch), **labels}, sweeps, rng)
        return swept(target, state, labels, _LABEL_SWEEPS * bool(labels), rng)

    def _moved_value(self, name: str, unknown: Latent, batch: slice) -> Array:
        numbers, domain = self._numbers[batch], unknown.domain
        value = _arbitrary(unknown, len(numbers), self._rng)
        if name in self._decades:
            factors = by_chain(10 ** self._decades[name][batch], value)
            return np.clip(value * factors, domain.low, domain.high)
        if (rows := self._rows.get(name)) is not None:
            for pilot in np.flatnonzero(self._moved[batch] & (numbers % 4 > 0)):
                value[pilot].flat = clustered(rows, int(domain.high) + 1, self._rng)
        return value


def swept(target: Target, state: State, held: Held, sweeps: int, rng: np.random.Generator) -> State:
    for end in target.trail(state, rng, held, sweeps):
        state = end.state
    return state


def from_priors(target: Target, pilots: int, rng: np.random.Generator) -> State:
    """Draws of the priors, or arbitrary values where those can't be had. Labels are uniform."""
    state = {name: _arbitrary(unknown, pilots, rng) for name, unknown in target.unknowns.items()}
    for name, unknown in target.unknowns.items():
        domain = unknown.domain
        if name in target.improper or unknown.is_label:
            continue
        # A vague prior's draws, such as the zeros of Gamma(0.001, 0.001), can't be computed with.
        margin = 0 if domain.whole else 1 / _FARTHEST
        low, high = max(domain.low + margin, -_FARTHEST), min(domain.high - margin, _FARTHEST)
        drawn = np.clip(target.draw_prior(name, state, rng), low, high)
        usable = np.expand_dims(domain.contains(drawn), tuple(range(-domain.rank, 0)))
        state[name] = np.where(usable, drawn, state[name])
    return target.with_data(state)


def _arbitrary(unknown: Latent, pilots: int, rng: np.random.Generator) -> Array:
    """Values that are spread over the middle of the latent's domain."""
    domain, shape = unknown.domain, (pilots, *unknown.indices, *unknown.event)
    if unknown.is_label:
        return rng.integers(int(domain.high) + 1, size=shape).astype(float)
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
