"""From a Model to its Solution.

1. `priors` and `likelihood` write the log densities, and `gather` sums rows into statistics.
2. `chain` integrates the latents out one at a time. For each, `match` finds the family of its
   terms, after `complete` has merged any squares, and `naming` names the parameters. `discover`
   supplies a prior where there is none. What remains is the log evidence.
3. `predict` runs the same rules on the posterior, for marginals and predictives.

A mixture prior repeats 2 and 3 for each component, and `mix` reweights them.
"""

from __future__ import annotations

import contextlib
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import Expr

from ...algebra.simplify import collect_logs, size, tidy
from ...algebra.substitute import substitute
from ...families.truncation import distribution_of
from ...records.explanation import Equation, Probability, Step
from ...records.expressions import LogNormaliser
from ...records.model import Call, Draw, MixturePrior, Model, Unknown
from ...records.quantities import Update
from ...records.solution import ClosedForm, KernelOnly
from ..kernels.priors import PriorTerm, prior_term
from ..limits import check_size
from ..obstacle import Obstacle
from ..statistics.gather import Gathered
from ..statistics.table import Table
from ..workspace import Workspace
from . import once, predict
from .chain import Problem, Progress, eliminate_all, eliminate_numerically, in_the_other_order
from .derived import posterior_of
from .found_priors import on_the_circle, with_priors
from .joint_prior import kernel_only, normalised_pair
from .mixture_prior import mix
from .point_prior import solve_at_points


def solve(model: Model, numerical: bool | None = None) -> ClosedForm | KernelOnly:
    """The closed form of a flat model. Raises `Obstacle` if there is none.

    `numerical` is whether a scalar whose prior is not conjugate is normalised by quadrature. With
    None it is, unless another prior would spare that: the refusal then names that prior.
    """
    check_size(model)
    given = partial(_given, numerical)
    return once.with_before(given(model.draws_of("observed"), Workspace.of(model)), given)


def _given(
    numerical: bool | None, seen: tuple[Draw, ...], space: Workspace
) -> ClosedForm | KernelOnly:
    """The closed form once these statements' data have been seen."""
    model = space.model
    rows, gathered = once.likelihood(seen, space, tallies=numerical is not False)
    space = space.after(reductions=gathered.reductions)
    model = on_the_circle(model, gathered.log_likelihood, space)
    solve_one = partial(_solve_one, numerical)
    if any(isinstance(draw.source, MixturePrior) for draw in model.draws):
        return mix(
            model, lambda part, own: solve_at_points(solve_one, part, rows, gathered, own), space
        )
    return solve_at_points(solve_one, model, rows, gathered, space)


def _solve_one(
    numerical: bool | None, model: Model, rows: Expr, gathered: Gathered, space: Workspace
) -> ClosedForm | KernelOnly:
    priors = {
        draw.variable.symbol: draw.variable.domain
        if isinstance(draw.source, Unknown)
        else prior_term(draw, space)
        for draw in reversed(model.draws_of("latent"))
    }
    data = model.symbols("observed")
    prior = sp.Add(*(term.expr for term in priors.values() if isinstance(term, PriorTerm)))
    known = tuple(latent for latent, term in priors.items() if isinstance(term, PriorTerm))
    problem = Problem(priors, gathered.bounds, data)
    joint = problem.joint(priors, collect_logs(prior + gathered.log_likelihood), space)
    steps = _joint_steps(joint, collect_logs(prior) + rows, bool(known), gathered)
    start = Progress(prior + gathered.log_likelihood, tuple(priors), space, steps=steps)
    reordered = None
    try:
        done = eliminate_all(start, problem)
    except Obstacle:
        is_one_scalar = len(priors) == 1 and not any(z.is_Matrix for z in priors)
        has_matrix = any(z.is_Matrix and z.cols != 1 for z in priors)
        if not (known or is_one_scalar or gathered.bounds or has_matrix):
            if pair := normalised_pair(model, gathered.log_likelihood, steps, space.trial()):
                return _solution(*pair, data)
            return kernel_only(model, gathered.log_likelihood, steps, space)
        if numerical is None:
            numerical = not _prior_is_in_the_way(model, gathered, problem, space)
        if not (numerical and (integrated := eliminate_numerically(start, problem))):
            raise
        done, reordered = integrated, in_the_other_order(start, problem, integrated)
        if reordered:
            done = replace(done, space=replace(done.space, names=reordered.space.names))
    sources = {found.distribution.variable: found.call for found in done.found}
    conditions = tuple(condition for found in done.found for condition in found.conditions)
    model = with_priors(model, sources, done.space.names.found_constants, conditions)
    if done.found:  # a prior that was found may hold latents from later lines
        place = {latent: k for k, latent in enumerate(reversed(list(done.chain)))}
        found_order = sorted(model.draws, key=lambda d: place.get(d.variable.symbol, len(place)))
        model = replace(model, draws=tuple(found_order))
    return _solution(model, done, data, reordered)


def _prior_is_in_the_way(
    model: Model, gathered: Gathered, problem: Problem, space: Workspace
) -> bool:
    """Whether other priors would need no quadrature, and these have no plain claim to stay.

    A constant prior has one, and so has any prior of a count or of a latent that the data bound.
    """
    latents = model.having("latent")
    stated = [(z, term) for z, term in problem.priors.items() if isinstance(term, PriorTerm)]
    is_constant = any(not term.expr.has(latent) for latent, term in stated)
    if is_constant or problem.bounds or any(latent.domain.whole for latent in latents):
        return False
    unknown = {latent.symbol: latent.domain for latent in reversed(latents)}
    start = Progress(gathered.log_likelihood, tuple(unknown), space.trial())
    try:
        found = eliminate_all(start, replace(problem, priors=unknown))
    except Obstacle:
        return False
    return not found.expr.has(LogNormaliser)


def _joint_steps(
    joint: Equation, by_rows: Expr, has_prior: bool, gathered: Gathered
) -> tuple[Step, ...]:
    """The log joint density with a term for each row, and then as `joint` has it, in statistics."""
    definitions = {line.left: line.right for line in gathered.definitions}
    within = tuple(bound.xreplace(definitions) for bound in joint.within)
    title, words = "Likelihood", "The log likelihood has a term for each observation."
    if has_prior:
        title = "Prior times likelihood"
        words = "The log joint density is the log prior plus a term for each observation."
    if all(reduction.method == "single" for reduction in gathered.reductions):
        words = "The log joint density is the log prior plus the log likelihood."
        words = words if has_prior else "The log likelihood is that of the one observation."
    product = Step(title, (words,), (replace(joint, right=by_rows, within=within),))
    if not definitions:
        return (product,)
    title = "Sufficient statistics"
    words = "Once the terms are gathered, the data enter only as follows."
    if any(reduction.method == "tally" for reduction in gathered.reductions):
        title = "Gather the terms"
        words = "Terms that tie a latent to each observation stay as sums, and the others reduce."
    if any(reduction.method == "factor" for reduction in gathered.reductions):
        title = "Matrix form"
        words = "With the observations stacked, the sum over them is a single square."
    return product, Step(title, (words,), (*gathered.definitions, joint))


def _solution(
    model: Model, done: Progress, data: tuple[Expr, ...], reordered: Progress | None = None
) -> ClosedForm:
    """The last link of a `reordered` chain is a marginal too."""
    space, chain, steps = done.space, done.chain, list(done.steps)
    evidence = collect_logs(done.expr, lambda coefficient: _shortest(coefficient, space.updates))
    if any(variable.once for variable in model.variables.values()):
        evidence = once.cancelled(evidence, space.updates, space.known)
    if not space.improper:
        how = (
            "summed" if all(link.family.support.whole for link in chain.values()) else "integrated"
        )
        words = f"With every latent {how} out, what remains is the log evidence."
        if not chain:
            words = "With no latent to integrate out, the log likelihood is the log evidence."
        equation = Equation(Probability(data, log=True), "=", evidence)
        steps.append(Step("Evidence", (words,), (equation,)))
    after = replace(space, latents=frozenset(chain), naming=False, improper=False)
    marginals, predictives, derived = {}, {}, {}
    for latent in chain:
        if reordered and not (link := reordered.chain[latent]).given:
            marginals[latent.name] = link
            steps += reordered.steps
            continue
        with contextlib.suppress(Obstacle):
            marginals[latent.name], shown = predict.marginal(latent, chain, after)
            steps += shown
    for draw in model.draws_of("observed"):
        assert isinstance(draw.source, Call)
        row = distribution_of(draw.variable.symbol, draw.source, model)
        table = Table.of(model, draw.variable.plates, after)
        with contextlib.suppress(Obstacle):
            average = once.predictive if draw.variable.once else predict.predictive_of_any
            predictives[draw.variable.name], step = average(row, chain, data, table)
            steps.append(step)
    for name, quantity in model.abbreviations.items():
        with contextlib.suppress(Obstacle):
            if dist := posterior_of(quantity, chain, after):
                derived[name] = dist
    return ClosedForm(
        model=model,
        reductions=space.reductions,
        updates=space.updates,
        chain={latent.name: dist for latent, dist in chain.items()},
        marginals=marginals,
        predictives=predictives,
        derived=derived,
        log_evidence=evidence,
        steps=tuple(steps),
        improper=space.improper,
        requirements=done.requirements,
        families=space.names.families,
    )


def _shortest(coefficient: Expr, updates: tuple[Update, ...]) -> Expr:
    """A coefficient such as (nu_n - nu) d / 2 as n d / 2."""
    sums = {u.symbol: u.value for u in updates if u.value.is_Add}
    return min(tidy(coefficient), tidy(substitute(coefficient, sums)), key=size)
