"""One element of an indexed latent sees a flat model.

For mu[k], the statement y[i] ~ Normal(mu[z[i]], precision=tau[z[i]]) is a table of the rows i with
z[i] = k. There mu[z[i]] is the latent itself, tau[z[i]] is the constant tau[k], and y[i] is a
column. The flat rules need nothing else.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from ...algebra.symbols import Targets, all_symbols
from ...records.expressions import Dot, Indicator, OneHot, Part
from ...records.model import Call, Draw, Improper, Variable
from ...records.moves import Coupling
from ...records.plates import Plate, Plates, letters_of
from ...records.references import Indexing, Indices, base_of
from ..obstacle import Obstacle
from ..statistics.table import Table
from ..workspace import Workspace


@dataclass(frozen=True)
class View:
    """A statement, rewritten so that one mention of a latent is the latent's plain symbol.

    Attributes:
        key: the indices that send a row of `draw` to an element. It is None if each element has
            at most one row, and `draw` is then written in the element's own letters.
        window: in that case, 1 for the elements that have a row, and 0 for those that don't, such
            as the last of a chain.
    """

    draw: Draw
    key: Indices | None
    window: Expr = sp.S.One


def mentions(draw: Draw, latent: Variable, space: Workspace) -> tuple[Indices, ...]:
    """The elements of a latent that one row of a statement uses, on either side.

    A mention that is too short is of the whole vector along the latent's last index.
    """
    found = space.model.indexing.mentions(draw.sides, latent.symbol)
    return tuple(dict.fromkeys(indices[: len(latent.plates)] for indices in found))


def couplings(latent: Variable, space: Workspace) -> tuple[Coupling, ...]:
    """The statements whose rows tie several elements of a latent together."""
    found = (Coupling(draw.plates, mentions(draw, latent, space)) for draw in space.model.draws)
    width = len(latent.plates)
    tied = (c for c in found if len(c.keys) > 1 or any(len(key) < width for key in c.keys))
    return tuple(dict.fromkeys(tied))


def may_meet(keys: tuple[Indices, ...]) -> bool:
    """Whether two mentions can be of one element in the same row, as in a self-loop."""

    def differ(one: Indices, other: Indices) -> bool:
        return any((a - b).is_Number and a != b for a, b in zip(one, other, strict=False))

    return not all(itertools.starmap(differ, itertools.combinations(keys, 2)))


def views(draw: Draw, latent: Variable, space: Workspace) -> Iterator[View]:
    """A view of a statement for each mention. Together they count each row once if no two meet."""
    for mention in mentions(draw, latent, space):
        if len(mention) < len(latent.plates):
            cause = f"{draw.variable.name} uses all of its elements together, as a vector"
            raise Obstacle([latent.symbol], None, cause)
        yield view_of(draw, latent, mention, space)


def view_of(draw: Draw, latent: Variable, mention: Indices, space: Workspace) -> View:
    """A statement as the element at one mention sees it."""
    one_row_each = _is_one_to_one(mention, draw.plates)
    return (_inline if one_row_each else keyed)(draw, latent, mention, space)


def _is_one_to_one(mention: Indices, plates: Plates) -> bool:
    """Whether the indices are numbers, and each of the rows' letters once, perhaps shifted."""
    letters = [index.as_coeff_Add()[1] for index in mention if not index.is_Integer]
    return len(letters) == len(plates) and set(letters) == set(letters_of(plates))


def _inline(draw: Draw, latent: Variable, mention: Indices, space: Workspace) -> View:
    firsts = {plate.letter: plate.first for plate in draw.plates}
    letters, limits = {}, []
    for index, plate in zip(mention, latent.plates, strict=True):
        shift, letter = index.as_coeff_Add()
        if index.is_Integer:
            limits.append(sp.Eq(plate.letter, index))
            continue
        letters[letter] = plate.letter - shift
        limits += [plate.letter >= firsts[letter] + shift] * bool(firsts[letter] + shift > 0)
        limits += [plate.letter < plate.size + shift] * bool(shift < 0)
    mention = tuple(index.xreplace(letters) for index in mention)
    draw = at_element(_relettered(draw, letters, latent.plates, space), latent, mention, space)
    return View(draw, None, sp.Mul(*map(Indicator, limits)))


def keyed(draw: Draw, latent: Variable, mention: Indices, space: Workspace) -> View:
    """The view in which a mention is the key of a table, however many rows an element has."""
    indexing, own = space.model.indexing, letters_of(latent.plates)
    pairs = reversed(list(zip(mention, own, strict=True)))
    shared = {index: letter for index, letter in pairs if index in letters_of(draw.plates)}
    draw, letters = apart_from(draw, latent, space, shared)
    key = tuple(indexing.substituted(index, letters) for index in mention)
    fixed = {i: letter for i, letter in zip(key, own, strict=True) if not (i.is_Number or i in own)}
    draw = at_element(draw, latent, key, space)
    return View(rewritten(draw, lambda e: indexing.reindexed(e, fixed), draw.plates), key)


def apart_from(
    draw: Draw, latent: Variable, space: Workspace, shared: dict[Expr, Expr] | None = None
) -> tuple[Draw, dict[Expr, Expr]]:
    """A statement that has none of a latent's letters but the `shared` ones, and the renaming."""
    letters = dict(shared or {})
    for letter in letters_of(draw.plates):
        if letter in letters_of(latent.plates) and letter not in letters:
            letters[letter] = sp.Symbol(space.names.fresh(*"srlmuv"))
    plates = tuple(Plate(letters.get(p.letter, p.letter), p.size, p.first) for p in draw.plates)
    return _relettered(draw, letters, plates, space), letters


def _relettered(draw: Draw, letters: dict[Expr, Expr], plates: Plates, space: Workspace) -> Draw:
    return rewritten(draw, lambda e: space.model.indexing.substituted(e, letters), plates)


def at_element(draw: Draw, latent: Variable, mention: Indices, space: Workspace) -> Draw:
    """The statement with the latent's own letters in place of one mention's indices."""
    indexing, own = space.model.indexing, letters_of(latent.plates)
    uses = indexing.mentions(draw.sides, latent.symbol)
    values = {
        indexing.at(latent.symbol, use): indexing.at(latent.symbol, own + use[len(own) :])
        for use in uses
        if use[: len(own)] == mention
    }
    return rewritten(draw, lambda e: indexing.substituted(e, values), draw.plates)


def with_whole_vectors(draw: Draw, latent: Variable, space: Workspace) -> Draw:
    """A view's statement with each component of the latent as a product with a unit vector."""
    indexing, symbol, values = space.model.indexing, latent.symbol, {}
    for use in indexing.mentions(draw.sides, symbol):
        own, picked = use[: len(latent.plates)], use[len(latent.plates) :]
        if own != letters_of(latent.plates) or not picked:
            continue
        row = OneHot(picked[0], symbol.rows)
        column = OneHot(picked[1], symbol.cols) if picked[1:] else None
        whole = Dot(row, symbol * column) if column else symbol.T * row
        values[indexing.at(symbol, use)] = Dot(row, symbol) if symbol.cols == 1 else whole
    return rewritten(draw, lambda e: e.xreplace(values), draw.plates) if values else draw


def as_parts(values: list[Expr], letter: Expr, indexing: Indexing) -> list[Expr] | None:
    """Scalars with each w[k] as a `Part` of the vector w, if the letter is only a last index."""
    parts = {}
    for symbol in all_symbols(values):
        if letter in indexing.letters_in(symbol):
            base, indices = indexing.reference(symbol)
            in_others = letter in indexing.letters_in(sp.Tuple(*indices[:-1]))
            if symbol.is_Matrix or indices[-1:] != (letter,) or in_others:
                return None
            parts[symbol] = Part(indexing.at(base, indices[:-1]))
    return [value.xreplace(parts) for value in values]


def rewritten(draw: Draw, rewrite: Callable[[Expr], Expr], plates: Plates) -> Draw:
    """A statement with a function applied to both of its sides, and with these rows."""
    source = draw.source
    if isinstance(source, Improper):
        source = Improper(rewrite(source.kernel))
    elif isinstance(source, Call):
        options = {word: getattr(source, word) for word in ("lower", "upper", "event")}
        source = replace(
            source,
            args={key: rewrite(value) for key, value in source.args.items()},
            **{word: rewrite(value) for word, value in options.items() if value is not None},
        )
    return replace(draw, source=source, part=(rewrite(draw.symbol), plates))


def columns_in(expressions: list[Expr], into: Plates, space: Workspace) -> Targets:
    """The symbols that differ among the rows of one element."""
    own, indexing = set(letters_of(into)), space.model.indexing
    return frozenset(s for s in all_symbols(expressions) if indexing.letters_in(s) - own)


def table_for(
    row: list[Expr], plates: Plates, key: Indices, into: Plates, space: Workspace
) -> Table:
    """The table of some rows, given all that they hold, with a statistic for each element."""
    data, variables = columns_in(row, into, space), space.model.variables
    switches = []
    for symbol in data:
        variable = variables.get(base_of(symbol).name)
        if variable and variable.domain.is_switch:
            space.known[symbol] = space.known[variable.symbol]
            switches.append(symbol)
    return Table(plates, data, frozenset(switches), space, key=key, into=into)
