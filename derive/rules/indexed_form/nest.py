"""From an indexed Model to its closed form, by nesting.

A level is the latents that have the same plates. For the innermost one:

1. Each row that uses it is sent to its element, and summed into that element's statistics.
2. The flat rules integrate out one element's latents, with the outer latents left as symbols.
3. What remains of the element is a row of the level above, whose columns are its statistics.

The latents with no index are the last level. Hypotheses are held fixed throughout, so the evidence
that is left is the weight of each.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr

from ...algebra.simplify import collect_logs
from ...algebra.symbols import all_symbols
from ...algebra.terms import split
from ...families import BUILTIN
from ...families.truncation import Bound
from ...records.distribution import Distribution
from ...records.explanation import Equation, Probability, Step, definitions, joined
from ...records.family import Domain
from ...records.indexed_form import IndexedForm, Level
from ...records.model import Draw, Improper, Model, Variable
from ...records.plates import Plates, letters_of, spelt, summed_over
from ...records.quantities import Reduction, Update
from ...records.references import IndexedSymbol, Indices, Reference, base_of
from ..closed_form.chain import Problem, Progress, eliminate_all
from ..gibbs.evaluated import picked
from ..kernels.priors import prior_term
from ..limits import check_size
from ..obstacle import Obstacle
from ..workspace import Workspace
from .integrals import marginals_and_predictives
from .rows import count_misfits, sum_rows
from .stand_ins import StandIns
from .structure import (
    as_statement,
    hypotheses_in,
    innermost,
    require_plain_statements,
    seen_from,
    with_fixed_latents,
)

Tables = dict[tuple[str, Plates, Indices], list[Draw]]


@dataclass
class _Nesting:
    """How far the work has come. `rows` are the statements and remainders not yet summed."""

    space: Workspace
    rows: list[Draw]
    hypotheses: tuple[Draw, ...]
    levels: list[Level] = field(default_factory=list)
    of_data: list[Reduction] = field(default_factory=list)
    chain: dict[Expr, Distribution] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)


def solve_indexed(model: Model) -> IndexedForm:
    """The closed form of an indexed model. Raises `Obstacle` if nesting finds none."""
    check_size(model)
    hypotheses, space = hypotheses_in(model), Workspace.of(model)
    space = replace(space, latents=space.latents - hypotheses.keys())
    require_plain_statements(space)
    misfits = count_misfits(hypotheses, space)
    priors = tuple(draw for draw in model.draws if draw.symbol in hypotheses)
    work = _Nesting(space.after(misfits.reductions), list(model.draws_of("observed")), priors)
    work.of_data += misfits.reductions
    while not work.levels or work.levels[-1].plates:
        try:
            _integrate_out(*_next_level(work), work)
        except Obstacle as obstacle:
            obstacle.latents = list(dict.fromkeys(map(base_of, obstacle.latents)))
            obstacle.without = [*work.chain, *obstacle.without]
            raise
    space = work.space
    levels = (level for level in work.levels if level.log_evidence != 0)
    evidence = sp.Add(*(summed_over(level.plates, level.log_evidence) for level in levels))
    if not space.improper:
        left = Probability((*hypotheses, *model.symbols("observed")), log=True)
        words = "Each integral leaves terms that hold no latent. Together they are the log evidence"
        sentence = words + " of each hypothesis, with its prior" * bool(hypotheses) + "."
        work.steps.append(Step("Evidence", (sentence,), (Equation(left, "=", evidence),)))
    found = marginals_and_predictives(work.chain, space)
    return IndexedForm(
        model=model,
        reductions=space.reductions,
        updates=space.updates,
        chain={latent.name: dist for latent, dist in work.chain.items()},
        weights={h.name: _over_values(h, values, space) for h, values in hypotheses.items()},
        marginals=found.marginals,
        predictives=found.predictives,
        derived=found.derived,
        log_evidence=evidence,
        steps=(*work.steps, *found.steps),
        improper=space.improper,
        requirements=tuple(need for level in work.levels for need in level.requirements),
        families=space.names.families,
        levels=tuple(work.levels),
        of_data=tuple(work.of_data),
        hypotheses=hypotheses,
        misfits=misfits.log_likelihood,
    )


def _over_values(latent: Expr, values: Domain, space: Workspace) -> Distribution:
    """A hypothesis's posterior, whose probabilities are its normalised weights."""
    name, length = space.names.fresh(f"p_{latent.name}"), values.upper - values.lower + 1
    return Distribution(latent, BUILTIN["Categorical"][0], {"p": sp.MatrixSymbol(name, length, 1)})


def _next_level(work: _Nesting) -> tuple[list[Variable], Tables]:
    """The first level whose elements fix all the latents of their rows, and those rows."""
    obstacles = []
    for level in innermost(work.space):
        latents, tables = {latent.symbol for latent in level}, Tables()
        is_last = not (level and level[0].plates)
        own = [draw for draw in work.rows if is_last or draw.uses & latents]
        try:
            for draw in own:
                viewed, key = seen_from(level, draw, work.space)
                source = draw.variable.name if isinstance(draw.source, Improper) else ""
                tables.setdefault((source, viewed.plates, key), []).append(viewed)
        except Obstacle as obstacle:
            obstacles.append(obstacle)
            continue
        work.rows = [draw for draw in work.rows if draw not in own]
        return level, tables
    cause = "their priors use one another's elements, so that neither is nested in the other"
    raise (obstacles or [Obstacle(work.space.latents_in(work.space.latents), None, cause)])[0]


def _integrate_out(level: Sequence[Variable], tables: Tables, work: _Nesting) -> None:
    """Add a level to the work, and leave its remainder among the rows."""
    plates, inner = level[0].plates if level else (), {latent.symbol for latent in level}
    expr, bounds, over_elements = _sum_tables(tables, plates, work)
    space, data = work.space, work.space.model.symbols("observed")
    draws = [d for d in reversed(space.model.draws_of("latent")) if d.symbol in inner]
    draws = [with_fixed_latents(level, draw, space) for draw in draws]
    chosen = [with_fixed_latents(level, draw, space) for draw in work.hypotheses if not plates]
    priors = {draw.symbol: prior_term(draw, space) for draw in draws}
    for draw in chosen:  # a probability that is a latent's component must stay a sum over them
        term = prior_term(draw, space).expr
        expr += term if draw.uses & space.latents else picked(term, space)
    expr += sp.Add(*(prior.expr for prior in priors.values()))
    held = [s for s in all_symbols([expr]) if base_of(s) in space.latents - inner]
    if len(held) > len(set(map(base_of, held))):
        raise Obstacle(held, None, f"each {level[0].name} ties several of its elements together")

    names = StandIns((expr, priors, bounds), space)
    outer = tuple(sorted(names.plain(held), key=str))
    domains = {z: space.model.variables[z.name].domain for z in outer}
    given = (*(draw.symbol for draw in work.hypotheses), *data)
    problem = Problem({**domains, **names.plain(priors)}, names.plain(bounds), given, outer)
    done = eliminate_all(Progress(names.plain(expr), tuple(priors), space), problem)
    terms = split(done.expr, frozenset(outer), done.space.known) if outer else None
    remainder, evidence = (terms.varying, terms.rest) if terms else (sp.S.Zero, done.expr)

    updates = names.written(done.space.updates[len(space.updates) :])
    space = replace(done.space, latents=space.latents - inner, updates=space.updates)
    for update in updates:
        space = _with_update(update, plates, space)
    work.space = space
    work.chain |= names.written(dict(done.chain))
    work.steps += names.written(done.steps)
    if terms:
        remainder = names.written(remainder)
        work.rows.append(as_statement(remainder, plates, level[0]))
        work.steps.append(_handing_on(level, remainder, space))
    updates = space.updates[len(space.updates) - len(updates) :]
    needs, evidence = names.written((done.requirements, collect_logs(evidence)))
    work.levels.append(Level(plates, over_elements, updates, needs, evidence))


def _sum_tables(
    tables: Tables, plates: Plates, work: _Nesting
) -> tuple[Expr, list[Bound], tuple[Reduction, ...]]:
    """One element's terms from all its rows, its bounds, and the sums over inner elements."""
    terms, bounds = [], []
    over_elements: list[Reduction] = []
    for (_, _, key), draws in tables.items():
        gathered, source = sum_rows(draws, key, plates, work.space), draws[0].variable
        named = {symbol: plates for r in gathered.reductions for symbol in r.statistics}
        work.space = work.space.after(gathered.reductions).with_quantities(named, Domain())
        is_data = source.role == "observed"
        (work.of_data if is_data else over_elements).extend(gathered.reductions)
        terms.append(gathered.log_likelihood)
        bounds += gathered.bounds
        rows = ("The ", source.symbol) if is_data else ("The terms from ", source.symbol)
        whose = (" that belong to one ", *joined(letters_of(plates))) if plates else ()
        sentence = (*rows, *whose, " enter only through these statistics.")
        title = "Sufficient statistics of" if is_data else "Pool over"
        if any(reduction.method == "factor" for reduction in gathered.reductions):
            title, sentence = "Matrix form of", (*rows, *whose, " are stacked.")
        if gathered.reductions:
            lines = definitions(gathered.reductions)
            work.steps.append(Step(f"{title} {source.name}", sentence, lines))
    return sp.Add(*terms), bounds, tuple(over_elements)


def _with_update(update: Update, plates: Plates, space: Workspace) -> Workspace:
    """The setting with an update, which has those of a level's plates that its value varies on."""
    letters = space.model.indexing.letters_in(update.value)
    update = replace(update, plates=tuple(plate for plate in plates if plate.letter in letters))
    return space.after(updates=[update]).with_quantities({update.symbol: update.plates}, Domain())


def _handing_on(level: Sequence[Variable], remainder: Expr, space: Workspace) -> Step:
    latent, name = level[0], space.names.fresh(f"ell_{level[0].name}")
    reference = Reference(sp.Symbol(name, real=True), letters_of(latent.plates))
    term = IndexedSymbol(f"{name}[{spelt(latent.plates)}]", reference, real=True)
    sentence = (
        "That density integrates to 1, so integrating over ",
        latent.symbol,
        " leaves its constant. For each ",
        *joined(letters_of(latent.plates)),
        ", the terms of its logarithm that hold the remaining latents are",
    )
    return Step(f"Integrate out {latent.name}", sentence, (Equation(term, "=", remainder),))
