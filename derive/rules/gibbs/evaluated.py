"""Moves that only evaluate a full conditional's kernel: at each of a few values, or along a slice.

The kernel is every term of the joint density that one element enters. It needs no family, so the
latent may stand anywhere: in an index, in a comparison, or twice in one row.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.logs import logistic
from ...algebra.simplify import collect_logs, log_terms
from ...algebra.symbols import Targets, all_symbols, symbols_of
from ...algebra.terms import TooLong
from ...families import BUILTIN, densities
from ...families.truncation import support_of
from ...records.distribution import Distribution
from ...records.explanation import Equation, Probability, Step
from ...records.expressions import Indicator, OneHot, Part, Total
from ...records.family import Domain
from ...records.model import Draw, Improper, Variable
from ...records.moves import Enumerated, Sliced
from ...records.plates import Plates
from ...records.quantities import Reduction
from ...records.ranges import REAL
from ...records.references import Indices, bases_in
from ..indexed.views import apart_from, columns_in, couplings, may_meet, mentions, table_for, views
from ..kernels.cases import cases
from ..kernels.priors import prior_term
from ..obstacle import Obstacle
from ..statistics.gather import gather
from ..statistics.likelihood import row_term
from ..workspace import Workspace
from .found import FoundMove, statistics_step


def finite_support(latent: Variable, space: Workspace) -> Domain | None:
    """A whole-number latent's values, if they are one finite run for all its elements."""
    model, domain = space.model, latent.domain
    if latent.symbol.is_Matrix or not domain.whole:
        return None
    if latent.codes is not None:
        return _all_values(latent)
    [draw, *others] = model.draws_for(latent)
    if draw.calls and not others:
        own = support_of(draw, model)
        held = all_symbols(own.ends)
        fixed = held <= space.names.constants and not any(map(model.indexing.letters_in, held))
        domain = own if fixed else domain
    return None if domain.lower.is_infinite or domain.upper.is_infinite else domain


def _all_values(variable: Variable) -> Domain:
    """A name's domain, or if it holds codes the whole of the axis that it indexes."""
    if variable.codes is None:
        return variable.domain
    return replace(variable.domain, lower=sp.S.Zero, upper=variable.codes - 1, closed=(True, True))


def enumerated_move(latent: Variable, support: Domain, earlier: Workspace) -> FoundMove:
    """The move of a latent that has these finitely many values."""
    kernel, space = log_kernel(latent, earlier.model.draws, earlier, enumerated=True)
    sums, symbol = space.sums_read_by([kernel]), latent.symbol
    dist = over_values(latent, support, kernel, sums, space)
    move = Enumerated(
        (latent,), sums, (), (), kernel, support, dist, couplings=couplings(latent, space)
    )
    sentence = "The terms in ", symbol, " are evaluated at each of its values, and normalised."
    return _explained(move, "Enumerate the values of", sentence, earlier, space)


def sliced_move(latent: Variable, earlier: Workspace) -> FoundMove:
    """The move of a latent whose full conditional is in no known family."""
    symbol = latent.symbol
    if latent.domain.structure == "definite":
        cause = "it is in no known family, and a slice step can't keep a matrix positive definite"
        raise Obstacle([symbol], None, cause)
    if latent.domain.whole and symbol.is_Matrix:
        cause = "it is a vector of counts, and a slice step can't keep their total"
        raise Obstacle([symbol], None, cause)
    kernel, space = log_kernel(latent, earlier.model.draws, earlier, enumerated=False)
    dist = densities.unnamed(kernel, symbol, latent.domain, space.known, normalised=False)
    sums, tied = space.sums_read_by([kernel]), couplings(latent, space)
    move = Sliced((latent,), sums, (), (), kernel, latent.domain, dist, couplings=tied)
    how = "slice sampling" + ", one component at a time" * symbol.is_Matrix
    sentence = "The terms in ", symbol, f" match no known family, so it is drawn by {how}."
    return _explained(move, "Slice step for", sentence, earlier, space)


def _explained(
    move: Enumerated | Sliced,
    title: str,
    sentence: tuple[str | Expr, ...],
    earlier: Workspace,
    space: Workspace,
) -> FoundMove:
    [latent] = move.latents
    left = Probability((latent.symbol,), rest=True, log=True)
    step = Step(f"{title} {latent.name}", sentence, (Equation(left, "=+", move.written_kernel),))
    shown = {*move.own_sums, *(name for old in earlier.reductions for name in old.statistics)}
    new = [reduction for reduction in move.reductions if shown.isdisjoint(reduction.statistics)]
    return FoundMove(move, (*statistics_step(latent, new), step), space)


def log_kernel(
    latent: Variable, draws: Sequence[Draw], earlier: Workspace, enumerated: bool
) -> tuple[Expr, Workspace]:
    """The terms that one element has in some statements, and the setting with their sums."""
    space, terms = earlier.trial(), []
    for draw in draws:
        keys = mentions(draw, latent, space)
        if may_meet(keys) or any(len(key) < len(latent.plates) for key in keys):
            draw, _ = apart_from(draw, latent, space)  # a row counts once, whichever key names it
            row, keys = terms_in(draw, [latent], enumerated, space), mentions(draw, latent, space)
            term, space = _row_by_row(row, draw, keys, latent.plates, space)
            terms.append(term)
            continue
        for view in views(draw, latent, space):
            term = terms_in(view.draw, [latent], enumerated, space)
            if view.key is not None:
                targets = None if enumerated else entered_by([latent], term)
                term, space = summed(term, view.draw, view.key, latent.plates, targets, space)
            terms.append(view.window * term)
    return sp.Add(*terms), space


def terms_in(draw: Draw, latents: Sequence[Variable], enumerated: bool, space: Workspace) -> Expr:
    """The terms of one row's log density that some latents enter, with any limit that they set."""
    nothing = replace(space, latents=frozenset())
    if isinstance(draw.source, Improper):
        expr = prior_term(draw, nothing).expr
    else:
        expr = row_term(draw, nothing)[0]
        limits = {each for z in latents for each in _limits(draw, z, enumerated, space)}
        expr = picked(expr, space) + sp.Add(*limits)
    return terms_with(expr, frozenset(latent.symbol for latent in latents))


def terms_with(log_density: Expr, names: Targets) -> Expr:
    """The terms that use any of these names, within an index too."""
    terms = (c * basis for basis, c in log_terms(log_density))
    return sp.Add(*(term for term in terms if names & bases_in([term])))


def _limits(draw: Draw, latent: Variable, enumerated: bool, space: Workspace) -> list[Expr]:
    """The terms that keep a row within its support, as a latent moves."""
    tried = finite_support(latent, space) if enumerated and draw.symbol == latent.symbol else None
    terms = support_terms(draw, support_of(draw, space.model), tried)
    if draw.calls[0].event is not None and latent.symbol in bases_in(terms):
        raise Obstacle([latent.symbol], None, f"it bounds {draw.variable.name}, which is censored")
    return terms


def support_terms(draw: Draw, support: Domain, tried: Domain | None = None) -> list[Expr]:
    """0 within a row's support and -inf outside, for each end that the values `tried` may pass.

    By default those are all the values of its name.
    """
    if draw.symbol.is_Matrix:
        return []
    tried = tried or _all_values(draw.variable)
    lower = -sp.oo if support.lower == tried.lower else support.lower
    upper = sp.oo if support.upper == tried.upper else support.upper
    relations = replace(support, lower=lower, upper=upper).relations(draw.symbol)
    return [sp.log(Indicator(relation), evaluate=False) for relation in relations]


def picked(expr: Expr, space: Workspace) -> Expr:
    """A sum over the components of a one-hot vector as the one component that it picks."""
    indexing = space.model.indexing

    def pick(total: Expr) -> Expr:
        inner = {each: each for each in total.args[0].atoms(Total)}  # these run over all components
        parts = total.args[0].xreplace({each: sp.Dummy() for each in inner}).atoms(Part)
        hot = [part for part in parts if isinstance(part.args[0], OneHot)]
        vectors = [part.args[0] for part in parts if part not in hot]
        is_picking = len(hot) == 1 and total.args[0].xreplace({hot[0]: sp.S.Zero}) == 0
        if not is_picking or not all(isinstance(v, sp.MatrixSymbol) for v in vectors):
            return total
        label, values = hot[0].args[0].args[0], {hot[0]: sp.S.One}
        for vector in vectors:
            base, indices = indexing.reference(vector)
            values[Part(vector)] = indexing.at(base, (*indices, label))
        return total.args[0].xreplace(values | inner)

    return expr.xreplace({total: pick(total) for total in expr.atoms(Total)})


def entered_by(latents: Sequence[Variable], expr: sp.Basic) -> Targets:
    """The symbols whose values change with some latents': their own, and those that they index."""
    own = {latent.symbol for latent in latents}
    return frozenset(s for s in symbols_of(expr) if own & bases_in([s]))


def summed(
    row: Expr, draw: Draw, key: Indices, into: Plates, targets: Targets | None, space: Workspace
) -> tuple[Expr, Workspace]:
    """A term summed over one element's rows: through statistics if it has any that are free of
    the `targets`, so that the many evaluations of a slice step need not read the rows again."""
    if targets is not None and not targets & columns_in([row], into, space):
        with suppress(Obstacle, TooLong):
            trial = space.trial()
            table = table_for([row], draw.plates, key, into, replace(trial, latents=targets))
            gathered = gather(row, [], table, constants=False)
            return gathered.log_likelihood, trial.after(gathered.reductions)
    return _row_by_row(row, draw, (key,), into, space)


def _row_by_row(
    row: Expr, draw: Draw, keys: tuple[Indices, ...], into: Plates, space: Workspace
) -> tuple[Expr, Workspace]:
    """A term's sum over the rows that any of the keys gives to an element. It holds the latent."""
    table = table_for([row], draw.plates, keys[0], into, space)
    table = replace(table, other_keys=keys[1:])
    symbol = table.named_sum(f"log_p_{draw.variable.name}", row, REAL)
    return symbol, space.after(table.reductions)


def over_values(
    latent: Variable, support: Domain, kernel: Expr, sums: tuple[Reduction, ...], space: Workspace
) -> Distribution:
    """The distribution that the normalised kernel is. Two values have their log odds shown."""
    symbol, names = latent.symbol, space.names
    if not support.is_binary:
        p = sp.MatrixSymbol(names.fresh(f"p_{latent.name}"), support.upper - support.lower + 1, 1)
        return Distribution(symbol, BUILTIN["Categorical"][0], {"p": p})
    log_odds = None
    if not sums and entered_by([latent], kernel) == {symbol} and not kernel.has(Indicator):
        with suppress(Obstacle):
            off, on = cases(kernel, symbol, space.known)
            log_odds = collect_logs(on - off)
    if log_odds is None:
        log_odds = names.symbol(names.fresh(f"log_odds_{latent.name}"), symbol, REAL)
    return Distribution(symbol, BUILTIN["Bernoulli"][0], {"p": logistic(log_odds)})
