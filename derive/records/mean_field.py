"""A variational fit: the factors of the approximation, their updates, and the bound."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Literal

import sympy as sp
from sympy import Expr

from .distribution import Distribution
from .model import Draw, Model, Variable
from .moves import Coupling
from .plates import Plate, Plates, letters_of, summed_over
from .quantities import Reduction, Update
from .references import Indexed, Indexing
from .solution import Solution


@dataclass(frozen=True, kw_only=True)
class ModelWithQuantities(Model):
    """A model whose `indexing` also knows the quantities that a fit names.

    Attributes:
        quantities: their plates, by symbol. It grows as the rules name them.
    """

    quantities: dict[Expr, Indexed] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model) -> ModelWithQuantities:
        return cls(**{each.name: getattr(model, each.name) for each in fields(Model)})

    @cached_property
    def indexing(self) -> Indexing:
        return Indexing(ChainMap(self.quantities, dict(super().indexing.names)))

    @cached_property
    def is_flat(self) -> bool:
        """A label's probabilities have an index, even if the label has none."""
        latents = self.having("latent")
        return super().is_flat and not any(v.plates or v.domain.whole for v in latents)


@dataclass(frozen=True)
class Moment(Update):
    """A named expectation under one factor. Its value is in that factor's parameters.

    Attributes:
        feature: the function of one element of the latent that it is a moment of.
        kind: "variances" are the diagonal of a vector's covariance.
    """

    feature: Expr = field(kw_only=True)
    kind: Literal["mean", "covariance", "variances"] = field(kw_only=True)


@dataclass(frozen=True)
class Factor:
    """The approximation for some latents on the same plates, whose elements are independent.

    Attributes:
        reductions: the sums that its update reads. Another factor may read the same one.
        updates: its parameters, in the other factors' moments.
        chain: one element's distribution, each latent given those after it.
        marginals: of those latents that have one in closed form.
        entropy: of one element.
        couplings: if there are any, the elements that they tie together take turns.
    """

    latents: tuple[Variable, ...]
    plates: Plates
    reductions: tuple[Reduction, ...]
    updates: tuple[Update, ...]
    chain: Mapping[str, Distribution]
    couplings: tuple[Coupling, ...] = ()
    marginals: Mapping[str, Distribution] = field(default_factory=dict)
    moments: tuple[Moment, ...] = ()
    entropy: Expr = sp.S.Zero

    @property
    def name(self) -> str:
        return "_".join(latent.name for latent in self.latents)


@dataclass(frozen=True, kw_only=True)
class LabelFactor(Factor):
    """The approximation for a latent with finitely many values: a probability for each.

    Its one update is their logs, up to a constant for each element.

    Attributes:
        values: runs over the latent's values. It is the last plate of the probabilities.
    """

    values: Plate
    probabilities: Update


@dataclass(frozen=True)
class Term:
    """The expected log density of one statement's rows, as a part of the bound.

    Attributes:
        plates: the statement's, and then one for the values of each label that it uses.
        weight: the probability that the labels have those values.
        value: the expected log density of one row, given that they do.
        in_sums: if the factors' sums of the data give them, the total over the rows of the terms
            of `value` that hold moments; and the rest of `value`.
    """

    draw: Draw
    plates: Plates
    weight: Expr
    value: Expr
    in_sums: tuple[Expr, Expr] | None = None


@dataclass(frozen=True, kw_only=True)
class MeanField(Solution):
    """Coordinate ascent on the evidence lower bound, over independent factors.

    Attributes:
        factors: in the order in which they are updated.
        densities: names for those terms' values that labels' updates share with the bound.
        predictives: by observed name, where there is a closed form. One is given the row's own
            label, if it has one, which is then here too.
    """

    factors: tuple[Factor, ...]
    terms: tuple[Term, ...]
    densities: tuple[Update, ...]
    predictives: Mapping[str, Distribution] = field(default_factory=dict)

    @property
    def conditionals(self) -> dict[str, Distribution]:
        return {name: link for factor in self.factors for name, link in factor.chain.items()}

    @property
    def marginals(self) -> dict[str, Distribution]:
        return {name: dist for factor in self.factors for name, dist in factor.marginals.items()}

    @property
    def distributions(self) -> tuple[Distribution, ...]:
        return *self.conditionals.values(), *self.marginals.values(), *self.predictives.values()

    @property
    def elbo(self) -> Expr:
        """The expected log joint density, plus the factors' entropies."""
        expected = (summed_over(term.plates, term.weight * term.value) for term in self.terms)
        return sp.Add(*expected, *(summed_over(f.plates, f.entropy) for f in self.factors))


def new_row(observed: Draw, model: Model) -> list[Draw]:
    """The statements that make one more row of an observed name, or none if rows aren't alike.

    They are those of the latents that each row has for itself, and then the name's own.
    """
    row, used = [observed], set(observed.uses)
    for draw in reversed(model.draws_of("latent")):
        plates = draw.variable.plates
        is_own = plates and plates == observed.variable.plates and draw.variable.symbol in used
        if is_own and all(
            model.indexing.mentions(each.expressions, draw.variable.symbol)
            in ((), (letters_of(plates),))
            or draw.part
            for each in row
        ):
            row.insert(0, draw)
            used |= draw.uses
    is_alike = not any(draw.part for draw in row) and used.isdisjoint(model.symbols("observed"))
    return row if is_alike else []
