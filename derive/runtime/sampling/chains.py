"""Markov chains that advance together, and the checks on what they draw."""

from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from ..linalg.batched import Array
from ..linalg.batches import IN_CACHE
from ..special.functions import Value
from .draws import unchecked_draws
from .gibbs_target import GibbsTarget
from .latents import Latent
from .target import State, batches, chains_in

_SWEEPS = 250  # at most, in a block, and between checks that the conditionals are proper
_CAUSES = (
    "The posterior may be improper, or beyond the range of floats: use proper priors that are "
    "less vague, or rescale the data"
)


class Chains:
    """The `Runner` that sweeps with NumPy."""

    def __init__(self, target: GibbsTarget, start: State, rng: np.random.Generator) -> None:
        self._target, self._latents, self._rng = target, target.latents, rng
        self._sweep = target.generated_sweep
        self._chains, self._done = chains_in(start), 0
        self._draws = unchecked_draws(self._latents, self._chains, rng, target.compiles_moves)
        self._values = tuple(z.to_formulas(start[z.label]) for z in self._latents)
        self._last = [z for z in self._latents if z.name in target.manifest.drawn_last]
        self._draws.stops_early = bool(self._last)
        size = target.sweep_size if self._last else target.state_size
        self.longest = min(1 + IN_CACHE // (1 + self._chains * size), _SWEEPS)

    @staticmethod
    def batches(target: GibbsTarget, chains: int) -> Iterator[slice]:
        """The chains of a large model run a few at a time, so as to stay in cache."""
        return batches(chains, target.sweep_size)

    def advance(self, sweeps: int, warming_up: bool = False, wanted: slice = slice(None)) -> State:
        """Each latent's value after each further sweep, with the axes (chains, sweeps, ...)."""
        self._draws.warm_up(warming_up)
        drawn = zip(self._latents, self._run(sweeps), strict=True)
        block = {z.label: np.moveaxis(draws, 1 + len(z.indices), 0) for z, draws in drawn}
        draw_afterwards(self._target, self._last, block, wanted, self._rng)
        return block

    @np.errstate(all="ignore")
    def _run(self, count: int) -> list[Array]:
        """Each latent's draws in `count` sweeps, along a first axis."""
        sweep, draws, values = self._sweep, self._draws, self._values
        trail: list[tuple[Value, ...]] = []
        try:
            for _ in range(count):
                draws.strict, self._done = not self._done % _SWEEPS, self._done + 1
                values = sweep(draws, *values)
                trail.append(values)
        except (ArithmeticError, ValueError):
            self._explain(trail)
        columns = zip(self._latents, zip(*trail, strict=True), strict=True)
        block = [np.array([*map(z.plain, drawn)] if z.event else drawn) for z, drawn in columns]
        if not all(z.holds(drawn).all() for z, drawn in zip(self._latents, block, strict=True)):
            self._explain(trail)
        self._values = values
        return block

    def _explain(self, trail: list[tuple[Value, ...]]) -> NoReturn:
        state = self._as_state(self._values)
        for later in map(self._as_state, trail):
            if not all(z.holds(later[z.label]).all() for z in self._latents):
                break
            state = later
        explain_failure(self._target, state, self._rng)

    def _as_state(self, values: tuple[Value, ...]) -> State:
        return {z.label: z.from_formulas(x) for z, x in zip(self._latents, values, strict=True)}


def draw_afterwards(
    target: GibbsTarget,
    latents: list[Latent],
    block: State,
    wanted: slice,
    rng: np.random.Generator,
) -> None:
    """Fill in the `wanted` draws of latents that no other draw needs, whatever they are now.

    That takes one NumPy sweep, with the others held, in which each draw stands for a chain.
    """
    chains, sweeps = next(iter(block.values()))[:, wanted].shape[:2]
    if not (latents and sweeps):
        return
    held = {z.label: True for z in target.latents if z not in latents}
    state = {
        z.label: block[z.label][:, wanted].reshape(z.shape(chains * sweeps)).astype(float)
        if z.label in held
        else np.broadcast_to(z.domain.example(target.given.sizes), z.shape(chains * sweeps))
        for z in target.latents
    }
    draws = target.checked_sweep(state, rng, held, strict=True)
    for z in latents:
        if draws[z.label].failed.any():
            explain_failure(target, state, rng)
        room = block[z.label][:, wanted]
        room[...] = draws[z.label].values.reshape(room.shape)


def explain_failure(target: GibbsTarget, state: State, rng: np.random.Generator) -> NoReturn:
    """Sweep again from the last valid state, checking each draw, to say what goes wrong."""
    for _ in range(_SWEEPS):
        draws = target.checked_sweep(state, rng, strict=True)
        for label, draw in draws.items():
            if draw.failed.any():
                raise ValueError(
                    f"the full conditional of {label} became {draw.conditional!r}, which "
                    f"gives no valid draw. {_CAUSES}"
                ) from None
        state = {label: draw.values for label, draw in draws.items()}
    raise ValueError(f"a draw was not finite, or was out of range. {_CAUSES}") from None
