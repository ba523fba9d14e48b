"""A `Reduction` as loops: each row adds its part to the element that its key names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import accumulate

import sympy as sp
from sympy import Expr

from ....algebra import matrices as m
from ....records.expressions import Definite
from ....records.quantities import Reduction
from ....runtime.compiled.stacking import BLOCK
from .matrices import (
    Entries,
    add_definite,
    add_square,
    entries,
    shape_kept,
    shifted,
    whitened_block,
)
from .writer import Writer, subscripted

# Opens the loops over the rows, and gives the indices of the element that a row adds to.
Rows = Callable[[], AbstractContextManager[list[str]]]


def write_sums(reduction: Reduction, writer: Writer) -> None:
    """The statistics of all the elements, in passes over all the rows."""

    @contextmanager
    def rows() -> Iterator[list[str]]:
        with writer.over(reduction.plates):
            sizes = (plate.size for plate in reduction.into)
            yield list(map(writer.index, reduction.key, sizes))

    writer.plates |= dict.fromkeys(reduction.statistics, reduction.into)
    Sums(reduction, writer, rows, [plate.size for plate in reduction.into]).write()


class Sums:
    """The passes of one reduction. Its statistics have the leading `axes`, if any."""

    def __init__(self, reduction: Reduction, writer: Writer, rows: Rows, axes: list[Expr]) -> None:
        self._reduction, self._writer, self._rows, self._axes = reduction, writer, rows, axes
        self._statistics = list(reduction.statistics)

    def write(self) -> None:
        """Each `method` of a reduction has the method of that name below."""
        getattr(self, f"_{self._reduction.method}")()

    def _start(self, name: str, shape: tuple[Expr, ...] = (), value: str = "0.0") -> str:
        """Make room for a total, and start it again."""
        writer = self._writer
        if axes := [*self._axes, *shape]:
            writer.array(name, axes)
        with writer.cells(axes) as at:
            writer.line(f"{subscripted(name, at)} = {value}")
        return name

    def _statistic(self, symbol: Expr, value: str = "0.0") -> str:
        return self._start(self._writer.name(symbol), shape_kept(symbol, self._writer), value)

    def _add(self, name: str, key: list[str], value: Expr) -> None:
        writer = self._writer
        if not value.is_Matrix:
            writer.line(f"{subscripted(name, key)} += {writer.scalar(value)}")
            return
        matrix = entries(value, writer)
        with writer.cells((matrix.rows, matrix.cols)) as at:
            own = at[: 1 if matrix.cols == 1 else 2]
            writer.line(f"{subscripted(name, key + own)} += {matrix.at(*at)}")

    def _count(self) -> None:
        name = self._statistic(self._statistics[0])
        with self._rows() as key:
            self._add(name, key, self._reduction.weight)

    def _sum(self) -> None:
        [symbol], [value] = self._statistics, self._reduction.values
        name, value = self._statistic(symbol), m.times(self._reduction.weight, value)
        with self._rows() as key:
            if isinstance(symbol, Definite):
                add_definite(subscripted(name, key), value, self._writer)
            else:
                self._add(name, key, value)

    def _counts(self) -> None:
        name = self._statistic(self._statistics[0])
        label, size = self._reduction.values[0].args
        with self._rows() as key:
            self._add(name, [*key, self._writer.index(label, size)], self._reduction.weight)

    def _max(self) -> None:
        self._extreme("maximum", -sp.oo)

    def _min(self) -> None:
        self._extreme("minimum", sp.oo)

    def _extreme(self, function: str, of_none: Expr) -> None:
        writer = self._writer
        name = self._statistic(self._statistics[0], writer.scalar(of_none))
        with self._rows() as key:
            own, value = subscripted(name, key), writer.real(self._reduction.values[0])
            writer.line(f"{own} = {writer.call('scalars', function, own, value)}")

    def _scatter(self) -> None:
        name, writer = self._statistic(self._statistics[0]), self._writer
        with self._rows() as key:
            row = entries(self._reduction.values[0], writer).T
            add_square(subscripted(name, key), [row], self._reduction.weight, writer)

    def _moments(self) -> None:
        """Two passes: the weighted mean, and then the scatter about it."""
        writer, reduction = self._writer, self._reduction
        *named, mean, scatter = self._statistics
        [value], weight, slope = reduction.values, reduction.weight, reduction.slope
        own_total = writer.name(named[0]) if named else writer.temporary(f"{mean.name}_weight")
        total, centre = self._start(own_total), self._statistic(mean)
        with self._rows() as key:
            self._add(total, key, weight * slope**2)
            self._add(centre, key, m.times(weight * slope, value))
        with (
            writer.cells(self._axes) as key,
            writer.block(f"if {subscripted(total, key)} != 0"),
            writer.cells(shape_kept(mean, writer)) as own,
        ):
            writer.line(f"{subscripted(centre, key + own)} /= {subscripted(total, key)}")
        if scatter not in writer.needed:
            return
        squares = self._statistic(scatter)
        with self._rows() as key:
            if value.is_Matrix:
                row, lever = entries(value, writer), f"({writer.scalar(slope)}) * " * (slope != 1)
                residual = Entries(
                    lambda _, k: f"{row.at(k, '0')} - {lever}{subscripted(centre, [*key, k])}",
                    m.ONE,
                    row.rows,
                )
                add_square(subscripted(squares, key), [residual], weight, writer)
            else:
                with writer.meaning({mean: subscripted(centre, key)}):
                    square = sp.Pow(value - slope * mean, 2, evaluate=False)
                    self._add(squares, key, weight * square)

    def _factor(self) -> None:
        writer, reduction = self._writer, self._reduction
        size = stand_in_height(reduction)
        root = self._start(writer.temporary("root"), (size, size))
        self._add_squares(root, size, lambda: [entries(x, writer) for x in reduction.values])
        for symbol, start in first_columns(reduction):
            writer.array(writer.name(symbol), [*self._axes, *shape_kept(symbol, writer)])
            with writer.cells(self._axes) as key:
                copy_columns(root, key, size, start, symbol, writer)

    def _add_squares(self, root: str, size: Expr, parts: Callable[[], list[Entries]]) -> None:
        """Fill a root of zeros. Rows that all go to one root are quicker a block at a time."""
        writer, weight = self._writer, self._reduction.weight
        if self._reduction.into:
            with self._rows() as key:
                add_square(subscripted(root, key), parts(), weight, writer)
            return
        stack = writer.array(writer.temporary("stack"), (size, size + BLOCK))
        writer.line(f"{(height := writer.local('stacked'))} = 0")
        with self._rows():
            block, _, multiplier = whitened_block(parts(), weight, writer)
            arguments = root, stack, height, block, writer.real(multiplier)
            writer.line(f"{height} = {writer.call('stacking', 'push', *arguments)}")
        writer.line(writer.call("stacking", "find_root", root, stack, height))


def stand_in_height(reduction: Reduction) -> Expr:
    """The number of rows of the triangular factor that stands in for a reduction's stacks."""
    return sp.Add(*(symbol.cols for symbol in reduction.statistics))


def first_columns(reduction: Reduction) -> Iterator[tuple[Expr, Expr]]:
    """Each of those stacks, and where its columns start in the factor."""
    starts = accumulate((symbol.cols for symbol in reduction.statistics), initial=sp.S.Zero)
    return zip(reduction.statistics, starts, strict=False)


def copy_columns(
    root: str, key: list[str], size: Expr, start: Expr, symbol: Expr, writer: Writer
) -> None:
    """Give one element's stack its columns of the factor."""
    with writer.cells([size, symbol.cols]) as (row, column):
        own = [*key, row] if symbol.cols == 1 else [*key, row, column]
        source = subscripted(root, [*key, row, shifted(column, start, writer)])
        writer.line(f"{subscripted(writer.name(symbol), own)} = {source}")
