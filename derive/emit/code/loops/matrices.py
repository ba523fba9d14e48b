"""Vectors and matrices in loops. They are printed an entry at a time, so that no sweep allocates.

A definite matrix is kept as a triangular root, as in `runtime.compiled.factors`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ....algebra import matrices as m
from ....records import expressions as heads
from ..module import rank
from .writer import Writer


class Entries(NamedTuple):
    """A matrix whose entries are ready to read: `at(row, column)` needs no brackets."""

    at: Callable[[str, str], str]
    rows: Expr
    cols: Expr

    @property
    def T(self) -> Entries:
        return Entries(lambda row, column: self.at(column, row), self.cols, self.rows)


class Root(NamedTuple):
    """The definite matrix multiplier * U'U, or multiplier * (U'U)^-1, with U in an array."""

    array: str
    inverted: bool
    multiplier: Expr


def shape_kept(symbol: Expr, writer: Writer) -> tuple[Expr, ...]:
    """The axes of one value of a name."""
    if not symbol.is_Matrix:
        return ()
    return (writer.heights.get(symbol, symbol.rows), symbol.cols)[: rank(symbol)]


def entries(value: Expr, writer: Writer) -> Entries:
    """Write whatever must be computed before a value's entries can be read."""
    if not value.is_Matrix:
        return Entries(lambda *_: f"({writer.scalar(value)})", m.ONE, m.ONE)
    match value:
        case heads.Definite() | sp.Inverse():
            rows, weight = whitened(identity(value.rows), value, writer)
            return scaled(product(rows.T, rows, writer), weight, writer)
        case sp.MatrixSymbol():
            height = writer.heights.get(writer.reference(value).base, value.rows)
            return Entries(
                lambda *at: writer.element(value, *at[: rank(value)]), height, value.cols
            )
        case sp.Transpose():
            return entries(value.arg, writer).T
        case sp.MatAdd():
            terms = [entries(term, writer) for term in value.args]
            return terms[0]._replace(at=lambda *at: _sum([term.at(*at) for term in terms]))
        case sp.MatMul():
            scalar, word = m.as_product(value)
            whole = entries(word[-1], writer) if word else identity(value.rows)
            for left in reversed(word[:-1]):
                whole = _times(left, whole, writer)
            return scaled(whole, scalar, writer)
        case heads.Each():
            component = components_of(value.args[0], writer)
            return Entries(lambda row, _: f"({component(row)})", *value.shape)
        case heads.Listed():
            return entries(value.as_sum(), writer)
        case heads.OneHot():
            label = writer.scalar(value.args[0])
            return Entries(lambda row, _: f"(1.0 if {row} == {label} else 0.0)", *value.shape)
        case heads.Diagonal():
            own = entries(value.args[0], writer)
            return Entries(lambda j, k: f"({own.at(j, '0')} if {j} == {k} else 0.0)", *value.shape)
        case heads.Whitener():
            rows, weight = whitened(identity(value.rows), value.args[0], writer)
            return scaled(rows, sp.sqrt(weight), writer)
        case sp.Identity():
            return identity(value.rows)
        case sp.OneMatrix() | sp.ZeroMatrix():
            return Entries(lambda *_: "0.0" if m.is_zero(value) else "1.0", *value.shape)
    raise NotImplementedError(f"{type(value).__name__} has no spelling in loops")


def _sum(terms: list[str]) -> str:
    return f"({' + '.join(terms)})".replace("+ -", "- ")


def identity(size: Expr) -> Entries:
    return Entries(lambda j, k: "1.0" if j == k else f"(1.0 if {j} == {k} else 0.0)", size, size)


def scaled(matrix: Entries, scalar: Expr, writer: Writer) -> Entries:
    if scalar == 1:
        return matrix
    if scalar == -1:
        return matrix._replace(at=lambda *at: f"-{matrix.at(*at)}")
    text = writer.scalar(scalar)
    return matrix._replace(at=lambda *at: f"(({text}) * {matrix.at(*at)})")


def product(left: Entries, right: Entries, writer: Writer) -> Entries:
    name = writer.array(writer.temporary("product"), (left.rows, right.cols))
    with writer.cells((left.rows, right.cols)) as (row, column):
        total = write_total(
            "inner", [left.cols], lambda k: f"{left.at(row, k)} * {right.at(k, column)}", writer
        )
        writer.line(f"{name}[{row}, {column}] = {total}")
    return in_array(name, left.rows, right.cols)


def _times(left: Expr, right: Entries, writer: Writer) -> Entries:
    """A definite matrix, or its inverse, is applied by its root and is never formed."""
    if not isinstance(left, heads.Definite | sp.Inverse):
        return product(entries(left, writer), right, writer)
    (name, block), root = side_by_side([right], writer), root_of(left, writer)
    for function in "whiten", "colour":
        writer.line(writer.call("factors", function, root.array, str(root.inverted), name))
    return scaled(block, root.multiplier, writer)


def in_array(name: str, rows: Expr, cols: Expr) -> Entries:
    return Entries(lambda row, column: f"{name}[{row}, {column}]", rows, cols)


def side_by_side(parts: list[Entries], writer: Writer) -> tuple[str, Entries]:
    """Copy some matrices into a new block, and give its name and its entries."""
    rows, start = parts[0].rows, sp.S.Zero
    cols = sp.Add(*(part.cols for part in parts))
    name = writer.array(writer.temporary("block"), (rows, cols))
    for part in parts:
        with writer.cells((rows, part.cols)) as (row, column):
            writer.line(f"{name}[{row}, {shifted(column, start, writer)}] = {part.at(row, column)}")
        start += part.cols
    return name, in_array(name, rows, cols)


def shifted(index: str, start: Expr, writer: Writer) -> str:
    return index if start == 0 else writer.scalar(start) + f" + {index}" * (index != "0")


def store(symbol: Expr, matrix: Entries, writer: Writer) -> None:
    """Give a vector or a matrix its entries."""
    with writer.cells((matrix.rows, matrix.cols)) as at:
        writer.line(f"{writer.element(symbol, *at[: rank(symbol)])} = {matrix.at(*at)}")


def as_vector(value: Expr, writer: Writer) -> str:
    """The code for an array with one axis that holds a vector."""
    if isinstance(value, sp.MatrixSymbol):
        return writer.element(value)
    vector = entries(value, writer)
    name = writer.array(writer.temporary("vector"), [vector.rows])
    with writer.counting(vector.rows) as row:
        writer.line(f"{name}[{row}] = {vector.at(row, '0')}")
    return name


def root_of(value: Expr, writer: Writer) -> Root:
    multiplier, word = m.as_product(value)
    if len(word) == 1 and isinstance(word[0], heads.Definite):
        inverted = writer.reference(word[0]).base in writer.inverted
        return Root(writer.element(word[0]), inverted, multiplier)
    if len(word) == 1 and isinstance(word[0], sp.Inverse):
        root = root_of(word[0].arg, writer)
        return Root(root.array, not root.inverted, multiplier / root.multiplier)
    name = writer.array(writer.temporary("root"), value.shape)
    set_root(name, value, writer)
    return Root(name, False, m.ONE)


def set_root(root: str, value: Expr, writer: Writer) -> None:
    writer.line(writer.call("factors", "clear", root))
    add_definite(root, value, writer)


def add_definite(root: str, value: Expr, writer: Writer) -> None:
    """Add a definite matrix to that of a root."""
    for rows, weight in _squares(value, writer):
        add_square(root, [rows], weight, writer)


def _squares(value: Expr, writer: Writer) -> Iterator[tuple[Entries, Expr]]:
    """A definite matrix as a sum of A' L A, with each A and L."""
    if not m.is_symmetric(value):
        raise NotImplementedError(f"{value} is not definite by its form")
    for word, scalar in m.words(value).items():
        if halves := m.as_gram(word):
            yield entries(halves[0], writer), m.times(scalar, halves[1])
        elif len(word) == 1 and isinstance(word[0], heads.Diagonal):
            [parts], size = word[0].args, value.rows
            roots = heads.Each(sp.sqrt(heads.Part(parts)), size)
            yield entries(heads.Diagonal(roots), writer), scalar
        elif [*map(type, word)] == [heads.Definite] and not root_of(word[0], writer).inverted:
            yield _upper_triangle(word[0], writer), scalar
        elif all(isinstance(part, heads.Definite | sp.Inverse) for part in word):
            yield identity(value.rows), m.times(scalar, *word)
        else:
            raise NotImplementedError(f"{value} has no root in loops")


def _upper_triangle(symbol: Expr, writer: Writer) -> Entries:
    """The root that a name's array holds."""

    def at(row: str, column: str) -> str:
        return f"({writer.element(symbol, row, column)} if {row} <= {column} else 0.0)"

    return Entries(at, *symbol.shape)


def add_square(root: str, parts: list[Entries], weight: Expr, writer: Writer) -> None:
    """Add A' L A to the matrix of a root, where A is some parts side by side and L the weight."""
    block, _, multiplier = whitened_block(parts, weight, writer)
    writer.line(writer.call("factors", "add_rows", root, block, writer.real(multiplier)))


def whitened(matrix: Entries, weight: Expr, writer: Writer) -> tuple[Entries, Expr]:
    """B and a number c such that c B'B = A' L A, given A and L."""
    multiplier, word = m.as_product(weight)
    return whitened_block([matrix], weight, writer)[1:] if word else (matrix, multiplier)


def whitened_parts(
    parts: list[Entries], weight: Expr, writer: Writer
) -> tuple[list[Entries], Expr]:
    """`whitened` for a matrix that is some parts side by side, and stays in those parts."""
    if not m.as_product(weight)[1]:
        return parts, m.as_product(weight)[0]
    _, block, multiplier = whitened_block(parts, weight, writer)

    def part(number: int) -> Entries:
        start = sp.Add(*(each.cols for each in parts[:number]))
        return parts[number]._replace(at=lambda row, k: block.at(row, shifted(k, start, writer)))

    return list(map(part, range(len(parts)))), multiplier


def whitened_block(parts: list[Entries], weight: Expr, writer: Writer) -> tuple[str, Entries, Expr]:
    name, block = side_by_side(parts, writer)
    multiplier, word = m.as_product(weight)
    if word:
        root, inverted, multiplier = root_of(weight, writer)
        writer.line(writer.call("factors", "whiten", root, str(inverted), name))
    return name, block, multiplier


def write_total(wish: str, shape: list[Expr], term: Callable[..., str], writer: Writer) -> str:
    """Write the loops of a sum, and give its name."""
    name = writer.temporary(wish)
    writer.line(f"{name} = 0.0")
    with writer.cells(shape) as at:
        writer.line(f"{name} += {term(*at)}")
    return name


def components_of(formula: Expr, writer: Writer) -> Callable[[str], str]:
    """The code of a formula that holds `Part`s, at any component."""
    parts = {part: entries(part.args[0], writer) for part in _own_parts(formula)}

    def component(row: str) -> str:
        with writer.meaning({part: vector.at(row, "0") for part, vector in parts.items()}):
            return writer.scalar(formula)

    return component


def _own_parts(formula: sp.Basic) -> Iterator[Expr]:
    if isinstance(formula, heads.Part):
        yield formula
    elif not isinstance(formula, heads.Total | heads.Each):
        for arg in formula.args:
            yield from _own_parts(arg)
