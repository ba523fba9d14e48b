"""The lines of a function of loops as they are written, and where each name's values are kept."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import singledispatch
from typing import TypeVar

import sympy as sp
from sympy import Expr

from ....records.distribution import Distribution
from ....records.expressions import Indicator
from ....records.model import Model
from ....records.plates import Plate, Plates, letters_of
from ....records.references import Reference, is_letter, written_reference
from ....runtime.compiled import scalars, special
from ..numpy_printer import INDENT
from ..program import Comment, Statement
from ..python import _ATOM, Python, as_tuple
from ..sweep_statements import DrawCollapsed

T = TypeVar("T")


class Writer:
    """Printing an expression may write lines first, such as the loop of a dot product.

    Attributes:
        plates: the leading axes of each name that is kept in an array.
        room: the lines that make arrays, once, before the first sweep.
        meanings: the code that stands for some symbols and letters at this point.
        inverted: the definite matrices whose arrays hold the root of their inverse.
        heights: the true number of rows of each stack that a triangular factor stands in for.
        read: the names and sizes that the lines mention.
        needed: the names that any statement reads.
        changing: the latents, and the names that the sweep's own statements write.
        whole: the names that the set-up or the sweep computes for all their elements.
        made: the names that statements within statements write.
        tuned: the shape of each array that a chain keeps from one call to the next.
        workspaces: the names of the joint draws, each of which has arrays of its own.
        moves: by the name of the parameter that takes its function, each collapsed label's move.
        sorted_rows: for some rows and their keys, the arrays that hold each element's rows.
        integers: sizes and other symbols that are kept as integers, besides the codes.
        last_axes: for some names, the axis that their arrays have last, wherever it is written.
        truncated: the priors that are cut from named families, by the keys of their normalisers.
        statement: the statement of the sweep that is being written, or that holds the one that is.
        holdable: the latents that the caller may ask to keep their values.
        checks_all: whether the lines test every condition for the conditionals to be proper.
    """

    def __init__(self, python: Python, model: Model) -> None:
        self.scope, self.model = python.scope, model
        self.scalar = _LoopPython(python.scope, python.order, _no_normaliser, writer=self)
        self.plates: dict[Expr, Plates] = {v.symbol: v.plates for v in model.variables.values()}
        self.lines: list[str] = []
        self.room: list[str] = []
        self.meanings: dict[Expr, str] = {}
        self.inverted: set[Expr] = set()
        self.heights: dict[Expr, Expr] = {}
        self.read: dict[Expr, None] = {}
        self.needed: frozenset[Expr] = frozenset()
        self.changing: frozenset[Expr] = frozenset()
        self.whole: frozenset[Expr] = frozenset()
        self.made: frozenset[Expr] = frozenset()
        self.tuned: dict[str, tuple[Expr, ...]] = {}
        self.workspaces: list[str] = []
        self.moves: dict[str, DrawCollapsed] = {}
        self.sorted_rows: dict[object, tuple[str, str]] = {}
        self.last_axes: dict[Expr, int] = {}
        self.truncated: Mapping[str, Distribution] = {}
        self.statement: Statement = Comment()
        self.holdable: list[Expr] = []
        self.checks_all = True
        self.integers = {plate.size for plates in self.plates.values() for plate in plates}
        self._depth = 0
        self._locals: dict[str, str] = {}
        self._counters: list[str] = []
        self.rng, self.sweep, self.warming_up = map(self.local, ("rng", "sweep", "warming_up"))

    def line(self, text: str) -> None:
        self.lines.append(INDENT * self._depth + text if text else "")

    @contextmanager
    def block(self, heading: str) -> Iterator[None]:
        self.line(f"{heading}:")
        self._depth += 1
        yield
        self._depth -= 1

    def unless_held(self, latent: Expr) -> AbstractContextManager[None]:
        """Lines that give a latent its next value."""
        if latent not in self.holdable:
            return nullcontext()
        return self.block(f"if not {self.local('held')}[{self.holdable.index(latent)}]")

    @contextmanager
    def beforehand(self, moved: bool = True) -> Iterator[None]:
        """Lines that come before the first sweep, if they are `moved`."""
        before = self.lines, self._depth
        self.lines, self._depth = (self.room, 0) if moved else before
        yield
        self.lines, self._depth = before

    @contextmanager
    def meaning(self, meanings: dict[Expr, str]) -> Iterator[None]:
        before, self.meanings = self.meanings, self.meanings | meanings
        yield
        self.meanings = before

    @contextmanager
    def counting(self, size: Expr, wish: str = "c", first: int = 0) -> Iterator[str]:
        """A loop, and the name of its counter. No loop is needed to count to 1."""
        if size == 1 and not first:
            yield "0"
            return
        while (name := self.local(wish)) in self._counters:
            wish += wish[-1]
        self._counters.append(name)
        start = f"{first}, " * bool(first)
        with self.block(f"for {name} in {self.builtin('range')}({start}{self.size(size)})"):
            yield name
        self._counters.pop()

    @contextmanager
    def over(self, plates: Iterable[Plate]) -> Iterator[None]:
        """Nested loops, within which the plates' letters have their values."""
        with ExitStack() as stack:
            for plate in plates:
                name = stack.enter_context(
                    self.counting(plate.size, plate.letter.name, plate.first)
                )
                stack.enter_context(self.meaning({plate.letter: name}))
            yield

    @contextmanager
    def cells(self, shape: Iterable[Expr]) -> Iterator[list[str]]:
        """Nested loops over an array of this shape, and their counters."""
        with ExitStack() as stack:
            yield [stack.enter_context(self.counting(size)) for size in shape]

    def local(self, wish: str) -> str:
        """A name that is no other's. The same wish always gives the same name."""
        if wish not in self._locals:
            is_letter = any(wish == p.letter.name for each in self.plates.values() for p in each)
            own = self.scope.python.get(wish) if is_letter else None
            self._locals[wish] = own or self._working(wish, wish)
        return self._locals[wish]

    def temporary(self, wish: str) -> str:
        """A new name."""
        count, name = 1, wish
        while name in self.scope.taken:
            name = f"{wish}_{(count := count + 1)}"
        return self._working(name, wish)

    def _working(self, name: str, wish: str) -> str:
        """Take a name, and note its kind for the docstring that defines it."""
        self.scope.working[name := self.scope.fresh(name)] = wish
        return name

    def array(self, name: str, shape: Iterable[Expr], whole: bool = False, kind: str = "") -> str:
        """Make room for an array under this name. `kind` names its type, if that is a short one."""
        sizes = as_tuple(map(self.size, shape)) + f", {kind or 'int64'!r}" * bool(whole or kind)
        if (line := f"{name} = {self.primitive('scalars', 'zeros')}({sizes})") not in self.room:
            self.room.append(line)
        return name

    def builtin(self, name: str) -> str:
        """One of Python's own functions, which a model's name may hide."""
        return self.scope.use("builtins", name) if name in self.scope.python else name

    def primitive(self, module: str, name: str) -> str:
        """A function in a module of `runtime.compiled`."""
        if not hasattr(importlib.import_module(f"derive.runtime.compiled.{module}"), name):
            raise NotImplementedError(f"{name} has no compiled form")
        return f"{self.scope.use('_runtime.compiled', module)}.{name}"

    def call(self, module: str, name: str, *args: str) -> str:
        """A call of the runtime, without the brackets that its arguments don't need."""
        return ast.unparse(ast.parse(f"{self.primitive(module, name)}({', '.join(args)})"))

    def real(self, value: Expr) -> str:
        """A number as a float, so that each function is compiled for only one type."""
        if value.is_Number and value.is_finite:
            return repr(float(value))
        text = self.scalar(value)
        return f"{self.builtin('float')}({text})" if self.is_whole(value) else text

    def size(self, value: Expr) -> str:
        text = self.scalar(value)
        return text if self.is_whole(value) else f"{self.builtin('int')}({text})"

    def is_whole(self, value: Expr) -> bool:
        if isinstance(value, sp.Symbol):
            base = self.reference(value).base
            return is_letter(value) or self.is_integer(value) or self.is_integer(base)
        if isinstance(value, sp.Add | sp.Mul | sp.Pow):
            return all(map(self.is_whole, value.args))
        return isinstance(value, sp.Integer | Indicator)

    def is_integer(self, symbol: Expr) -> bool:
        """Whether a name is kept as integers: it is a size, or holds codes."""
        return bool(symbol.is_integer or symbol in self.integers or self.is_code(symbol))

    def is_code(self, symbol: Expr) -> bool:
        """Whether a name's values index other names, and so are kept as integers."""
        variable = self.model.variables.get(symbol.name)
        return variable is not None and variable.codes is not None

    def name(self, symbol: Expr) -> str:
        return self.scope.python.get(symbol.name, symbol.name)

    def reference(self, symbol: Expr) -> Reference:
        own = Reference(symbol, letters_of(self.plates.get(symbol, ())))
        return written_reference(symbol) or own

    def element(self, symbol: Expr, *components: str) -> str:
        """The code for a name at its indices, and then at some components."""
        base, indices = self.reference(symbol)
        self.read[base] = None
        sizes = [plate.size for plate in self.plates.get(base, ())]
        sizes += base.shape if base.is_Matrix else ()
        place = [*map(self.index, indices, sizes), *components]
        return subscripted(self.name(base), self.in_layout(base, place))

    def in_layout(self, base: Expr, axes: list[T]) -> list[T]:
        """Something for each of a name's axes, in the order in which its array has them."""
        if (last := self.last_axes.get(base)) is None:
            return axes
        return [*axes[:last], *axes[last + 1 :], axes[last]]

    def index(self, index: Expr, size: Expr) -> str:
        """The code for an index. A neighbour beyond a chain's end, of weight 0, is the end."""
        text = self.scalar(index)
        if not self.is_whole(index):
            raise NotImplementedError(f"{index} is not kept as an integer")
        if not index.is_Add:
            return text
        if index.as_coeff_Add()[0] < 0:
            return f"{self.builtin('max')}({text}, 0)"
        return f"{self.builtin('min')}({text}, {self.scalar(size - 1)})"


def subscripted(name: str, indices: Iterable[str]) -> str:
    return f"{name}[{inside}]" if (inside := ", ".join(indices)) else name


@singledispatch
def spell(expr: sp.Basic, writer: Writer) -> str | None:
    """A scalar's code, with no need of brackets, if it differs from that for whole arrays.

    `scalars` registers most kinds of expression.
    """
    return None


@dataclass(frozen=True)
class _LoopPython(Python):
    """Prints single numbers."""

    writer: Writer = field(kw_only=True)

    def call(self, name: str, *args: Expr) -> str:
        spelt = map(self if name == "log_multigamma" else self.writer.real, args)
        is_special = hasattr(special, name) and not hasattr(scalars, name)
        return self.writer.call("special" if is_special else "scalars", name, *spelt)

    def _print(self, expr: Expr) -> tuple[str, int]:
        text = self.writer.meanings.get(expr) or spell(expr, self.writer)
        return (text, _ATOM) if text else super()._print(expr)

    def _relation(self, relation: sp.Rel) -> str:
        if isinstance(relation, sp.Eq) and all(map(self.writer.is_whole, relation.args)):
            return f"{self(relation.lhs)} == {self(relation.rhs)}"
        return super()._relation(relation)


def _no_normaliser(key: str, args: list[str]) -> str:
    raise NotImplementedError("a numerical integral has no compiled form")
