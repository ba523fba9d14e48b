"""The `draw` of a generated sweep: what turns a full conditional into the latent's next value.

A sweep says `lam = draw["lam"](Gamma(...))`. Running chains use `unchecked_draws`, and check
them later in bulk. Pilot chains, and the search for the cause of a failure, use `CheckedDraw`.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..compiled.variates import TINY
from ..core.calling import require
from ..distributions.base import Shape
from ..distributions.standardised import Standardised
from ..families.gamma import GAMMA
from ..linalg.batched import Array
from ..special.functions import Value
from .latents import Latent
from .transitions import Transition, Tuning

Draw = Callable[[Any], Value]

_STOCK = 2**13  # standard variates of one latent that are drawn at once
_IMPROPER = " is improper: it needs {rule}. Give it more data, or a proper prior"


class Draws(dict[str, Draw]):
    """Each latent's draw, by its name in the formulas.

    Attributes:
        rng: for a move that draws several latents at once.
        compiled: whether numba is to compile the moves that are functions of loops.
        strict: whether this sweep is to check that its conditionals are proper, which may be slow.

    Only running chains set these:
        latents, tunings: by name.
        held: the latents that are to keep their values.
        stops_early: whether to leave out the latents that the manifest says are `drawn_last`.
    """

    def __init__(self, rng: np.random.Generator, compiled: bool, strict: bool = False) -> None:
        self.rng, self.compiled, self.strict = rng, compiled, strict
        self.latents: dict[str, Latent] = {}
        self.tunings: dict[str, Tuning] = {}
        self.held: frozenset[str] = frozenset()
        self.stops_early = False

    def warm_up(self, on: bool) -> None:
        """Let the moves adapt, or stop them."""
        for tuning in self.tunings.values():
            tuning.adapting = on


def require_proper(latent: str, conditions: Mapping[str, Value]) -> None:
    """Raise unless each condition holds, in every chain, for a full conditional to be proper."""
    require(conditions, f"the full conditional of {latent}" + _IMPROPER)


def draw_from(
    conditional: Any,
    latent: Latent,
    chains: int,
    rng: np.random.Generator,
    tuning: Tuning | None = None,
) -> Value:
    """One draw of each of a latent's elements in each chain, as the formulas take it."""
    if isinstance(conditional, Transition):
        return conditional.draw(latent, chains, rng, tuning or Tuning())
    batch = latent.batch(chains)
    if latent.domain.structure == "definite":
        return conditional._draw_value(rng, batch)
    if isinstance(conditional, Standardised):
        return conditional._from_standard(_standard_variates(conditional, rng, batch))
    drawn = np.asarray(conditional._draw(rng, batch), float)
    if conditional._draws_shares:
        drawn = np.clip(drawn, TINY, math.nextafter(1, 0))
    return latent.domain.wrap(drawn)


def unchecked_draws(
    latents: list[Latent], chains: int, rng: np.random.Generator, compiled: bool
) -> Draws:
    draws = Draws(rng, compiled)
    for latent in latents:
        draws.latents[latent.name] = latent
        tuning = draws.tunings[latent.name] = Tuning()
        draws[latent.name] = _running_draw(latent, chains, rng, tuning)
    return draws


def _running_draw(latent: Latent, chains: int, rng: np.random.Generator, tuning: Tuning) -> Draw:
    """`draw_from`, but a few numbers take their standard variates from a stock.

    A call of NumPy's generator costs as much as hundreds of variates, and most conditionals have
    the same shapes in every sweep. The stock is dropped when they change.
    """
    batch = latent.batch(chains)
    most = _STOCK // (1 + math.prod(batch))
    stock: list[Array] = []
    stocked_for: object = None
    count = 0

    def draw(conditional: Any) -> Value:
        nonlocal stock, stocked_for, count
        if most < 2 or not isinstance(conditional, Standardised):
            return draw_from(conditional, latent, chains, rng, tuning)
        shapes = [np.asarray(shape).tobytes() for shape in conditional._shapes()]
        if shapes != stocked_for:
            stock, stocked_for, count = [], shapes, 0
        if not stock:
            count = min(2 * count + 1, most)
            stock = list(_standard_variates(conditional, rng, (count, *batch)))
        return conditional._from_standard(stock.pop())

    return draw


def _standard_variates(conditional: Standardised, rng: np.random.Generator, size: Shape) -> Array:
    standard, shapes = conditional._standard, conditional._shapes()
    variates = standard.draw(rng, *shapes, size=size)
    if standard.draw is GAMMA.draw and not variates.min(initial=1) > TINY:
        return np.where(shapes[0] > 0, np.maximum(variates, TINY), np.nan)
    return variates


class CheckedDraw:
    """One latent's draws in one sweep. A chain whose draw is not valid keeps its old value.

    Attributes:
        values: the latent's values in each chain, as users hold them.
        failed: whether each chain's draw was not valid.
        conditional: the distribution that was drawn from.
        log_transition: each chain's log density of its draw, if it is `scored`.
    """

    def __init__(
        self,
        latent: Latent,
        values: Array,
        rng: np.random.Generator,
        held: Array | bool = False,
        scored: bool = False,
        brief: bool = False,
    ) -> None:
        """The chains that are `held` keep their values. `Tuning` describes the other options."""
        self._latent, self._rng, self.held, self._scored = latent, rng, held, scored
        self._brief = brief
        self.values, self.conditional = values, None
        self.failed, self.log_transition = np.zeros(len(values), bool), np.zeros(len(values))

    def __call__(self, conditional: Any) -> Value:
        latent, chains, self.conditional = self._latent, len(self.values), conditional
        if self.held is True:
            return latent.to_formulas(self.values)
        tuning = Tuning(scored=self._scored, brief=self._brief)
        value = self.accept(draw_from(conditional, latent, chains, self._rng, tuning))
        if self._scored:
            terms = conditional._log_probability(latent.plain(value))
            self.log_transition += chain_totals(terms, latent.batch(chains))
        return value

    def accept(self, value: Value) -> Value:
        """Record a draw, and return it with the old values of chains that failed or are held."""
        latent = self._latent
        drawn = latent.from_formulas(value)
        invalid = ~latent.holds(drawn).all(tuple(range(1, drawn.ndim)))
        self.failed |= invalid
        if (kept := invalid | self.held).any():
            drawn = np.where(by_chain(np.asarray(kept), drawn), self.values, drawn)
            value = latent.to_formulas(drawn)
        self.values = drawn
        return value


def by_chain(values: Array, like: Array) -> Array:
    """One value for each chain, ready to broadcast against a user's array."""
    return np.reshape(values, (-1, *[1] * (like.ndim - 1)))


def chain_totals(terms: Value, batch: Shape) -> Array:
    """Each chain's sum over the indices, if there are any."""
    return np.broadcast_to(terms, batch).sum(tuple(range(len(batch) - 1)))
