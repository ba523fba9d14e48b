"""Average a row over the factors, in named expectations.

A name such as E[log tau] stands for its value until the factor of tau is known. So each update is
derived without the others. Only an inner latent of a joint factor needs its own distribution: that
is how E[tau (y - mu)^2] becomes E[tau] (y - E[mu])^2 + 1 / c_n.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.components import part
from ...algebra.simplify import collect_logs
from ...algebra.substitute import substitute
from ...algebra.symbols import holds, symbols_of
from ...records.distribution import Distribution
from ...records.expressions import (
    Definite,
    DiagonalOf,
    Digamma,
    Dot,
    Each,
    LogDet,
    MultiDigamma,
    OneHot,
    Part,
    Square,
    Total,
    renamed,
)
from ...records.mean_field import ModelWithQuantities, Moment
from ...records.model import Variable
from ...records.plates import letters_of
from ...records.ranges import POSITIVE, value_range
from ...records.references import Indexed, Indices, base_of
from ..expectations.averaging import average
from ..expectations.tilting import MomentsOf
from ..normalisers import log_density
from ..obstacle import Obstacle
from ..workspace import Workspace
from .blocks import Block
from .diagonals import at_component

Chain = Mapping[str, Distribution]

_AVERAGED = "?"  # before a latent's name, for the element that is being averaged over
_KEPT = "!"  # and for the element that is not


@dataclass
class Averager:
    """Takes expectations, and names the moments that they need.

    Attributes:
        chains: the distributions of the blocks that are known so far, in their plain symbols.
    """

    blocks: tuple[Block, ...]
    chains: dict[Block, Chain]
    space: Workspace
    _names: dict[tuple[Variable, Expr, str], Expr] = field(default_factory=dict)

    def __call__(self, expr: Expr, kept: Mapping[Expr, Expr] | None = None) -> Expr:
        """The expectation over every element but the one whose uses are the keys of `kept`."""
        indexing, kept = self.space.model.indexing, kept or {}
        plain = (value.args[1] if isinstance(value, Dot) else value for value in kept.values())
        hidden = {symbol: renamed(symbol, _KEPT + symbol.name) for symbol in plain}
        expr = substitute(expr, {use: value.xreplace(hidden) for use, value in kept.items()})
        for block in self.blocks:
            for element in block.mentions([expr], indexing):
                expr = substitute(expr, block.isolated(expr, element, indexing, _AVERAGED))
                expr = self._over_element(expr, block, element)
        return self._picked(expr).xreplace({new: old for old, new in hidden.items()})

    def entropy(self, block: Block) -> Expr:
        """That of one element. A moment keeps its name there only if its value is long."""
        values = {block.variable(v): block.variable(v, _AVERAGED) for v in block.latents}
        expr = sp.Add(*(log_density(link, self.space) for link in self.chains[block].values()))
        own = letters_of(block.plates)
        return -collect_logs(self._over_element(expr.xreplace(values), block, own, by_value=True))

    def moments(self, block: Block) -> tuple[Moment, ...]:
        """The definitions of all the names that have been given to a block's moments."""
        written = block.written(self.space.model.indexing, _AVERAGED)
        moments: list[Moment] = []
        for (latent, feature, kind), symbol in self._names.items():
            if latent in block.latents:
                law = MomentsOf(self._link(block, latent, letters_of(block.plates)))
                value = law.mean(feature) if kind == "mean" else law.covariance(feature)[0]
                if kind == "variances":
                    value = DiagonalOf(value)
                about = {"feature": feature.xreplace(written), "kind": kind}
                moments.append(Moment(symbol, value, plates=block.plates, **about))
        return tuple(moments)

    def _over_element(
        self, expr: Expr, block: Block, element: Indices, by_value: bool = False
    ) -> Expr:
        latents = {latent.name: latent for latent in block.latents}
        for name in self.chains.get(block, latents):
            variable = block.variable(latents[name], _AVERAGED)
            self.space.known[variable] = self.space.known[latents[name].symbol]
            moments = _Element(self, block, latents[name], element, by_value)
            expr = average(expr, variable, moments, self.space.known)
        return expr

    def _link(self, block: Block, latent: Variable, element: Indices) -> Distribution:
        """A latent's distribution at one element."""
        link = self.chains[block][latent.name]
        return block.link_at(link, element, self.space.model.indexing, _AVERAGED)

    def _named(
        self, block: Block, latent: Variable, feature: Expr, kind: str, element: Indices
    ) -> Expr:
        """The name of a moment, at one element."""
        space, model = self.space, self.space.model
        assert isinstance(model, ModelWithQuantities)
        variable = block.variable(latent, _AVERAGED)
        others = symbols_of(feature) - {variable}
        if others - space.names.constants or any(map(model.indexing.letters_in, others)):
            shown = feature.xreplace({variable: latent.symbol})
            raise Obstacle(
                [latent.symbol], shown, "a term ties it to each row or to another latent"
            )
        if (latent, feature, kind) not in self._names:
            word = "E" if kind == "mean" else "Var"
            like, values = feature, value_range(feature, space.known)
            if kind != "mean":
                values = POSITIVE
            if kind == "covariance" and feature.is_Matrix:
                word, like = "Cov", Definite("?", feature.rows, feature.rows)
            name = space.names.fresh(f"{word}_{_stem(feature, variable)}{latent.name}")
            symbol = self._names[latent, feature, kind] = space.names.symbol(name, like, values)
            model.quantities[symbol] = Indexed(block.plates)
        return model.indexing.at(self._names[latent, feature, kind], element)

    def _picked(self, expr: Expr) -> Expr:
        """Products with unit vectors as components, so that no row holds a whole vector."""
        if not expr.has(OneHot) or not expr.args or expr.is_Matrix:
            return expr
        if isinstance(expr, Square) and isinstance(expr.args[0], OneHot) and expr.args[2] == 1:
            return self._variance(expr) or expr
        body = part(expr.args[0]) * part(expr.args[1]) if isinstance(expr, Dot) else expr.args[0]
        if not isinstance(expr, Dot | Total):
            return expr.func(*map(self._picked, expr.args))
        units = [f for f in sp.Mul.make_args(body) if isinstance(f, Part) and f.has(OneHot)]
        if len(units) != 1 or not isinstance(units[0].args[0], OneHot):
            return expr
        body, indexing = body / units[0], self.space.model.indexing
        vectors = [each.args[0] for each in body.atoms(Part)]
        if body.has(Total) or not all(v.is_symbol and v.name[0] != _KEPT for v in vectors):
            return expr
        return at_component(body, units[0].args[0].args[0], indexing)

    def _variance(self, square: Expr) -> Expr | None:
        """e' Cov[z] e for a unit vector e, as the variance of that component."""
        unit, covariance, _ = square.args
        indexing = self.space.model.indexing
        for (latent, feature, kind), symbol in list(self._names.items()):
            if kind == "covariance" and symbol == base_of(covariance):
                [block] = (block for block in self.blocks if latent in block.latents)
                at = (*indexing.reference(covariance).indices, unit.args[0])
                return self._named(block, latent, feature, "variances", at)
        return None


@dataclass(frozen=True)
class _Element:
    """The moments of one element of a latent: by name, unless they hold an outer latent."""

    averager: Averager
    block: Block
    latent: Variable
    element: Indices
    by_value: bool

    def mean(self, feature: Expr) -> Expr:
        if link := self._link():
            value = MomentsOf(link).mean(feature)
            is_short = self.by_value and not value.has(Digamma, MultiDigamma)
            if is_short or holds(value, frozenset(link.given)):
                return value
        return self.averager._named(self.block, self.latent, feature, "mean", self.element)

    def covariance(self, feature: Expr) -> tuple[Expr, Expr]:
        if link := self._link():
            values = MomentsOf(link).covariance(feature)
            if self.by_value or any(holds(value, frozenset(link.given)) for value in values):
                return values
        if m.shape(feature)[1] != 1:
            cause = "it is a matrix, and needs a joint factor with the covariance of its columns"
            raise Obstacle([self.latent.symbol], None, cause)
        name = self.averager._named(self.block, self.latent, feature, "covariance", self.element)
        return name, m.ONE

    def _link(self) -> Distribution | None:
        """Its distribution, if that is known and its moments may be needed by value."""
        chain = self.averager.chains.get(self.block)
        if chain and (self.by_value or chain[self.latent.name].given):
            return self.averager._link(self.block, self.latent, self.element)
        return None


def _stem(feature: Expr, variable: Expr) -> str:
    """The words for a feature that stand before its latent's name, as in E_log_tau."""
    if isinstance(feature, Each):
        feature, variable = feature.args[0], Part(variable)
    if isinstance(feature, LogDet):
        return "log_det_"
    words = {variable: "", m.inverse(variable) if m.is_symmetric(variable) else None: "inverse_"}
    if not variable.is_Matrix:
        words |= {variable**2: "square_", sp.log(variable): "log_"}
        words |= {sp.log(1 - variable): "log1m_"}
    return words.get(feature, "f_")
