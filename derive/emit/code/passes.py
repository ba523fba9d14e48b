"""Rewrites of a program that change how it computes, but not what."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ...algebra.symbols import Targets
from ...records.ranges import stated_ranges
from ...records.solution import Solution
from .heads import CancellingSum, Primitive
from .program import (
    Assign,
    Body,
    Comment,
    DrawFrom,
    Procedure,
    Program,
    Reduce,
    Require,
    Statement,
    names_read,
)
from .stable import Stabiliser


def stabiliser_for(solution: Solution) -> Stabiliser:
    """The rewrites for one solution's formulas, knowing its names' ranges."""
    model = solution.model
    whole = frozenset(v.symbol for v in model.variables.values() if v.domain.whole)
    modest = frozenset(solution.statistics) | set(model.sizes)
    return Stabiliser(whole, modest, known=stated_ranges(model))


def stabilise(program: Program, stabiliser: Stabiliser) -> Program:
    """Put each expression in the form that keeps its digits.

    A log density is rewritten knowing the updates, since a_n - a is better found as what was added.
    """
    updates = {
        statement.symbol: statement.value
        for procedure in program.having("update")
        for statement in procedure.body
        if isinstance(statement, Assign)
    }
    informed = replace(stabiliser, updates=updates)
    procedures = tuple(
        stabilised(each, informed if isinstance(each.result, CancellingSum) else stabiliser)
        for each in program.procedures
    )
    components = tuple(stabilise(component, stabiliser) for component in program.components)
    return replace(program, procedures=procedures, components=components)


def stabilised(procedure: Procedure, stabiliser: Stabiliser) -> Procedure:
    """One procedure in the form that keeps its digits, with a note wherever that is another."""

    def watched(value: Expr) -> Expr:
        return CancellingSum(value) if stabiliser.has_rounded_gammas(value) else value

    def rewritten(old: Statement) -> Statement:
        new = old.rewritten(watched) if isinstance(old, Reduce) else old
        new = new.rewritten(stabiliser.value)
        return replace(new, note=old.note or _how_rearranged(old.expressions, new.expressions))

    new = replace(procedure, body=(), set_up=()).rewritten(stabiliser.value)
    return replace(
        new,
        body=tuple(map(rewritten, procedure.body)),
        set_up=tuple(map(rewritten, procedure.set_up)),
        note=_how_rearranged(procedure.results, new.results),
    )


def _how_rearranged(before: tuple[sp.Basic, ...], after: tuple[sp.Basic, ...]) -> str:
    """A note for the reader who compares the code with the printed formula."""
    names = sorted({call.args[0].name for expr in after for call in expr.atoms(Primitive)})
    is_sum = any(isinstance(expr, CancellingSum) and len(expr.args) > 1 for expr in after)
    is_test = any(not isinstance(expr, Expr) for expr in before)
    if before == after or is_test or not (names or is_sum):
        return ""
    how = ["as separate terms"] * is_sum + [f"with {', '.join(names)}"] * bool(names)
    return f"Rearranged to keep its digits: {' and '.join(how)}."


def hoist(loop: Iterable[Statement], new_symbol: Callable[[str], Expr]) -> tuple[Body, Body]:
    """Part a loop into what is the same in every round, and so can come before it, and the rest.

    A parameter of an indexed draw is moved out too, under a new name, if it never changes.
    """
    loop = tuple(loop)
    changing = {symbol for s in loop if s.is_random for symbol in s.writes}
    before: list[Statement] = []
    rest: list[Statement] = []
    for statement in loop:
        if not (
            statement.is_random
            or isinstance(statement, Comment | Require)
            or changing & statement.reads
        ):
            before += [] if statement in before else [statement]
            continue
        changing.update(statement.writes)
        if isinstance(statement, DrawFrom) and statement.plates:
            fixed, statement = _fixed_parameters(statement, changing, new_symbol)
            before += fixed
        rest.append(statement)
    return tuple(before), tuple(rest)


def _fixed_parameters(
    draw: DrawFrom, changing: set[Expr], new_symbol: Callable[[str], Expr]
) -> tuple[list[Assign], DrawFrom]:
    """Assignments of the parameters that never change, and the draw in terms of them."""
    params, fixed = dict(draw.distribution.params), []
    for key, value in params.items():
        if not (
            value.is_Atom or value.is_Matrix or changing & names_read([value]) or value.has(sp.exp)
        ):
            params[key] = new_symbol(f"{draw.latent.name}_{key}")
            fixed.append(Assign(params[key], value, plates=draw.plates))
    return fixed, replace(draw, distribution=replace(draw.distribution, params=params))


def drop_repeated_sums(body: Iterable[Statement]) -> Body:
    """Leave out a sum that has been made already, unless something in it has changed since."""
    current: list[Statement] = []
    kept = []
    for statement in body:
        if statement in current:
            continue
        kept.append(statement)
        current = [each for each in current if each.reads.isdisjoint(statement.writes)]
        if isinstance(statement, Reduce):
            current.append(statement)
    return tuple(kept)


def drop_unread_sums(body: Body) -> Body:
    """Leave out a sum that no statement reads, such as a count that only a collapsed move needs."""
    read = {symbol for statement in body for symbol in statement.reads}
    return tuple(s for s in body if not (isinstance(s, Reduce) and read.isdisjoint(s.writes)))


def without(statement: Statement, body: Body) -> Body:
    """Leave out a statement, whatever needs what it computes, and the sums made only for those."""
    missing: set[Expr] = set()
    kept = []
    for each in body:
        if each != statement and missing.isdisjoint(each.reads):
            kept.append(each)
        elif not each.is_random:
            missing.update(each.writes)
    return drop_unread_sums(tuple(kept))


def drawn_last(loop: Body, latents: Targets) -> Body:
    """The statements at a sweep's end that are `only_for_output`, with their headings."""
    optional, start = only_for_output(loop, latents), len(loop)
    while start and (loop[start - 1] in optional or isinstance(loop[start - 1], Comment)):
        start -= 1
    return loop[start:] if any(each.is_random for each in loop[start:]) else ()


def only_for_output(loop: Body, latents: Targets) -> Body:
    """The draws of those of some latents that no other draw needs, and what serves only them."""
    needed: set[Expr] = set()
    rest = [s for s in loop if not isinstance(s, Comment)]
    while kept := [
        s for s in rest if needed & set(s.writes) or (s.is_random and not latents >= set(s.writes))
    ]:
        needed.update(*(statement.reads for statement in kept))
        rest = [statement for statement in rest if statement not in kept]
    skipped = {s.name for each in rest if each.is_random for s in each.writes}
    checks = [s for s in rest if isinstance(s, Require) and s.subject not in skipped]
    if not skipped or any(s.reads & set(each.writes) for s in checks for each in rest):
        return ()
    return tuple(statement for statement in rest if statement not in checks)
