"""The distribution of a new row under the factors, where it has a closed form."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from sympy import Expr

from ...algebra.substitute import substitute
from ...algebra.terms import TooLong
from ...families.truncation import distribution_of
from ...records.distribution import Distribution
from ...records.mean_field import new_row
from ...records.model import Draw
from ..closed_form.predict import predictive
from ..obstacle import Obstacle
from ..statistics.table import Table
from ..workspace import Workspace
from .blocks import Block
from .moments import Chain


def predictives(
    blocks: tuple[Block, ...], chains: Mapping[Block, Chain], space: Workspace
) -> dict[str, Distribution]:
    """By name, the named distributions of new observations, and of the labels that they are given.

    A row may have one label of its own. It may use no other, and no factor in both statements.
    """
    model = space.model
    found: dict[str, Distribution] = {}
    labels = {block.latents[0].symbol for block in blocks if block.size is not None}
    for observed in model.draws_of("observed"):
        row = new_row(observed, model)
        own = {draw.variable.symbol for draw in row[:-1]}
        held = [{latent.symbol for latent in block.latents} for block in chains]
        is_shared = any(sum(bool(each & draw.uses) for draw in row) > 1 for each in held)
        if is_shared or len(own) > 1 or own != labels & {s for draw in row for s in draw.uses}:
            continue
        with suppress(Obstacle, TooLong):
            dists = {draw.variable.name: _predictive(draw, chains, space) for draw in row}
            found |= dists if all(dist.family.name for dist in dists.values()) else {}
    return found


def _predictive(draw: Draw, chains: Mapping[Block, Chain], earlier: Workspace) -> Distribution:
    space, indexing = earlier.trial(), earlier.model.indexing
    row = distribution_of(draw.symbol, draw.calls[0], space.model)
    links: dict[Expr, Distribution] = {}
    for block, chain in chains.items():
        elements = block.mentions(list(row.params.values()), indexing)
        if len(elements) > 1 or any(len(each) < len(block.plates) for each in elements):
            raise Obstacle([], None, "a row uses several elements of one latent")
        for element in elements:
            params = {
                key: substitute(value, block.isolated(value, element, indexing, "?"))
                for key, value in row.params.items()
            }
            row = replace(row, params=params)
            for latent in block.latents:
                space.known[block.variable(latent, "?")] = space.known[latent.symbol]
            at_element = (block.link_at(link, element, indexing, "?") for link in chain.values())
            links |= {link.variable: link for link in at_element}
    space = replace(space, latents=frozenset(links), naming=False)
    table = Table(draw.plates, frozenset([draw.symbol]), frozenset(), space)
    return predictive(row, links, (), table)[0]
