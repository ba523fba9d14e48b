"""Part a model's latents into the blocks that get a factor each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from ...errors import ModelError
from ...families.truncation import distribution_of, is_unbounded, names_bounding
from ...records.distribution import Distribution
from ...records.expressions import Dot, OneHot, renamed
from ...records.family import Domain
from ...records.model import Call, Draw, Improper, Model, Variable
from ...records.plates import Plates, letters_of
from ...records.references import Indexing, Indices, bases_in, bases_in_indices
from ..obstacle import Obstacle


@dataclass(frozen=True)
class Block:
    """Latents whose elements at the same indices share a factor.

    Attributes:
        plates: those of its elements. A real latent that is used as a vector, as in x[i] @ b, has
            one factor for the whole vector, so its last plate is left off.
        size: for a label, the number of its values.
    """

    latents: tuple[Variable, ...]
    plates: Plates
    size: Expr | None = None

    def variable(self, latent: Variable, prefix: str = "") -> Expr:
        """A plain symbol for one element of a latent."""
        symbol, name = latent.symbol, prefix + latent.name
        if latent.plates != self.plates:
            return sp.MatrixSymbol(name, latent.plates[-1].size, 1)
        return renamed(symbol, name)

    def written(self, indexing: Indexing, prefix: str = "") -> dict[Expr, Expr]:
        """For each of those plain symbols, the element as the model writes it."""
        letters = letters_of(self.plates)
        return {self.variable(v, prefix): indexing.at(v.symbol, letters) for v in self.latents}

    def link_at(
        self, link: Distribution, element: Indices, indexing: Indexing, prefix: str
    ) -> Distribution:
        """A distribution in the block's plain symbols, as that of one element in prefixed ones."""
        plain = {self.variable(v): self.variable(v, prefix) for v in self.latents}
        letters = dict(zip(letters_of(self.plates), element, strict=True))
        params = {
            key: indexing.substituted(value.xreplace(plain), letters)
            for key, value in link.params.items()
        }
        given = tuple(plain[outer] for outer in link.given)
        return Distribution(plain[link.variable], link.family, params, given)

    @property
    def indexed(self) -> Variable:
        """Its first latent, with the plates of its elements."""
        return replace(self.latents[0], plates=self.plates)

    def mentions(self, expressions: Sequence[sp.Basic], indexing: Indexing) -> tuple[Indices, ...]:
        """The elements that some expressions use."""
        uses = (use for v in self.latents for use in indexing.mentions(expressions, v.symbol))
        return tuple(dict.fromkeys(use[: len(self.plates)] for use in uses))

    def isolated(
        self, expr: Expr, element: Indices, indexing: Indexing, prefix: str = ""
    ) -> dict[Expr, Expr]:
        """Each use of one element in terms of plain symbols. A component is a product with one."""
        values = {}
        for latent in self.latents:
            variable = self.variable(latent, prefix)
            for use in indexing.mentions([expr], latent.symbol):
                if use[: len(element)] != element:
                    continue
                symbol, picked = indexing.at(latent.symbol, use), use[len(element) :]
                if picked and variable.cols != 1:
                    raise Obstacle([latent.symbol], symbol, "a part of the matrix is used alone")
                unit = OneHot(picked[0], variable.rows) if picked else None
                values[symbol] = variable if unit is None else Dot(unit, variable)
        return values


def blocks_of(model: Model, joint: Iterable[Sequence[str]]) -> tuple[Block, ...]:
    """The blocks in the order of their updates: locations, then scales, then labels.

    Raises:
        ModelError: `joint` does not name latents that can share a factor.
        Obstacle: a statement has no expected log density.
    """
    _refuse_statements(model)
    latents = list(dict.fromkeys(draw.variable for draw in reversed(model.draws_of("latent"))))
    singles = {latent.name: _alone(latent, model) for latent in latents}
    blocks = dict(singles)
    for names in joint:
        for name in names:
            if name not in singles:
                known = ", ".join(reversed(singles))
                raise ModelError(f"joint names {name}, but the model's latents are {known}")
            if blocks[name] is not singles[name] or list(names).count(name) > 1:
                raise ModelError(f"joint names {name} twice, but it can be in only one factor")
        if len(names) > 1:
            blocks |= dict.fromkeys(names, _together([singles[name] for name in names]))

    def place(block: Block) -> tuple[bool, bool]:
        return block.size is not None, all(v.domain != Domain() for v in block.latents)

    return tuple(sorted(dict.fromkeys(blocks.values()), key=place))


def _alone(latent: Variable, model: Model) -> Block:
    uses = model.indexing.mentions(model.expressions, latent.symbol)
    if any(len(use) < len(latent.plates) for use in uses) and is_unbounded(latent, model):
        return Block((latent,), latent.plates[:-1])
    own = model.draws_for(latent)
    if all(map(is_categorical, own)):
        return Block((latent,), latent.plates, latent.codes)
    if latent.domain.is_binary and not any(map(_has_moving_support, own)):
        return Block((latent,), latent.plates, sp.Integer(2))
    if latent.codes is not None or latent.symbol in bases_in_indices(model.expressions):
        cause = "it is used as an index, which only a Categorical or Bernoulli latent may be"
        raise Obstacle([latent.symbol], None, cause)
    return Block((latent,), latent.plates)


def _together(blocks: list[Block]) -> Block:
    latents = tuple(block.latents[0] for block in blocks)
    names = " and ".join(latent.name for latent in latents)
    if any(block.size is not None for block in blocks):
        raise ModelError(f"{names} can't share a factor: a label always has its own")
    if len({block.plates for block in blocks}) > 1:
        raise ModelError(f"{names} can share a factor only if they have the same index letters")
    return Block(latents, blocks[0].plates)


def is_categorical(draw: Draw) -> bool:
    return bool(draw.calls[0].family.density.has(OneHot))


def _has_moving_support(draw: Draw) -> bool:
    support = draw.calls[0].family.support
    return not (support.lower.is_number and support.upper.is_number)


def _refuse_statements(model: Model) -> None:
    latents = set(model.symbols("latent"))
    if not latents:
        raise ModelError("this model has no latent to approximate: `derive` gives its evidence")
    for comparison in model.comparisons:
        held = sorted(bases_in([comparison.relation]) & latents, key=str)
        raise Obstacle(held, None, f"{comparison.variable.name} bounds it")
    for draw in model.draws:
        symbol, source = draw.variable.symbol, draw.source
        if draw.variable.missing:
            raise Obstacle([symbol], None, "it has missing values, which only a sampler draws")
        if not isinstance(source, Call):
            cause = "the bound needs its prior to be one proper family"
            if isinstance(source, Improper):
                cause += ", so write a vague one, such as a Normal with a large sd"
            raise Obstacle([symbol], None, cause)
        dist = distribution_of(draw.symbol, source, model)
        if symbol in latents and dist.untruncated:
            raise Obstacle([symbol], None, "it is truncated, and so in no named family")
        if held := sorted(names_bounding(draw, model) & latents, key=str):
            raise Obstacle(held, None, f"it bounds {draw.variable.name}")
