"""What a family is: a density, its support and the domains of its parameters."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import sympy as sp
from sympy import Expr


@dataclass(frozen=True)
class Domain:
    """The values that a name may take. For a vector, the bounds hold for each component."""

    lower: Expr = -sp.oo
    upper: Expr = sp.oo
    closed: tuple[bool, bool] = (False, False)
    whole: bool = False
    structure: Literal["simplex", "definite"] | None = None


@dataclass(frozen=True, eq=False)
class Family:
    """One spelling of a family, such as Gamma(shape, rate) or Gamma(shape, scale).

    Attributes:
        name: None for a family that the engine made.
        variable: the symbol that `density` is a density of.
        params: each parameter's symbol, which bears its keyword, and its domain, in order.
        support: its bounds may hold parameters. It is `whole` for a mass function.
        conditions: what else must hold among the variable, the parameters and the sizes.
        first: for a later spelling, the first one, and that one's parameters in terms of these.
        normalised: False if `density` is only a kernel, to be integrated numerically.
    """

    name: str | None
    variable: Expr
    params: Mapping[Expr, Domain]
    support: Domain
    density: Expr
    conditions: tuple[sp.Rel, ...] = ()
    first: tuple[Family, Mapping[str, Expr]] | None = field(default=None, repr=False)
    builtin: bool = False
    normalised: bool = True
