"""One latent's part of a Gibbs sweep, in all the chains at once."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from . import linear
from .distribution import Shape, Univariate
from .domains import Values
from .formulas import Formula, Named
from .rows import Rows
from .special import Value
from .stacks import Array
from .transforms import Transformed

_BLOCK = 2**13  # standard variates drawn at a time


class Latent(NamedTuple):
    name: str  # in the formulas
    label: str  # in the model
    domain: Values
    batch: Shape  # (chains,), or (rows, chains)
    event: Shape
    fixed_shape: bool  # whether its conditional's first parameter is the same in every sweep


class Step:
    """Draws one latent from its full conditional, reading and writing the chains' `values`."""

    def __init__(
        self,
        latent: Latent,
        formulas: dict[str, Formula],
        rows: dict[str, int],
        values: Named,
        rng: np.random.Generator,
    ) -> None:
        self.latent, self._values, self._rng = latent, values, rng
        self._conditional = formulas[f"_conditional_{latent.name}"]
        self._gathers = [
            (gather, _ChainRows(length, latent.batch[-1], values))
            for index, length in rows.items()
            if (gather := formulas.get(f"_gather_{index}_for_{latent.name}"))
        ]
        self.draw: Callable[[Any], Value] = self._first_draw

    def conditional(self) -> Any:
        """The latent's distribution, given the others' present values."""
        values, formula = self._values, self._conditional
        for gather, rows in self._gathers:
            gather.function(rows, *gather.arguments(values))
        return formula.function(*formula.arguments(values))

    def _first_draw(self, law: Any) -> Value:
        """Choose the quickest way to draw, which holds for all later sweeps."""
        self.draw = self._any_draw
        if self.latent.domain.structure == "definite":
            self.draw = self._factored_draw
        elif isinstance(law, Transformed) and (self.latent.fixed_shape or not law._shapes()):
            self._standard = self._standard_variates(law)
            self._plain = type(law)._arrays is Univariate._arrays
            self.draw = self._scaled_draw
        return self.draw(law)

    def _any_draw(self, law: Any) -> Value:
        draws = law._draw(self._rng, self.latent.batch)
        return self.latent.domain.wrap(np.asarray(draws, float))

    def _factored_draw(self, law: Any) -> linear.Definite:
        return law._draw_value(self._rng, self.latent.batch)

    def _scaled_draw(self, law: Any) -> Value:
        if self._plain:  # converting the parameters would cost more than the draw
            law._arrays = law._args
        return law._from_standard(next(self._standard))

    def _standard_variates(self, law: Transformed) -> Iterator[Array]:
        """Many sweeps' variates come from one call, which costs little more than one sweep's."""
        batch = self.latent.batch
        size = (1 + _BLOCK // (1 + math.prod(batch)), *batch)
        while True:
            yield from law._standard.draw(self._rng, *law._shapes(), size=size)


class _ChainRows(Rows):
    """Sums that go straight into the chains' values."""

    def __init__(self, length: int, chains: int, values: Named) -> None:
        super().__init__(length, depth=1)
        self.values, self._shape, self._add = values, (length, chains), np.ones(length).dot

    def sum(self, name: str, value: Value) -> None:
        if type(value) is np.ndarray and value.shape == self._shape:
            self.values[name] = self._add(value)
        else:
            super().sum(name, value)

    def _total(self, value: Value, rank: int = 0) -> Value:
        if type(value) is np.ndarray and value.shape == self._shape:
            return self._add(value)
        return super()._total(value, rank)
