"""The statements of the model, as a document opens with them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr

from ...records.distribution import Distribution
from ...records.explanation import Probability
from ...records.expressions import Indicator
from ...records.family import Family
from ...records.model import Draw, Improper, Model
from ...records.plates import Plates
from ...records.references import base_of, bases_in, is_letter, uses_within
from ...records.solution import Solution
from ...records.traversal import mapped
from .paragraphs import Paragraph
from .rows import index_range
from .statements import AUTHORS, Line, Member, bound, defined, density_line, drawn, in_words
from .unevaluated import product, replaced


def statements(solution: Solution) -> Iterator[Paragraph]:
    """The model's lines, and the densities of the families that its author defined."""
    model = solution.model
    stated = [
        *_priors(model),
        *(
            (replace(_drawn(draw, model), repeats=None), ())
            if draw.symbol in solution.once
            else (_drawn(draw, model), draw.plates)
            for draw in model.draws_of("observed")
        ),
        *(
            (Line(seen.variable.symbol, "=", Indicator(seen.relation)), seen.variable.plates)
            for seen in model.comparisons
        ),
        *((defined(s.symbol, s.value), s.plates) for s in model.abbreviations.values()),
    ]
    # A letter's range is said once, but beside each statement that holds for only part of it.
    plates = {replace(plate, first=0) for _, own in stated for plate in own}
    ranges = [index_range(plate, model) for plate in sorted(plates, key=str)]
    opening = ("For ", *in_words(ranges), ", the model is") if ranges else ("The model is",)
    lines = []
    for line, own in stated:
        partial = (index_range(plate, model) for plate in own if plate.first)
        lines.append(replace(line, where=(*line.where, *partial), label=None))
    yield Paragraph(opening, tuple(lines))
    for family in model.families:
        yield _family(family)


def _priors(model: Model) -> list[tuple[Line, Plates]]:
    """A line for each latent with its plates, or one for all if each is given only by a kernel."""
    draws = model.draws_of("latent")
    kernels = [draw.source.kernel for draw in draws if isinstance(draw.source, Improper)]
    if not draws or len(kernels) < len(draws) or any(draw.plates for draw in draws):
        return [(_drawn(draw, model), draw.plates) for draw in draws]
    return [(Line(Probability(tuple(d.symbol for d in draws)), "propto", product(kernels)), ())]


def _drawn(draw: Draw, model: Model) -> Line:
    """A statement, with what it is conditioned on and whether its rows are independent."""
    indexing, random, given = model.indexing, model.symbols("latent", "observed"), set()
    for use in uses_within(draw.expressions):
        base, indices = indexing.reference(use)
        chosen = not all(map(is_letter, uses_within(indices)))  # by a label, or a column of codes
        if base in random and use != draw.symbol:  # an improper kernel holds its own latent
            given.add((indexing.at(base, ()) if indexing.plates(base) else base) if chosen else use)
    varies = any(indexing.letters_in(part) for part in draw.expressions)
    independent = draw.plates and draw.variable.symbol not in draw.uses
    arguments = [bases_in([part]) for part in draw.expressions]

    def place(use: Expr) -> tuple[int, int, str]:
        first = next(k for k, names in enumerate(arguments) if base_of(use) in names)
        return first, random.index(base_of(use)), use.name

    return replace(
        drawn(draw),
        given=tuple(sorted(given, key=place)),
        repeats=("ind" if varies else "iid") if independent else None,
    )


def _family(family: Family) -> Paragraph:
    own = {symbol: bound(symbol, AUTHORS + symbol.name) for symbol in family.params}
    own[family.variable] = bound(family.variable)
    domains = [Member(own[symbol], domain) for symbol, domain in family.params.items()]
    needs = mapped([*domains, *family.conditions], lambda expr: replaced(expr, own))
    kind = "mass function" if family.support.whole else "density"
    given = [", for ", *in_words(needs), ","] if needs else []
    params = {symbol.name: own[symbol] for symbol in family.params}
    line = density_line(Distribution(own[family.variable], family, params))
    return Paragraph((f"The {family.name} family", *given, f" has the {kind}"), (line,), row="")
