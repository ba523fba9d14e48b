"""Statistics that rows are added to and taken from, one at a time.

Sums of whole numbers are exact. The rest are watched: a removal that leaves far less than an
element has held says so, and the element is then made again from its rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sympy as sp
from sympy import Expr

from ....algebra import matrices as m
from ....records.expressions import Definite
from ....records.quantities import Reduction
from ....records.references import base_of
from ..loops.matrices import Entries, entries, set_root, shape_kept, whitened_block
from ..loops.sums import copy_columns, first_columns, stand_in_height
from ..loops.writer import Writer, subscripted

Key = list[str]  # the code for each index of an element


class RunningSum:
    """One reduction's statistics for all the elements. They start with no rows.

    Attributes:
        is_exact: whether taking a row out leaves just what there was before it was added.
    """

    is_exact = False
    _most: str  # the array of the peaks that a removal is judged by

    def __init__(self, reduction: Reduction, writer: Writer) -> None:
        self.reduction, self._writer = reduction, writer
        self._axes = [plate.size for plate in reduction.into]
        self._arrays: dict[str, tuple[Expr, ...]] = {}  # by name, the shape of one element's value
        self._copies: dict[str, str] = {}
        self._peaks: dict[str, tuple[Expr, ...]] = {}
        self._empty = "0.0"
        writer.plates |= dict.fromkeys(reduction.statistics, reduction.into)
        self._make_room()

    def _make_room(self) -> None:
        for symbol in self.reduction.statistics:
            self._keep(self._writer.name(symbol), shape_kept(symbol, self._writer))

    def change(self, key: Key, sign: int, cancels: str = "") -> None:
        """Add the present row, or take it out. A removal sets `cancels` if it loses digits."""
        raise NotImplementedError

    def clear(self, key: Key) -> None:
        for name, shape in (self._arrays | self._peaks).items():
            with self._writer.cells(shape) as at:
                self._writer.line(f"{subscripted(name, key + at)} = {self._empty}")

    def copy(self, key: Key, back: bool) -> None:
        """Put an element's statistics aside, or bring them back."""
        for name, shape in self._arrays.items():
            if name not in self._copies:
                self._copies[name] = self._room(self._writer.temporary(f"{name}_before"), shape)
            target, source = (name, self._copies[name]) if back else (self._copies[name], name)
            with self._writer.cells(shape) as at:
                place = key + at
                self._writer.line(f"{subscripted(target, place)} = {subscripted(source, place)}")

    def _keep(self, name: str, shape: Sequence[Expr] = ()) -> str:
        self._arrays[name] = tuple(shape)
        return self._room(name, shape)

    def _peak(self, name: str, shape: Sequence[Expr] = ()) -> str:
        """An array for the most that a statistic has held since its element was last made."""
        peak = self._writer.temporary(f"{name}_peak")
        self._peaks[peak] = tuple(shape)
        return self._room(peak, shape)

    def _room(self, name: str, shape: Sequence[Expr]) -> str:
        if whole := [*self._axes, *shape]:
            return self._writer.array(name, whole)
        self._writer.room.append(f"{name} = 0.0")
        return name

    @contextmanager
    def _watching(
        self, total: str, peak: str, cancels: str, signed: bool = False
    ) -> Iterator[None]:
        """Around the lines that take something from a total."""
        writer = self._writer
        size = f"{writer.builtin('abs')}({total})" if signed else total
        if cancels:
            writer.line(f"{peak} = {writer.builtin('max')}({peak}, {size})")
        yield
        if cancels:
            writer.line(f"{cancels} |= {writer.call('removing', 'has_cancelled', size, peak)}")

    def _change_root(self, name: str, key: Key, rows: str, weight: str, cancels: str) -> None:
        """Add the squares of some rows to the matrix of an element's root, or take them away."""
        writer, root, peaks = self._writer, subscripted(name, key), subscripted(self._most, key)
        if cancels:
            call = writer.call("removing", "remove_rows", root, rows, weight, peaks)
            writer.line(f"{cancels} |= {call}")
        else:
            writer.line(writer.call("factors", "add_rows", root, rows, weight))

    def _weighted(self, parts: list[Entries]) -> tuple[str, str]:
        """A block of the present row's values, and the weight of their squares."""
        block, _, multiplier = whitened_block(parts, self.reduction.weight, self._writer)
        return block, self._writer.real(multiplier)


class _Total(RunningSum):
    """A count, or a sum of numbers or of vectors."""

    def _make_room(self) -> None:
        super()._make_room()
        [(self._name, shape)] = self._arrays.items()
        self._value = m.times(self.reduction.weight, *self.reduction.values)
        self.is_exact = _is_whole(self._value, self._writer)
        self._most = "" if self.is_exact else self._peak(self._name, shape)

    def change(self, key: Key, sign: int, cancels: str = "") -> None:
        writer, row = self._writer, entries(self._value, self._writer)
        with writer.cells((row.rows, row.cols)) as at:
            place = key + at[: len(self._arrays[self._name])]
            total, peak = subscripted(self._name, place), subscripted(self._most, place)
            with self._watching(total, peak, cancels * (not self.is_exact), signed=True):
                writer.line(f"{total} {'+' if sign > 0 else '-'}= {row.at(*at)}")


class Counts(RunningSum):
    """The number of rows with each code.

    Attributes:
        nonzero: if they are kept, the arrays that list where along their last axis the counts are
            not 0, and how long each list is.
    """

    is_exact = True
    nonzero: tuple[str, str] | None = None

    def _make_room(self) -> None:
        """The axis that the label runs along goes last, since a move reads all of it.

        Short integers keep more of a large table in the cache.
        """
        [self.symbol] = self.reduction.statistics
        self._shape = self._writer.in_layout(self.symbol, [*self._axes, self.symbol.rows])
        self._writer.array(self._writer.name(self.symbol), self._shape, kind="int32")

    def list_nonzero(self) -> tuple[str, str]:
        """From now on, keep the lists."""
        writer, name = self._writer, self._writer.name(self.symbol)
        lists = writer.array(writer.temporary(f"{name}_nonzero"), self._shape, kind="uint32")
        lengths = writer.array(writer.temporary(f"{name}_lengths"), self._shape[:-1], whole=True)
        self.nonzero = lists, lengths
        return self.nonzero

    def change(self, key: Key, sign: int, cancels: str = "") -> None:
        writer = self._writer
        code = writer.index(*self.reduction.values[0].args)
        *others, last = writer.in_layout(self.symbol, [*key, code])
        count = subscripted(writer.name(self.symbol), [*others, last])
        writer.line(f"{count} {'+' if sign > 0 else '-'}= 1")
        if not self.nonzero:
            return
        lists, length = self.nonzero[0], subscripted(self.nonzero[1], others)
        with writer.block(f"if {count} == {int(sign > 0)}"):
            if sign > 0:
                writer.line(f"{subscripted(lists, [*others, length])} = {last}")
                writer.line(f"{length} += 1")
                return
            writer.line(f"{length} -= 1")
            place = writer.local("listed")
            entry, span = subscripted(lists, [*others, place]), writer.builtin("range")
            with (
                writer.block(f"for {place} in {span}({length})"),
                writer.block(f"if {entry} == {last}"),
            ):
                writer.line(f"{entry} = {subscripted(lists, [*others, length])}")
                writer.line("break")


class _Extreme(RunningSum):
    """The largest or the smallest value. Only the other rows can say what the next one is."""

    def _make_room(self) -> None:
        super()._make_room()
        self._empty = self._writer.scalar(-sp.oo if self.reduction.method == "max" else sp.oo)
        with self._writer.cells(self._axes) as key:
            self.clear(key)

    def change(self, key: Key, sign: int, cancels: str = "") -> None:
        writer, own = self._writer, subscripted(next(iter(self._arrays)), key)
        value = writer.real(self.reduction.values[0])
        if sign > 0:
            writer.line(f"{own} = {writer.builtin(self.reduction.method)}({own}, {value})")
        else:
            writer.line(f"{cancels} |= {value} == {own}")


class _Squares(RunningSum):
    """A sum of definite matrices, held by its root."""

    def _make_room(self) -> None:
        super()._make_room()
        [(self._name, shape)] = self._arrays.items()
        self._size, self._most = shape[0], self._peak(self._name, shape[:1])

    def change(self, key: Key, sign: int, cancels: str = "") -> None:
        writer, reduction = self._writer, self.reduction
        if reduction.method == "scatter":
            rows = self._weighted([entries(reduction.values[0], writer).T])
        else:
            rows = writer.array(writer.temporary("part"), (self._size, self._size)), "1.0"
            set_root(rows[0], m.times(reduction.weight, reduction.values[0]), writer)
        self._change_root(self._name, key, *rows, cancels)


class _Factor(RunningSum):
    """Stacked rows, held by the triangular factor whose columns stand in for them."""

    def _make_room(self) -> None:
        self._size = size = stand_in_height(self.reduction)
        self._writer.heights |= dict.fromkeys(self.reduction.statistics, size)
        super()._make_room()
        self._root = self._keep(self._writer.temporary("root"), (size, size))
        self._most = self._peak(self._root, (size,))

    def change(self, key: Key, sign: int, cancels: str = "") -> None:
        writer, reduction = self._writer, self.reduction
        rows = self._weighted([entries(value, writer) for value in reduction.values])
        self._change_root(self._root, key, *rows, cancels)
        for symbol, start in first_columns(reduction):
            copy_columns(self._root, key, self._size, start, symbol, writer)


class _Moments(RunningSum):
    """A weighted mean and the scatter about it, by the updates of Welford (1962) and West (1979).

    A removal is the same update with a negative weight.
    """

    def _make_room(self) -> None:
        super()._make_room()
        *named, self._mean, self._scatter = self._arrays
        writer, shape = self._writer, self._arrays[self._mean]
        self._mass = named[0] if named else self._keep(writer.temporary(f"{self._mean}_weight"))
        self._most_mass, self._most = self._peak(self._mass), self._peak(self._scatter, shape)
        self._gap = (
            writer.array(writer.temporary("gap"), (m.ONE, *shape)) if shape else writer.local("gap")
        )

    def change(self, key: Key, sign: int, cancels: str = "") -> None:
        writer, reduction = self._writer, self.reduction
        row, shape = entries(reduction.values[0], writer), self._arrays[self._mean]
        slope, mass = writer.real(reduction.slope), subscripted(self._mass, key)
        step, share = writer.local("step"), writer.local("share")
        with self._watching(mass, subscripted(self._most_mass, key), cancels):
            arguments = mass, writer.real(sign * reduction.weight), slope
            update = writer.call("removing", "welford", *arguments)
            writer.line(f"{mass}, {step}, {share} = {update}")
        with writer.cells(shape) as at:
            gap = subscripted(self._gap, ["0", *at] if at else [])
            mean = subscripted(self._mean, key + at)
            lever = f"({slope}) * " * (reduction.slope != 1)
            writer.line(f"{gap} = {row.at([*at, '0'][0], '0')} - {lever}{mean}")
            writer.line(f"{mean} += {step} * {gap}")
        if shape:
            self._change_root(self._scatter, key, self._gap, share, cancels)
            return
        scatter, peak = subscripted(self._scatter, key), subscripted(self._most, key)
        with self._watching(scatter, peak, cancels):
            writer.line(f"{scatter} {'+' if sign > 0 else '-'}= {share} * {self._gap} ** 2")


def running_sum(reduction: Reduction, writer: Writer) -> RunningSum:
    """Make room for a reduction's statistics."""
    if reduction.method in ("count", "sum"):
        is_definite = isinstance(next(iter(reduction.statistics)), Definite)
        return (_Squares if is_definite else _Total)(reduction, writer)
    kinds = {"counts": Counts, "moments": _Moments, "scatter": _Squares, "factor": _Factor}
    return kinds.get(reduction.method, _Extreme)(reduction, writer)


def _is_whole(value: Expr, writer: Writer) -> bool:
    if isinstance(value, sp.Symbol | sp.MatrixSymbol):
        variable = writer.model.variables.get(base_of(value).name)
        return bool(variable and variable.domain.whole)
    if isinstance(value, sp.Add | sp.Mul):
        return all(_is_whole(arg, writer) for arg in value.args)
    return writer.is_whole(value)
