"""The loops that keep one block's statistics while a label moves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sympy as sp
from sympy import Expr

from ....records.collapsed import BlockRows, Membership
from ....records.plates import letters_of
from ....records.quantities import Reduction
from ....records.references import Indices
from ..loops.elements import at_row, own_rows, place_of, sort_rows
from ..loops.statements import write
from ..loops.writer import Writer, subscripted
from ..program import Body
from .formulas import BlockFormulas
from .running_sums import Key, running_sum


class _Table:
    """The statistics of one statement's rows.

    If any of them can lose digits, each element's rows are also kept in a linked list, so that
    making it again costs only as much as it has rows.
    """

    def __init__(
        self, rows: BlockRows, membership: Membership, needed: frozenset[Expr], writer: Writer
    ) -> None:
        self.rows, self._writer, self._into = rows, writer, membership.block.plates
        self.sums = [
            running_sum(r, writer) for r in rows.reductions if needed & r.statistics.keys()
        ]
        self.inexact = [each for each in self.sums if not each.is_exact]
        self._lists: list[str] = []
        if self.inexact and rows in membership.rows:
            sizes = [sp.Mul(*(plate.size for plate in each)) for each in (self._into, rows.plates)]
            shapes = {"first_rows": [sizes[0]], "links": [sizes[1], sp.Integer(2)]}
            self._lists = [
                writer.array(writer.temporary(w), shape, True) for w, shape in shapes.items()
            ]

    @contextmanager
    def at_element(self) -> Iterator[Key]:
        """Within this, the block's letters are those of the present row's element."""
        writer, key = self._writer, []
        for index, plate in zip(self.rows.key, self._into, strict=True):
            key.append(writer.local(f"element_{plate.letter}"))
            writer.line(f"{key[-1]} = {writer.index(index, plate.size)}")
        with writer.meaning(dict(zip(letters_of(self._into), key, strict=True))):
            yield key

    def put_in(self, key: Key) -> None:
        for each in self.sums:
            each.change(key, +1)
        if self._lists:
            self._writer.line(self._on_list("link"))

    def take_out(self, key: Key) -> None:
        writer, cancels = self._writer, self._writer.local("cancels")
        if self._lists:
            writer.line(f"{cancels} = {self._on_list('unlink')}")
        for each in self.sums:
            each.change(key, -1, cancels)
        if not self._lists:
            return
        with writer.block(f"if {cancels}"):
            for each in self.inexact:
                each.clear(key)
            (first_rows, links), row = self._lists, writer.local("linked")
            writer.line(f"{row} = {first_rows}[{self._element()}] - 1")
            with writer.block(f"while {row} >= 0"):
                with at_row(row, self.rows.plates, writer):
                    for each in self.inexact:
                        each.change(key, +1)
                writer.line(f"{row} = {links}[{row}, 0] - 1")

    def _element(self) -> str:
        return place_of(letters_of(self._into), self._into, self._writer) or "0"

    def _on_list(self, function: str) -> str:
        row = place_of(letters_of(self.rows.plates), self.rows.plates, self._writer) or "0"
        return self._writer.call("removing", function, *self._lists, self._element(), row)


class BlockLoops:
    """Each method writes lines. All but `build` are for the label's element that the loops are at.

    Where an element has only its own row, the block's updates are kept for every value. They are
    made again at each change; or, if `lazy`, when a weight next needs them, so that long updates
    are printed and compiled only once. Otherwise each row works out those that it needs.
    """

    def __init__(
        self, membership: Membership, formulas: BlockFormulas, lazy: bool, writer: Writer
    ) -> None:
        self._membership, self._formulas, self._writer = membership, formulas, writer
        self.in_turn, self._fresh, block = membership.in_turn, "", membership.block
        if lazy and formulas.updates and block.plates and not self.in_turn:
            name = writer.temporary(f"{block.latents[0].name}_fresh")
            self._fresh = writer.array(name, [plate.size for plate in block.plates])
        self.tables = [_Table(rows, membership, formulas.reads, writer) for rows in block.rows]
        self._moving = [
            (table, self._owners(table.rows, uses))
            for table, uses in zip(self.tables, membership.mentions, strict=True)
            if uses
        ]
        for statement in (*formulas.fixed, *formulas.updates):
            writer.plates |= dict.fromkeys(statement.writes, statement.plates)

    def _owners(self, rows: BlockRows, uses: Sequence[Indices]) -> Reduction:
        """The grouping of some rows by the label's elements that they hold."""
        into = self._formulas.label.plates
        return Reduction(
            "count", rows.plates, {}, into=into, key=uses[0], other_keys=tuple(uses[1:])
        )

    def build(self) -> None:
        """Make the statistics from all the rows, and whatever is kept beside them."""
        writer, formulas = self._writer, self._formulas
        for table in self.tables:
            with writer.over(table.rows.plates), table.at_element() as key:
                table.put_in(key)
        for statement in formulas.fixed:
            with writer.over(statement.plates):
                write(statement, writer)
        if self.in_turn:
            for _, owners in self._moving:
                sort_rows(owners, writer)
        elif formulas.updates and not self._fresh:
            with writer.over(self._membership.block.plates):
                self._write(formulas.updates)

    def take_out(self) -> None:
        for table, key in self._rows():
            table.take_out(key)
            self._note_change(key)

    def put_back(self) -> None:
        for table, key in self._rows():
            table.put_in(key)
            self._note_change(key)

    def refresh(self) -> None:
        """Make any lazy updates that the label's present value needs."""
        for _, key in self._rows() if self._fresh else ():
            with self._writer.block(f"if not {subscripted(self._fresh, key)}"):
                self._write(self._formulas.updates)
                self._writer.line(f"{subscripted(self._fresh, key)} = True")

    def score_in_turn(self, total: str) -> None:
        """Add to `total` each row's log predictive given those before it, and take them out."""
        writer = self._writer
        if any(table.inexact for table, _ in self._moving):
            for table, key in self._rows():
                for each in table.inexact:
                    each.copy(key, back=False)
        for table, key in self._rows():
            self._write(self._formulas.updates)
            term = self._formulas.log_predictives[self.tables.index(table)]
            writer.line(f"{total} += {writer.real(term)}")
            for each in table.sums:
                each.change(key, +1)
        for table, key in self._rows():
            for each in table.sums:
                if each.is_exact:
                    each.change(key, -1)
                else:
                    each.copy(key, back=True)

    def _rows(self) -> Iterator[tuple[_Table, Key]]:
        """Open a loop over the label's rows in each table, and give the code for their element."""
        for table, owners in self._moving:
            if self.in_turn:
                with own_rows(owners, self._writer), table.at_element() as key:
                    yield table, key
            else:
                with table.at_element() as key:
                    yield table, key

    def _note_change(self, key: Key) -> None:
        if self._fresh:
            self._writer.line(f"{subscripted(self._fresh, key)} = False")
        elif not self.in_turn:
            self._write(self._formulas.updates)

    def _write(self, body: Body) -> None:
        for statement in body:
            write(statement, self._writer)
