"""Markov chains that advance together: their starts, their sweeps, and the checks on their draws.

In the formulas a latent has the axes (chains, ...), or (rows, chains, ...) if it has an index.
"""

import math
from collections.abc import Callable

import numpy as np

from . import linear
from .formulas import Formula, Named
from .special import Value
from .stacks import Array
from .steps import Latent, Step

_SWEEPS = 250  # at most, between two looks at the draws
_NUMBERS = 2**16  # drawn between two looks, unless one sweep has more
_FARTHEST = 1e12  # no start is larger than this, or nearer to a bound than its inverse
_CURE = "Use proper priors that are less vague, or more data"


class Chains:
    """The state of all the chains: one flat dict of constants, data, statistics and latents."""

    def __init__(
        self,
        latents: list[Latent],
        formulas: dict[str, Formula],
        rows: dict[str, int],
        values: Named,
        rng: np.random.Generator,
    ) -> None:
        self._latents, self._formulas, self._values, self._rng = latents, formulas, values, rng
        self._steps = [Step(latent, formulas, rows, values, rng) for latent in latents]

    @np.errstate(all="ignore")
    def disperse(self) -> None:
        """Start each chain from its own draw of the priors, or near 0 or 1 where there is none."""
        for latent in reversed(self._latents):
            domain, start = latent.domain, _arbitrary(latent, self._rng)
            if prior := self._formulas.get(f"_prior_{latent.name}"):
                drawn = _reined_in(
                    latent, prior.evaluate(self._values)._draw(self._rng, latent.batch)
                )
                usable = np.expand_dims(domain.contains(drawn), tuple(range(-domain.rank, 0)))
                start = np.where(usable, drawn, start)
            self._values[latent.name] = domain.wrap(start)

    def place(self, state: dict[str, Array]) -> None:
        """Start from values of shape (chains, ...)."""
        for latent in self._latents:
            array, shape = state[latent.label], latent.batch[::-1] + latent.event
            if array.shape != shape:
                raise ValueError(
                    f"the state's {latent.label} has shape {array.shape}, but must have {shape}: "
                    "the chains, then any rows, then its own axes"
                )
            if not _possible(latent, array).all() or latent.domain.structure:
                latent.domain.validate(latent.label, array)
            array = array.astype(float).swapaxes(0, len(latent.batch) - 1)
            self._values[latent.name] = latent.domain.wrap(array)

    def sample(
        self, draws: int, warmup: int, progress: Callable[[int, int], object] | None
    ) -> dict[str, Array]:
        """Sweep, and keep what follows the warm-up, with the axes (chains, draws, ...)."""
        kept = {
            z.label: np.empty((z.batch[-1], draws, *z.batch[:-1], *z.event), _dtype(z))
            for z in self._latents
        }
        numbers = sum(math.prod(z.batch + z.event) for z in self._latents)
        longest = min(1 + _NUMBERS // (1 + numbers), _SWEEPS)
        done, total = 0, warmup + draws
        while done < total:
            count = min(longest, (warmup if done < warmup else total) - done)
            block = self._run(count)
            if done >= warmup:
                for latent, array in zip(self._latents, block, strict=True):
                    span = slice(done - warmup, done - warmup + count)
                    kept[latent.label][:, span] = np.moveaxis(array, len(latent.batch), 0)
            done += count
            if progress:
                progress(done, total)
        return kept

    @np.errstate(all="ignore")
    def _run(self, count: int) -> list[Array]:
        """Each latent's draws in `count` sweeps. They are checked together, which is quicker."""
        values, trail = self._values, []
        steps = [(step.latent.name, step) for step in self._steps]
        for _ in range(count):
            for name, step in steps:
                values[name] = drawn = step.draw(step.conditional())
                trail.append(drawn)
        return [_stacked(z, trail[k :: len(steps)]) for k, z in enumerate(self._latents)]


def _stacked(latent: Latent, draws: list[Value]) -> Array:
    rank = latent.domain.rank
    return np.array([linear.unwrap(x, rank) for x in draws] if rank else draws)


def _dtype(latent: Latent) -> type:
    return np.int64 if latent.domain.whole else np.float64


def _possible(latent: Latent, array: Array) -> Array:
    """Whether each number is finite and in range. A draw may round to an open end."""
    low, high = np.nextafter(latent.domain.low, -1e308), np.nextafter(latent.domain.high, 1e308)
    return (low <= array) & (array <= high)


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
