"""Values of which the data show only a part, and which a sampler therefore draws.

A gap shows nothing of a value, a censored row shows that it is above the recorded one, and an
observed comparison shows which side of a threshold it is on. In each case the value has the full
conditional that it would have if nothing were seen of it, restricted to what agrees with the data
(Gelfand, Smith and Lee, 1992). All the other latents then see complete data.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...families.comparisons import limits_on
from ...families.truncation import distribution_of
from ...records.explanation import Equation, Probability, Step
from ...records.expressions import Indicator
from ...records.model import Call, Comparison, Draw, Improper, Model, Variable
from ...records.moves import Exact, Restriction, Sliced
from ...records.references import bases_in
from ..obstacle import Obstacle
from ..statistics.likelihood import row_term
from ..workspace import Workspace
from .found import FoundMove

MoveFinder = Callable[[Variable, Workspace], FoundMove]


def completed(space: Workspace, find: MoveFinder) -> tuple[Workspace, dict[str, Restriction]]:
    """The setting in which the data are complete, and the observed names that must be drawn.

    A censored name is among them only if its survival function would break some conjugacy.
    """
    model, drawn = space.model, {}
    for comparison in model.comparisons:
        space = _with_draws(space, (*space.model.draws, _as_factor(comparison)))
    for draw in model.draws_of("observed"):
        variable, event = draw.variable, draw.calls[0].event if draw.calls else None
        if event is not None and _is_better_drawn(draw, space, find):
            space, drawn[variable.name] = _uncensored(draw, space), Restriction(True, event)
        elif variable.missing:
            if event is not None or variable.domain.structure == "definite":
                cause = "gaps can't be filled in a covariance, or in censored data that others use"
                raise Obstacle([variable.symbol], None, cause)
            drawn[variable.name] = Restriction(recorded=True)
    return space, drawn


def recorded_move(
    variable: Variable, restriction: Restriction, space: Workspace, find: MoveFinder
) -> FoundMove:
    """The move of an observed name's gaps or censored rows. `find` moves elements one by one."""
    model = space.model
    unknown = replace(variable, role="latent")
    draws = [replace(d, variable=unknown) if d.variable == variable else d for d in model.draws]
    as_latent = replace(model, variables={**model.variables, variable.name: unknown})
    inner = replace(space, model=replace(as_latent, draws=tuple(draws)))
    if _is_leaf(variable, model):
        [draw] = (draw for draw in draws if draw.variable == unknown)
        own = distribution_of(draw.symbol, draw.calls[0], model)
        if own.family.builtin or restriction.event is not None:
            move = Exact((variable,), (), (), (), own)
            return _restricted(FoundMove(move, (), space), restriction, space)
    found = find(unknown, replace(inner, latents=space.latents | {variable.symbol}))
    found = found._replace(move=replace(found.move, latents=(variable,)))
    return _restricted(found, restriction, space)


def compared_move(latent: Variable, space: Workspace, find: MoveFinder) -> FoundMove:
    """A latent's move: an exact one within limits if that is all that comparisons make of it.

    Otherwise the comparisons are terms of its kernel like any other.
    """
    own = [c for c in space.model.comparisons if latent.symbol in bases_in([c.relation])]
    limits = [limits_on(latent, comparison, space.known) for comparison in own]
    if own and all(limits) and not latent.domain.whole:
        compared = [comparison.variable for comparison in own]
        others = (draw for draw in space.model.draws if draw.variable not in compared)
        found = find(latent, _with_draws(space.trial(), others))
        if isinstance(found.move, Exact):
            return _restricted(found, Restriction(limits=sum(limits, ())), space)
    return find(latent, space)


def _restricted(found: FoundMove, restriction: Restriction, outer: Workspace) -> FoundMove:
    [latent] = found.move.latents
    step = Step(f"What the data show of {latent.name}", restriction.sentence(latent), ())

    def within(line: Equation) -> Equation:
        if not isinstance(line.left, Probability):
            return line
        return replace(line, within=(*line.within, *restriction.relations(latent)))

    steps = (replace(each, equations=tuple(map(within, each.equations))) for each in found.steps)
    space = replace(found.space, model=outer.model, latents=outer.latents)
    return FoundMove(replace(found.move, restriction=restriction), (*steps, step), space)


def _as_factor(comparison: Comparison) -> Draw:
    """The factor that is 0 where a relation belies the data, and 1 elsewhere or in a gap."""
    seen, holds = comparison.variable.symbol, Indicator(comparison.relation)
    wrong = Indicator(2 * seen > 1) * (1 - holds) + Indicator(2 * seen < 1) * holds
    return Draw(comparison.variable, Improper(1 - wrong), comparison.line)


def _is_better_drawn(draw: Draw, space: Workspace, find: MoveFinder) -> bool:
    """Whether a censored name should be drawn: where another draw uses it, it never is."""
    if not _is_leaf(draw.variable, space.model):
        return False
    try:
        row_term(draw, space.trial())
        parents = (v for v in space.model.having("latent") if v.symbol in draw.uses)
        sliced = [v for v in parents if isinstance(find(v, space.trial()).move, Sliced)]
    except Obstacle:
        return True
    complete = _uncensored(draw, space)
    gains = (isinstance(find(latent, complete.trial()).move, Exact) for latent in sliced)
    return draw.variable.missing or any(gains)


def _is_leaf(variable: Variable, model: Model) -> bool:
    """Whether one statement draws all its rows, and nothing depends on them."""
    users = bases_in(comparison.relation for comparison in model.comparisons)
    parts = (draw.part for draw in model.draws_for(variable))
    return variable.symbol not in users.union(*(d.uses for d in model.draws)) and not any(parts)


def _uncensored(draw: Draw, space: Workspace) -> Workspace:
    assert isinstance(draw.source, Call)
    plain = replace(draw, source=replace(draw.source, event=None))
    return _with_draws(space, (plain if each is draw else each for each in space.model.draws))


def _with_draws(space: Workspace, draws: Iterable[Draw]) -> Workspace:
    return replace(space, model=replace(space.model, draws=tuple(draws)))
