"""The statements that only a variational fit has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import sympy as sp
from sympy import Expr

from ...records.moves import Coupling
from ...records.plates import Plates
from ...records.references import Indices
from .program import Reduce, Rewrite, Statement


@dataclass(frozen=True)
class Named(Statement):
    """A statement that gives one symbol a value, and that no pass rewrites."""

    symbol: Expr

    @property
    def writes(self) -> tuple[Expr, ...]:
        return (self.symbol,)

    def rewritten(self, rewrite: Rewrite) -> Self:
        return self


@dataclass(frozen=True)
class GroupRows(Named):
    """Give each row of its plates to the element, on the plates `into`, that a key names."""

    key: Indices
    into: Plates

    @property
    def expressions(self) -> tuple[sp.Basic, ...]:
        return *self.key, *(plate.size for plate in (*self.plates, *self.into))


@dataclass(frozen=True)
class TakeTurns(Named):
    """Order the elements of its plates in turns. A label has a number of `values`."""

    latent: str
    couplings: tuple[Coupling, ...]
    values: Expr | None

    @property
    def expressions(self) -> tuple[sp.Basic, ...]:
        keys = (index for coupling in self.couplings for key in coupling.keys for index in key)
        return *keys, *filter(None, [self.values])


@dataclass(frozen=True)
class SumRows(Reduce):
    """A weighted pass over the `rows` that a `GroupRows` made."""

    rows: Expr

    @property
    def expressions(self) -> tuple[sp.Basic, ...]:
        return self.rows, *self.reduction.values, self.reduction.weight, self.reduction.slope


@dataclass(frozen=True)
class Normalise(Statement):
    """A label's probabilities, from their logs up to a constant, and each element's entropy."""

    probabilities: Expr
    entropy: Expr
    log_weights: Expr

    @property
    def expressions(self) -> tuple[sp.Basic, ...]:
        return (self.log_weights,)

    @property
    def writes(self) -> tuple[Expr, ...]:
        return self.probabilities, self.entropy

    def rewritten(self, rewrite: Rewrite) -> Self:
        return self
