"""What the search for starts, and the test for an improper posterior, ask of a sampler."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..linalg.batched import Array
from ..linalg.batches import IN_CACHE
from .latents import Latent

State = dict[str, Array]  # each latent's values, with the axes (chains, its indices, its own)
Held = Mapping[str, Array | bool]  # for some latents, whether each chain keeps its present value

_ALONE = 2**13  # numbers in a chain, above which it runs by itself


class Swept(NamedTuple):
    """The end of a sweep of many chains."""

    state: State
    failed: Array  # whether each chain had a draw that was not valid, and so kept its old value
    log_transition: Array  # the log density of each chain's draws, if it was asked for


class Target(Protocol):
    """A posterior that can be swept and evaluated at any number of states at once."""

    unknowns: dict[str, Latent]  # each comes after the latents that its prior holds
    improper: list[str]  # the latents whose priors are only kernels
    recorded: set[str]  # the unknowns that are data, but for their gaps and censored rows
    rows: int  # of all the data
    sweep_size: int  # how many numbers one chain's sweep works on

    def parents(self, name: str) -> set[str]:
        """The latents that a latent's proper prior holds."""

    def rows_of(self, name: str) -> Array | None:
        """For each of a latent's elements, a row of the observed numbers that share its indices."""

    def with_data(self, state: State) -> State:
        """A state whose names with gaps have their data everywhere else."""

    def draw_prior(self, name: str, state: State, rng: np.random.Generator) -> Array:
        """A draw of a latent's proper prior in each chain. It may have underflowed."""

    def sweep(
        self, state: State, rng: np.random.Generator, held: Held, scored: bool = False
    ) -> Swept:
        """One Gibbs sweep. A chain that fails does not stop the others."""

    def trail(
        self, state: State, rng: np.random.Generator, held: Held, sweeps: int
    ) -> Iterator[Swept]:
        """The end of each of several sweeps, which are not scored."""

    def log_factors(self, state: State) -> dict[str, Array]:
        """The log joint density of each chain, as one term for each latent and observed name."""


def chains_in(state: State) -> int:
    return len(next(iter(state.values())))


def select(state: State, chains: Array | slice) -> State:
    return {name: values[chains] for name, values in state.items()}


def held_in(held: Held, chains: Array | slice) -> Held:
    return {name: x if isinstance(x, bool) else x[chains] for name, x in held.items()}


def joined(parts: Sequence[State]) -> State:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def batches(chains: int, size: int) -> Iterator[slice]:
    """The chains to work on together, if each takes `size` numbers.

    Side by side they share the cost of Python's calls. Once that is small, one at a time is
    quicker, since NumPy is slow along a short last axis, and needs less memory.
    """
    width = 1 if size > _ALONE else 4 * IN_CACHE // (1 + size)
    return (slice(first, min(first + width, chains)) for first in range(0, chains, width))
