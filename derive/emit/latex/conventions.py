"""What a paper must state that the model's lines leave unsaid."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from sympy import Expr, Integer

from ...records.family import Family
from ...records.model import Model
from ..typeset.paragraphs import Paragraph
from ..typeset.roles import event_flags
from ..typeset.statements import in_words
from .families import definition

_KINDS = {False: ("density", "densities"), True: ("mass function", "mass functions")}


def conditioning(model: Model) -> Iterator[str | Expr]:
    """Sentences on what every distribution is given, and on what else the data hold."""
    flags = event_flags(model)
    covariates = [column.symbol for column in model.columns if column.role == "covariate"]
    if given := [symbol for symbol in covariates if symbol not in flags]:
        yield from ("Every distribution is conditional on the ", *in_words(given), ". ")
    if starts := list(_given_starts(model)):
        yield from ("Every distribution is conditional on ", *in_words(starts), ". ")
    if seen := [symbol for symbol in covariates if symbol in flags]:
        yield from ("Wherever the data appear, they include the ", *in_words(seen), ". ")
        yield "A censored observation contributes its survival function to the likelihood. "


def densities(families: Collection[Family], model: Model) -> Iterator[Paragraph]:
    """The paragraph that gives each family's density, since conventions differ."""
    if lines := tuple(map(definition, families)):
        kinds = sorted({_KINDS[family.support.whole][len(lines) > 1] for family in families})
        subject = f"{'other ' * bool(model.families)}families have"
        subject = subject if lines[1:] else f"{next(iter(families)).in_words} family has"
        yield Paragraph((f"The {subject} the {' and '.join(kinds)}",), lines)


def _given_starts(model: Model) -> Iterator[Expr]:
    """The first values of each observed sequence, if no statement draws them."""
    draws = model.draws_of("observed")
    for draw in draws:
        if sum(other.variable == draw.variable for other in draws) == 1:
            for plate in draw.plates:
                for row in range(plate.first):
                    yield model.indexing.substituted(draw.symbol, {plate.letter: Integer(row)})
