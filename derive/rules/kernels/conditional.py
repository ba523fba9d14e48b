"""What the rules find for one latent, and the step that explains it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from ...algebra.symbols import symbols_of
from ...algebra.terms import split
from ...families import densities
from ...records.distribution import Distribution
from ...records.explanation import Equation, Probability, Step, assignments
from ...records.family import Domain
from ...records.quantities import Update
from .match import MatchTarget


@dataclass(frozen=True)
class Conditional:
    """A distribution, and the log of the integral over its variable, which is what is left.

    Attributes:
        precision: that of the completed square, if there was one, less any factor that all shared.
        updates: the named quantities that the distribution is written with.
        requirements: what must hold for it to be proper. Some may be plainly true.
        unmatched: whether the terms fit no family, not even the prior's, and stand as they are.
    """

    distribution: Distribution
    remainder: Expr
    precision: Expr | None = None
    updates: tuple[Update, ...] = ()
    requirements: tuple[sp.Basic, ...] = ()
    unmatched: bool = False


def conditional_step(target: MatchTarget, result: Conditional, of: Probability) -> Step:
    """The step that found a conditional."""
    space, latent, dist = target.space, target.variable, result.distribution
    if result.precision is not None:
        title, how = "Complete the square", " make up one square, the kernel of "
    else:
        title, how = "Match the kernel", " are the kernel of "
    name = dist.base.family.in_words
    sentence = [
        "The terms in ",
        latent,
        how + (f"the {name} family" if name else "the prior's family"),
    ]
    total = "sum" if target.support.whole else "integral"
    if result.unmatched:
        title = "Normalise the kernel"
        sentence[-1] = f" fit no named family, so their exponential is divided by its {total}"
    elif dist.image:
        is_shift = not all((dist.image[0] + z).has(latent) for z in (latent, -latent))
        sentence += [" in ", dist.image[0], *[", with its Jacobian"] * (not is_shift)]
    elif not dist.family.normalised:
        sentence += [f", normalised by its own {total} over the support"]
    sentence += ["."]
    ends = (" at least ", target.support.lower), (" at most ", target.support.upper)
    moved = [(" and", *each) for each in ends if symbols_of(each[1]) - space.names.constants]
    if moved:
        sentence += [" The prior and the data together make ", latent, *sum(moved, ())[1:], "."]
    data = tuple(given for given in of.given if given not in space.latents)
    forms = [target.expr]
    if result.precision is not None and not dist.image:  # the completed square
        forms.append(densities.log_kernel(dist, space.known))
    kernels = (split(form, frozenset([latent]), space.known).varying for form in forms)
    within = limits(latent, target.support)
    return Step(
        f"{title} in {latent.name}",
        tuple(sentence),
        (
            *(Equation(replace(of, log=True), "=+", k, within) for k in dict.fromkeys(kernels)),
            *assignments(result.updates),
            Equation(of if of.rest else replace(of, given=(*dist.given, *data)), "~", dist),
        ),
    )


def limits(latent: Expr, support: Domain) -> tuple[sp.Rel, ...]:
    """That a latent is within those ends of its support that are not mere numbers."""
    if latent.is_Matrix:
        return ()
    return tuple(bound for bound in support.relations(latent) if not bound.rhs.is_number)


def open_requirements(requirements: Iterable[sp.Basic]) -> tuple[sp.Basic, ...]:
    """Each requirement that is not plainly true, once."""
    return tuple(dict.fromkeys(need for need in requirements if need is not sp.true))
