"""The normalising constants that have no closed form, each defined where it is first used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.symbol import Str

from ...records.expressions import LogNormaliser
from ...records.family import Family
from ...records.solution import Solution
from ...records.traversal import expressions_in
from .logarithms import Normaliser
from .normal_areas import is_normal_area
from .paragraphs import Paragraph
from .statements import NEW, DefiniteIntegral, Line, Series, bound
from .unevaluated import replaced


def undefined_normalisers(solution: Solution) -> dict[str, Family]:
    """By key, all that need a definition. A Normal's area is written out instead."""
    return {key: family for key, family in solution.families.items() if not is_normal_area(family)}


def with_normalisers(
    paragraphs: Iterable[Paragraph], undefined: dict[str, Family]
) -> Iterator[Paragraph]:
    """The paragraphs, with a definition after each first use. Those are taken from `undefined`."""
    lines: list[Line] = []
    for paragraph in paragraphs:
        yield paragraph
        for part in (paragraph.sentence, *paragraph.lines) if undefined else ():
            lines += _definitions(part, NEW if getattr(part, "row", "") == NEW else "", undefined)
        if lines and not paragraph.continued:
            yield Paragraph(("Here",), tuple(lines))
            lines = []


def _definitions(record: object, row: str, undefined: dict[str, Family]) -> Iterator[Line]:
    """Those of the constants in a record, and of any in their own kernels."""
    uses = (use for expr in expressions_in(record) for use in expr.atoms(LogNormaliser))
    keys = {use.args[0].name for use in uses}
    for key in [key for key in undefined if key in keys]:
        if family := undefined.pop(key, None):
            yield replace(_definition(key, family), row=row)
            yield from _definitions(family.density, row, undefined)


def _definition(key: str, family: Family) -> Line:
    support = family.support
    head = Series if support.whole else DefiniteIntegral
    total = head(family.density, family.variable, support.lower, support.upper)
    left = Normaliser(Str(key), *family.params)
    if isinstance(support.upper, sp.Symbol) and support.upper.name.startswith("upper"):
        own = {symbol: bound(symbol) for symbol in (family.variable, *family.params)}
        left, total = replaced(left, own), replaced(total, own)  # a truncated family's keywords
    return Line(left, "=", total)
