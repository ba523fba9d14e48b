"""A paragraph's lines as the rows of an `align`."""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

from ..typeset.breaking import BETWEEN_TERMS, ROW, Broken, broken, chained, nested, unbroken
from ..typeset.paragraphs import Paragraph
from .lines import Typeset
from .shorthands import shortened
from .width import width

_NUMBER_WIDTH = 25
_QUAD = 10.0
_TIMES = r"\times "
_WITH, _AND = r"\text{with } ", r"\text{and } "
_CONST = Typeset.signs["const"]
_LEFT_ALONE = 0.7 * ROW  # the cost of a left side on a row of its own
_UNALIGNED = 0.6 * ROW  # that of a display whose relations are not in one column
_CONDITION = re.compile(r"^(&\S+ \\quad )-")


class _Equation(NamedTuple):
    """A printed line. Its left side is blank if it is that of the line above."""

    left: str
    right: str
    label: str | None


class _Placed(NamedTuple):
    """An equation's rows, and what their layout costs."""

    cost: float
    rows: list[str]


def rows(paragraph: Paragraph, typeset: Typeset, prefix: str | None, full: float) -> list[str]:
    """The rows for a line that is `full` points wide, with labels if there is a prefix for them.

    The relations stand in one column, unless the equations break much better if they stand left.
    """
    room = full - (0 if prefix is None else _NUMBER_WIDTH) - 5
    equations = _equations(paragraph, typeset, room - _QUAD)
    column = max((width(each.left) for each in equations), default=0)
    aligned = [_aligned(each, column, room) for each in equations]
    layouts = [aligned]
    if any(each.cost > ROW for each in aligned):
        goes_on = [*(not each.left for each in equations[1:]), False]
        layouts.append([_flush_left(*each, room) for each in zip(equations, goes_on, strict=True)])
    chosen = min(
        layouts, key=lambda own: sum(e.cost for e in own) + _UNALIGNED * (own is not aligned)
    )
    ends = ["," if each.left else "" for each in equations[1:]]
    ends.append("," if paragraph.continued else ".")
    printed = []
    for equation, (_, own), end in zip(equations, chosen, ends, strict=False):
        own[-1] += end
        if prefix is not None:
            tag = rf" \label{{{label(prefix, equation.label)}}}" if equation.label else r" \notag"
            own = [*(row + r" \notag" for row in own[:-1]), own[-1] + tag]
        printed.append(" \\\\*\n  ".join(own))  # no page ends inside an equation
    return printed


def label(prefix: str, name: str) -> str:
    """A label in ASCII, with one colon after its prefix."""
    plain = re.sub(r"[^A-Za-z0-9:_-]", lambda found: f"u{ord(found[0]):x}", name)
    return f"{prefix.removesuffix(':')}:{plain}"


def _equations(paragraph: Paragraph, typeset: Typeset, room: float) -> list[_Equation]:
    """The lines, each once. The shorthands of those with one left side are defined after them."""
    lines = shortened(paragraph.lines, typeset, lambda right, used: _broken(right, room - used))
    printed = zip(lines, (line.label for line in paragraph.lines), strict=True)
    labels: dict[tuple[str, str], str | None] = {}  # two counts may both be n_k
    defined: set[tuple[str, str]] = set()
    for _, group in itertools.groupby(printed, key=lambda each: each[0].sides[0]):
        chain = list(group)
        labels |= {short.sides: name for short, name in chain}
        definitions = dict.fromkeys(sides for short, _ in chain for sides in short.definitions)
        for place, (left, right) in enumerate(each for each in definitions if each not in defined):
            labels[(_AND if place else _WITH) + left, right] = None
        defined.update(definitions)
    pairs = zip(chained(labels), labels.values(), strict=True)
    return [_Equation(*sides, name) for sides, name in pairs]


def _aligned(equation: _Equation, column: float, room: float) -> _Placed:
    return _placed(f"{equation.left} &", equation.right, 0, max(room - column, _QUAD))


def _flush_left(equation: _Equation, goes_on: bool, room: float) -> _Placed:
    """An equation that starts at the margin, with its left side on a row of its own if need be.

    That is so too if it `goes_on` with another right side, which must line up with this one.
    """
    left, right, _ = equation
    below = _placed(r"&\quad ", right, _QUAD, room - _QUAD)
    if not left:
        return below
    beside = _placed(f"&{left} ", right, width(left), max(room - width(left), _QUAD))
    fits = width(left + unbroken(right)) <= room
    if (fits and not goes_on) or left.startswith((_WITH, _AND)):
        return beside
    is_short = width(left) < room / 8
    above = _Placed(below.cost + _LEFT_ALONE * (4 if is_short else 1), [f"&{left}", *below.rows])
    return min(above, beside) if width(left) < room / 5 and not goes_on else above


def _placed(start: str, right: str, margin: float, room: float) -> _Placed:
    cost, ((_, first), *rest) = _broken(right, room)
    further = (f"&{_space(margin + indent)} {row}" for indent, row in rest)
    # A minus that opens a condition is a sign, which TeX would space as a subtraction.
    return _Placed(cost, [start + first, *(_CONDITION.sub(r"\1{-}", row) for row in further)])


def _broken(right: str, room: float) -> Broken:
    """The best layout. A constant opens its sum only if, at the end, it would cut the last term."""
    layout = broken(right, room, width, _TIMES, hang=_QUAD)
    if layout.blemishes < ROW or not right.endswith(f" + {_CONST}"):
        return layout
    terms = right.removeprefix("= ").removesuffix(f" + {_CONST}")
    terms = f"- {terms[1:]}" if terms.startswith("-") else f"+ {terms}"
    moved = broken(f"= {_CONST}{nested(BETWEEN_TERMS)} {terms}", room, width, _TIMES, hang=_QUAD)
    moved = moved._replace(cost=moved.cost + 2 * ROW)
    return layout if moved.rows[0][1] == f"= {_CONST}" else min(layout, moved)


def _space(points: float) -> str:
    named = {_QUAD: r"\quad", 2 * _QUAD: r"\qquad"}
    return named.get(points) or rf"\hspace{{{points / _QUAD:.1f}em}}"
