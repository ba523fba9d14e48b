"""A program's procedures as Python functions on whole arrays. It only spells them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import singledispatchmethod
from typing import Protocol

import sympy as sp
from sympy import Expr

from ...algebra import matrices as m
from ...algebra.symbols import by_name
from ...records.distribution import Distribution
from ...records.model import Model
from ...records.quantities import Reduction
from .cases import camel_case
from .heads import CancellingSum, UnlessNoRows
from .kinds import first_name
from .module import Function, annotated, as_dict, as_tuple, docstring
from .numpy_frames import Frame, Frames
from .program import (
    Assign,
    Comment,
    DrawFrom,
    Minimise,
    Procedure,
    Quantities,
    Reduce,
    Require,
    Statement,
)
from .python import Python
from .sweep_statements import SumSides

INDENT = "    "


class Builder(Protocol):
    """Knows the class of each distribution. A class that it must define may be named `wish`."""

    def class_name(self, dist: Distribution, wish: str) -> str: ...

    def build(self, dist: Distribution, wish: str, python: Python | None = None) -> str: ...


class NumPyPrinter:
    """Prints the procedures of one module, and notes what they need it to import."""

    def __init__(self, python: Python, families: Builder | None = None) -> None:
        """Only procedures with a distribution in them need `families`."""
        self.scope, self.order, self.python = python.scope, python.order, python
        self._families = families
        self._plain = python
        self._meanings: dict[str, str] = {}
        self._frames: Frames | None = None
        self._turn = ""  # its name, within the move of elements that take turns
        self._names: dict[tuple[str, str], str] = {}

    @property
    def families(self) -> Builder:
        assert self._families
        return self._families

    @property
    def frames(self) -> Frames:
        """The grids and groupings of the function that is being printed."""
        assert self._frames
        return self._frames

    @contextmanager
    def keeping_rows(
        self, changing: Iterable[Expr] = (), model: Model | None = None
    ) -> Iterator[Frames]:
        """Print one function whose inputs keep their indices. Only the `changing` ones change."""
        self._frames = Frames(
            self._plain, (model or self.order.model).indexing, frozenset(changing)
        )
        yield self._frames
        self._meanings |= self._frames.meanings
        self._frames, self.python = None, self._plain

    def enter(self, frame: Frame, expressions: Iterable[sp.Basic]) -> list[str]:
        """Spell these expressions for a frame from now on, after the lines that this returns."""
        if not self._frames:
            return []
        self.python, lines = self._frames.within(frame, expressions)
        return lines

    def name(self, symbol: Expr) -> str:
        return self.scope.python[symbol.name]

    def function_name(self, procedure: Procedure) -> str:
        """A name that no procedure with another role or subject has."""
        role, subject = key = procedure.role, procedure.subject
        if key not in self._names:
            name = f"_{role}_{self.scope.python.get(subject, subject)}" if subject else f"_{role}"
            while name in self._names.values():
                name += "_"
            self._names[key] = name
        return self._names[key]

    def function(self, procedure: Procedure) -> Function:
        """A procedure as a static method."""
        if procedure.body and not procedure.results:
            returns, lines = self._summands(procedure.body)
        else:
            returns, result = self.result(procedure)
            lines = [*self.block(procedure.body), *comment(procedure.note), f"return {result}"]
        if procedure.parameters is None:
            params = self.params(procedure.inputs)
        else:
            params = tuple(annotated(symbol, self.scope) for symbol in procedure.parameters)
        body = docstring(procedure.doc), *lines
        return Function(self.function_name(procedure), params, returns, body)

    def function_of_rows(self, procedure: Procedure, model: Model | None = None) -> Function:
        """A procedure whose inputs keep their indices, as a static method.

        A `model` with further names gives the indices of those too.
        """
        with self.keeping_rows(model=model) as frames:
            is_whole = isinstance(procedure.result, Quantities)  # it returns arrays as they are
            lines = [] if is_whole else self.enter(Frame(procedure.plates), procedure.results)
            function = self.function(procedure)
        doc, *body = function.body
        params = self.params(procedure.inputs | frames.sizes)
        return replace(function, params=params, body=(doc, *frames.set_up, *lines, *body))

    def meanings(self) -> Iterator[str]:
        """The meaning of each grid and grouping that the printer has named."""
        yield from (f"{name} {meaning}" for name, meaning in self._meanings.items())

    def block(self, body: Iterable[Statement]) -> Iterator[str]:
        for statement in body:
            yield from [""] * isinstance(statement, Comment)
            yield from comment(statement.note)
            if isinstance(statement, Assign | Minimise | Require | DrawFrom | SumSides):
                yield from self.enter(self.frame_of(statement), statement.expressions)
            yield from self.lines(statement)
            if self._frames:
                self._frames.written(statement.writes)

    def frame_of(self, statement: Statement) -> Frame:
        """The elements that a statement is for: all of them, or those whose turn it is."""
        return Frame(statement.plates, self._turn if statement.plates else "")

    @singledispatchmethod
    def lines(self, statement: Statement) -> Iterator[str]:
        raise NotImplementedError(f"{type(statement).__name__} has no spelling in NumPy")

    @lines.register
    def _comment(self, statement: Comment) -> Iterator[str]:
        yield from ()

    @lines.register
    def _assign(self, statement: Assign) -> Iterator[str]:
        yield f"{self.name(statement.symbol)} = {self.python(statement.value)}"

    @lines.register
    def _minimise(self, statement: Minimise) -> Iterator[str]:
        centre, spread = self.name(statement.centre), statement.spread
        holder = "_" if spread is None else self.name(spread)
        squares = ", ".join(self._square(*square, statement.centre) for square in statement.squares)
        yield f"{holder}, {centre} = {self.scope.runtime('complete_square')}({squares})"
        if statement.inverted:
            yield f"{holder} = {self.scope.runtime('inverse')}({holder})"
        if statement.transposed:
            yield f"{centre} = {centre}.T"

    def _square(self, slope: Expr, target: Expr, weight: Expr, centre: Expr) -> str:
        if m.is_zero(target):
            right = "0"
        elif target.is_Matrix:
            right = self.python(target)
        elif slope.is_Matrix and slope.rows == 1:  # a number beside a row
            right = f"({self.python(target)}) * {self.python.call('ones', m.ONE)}"
        else:  # a multiple of the identity beside a matrix
            right = f"({self.python(target)}) * {self.python(sp.Identity(centre.cols))}"
        return f"({self.python(slope)}, {right}, {self.python(weight)})"

    @lines.register
    def _reduce(self, statement: Reduce) -> Iterator[str]:
        reduction = statement.reduction
        subset = ""
        if reduction.into:
            rows, lines = self.frames.groups(reduction.plates, reduction.keys, reduction.into)
            yield from lines
        else:
            rows = self.frames.grid(reduction.plates)
        if self._turn:
            subset = self.local(f"{rows}_in_turn", f"is {rows} for the elements of one turn")
            yield f"{subset} = {self._turn}.rows({rows})"
        yield from self.enter(
            Frame(reduction.plates, subset), [*reduction.values, reduction.weight, reduction.slope]
        )
        yield self.summing(reduction, subset or rows)

    def summing(self, reduction: Reduction, rows: str) -> str:
        """The line that has the object `rows` give a reduction's statistics."""
        names = [self.name(symbol) for symbol in reduction.statistics]
        if reduction.method == "moments" and len(names) == 2:
            names.insert(0, "_")  # the total weight is the count of rows
        targets = ", ".join(names) + "," * (reduction.method == "factor" and len(names) == 1)
        options = {"weight": reduction.weight, "slope": reduction.slope}
        args = [*map(self.python, _summed(reduction))]
        args += [f"{key}={self.python(value)}" for key, value in options.items() if value != 1]
        return f"{targets} = {rows}.{reduction.method}({', '.join(args)})"

    def _summands(self, body: Iterable[Statement]) -> tuple[str, list[str]]:
        """The type and the lines of a function that gives each statistic its part of a row."""
        notes: list[str] = []
        entries = {}
        for statement in body:
            assert isinstance(statement, Reduce)
            reduction = statement.reduction
            options = [reduction.weight, reduction.slope]
            while options and options[-1] == 1:
                options.pop()
            values = as_tuple(map(self.python, [*_summed(reduction), *options]))
            entries[first_name(reduction, self.scope)] = values
            notes += comment(statement.note)
        lines = [*dict.fromkeys(notes), f"return {as_dict(entries)}"]
        return f"dict[str, tuple[{self.scope.runtime('Value')}, ...]]", lines

    def local(self, wish: str, meaning: str) -> str:
        """A name within a function, whose meaning is noted for the docstring."""
        name = self.scope.aside(wish)
        self._meanings[name] = meaning
        return name

    def _tests(self, conditions: Mapping[str, sp.Basic]) -> str:
        return as_dict({words: self._test(rule) for words, rule in conditions.items()})

    def _test(self, rule: sp.Basic) -> str:
        if isinstance(rule, UnlessNoRows):
            no_rows = " & ".join(f"({self.python(count)} == 0)" for count in rule.args[1:])
            return f"({self._test(rule.args[0])}) | {no_rows}"
        if isinstance(rule, sp.MatrixExpr):
            return self.python.call("is_definite", rule)
        return self.python(rule)

    def result(self, procedure: Procedure) -> tuple[str, str]:
        """The type of a procedure's result, and its code."""
        result, value = procedure.result, self.scope.runtime("Value")
        if isinstance(result, Distribution):
            wish = camel_case(f"{procedure.subject}_{procedure.role}")
            returns = self.families.class_name(result, wish)
            return returns, self.families.build(result, wish, self.python)
        if isinstance(result, Quantities):
            return f"dict[str, {value}]", as_dict({n: n for n in map(self.name, result.symbols)})
        if isinstance(result, CancellingSum):
            return f"tuple[{value}, ...]", self.python.terms(result)
        if isinstance(result, Mapping):
            return f"dict[str, {value}]", self._tests(result)
        if isinstance(result, tuple):
            return f"tuple[{value}, ...]", as_tuple(map(self.python, result))
        return value, self.python(result)

    def params(self, inputs: Iterable[Expr]) -> tuple[str, ...]:
        symbols = sorted(by_name(inputs), key=self.order.rank)
        return tuple(annotated(symbol, self.scope) for symbol in symbols)


def _summed(reduction: Reduction) -> tuple[Expr, ...]:
    """What a reduction takes of each row. Counts take a code and a size, not a one-hot vector."""
    return reduction.values[0].args if reduction.method == "counts" else reduction.values


def comment(note: str) -> list[str]:
    return [f"# {line}" for line in note.splitlines()]


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line else line for line in lines]
