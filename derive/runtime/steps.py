"""One latent's part of a Gibbs sweep, in all the chains at once."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import linear
from .distribution import Shape, Univariate
from .domains import Values
from .formulas import Formula, Named, require
from .rows import Rows
from .special import Value
from .stacks import Array
from .transforms import Transformed

_BLOCK = 2**13  # standard variates drawn at a time
_IMPROPER = " is improper: it needs {rule}. Give it more data, or a proper prior"


class Latent(NamedTuple):
    name: str  # in the formulas
    label: str  # in the model
    domain: Values
    batch: Shape  # (chains,), or (rows, chains)
    event: Shape
    fixed_shape: bool  # whether its conditional's first parameter is the same in every sweep

    def holds(self, draws: Array) -> Array:
        """Whether each number is finite and in range. A draw may round to an open end."""
        low, high = math.nextafter(self.domain.low, -1e308), math.nextafter(self.domain.high, 1e308)
        return (low <= draws) & (draws <= high)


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
        self._requirements = formulas.get(f"_requirements_{latent.name}")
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
        try:
            return formula.function(*formula.arguments(values))
        except (ArithmeticError, ValueError):  # Python's floats raise where NumPy's give inf
            return formula.evaluate(values)

    def refuse(self) -> NoReturn:
        """Say why the conditional, as it now stands, gives no valid draw."""
        law = self.conditional()
        self._require()
        raise ValueError(
            f"the full conditional of {self.latent.label} became {law!r}, which gives no valid "
            "draw. The posterior may be improper, or beyond the range of floats: use proper "
            "priors that are less vague, or rescale the data"
        ) from None

    def _require(self) -> None:
        if self._requirements:
            subject = f"the full conditional of {self.latent.label}"
            require(self._requirements.evaluate(self._values), subject + _IMPROPER)

    def _first_draw(self, law: Any) -> Value:
        """Check the conditional, and choose the quickest way to draw from it in every sweep."""
        self._require()
        self.draw = self._any_draw
        if self.latent.domain.structure == "definite":
            self.draw = self._factored_draw
        elif isinstance(law, Transformed) and (self.latent.fixed_shape or not law._shapes()):
            _check_shapes(law)
            self._standard = self._standard_variates(law)
            self._plain = type(law)._arrays is Univariate._arrays
            self.draw = self._scaled_draw
        return self.draw(law)

    def _any_draw(self, law: Any) -> Value:
        if isinstance(law, Transformed):
            _check_shapes(law)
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


def _check_shapes(law: Transformed) -> None:
    """NumPy draws 0 from a gamma of shape 0, and nothing after it would notice."""
    if not all((shape > 0).all() for shape in law._shapes()):
        raise ValueError("a shape is not positive")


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
