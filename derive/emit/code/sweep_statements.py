"""The statements that only a sampler's sweep has."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, Self

import sympy as sp
from sympy import Expr

from ...algebra.symbols import Targets
from ...records.collapsed import CollapsedLabels
from ...records.moves import Coupling
from .program import (
    Assign,
    Body,
    DrawFrom,
    DrawLatent,
    Reduce,
    Rewrite,
    Statement,
    inputs_of,
    names_read,
)


class _EvaluatesKernel:
    """A statement with a log kernel, and a body of the sums that it is evaluated from."""

    body: Body
    log_kernel: Expr

    def rewritten(self, rewrite: Rewrite) -> Self:
        body = tuple(statement.rewritten(rewrite) for statement in self.body)
        kernel = rewrite(self.log_kernel)
        return replace(self, body=body, log_kernel=kernel)  # type: ignore[type-var]


@dataclass(frozen=True)
class DrawByKernel(_EvaluatesKernel, DrawLatent):
    """Give each element of a latent a new value, knowing only how to evaluate its log kernel.

    Attributes:
        method: to "enumerate" the whole numbers from `lower` to `upper`, or to "slice".
        body: the sums that hold the latent, which are made again for every value that is tried.
    """

    method: Literal["enumerate", "slice"]
    body: Body
    log_kernel: Expr
    lower: Expr
    upper: Expr

    @property
    def expressions(self) -> tuple[sp.Basic, ...]:
        return self.log_kernel, self.lower, self.upper

    @property
    def reads(self) -> Targets:
        return inputs_of(self.body, (*self.expressions, self.latent))


@dataclass(frozen=True)
class DrawChain(DrawByKernel):
    """Give a chain of labels new values all at once. The fields are those of `LabelChain`.

    `log_kernel` holds an element's own terms. `log_pair` counts from the second element on.
    """

    axis: int
    previous: Expr
    log_pair: Expr

    @property
    def reads(self) -> Targets:
        return super().reads | (names_read([self.log_pair]) - {self.previous})

    def rewritten(self, rewrite: Rewrite) -> Self:
        return replace(super().rewritten(rewrite), log_pair=rewrite(self.log_pair))


@dataclass(frozen=True)
class MoveBlock(_EvaluatesKernel, Statement):
    """Move several latents, and all their elements, at once by Metropolis steps.

    Attributes:
        body: the sums that hold the latents, which are made again for every proposal.
        logged: the latents that move on the log scale.
        carried: none, or two assignments to a further latent: one before the steps, and its
            inverse after them.
    """

    latents: tuple[Expr, ...]
    body: Body
    log_kernel: Expr
    logged: tuple[Expr, ...] = ()
    carried: tuple[Assign, ...] = ()

    @property
    def expressions(self) -> tuple[sp.Basic, ...]:
        return (self.log_kernel,)

    @property
    def reads(self) -> Targets:
        return inputs_of((*self.carried, *self.body), (self.log_kernel, *self.latents))

    @property
    def writes(self) -> tuple[Expr, ...]:
        return *self.latents, *(each.symbol for each in self.carried[:1])

    @property
    def is_random(self) -> bool:
        return True


@dataclass(frozen=True)
class DrawVector(DrawFrom):
    """Draw the vector of a latent's elements along its last index, which `plates` leave out."""


@dataclass(frozen=True)
class SumSides(Statement):
    """Prepare a sum over `plates` for any threshold: `AtThreshold(symbol, c)` then looks it up.

    A row adds `below` if its `place` is below the threshold, and `above` if it is above. `ties`
    says which of the two it adds if it is right on it.
    """

    symbol: Expr
    place: Expr
    below: Expr
    above: Expr
    ties: Literal["below", "above"]

    @property
    def expressions(self) -> tuple[sp.Basic, ...]:
        return self.place, self.below, self.above

    @property
    def writes(self) -> tuple[Expr, ...]:
        return (self.symbol,)

    def rewritten(self, rewrite: Rewrite) -> Self:
        return replace(self, below=rewrite(self.below), above=rewrite(self.above))


@dataclass(frozen=True)
class InTurn(DrawLatent):
    """Move a latent whose elements share rows, so that no two of those move at once.

    Attributes:
        body: the move of one element, which ends with its draw.
        apart: whether the move holds only if no row names the same element twice.
    """

    couplings: tuple[Coupling, ...]
    body: Body
    apart: bool

    @property
    def expressions(self) -> tuple[sp.Basic, ...]:
        return tuple(index for coupling in self.couplings for key in coupling.keys for index in key)

    @property
    def reads(self) -> Targets:
        return inputs_of(self.body) | inputs_of((), self.expressions)

    def rewritten(self, rewrite: Rewrite) -> Self:
        return replace(self, body=tuple(statement.rewritten(rewrite) for statement in self.body))


@dataclass(frozen=True)
class DrawCollapsed(DrawLatent):
    """Give each element of a label a new value, with some blocks integrated out.

    In a sweep it is only a call. The fields below are set once its function has been printed.

    Attributes:
        function: its name. It takes a generator, a score, the `inputs` and the label.
        layouts: for the inputs and the label, the code that says how the function takes them.
    """

    move: CollapsedLabels
    function: str = ""
    inputs: tuple[Expr, ...] = ()
    layouts: tuple[str, ...] = ()

    @property
    def expressions(self) -> tuple[sp.Basic, ...]:
        return *self.inputs, self.latent

    @property
    def reads(self) -> Targets:
        return frozenset((*self.inputs, self.latent))

    def rewritten(self, rewrite: Rewrite) -> Self:
        return self  # its formulas are stabilised as its function is printed


def reductions_in(statement: Statement) -> list[Reduce]:
    """The sums that a statement makes, within the statements that it holds too."""
    if isinstance(statement, DrawByKernel | InTurn):
        return [each for inner in statement.body for each in reductions_in(inner)]
    return [statement] if isinstance(statement, Reduce) else []
