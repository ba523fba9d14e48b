"""A latent's prior as a term of the log joint density."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr

from ...algebra.logs import log_of
from ...algebra.substitute import substitute
from ...families import densities
from ...families.truncation import distribution_of
from ...records.family import Domain
from ...records.model import Call, Draw, Improper
from ..normalisers import log_density
from ..obstacle import Obstacle
from ..workspace import Workspace
from .eliminate import Prior


@dataclass(frozen=True)
class PriorTerm:
    """A latent's log prior density, or log kernel, on its support."""

    expr: Expr
    support: Domain
    prior: Prior


def prior_term(draw: Draw, space: Workspace) -> PriorTerm:
    """The term of a draw from one family, or of an improper one."""
    variable, source = draw.variable, draw.source
    if isinstance(source, Improper):
        kernel = log_of(substitute(source.kernel, {}), space.known)
        return PriorTerm(kernel, variable.domain, Prior())
    assert isinstance(source, Call)
    dist = distribution_of(draw.symbol, source, space.model)
    domain = densities.support(dist)
    if held := space.latents_in(domain.ends):
        raise Obstacle(held, None, f"it bounds the prior of {variable.name}")
    if not variable.symbol.is_Matrix:
        space.known.update(densities.gaps(draw.symbol, domain))
    return PriorTerm(log_density(dist, space), domain, Prior.of(dist))
