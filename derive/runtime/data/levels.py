"""Columns of codes that are given as strings or as pandas categoricals.

Their levels are remembered as the labels of the axis that they index, so that later columns are
read by the same levels, and labelled inputs along that axis are held to their order.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..core.arrays import subscript
from ..core.labels import Axes, Axis


def levels_in(labels: Axes, coded: Mapping[str, str]) -> dict[str, Axis]:
    """By size, the levels among some labels. `coded` has the size of each column of codes."""
    return {str(axis.role): axis for axis in labels if coded.get(axis.source) == axis.role}


def find_levels(raw: Mapping[str, Any], coded: Mapping[str, str]) -> Axes:
    """The levels of each size: a categorical's own, or all the columns' strings in order."""
    found = []
    for size in dict.fromkeys(coded.values()):
        names = [name for name in coded if coded[name] == size and name in raw]
        named = [name for name in names if _is_named(raw[name])]
        if not named:
            continue
        if numbered := [name for name in names if name not in named]:
            raise ValueError(
                f"{named[0]} and {numbered[0]} index the same things, so both must be strings or "
                "categoricals, or both numbers"
            )
        orders = {own: name for name in names if (own := _categories(raw[name])) is not None}
        if len(orders) > 1:
            raise ValueError(
                f"{' and '.join(orders.values())} index the same things, so they must have the "
                "same categories in the same order"
            )
        if not orders:
            items = {item for name in names for item in _items(raw[name])}
            orders = {tuple(sorted(x for x in items if isinstance(x, str))): names[0]}
        found += [Axis(name, size, None, levels) for levels, name in orders.items()]
    return tuple(found)


def as_codes(name: str, raw: Any, ordered: Any, axis: Axis | None) -> Any:
    """A column as codes, with NaN for its gaps. Plain numbers are codes already.

    `ordered` is the same column with its rows in the order that is wanted.
    """
    if axis is None or not _is_named(raw):
        if axis is None and _is_named(raw) and not _is_count(_categories(raw)):
            raise ValueError(
                f"{name} is strings or a categorical, but no fit's levels are known here: "
                "give it as codes that count from 0"
            )
        if axis and not _is_count(axis.labels) and not all(isinstance(x, str) for x in axis.labels):
            raise ValueError(
                f"{name} could be codes or levels, since the fitted levels are numbers: give it "
                "as a categorical"
            )
        return ordered
    places, items = {level: float(code) for code, level in enumerate(axis.labels)}, _items(ordered)
    for item in dict.fromkeys(items):
        if item not in places and not _is_gap(item):
            where = np.unravel_index([id(x) for x in items].index(id(item)), np.shape(raw))
            raise ValueError(
                f"{name}{subscript(tuple(map(int, where)))} is {item!r}, which is not among the "
                "levels. To have an element with no rows, fit a categorical that lists it"
            )
    return np.reshape([places.get(item, np.nan) for item in items], np.shape(raw))


def _categories(raw: Any) -> tuple[Any, ...] | None:
    categories = getattr(getattr(raw, "dtype", None), "categories", None)
    return None if categories is None else tuple(categories.tolist())


def _is_named(raw: Any) -> bool:
    if _categories(raw) is not None:
        return True
    if getattr(getattr(raw, "dtype", None), "kind", "O") not in "OUT":
        return False
    return any(isinstance(item, str) for item in _items(raw))


def _items(raw: Any) -> list[Any]:
    return list(np.asarray(raw, object).ravel())


def _is_count(levels: Collection[Any] | None) -> bool:
    return levels is not None and list(levels) == list(range(len(levels)))


def _is_gap(item: Any) -> bool:
    return item is None or type(item).__name__ == "NAType" or item != item
