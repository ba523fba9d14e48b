"""The function that moves each element of a collapsed label in one chain."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import sympy as sp
from sympy import Expr

from ....errors import NotConjugate
from ....records.collapsed import CollapsedLabels
from ....records.expressions import Part, Square
from ....records.references import bases_in
from ..loops import kernels
from ..loops.function import array_type, in_order, layout_of, type_of
from ..loops.statements import prepare, write, write_whole
from ..loops.writer import Writer
from ..module import Function, docstring
from ..program import Program, Statement
from ..python import Python
from ..stable import Stabiliser
from ..sweep_statements import DrawCollapsed
from .blocks import BlockLoops
from .formulas import MoveFormulas, move_formulas
from .running_sums import Counts
from .sparse import SparseDraw, sparse_form

_DOC = """\
Move each element of {label} in one chain, with {blocks} integrated out.

The statistics are made from the rows. Each element's rows are then taken out of them, and
put back under its new value. If `{score}` has an entry, it gains the move's log probability.
A definite matrix is held as a triangular root U, and is U'U."""


def with_functions(
    program: Program, python: Python, stabiliser: Stabiliser
) -> tuple[Program, list[Function]]:
    """A function for each collapsed label, and the program whose sweep calls them."""
    functions: list[Function] = []

    def called(statement: Statement) -> Statement:
        if not isinstance(statement, DrawCollapsed):
            return statement
        try:
            function, statement = _printed(statement, Writer(python, program.model), stabiliser)
        except NotImplementedError as error:
            names = _collapsed_names(statement.move)
            problem = f"{statement.latent} can't be moved with {names} integrated out: {error}."
            raise NotConjugate(f"{problem}\nLeave {names} out of `collapse`.") from None
        functions.append(function)
        return statement

    procedures = (replace(each, body=tuple(map(called, each.body))) for each in program.procedures)
    return replace(program, procedures=tuple(procedures)), functions


def _collapsed_names(move: CollapsedLabels) -> str:
    return ", ".join(latent.name for each in move.memberships for latent in each.block.latents)


def _printed(
    statement: DrawCollapsed, writer: Writer, stabiliser: Stabiliser
) -> tuple[Function, DrawCollapsed]:
    move, label, scope = statement.move, statement.latent, writer.scope
    formulas = move_formulas(move, writer.model, stabiliser, _symbols_of(writer))
    score = writer.local("score")
    _Move(move, formulas, score, writer).write()
    known = {*(v.symbol for v in writer.model.variables.values()), *writer.integers}
    inputs = {s for s in writer.read if s in known or s in writer.model.sizes} - {label}
    plates = [plate for name in (*inputs, label) for plate in writer.plates.get(name, ())]
    ordered = in_order(inputs.union(*(plate.size.free_symbols for plate in plates)), writer)
    params = [f"{writer.rng}: {scope.use('numpy.random', 'Generator')}"]
    params += [f"{score}: {array_type(writer)}"]
    params += [f"{writer.name(symbol)}: {type_of(symbol, writer)}" for symbol in (*ordered, label)]
    doc = _DOC.format(label=label.name, blocks=_collapsed_names(move), score=score)
    body = docstring(doc), *writer.room, *writer.lines, f"return {writer.name(label)}"
    name = scope.fresh(f"_move_{label.name}")
    function = Function(name, tuple(params), type_of(label, writer), body, decorator="")
    layouts = tuple(layout_of(symbol, writer, writer.scalar) for symbol in (*ordered, label))
    return function, replace(statement, function=name, inputs=tuple(ordered), layouts=layouts)


def _symbols_of(writer: Writer) -> Callable[[str], Expr]:
    return lambda wish: sp.Symbol(writer.temporary(wish), real=True)


def _with_squares_once(formula: Expr, writer: Writer) -> str:
    """A formula's code, with only one loop for each square, however often it stands there."""
    repeated = (s for s in formula.atoms(Square) if formula.count(s) > 1 and not s.has(Part))
    with writer.meaning({square: writer.scalar(square) for square in sorted(repeated, key=str)}):
        return writer.real(formula)


class _Move:
    """Writes the body of that function."""

    def __init__(
        self, move: CollapsedLabels, formulas: MoveFormulas, score: str, writer: Writer
    ) -> None:
        [self._label] = move.latents
        self._move, self._formulas, self._score, self._writer = move, formulas, score, writer
        label = self._label.symbol
        writer.changing = frozenset([label])
        writer.needed = frozenset(
            s for each in (*formulas.before, *formulas.within) for s in each.writes
        )
        for reduction in (r for each in move.memberships for r in each.block.reductions):
            if reduction.method == "counts" and label in reduction.key:
                writer.last_axes |= dict.fromkeys(reduction.statistics, reduction.key.index(label))
        pairs = zip(move.memberships, formulas.blocks, strict=True)
        lazy = formulas.weight is None
        self._blocks = [BlockLoops(membership, each, lazy, writer) for membership, each in pairs]
        self._drawn, self._chance = writer.local("drawn"), writer.local("chance")
        self._weights = writer.array(writer.temporary("weights"), [kernels.count_of(move.support)])
        self._sparse = self._sparse_draw()

    def _sparse_draw(self) -> SparseDraw | None:
        if self._formulas.weight is None:
            return None
        sums = [each for block in self._blocks for table in block.tables for each in table.sums]
        changing = {symbol for each in sums for symbol in each.reduction.statistics}
        changing |= {s for block in self._formulas.blocks for u in block.updates for s in u.writes}
        counts = [each for each in sums if isinstance(each, Counts)]
        form = sparse_form(
            self._formulas.weight, self._label, counts, frozenset(changing), self._writer
        )
        return form and SparseDraw(form, self._label, self._writer)

    def write(self) -> None:
        writer, label, drawn = self._writer, self._label.symbol, self._drawn
        for block in self._blocks:
            block.build()
        for statement in self._formulas.before:
            write_whole(statement, writer)
        within = [prepare(statement, writer) for statement in self._formulas.within]
        with writer.over(self._label.plates), self._codes_in_locals() as own:
            writer.line("# Take its rows out.")
            self._change(BlockLoops.take_out)
            if self._formulas.weight is None:
                self._by_logs(within)
            else:
                writer.line("# Draw it from the weights, or from their logs if they are extreme.")
                writer.line(f"{drawn}, {self._chance} = -1, 1.0")
                self._by_products(self._formulas.weight)
                with writer.block(f"if {drawn} < 0"):
                    self._by_logs(within)
            with writer.block(f"if {drawn} < 0"):
                kernels.assign(label, writer.primitive("removing", "NO_VALUE"), writer)
                writer.line(f"return {writer.name(label)}")
            with writer.block(f"if {writer.builtin('len')}({self._score})"):
                writer.line(f"{self._score}[0] += {writer.call('scalars', 'log', self._chance)}")
            writer.line("# Put its rows back.")
            value = kernels.value_at(drawn, label, self._move.support, writer)
            writer.line(" = ".join([writer.element(label), *own, value]))
            self._change(BlockLoops.put_back)

    @contextmanager
    def _codes_in_locals(self) -> Iterator[list[str]]:
        """Read the row's codes once, if no other row is visited, and give the label's local.

        A compiler must otherwise read them after every store, and allow for negative ones.
        """
        writer, label, names = self._writer, self._label, {}
        tables = (table for block in self._blocks for table in block.tables)
        if self._formulas.weight is not None and not any(table.inexact for table in tables):
            read = bases_in([self._formulas.weight])
            for code in writer.model.variables.values():
                if code.codes is not None and code.plates == label.plates and code.symbol in read:
                    names[code.symbol] = name = writer.temporary(f"own_{code.name}")
                    value = writer.element(code.symbol)
                    writer.line(f"{name} = {writer.builtin('max')}({value}, 0)")
        with writer.meaning(names):
            yield [names[label.symbol]] if label.symbol in names else []

    def _change(self, how: Callable[[BlockLoops], None]) -> None:
        for block in self._blocks:
            how(block)
        if self._sparse:
            self._sparse.follow()

    def _by_products(self, weight: Expr) -> None:
        writer, label = self._writer, self._label.symbol
        if self._sparse:
            self._sparse.draw(self._drawn, self._chance)
            return
        values = kernels.each_value(label, self._move.support, writer)
        with values as (place, value), writer.meaning({label: value}):
            writer.line(f"{self._weights}[{place}] = {writer.real(weight)}")
        self._draw("by_weights")

    def _by_logs(self, within: list[Statement]) -> None:
        writer, label = self._writer, self._label.symbol
        in_turn = [block for block in self._blocks if block.in_turn]
        with kernels.each_value(label, self._move.support, writer) as (place, value):
            if in_turn or within:  # other rows read it from its array
                writer.line(f"{writer.element(label)} = {value}")
            for statement in within:
                write(statement, writer)
            total = f"{self._weights}[{place}]"
            with writer.meaning({label: value}):
                for block in self._blocks:
                    block.refresh()
                writer.line(f"{total} = {_with_squares_once(self._formulas.log_weight, writer)}")
            for block in in_turn:
                block.score_in_turn(total)
        self._draw("by_log_weights")

    def _draw(self, function: str) -> None:
        uniform = f"{self._writer.rng}.random()"
        call = self._writer.call("removing", function, uniform, self._weights)
        self._writer.line(f"{self._drawn}, {self._chance} = {call}")
