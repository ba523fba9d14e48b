"""Chains whose compiled loops leave out some steps, which NumPy's sweep then makes.

Each step keeps the posterior, so they may come in any order.
"""

import numpy as np

from ..special.functions import Value
from .chains import Chains
from .compiled_chains import CompiledChains
from .draws import Draw, Draws
from .gibbs_target import GibbsTarget
from .target import State


class AlternatingChains(Chains):
    """The `Runner` that calls the loops for one sweep, and then NumPy with their latents held."""

    def __init__(self, target: GibbsTarget, start: State, rng: np.random.Generator) -> None:
        loops = target.manifest.loops
        assert loops
        super().__init__(target, start, rng)
        self._compiled, self._sweep = CompiledChains(target, start, rng), self._alternate
        self._draws.held = frozenset(self._draws.keys() - loops.on_numpy)

    def _alternate(self, draws: Draws, *values: Value) -> tuple[Value, ...]:
        state = self._as_state(values)
        if not all(z.holds(state[z.label]).all() for z in self._latents):
            raise ValueError("a draw is not valid, and loops check nothing")
        self._compiled.move_to(state)
        block = self._compiled.advance(1, any(each.adapting for each in draws.tunings.values()))
        moved = {z.name: z.to_formulas(block[z.label][:, 0].astype(float)) for z in self._latents}
        for name in draws.held:
            draws[name] = _always(moved[name])
        return self._target.generated_sweep(draws, *moved.values())


def _always(value: Value) -> Draw:
    return lambda _conditional: value
