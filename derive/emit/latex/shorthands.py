"""Letters for the parts of a formula that would otherwise break badly, as an author gives them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...records.expressions import Indicator, RowSum, RowTotal, Square
from ..typeset.breaking import ROW, Broken, unbroken
from ..typeset.line_printer import has_free_component
from ..typeset.order import OPERATORS, flat_factors, has_minus
from ..typeset.statements import DefiniteIntegral, Line, Prepared, Series
from ..typeset.unevaluated import negated, product, rebuilt
from .lines import Typeset
from .width import width

_AWKWARD = 22.0  # the blemishes above which a line is worth shortening
_NEW_LETTER = 2 * ROW  # what a letter must save; half that for a quadratic form
_NARROWEST = 50.0  # in points, of a part that is worth a letter
_WITH = 15.0  # in points, what that word before a definition takes beyond the usual indent
_MOST = 4  # letters for one line
_KEPT_WHOLE = (*OPERATORS, Series, DefiniteIntegral, Indicator)

Sides = tuple[str, str]
Layout = Callable[[str, float], Broken]  # of a right side, after so many points of its first row


class Shortened(NamedTuple):
    """A line's printed sides, and those of the definitions of its shorthands."""

    sides: Sides
    definitions: tuple[Sides, ...] = ()


class _Part(NamedTuple):
    """A subexpression, and the letters of the sums that it stands in."""

    value: Expr
    letters: tuple[Expr, ...]


class _Draft(NamedTuple):
    """A formula, and the parts that some symbols in it stand for, outermost first."""

    formula: Expr
    parts: dict[Expr, _Part]


def shortened(lines: Sequence[Line], typeset: Typeset, layout: Layout) -> Iterator[Shortened]:
    """Each line of a display, with letters for some of its parts if it would break badly."""
    plain = [typeset.sides(line) for line in lines]
    names = {  # what the display defines anyway needs no second name
        unbroken(right).removeprefix("= "): left
        for line, (left, right) in zip(lines, plain, strict=True)
        if isinstance(line.left, sp.Symbol)
    }
    for line, sides in zip(lines, plain, strict=True):
        if isinstance(line.right, Expr) and layout(sides[1], 0).blemishes >= _AWKWARD:
            others = {formula: name for formula, name in names.items() if name != sides[0]}
            yield _shortened(line, typeset, layout, others)
        else:
            yield Shortened(sides)


def _shortened(line: Line, typeset: Typeset, layout: Layout, names: Mapping[str, str]) -> Shortened:
    """A line, with a name for each part whose naming makes the whole much cheaper to lay out."""
    assert isinstance(line.right, Expr)
    original, here = line.right, typeset.within(line)

    def printed(draft: _Draft, spelt: Callable[[Expr, str, list[str]], str]) -> Shortened:
        """`spelt` is given a symbol, the formula that it stands for, and its indices."""
        shorthands: dict[Expr, str] = {}
        definitions = []
        for symbol, (value, letters) in reversed(draft.parts.items()):
            own = here.but(shorthands=shorthands, row=None if letters else here.row)
            formula = own(Prepared(value, value))
            if name := names.get(unbroken(formula)):
                shorthands[symbol] = name
                continue
            shorthands[symbol] = spelt(symbol, unbroken(formula), list(map(own.index, letters)))
            definitions.append((shorthands[symbol], f"= {formula}"))
        short = replace(line, right=Prepared(original, draft.formula))
        return Shortened(typeset.but(shorthands=shorthands).sides(short), (*reversed(definitions),))

    def cost(draft: _Draft) -> float:
        sides, definitions = printed(draft, _stand_in)
        if any(width(unbroken(right)) < _NARROWEST for _, right in definitions):
            return float("inf")
        own = (layout(right, width(left) + _WITH).cost for left, right in definitions)
        letters = (_NEW_LETTER / (2 if _is_quadratic(p.value) else 1) for p in draft.parts.values())
        is_known = (typeset.names.has_shorthand(unbroken(right)[2:]) for _, right in definitions)
        return layout(sides[1], 0).cost + sum(own) + (0 if all(is_known) else sum(letters))

    best = _Draft(here.prepared(original), {})
    for _ in range(_MOST):
        better = min([best, *_drafts(best, here)], key=cost)
        if better is best:
            break
        best = better
    return printed(best, typeset.names.shorthand)


def _stand_in(symbol: Expr, formula: str, indices: list[str]) -> str:
    """A letter that is at least as wide as the one that a part would get."""
    return r"\mathbf{Q}_i" if symbol.is_Matrix else "Q_i"


def _drafts(draft: _Draft, typeset: Typeset) -> Iterator[_Draft]:
    """Each way to name one more part, wherever that stands."""
    wholes = [_Part(draft.formula, ()), *draft.parts.values()]
    found = (part for value, letters in wholes for part in _parts(value, letters))
    for value, letters in dict.fromkeys(found):
        if has_free_component(value) or any(s in draft.parts for s in value.free_symbols):
            continue
        name, used = f"part {len(draft.parts)}", typeset.model.indexing.letters_in(value)
        symbol = sp.MatrixSymbol(name, *value.shape) if value.is_Matrix else sp.Symbol(name)
        parts = {
            s: part._replace(value=_with(symbol, value, part.value))
            for s, part in draft.parts.items()
        }
        parts[symbol] = _Part(value, tuple(letter for letter in letters if letter in used))
        yield _Draft(_with(symbol, value, draft.formula), parts)


def _parts(expr: Expr, letters: tuple[Expr, ...], inside: bool = False) -> Iterator[_Part]:
    """The sums, products and quadratic forms that are `inside` a bracket, without their signs."""
    if isinstance(expr, RowSum | RowTotal):
        yield from _parts(expr.args[0], (*letters, expr.args[1]))
    elif isinstance(expr, Square) and expr.args[0].cols != 1:
        if not isinstance(expr.args[0], sp.Identity):
            yield _Part(_gram(expr), letters)
    elif not (expr.is_symbol or isinstance(expr, _KEPT_WHOLE)):
        is_compound = isinstance(expr, sp.Add | sp.Mul | sp.Pow)
        if isinstance(expr, Square) or (inside and is_compound and not _is_plain(expr)):
            yield _Part(_scale_and_part(expr)[1], letters)
        for arg in expr.args:
            if isinstance(arg, Expr):
                is_bracketed = not isinstance(expr, sp.Add | sp.Mul) or arg.is_Add
                yield from _parts(arg, letters, inside or is_bracketed)


def _scale_and_part(expr: Expr) -> tuple[Expr, Expr]:
    """What stays outside a letter, which is a sign or a matrix's number, and what it stands for."""
    numbers, others = sp.sift(flat_factors(expr), lambda f: bool(f.is_Number), binary=True)
    if expr.is_Matrix and numbers:
        return product(numbers), product(others)
    return (-sp.S.One, negated(expr)) if has_minus(expr) else (sp.S.One, expr)


def _is_plain(part: Expr) -> bool:
    """Whether it only adds up names and numbers, and so reads better than a letter for it."""
    return all(term.as_coeff_Mul()[1].is_Atom for term in sp.Add.make_args(part))


def _is_quadratic(part: Expr) -> bool:
    return isinstance(part, Square | sp.MatMul)


def _gram(square: Expr) -> Expr:
    """The R'L R of tr(R'L R C)."""
    residual, left, _ = square.args
    return product([sp.Transpose(residual), left, residual])


def _with(symbol: Expr, value: Expr, expr: Expr) -> Expr:
    """An expression with a symbol in place of one of its `_parts`."""
    if expr == value:
        return symbol
    if expr.is_symbol or not expr.args:
        return expr
    scale, part = _scale_and_part(expr)
    if part == value:
        return product([scale, symbol])
    if isinstance(expr, Square) and value.is_Matrix and _gram(expr) == value:
        return Square(sp.Identity(value.rows), symbol, expr.args[2])
    return rebuilt(expr, [_with(symbol, value, a) if isinstance(a, Expr) else a for a in expr.args])
