"""Names for a Normal's mean and variance, where the rules left them as bulky formulas.

The rules name neither if they hold a latent, differ from row to row, or hold only constants.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import count

import sympy as sp
from sympy import Expr

from ...algebra.simplify import collect_logs
from ...families import densities
from ...records.distribution import Distribution, Mixture
from ...records.explanation import Equation, Probability, Step
from ...records.moves import Sweep
from ...records.quantities import Update
from ...records.ranges import stated_ranges
from ...records.solution import ClosedForm, MixtureOf, Solution
from ...records.traversal import mapped


def with_named_moments(solution: Solution) -> Solution:
    """A solution for display only, in which each sum of precisions has a name."""
    if not solution.model.is_flat or type(solution) not in (ClosedForm, MixtureOf, Sweep):
        return solution
    for place in range(len(solution.steps)):
        dist = next((line.right for line in solution.steps[place].equations[-1:]), None)
        if isinstance(dist, Distribution) and (precision := _precision(dist, solution)):
            solution = _with_moments(solution, place, dist, precision)
    return solution


def _precision(dist: Distribution, solution: Solution) -> Expr | None:
    """The precision of a latent's scalar Normal conditional, if it is a sum."""
    exponent = dist.family.conventions.variance_power
    if not exponent or dist.variable.is_Matrix:
        return None
    own = solution.conditionals.get(dist.variable.name)
    if isinstance(own, Mixture):  # its components' updates are no functions of latents
        links = [] if dist.given else list(own.components)
    else:
        links = [own] if own else []
    precision = list(dist.params.values())[-1] ** -exponent
    is_conditional = any(link.params == dist.params for link in links)
    return precision if is_conditional and precision.is_Add else None


def _with_moments(solution: Solution, place: int, dist: Distribution, precision: Expr) -> Solution:
    """The solution with the names in all its formulas, and defined in the step at `place`."""
    latent = solution.model.variables[dist.variable.name]
    letter = next((each for each in "VUR" if each not in solution.model.variables), "V")
    variance = sp.Symbol(_fresh(letter, solution), positive=True)
    varies = solution.model.indexing.letters_in(precision)
    named = [Update(variance, 1 / precision, plates=latent.plates if varies else ())]
    average = _by_variance(next(iter(dist.params.values())), precision, variance)
    if average.has(variance):
        mean = sp.Symbol(_fresh(latent.name, solution), real=True)
        named.append(Update(mean, average, plates=latent.plates))

    def rewrite(expr: Expr) -> Expr:
        shorter = _by_variance(expr, precision, variance)
        return shorter.subs(average, named[1].symbol) if named[1:] and shorter != expr else shorter

    solution = mapped(solution, rewrite)
    steps = [_restated(step, variance, solution) for step in solution.steps]
    updates = solution.updates
    lines = steps[place].equations
    kernels = sum(line.relation == "=+" for line in lines)
    start = kernels if any(update.value.has(variance) for update in updates) else len(lines) - 1
    definitions = (Equation(update.symbol, "=", update.value) for update in named)
    steps[place] = replace(steps[place], equations=(*lines[:start], *definitions, *lines[start:]))
    first = next((k for k, update in enumerate(updates) if update.value.has(variance)), 0)
    return replace(
        solution, steps=tuple(steps), updates=(*updates[:first], *named, *updates[first:])
    )


def _restated(step: Step, variance: Expr, solution: Solution) -> Step:
    """If a step ends in a Normal that holds the named variance, so does its log density."""
    if len(step.equations) < 2:
        return step
    *before, density, last = step.equations
    dist = last.right
    if not (isinstance(last.left, Probability) and isinstance(dist, Distribution)):
        return step
    is_normal = dist.family.conventions.variance_power and not dist.variable.is_Matrix
    is_its_log = (density.left, density.relation) == (replace(last.left, log=True), "=")
    if not (is_normal and is_its_log and any(v.has(variance) for v in dist.params.values())):
        return step
    log = collect_logs(densities.log_kernel(dist, stated_ranges(solution.model)))
    return replace(step, equations=(*before, replace(density, right=log), last))


def _by_variance(expr: Expr, precision: Expr, variance: Expr) -> Expr:
    """An expression with each numerical multiple of the precision written by its reciprocal."""
    content, primitive = precision.as_content_primitive()
    sums = {add: add.as_content_primitive() for add in expr.atoms(sp.Add) if not add.is_Matrix}
    multiples = {
        add: (number if rest == primitive else -number) / content / variance
        for add, (number, rest) in sums.items()
        if rest in (primitive, -primitive)
    }
    return expr.xreplace({sp.log(precision): -sp.log(variance), **multiples})


def _fresh(stem: str, solution: Solution) -> str:
    """A name for one more update, as the rules would give it."""
    taken = {*solution.model.variables, *(update.symbol.name for update in solution.updates)}
    names = (f"{stem}{k if k > 1 else ''}_{'post' if solution.once else 'n'}" for k in count(1))
    return next(name for name in names if name not in taken)
