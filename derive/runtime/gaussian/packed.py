"""A system of squares as the flat arrays that a sweep's compiled loops work on."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from ..compiled.joint import Workspace
from ..linalg.batched import Array
from .bordered import Bordered
from .design import Rows
from .kept import FARTHEST
from .system import System

_INDEX = np.uint32  # numba need not test an unsigned index for counting from the end


def workspaces(system: System, chains: int, damping: float) -> list[Workspace]:
    """One for each chain. They share the arrays that no sweep writes."""
    rows, turns, total = system.rows, system.turns, system.spans[-1].stop
    kept = np.isin(np.arange(len(rows)), system.kept)
    anchored = kept & [each.has_target for each in rows]
    heights = [each.length * each.design.size for each in rows]
    slots = _running_totals([turn.length for turn in turns])
    sums, grams = np.zeros((len(rows), slots[-1])), [sparse.csr_array((total, total))] * len(rows)
    if system.sums:
        sums[kept] = np.concatenate(system.sums.entries, 1)
        for statement, gram in zip(system.kept, system.sums.grams, strict=True):
            grams[statement] = gram
    links, products = zip(*(_links(turn, grams) for turn in turns), strict=True)
    places = _running_totals([len(turn.unknowns) for turn in turns])
    sizes = [(t.banded, t.width, t.border, len(t.unknowns) - t.shifts) for t in turns]
    firsts = slots, places, _running_totals(list(map(len, links)))
    shared = {
        "offsets": np.array([span.start for span in system.spans], _INDEX),
        "firsts": _running_totals(heights),
        "starts": _running_totals(np.repeat([sum(each.widths) for each in rows], heights)),
        "kept": kept,
        "sums": sums,
        "reach": np.array([_reach(t, sums[:, k:]) for t, k in zip(turns, slots, strict=False)]),
        "anchored": anchored,
        "links": np.concatenate(links),
        "products": np.concatenate(products),
        "turns": np.column_stack([[*sizes, (0, 0, 0, 0)], *firsts]),
        "places": np.concatenate([_table(turn.unknowns, turn.diagonal) for turn in turns]),
        "positions": np.array([turn.positions for turn in turns]),
    }
    first = _rows_of(rows, 0)
    return [
        Workspace(
            **shared,
            **(_rows_of(rows, chain) if chain and not anchored.all() else first),
            state=np.zeros(total),
            scales=np.ones(len(rows)),
            anchor=np.full(total, np.nan),
            pulls=np.zeros((len(rows), places[-1])),
            entries=np.zeros(max(turn.length for turn in turns)),
            sides=np.zeros(total),
            moved=np.zeros(total),
            diagonal=np.zeros(total),
            inverses=np.zeros(total),
            damping=damping,
            farthest=FARTHEST,
        )
        for chain in range(chains)
    ]


def _reach(turn: Bordered, sums: Array) -> list[tuple[int, ...]]:
    """One turn's `reach`, given the `sums` from its first slot on."""

    def ends(values: Array) -> tuple[int, int]:
        found = np.flatnonzero(values)
        return (found[0], found[-1] + 1) if len(found) else (0, 0)

    return [(*ends(own[: turn.length - 1]), *ends(own[turn.diagonal])) for own in sums]


def _links(turn: Bordered, grams: Sequence[sparse.csr_array]) -> tuple[Array, Array]:
    """One turn's `links` and `products`."""
    total = len(turn.positions)
    is_outside = np.ones(total, bool)
    is_outside[turn.unknowns[: len(turn.unknowns) - turn.shifts]] = False
    if not is_outside.any():
        return np.zeros((0, 3), _INDEX), np.zeros(0)
    entries = turn.gather(sparse.hstack(grams, "csr")).tocoo()
    statements, unknowns = np.divmod(entries.col, total)
    chosen = is_outside[unknowns]
    return _table(entries.row, unknowns, statements)[chosen], entries.data[chosen].astype(float)


def _table(*columns: Array) -> Array:
    return np.column_stack(columns).astype(_INDEX)


def _rows_of(statements: Sequence[Rows], chain: int) -> dict[str, Array]:
    """One chain's rows, with a row for each component of a residual."""

    def joined(arrays: Iterable[Array], rank: int, kind: type) -> Array:
        parts = []
        for array, each in zip(arrays, statements, strict=True):
            shape = (each.length, each.design.size, sum(each.widths))[:rank]
            parts.append(np.broadcast_to(array[:, chain % array.shape[1]], shape).ravel())
        return np.concatenate(parts).astype(kind, copy=False)

    return {
        "columns": joined((each.columns[:, :, None] for each in statements), 3, _INDEX),
        "slopes": joined((each.slopes for each in statements), 3, float),
        "targets": joined((each.targets for each in statements), 2, float),
        "weights": joined((each.weights[..., None] for each in statements), 2, float),
    }


def _running_totals(lengths: Sequence[int] | Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
