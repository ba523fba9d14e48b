"""Statistics from a published table, which may leave some of them out.

One that is left out has the value of no rows, and a mark beside it that merging and saving keep.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.calling import ABSENT, Namespace, broadcast, require
from ..core.domains import Domain
from ..core.labels import align
from ..data.kinds import Count
from ..data.statistics import ROWS, Statistics
from ..linalg.batches import batch_of

LEFT_OUT = "#left out "  # and a statistic's name is its mark


def statistics_from(
    fit: Any, table: dict[str, tuple[Any, Domain]], linear: dict[str, dict[str, float]]
) -> Statistics:
    """`table` has each statistic's value and domain. `linear` gives some as sums of others."""
    manifest, sizes = fit._manifest, fit._manifest.sizes_in(fit._state)
    raw = {name: value for name, (value, _) in table.items() if value is not ABSENT}
    raw = dict(align(raw, {name: table[name][1].shape for name in raw}, fit._labels)[0])
    values = {name: table[name][1].check(name, value, sizes) for name, value in raw.items()}
    for name, parts in linear.items():
        if parts.keys() <= values.keys():
            implied = sum(factor * values[part] for part, factor in parts.items())
            given = values.setdefault(name, table[name][1].check(name, implied, sizes))
            require({name: np.isclose(given, implied)}, "{rule} disagrees with the others{where}")
    shape = broadcast({name: batch_of(value) for name, value in values.items()})
    groups = [t for t in manifest.tables if any(values.keys() & k.names for k in t.kinds)]
    if not groups:
        raise TypeError(f"statistics_from needs some of {', '.join(table)}")
    rows = [values.get(k.name, np.nan) for t in groups for k in t.kinds if type(k) is Count]
    for kind in (kind for each in groups for kind in each.kinds):
        lacking = [name for name in kind.names if name not in values]
        values |= kind.from_table(values, sizes) | {LEFT_OUT + name: 1.0 for name in lacking}
    values[ROWS] = sum(rows) if rows else np.nan
    used = manifest.constants_in(groups)
    constants, sizes = manifest.plain(used, fit._state), manifest.sizes_in(sizes)
    return Statistics(manifest.model, values, constants, sizes, shape)


def require_given(state: Namespace, needed: Iterable[str], what: str) -> None:
    if lacking := sorted({name for name in needed if LEFT_OUT + name in state}):
        raise ValueError(f"{what} needs {' and '.join(lacking)}, left out of statistics_from")
