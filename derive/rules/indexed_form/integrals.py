"""Marginals, predictives and derived quantities, along the paths from their elements outwards."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from sympy import Expr

from ...algebra.symbols import all_symbols, by_name
from ...algebra.terms import TooLong
from ...families.truncation import distribution_of
from ...records.distribution import Distribution
from ...records.explanation import Step
from ...records.model import Abbreviation, Draw
from ...records.plates import letters_of
from ...records.references import Indices, base_of
from ...records.traversal import mapped
from ..closed_form import predict
from ..closed_form.derived import posterior_of
from ..closed_form.predict import Chain
from ..obstacle import Obstacle
from ..workspace import Workspace
from .rows import observed_rows
from .stand_ins import StandIns


@dataclass(frozen=True)
class Integrals:
    """By name, those that have a closed form; and the steps that show them."""

    marginals: dict[str, Distribution] = field(default_factory=dict)
    predictives: dict[str, Distribution] = field(default_factory=dict)
    derived: dict[str, Distribution] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)


def marginals_and_predictives(chain: Chain, space: Workspace) -> Integrals:
    found, model = Integrals(), space.model
    space = replace(space, naming=False, improper=False)
    for latent in chain:
        with contextlib.suppress(Obstacle, TooLong):
            path, names, own = _flat_path([latent], (), chain, space)
            found.marginals[latent.name], steps = names.written(predict.marginal(latent, path, own))
            found.steps.extend(steps)
    for draw in model.draws_of("observed"):
        if draw.symbol == draw.variable.symbol:
            with contextlib.suppress(Obstacle, TooLong):
                found.predictives[draw.variable.name], step = _predictive(draw, chain, space)
                found.steps.append(step)
    for name, quantity in model.abbreviations.items():
        with contextlib.suppress(Obstacle, TooLong):
            if dist := _derived(quantity, chain, space):
                found.derived[name] = dist
    return found


def _predictive(draw: Draw, chain: Chain, space: Workspace) -> tuple[Distribution, Step]:
    row = distribution_of(draw.symbol, draw.calls[0], space.model)
    sides = draw.sides
    path, names, own = _flat_path(sides, row, chain, space)
    written = replace(own, latents=frozenset(names.written(list(path))))
    table = observed_rows(sides, draw.plates, (), (), written)
    columns = {s for s in table.data if space.model.variables.get(base_of(s).name)}
    table = replace(
        table,
        data=frozenset(names.plain(list(columns))),
        switches=frozenset(names.plain(list(table.switches))),
        space=own,
    )
    data = space.model.symbols("observed")
    return names.written(predict.predictive(names.plain(row), path, data, table))


def _derived(quantity: Abbreviation, chain: Chain, space: Workspace) -> Distribution | None:
    path, names, own = _flat_path([quantity.value], quantity.value, chain, space)
    plain = replace(quantity, value=names.plain(quantity.value))
    return names.written(posterior_of(plain, path, own))


def _flat_path(
    expressions: Iterable[Expr], others: object, chain: Chain, space: Workspace
) -> tuple[Chain, StandIns, Workspace]:
    """The links of the elements that some expressions use, and of those that these are given.

    They are in plain symbols, whose stand-ins serve the `others` too, with their own setting.
    """
    indexing, needed, path = space.model.indexing, set(all_symbols(expressions)), {}
    for latent, link in chain.items():
        uses = by_name(symbol for symbol in needed if base_of(symbol) == latent)
        letters = letters_of(indexing.plates(latent))
        places = [indexing.reference(use).indices for use in uses]
        if any(len(indices) != len(letters) for indices in places) or not _are_distinct(places):
            raise Obstacle([latent], None, "its uses are not of distinct, single elements")
        for use, indices in zip(uses, places, strict=True):
            values = dict(zip(letters, indices, strict=True))
            path[use] = mapped(link, partial(indexing.substituted, values=values))
            needed |= all_symbols(path[use].params.values())
    own = space.trial()
    own.names.families = space.names.families
    names = StandIns((path, others), own)
    path = names.plain(path)
    return path, names, replace(own, latents=frozenset(path))


def _are_distinct(places: Iterable[Indices]) -> bool:
    """Whether no two can be one element, as numbers show. Such elements' links are independent."""
    return all(
        any(a.is_Integer and b.is_Integer and a != b for a, b in zip(one, other, strict=True))
        for one, other in itertools.combinations(places, 2)
    )
