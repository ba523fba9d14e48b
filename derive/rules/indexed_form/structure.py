"""Which latents are hypotheses, and how the others nest in one another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sympy as sp
from sympy import Expr

from ...algebra.symbols import all_symbols
from ...families.truncation import support_of
from ...records.family import Domain
from ...records.model import Call, Draw, Improper, Model, Variable
from ...records.plates import Plates, letters_of
from ...records.references import (
    Indices,
    base_of,
    bases_in,
)
from ..indexed.views import keyed, mentions, with_whole_vectors
from ..obstacle import Obstacle
from ..workspace import Workspace


def hypotheses_in(model: Model) -> dict[Expr, Domain]:
    """The latents with no index that take finitely many values, which the constants fix."""
    fixed, found = {*model.symbols("constant"), *model.sizes}, {}
    for draw in model.draws_of("latent"):
        if draw.variable.plates or draw.symbol.is_Matrix or not isinstance(draw.source, Call):
            continue
        support = support_of(draw, model)
        ends = support.ends
        if support.whole and not any(end.is_infinite for end in ends) and bases_in(ends) <= fixed:
            found[draw.symbol] = support
    return found


def require_plain_statements(space: Workspace) -> None:
    """Raise if a statement is of a kind that the nested rules can't integrate out."""
    model = space.model
    for draw in model.draws_of("latent"):
        latent = draw.variable.symbol
        if not isinstance(draw.source, Call | Improper):
            cause = "in an indexed model, even a sampled one, its prior must be one family in full"
        elif draw.part or _uses_other_elements(draw):
            cause = "each of its elements depends on others, so none can be integrated out alone"
        elif latent in space.latents and latent in model.selectors:
            cause = (
                "it stands in an index or a comparison, where only a latent with no index of its "
                "own and finitely many values is summed out"
            )
        elif seen := draw.uses & set(model.symbols("observed")):
            cause = f"its prior uses the observed {min(map(str, seen))}, which later data change"
        else:
            continue
        raise Obstacle([latent], None, cause)
    for comparison in model.comparisons:
        bounded = space.latents_in(bases_in([comparison.relation]))
        raise Obstacle(bounded, None, f"{comparison.variable.name} only bounds it")
    for variable in model.having("observed"):
        if variable.missing:
            cause = f"the missing values of {variable.name} are further latents"
            raise Obstacle(model.symbols("latent"), None, cause)


def _uses_other_elements(draw: Draw) -> bool:
    """Whether a prior holds its own latent, other than as the variable of an improper kernel."""
    own = {s for s in all_symbols(draw.expressions) if base_of(s) == draw.variable.symbol}
    return bool(own - {draw.symbol} if isinstance(draw.source, Improper) else own)


def innermost(space: Workspace) -> Iterator[list[Variable]]:
    """Each set of latents with the same plates that may go next: no prior of another uses them."""
    left = [d for d in space.model.draws_of("latent") if d.variable.symbol in space.latents]
    for plates in dict.fromkeys(draw.plates for draw in reversed(left) if draw.plates):
        level = [draw.variable for draw in left if draw.plates == plates]
        others = (draw for draw in left if draw.plates != plates)
        if all(draw.uses.isdisjoint(v.symbol for v in level) for draw in others):
            yield level
    if all(not draw.plates for draw in left):
        yield [draw.variable for draw in left]


def as_statement(expr: Expr, plates: Plates, source: Variable) -> Draw:
    """A term for each element of some plates, in a form that can be viewed as a statement is."""
    return Draw(source, Improper(expr), 0, (sp.S.Zero, plates))


def seen_from(level: Sequence[Variable], draw: Draw, space: Workspace) -> tuple[Draw, Indices]:
    """A statement as one element of a level sees it, and the key that sends its rows there.

    Raises unless that element fixes every latent of the row: the others must be its own, or those
    that it is nested in.
    """
    used = [(latent, key) for latent in level for key in mentions(draw, latent, space)]
    key: Indices = ()
    viewed = draw
    if used and level[0].plates:
        latent, mention = used[0]
        if len(mention) < len(latent.plates):
            cause = f"{draw.variable.name} uses all of its elements together, as a vector"
            raise Obstacle([latent.symbol], None, cause)
        view = keyed(draw, latent, mention, space)
        viewed, key = view.draw, view.key or ()
    return with_fixed_latents(level, viewed, space), key


def with_fixed_latents(level: Sequence[Variable], draw: Draw, space: Workspace) -> Draw:
    """A statement in a level's letters, with vectors whole. Raises if it ties elements together."""
    model, inner = space.model, {latent.symbol for latent in level}
    for latent in model.having("latent"):
        draw = with_whole_vectors(draw, latent, space) if latent.symbol.is_Matrix else draw
    own = set(letters_of(level[0].plates if level else ()))
    held = [s for s in all_symbols(draw.expressions) if base_of(s) in space.latents]
    for symbol in sorted(held, key=str):
        base, depth = base_of(symbol), len(model.indexing.plates(symbol))
        twice = sum(base_of(other) == base for other in held) > 1
        if len(model.indexing.reference(symbol).indices) != depth:
            cause = f"{draw.variable.name} uses it as {symbol.name}, which is not one element"
        elif twice or (base in inner and symbol != base):
            cause = f"{draw.variable.name} uses several of its elements in one row, which ties them"
        elif not model.indexing.letters_in(symbol) <= own:
            cause = (
                f"{draw.variable.name} crosses their elements, and only nested ones, as in "
                "a[g[i]] + b[state[g[i]]], can be integrated out in turn"
            )
            raise Obstacle(dict.fromkeys([level[0].symbol, base]), None, cause)
        else:
            continue
        raise Obstacle([base], None, cause)
    return draw
