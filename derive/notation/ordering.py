"""Put the draws in order, and find the rows for which each holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from ..syntax.tree import Node
from .calls import Source
from .indices import lags_in, letters_on, miscounted, spelt, start_axis, start_row, whole_number


@dataclass(frozen=True, eq=False)
class DrawStatement:
    """A draw whose family is known."""

    target: Node
    source: Source

    @property
    def is_start(self) -> bool:
        """Whether it draws only one of the first rows of a chain, as `x[0] ~` does."""
        return start_axis(self.target) is not None

    def uses(self) -> Iterator[Node]:
        """The names on the right side. An improper prior's own latent is no use of it."""
        for node in self.source.nodes():
            for name in node.names():
                if name.text != self.target.text or self.source.kind != "Improper":
                    yield name


Needs = dict[DrawStatement, list[tuple[Node, DrawStatement]]]


def in_order(lines: list[DrawStatement]) -> list[DrawStatement]:
    """The draws as written, but each after those that it depends on.

    Chains that use each other's earlier rows are in the order of any one row.
    """
    _check_starts(lines)
    uses: Needs = {
        line: [(use, other) for use in line.uses() for other in _draws_of(use, lines)]
        for line in lines
    }
    needs = {line: _starts_before(line, lines) for line in lines}
    for line in lines:
        for use, other in uses[line]:
            if not _reaches(other, line, uses):
                needs[line].append(other)
            elif not _is_aligned(use, line.target) and use.indices:
                raise use.error(
                    f"{line.target.text} depends on itself through {spelt(use)}; "
                    f"a chain can only use its earlier rows, as in {use.text}[t-1]"
                )
            elif not any(index.lag for index in use.indices):
                needs[line].append(other)
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = [line.target for line in error.args[1]]
        names = " -> ".join(target.text for target in cycle)
        raise cycle[0].error(
            f"{cycle[0].text} depends on itself ({names}); rename one of these uses"
        ) from None
    ordered: list[DrawStatement] = []
    while waiting := [line for line in lines if line not in ordered]:
        ordered.append(next(a for a in waiting if all(b in ordered for b in needs[a])))
    return ordered


def first_rows(line: DrawStatement, lines: Sequence[DrawStatement], latent: bool) -> dict[str, int]:
    """The letters of a draw that do not count from 0, each with its first value."""
    lags, starts = lags_in(line.source.nodes()), _starts_before(line, lines)
    first: dict[str, int] = {}
    if starts and not line.is_start:
        first[line.target.indices[start_axis(starts[0].target) or 0].text] = len(starts)
    for letter, use in lags.items():
        if line.is_start:
            raise use.error(f"{spelt(line.target)} can't look back; write {letter} here")
        if latent and (row := first.get(letter, 0)) < use.lag:
            indices = (str(row) if each == letter else each for each in letters_on(line.target))
            cure = f"add a line {line.target.text}[{', '.join(indices)}] ~ ..."
            if starts and not row:
                cure = "look back along one index only"
            rows = f"each of its first {use.lag} rows" if use.lag > 1 else "its first row"
            raise use.error(
                f"this holds from {letter} = {use.lag}, so the latent {line.target.text} needs a "
                f"prior for {rows}: {cure}"
            )
        first[letter] = max(use.lag, first.get(letter, 0))
    return first


def _check_starts(lines: Sequence[DrawStatement]) -> None:
    rest = {line.target.text: line.target for line in lines if not line.is_start}
    for line in (line for line in lines if line.is_start):
        start, earlier = line.target, _starts_before(line, lines)
        axes = {start_axis(each.target) for each in (line, *earlier)}
        if len(earlier) != start_row(start) or len(axes) > 1:
            raise start.indices[start_axis(start) or 0].error(
                f"only the first rows of a chain have draws of their own, and rows count from 0: "
                f"draw each row before {spelt(start)} too, or start at {start.text}[0]. Elements "
                "with different priors need different names"
            )
        if start.text not in rest:
            raise start.error(
                f"only {spelt(start)} is drawn; add a line {start.text}[t] ~ ... for the other "
                "rows, or write a name with no index"
            )
        if len(start.indices) != len(rest[start.text].indices):
            raise miscounted(start, rest[start.text])


def _starts_before(line: DrawStatement, lines: Sequence[DrawStatement]) -> list[DrawStatement]:
    """The draws of single rows of the same chain that come before this draw's rows."""
    own = start_row(line.target)
    starts = (each for each in lines if each.is_start and each.target.text == line.target.text)
    return [each for each in starts if own is None or (start_row(each.target) or 0) < own]


def _draws_of(use: Node, lines: Sequence[DrawStatement]) -> list[DrawStatement]:
    """The draws that give the elements of a use."""
    draws = [line for line in lines if line.target.text == use.text]
    for line in draws:
        axis = start_axis(line.target)
        positions = () if axis is None else map(whole_number, use.indices[axis : axis + 1])
        if start_row(line.target) in positions:
            return [line]
    return draws


def _reaches(source: DrawStatement, goal: DrawStatement, uses: Needs) -> bool:
    """Whether one draw is, or depends on, another."""
    seen, pending = {source}, [source]
    while pending:
        new = {other for _, other in uses[pending.pop()]} - seen
        seen |= new
        pending += new
    return goal in seen


def _is_aligned(use: Node, target: Node) -> bool:
    """Whether a use is at the row of a left side, or at an earlier one."""
    indices = [(index.kind, index.text) for index in use.indices[: len(target.indices)]]
    return indices == [(index.kind, index.text) for index in target.indices]
