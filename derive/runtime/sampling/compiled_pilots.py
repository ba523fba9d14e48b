"""The search for starts with a sampler's compiled loops.

The loops carry on from a draw that is not valid, where NumPy's sweep keeps the old value. So a
pilot that fails in them makes those sweeps again on NumPy, and no region is lost to the search.
"""

import contextlib
from collections.abc import Iterator
from threading import Event

import numpy as np

from ..linalg.batched import Array
from .compiled_chains import CompiledChains, as_users_hold
from .gibbs_target import GibbsTarget
from .target import Held, State, Swept, chains_in, held_in, select

_NUMBERS = 2**19  # in all the pilots' draws in a block of sweeps


class CompiledTarget(GibbsTarget):
    """The same target, whose `trail` is made by its loops. All its chains must share their data."""

    def __init__(self, target: GibbsTarget) -> None:
        assert target.manifest.loops
        vars(self).update(vars(target))
        self._holdable = [*map(target.manifest.spell, target.manifest.loops.holdable)]
        self._pilot: _Pilot | None = None

    def trail(
        self, state: State, rng: np.random.Generator, held: Held, sweeps: int
    ) -> Iterator[Swept]:
        longest = 1 + _NUMBERS // (1 + chains_in(state) * self.state_size)
        for done in range(0, sweeps, longest):
            for end in self._block(state, rng, held, min(longest, sweeps - done)):
                yield end
            state = end.state

    def _block(
        self, state: State, rng: np.random.Generator, held: Held, sweeps: int
    ) -> Iterator[Swept]:
        count = chains_in(state)
        block, again = self._in_loops(state, rng, held, sweeps)
        if again.all():
            yield from super().trail(state, rng, held, sweeps)
            return
        failed = np.zeros((sweeps, count), bool)
        if again.any():
            trail = super().trail(select(state, again), rng, held_in(held, again), sweeps)
            for sweep, end in enumerate(trail):
                failed[sweep, again] = end.failed
                for name, values in end.state.items():
                    block[name][again, sweep] = values
        for sweep in range(sweeps):
            ends = {name: block[name][:, sweep] for name in state}
            yield Swept(ends, failed[sweep], np.zeros(count))

    def _in_loops(
        self, state: State, rng: np.random.Generator, held: Held, sweeps: int
    ) -> tuple[State, Array]:
        """Each pilot's draws, with the axes (pilots, sweeps, ...), and whether they are no use."""
        flags = np.zeros((chains_in(state), len(self._holdable)), bool)
        if held.keys() <= set(self._holdable):
            for name, pilots in held.items():
                flags[:, self._holdable.index(name)] = pilots
            with contextlib.suppress(ArithmeticError, ValueError):  # from a start that is not valid
                self._pilot = self._pilot or _Pilot(self, select(state, slice(1)), rng)
                return self._pilot.run_each(state, flags, sweeps)
        return {}, np.ones(len(flags), bool)


class _Pilot(CompiledChains):
    """One compiled chain, which is taken to each pilot in turn."""

    def run_each(self, state: State, held: Array, sweeps: int) -> tuple[State, Array]:
        """`held` has a row for each pilot. Also says which of them failed."""
        [chain], starts, failed = self._chains, self._values_at(state), np.ones(len(held), bool)
        if not self._function:
            return {}, failed
        room = [np.zeros((len(x), sweeps, *x.shape[1:]), x.dtype) for x in starts]
        never = Event()
        for k, own in enumerate(held):
            chain.values, self._held[:] = [x[k] for x in starts], own
            with contextlib.suppress(FloatingPointError):
                failed[k] = chain.run(self._function, [x[k] for x in room], False, never) < sweeps
        block = {}
        for z, draws in zip(self._target.latents, room, strict=True):
            block[z.label] = as_users_hold(z, draws).astype(float, copy=False)
            failed |= ~z.holds(block[z.label]).all(tuple(range(1, draws.ndim)))
        return block, failed
