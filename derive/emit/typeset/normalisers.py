"""The normalising constants that have no closed form, each defined where it is first used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.symbol import Str

from ...records.expressions import LogNormaliser
from ...records.family import Family
from ...records.model import Model
from ...records.references import bases_in
from ...records.solution import Solution
from ...records.traversal import expressions_in
from .logarithms import Normaliser
from .normal_areas import is_normal_area
from .paragraphs import Paragraph
from .statements import NEW, Line, bound, integrated
from .unevaluated import replaced


def undefined_normalisers(solution: Solution) -> dict[str, Family]:
    """The kernels whose integrals need a symbol, by key. A Normal's area uses its cdf."""
    return {key: family for key, family in solution.families.items() if not is_normal_area(family)}


def normaliser_definitions(document: object, solution: Solution) -> dict[str, Line]:
    """The line that defines each normalising constant, by key, to suit its uses in a document."""
    families = undefined_normalisers(solution)
    uses = _uses((document, [family.density for family in families.values()])) if families else ()
    return {
        key: _definition(key, family, [u for u in uses if u.args[0].name == key], solution.model)
        for key, family in families.items()
    }


def with_normalisers(
    paragraphs: Iterable[Paragraph], undefined: dict[str, Line]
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


def keys_in(record: object) -> set[str]:
    """The keys of the normalising constants that a record or a formula holds."""
    return {use.args[0].name for use in _uses(record)}


def varying_arguments(paragraphs: list[Paragraph], solution: Solution) -> dict[str, list[int]]:
    """By key, the places of the arguments that a reader needs to see.

    The others are constants or statistics that are the same wherever that key is written.
    """
    uses = _uses(paragraphs) if solution.families else set()
    values = {
        (use.args[0].name, place): {o.args[place + 1] for o in uses if o.args[0] == use.args[0]}
        for use in uses
        for place in range(len(use.args) - 1)
    }
    changed = {  # a parameter that is given other values may stand in another's arguments too
        list(solution.families[key].params)[place]
        for (key, place), seen in values.items()
        if len(seen) > 1
    }
    fixed = {*solution.model.symbols("constant"), *solution.model.sizes, *solution.once}
    fixed |= {*solution.statistics, *(update.symbol for update in solution.updates)}
    varying: dict[str, list[int]] = {use.args[0].name: [] for use in uses}
    for (key, place), seen in sorted(values.items(), key=lambda item: item[0]):
        if len(seen) > 1 or not bases_in(seen) <= fixed - changed:
            varying[key].append(place)
    return varying


def _uses(record: object) -> set[sp.Expr]:
    return {use for expr in expressions_in(record) for use in expr.atoms(LogNormaliser, Normaliser)}


def _definitions(record: object, row: str, undefined: dict[str, Line]) -> Iterator[Line]:
    """Take from `undefined` the lines for the constants in a record, and in their own kernels."""
    keys = keys_in(record)
    for key in [key for key in undefined if key in keys]:
        if line := undefined.pop(key, None):
            yield replace(line, row=row)
            yield from _definitions(line.right, row, undefined)


def _definition(key: str, family: Family, uses: list[sp.Expr], model: Model) -> Line:
    """A constant as its kernel's integral. An end that is the same at every use is written in."""
    support = family.support
    total = integrated(family.density, family.variable, support)
    left = Normaliser(Str(key), *family.params)
    if not (isinstance(support.upper, sp.Symbol) and support.upper.name.startswith("upper")):
        return Line(left, "=", total)
    own = {symbol: bound(symbol) for symbol in (family.variable, *family.params)}
    constants = {v.symbol for v in model.having("constant") if not v.plates}
    for place, symbol in enumerate(family.params, 1):  # these are a truncated family's keywords
        values = {use.args[place] for use in uses}
        is_end = symbol in (support.lower, support.upper)
        if is_end and len(values) == 1 and bases_in(values) <= constants:
            [own[symbol]] = values
    return Line(replaced(left, own), "=", replaced(total, own))
