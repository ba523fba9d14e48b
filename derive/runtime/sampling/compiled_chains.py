"""Chains that each run a sampler's compiled loops, on as many threads as there are cores.

Each chain has a generator of its own, so its draws don't depend on how the work is shared out.
"""

import inspect
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np

from ..compiled import joint
from ..compiled.jit import by_address, compiled, entry_point
from ..core.calling import Formula, Namespace
from ..linalg.batched import Array
from ..linalg.threads import cores
from ..special.functions import Value
from .chains import Chains, draw_afterwards, explain_failure
from .gibbs_target import GibbsTarget
from .latents import Latent
from .loops import Axes, Layout
from .target import State, chains_in

_NUMBERS = 2**19  # that a chain reads or stores in a block of sweeps
_SECONDS = 0.05  # in one compiled call, which Ctrl-C can't interrupt


class CompiledChains:
    """The `Runner` that sweeps with numba."""

    def __init__(self, target: GibbsTarget, start: State, rng: np.random.Generator) -> None:
        assert target.manifest.loops
        self._target, self._loops, self._rng = target, target.manifest.loops, rng
        self._state, count = start, chains_in(start)
        self.longest = 1 + _NUMBERS // (1 + target.sweep_size * max(count // 4, 1))
        # No draw reads an optional latent, so it keeps its start in the state.
        self._optional = [z for z in target.latents if z.name in self._loops.optional]
        self._needed = [z for z in target.latents if z.name not in self._loops.optional]
        self._held = np.zeros(len(self._loops.holdable), bool)
        self._arrays: list[Array] = []
        self._in_numpy: Chains | None = None
        # The NumPy sweep holds what its set-up has computed, under the names that the loops use.
        known = target.known | dict(inspect.getclosurevars(target.generated_sweep).nonlocals)
        workspaces = self._workspaces(known, count)
        moves = self._compile_moves(workspaces)
        self._chains = list(self._new_chains(known, workspaces, moves))
        self._function = self._compile_loops() if all(moves) else None

    @staticmethod
    def batches(target: GibbsTarget, chains: int) -> Iterator[slice]:
        yield slice(0, chains)

    def advance(self, sweeps: int, warming_up: bool = False, wanted: slice = slice(None)) -> State:
        """Each latent's value after each further sweep, with the axes (chains, sweeps, ...)."""
        if not self._function:
            self._in_numpy = self._in_numpy or Chains(self._target, self._state, self._rng)
            return self._in_numpy.advance(sweeps, warming_up)
        target, room, needed = self._target, self._room(sweeps), self._needed
        try:
            made = self._run(self._function, room + self._flags(sweeps, wanted), warming_up)
        except FloatingPointError:  # a sum needs more digits, which only NumPy's sweep has
            self._function = None
            return self.advance(sweeps, warming_up)
        block = {z.label: as_users_hold(z, x) for z, x in zip(target.latents, room, strict=True)}
        is_valid = min(made) == sweeps and all(_holds(z, block[z.label]) for z in needed)
        if is_valid and self._loops.afterwards:
            draw_afterwards(target, self._optional, block, wanted, self._rng)
        if not (is_valid and all(_holds(z, block[z.label][:, wanted]) for z in self._optional)):
            explain_failure(target, self._last_valid(block, made), self._rng)
        self._state = self._state | {z.label: block[z.label][:, -1].astype(float) for z in needed}
        if not (self._loops.checks_all or self._loops.on_numpy):
            target.checked_sweep(self._state, np.random.default_rng(0), strict=True)
        return block

    def move_to(self, state: State) -> None:
        """Put the chains at other values, which must be valid. They keep their tuning."""
        self._state, self._in_numpy, values = state, None, self._values_at(state)
        for k, chain in enumerate(self._chains):
            chain.values = [each[k] for each in values]

    def _workspaces(self, known: Namespace, count: int) -> list[list[joint.Workspace]]:
        """Each joint draw's, by chain. It takes one NumPy sweep to lay them out."""
        joint_draws = [known[name] for name in self._loops.workspaces]
        if not all(each.is_laid_out for each in joint_draws):
            self._target.checked_sweep(self._state, np.random.default_rng(0), strict=True)
        return [each.workspaces(count) for each in joint_draws]

    def _compile_moves(self, workspaces: list[list[joint.Workspace]]) -> list[Any]:
        """The functions that the loops are given, or None for one that can't be compiled."""
        # The joint draw is slow to compile, and apart from the loops it serves every model.
        moves = [by_address(compiled(joint.draw, (self._rng, x[0]))) for x in workspaces[:1]]
        for move, layouts in self._loops.moves.items():
            examples = (layout.example() for layout in layouts)
            moves.append(compiled(move, (self._rng, np.zeros(0), *examples)))
        return moves

    def _new_chains(
        self, known: Namespace, workspaces: list[list[joint.Workspace]], moves: list[Any]
    ) -> Iterator["_Chain"]:
        loops, values = self._loops, self._values_at(self._state)
        inputs = [self._by_chain(known[name], layout) for name, layout in loops.inputs.items()]
        carried = [place for place, z in enumerate(self._target.latents) if z in self._needed]
        held = [self._held] if loops.holdable else []
        seeds = np.random.SeedSequence(self._rng.integers(2**63, size=4).tolist())
        for k, seed in enumerate(seeds.spawn(chains_in(self._state))):
            tuned = [np.zeros(self._lengths(axes)) for axes in loops.tuned.values()]
            yield _Chain(
                rng=np.random.Generator(np.random.SFC64(seed)),
                inputs=[each[k if len(each) > 1 else 0] for each in inputs],
                values=[each[k] for each in values],
                extras=[*held, *tuned, *(each[k] for each in workspaces), *moves],
                carried=carried,
            )

    def _compile_loops(self) -> Callable[..., int] | None:
        no_draws = [each[0] for each in self._room(0) + self._flags(0, slice(0))]
        arguments = self._chains[0].arguments(no_draws, warming_up=False)
        return entry_point(compiled(Formula(self._loops.function).function, arguments))

    def _run(self, function: Callable[..., int], room: list[Array], warming_up: bool) -> list[int]:
        """Fill the room for the draws, and say how many sweeps each chain made."""
        count, stop = len(self._chains), Event()

        def run(k: int) -> int:
            return self._chains[k].run(function, [x[k] for x in room], warming_up, stop)

        if (threads := min(count, cores())) == 1:
            return list(map(run, range(count)))
        with ThreadPoolExecutor(threads) as pool:
            try:
                return list(pool.map(run, range(count)))
            finally:
                stop.set()

    def _flags(self, sweeps: int, wanted: slice) -> list[Array]:
        """For loops that draw some latents only `when_wanted`, the array that says when."""
        if not self._loops.when_wanted:
            return []
        flags = np.zeros((len(self._chains), sweeps))
        flags[:, wanted] = 1
        return [flags]

    def _room(self, sweeps: int) -> list[Array]:
        """Arrays for a block's draws. They are used again, since fresh memory is slow."""
        if not self._arrays or self._arrays[0].shape[1] != sweeps:
            shape = len(self._chains), sweeps
            self._arrays = [np.empty(shape + x.shape, x.dtype) for x in self._chains[0].values]
        return self._arrays

    @np.errstate(all="ignore")
    def _last_valid(self, block: State, made: list[int]) -> State:
        """Each chain's state before its first failure."""
        state = {name: np.array(values, float) for name, values in self._state.items()}
        for chain, end in enumerate(made):
            for z in self._needed:
                valid = z.holds(block[z.label][chain, :end])
                end = int(np.cumprod(valid.all(tuple(range(1, valid.ndim)))).sum())
            for z in self._needed if end else ():
                state[z.label][chain] = block[z.label][chain, end - 1]
        return state

    def _values_at(self, state: State) -> list[Array]:
        """Each latent's values as the loops take them, by chain."""
        latents, layouts = self._target.latents, self._loops.latents
        return [self._by_chain(z.to_formulas(state[z.label]), layouts[z.name]) for z in latents]

    def _by_chain(self, value: Value, layout: Layout) -> Array:
        return layout.by_chain(value, self._target.given.sizes)

    def _lengths(self, axes: Axes) -> tuple[int, ...]:
        return tuple(self._target.given.sizes[x] if isinstance(x, str) else x for x in axes)


@dataclass
class _Chain:
    """One chain's arguments for the loops, as they are now. `Loops` gives their order.

    Attributes:
        values: the latents'.
        extras: the arguments that follow the arrays for the draws.
        carried: the places of the values that the next sweep reads.
        stride: how many sweeps the next call makes.
    """

    rng: np.random.Generator
    inputs: list[Any]
    values: list[Any]
    extras: list[Any]
    carried: list[int]
    stride: int = 1

    def arguments(self, room: list[Array], warming_up: bool) -> tuple[Any, ...]:
        given = *self.inputs, *self.values, *room, *self.extras
        return self.rng, len(room[0]), bool(warming_up), *given

    @np.errstate(all="ignore")  # for loops that run as plain Python
    def run(
        self, function: Callable[..., int], room: list[Array], warming_up: bool, stop: Event
    ) -> int:
        """Fill the room in calls that are short enough to stop between. Returns the sweeps made."""
        done = 0
        while done < len(room[0]) and not stop.is_set():
            part, began = [x[done : done + self.stride] for x in room], time.perf_counter()
            made = function(*self.arguments(part, warming_up))
            done += made
            if made < len(part[0]):
                break
            for place in self.carried:
                self.values[place] = part[place][-1].copy()
            self.stride = 1 + int(made * _SECONDS / max(time.perf_counter() - began, 1e-6))
        return done


@np.errstate(all="ignore")
def as_users_hold(latent: Latent, draws: Array) -> Array:
    """The loops hold a definite matrix by its root."""
    return draws.mT @ draws if latent.domain.structure == "definite" else draws


def _holds(latent: Latent, draws: Array) -> bool:
    return not draws.size or bool(latent.holds(np.array([draws.min(), draws.max()])).all())
