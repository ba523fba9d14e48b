"""A label's draw that visits only the counts that are not 0.

Let a value's weight be (c + count[value]) * rest[value], where the count is for the row's own code,
and `rest` is free of that code. The weights then total c * sum(rest) + sum(count * rest). Rows that
follow one another mostly share `rest`, so it is kept with its sum; the second sum has few terms.
These are the buckets of Yao, Mimno and McCallum (2009), for any weight of that form.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ....records.model import Variable
from ....records.references import bases_in, is_letter
from ..loops.writer import Writer, subscripted
from .running_sums import Counts


class SparseWeight(NamedTuple):
    """(prior + count) * rest. `context` is all that `rest` takes from a row, but for its label."""

    counts: Counts
    count: Expr
    prior: Expr
    rest: Expr
    context: tuple[Expr, ...]


def sparse_form(
    weight: Expr, label: Variable, tables: list[Counts], changing: frozenset[Expr], writer: Writer
) -> SparseWeight | None:
    """None if the weight has no such form. `changing` are the names that a label's move changes."""
    z = label.symbol
    by_symbol = {each.symbol: each for each in tables if each.reduction.key.count(z) == 1}
    for factor in sp.Mul.make_args(weight):
        for count in factor.args if factor.is_Add else ():
            base, indices = writer.reference(count) if count.is_Symbol else (None, ())
            if base not in by_symbol or z in bases_in(index for index in indices if index != z):
                continue
            prior, rest = factor - count, weight / factor
            context = tuple(dict.fromkeys(_from_rows(rest, z, writer)))
            moved = (s for s in rest.free_symbols if writer.reference(s).base in changing)
            if (
                indices.count(z) == 1
                and not bases_in([prior]) & (changing | {z})
                and all(z in writer.reference(symbol).indices for symbol in moved)
                and not any(symbol.is_Matrix for symbol in context)
            ):
                return SparseWeight(by_symbol[base], count, prior, rest, context)
    return None


def _from_rows(formula: Expr, label: Expr, writer: Writer) -> Iterator[Expr]:
    """The values that a formula takes from a row, other than the row's label."""
    for symbol in sorted(formula.free_symbols - {label}, key=str):
        indices = writer.reference(symbol).indices
        if any(index.has(label) for index in indices) or label in bases_in(indices):
            yield from _from_rows(sp.Tuple(*indices), label, writer)
        elif is_letter(symbol) or any(index.free_symbols for index in indices):
            yield symbol


class SparseDraw:
    """Writes the lines of that draw. It is made before any row is counted."""

    def __init__(self, form: SparseWeight, label: Variable, writer: Writer) -> None:
        assert label.codes is not None
        self._form, self._label, self._size, self._writer = form, label.symbol, label.codes, writer
        self._lists, self._lengths = form.counts.list_nonzero()
        self._rest = writer.array(writer.temporary("rest"), [label.codes])
        self._running = writer.array(writer.temporary("running"), [label.codes])
        self._sum, self._peak = writer.temporary("rest_sum"), writer.temporary("rest_peak")
        self._last = [writer.temporary("last") for _ in form.context]
        writer.room += [f"{name} = 0.0" for name in (self._sum, *self._last)]
        # An infinite peak makes the first row compute all of `rest`.
        writer.room.append(f"{self._peak} = {writer.scalar(sp.oo)}")

    def follow(self) -> None:
        """Bring `rest` up to date at the label's present value, whose statistics have changed."""
        writer, new = self._writer, self._writer.local("new")
        own = f"{self._rest}[{writer.scalar(self._label)}]"
        writer.line(f"{new} = {writer.real(self._form.rest)}")
        writer.line(f"{self._sum} += {new} - {own}")
        writer.line(f"{self._peak} = {writer.builtin('max')}({self._peak}, {self._sum})")
        writer.line(f"{own} = {new}")

    def draw(self, drawn: str, chance: str) -> None:
        """Set `drawn` and its `chance`, unless the total is too large or too small to trust."""
        writer, form, rest = self._writer, self._form, self._rest
        self._keep_rest()
        total, counted, level, place = map(writer.local, ("total", "counted", "level", "place"))
        prior, value = writer.local("prior"), writer.local("value")
        with writer.meaning({self._label: value}):
            indices = writer.reference(form.count).indices
            row = [writer.scalar(index) for index in indices if index != self._label]
            listed = subscripted(self._lists, [*row, place])
            length = subscripted(self._lengths, row)
            count = writer.scalar(form.count)
        writer.line(f"{counted}, {prior} = 0.0, {writer.real(form.prior)}")
        with writer.block(f"for {place} in {writer.builtin('range')}({length})"):
            writer.line(f"{value} = {listed}")
            writer.line(f"{counted} += {count} * {rest}[{value}]")
            writer.line(f"{self._running}[{place}] = {counted}")
        writer.line(f"{total} = {counted} + {prior} * {self._sum}")
        with writer.block(f"if {writer.call('removing', 'is_in_range', total)}"):
            writer.line(f"{level}, {place} = {writer.rng}.random() * {total}, 0")
            with writer.block(f"if {level} < {counted}"):
                with writer.block(f"while {self._running}[{place}] <= {level}"):
                    writer.line(f"{place} += 1")
                writer.line(f"{value} = {listed}")
            with writer.block("else"):
                share = f"({level} - {counted}) / {prior}"
                writer.line(f"{value} = {writer.call('removing', 'reaching', rest, share)}")
            writer.line(f"{drawn} = {writer.builtin('int')}({value})")
            writer.line(f"{chance} = ({prior} + {count}) * {rest}[{value}] / {total}")

    def _keep_rest(self) -> None:
        """Compute all of `rest` again if it doesn't fit this row, or its sum has cancelled."""
        writer = self._writer
        now = [writer.real(symbol) for symbol in self._form.context]
        tests = [f"{last} != {value}" for last, value in zip(self._last, now, strict=True)]
        tests.append(writer.call("removing", "has_cancelled", self._sum, self._peak))
        with writer.block(f"if {' or '.join(tests)}"):
            for last, value in zip(self._last, now, strict=True):
                writer.line(f"{last} = {value}")
            writer.line(f"{self._sum} = 0.0")
            with (
                writer.counting(self._size, "value") as value,
                writer.meaning({self._label: value}),
            ):
                writer.line(f"{self._rest}[{value}] = {writer.real(self._form.rest)}")
                writer.line(f"{self._sum} += {self._rest}[{value}]")
            writer.line(f"{self._peak} = {self._sum}")
