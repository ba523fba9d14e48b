"""Running chains and keeping their draws, whatever makes the sweeps.

The warm-up, thinning, abbreviations, progress and the limits on memory are all here. A back end
only supplies a `Runner`.
"""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from ..core.calling import Formula, check_keywords
from .formulas import Formulas
from .gibbs_target import GibbsTarget
from .latents import Latent
from .options import Keep, Progress
from .target import State, chains_in, select


class Runner(Protocol):
    """Chains at their present state.

    Attributes:
        longest: the most sweeps that a block should have.
    """

    longest: int

    def __init__(self, target: GibbsTarget, start: State, rng: np.random.Generator) -> None: ...

    @staticmethod
    def batches(target: GibbsTarget, chains: int) -> Iterator[slice]:
        """The chains that one runner is to take together."""

    def advance(self, sweeps: int, warming_up: bool, wanted: slice) -> State:
        """Every latent's value after each further sweep, with the axes (chains, sweeps, ...).

        Moves may adapt only while `warming_up`. The arrays need only last until the next call.
        The loops' `optional` latents need be drawn only in the `wanted` sweeps.
        Raises if a draw is not valid.
        """


class Block(NamedTuple):
    """Sweeps that are made in one call. Those that are `chosen` take `places` among the draws."""

    length: int
    warming_up: bool
    chosen: slice
    places: slice


class Schedule(NamedTuple):
    """After `warmup` sweeps, the last of each `thin` is kept until there are `draws`."""

    warmup: int
    draws: int
    thin: int

    @property
    def sweeps(self) -> int:
        return self.warmup + self.draws * self.thin

    def blocks(self, longest: int) -> Iterator[Block]:
        ends = [*range(0, self.warmup, longest), *range(self.warmup, self.sweeps, longest)]
        for done, later in pairwise([*ends, self.sweeps]):
            first, end = (max(n - self.warmup, 0) // self.thin for n in (done, later))
            offset = self.warmup + (first + 1) * self.thin - 1 - done
            chosen = slice(offset, None, self.thin)
            yield Block(later - done, done < self.warmup, chosen, slice(first, end))


def run_chains(
    kind: type[Runner],
    target: GibbsTarget,
    start: State,
    rng: np.random.Generator,
    schedule: Schedule,
    kept: State,
    progress: Progress,
) -> None:
    """Fill `kept`."""
    chains, done = chains_in(start), 0
    loops = target.manifest.loops
    optional = loops.optional if loops else target.manifest.drawn_last
    keeps_optional = not kept.keys() <= {z.label for z in target.latents if z.name not in optional}
    for batch in kind.batches(target, chains):
        runner, width = kind(target, select(start, batch), rng), batch.stop - batch.start
        for length, warming_up, chosen, places in schedule.blocks(runner.longest):
            wanted = chosen if keeps_optional and not warming_up else slice(0)
            block = runner.advance(length, warming_up, wanted)
            if places.stop > places.start:
                block = {name: values[:, chosen] for name, values in block.items()}
                for name, room in kept.items():
                    if name in block:
                        room[batch, places] = block[name]
                    else:
                        target.abbreviate(name, block, room[batch, places])
            before, done = done // chains, done + length * width
            if progress and done // chains > before:
                progress(done // chains, schedule.sweeps)


def chosen_quantities(formulas: Formulas, keep: Keep) -> list[Latent]:
    """The names to keep: by default the latents, and the abbreviations of them with no index."""
    manifest, latents = formulas.manifest, {z.label: z for z in formulas.latents}
    inputs = {label: Formula(each.function).names for label, each in manifest.abbreviations.items()}
    if keep is None:
        gapped = set(map(manifest.spell, manifest.missing))
        plain = (
            label
            for label, each in manifest.abbreviations.items()
            if not each.plates or label in gapped
        )
        keep = [*latents, *(label for label in plain if manifest.latents.keys() & inputs[label])]
    chosen = []
    for label in dict.fromkeys([keep] if isinstance(keep, str) else keep):
        if label in latents:
            chosen.append(latents[label])
        elif label in inputs:
            needed = [name for name in inputs[label] if name in manifest.optional_columns]
            check_keywords(f"keeping {label}", formulas.known, needed, formulas.known)
            chosen.append(formulas.described_abbreviation(label))
        else:
            raise ValueError(f"keep names {label}, but may name {', '.join([*latents, *inputs])}")
    if not chosen:
        raise ValueError("keep names nothing: leave it out to keep every latent")
    return chosen


def room_for(quantities: list[Latent], chains: int, draws: int) -> State:
    """Empty arrays for the draws, or a refusal that gives their size."""
    size = 8 * int(draws) * sum(math.prod(z.shape(int(chains))) for z in quantities)
    if size <= _physical_memory():
        with contextlib.suppress(MemoryError):
            return {
                z.label: np.empty(
                    (chains, draws, *z.indices, *z.event), int if z.domain.whole else float
                )
                for z in quantities
            }
    raise ValueError(
        f"the draws would take {size / 1e9:,.1f} GB, which does not fit in memory: "
        "ask for fewer draws or chains, or keep fewer names"
    )


def _physical_memory() -> float:
    """In bytes. Unix may promise more and kill the process later; Windows refuses at once."""
    if sys.platform == "win32":
        return sys.maxsize
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
