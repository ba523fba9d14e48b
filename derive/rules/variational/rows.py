"""A statement's rows, with an axis for the values of each label that they use.

y[i] ~ Normal(mu[z[i]], 1) becomes a row for each i and k, in which the mean is mu[k], and whose
weight is the probability r[i, k] that z[i] is k. After that no row holds a label.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...records.expressions import Indicator, Part
from ...records.mean_field import ModelWithQuantities
from ...records.model import Draw, Improper, Variable
from ...records.plates import Plate, Plates, letters_of
from ...records.references import Indexed, Indexing, Indices, base_of, bases_in, uses_within
from ..indexed.views import may_meet, rewritten, view_of
from ..obstacle import Obstacle
from ..statistics.likelihood import row_term
from ..workspace import Workspace
from .blocks import Block, is_categorical
from .diagonals import at_component, diagonal_terms
from .edges import is_finite, log_mass_at_edge

_MOST_CASES = 8  # values of a label that are written out one by one, where it is a number


class Choice(NamedTuple):
    """That one element of a label has a value, which is a letter or a number."""

    probabilities: Expr
    element: Indices
    value: Expr

    def is_same_element(self, other: Choice) -> Expr:
        """1 in the rows where both are of one element, as in a self-loop, and 0 elsewhere."""
        if self.probabilities != other.probabilities or not may_meet((self.element, other.element)):
            return sp.S.Zero
        pairs = zip(self.element, other.element, strict=True)
        return sp.Mul(*(_equal(one, two) for one, two in pairs))


@dataclass(frozen=True, eq=False)
class Row:
    """One row of a statement, at some values of the labels that it uses.

    Attributes:
        draw: the statement as the model has it.
        plates: the statement's, and then those of the choices' letters.
    """

    draw: Draw
    plates: Plates
    choices: tuple[Choice, ...]
    log_density: Expr

    def weight(self, indexing: Indexing, given: int | None = None) -> Expr:
        """The probability of the choices, or of all but the one at place `given`.

        A choice of an element that an earlier one has chosen must agree with it. Such a row belongs
        to the earlier choice, and has the weight 0 for the later one.
        """
        weight = sp.S.One
        for place, choice in enumerate(self.choices):
            is_new, agrees = sp.S.One, sp.S.Zero
            for earlier in self.choices[:place]:
                same = choice.is_same_element(earlier)
                agrees += is_new * same * _equal(choice.value, earlier.value)
                is_new *= 1 - same
            chance = indexing.at(choice.probabilities, (*choice.element, choice.value))
            weight *= is_new if place == given else is_new * chance + agrees
        return weight


class Seen(NamedTuple):
    """Some expressions of a row as one element sees them. `key` is as in a `View`."""

    expressions: tuple[Expr, ...]
    plates: Plates
    key: Indices | None
    window: Expr


def seen_by(
    element: Indices, latent: Variable, row: Row, expressions: list[Expr], space: Workspace
) -> Seen:
    """The expressions in the letters of the latent, one of whose elements the row uses."""
    source = Improper(sp.Tuple(*expressions))
    statement = replace(row.draw, source=source, part=(sp.S.One, row.plates))
    view = view_of(statement, latent, element, space)
    return Seen(view.draw.expressions[0].args, view.draw.plates, view.key, view.window)


class Labels:
    """Names the probabilities of each label, and the letters that run over labels' values."""

    def __init__(self, blocks: tuple[Block, ...], space: Workspace) -> None:
        model = space.model
        assert isinstance(model, ModelWithQuantities)
        self._space, self._blocks = space, blocks
        self._plates = [plate for v in model.variables.values() for plate in v.plates]
        self.probabilities: dict[Expr, Variable] = {}
        labels = [block for block in blocks if block.size is not None]
        for block in labels:
            [latent] = block.latents
            wishes = ["r"] * (len(labels) == 1) + [f"r_{latent.name}"]
            symbol = space.names.symbol(space.names.fresh(*wishes), sp.S.One, (0.0, 1.0))
            plates = (*block.plates, self._over(block.size, block.plates))
            self.probabilities[latent.symbol] = replace(latent, symbol=symbol, plates=plates)
            model.quantities[symbol] = Indexed(plates)

    def rows(self, draw: Draw) -> Iterator[Row]:
        """A statement's rows. There are several kinds only if a label is used as a number."""
        return self._expanded(draw, draw, ())

    def _expanded(self, original: Draw, draw: Draw, choices: tuple[Choice, ...]) -> Iterator[Row]:
        indexing = self._space.model.indexing
        uses = uses_within([*draw.expressions, draw.symbol])
        label = next((use for use in uses if self._is_innermost_label(use)), None)
        if label is None:
            yield from self._of_case(original, draw, choices)
            return
        probabilities = self.probabilities[base_of(label)]
        size, plates = probabilities.plates[-1].size, draw.plates
        is_number = any(expr.has(label) for expr in draw.expressions) or (
            draw.symbol == label and not is_categorical(draw)
        )
        if is_number and size.is_Integer and size <= _MOST_CASES:
            values = list(map(sp.Integer, range(size)))
        else:
            plates = (*plates, self._over(size, plates))
            values = [plates[-1].letter]
        for value in values:
            case = rewritten(draw, partial(indexing.substituted, values={label: value}), plates)
            choice = Choice(probabilities.symbol, indexing.reference(label).indices, value)
            yield from self._expanded(original, case, (*choices, choice))

    def _of_case(self, original: Draw, draw: Draw, choices: tuple[Choice, ...]) -> Iterator[Row]:
        """The rows of a statement that holds no label any more."""
        space, indexing = self._space, self._space.model.indexing
        log_density = row_term(draw, space)[0]
        if not is_finite(log_density):
            log_density = log_mass_at_edge(draw, space)
        if log_density is None:
            labels = [z for z in self.probabilities if z in original.uses]
            cause = f"at one of its values {original.variable.name} has no density"
            raise Obstacle(labels, None, cause)
        whole, each = diagonal_terms(log_density, space.latents, space.known)
        for block in self._blocks:
            if any(len(use) < len(block.plates) for use in block.mentions([whole], indexing)):
                cause = "its elements are used together, as a vector"
                raise Obstacle([latent.symbol for latent in block.latents], None, cause)
        yield Row(original, draw.plates, choices, whole)
        if each != 0:
            plate = self._over(next(iter(each.atoms(Part))).args[0].rows, draw.plates)
            each = at_component(each, plate.letter, indexing)
            yield Row(original, (*draw.plates, plate), choices, each)

    def _is_innermost_label(self, use: Expr) -> bool:
        indices = self._space.model.indexing.reference(use).indices
        labels = self.probabilities.keys()
        return base_of(use) in labels and labels.isdisjoint(bases_in(indices))

    def _over(self, size: Expr, others: Plates) -> Plate:
        """A plate of this size whose letter is none of the others'. The model's own come first."""
        for plate in self._plates:
            if plate.size == size and plate.letter not in letters_of(others):
                return Plate(plate.letter, size)
        self._plates.append(Plate(sp.Symbol(self._space.names.fresh(*"klmjuv")), size))
        return self._plates[-1]


def _equal(one: Expr, other: Expr) -> Expr:
    gap = one - other
    return sp.Integer(int(gap == 0)) if gap.is_Number else Indicator(sp.Eq(one, other))
