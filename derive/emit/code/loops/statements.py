"""Each kind of statement as loops.

A statement speaks of one element, so `write` prints it inside loops that are already open over its
plates. Neighbours that have the same plates share those loops, and what only they read is a local.
A new kind of statement registers with `write`, and with `prepare` if lines must precede the loops;
or with `write_whole`, if it has loops of its own.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial, singledispatch

import sympy as sp
from sympy import Expr

from ....algebra import matrices as m
from ....records.expressions import Definite, LogNormaliser
from ....records.family import Domain
from ....records.references import base_of, bases_in
from ..heads import UnlessNoRows
from ..numpy_printer import comment
from ..program import Assign, Comment, DrawFrom, Minimise, Reduce, Require, Statement
from ..restricted import Restricted
from ..sweep_statements import DrawByKernel, DrawCollapsed, DrawVector, InTurn, MoveBlock
from . import kernels
from .draws import write_draw
from .elements import sort_rows, write_own_sums
from .matrices import (
    Entries,
    add_square,
    entries,
    identity,
    in_array,
    root_of,
    scaled,
    set_root,
    shape_kept,
    shifted,
    side_by_side,
    store,
)
from .sums import write_sums
from .writer import Writer


def write_sweep(
    body: Sequence[Statement], writer: Writer, optional: Sequence[Statement] = (), test: str = ""
) -> None:
    """The `optional` statements are made only if the code `test` holds."""

    def sharing(statement: Statement) -> object:
        return (statement.plates, statement in optional) if _shares_loops(statement) else object()

    runs = [list(run) for _, run in itertools.groupby(body, sharing)]
    for run in runs:
        guard = writer.block(f"if {test}") if run[0] in optional else nullcontext()
        if not _shares_loops(run[0]):
            writer.statement = run[0]
            with guard:
                write_whole(run[0], writer)
            continue
        others = (each for other in runs if other is not run for each in other)
        read_elsewhere = {base_of(symbol) for each in others for symbol in each.reads}
        for symbol in (s for each in run if not each.is_random for s in each.writes):
            writer.plates[symbol] = run[0].plates if symbol in read_elsewhere else ()
        with guard, writer.over(run[0].plates):
            for statement in run:
                writer.statement = statement
                _write_all([statement], writer)


def _shares_loops(statement: Statement) -> bool:
    inner = statement.draw if isinstance(statement, Restricted) else statement
    return isinstance(inner, Assign | Minimise | Require | DrawFrom)


def _write_all(body: Sequence[Statement], writer: Writer) -> None:
    for statement in body:
        for line in comment(statement.note):
            writer.line(line)
        draws = isinstance(statement, DrawFrom | DrawByKernel | Restricted)
        with writer.unless_held(statement.writes[0]) if draws else nullcontext():
            write(statement, writer)


@singledispatch
def write_whole(statement: Statement, writer: Writer) -> None:
    """Write a statement for all of its elements."""
    if isinstance(statement, Comment):
        writer.line("")
    prepared = prepare(statement, writer)
    with writer.over(statement.plates):
        _write_all([prepared], writer)


@write_whole.register
def _all_sums(statement: Reduce, writer: Writer) -> None:
    write_sums(statement.reduction, writer)


@write_whole.register
def _call_move(statement: DrawCollapsed, writer: Writer) -> None:
    """The function is a parameter of the loops, so that it is compiled once for both sweeps."""
    writer.read |= dict.fromkeys(statement.inputs)
    function = writer.local(statement.function.lstrip("_"))
    writer.moves[function] = statement
    no_score = writer.array(writer.local("no_score"), [sp.S.Zero])
    names = [writer.name(symbol) for symbol in (*statement.inputs, statement.latent)]
    writer.line(f"{names[-1]} = {function}({', '.join([writer.rng, no_score, *names])})")


@singledispatch
def prepare(statement: Statement, writer: Writer) -> Statement:
    """Write what all of a statement's elements need, and give the statement for one of them."""
    return statement


@singledispatch
def write(statement: Statement, writer: Writer) -> None:
    """Write a statement for the element that the open loops are at."""
    raise NotImplementedError(f"{type(statement).__name__} has no spelling in loops")


def _make_room(symbol: Expr, writer: Writer) -> None:
    plates = writer.plates.setdefault(symbol, ())
    if shape := [*(plate.size for plate in plates), *shape_kept(symbol, writer)]:
        writer.array(writer.name(symbol), shape)


@write.register
def _comment(statement: Comment, writer: Writer) -> None:
    pass


@write.register
def _assign(statement: Assign, writer: Writer) -> None:
    symbol, value = statement.symbol, statement.value
    _make_room(symbol, writer)
    if isinstance(symbol, Definite):
        set_root(writer.element(symbol), value, writer)
    elif symbol.is_Matrix:
        store(symbol, entries(value, writer), writer)
    else:
        writer.line(f"{writer.element(symbol)} = {writer.real(value)}")


@write.register
def _minimise(statement: Minimise, writer: Writer) -> None:
    """The root of the rows [A B] is [U C], where U is the precision's root and U Z = C."""
    centre, spread = statement.centre, statement.spread
    size, width = centre.shape[::-1] if statement.transposed else centre.shape
    whole = writer.array(writer.temporary("root"), [size + width] * 2)
    writer.line(writer.call("factors", "clear", whole))
    for slope, target, weight in statement.squares:
        left = entries(slope, writer) if slope.is_Matrix else scaled(identity(size), slope, writer)
        if m.is_zero(target):
            right = Entries(lambda *_: "0.0", left.rows, width)
        elif target.is_Matrix or left.rows == 1:
            right = entries(target, writer)
        else:
            right = scaled(identity(width), target, writer)
        add_square(whole, [left, right], weight, writer)
    corner = in_array(whole, size, size)
    if spread is None:
        root = side_by_side([corner], writer)[0]
    else:
        _make_room(spread, writer)
        store(spread, corner, writer)
        root = writer.element(spread)
        writer.inverted.update([spread] * statement.inverted)
    beside = Entries(lambda row, k: corner.at(row, shifted(k, size, writer)), size, width)
    block, solution = side_by_side([beside], writer)
    writer.line(writer.call("factors", "colour", root, "True", block))
    _make_room(centre, writer)
    store(centre, solution.T if statement.transposed else solution, writer)


@write.register
def _require(statement: Require, writer: Writer) -> None:
    """Whether an integral is finite is left to NumPy, between blocks of sweeps."""
    tests = [rule for rule in statement.conditions.values() if not rule.has(LogNormaliser)]
    writer.checks_all &= len(tests) == len(statement.conditions)
    spelt = " and ".join(_test(rule, writer) for rule in tests) or "True"
    with writer.block(f"if not ({spelt})"):
        writer.line(f"return {writer.sweep}")


def _test(rule: sp.Basic, writer: Writer) -> str:
    if isinstance(rule, UnlessNoRows):
        no_rows = " and ".join(f"{writer.scalar(count)} == 0" for count in rule.args[1:])
        return f"({_test(rule.args[0], writer)} or {no_rows})"
    if isinstance(rule, sp.MatrixExpr):
        root = root_of(rule, writer)
        test = writer.call("factors", "is_definite", root.array)
        return test + f" and {writer.scalar(root.multiplier)} > 0" * (root.multiplier != 1)
    return writer.scalar(rule)


@write.register
def _draw_from(statement: DrawFrom, writer: Writer) -> None:
    dist = statement.distribution
    drawn = dist.variable if isinstance(statement, DrawVector) else statement.latent
    write_draw(drawn, dist, writer)


@prepare.register
def _prepare_own_sums(statement: Reduce, writer: Writer) -> Statement:
    sort_rows(statement.reduction, writer)
    return statement


@write.register
def _own_sums(statement: Reduce, writer: Writer) -> None:
    write_own_sums(statement.reduction, writer)


@prepare.register
def _prepare_kernel(statement: DrawByKernel, writer: Writer) -> Statement:
    body, kernel = tuple(prepare(each, writer) for each in statement.body), statement.log_kernel
    writer.made |= {symbol for each in body for symbol in each.writes}
    if statement.method == "enumerate" and statement.plates:
        kernel = kernels.tabulated(kernel, statement.latent, support_of(statement, writer), writer)
    return replace(statement, body=body, log_kernel=kernel)


@write.register
def _draw_by_kernel(statement: DrawByKernel, writer: Writer) -> None:
    kernel = partial(log_kernel_of, statement, writer)
    draw = kernels.enumerate_values if statement.method == "enumerate" else kernels.slice_step
    draw(statement.latent, support_of(statement, writer), kernel, writer)


def log_kernel_of(statement: DrawByKernel | MoveBlock, writer: Writer) -> str:
    """Write the sums at the latent's present value, and give the code of the log kernel there."""
    for inner in statement.body:
        plates = inner.plates if isinstance(inner, Assign) else ()
        writer.plates |= dict.fromkeys(inner.writes, plates) if plates else {}
        with writer.over(plates):
            _write_all([inner], writer)
    return writer.real(statement.log_kernel)


def support_of(statement: DrawByKernel, writer: Writer) -> Domain:
    domain = writer.model.variables[statement.latent.name].domain
    return replace(domain, lower=statement.lower, upper=statement.upper)


@prepare.register
def _prepare_turns(statement: InTurn, writer: Writer) -> Statement:
    """The elements move one after another, so they need no colours."""
    reductions = (each.reduction for each in statement.body if isinstance(each, Reduce))
    keys = (index for reduction in reductions for key in reduction.keys for index in key)
    if statement.latent in bases_in([*keys, *statement.expressions]):
        raise NotImplementedError("an element's rows change while the others move")
    writer.made |= {symbol for each in statement.body for symbol in each.writes}
    return replace(statement, body=tuple(prepare(each, writer) for each in statement.body))


@write.register
def _in_turn(statement: InTurn, writer: Writer) -> None:
    _write_all(statement.body, writer)
