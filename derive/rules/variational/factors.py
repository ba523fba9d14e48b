"""The update of one factor: the log joint density, averaged over all the other factors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.logs import shift_gammas
from ...algebra.symbols import Targets, holds, symbols_of
from ...algebra.terms import split
from ...families import BUILTIN, densities
from ...families.truncation import distribution_of, support_of
from ...records.distribution import Distribution
from ...records.expressions import RowSum
from ...records.mean_field import Factor, LabelFactor
from ...records.model import Variable
from ...records.moves import Coupling
from ...records.plates import letters_of
from ...records.quantities import Update
from ...records.ranges import REAL, value_range
from ...records.references import Indices, bases_in
from ..closed_form.chain import Problem, Progress, eliminate_all
from ..indexed.views import may_meet
from ..kernels.eliminate import Prior
from ..kernels.naming import apart
from ..kernels.priors import PriorTerm
from ..obstacle import Obstacle
from ..workspace import Workspace
from .blocks import Block, is_categorical
from .moments import Averager
from .rows import Row, seen_by
from .sums import WeightedTable, summed


class FoundFactor(NamedTuple):
    """A factor, one element's log density up to a constant, and the setting for the next one."""

    factor: Factor
    log_density: Expr
    space: Workspace


def named_factor(
    block: Block, rows: Sequence[Row], averager: Averager, earlier: Workspace
) -> FoundFactor:
    """A factor in known families. It is in the block's plain symbols."""
    indexing, own = earlier.model.indexing, letters_of(block.plates)
    mentions = [(row, block.mentions([row.log_density], indexing)) for row in rows]
    tied = _couplings(mentions)
    _refuse_couplings(block, mentions)
    targets = frozenset(map(block.variable, block.latents))
    # A factor that takes turns sums only a turn's rows, so it shares no statistics.
    space = replace(earlier, latents=targets, reductions=() if tied else earlier.reductions)
    terms = []
    for row, elements in mentions:
        for element in elements:
            members = [indexing.at(latent.symbol, element) for latent in block.latents]
            parts = [row.log_density, row.weight(indexing), *members]
            seen = seen_by(element, block.indexed, row, parts, averager.space)
            value, weight, *members = seen.expressions
            at_own = (indexing.at(latent.symbol, own) for latent in block.latents)
            value = value.xreplace(dict(zip(members, at_own, strict=True)))
            uses = frozenset(block.isolated(value, own, indexing))
            value = split(value, uses, space.known).varying
            value = averager(value, block.isolated(value, own, indexing))
            term, after = summed(seen, value, weight, block.plates, space)
            space.names.adopt(after.names)
            terms.append(term)
            space = replace(space, reductions=after.reductions)
    expr = shift_gammas(sp.Add(*terms))
    chain, updates = _chain(block, expr, space)
    sums = space.sums_read_by(update.value for update in updates)
    factor = Factor(block.latents, block.plates, sums, updates, chain, tied)
    after = earlier if tied else replace(earlier, reductions=space.reductions)
    return FoundFactor(factor, split(expr, targets, space.known).varying, after)


def label_factor(
    block: Block, probabilities: Variable, values: Mapping[Row, Expr], space: Workspace
) -> LabelFactor:
    """A label's factor, given the expected log density of each row."""
    indexing, names, [latent] = space.model.indexing, space.names, block.latents
    terms, sums, mentions = [], [], []
    for row, value in values.items():
        choices = {
            k: c for k, c in enumerate(row.choices) if c.probabilities == probabilities.symbol
        }
        mentions.append((row, tuple(choice.element for choice in choices.values())))
        for place, choice in choices.items():
            parts = [value, row.weight(indexing, given=place)]
            seen = seen_by((*choice.element, choice.value), probabilities, row, parts, space)
            summand, weight = seen.expressions
            if seen.key is None:
                terms.append(seen.window * weight * summand)
                continue
            table = WeightedTable.for_rows(seen, summand, weight, probabilities.plates, space)
            terms.append(table.named_sum(f"L_{row.draw.variable.name}", summand, REAL))
            sums += table.reductions
    plates, r = probabilities.plates, probabilities.symbol
    log_weights = names.symbol(names.fresh(f"log_{r.name}_raw"), m.ONE, REAL)
    update = Update(log_weights, sp.Add(*terms), plates=plates)
    letter, size, own = plates[-1].letter, plates[-1].size, letters_of(block.plates)
    if any(map(is_categorical, space.model.draws_for(latent))):
        family, p = "Categorical", indexing.at(r, own)
    else:
        family, p = "Bernoulli", indexing.at(r, (*own, 1))
    dist = Distribution(latent.symbol, BUILTIN[family][0], {"p": p})
    normalised = sp.exp(log_weights) / RowSum(sp.exp(log_weights), letter, size)
    return LabelFactor(
        block.latents,
        block.plates,
        tuple(sums),
        (update,),
        {latent.name: dist},
        _couplings(mentions),
        marginals={latent.name: dist},
        entropy=-RowSum(r * sp.log(r), letter, size),
        values=plates[-1],
        probabilities=Update(r, normalised, plates=plates),
    )


def _couplings(mentions: Iterable[tuple[Row, tuple[Indices, ...]]]) -> tuple[Coupling, ...]:
    found = []
    for row, keys in mentions:
        used = bases_in(sum(keys, ()))
        plates = [p for p in row.plates if p in row.draw.plates or p.letter in used]
        found += [Coupling(tuple(plates), keys)] * (len(keys) > 1)
    return tuple(dict.fromkeys(found))


def _refuse_couplings(block: Block, mentions: Iterable[tuple[Row, tuple[Indices, ...]]]) -> None:
    symbols = [latent.symbol for latent in block.latents]
    for row, keys in mentions:
        if len(keys) > 1 and len(symbols) > 1:
            cause = f"a row of {row.draw.variable.name} uses two elements of the joint factor"
            raise Obstacle(symbols, None, cause)
        if may_meet(keys) and bases_in(sum(keys, ())) & {choice.value for choice in row.choices}:
            raise Obstacle(symbols, None, "labels may send two of its uses in a row to one element")


def _chain(
    block: Block, expr: Expr, space: Workspace
) -> tuple[dict[str, Distribution], tuple[Update, ...]]:
    """Each latent's distribution given those after it, in parameters that all have names."""
    priors = {block.variable(latent): _prior(latent, block, space) for latent in block.latents}
    done = eliminate_all(Progress(expr, tuple(priors), space), Problem(priors, [], ()))
    space.names.adopt(done.space.names)
    chain, updates = {}, list(done.space.updates)
    for variable, dist in done.chain.items():
        if not dist.family.name:
            raise Obstacle([variable], None, "it is in no named family")
        params = {}
        for key, value in dist.params.items():
            stem, known = f"{variable.name}_{key}", frozenset(u.symbol for u in updates)
            params[key], new = _named(stem, value, known, space)
            updates += new
        chain[variable.name] = replace(dist, params=params)
    return chain, tuple(replace(update, plates=block.plates) for update in updates)


def _named(stem: str, value: Expr, known: Targets, space: Workspace) -> tuple[Expr, list[Update]]:
    """A parameter that holds only updates, outer latents and constants without indices."""
    others = symbols_of(value) - known - space.latents
    if others <= space.names.constants and not any(map(space.model.indexing.letters_in, others)):
        return value, []
    free, held = apart(value, space)
    if holds(held, others):
        raise Obstacle(space.latents_in([held]), value, "a parameter mixes it with other factors")
    name = space.names.fresh(stem, suffix="_n")
    symbol = space.names.symbol(name, free, value_range(free, space.known))
    return m.times(held, symbol), [Update(symbol, free)]


def _prior(latent: Variable, block: Block, space: Workspace) -> PriorTerm:
    """The family to try first, with those of the prior's arguments that no other factor enters."""
    *earlier, draw = space.model.draws_for(latent)
    if latent.plates != block.plates:
        return PriorTerm(sp.S.Zero, latent.domain, Prior())
    dist = distribution_of(latent.symbol, draw.calls[0], space.model)
    foreign = set(space.model.symbols("latent"))

    def is_own(value: Expr) -> bool:
        return foreign.isdisjoint(bases_in(symbols_of(value) - space.latents))

    args = {key: value for key, value in dist.params.items() if is_own(value) and not draw.part}
    support = densities.support(dist)
    if any(support_of(other, space.model) != support for other in earlier):
        raise Obstacle([latent.symbol], None, "its elements have different supports")
    return PriorTerm(sp.S.Zero, support, Prior(dist.family, args))
