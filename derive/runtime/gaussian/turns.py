"""Which unknowns are drawn at once, and in what order, so that a sweep is linear in the rows.

Latents with no index are in every turn, in its border. A plate joins each turn that can afford
it: in the band, which the reverse Cuthill-McKee order keeps narrow, or in the border if it is
small. Large plates that cross are thus drawn in turn, each with the intercept, which mixes at a
rate that does not depend on their sizes (Papaspiliopoulos, Roberts and Zanella, 2020, "Scalable
inference for crossed random effects models"). A turn also shifts each plate that it leaves out by
one number, so that the same holds when effects are centred on a mean of their own.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..linalg.batched import Array
from ..sampling.turns import coloured
from .bordered import Bordered
from .design import Place, Rows

_FEW = 24  # unknowns that are quickest as one dense matrix
_FREE = 2e4  # multiplications that any turn can afford
# Further ones for each entry of the designs. Plates that cross densely lose little by taking
# turns, so they get few. Nested plates, and a plate's own elements, would mix slowly.
_IF_CROSSED, _OTHERWISE = 20, 2000
_CROSSED = 4  # the mean number of neighbours in another plate, from which two cross densely


class _Plan(NamedTuple):
    cost: float  # in multiplications
    band: Array
    width: int
    border: Array


def plan_turns(
    places: Mapping[str, Place], rows: Sequence[Rows], kept: Sequence[int]
) -> list[Bordered]:
    """Layouts that between them hold every unknown.

    `kept` numbers the statements whose precision is always a multiple of their `gram`.
    """
    numbers = {name: np.arange(place.start, place.stop) for name, place in places.items()}
    total = sum(map(len, numbers.values()))
    if total <= _FEW:
        return [Bordered(np.arange(total), max(total, 1), _joined([]), total)]
    irregular = _without_a_pattern(rows)
    large = [name for name in places if places[name].plates and name not in irregular]
    large.sort(key=lambda name: -len(numbers[name]))
    always = _joined([numbers[name] for name in places if name not in large])
    links = _links(rows, kept, large, total)
    entries = sum(each.length * sum(each.widths) for each in rows)

    @cache
    def cheapest(*names: str) -> _Plan:
        parts = [numbers[name] for name in large if name in names]
        splits = range(min(1, len(parts)), len(parts) + 1)
        plans = (_plan(links, _joined(parts[:k]), _joined([*parts[k:], always])) for k in splits)
        return min(plans, key=lambda plan: plan.cost)

    def can_join(name: str, turn: list[str]) -> bool:
        own = links[numbers[name]]
        crossed = any(
            own[:, numbers[other]].nnz > _CROSSED * max(own.shape[0], len(numbers[other]))
            for other in turn
        )
        allowed = _FREE + entries * (_IF_CROSSED if crossed else _OTHERWISE)
        return cheapest(*turn, name).cost <= cheapest(*turn).cost + allowed

    turns: list[list[str]] = []
    for name in large:
        joined = [turn for turn in turns if can_join(name, turn)]
        for turn in joined:
            turn.append(name)
        turns += [] if joined else [[name]]
    plans = []
    for turn in turns or [[]]:
        plan = cheapest(*turn)
        if len(turn) == 1 and len(plan.band) * plan.width**2 > _FREE + 10 * _OTHERWISE * entries:
            plans += [_plan(links, part, always) for part in _unlinked_sets(links, plan.band)]
        else:
            plans.append(plan)
    wholes = [whole for name in large for whole in _components(places[name])]
    return [Bordered(p.band, p.width, p.border, total, _shifts(wholes, p)) for p in plans]


def _components(place: Place) -> Array:
    """A plate's unknowns, with a row for each component of its values."""
    count, width = math.prod(place.shape[: place.plates]), math.prod(place.shape[place.plates :])
    return np.arange(place.start, place.stop).reshape(count, width).T


def _shifts(wholes: Sequence[Array], plan: _Plan) -> list[Array]:
    """Of each whole, the unknowns that a plan leaves out, if there are any."""
    drawn = _joined([plan.band, plan.border])
    return [rest for whole in wholes if len(rest := np.setdiff1d(whole, drawn, assume_unique=True))]


def _without_a_pattern(rows: Sequence[Rows]) -> set[str]:
    """The latents whose neighbours are not the same in every sweep and every chain."""
    return {
        term.latent
        for each in rows
        for term in each.design.terms
        if term.labelled or any(np.shape(index)[-1:] > (1,) for index in term.indices)
    }


def _links(
    rows: Sequence[Rows], kept: Sequence[int], latents: list[str], total: int
) -> sparse.csr_array:
    """Which unknowns of some latents share a row."""
    links = sparse.csr_array((total, total), dtype=bool)
    for number, each in enumerate(rows):
        if number in kept:  # an entry may cancel, as that of a centred covariate does
            links = links + (each.gram != 0)
            continue
        chosen = np.repeat([term.latent in latents for term in each.design.terms], each.widths)
        if (count := chosen.sum()) > 1:
            columns = each.columns[:, 0, chosen].ravel()
            arrays = np.ones(len(columns), bool), columns, np.arange(each.length + 1) * count
            pattern = sparse.csr_array(arrays, (each.length, total))
            links = links + pattern.T @ pattern
    return sparse.csr_array(links + links.T)


def _plan(links: sparse.csr_array, band: Array, border: Array) -> _Plan:
    """The band in its own order or in the reverse Cuthill-McKee order, whichever is narrower."""
    places = np.full(links.shape[0], -1)
    places[band] = np.arange(len(band))
    first, second = np.repeat(places, np.diff(links.indptr)), places[links.indices]
    within = (first >= 0) & (second >= 0)
    first, second = first[within], second[within]
    width = 1 + int(abs(first - second).max(initial=0))
    if width > 2:
        order = reverse_cuthill_mckee(links[band][:, band], symmetric_mode=True)
        rank = np.argsort(order)
        if (narrower := 1 + int(abs(rank[first] - rank[second]).max())) < width:
            band, width = band[order], narrower
    return _Plan(len(band) * (width + len(border)) ** 2 + len(border) ** 3 / 3, band, width, border)


def _unlinked_sets(links: sparse.csr_array, unknowns: Array) -> Iterator[Array]:
    """Sets in which no two share a row, by greedy colouring: for a graph with no narrow band."""
    pairs = sparse.tril(links[unknowns][:, unknowns], -1, "csr").nonzero()
    colours = coloured(len(unknowns), np.array(pairs))
    return (np.sort(unknowns[colours == colour]) for colour in range(colours.max() + 1))


def _joined(parts: Sequence[Array]) -> Array:
    return np.concatenate([np.zeros(0, np.intp), *parts])
