"""What a sampler computes from its draws, as procedures: abbreviations, and new rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import sympy as sp

from ...families import BUILTIN
from ...families.comparisons import limits_on
from ...families.truncation import distribution_of
from ...records.expressions import Indicator
from ...records.model import Abbreviation, Call, Draw, Model, Variable
from ...records.moves import Restriction, Sweep
from ...records.ranges import range_of
from ...records.references import bases_in
from .program import Procedure, Program
from .restricted import limits_of


def lower_predictive(program: Program, solution: Sweep) -> Iterator[Procedure]:
    """Abbreviations, distributions that the joint density does without, and the data's limits."""
    model = program.model
    for name, short in quantities(model).items():
        doc = f"The value of {name}."
        yield Procedure("abbreviation", name, doc, (), short.value, plates=short.plates)
    present = {each.subject for each in program.having("prior", "likelihood")}
    for draw in simulated_draws(model):
        if (name := draw.variable.name) not in present:
            distribution = distribution_of(draw.symbol, draw.calls[0], model)
            doc = f"The distribution of a new {name}."
            yield Procedure("new", name, doc, (), distribution, plates=draw.plates)
    for name, (drawn, restriction) in integrated(solution).items():
        seen, *bounds = limits_of(restriction, program.recorded.get(name))
        doc = f"What {name} shows of {drawn.name}: its value or else NaN, and its two bounds."
        limits = sp.nan if seen is None else seen, *bounds
        yield Procedure("limits", name, doc, (), limits, plates=drawn.plates)


def quantities(model: Model) -> dict[str, Abbreviation]:
    """The abbreviations, and the observed comparisons that have gaps to fill."""
    gapped = {
        c.variable.name: Abbreviation(c.variable.symbol, Indicator(c.relation), c.variable.plates)
        for c in model.comparisons
        if c.variable.missing
    }
    return {**model.abbreviations, **gapped}


def simulated_draws(model: Model) -> list[Draw]:
    """The statements that can draw all their rows at once: of data, and of indexed latents."""
    draws = [
        draw
        for draw in model.draws
        if isinstance(draw.source, Call) and not draw.part
        if draw.variable.role == "observed" or draw.plates
    ]
    for each in model.comparisons:
        certain = Call(BUILTIN["Bernoulli"][0], {"p": Indicator(each.relation)})
        draws.append(Draw(each.variable, certain, each.line))
    return draws


def integrated(solution: Sweep) -> dict[str, tuple[Variable, Restriction]]:
    """For each observed name that only bounds a drawn value, that value and the bounds."""
    model = solution.model
    whole = [draw.variable for draw in simulated_draws(model)]
    found = {}
    for move in solution.moves:
        if (restriction := move.restriction) and (drawn := move.latents[0]) in whole:
            if restriction.event is not None:
                found[drawn.name] = drawn, restriction
            for seen in dict.fromkeys(limit.seen for limit in restriction.limits):
                own = tuple(limit for limit in restriction.limits if limit.seen == seen)
                found[seen.name] = drawn, Restriction(limits=own)
    known = {v.symbol: range_of(v.domain) for v in model.variables.values()}
    for each, draw in product(model.comparisons, behind_comparisons(model)):
        if limits := limits_on(draw.variable, each, known):  # whichever move draws that latent
            found.setdefault(each.variable.name, (draw.variable, Restriction(limits=limits)))
    return found


def behind_comparisons(model: Model) -> list[Draw]:
    """The draws of the latents that have a value for each row of an observed comparison."""
    return [
        draw
        for draw in simulated_draws(model)
        if draw.variable.role == "latent"
        if any(
            draw.plates == each.variable.plates and draw.symbol in each.relation.free_symbols
            for each in model.comparisons
        )
    ]


def predictors(model: Model) -> list[Variable]:
    """The covariates that new data depend on directly. A new row is never censored."""
    draws = [draw for draw in simulated_draws(model) if draw.variable.role == "observed"]
    calls = [replace(draw.calls[0], event=None) for draw in (*draws, *behind_comparisons(model))]
    used = bases_in(part for call in calls for part in call.expressions)
    return [variable for variable in model.having("covariate") if variable.symbol in used]


def optional_columns(model: Model) -> list[Variable]:
    """The covariates that only abbreviations use."""
    return [variable for variable in model.having("covariate") if variable not in model.columns]
