"""A marginal or a predictive with no closed form, as the average over the posterior that it is.

The rules take each constant out of such an integral, as code needs. A reader wants its densities.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...families import densities
from ...records.distribution import Distribution
from ...records.explanation import Equation, Probability, Step
from ...records.model import Call
from ...records.references import bases_in
from ...records.solution import ClosedForm, Solution
from ...records.traversal import expressions_in
from ..typeset.normalisers import keys_in, undefined_normalisers
from ..typeset.order import size
from ..typeset.statements import (
    Definition,
    Density,
    FamilyCall,
    integrated,
    named,
)
from ..typeset.unevaluated import product

_BULKY = 50  # the nodes in a density and in its own kernel, above which the average reads better


def as_averages(solution: Solution) -> Solution:
    """A solution for display only, with its bulky numerical integrals written as averages."""
    if type(solution) is not ClosedForm or not solution.families:
        return solution
    for name, dist in solution.marginals.items():
        if dist != (link := solution.chain[name]) and (new := _average(dist, link, solution)):
            marginals = {**solution.marginals, name: new}
            solution = _with_step(replace(solution, marginals=marginals), new, is_new=False)
    for draw in solution.model.draws_of("observed"):
        name, call = draw.variable.name, draw.source
        if name in solution.predictives and isinstance(call, Call):
            dist = solution.predictives[name]
            row = Distribution(dist.variable, call.family, call.args)
            is_plain = call.lower is call.upper is call.image is None
            if is_plain and (new := _average(dist, row, solution)):
                predictives = {**solution.predictives, name: new}
                solution = _with_step(replace(solution, predictives=predictives), new, is_new=True)
    return replace(solution, families={k: solution.families[k] for k in _keys_in_use(solution)})


def _average(dist: object, inner: object, solution: ClosedForm) -> Distribution | None:
    """`dist` as the average of `inner` over the latents that it is given, if that reads better."""
    assert isinstance(dist, Distribution) and isinstance(inner, Distribution)
    shared = keys_in((solution.log_evidence, solution.requirements, solution.updates))
    own = keys_in(dist.family.density) & undefined_normalisers(solution).keys() - shared
    bulk = size(dist.family.density) + sum(size(solution.families[key].density) for key in own)
    needed = bases_in([*inner.params.values(), *inner.given])
    if not own or bulk < _BULKY or needed & set(solution.model.symbols("observed")):
        return None
    links = []
    for link in solution.chain.values():
        if isinstance(link, Distribution) and link.variable in needed:
            links.append(link)
            needed |= set(link.given)
    if not (links and inner.family.name) or any(link.variable.is_Matrix for link in links):
        return None
    total = product(_factor(each, k, solution) for k, each in enumerate([inner, *links]))
    for link in links:
        total = integrated(total, link.variable, densities.support(link))
    family = replace(
        dist.family,
        variable=dist.variable,
        params={},
        density=total,
        support=densities.support(dist),
        normalised=True,
    )
    return Distribution(dist.variable, family, {})


def _factor(dist: Distribution, place: int, solution: Solution) -> Expr:
    """A density by its family's name if it has one, and else as p(latent | data)."""
    if dist.image and dist.family.support.whole:  # a shift of a whole number has no Jacobian
        dist = replace(dist.image[1], variable=dist.image[0])
    call = named(dist)
    if dist.family.name and dist.family.normalised and isinstance(call, FamilyCall):
        return Density(Definition(dist.variable, call), place)
    given = *dist.given, *solution.model.symbols("observed")
    return Density(Probability((dist.variable,), given), place)


def _with_step(solution: ClosedForm, dist: Distribution, is_new: bool) -> ClosedForm:
    """The solution with the average alone in the step that ended in this variable's density."""
    left = Probability((dist.variable,), solution.model.symbols("observed"), new=is_new)
    averaged = "the likelihood of a new observation " if is_new else "the conditional density of "
    sentence = f"Average {averaged}", dist.variable, " over the posterior."

    def shortened(step: Step) -> Step:
        if not step.equations or step.equations[-1].left not in (left, replace(left, log=True)):
            return step
        return replace(step, sentence=sentence, equations=(Equation(left, "~", dist),))

    return replace(solution, steps=tuple(map(shortened, solution.steps)))


def _keys_in_use(solution: ClosedForm) -> list[str]:
    """The keys of the constants that some formula or another's kernel still holds."""
    formulas: list[sp.Basic] = [dist.family.density for dist in solution.distributions]
    used = keys_in((*formulas, *expressions_in(solution)))
    for key in reversed(list(solution.families)):  # an inner constant is named before the outer
        used |= keys_in(solution.families[key].density) if key in used else set()
    return [key for key in solution.families if key in used]
