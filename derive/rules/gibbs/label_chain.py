"""Labels that are tied together only through t-1, as in a hidden Markov model, are drawn whole."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from ...records.explanation import Step
from ...records.expressions import renamed
from ...records.model import Variable
from ...records.moves import Enumerated, LabelChain
from ...records.plates import letters_of
from ..indexed.views import mentions, views
from .evaluated import log_kernel, terms_in
from .found import FoundMove


def as_chain(found: FoundMove) -> FoundMove:
    """An enumerated move as one draw of the whole chain, if its elements form chains."""
    move, space = found.move, found.space
    assert isinstance(move, Enumerated)
    [latent] = move.latents
    axes = {_axis_of(coupling.keys, coupling.plates, latent) for coupling in move.couplings}
    if len(axes) != 1 or (axis := axes.pop()) is None:
        return found
    links = [draw for draw in space.model.draws if len(mentions(draw, latent, space)) > 1]
    singles = [draw for draw in space.model.draws if draw not in links]
    alone, space = log_kernel(latent, singles, space, enumerated=True)
    indexing, letters = space.model.indexing, letters_of(latent.plates)
    before = indexing.at(latent.symbol, (t - (t == letters[axis]) * 1 for t in letters))
    previous = renamed(before, space.names.fresh(f"{latent.name}_before"))
    pairs = []
    for view in (view for draw in links for view in views(draw, latent, space)):
        term = terms_in(view.draw, [latent], True, space)
        if indexing.reference(before).indices in mentions(view.draw, latent, space):
            pairs.append(indexing.substituted(term, {before: previous}))
    chain = LabelChain(
        **vars(replace(move, couplings=())),
        axis=axis,
        log_alone=alone,
        sums=space.sums_read_by([alone]),
        previous=previous,
        log_pair=sp.Add(*pairs),
    )
    sentence = (
        "Each ",
        latent.symbol,
        " meets only its neighbours, so the whole chain is drawn at once, by forward filtering "
        "and backward sampling on these terms.",
    )
    return FoundMove(
        chain, (*found.steps, Step(f"The chain of {latent.name}", sentence, ())), space
    )


def _axis_of(keys: tuple, plates: tuple, latent: Variable) -> int | None:
    """The place of the index t, if the rows are all those of the latent, and use t and t-1."""
    if len(keys) != 2 or len(plates) != len(latent.plates) or {len(plates)} != set(map(len, keys)):
        return None
    now, before = sorted(keys, key=lambda key: set(key) != set(letters_of(plates)))
    steps = [a - b for a, b in zip(now, before, strict=True)]
    if set(now) != set(letters_of(plates)) or sorted(steps, key=str) != [0] * len(steps[1:]) + [1]:
        return None
    firsts = {plate.letter: plate.first for plate in plates}
    return steps.index(1) if [firsts[letter] for letter in now] == steps else None
