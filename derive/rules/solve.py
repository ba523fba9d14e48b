"""From a Model to its Solution.

1. `draws` writes each statement as a log density, and `gather` sums the rows into statistics.
2. `posterior` integrates the latents out one at a time. For each, `match` finds the family of its
   terms, after `complete` has merged any squares, and `updates` names the parameters. `discover`
   supplies a prior where there is none. What remains is the log evidence.
3. `predict` runs the same rules on the posterior, for marginals and predictives.

A mixture prior repeats 2 and 3 for each component, and `mix` reweights them.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ..algebra.simplify import collect_logs, size, tidy
from ..algebra.substitute import substitute
from ..families.family import Domain
from ..model import Blend, Call, Improper, Model, Unknown, Variable
from ..solution import Equation, Probability, Solution, Update
from . import predict
from .discover import natural_prior
from .draws import PriorTerm, distribution_of, likelihood, prior_term
from .gather import Gathered
from .mix import mix
from .posterior import Problem, Progress, eliminate_all
from .workspace import Obstacle, Workspace


def solve(model: Model) -> Solution:
    """The closed form of a model. Raises `Obstacle` if there is none."""
    if per_row := [v.symbol for v in model.having("latent") if v.index]:
        raise Obstacle(
            per_row, None, "it has a value for each row, so the latents grow with the data"
        )
    space = Workspace.of(model)
    rows, gathered = likelihood(model, model.draws_of("observed"), space)
    if not any(isinstance(draw.source, Blend) for draw in model.draws):
        return _solve_one(model, rows, gathered, space)
    components = []
    for weight, part in _components(model):
        solution = _solve_one(part, rows, gathered, space.fork())
        space.taken |= {update.symbol.name for update in solution.updates}
        space.taken |= solution.families.keys()
        space.families |= solution.families
        components.append((weight, solution))
    return mix(model, components, space)


def _components(model: Model) -> Iterable[tuple[Expr, Model]]:
    """Each choice of one component from each mixture, with its weight."""
    choices = [
        [
            (w, replace(draw, source=call))
            for w, call in zip(source.weights, source.components, strict=True)
        ]
        if isinstance(source := draw.source, Blend)
        else [(sp.S.One, draw)]
        for draw in model.draws
    ]
    for choice in itertools.product(*choices):
        weights, draws = zip(*choice, strict=True)
        yield sp.Mul(*weights), replace(model, draws=draws)


def _solve_one(model: Model, rows: Expr, gathered: Gathered, space: Workspace) -> Solution:
    priors = {
        draw.variable.symbol: draw.variable.domain
        if isinstance(draw.source, Unknown)
        else prior_term(draw, space)
        for draw in reversed(model.draws_of("latent"))
    }
    data = tuple(v.symbol for v in model.having("observed"))
    prior = sp.Add(*(term.expr for term in priors.values() if isinstance(term, PriorTerm)))
    known = tuple(latent for latent, term in priors.items() if isinstance(term, PriorTerm))
    joint = Probability((*known, *data), tuple(z for z in priors if z not in known), log=True)
    _record_joint(joint, prior, rows, gathered, space)
    start = Progress(prior + gathered.log_likelihood, tuple(priors), space)
    try:
        done = eliminate_all(start, Problem(priors, gathered.bounds, data))
    except Obstacle:
        if known or len(priors) == 1 or gathered.bounds or any(z.is_Matrix for z in priors):
            raise
        return _joint_family(model, gathered, space)
    for found in done.found:
        sources = {found.distribution.variable: found.call}
        model = _with_priors(model, sources, found.constants, found.conditions)
    return _solution(model, done, data)


def _record_joint(
    joint: Probability, prior: Expr, rows: Expr, gathered: Gathered, space: Workspace
) -> None:
    space.record(
        "Prior times likelihood",
        ("The log joint density is the log prior plus a term for each row.",),
        Equation(joint, "=", collect_logs(prior) + rows),
    )
    statistics = [
        pair for r in space.reductions if r.method != "count" for pair in r.statistics.items()
    ]
    space.record(
        "Sufficient statistics",
        ("Once the terms are gathered, the data enter only through these statistics.",),
        *(Equation(symbol, "=", definition) for symbol, definition in statistics),
        Equation(joint, "=", collect_logs(prior + gathered.log_likelihood)),
    )


def _solution(model: Model, done: Progress, data: tuple[Expr, ...]) -> Solution:
    space, chain = done.space, done.chain
    evidence = collect_logs(done.expr, lambda coefficient: _shortest(coefficient, space.updates))
    if not space.improper:
        space.record(
            "Evidence",
            ("With every latent integrated out, what remains is the log evidence.",),
            Equation(Probability(data, log=True), "=", evidence),
        )
    after = space.fork(
        latents=frozenset(chain),
        naming=False,
        improper=False,
        steps=space.steps,
        families=space.families,
    )
    marginals, predictives, derived = {}, {}, {}
    for latent in chain:
        with contextlib.suppress(Obstacle):
            marginals[latent.name] = predict.marginal(latent, chain, after)
    for draw in model.draws_of("observed"):
        assert isinstance(draw.source, Call)
        row = distribution_of(draw.variable.symbol, draw.source)
        with contextlib.suppress(Obstacle):
            predictives[draw.variable.name] = predict.predictive(row, chain, data, after)
    for name, quantity in model.abbreviations.items():
        with contextlib.suppress(Obstacle):
            if dist := predict.derived(quantity, chain, after):
                derived[name] = dist
    return Solution(
        model=model,
        reductions=tuple(space.reductions),
        updates=tuple(space.updates),
        chain={latent.name: dist for latent, dist in chain.items()},
        marginals=marginals,
        predictives=predictives,
        derived=derived,
        log_evidence=evidence,
        steps=tuple(space.steps),
        improper=space.improper,
        requirements=tuple(space.requirements),
        families=space.families,
    )


def _shortest(coefficient: Expr, updates: list[Update]) -> Expr:
    """A coefficient such as (nu_n - nu) d / 2 as n d / 2."""
    sums = {u.symbol: u.value for u in updates if u.value.is_Add}
    return min(tidy(coefficient), tidy(substitute(coefficient, sums)), key=size)


def _with_priors(
    model: Model,
    sources: dict[Expr, Call | Improper],
    constants: Iterable[Variable],
    conditions: tuple[sp.Rel, ...] = (),
) -> Model:
    draws = [replace(d, source=sources.get(d.variable.symbol, d.source)) for d in model.draws]
    variables = {constant.name: constant for constant in constants} | dict(model.variables)
    return replace(
        model, draws=tuple(draws), variables=variables, conditions=model.conditions + conditions
    )


def _joint_family(model: Model, gathered: Gathered, space: Workspace) -> Solution:
    """Several latents whose conjugate prior has no name: it has updates and a kernel, no more."""
    latents = tuple(v.symbol for v in model.having("latent"))
    domains: dict[Expr, Domain] = {}
    terms = natural_prior(gathered.log_likelihood, latents, space, domains)
    updates = [
        Update(sp.Symbol(space.fresh(constant.name, suffix="_n"), real=True), constant + statistic)
        for constant, (_, statistic) in terms.items()
    ]
    prior = sp.Add(*(constant * function for constant, (function, _) in terms.items()))
    kernel = prior.xreplace({c: update.symbol for c, update in zip(terms, updates, strict=True)})
    data = tuple(v.symbol for v in model.having("observed"))
    space.record(
        "Find a joint prior",
        ("No named family has the likelihood's functions of the latents, so give each a free "
         "coefficient. The data add their statistics to the coefficients.",),
        Equation(Probability(latents, log=True), "=+", prior),
        *(Equation(update.symbol, "=", update.value) for update in updates),
        Equation(Probability(latents, data, log=True), "=+", kernel),
    )  # fmt: skip
    sources: dict[Expr, Call | Improper] = dict.fromkeys(latents, Improper(sp.S.One))
    sources[latents[0]] = Improper(sp.exp(prior, evaluate=False))
    constants = [
        Variable(symbol.name, symbol, "constant", domain) for symbol, domain in domains.items()
    ]
    reductions = tuple(r for r in space.reductions if not r.for_evidence)
    model = _with_priors(model, sources, constants)
    return Solution(
        model,
        reductions,
        tuple(updates),
        {},
        {},
        {},
        {},
        None,
        tuple(space.steps),
        log_kernel=kernel,
    )
