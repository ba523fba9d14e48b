"""One chain's joint draw of Gaussian latents, in loops. `runtime.gaussian` explains the method.

Here a turn first puts its own unknowns at the anchor, and steps from there. The draw is the same,
and the kept gradient then needs correcting only for the unknowns that the turn leaves out.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from ..linalg.batched import Array
from .jit import ALLOCATES_NOTHING, SUMS_IN_ANY_ORDER
from .ziggurat import standard_normal

NUMBA_OPTIONS = ALLOCATES_NOTHING | SUMS_IN_ANY_ORDER
_SOUND = 1e-6  # the least share of its diagonal entry that a pivot keeps, if it needs no damping


class Workspace(NamedTuple):
    """A sum of squares, for one chain. A sweep writes the `state` and whatever else has changed.

    Row r of statement s adds -scales[s] weights[r] (targets[r] - its slopes . state)^2 / 2 to the
    log density. A residual that is a vector has a row for each of its whitened components.
    "Places" are those of all the turns, end to end.

    Attributes:
        offsets: the first unknown of each latent.
        firsts: the first row of each statement, and then the number of rows.
        starts: likewise each row's first entry in `columns` and `slopes`.
        kept: whether each statement's precision is in `sums`, which has a row for each statement.
        reach: for each turn and statement, the first and the end of its slots that are not 0 in
            `sums`, and likewise of its places.
        anchored: whether each one's gradient at the `anchor` is in `pulls`, by place.
        links: for each entry of those statements' A'A that ties a place to an unknown that its
            turn leaves out or only shifts: the place, the unknown and the statement.
        products: the values of those entries.
        turns: for each, the length and the width of its band, the length of its border, how many
            of its places are not shifts, and its first slot in `sums`, first place and first
            link. A last row closes them.
        places: the unknown at each place, and the slot of its diagonal entry.
        positions: for each turn, each unknown's place in it, or -1.
        entries, diagonal, inverses, sides, moved: room for the work of one turn.
    """

    state: Array
    offsets: Array
    scales: Array
    firsts: Array
    starts: Array
    columns: Array
    slopes: Array
    targets: Array
    weights: Array
    kept: Array
    sums: Array
    reach: Array
    anchored: Array
    anchor: Array
    pulls: Array
    links: Array
    products: Array
    turns: Array
    places: Array
    positions: Array
    entries: Array
    diagonal: Array
    inverses: Array
    sides: Array
    moved: Array
    damping: float
    farthest: float


def draw(rng: Generator, work: Workspace) -> None:
    """Give the state its next value, which is not finite if a precision is not definite."""
    state, entries, diagonal, sides = work.state, work.entries, work.diagonal, work.sides
    for turn in range(len(work.positions)):
        banded, width, border = work.turns[turn, 0], work.turns[turn, 1], work.turns[turn, 2]
        count, places = banded + border, work.places[work.turns[turn, 5] :]
        edge = entries[banded * width :]
        corner, inner, outer = edge[banded * border :], sides[:banded], sides[banded:count]
        inverses, last_inverses = work.inverses[:banded], work.inverses[banded:count]
        # Damping costs a variate for each unknown, so it waits until a pivot has lost digits.
        damping = 0.0
        while True:
            _find_precision(work, turn)
            for place in range(count):
                diagonal[place] = entries[places[place, 1]]
            for place in range(count if damping else 0):
                entries[places[place, 1]] += damping * diagonal[place]
            _factor(entries, width, inverses)
            for row in range(border):
                own = edge[row * banded : (row + 1) * banded]
                _forward(entries, width, own)
                for earlier in range(row + 1):
                    product = _product(own, inverses, edge[earlier * banded :])
                    corner[earlier * border + row - earlier] -= product
            _factor(corner, border, last_inverses)
            if damping or _is_sound(diagonal[:count], work.inverses):
                break
            damping = work.damping
        _find_gradient(work, turn)
        for place in range(count if damping else 0):
            extra = damping * diagonal[place]
            sides[place] += extra * work.moved[place] + math.sqrt(extra) * standard_normal(rng)
        _forward(entries, width, inner)
        for row in range(border):
            outer[row] -= _product(inner, inverses, edge[row * banded :])
        _forward(corner, border, outer)
        _backward(rng, corner, border, last_inverses, outer)
        for row in range(border):
            _add(-outer[row], edge[row * banded :], inner)
        _backward(rng, entries, width, inverses, inner)
        positions = work.positions[turn]
        for unknown in range(len(state)):
            if positions[unknown] >= 0:
                state[unknown] += sides[positions[unknown]]


def _find_gradient(work: Workspace, turn: int) -> None:
    """Put a turn's own unknowns at the anchor, and the log density's gradient there in `sides`.

    `moved` says how far from the anchor they were. If that is too far, the anchor comes to them.
    """
    state, anchor, scales, moved = work.state, work.anchor, work.scales, work.moved
    first, end = work.turns[turn, 5], work.turns[turn + 1, 5]
    own, sides = work.places[first : first + work.turns[turn, 3]], work.sides[: end - first]
    for place in range(len(sides)):
        sides[place] = 0.0
    for place in range(len(own), len(sides)):
        moved[place] = 0.0
    strayed = False
    for place in range(len(own)):
        moved[place] = state[own[place, 0]] - anchor[own[place, 0]]
        strayed |= not work.diagonal[place] * moved[place] ** 2 < work.farthest
    if strayed:
        _move_anchor(work)
    for place in range(len(own)):
        state[own[place, 0]] = anchor[own[place, 0]]
    for statement in range(len(scales)):
        if work.anchored[statement]:
            low, high = work.reach[turn, statement, 2], work.reach[turn, statement, 3]
            _add(scales[statement], work.pulls[statement][first + low :], sides[low:high])
        else:
            _add_pulls(work, statement, turn, scales[statement], sides)
    _subtract_links(work, turn, sides)


def _subtract_links(work: Workspace, turn: int, sides: Array) -> None:
    """Correct the gradient for the unknowns that are not at the anchor. Links go place by place."""
    first, end = work.turns[turn, 6], work.turns[turn + 1, 6]
    links, products = work.links[first:end], work.products[first:end]
    state, anchor, scales, place, total = work.state, work.anchor, work.scales, 0, 0.0
    for link in range(len(links)):
        if links[link, 0] != place:
            sides[place] -= total
            place, total = int(links[link, 0]), 0.0
        unknown, source = links[link, 1], links[link, 2]
        total += scales[source] * products[link] * (state[unknown] - anchor[unknown])
    if len(links):
        sides[place] -= total


def _move_anchor(work: Workspace) -> None:
    for unknown in range(len(work.state)):
        work.anchor[unknown], work.moved[unknown] = work.state[unknown], 0.0
    for statement in range(len(work.scales)):
        pulls = work.pulls[statement]
        for place in range(len(pulls)):
            pulls[place] = 0.0
        for turn in range(len(work.positions) if work.anchored[statement] else 0):
            _add_pulls(work, statement, turn, 1.0, pulls[work.turns[turn, 5] :])


def _add_pulls(work: Workspace, statement: int, turn: int, scale: float, sides: Array) -> None:
    """Add a multiple of one statement's gradient at the state, for each of a turn's places."""
    starts, columns, slopes = work.starts, work.columns, work.slopes
    for row in range(work.firsts[statement], work.firsts[statement + 1]):
        residual = work.targets[row]
        for entry in range(starts[row], starts[row + 1]):
            residual -= slopes[entry] * work.state[columns[entry]]
        residual *= scale * work.weights[row]
        for entry in range(starts[row], starts[row + 1]):
            place = work.positions[turn, columns[entry]]
            if place >= 0:
                sides[place] += slopes[entry] * residual


def _find_precision(work: Workspace, turn: int) -> None:
    """Its entries for one turn's unknowns."""
    banded, width, border = work.turns[turn, 0], work.turns[turn, 1], work.turns[turn, 2]
    starts, columns, slopes = work.starts, work.columns, work.slopes
    entries = work.entries[: banded * (width + border) + border * border]
    for slot in range(len(entries)):
        entries[slot] = 0.0
    for statement in range(len(work.scales)):
        scale = work.scales[statement]
        if work.kept[statement]:
            low, high = work.reach[turn, statement, 0], work.reach[turn, statement, 1]
            _add(scale, work.sums[statement][work.turns[turn, 4] + low :], entries[low:high])
            continue
        for row in range(work.firsts[statement], work.firsts[statement + 1]):
            for entry in range(starts[row], starts[row + 1]):
                low = work.positions[turn, columns[entry]]
                weighted = scale * work.weights[row] * slopes[entry]
                for other in range(starts[row], starts[row + 1]):
                    high = work.positions[turn, columns[other]]
                    if 0 <= low <= high:
                        entries[_slot(low, high, banded, width, border)] += weighted * slopes[other]


def _slot(low: int, high: int, banded: int, width: int, border: int) -> int:
    """Where the entry of two places is stored, as in `gaussian.bordered`."""
    if high < banded:
        return low * width + high - low
    if low < banded:
        return banded * width + (high - banded) * banded + low
    return banded * (width + border) + (low - banded) * border + high - low


def _add(multiplier: float, values: Array, totals: Array) -> None:
    for place in range(len(totals)):
        totals[place] += multiplier * values[place]


def _factor(band: Array, width: int, inverses: Array) -> None:
    """Factor a band as L D L'. L takes its place below the diagonal, and `inverses` are 1 / D."""
    if width == 1:  # apart, so that it is vectorised
        for place in range(len(inverses)):
            inverses[place] = 1.0 / band[place]
        return
    for place in range(len(inverses)):
        own, reach = place * width, min(width, len(inverses) - place)
        inverse = inverses[place] = 1.0 / band[own]
        for step in range(1, reach):
            multiplier = band[own + step] * inverse
            for further in range(step, reach):
                band[own + step * width + further - step] -= multiplier * band[own + further]
            band[own + step] = multiplier


def _is_sound(diagonal: Array, inverses: Array) -> bool:
    """Whether each pivot has kept enough of its diagonal entry."""
    kept = 0
    for place in range(len(diagonal)):
        kept += (inverses[place] > 0) & (_SOUND * diagonal[place] * inverses[place] < 1)
    return kept == len(diagonal)


def _forward(band: Array, width: int, values: Array) -> None:
    """Replace some values by L^-1 times them."""
    for place in range(len(values) if width > 1 else 0):
        for step in range(1, min(width, len(values) - place)):
            values[place + step] -= band[place * width + step] * values[place]


def _product(left: Array, inverses: Array, right: Array) -> float:
    """left' D^-1 right."""
    total = 0.0
    for place in range(len(left)):
        total += left[place] * inverses[place] * right[place]
    return total


def _backward(rng: Generator, band: Array, width: int, inverses: Array, values: Array) -> None:
    """Replace some values by L'^-1 (D^-1 values + noise of precision D). It spoils `inverses`."""
    for place in range(len(values)):
        values[place] *= inverses[place]
        inverses[place] = math.sqrt(inverses[place])
    for place in range(len(values)):
        values[place] += inverses[place] * standard_normal(rng)
    for place in range(len(values) - 1 if width > 1 else -1, -1, -1):
        for step in range(1, min(width, len(values) - place)):
            values[place] -= band[place * width + step] * values[place + step]
