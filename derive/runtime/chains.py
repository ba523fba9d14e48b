"""Markov chains that advance together, and the checks on what they draw.

In the formulas a latent has the axes (chains, ...), or (rows, chains, ...) if it has an index.
"""

import itertools
import math
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from . import linear
from .formulas import Formula, Named
from .special import Value
from .stacks import Array
from .starts import dispersed
from .steps import Latent, Step

# The draws are checked and stored a block of sweeps at a time, which is quicker than one by one.
_SWEEPS = 250
_NUMBERS = 2**16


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
        self._sweep = [step.draws() for step in self._steps]

    @np.errstate(all="ignore")
    def disperse(self) -> None:
        """Start from the priors, which the class declares from the top of the hierarchy down."""
        latents = {f"_prior_{latent.name}": latent for latent in self._latents}
        priors = {name: prior for name, prior in self._formulas.items() if name in latents}
        for name in [*(name for name in latents if name not in priors), *priors]:
            prior = priors[name].evaluate(self._values) if name in priors else None
            self._values[latents[name].name] = dispersed(latents[name], prior, self._rng)

    def place(self, state: dict[str, Array]) -> None:
        """Start from values of shape (chains, ...)."""
        for latent in self._latents:
            array, shape = state[latent.label], latent.batch[::-1] + latent.event
            if array.shape != shape:
                raise ValueError(
                    f"the state's {latent.label} has shape {array.shape}, but must have {shape}: "
                    "the chains, then any rows, then its own axes"
                )
            if latent.domain.structure or latent.domain.whole or not latent.holds(array).all():
                latent.domain.validate(latent.label, array)
            array = array.astype(float).swapaxes(0, len(latent.batch) - 1)
            self._values[latent.name] = latent.domain.wrap(array)

    def sample(
        self, draws: int, warmup: int, progress: Callable[[int, int], object] | None
    ) -> dict[str, Array]:
        """Sweep, and keep what follows the warm-up, with the axes (chains, draws, ...)."""
        kept = {
            z.label: np.empty(
                (z.batch[-1], draws, *z.batch[:-1], *z.event), int if z.domain.whole else float
            )
            for z in self._latents
        }
        numbers = sum(math.prod(z.batch + z.event) for z in self._latents)
        longest = min(1 + _NUMBERS // (1 + numbers), _SWEEPS)
        done, total = 0, warmup + draws
        while done < total:
            count = min(longest, (warmup if done < warmup else total) - done)
            block = self._run(count)
            if done >= warmup:
                span = slice(done - warmup, done - warmup + count)
                for latent, array in zip(self._latents, block, strict=True):
                    kept[latent.label][:, span] = np.moveaxis(array, len(latent.batch), 0)
            done += count
            if progress:
                progress(done, total)
        return kept

    @np.errstate(all="ignore")
    def _run(self, count: int) -> list[Array]:
        """Each latent's draws in `count` sweeps."""
        before, stride = self._values.copy(), len(self._sweep)
        trail: list[Value] = []
        try:
            trail.extend(map(next, self._sweep * count))
        except (ArithmeticError, ValueError):
            self._blame(before, trail)
        block = [_stacked(z, trail[k::stride]) for k, z in enumerate(self._latents)]
        if not all(z.holds(draws).all() for z, draws in zip(self._latents, block, strict=True)):
            self._blame(before, trail)
        for step in self._steps:
            step.check()
        return block

    def _blame(self, before: Named, trail: list[Value]) -> NoReturn:
        """Replay the draws up to the first that failed, and say what was wrong there."""
        self._values.update(before)
        for step, drawn in zip(itertools.cycle(self._steps), [*trail, None]):
            if drawn is None or not step.latent.holds(_stacked(step.latent, [drawn])).all():
                break
            step.conditional()
            self._values[step.latent.name] = drawn
        step.refuse()


def _stacked(latent: Latent, draws: list[Value]) -> Array:
    rank = latent.domain.rank
    return np.array([linear.unwrap(x, rank) for x in draws] if rank else draws)
