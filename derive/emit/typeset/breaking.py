"""Line breaking for formulas, in any notation.

A printed formula carries invisible marks where it may break. Each mark knows how deeply it is
nested. Every break has a cost, and the cheapest set of breaks is found by dynamic programming, as
in Knuth and Plass, "Breaking paragraphs into lines" (1981).
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

BETWEEN_TERMS = "\ue000"
BETWEEN_FACTORS = "\ue001"
_MARK = re.compile("[\ue000-\uf8ff]")  # private-use characters, which no name can hold

_BRACKET = re.compile(r"(?P<opens>[(\[]|\\l[vV]ert|\\\{)|[)\]]|\\r[vV]ert|\\\}")

Measure = Callable[[str], float]

# What a layout costs.
ROW = 10.0
_PER_BRACKET = 8.0  # a break, for each bracket that is open there
_IN_PRODUCT = 7.0  # a break between two factors, for each level at which their product is nested
_ORPHAN = 12.0  # a short coefficient is parted from what it multiplies
_IN_BRACKETED_PRODUCT = 40.0
_SHARED_ROW = 12.0  # a term that is cut shares a row with another term
_GOES_ON = 14.0  # a row closes a power's base from the row above, and then multiplies it
_STUB = 6.0  # a row with next to nothing in it
_STUB_IN_BRACKET = 20.0  # a row that ends just after it opens a bracket
_RAGGED = 2.0  # times the square of the share of a row that is empty
_OVERFLOW = 4.0  # for each hundredth of a row by which one is too long
_KEPT = 5  # the layouts that are followed up from each mark


class Broken(NamedTuple):
    """A formula's rows, each with its indent, and what that layout costs."""

    cost: float
    rows: tuple[tuple[float, str], ...]

    @property
    def blemishes(self) -> float:
        """The cost beyond that of the rows themselves."""
        return self.cost - ROW * len(self.rows)


class _Piece(NamedTuple):
    """The text from one mark to the next. Each bracket is its offset if it opens, else None."""

    mark: str
    text: str
    width: float
    brackets: tuple[float | None, ...]

    @property
    def is_factor(self) -> bool:
        return bool(self.mark) and ord(self.mark) % 2 == 1


def nested(formula: str) -> str:
    """The formula with its marks one level deeper."""
    return _MARK.sub(lambda mark: chr(ord(mark[0]) + 2), formula)


def joined(separator: str, pieces: Iterable[str]) -> str:
    """The pieces as one formula that breaks at a mark in `separator` before any of their own."""
    return separator.join(map(nested, pieces))


def unbroken(formula: str) -> str:
    """The formula without its marks."""
    return _MARK.sub("", formula)


def chained(sides: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Lines' left and right sides, with a left side blank if it repeats the one above."""
    pairs = itertools.pairwise([("", ""), *sides])
    return [("" if left == above else left, right) for (above, _), (left, right) in pairs]


def broken(formula: str, room: float, measure: Measure, times: str, hang: float) -> Broken:
    """The formula in rows that are no wider than `room`, as far as its marks allow.

    A further row is indented by `hang`, or to the right of the bracket that it starts in. One
    that starts inside a product starts with `times`.
    """
    if measure(whole := unbroken(formula)) <= room:
        return Broken(ROW, ((0, whole),))
    pieces = [_piece(text, measure) for text in re.split(f"(?={_MARK.pattern})", formula)]
    # At each mark, the best layouts that break there, by the indents of the brackets left open.
    layouts: list[dict[tuple[float, ...], Broken]] = [{} for _ in range(len(pieces) + 1)]
    layouts[0][()] = Broken(0, ())
    for start, piece in enumerate(pieces):
        opening = _piece(piece.mark + times * piece.is_factor + piece.text.lstrip(), measure)
        following = [opening, *pieces[start + 1 :]]
        for opened, before in sorted(layouts[start].items(), key=lambda item: item[1])[:_KEPT]:
            indent = max((hang, *opened[-1:])) if start else 0
            for length, still_open, row in _rows(following, indent, opened, room, hang):
                layout = Broken(before.cost + row.cost, before.rows + row.rows)
                ends = layouts[start + length]
                ends[still_open] = min(layout, ends.get(still_open, layout))
    return min(layouts[-1].values())


def _piece(marked: str, measure: Measure) -> _Piece:
    mark, text = (marked[0], marked[1:]) if _MARK.match(marked) else ("", marked)
    brackets = (measure(text[: b.end()]) if b["opens"] else None for b in _BRACKET.finditer(text))
    return _Piece(mark, text, measure(text), tuple(brackets))


def _rows(
    pieces: list[_Piece], indent: float, opened: tuple[float, ...], room: float, hang: float
) -> Iterator[tuple[int, tuple[float, ...], Broken]]:
    """Each row that could start these pieces: how many it takes, and the brackets left open."""
    first = pieces[0]
    cost = ROW + _break_cost(first, len(opened))
    cost += _OVERFLOW * 100 * max(0, indent + first.width - room) / room
    indent = end = min(indent, max(hang, room - first.width))
    text, terms, inherited = "", [], len(opened)
    for length, piece in enumerate(pieces, 1):
        if length > 1 and end + piece.width > room:
            return
        if length > 1 and not piece.is_factor:
            terms.append((piece.mark, end - indent))
        if piece.is_factor and len(opened) < inherited and ")^" in text:
            cost, inherited = cost + _GOES_ON, 0
        for offset in piece.brackets:
            opened = opened[:-1] if offset is None else (*opened, end + offset)
        text, end = text + piece.text, end + piece.width
        next_mark = pieces[length].mark if pieces[length:] else ""
        shared = any(mark < first.mark for mark, _ in terms)
        shared |= any(mark < next_mark and before > room / 6 for mark, before in terms)
        own = _SHARED_ROW * shared + _RAGGED * (1 - end / room) ** 2
        last_term = end - indent - (terms[-1][1] if terms else 0)
        is_short = last_term < room / (3 if terms else 4)
        if is_short and next_mark and pieces[length].is_factor:
            own += _ORPHAN * (3 if last_term < room / 10 else 1)
        own += _STUB_IN_BRACKET * bool(opened and 0 <= end - opened[-1] < room / 12)
        own += _STUB * (end - indent < room / 5)
        yield length, opened, Broken(cost + own, ((indent, text.rstrip()),))


def _break_cost(piece: _Piece, brackets: int) -> float:
    """The cost of a break before a piece, inside so many brackets."""
    if piece.text.startswith("/") or (piece.is_factor and brackets):
        return _PER_BRACKET * brackets + _IN_BRACKETED_PRODUCT
    if piece.is_factor:
        return _IN_PRODUCT * max(1, (ord(piece.mark) - ord(BETWEEN_FACTORS)) / 2)
    return _PER_BRACKET * brackets
