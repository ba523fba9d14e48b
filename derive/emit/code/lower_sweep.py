"""A Gibbs sampler as a program: its sweep, and the factors of its joint density."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import singledispatch
from typing import Literal

import sympy as sp
from sympy import Expr

from ...families.truncation import distribution_of
from ...records.collapsed import CollapsedLabels, Marginal
from ...records.expressions import Indicator
from ...records.joint_gaussian import JointlyGaussian
from ...records.model import Comparison, Draw, Model, Variable
from ...records.moves import Block, Enumerated, Evaluated, Exact, LabelChain, Move, Sweep
from ...records.plates import Plates, letters_of, spelt
from ...records.quantities import Reduction
from ...records.references import bases_in, uses_within, written_reference
from ..text import page
from ..typeset.order import Order
from .heads import AtThreshold, Primitive, primitive
from .joint_draw import draw_jointly
from .lower_updates import lower_updates, worded
from .passes import drop_repeated_sums, drop_unread_sums, hoist
from .program import Assign, Body, Comment, DrawFrom, Procedure, Program, Reduce, Require, Statement
from .repeated_matrices import with_matrices_named
from .restricted import Restricted, limits_of, recorded_symbol
from .sweep_statements import (
    DrawByKernel,
    DrawChain,
    DrawCollapsed,
    DrawVector,
    InTurn,
    MoveBlock,
    SumSides,
)

_SWEEP = "Compute what no latent enters, and return the function that makes one Gibbs sweep."


def lower_sweep(solution: Sweep, name: str, new_symbol: Callable[[str], Expr]) -> Program:
    """`new_symbol` gives a symbol that only the code has, named as nearly as it can be."""
    model, order = solution.model, Order(solution)
    data = {
        latent.name: recorded_symbol(latent, new_symbol(f"{latent.name}_seen").name)
        for move in solution.moves
        for latent in move.latents
        if latent.role == "observed"
    }
    body = [each for move in solution.moves for each in _lower_move(move, order, data, new_symbol)]
    body += [each for block in solution.blocks for each in _lower_block(block, order)]
    set_up, loop = hoist(drop_unread_sums(drop_repeated_sums(body)), new_symbol)
    state = tuple(latent.symbol for move in solution.moves for latent in move.latents)
    procedures = (
        Procedure("sweep", "", _SWEEP, loop, state, set_up),
        *(_factor(draw, solution, order) for draw in model.draws),
        *(_comparison_factor(comparison, solution, order) for comparison in model.comparisons),
        *lower_conditions(order),
    )
    return Program(name, page.show(solution).strip(), model, procedures, recorded=data)


def _lower_move(
    move: Move, order: Order, data: Mapping[str, Expr], new_symbol: Callable[[str], Expr]
) -> Iterator[Statement]:
    names = ", ".join(page.formula(latent.symbol, order) for latent in move.latents)
    yield Comment(note=f"{names} | rest")
    latent, body = move.latents[0], tuple(lower(move, order))
    if isinstance(move, Marginal) and isinstance(body[-1], DrawByKernel):
        body = *body[:-1], with_matrices_named(body[-1], new_symbol)
    if move.restriction:
        limits = [*limits_of(move.restriction, data.get(latent.name))]
        for place, word in enumerate(("exact", "lower", "upper")):
            # Under a name, limits that no latent enters are computed once.
            if isinstance(value := limits[place], Primitive) and not move.couplings:
                limits[place] = new_symbol(f"{latent.name}_{word}")
                yield Assign(limits[place], value, plates=latent.plates)
        body = *body[:-1], Restricted(body[-1], *limits, plates=latent.plates)
    if not move.couplings:
        yield from body
        return
    apart, note = isinstance(move, Exact), "Elements that share a row take turns."
    yield InTurn(latent.symbol, move.couplings, body, apart, plates=latent.plates, note=note)


def _lower_block(block: Block, order: Order) -> Iterator[Statement]:
    latents = tuple(latent.symbol for latent in block.latents)
    how = f"with {block.effects.latent.name} standardised" if block.effects else "as a block"
    yield Comment(note=f"{', '.join(page.formula(z, order) for z in latents)} | rest, {how}")
    sums = [lower_reduction(each.rewritten(guarded), order.model) for each in block.reductions]
    carried: tuple[Assign, ...] = ()
    if effects := block.effects:
        symbol, plates = effects.latent.symbol, effects.latent.plates
        values = effects.standardised, effects.restored
        carried = tuple(Assign(symbol, value, plates=plates) for value in values)
    moving = {*latents, *(each.symbol for each in carried)}
    yield from (each for each in sums if each.reads.isdisjoint(moving))
    within = tuple(each for each in sums if not each.reads.isdisjoint(moving))
    yield MoveBlock(latents, within, guarded(block.log_kernel), block.logged, carried)


@singledispatch
def lower(move: Move, order: Order) -> Iterator[Statement]:
    """The statements that give a move's latents their next values."""
    raise NotImplementedError(f"{type(move).__name__} has no statements")


@lower.register
def _lower_exact(move: Exact, order: Order) -> Iterator[Statement]:
    [latent] = move.latents
    indices = order.model.indexing.reference(move.distribution.variable).indices
    plates = latent.plates[: len(indices)]
    yield from (lower_reduction(reduction, order.model) for reduction in move.reductions)
    yield from lower_updates(move.updates)
    if move.requirements:
        yield Require(worded(move.requirements, order), latent.name, plates=plates)
    kind = DrawFrom if len(plates) == len(latent.plates) else DrawVector
    yield kind(latent.symbol, move.distribution, plates=plates)


@lower.register
def _lower_evaluated(move: Evaluated, order: Order) -> Iterator[Statement]:
    [latent] = move.latents
    before, within, kernel = sums_of_kernel(move.log_kernel, move.reductions, latent, order.model)
    method: Literal["enumerate", "slice"] = "enumerate" if isinstance(move, Enumerated) else "slice"
    ends = move.support.lower, move.support.upper
    yield from before
    yield DrawByKernel(latent.symbol, method, within, kernel, *ends, plates=latent.plates)


@lower.register
def _lower_chain(move: LabelChain, order: Order) -> Iterator[Statement]:
    [latent] = move.latents
    before, within, kernel = sums_of_kernel(move.log_alone, move.sums, latent, order.model)
    alone = within, kernel, move.support.lower, move.support.upper
    pairs = move.axis, move.previous, guarded(move.log_pair)
    yield from before
    yield DrawChain(latent.symbol, "enumerate", *alone, *pairs, plates=latent.plates)


@lower.register
def _lower_collapsed(move: CollapsedLabels, order: Order) -> Iterator[Statement]:
    [label] = move.latents
    yield DrawCollapsed(label.symbol, move, plates=label.plates)


def sums_of_kernel(
    kernel: Expr, sums: Iterable[Reduction], latent: Variable, model: Model
) -> tuple[Body, Body, Expr]:
    """The sums that are made once, those that are made for each value tried, and the kernel."""
    before: list[Statement] = []
    within: list[Statement] = []
    for reduction in sums:
        if by_side := _by_side(reduction, latent, model):
            before.append(by_side)
            kernel = kernel.xreplace({by_side.symbol: AtThreshold(by_side.symbol, latent.symbol)})
        else:
            statement = lower_reduction(reduction.rewritten(guarded), model)
            (within if latent.symbol in statement.reads else before).append(statement)
    return tuple(before), tuple(within), guarded(kernel)


def _by_side(reduction: Reduction, latent: Variable, model: Model) -> SumSides | None:
    """A sum as running totals, if the latent is only a threshold on a known value of each row."""
    if reduction.into or reduction.method != "sum":
        return None
    [row], [symbol] = reduction.values, reduction.statistics
    references = filter(None, map(written_reference, uses_within([row])))
    places = [row, *(index for reference in references for index in reference.indices)]
    tests = {
        t for place in places for t in place.atoms(Indicator) if latent.symbol in bases_in([t])
    }
    relations = {test.args[0] for test in tests if not isinstance(test.args[0], sp.Eq | sp.Ne)}
    turned = {r if r.rhs == latent.symbol else r.reversed for r in relations}
    if (
        len(relations) != len(tests)
        or len({(r.lhs, r.rhs, r.rel_op in ("<=", ">")) for r in turned}) != 1
    ):
        return None
    relation = turned.pop()
    if relation.rhs != latent.symbol or bases_in([relation.lhs]) & set(model.symbols("latent")):
        return None

    def term(above: bool) -> Expr:
        values = {t: sp.Integer((t.args[0].lts == latent.symbol) == above) for t in tests}
        return guarded(model.indexing.reindexed(row, values).xreplace(values))

    below, above = term(False), term(True)
    if latent.symbol in bases_in([below, above]) or sp.Tuple(below, above).has(sp.zoo, sp.nan):
        return None
    ties: Literal["below", "above"] = "below" if relation.rel_op in ("<=", ">") else "above"
    return SumSides(symbol, relation.lhs, below, above, ties, plates=reduction.plates)


@lower.register
def _lower_jointly(move: JointlyGaussian, order: Order) -> Iterator[Statement]:
    yield draw_jointly(move, order.model)


def lower_reduction(reduction: Reduction, model: Model) -> Reduce:
    """A sum in the letters of its rows: under the key g[i], the element's b[j] is b[g[i]]."""
    keys = dict(zip(letters_of(reduction.into), reduction.key, strict=False))
    in_rows = reduction.rewritten(lambda value: model.indexing.substituted(value, keys))
    return Reduce(in_rows, plates=reduction.into)


def guarded(total: Expr) -> Expr:
    """A log kernel that gives no NaN where an indicator switches off a term or a value."""
    if total.is_Matrix or not total.has(Indicator):
        return total
    terms, limits = [], []
    for term in sp.Add.make_args(total):
        window, rest = sp.sift(sp.Mul.make_args(term), _is_indicator, binary=True)
        if isinstance(term, sp.log) and _is_indicator(term.args[0]):
            limits.append(term.args[0])
        elif window and rest:
            terms.append(primitive("where", sp.Mul(*window), guarded(sp.Mul(*rest)), sp.S.Zero))
        else:
            terms.append(term)
    kernel = sp.Add(*terms)
    return primitive("where", sp.Mul(*limits), kernel, -sp.oo) if limits else kernel


def _is_indicator(factor: Expr) -> bool:
    return isinstance(factor, Indicator)


def _factor(draw: Draw, solution: Sweep, order: Order) -> Procedure:
    """One statement's part of the joint density: its distribution, or else its log density."""
    variable, shown = draw.variable, page.formula(draw.symbol, order)
    subject = variable.name
    if reference := written_reference(draw.symbol):
        [row] = (index for index in reference.indices if index.is_Integer)
        subject += f"_row_{row}" if row else "_first"
    if draw.symbol in solution.log_factors:
        doc = f"The term that {shown} adds to the log joint density."
        term = solution.log_factors[draw.symbol]
        return Procedure("log_density", subject, doc, (), term, plates=draw.plates)
    role = "prior" if variable.role == "latent" else "likelihood"
    distribution = distribution_of(draw.symbol, draw.calls[0], solution.model)
    return Procedure(role, subject, f"The {role} of {shown}.", (), distribution, plates=draw.plates)


def _comparison_factor(comparison: Comparison, solution: Sweep, order: Order) -> Procedure:
    seen = comparison.variable
    doc = f"0 where the latents agree with {page.formula(seen.symbol, order)}, and -inf elsewhere."
    term = solution.log_factors[seen.symbol]
    return Procedure("log_density", seen.name, doc, (), term, plates=seen.plates)


def lower_conditions(order: Order) -> Iterator[Procedure]:
    """The model's conditions by the rows that they hold for, so that each is applied early.

    Those on a vector with gaps are kept apart, since they don't apply to its missing rows.
    """
    model = order.model
    gapped = [v.symbol for v in model.variables.values() if v.missing and v.symbol.is_Matrix]
    groups: dict[tuple[str, Plates, str], list[sp.Basic]] = {}
    columns = set(model.symbols("observed", "covariate"))
    for condition in model.conditions:
        letters = model.indexing.letters_in(condition)
        fitting = [plates for plates in ((), *model.frames) if letters <= set(letters_of(plates))]
        plates = min(fitting, key=lambda each: (len(each), -sum(plate.first for plate in each)))
        names = bases_in([condition])
        source = "data" if names & columns else "constants"
        vectors = "".join(f"_{y.name}" for y in gapped if y in names)
        groups.setdefault((source, plates, vectors), []).append(condition)
    for (source, plates, vectors), chosen in groups.items():
        doc = f"Whether the {source} obey each of the model's conditions."
        subject = spelt(plates).replace(", ", "_") + "_after_first" * any(p.first for p in plates)
        role, rules = f"conditions_on_{source}", worded(chosen, order)
        yield Procedure(role, subject + vectors, doc, (), rules, plates=plates)
