"""Normalised log densities. A family that is only a kernel gets a name for its integral."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ..algebra.components import term_by_term
from ..algebra.logs import split_logs
from ..algebra.substitute import substitute
from ..families.densities import binding, log_integral, log_kernel
from ..records.distribution import Distribution
from ..records.expressions import Listed
from .workspace import Workspace


def log_density(dist: Distribution, space: Workspace) -> Expr:
    kernel = log_kernel(dist, space.known)
    if any(isinstance(value, Listed) for value in dist.params.values()):
        kernel = split_logs(term_by_term(kernel, space.latents), space.known)
    return kernel if dist.family.normalised else kernel - log_normaliser(dist, space)


def log_normaliser(dist: Distribution, space: Workspace) -> Expr:
    """The log integral of a kernel, whose family has a name from now on."""
    stem = f"Truncated{dist.untruncated.family.name or ''}" if dist.untruncated else "Natural"
    return log_integral(dist, space.names.family(dist.family, stem))


def parameter_conditions(dist: Distribution, space: Workspace) -> list[sp.Rel]:
    """What the parameters must satisfy together: a Wishart's df > d - 1, or a finite integral."""
    family, values = dist.family, binding(dist)
    if not family.normalised:
        return [sp.Lt(log_normaliser(dist, space), sp.oo, evaluate=False)]
    relations = [relation for relation in family.conditions if not relation.has(family.variable)]
    return [r.func(*(substitute(side, values) for side in r.args)) for r in relations]
