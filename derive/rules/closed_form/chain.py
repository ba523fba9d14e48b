"""Integrate the latents out one by one. That gives the chain, and leaves the evidence."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr

from ...algebra.matrices import log_det
from ...algebra.simplify import collect_logs
from ...algebra.squares import as_square
from ...algebra.symbols import sign, symbols_of
from ...algebra.terms import TooLong
from ...families.truncation import Bound, narrowed
from ...records.distribution import Distribution
from ...records.explanation import Equation, Probability, Step
from ...records.expressions import Dot, Square
from ...records.family import Domain
from ...records.ranges import POSITIVE
from ..bounds import implied_by
from ..kernels.bounded import condition_within, rounded_inwards
from ..kernels.conditional import Conditional, conditional_step, limits, open_requirements
from ..kernels.discover import Discovery, discover
from ..kernels.eliminate import Prior
from ..kernels.match import MatchTarget
from ..kernels.natural import by_quadrature
from ..kernels.priors import PriorTerm
from ..normalisers import parameter_conditions
from ..obstacle import Obstacle
from ..workspace import Workspace


@dataclass(frozen=True)
class Progress:
    """The log joint density of the data and of the latents that are `left`.

    The rest is what integrating out the others gave. Their updates are in `space`, and
    `bounds` are those that their supports imply for the latents that are left.
    """

    expr: Expr
    left: tuple[Expr, ...]
    space: Workspace
    chain: Mapping[Expr, Distribution] = field(default_factory=dict)
    found: tuple[Discovery, ...] = ()
    requirements: tuple[sp.Basic, ...] = ()
    steps: tuple[Step, ...] = ()
    bounds: tuple[Bound, ...] = ()


@dataclass(frozen=True)
class Problem:
    """Each latent's prior, or just its domain if the prior is to be found.

    The `outer` latents are not to be integrated out, and stay as symbols. They too have a domain.
    A kernel in no family may be integrated numerically, by `depth` nested quadratures at most.
    """

    priors: Mapping[Expr, PriorTerm | Domain]
    bounds: list[Bound]
    data: tuple[Expr, ...]
    outer: tuple[Expr, ...] = ()
    depth: int = 0

    def support(self, latent: Expr) -> Domain:
        """That of a latent's prior, before the data bound it."""
        prior = self.priors[latent]
        return prior if isinstance(prior, Domain) else prior.support

    def joint(self, latents: Iterable[Expr], expr: Expr, space: Workspace) -> Equation:
        """That `expr` is the log density of the data and these latents, or given those of them
        that have no prior yet. It holds only up to a constant if a prior is improper."""
        known: list[Expr] = []
        unknown: list[Expr] = []
        within: list[sp.Rel] = []
        for latent in latents:
            (unknown if isinstance(self.priors[latent], Domain) else known).append(latent)
            bounds = [bound for bound in self.bounds if bound.latent == latent]
            within += limits(latent, narrowed(self.support(latent), bounds, space.known))
        left = Probability((*known, *self.data), tuple(unknown), log=True)
        return Equation(left, "=+" if space.improper else "=", expr, tuple(within))


def eliminate_numerically(progress: Progress, problem: Problem) -> Progress | None:
    """As `eliminate_all`, where a scalar in no family is normalised by its own integral or sum.

    One such may stand inside another only if those two are all the latents.
    """
    is_pair = len(progress.left) == 2 and not any(latent.is_Matrix for latent in progress.left)
    for depth in (1, 2) if is_pair else (1,):
        with contextlib.suppress(Obstacle):
            return eliminate_all(progress, replace(problem, depth=depth))
    return None


def in_the_other_order(start: Progress, problem: Problem, done: Progress) -> Progress | None:
    """A pair again with the first latent last, if the other then has a named family.

    That gives the first one's marginal as a kernel, with no integral inside it.
    """
    if len(done.chain) != 2 or done.found or problem.bounds:
        return None
    first, second = done.chain
    if not done.chain[first].given or first.is_Matrix:
        return None
    again = replace(start, space=replace(done.space, naming=False), steps=())
    with contextlib.suppress(Obstacle, TooLong):
        again = _eliminate(second, again, problem)
        if again.chain[second].family.normalised:
            return _eliminate(first, again, replace(problem, depth=1))
    return None


def eliminate_all(progress: Progress, problem: Problem) -> Progress:
    """Take locations before scales, and another order if that one comes to a stop."""
    if not progress.left:
        return progress
    obstacles: list[Obstacle] = []
    tried = 0
    for latent in _in_order(progress, problem):
        try:
            step = _eliminate(latent, progress, problem)
        except (Obstacle, TooLong) as error:
            long = Obstacle([latent], None, "its log density is no known family's kernel")
            obstacle = error if isinstance(error, Obstacle) else long
            obstacle.without = [*progress.chain, *obstacle.without]
            obstacles.append(obstacle)
            continue
        try:
            return eliminate_all(step, problem)
        except Obstacle as later:
            obstacles.append(later)
            tried += 1
            if tried == 2 or len(progress.left) > 3:  # bounds the search
                break
    raise obstacles[0]


def _in_order(progress: Progress, problem: Problem) -> list[Expr]:
    """The latents in the order in which to try them.

    Where the data bound a latent, each order gives other families, so the statements' order has no
    say: whole numbers go last, as a sum can normalise any last one, and bounded latents go first.
    """
    order = list(progress.left)
    if bounded := {bound.latent for bound in problem.bounds}:
        order.sort(key=lambda z: (problem.support(z).whole, z not in bounded, z.name))
    return sorted(order, key=lambda z: not _is_location(z, progress))


def _is_location(latent: Expr, progress: Progress) -> bool:
    """Whether it stands inside a square."""
    squares = filter(None, map(as_square, progress.expr.atoms(sp.Pow, Square)))
    return any(latent in symbols_of(residual) for residual, _, _ in squares)


def _eliminate(latent: Expr, progress: Progress, problem: Problem) -> Progress:
    """Integrate out one latent, after finding it a prior if it has none."""
    left = tuple(other for other in progress.left if other != latent)
    space = replace(progress.space.trial(), latents=frozenset([*left, *problem.outer]))
    problem = replace(problem, bounds=[*problem.bounds, *progress.bounds])
    if any(bound.latent in left and bound.value.has(latent) for bound in problem.bounds):
        raise Obstacle([latent], None, "another latent's bounds hold it")
    expr, found = progress.expr, progress.found
    requirements, steps = list(progress.requirements), list(progress.steps)
    prior, bounds = problem.priors[latent], [b for b in problem.bounds if b.latent == latent]
    if isinstance(prior, Domain):
        discovery = discover(MatchTarget(expr, latent, prior, space), bounds, problem.data)
        prior, found = discovery.term, (*found, discovery)
        expr += prior.expr
        completed = replace(problem, priors={**problem.priors, latent: prior})
        joint = completed.joint(progress.left, collect_logs(expr), space)
        sentence = ("Add the logarithm of that prior to the log likelihood.",)
        steps += [discovery.step, Step("Prior times likelihood", sentence, (joint,))]
    bounds = rounded_inwards(bounds, space) if prior.support.whole else bounds
    domain = narrowed(prior.support, bounds, space.known)
    implied = implied_by(domain, space.latents, space.known)
    if outside := [bound.latent for bound in implied if bound.latent not in left]:
        raise Obstacle(outside, None, f"it bounds each element of {latent.name}")
    problem = replace(problem, bounds=[*problem.bounds, *implied])
    for bound in implied:
        if space.improper and _is_range(bound.value, space):  # then there must be rows
            space.known[bound.value] = POSITIVE
    if space.latents_in(domain.ends):
        space.known[domain.upper - domain.lower] = POSITIVE
    elif bounds and domain.lower != -sp.oo and domain.upper != sp.oo:
        requirements.append((sp.Le if domain.whole else sp.Lt)(domain.lower, domain.upper))
    target = MatchTarget(expr, latent, domain, space)
    result = _conditional(target, prior.prior, problem.depth, bool(progress.chain and not left))
    if result.precision is not None and (latent.is_Matrix or not problem.depth):
        _require_proportion(latent, result.precision, problem, space)
    remainder = collect_logs(result.remainder)
    given = *left, *problem.outer, *problem.data
    steps.append(conditional_step(target, result, Probability((latent,), given)))
    requirements += [_in_data(r, space) if bounds else r for r in result.requirements]
    if left:
        how = "density integrates to 1, so integrating"
        how = "mass function sums to 1, so summing" if domain.whole else how
        step = Step(
            f"Integrate out {latent.name}",
            (f"That {how} over ", latent, " leaves its constant."),
            (problem.joint((*left, *problem.outer), remainder, space),),
        )
        steps.append(step)
    return Progress(
        remainder,
        left,
        space.after(updates=result.updates),
        {**progress.chain, latent: result.distribution},
        found,
        open_requirements(r for r in requirements if _may_fail(r, space)),
        tuple(steps),
        (*progress.bounds, *implied),
    )


def _conditional(target: MatchTarget, prior: Prior, depth: int, ends_chain: bool) -> Conditional:
    """The target's distribution, which is also given the latents that bound it."""
    space = target.space
    try:
        result = condition_within(target, prior, depth)
    except Obstacle:
        # An improper prior has no family to stay in, so the last kernel will do as it is.
        if not (ends_chain and prior.family is None and (kernel := by_quadrature(target))):
            raise
        needs = parameter_conditions(kernel.distribution, space)
        result = replace(kernel, requirements=tuple(needs))
    if held := space.latents_in(target.support.ends):
        given = space.latents_in([*result.distribution.given, *held])
        result = replace(result, distribution=replace(result.distribution, given=given))
    return result


def _is_range(value: Expr, space: Workspace) -> bool:
    """Whether this is a positive multiple of a column's largest value less its smallest."""
    return any(
        value.primitive()[1] == sp.Add(*high.statistics) - sp.Add(*low.statistics)
        for high, low in itertools.permutations(space.reductions, 2)
        if (high.method, low.method) == ("max", "min") and high.values == low.values
    )


def _in_data(requirement: sp.Basic, space: Workspace) -> sp.Basic:
    """a_n > 1 as n > 2 if a_n = n - 1, which shows whether it makes an earlier one idle."""
    if isinstance(requirement, sp.Gt) and requirement.rhs.is_number:
        sums = {update.symbol: update.value for update in space.updates if update.value.is_Add}
        number, rest = requirement.lhs.xreplace(sums).as_coeff_Add()
        if rest.is_Symbol:
            return rest > requirement.rhs - number
    return requirement


def _may_fail(requirement: sp.Basic, space: Workspace) -> bool:
    """Whether the model's own conditions leave it open: y <= n settles b + n - y > 0."""
    if not isinstance(requirement, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        return True
    gap, is_strict = requirement.gts - requirement.lts, requirement.rel_op in ("<", ">")
    counts = (dot for dot in gap.atoms(Dot) if sign(dot, space.known) == 1)
    if gap.xreplace({dot: sp.Dummy(nonnegative=True) for dot in counts}).is_positive:
        return False
    stated = (c for c in space.model.conditions if isinstance(c, sp.Lt | sp.Le | sp.Gt | sp.Ge))
    margins = (gap - (condition.gts - condition.lts) for condition in stated)
    return not any(x.is_positive if is_strict else x.is_nonnegative for x in margins)


def _require_proportion(latent: Expr, precision: Expr, problem: Problem, space: Workspace) -> None:
    """A precision that is a sum in another latent leaves a log of that sum, which no family has."""
    held = space.latents_in([precision])
    if not all(problem.support(other).whole for other in held):
        raise Obstacle(held, sp.Tuple(log_det(precision)), "kernel", without=[latent])
