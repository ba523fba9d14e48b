"""A derivation as plain text for a terminal, and its formulas for docstrings and messages."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping

from sympy import Expr

from ...records.distribution import Distribution, Mixture
from ...records.solution import Solution
from ..typeset.breaking import broken, chained, unbroken
from ..typeset.document import Paragraph, sections
from ..typeset.order import Order
from ..typeset.statements import NEW, Line, named
from ..typeset.summary import COLUMNS, summary
from .plain_formulas import Plain

WIDTH = 80
_GLUE = "\N{NO-BREAK SPACE}"  # keeps a short inline formula on one line


def formula(expr: Expr, order: Order) -> str:
    """One expression or relation, on one line, in the model's notation."""
    return unbroken(Plain(order).but(explicit=True)(expr))


def distribution(dist: Distribution | Mixture, order: Order) -> str:
    """One distribution, on one line, as a model would write it."""
    plain = Plain(order)
    row = None if order.latents_in(dist.variable) else NEW
    return unbroken(plain.but(explicit=True, row=row)(named(dist)))


def show(solution: Solution, steps: bool = False) -> str:
    """The whole derivation, within `WIDTH` columns."""
    plain, model = Plain(Order(solution)), solution.model
    blocks = [[line for words in (model.title, model.description) for line in _wrap(words, "")]]
    for section in sections(solution, steps):
        here = plain.but(written_out=section.written_out)
        lines = [line for part in section.paragraphs for line in _paragraph(part, here)]
        blocks.append([section.name.capitalize(), *lines[not lines[0] :]])
    blocks[1] += _wrap(plain.glossary.sentences(), "  ")
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def table(solutions: Mapping[str, Solution]) -> str:
    """A Markdown table of the families in each model."""
    rows = [[f"`{name}`", *summary(solution)] for name, solution in solutions.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in [COLUMNS, ["---"] * len(COLUMNS), *rows])


def _paragraph(paragraph: Paragraph, plain: Plain) -> Iterator[str]:
    if paragraph.title:
        yield ""
    pieces = (
        (*paragraph.title, ". ", *paragraph.sentence) if paragraph.title else paragraph.sentence
    )
    inline = plain.but(row=paragraph.row)
    words = "".join(piece if isinstance(piece, str) else _inline(inline(piece)) for piece in pieces)
    for sentence in words.splitlines():
        yield from _wrap(sentence, "  ")
    yield from _aligned(paragraph.lines, plain)


def _inline(printed: str) -> str:
    printed = unbroken(printed)
    return printed.replace(" ", _GLUE) if len(printed) < WIDTH / 2 else printed


def _wrap(words: str, indent: str) -> list[str]:
    lines = textwrap.wrap(words, WIDTH, initial_indent=indent, subsequent_indent=indent)
    return [line.replace(_GLUE, " ") for line in lines]


def _aligned(lines: tuple[Line, ...], plain: Plain) -> Iterator[str]:
    """Lines with their relations in one column, but for those with a very long left side."""
    sides = chained(map(plain.sides, lines))
    column = 4 + max((len(left) for left, _ in sides if len(left) <= WIDTH / 3), default=1)
    for left, right in sides:
        if len(left) > WIDTH / 3:
            yield from _wrap(left, "    ")
            left = ""
        (_, first), *rest = broken(right, WIDTH - column - 1, len, "* ", hang=2).rows
        yield f"{left:>{column}} {first}"
        yield from (" " * (column + 1 + int(indent)) + line for indent, line in rest)
