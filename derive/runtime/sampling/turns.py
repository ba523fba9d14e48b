"""Moving a latent whose elements share rows: they are coloured, and each colour takes a turn.

Elements of one colour share no row, so they are independent given the rest and can move at once.
A turn reads only its own elements' rows, so a whole round costs what one pass over the rows does.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..data.grid import Groups
from ..linalg.batched import Array
from ..special.functions import Value
from .draws import draw_from
from .latents import Latent
from .transitions import Transition, Tuning


class Schedule:
    """The turns of a latent's elements, given the groupings of the rows that tie them together."""

    def __init__(self, *couplings: Groups, apart: str = "") -> None:
        """`apart` names the latent, if its move holds only where no row names an element twice."""
        self.shape = couplings[0].into
        self.colours = coloured(math.prod(self.shape), _neighbours(couplings, apart))
        members = _runs(np.argsort(self.colours, kind="stable"), np.bincount(self.colours))
        self.positions = np.empty_like(self.colours)  # of each element within its turn
        for each in members:
            self.positions[each] = np.arange(len(each))
        self.turns = [Turn(self, colour, each) for colour, each in enumerate(members)]
        self._parts: WeakKeyDictionary[Groups, list[Groups]] = WeakKeyDictionary()

    def part(self, groups: Groups, colour: int) -> Groups:
        """The rows that one turn's elements have, grouped by those elements."""
        if groups not in self._parts:
            self._parts[groups] = self._parted(groups)
        return self._parts[groups][colour]

    def _parted(self, groups: Groups) -> list[Groups]:
        length, rows = groups.length, np.arange(groups.length)[:, None]
        pairs = np.unique(
            np.concatenate([self.colours[c] * length + rows for c in groups.codes], 1)
        )
        colours, rows = np.divmod(pairs, max(length, 1))
        counts, parts = np.bincount(colours, minlength=len(self.turns)), []
        for turn, chosen in zip(self.turns, _runs(rows, counts), strict=True):
            # Where chains have different keys, a row may be this turn's in only some of them.
            size = len(turn.members)
            owners = np.full((len(chosen), 1), size)
            for codes in (each[chosen] for each in groups.codes):
                owners = np.where(self.colours[codes] == turn.colour, self.positions[codes], owners)
            parts.append(groups.subset(chosen, owners, size))
        return parts


class Turn:
    """Elements that move together. `indices` holds their letters' values."""

    def __init__(self, schedule: Schedule, colour: int, members: Array) -> None:
        self._schedule, self.colour, self.members = schedule, colour, members
        self._where = np.unravel_index(members, schedule.shape)
        self.indices = tuple(index[:, None] for index in self._where)

    def rows(self, groups: Groups) -> Groups:
        return self._schedule.part(groups, self.colour)

    def put(self, whole: Value, values: Value) -> None:
        """Write these elements' values into the latent's own array."""
        array: Any = getattr(whole, "array", whole)
        array[self._where] = getattr(values, "array", values)


class InTurn(Transition):
    """One round of turns. `conditional(turn, values)` gives a turn's distribution or move."""

    def __init__(
        self, schedule: Schedule, conditional: Callable[[Turn, Value], Any], present: Value
    ) -> None:
        self._schedule, self._conditional, self._present = schedule, conditional, present
        self._made: list[tuple[Turn, Any, Array]] = []

    def __repr__(self) -> str:
        failed = (each for _, each, drawn in self._made if not np.isfinite(drawn).all())
        return repr(next(failed, self._made[-1][1]))

    def draw(self, latent: Latent, chains: int, rng: np.random.Generator, tuning: Tuning) -> Value:
        values = latent.domain.wrap(np.array(latent.plain(self._present), float))
        self._scores = np.zeros(latent.batch(chains)) if tuning.scored else np.zeros(())
        for turn in self._schedule.turns:
            conditional, part = self._conditional(turn, values), (len(turn.members),)
            own = replace(tuning, place=(turn.colour, part))
            drawn = draw_from(conditional, latent._replace(indices=part), chains, rng, own)
            if tuning.scored:  # now, while the other elements are as this turn saw them
                turn.put(self._scores, conditional._log_probability(latent.plain(drawn)))
            self._made.append((turn, conditional, latent.plain(drawn)))
            turn.put(values, drawn)
        return values

    def _log_probability(self, drawn: Array) -> Value:
        return self._scores


def _runs(values: Array, lengths: Array) -> list[Array]:
    return np.split(values, np.cumsum(lengths)[:-1]) if len(lengths) else []


def _neighbours(couplings: tuple[Groups, ...], apart: str) -> Array:
    """Each pair of elements that share a row, as (later, earlier), in order."""
    size, pairs = math.prod(couplings[0].into), [np.zeros(0, np.intp)]
    for groups in couplings:
        for one, other in combinations(groups.codes, 2):
            later, earlier = np.maximum(one, other), np.minimum(one, other)
            if apart and (loops := (later == earlier).any(1)).any():
                raise ValueError(
                    f"row {loops.argmax()} uses one element of {apart} twice, and its full "
                    "conditional was derived for two different ones: leave out such self-loops"
                )
            pairs.append(np.unique((later * size + earlier)[later != earlier]))
    return np.stack(np.divmod(np.unique(np.concatenate(pairs)), max(size, 1)))


def coloured(size: int, pairs: Array) -> Array:
    """Greedy colouring: each element takes the least colour that no earlier neighbour has.

    `pairs` has the later element of each two neighbours, in order, and then the earlier ones.
    """
    later, earlier = pairs
    starts, neighbours = np.searchsorted(later, np.arange(size + 1)).tolist(), earlier.tolist()
    colours: list[int] = []
    for first, last in pairwise(starts):
        taken, colour = {colours[each] for each in neighbours[first:last]}, 0
        while colour in taken:
            colour += 1
        colours.append(colour)
    return np.array(colours, np.intp)
