"""Metropolis steps for a block of latents, in all the chains at once.

`compiled/evolution.py` has the method, and makes the proposals of both back ends.
"""

from collections.abc import Callable

import numpy as np

from ..compiled import evolution
from ..linalg.batched import Array
from ..special.functions import Value
from .draws import Draws
from .transitions import History


def move_block(
    draws: Draws,
    log_kernel: Callable[..., Value],
    values: dict[str, Value],
    carrying: str = "",
    logged: tuple[str, ...] = (),
) -> list[Value]:
    """The latents' next values. They stay as they are in a sweep that has no warm-up behind it.

    `carrying` names any effects that move along, and the `logged` latents move on the log scale.
    """
    if draws.held.issuperset(values) or not (tuning := draws.tunings.get(next(iter(values)))):
        return list(values.values())
    latents, rng = [draws.latents[name] for name in values], draws.rng
    parts = [z.from_formulas(values[z.name]) for z in latents]
    chains, sizes = len(parts[0]), [part[0].size for part in parts]
    point = np.hstack([part.reshape(chains, -1) for part in parts])
    low, high = np.repeat([(z.domain.low, z.domain.high) for z in latents], sizes, axis=0).T
    columns = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]

    def unpacked(point: Array) -> list[Value]:
        pairs = zip(latents, columns, strict=True)
        return [z.to_formulas(point[:, own].reshape(z.shape(chains))) for z, own in pairs]

    is_logged = np.repeat([name in logged for name in values], sizes)
    history, level = tuning.histories.setdefault(carrying, History()), np.full(chains, -np.inf)
    for attempt in range(evolution.attempts(history.recorded, sum(sizes))):
        one, other = (history.draws[evolution.earlier(rng, history.recorded)] for _ in range(2))
        step = evolution.factor(rng, attempt, sum(sizes)) * (one - other)
        proposed = np.where(is_logged, point * np.exp(step), point + step)
        inside = ((low < proposed) & (proposed < high)).all(axis=1)
        proposed = np.where(inside[:, None], proposed, point)
        height = log_kernel(*unpacked(proposed))
        accepted = height - level > -rng.standard_exponential(chains)
        point = np.where(accepted[:, None], proposed, point)
        level = np.where(accepted, height, level)
    if tuning.adapting:
        history.draws[evolution.place(history.recorded)] = np.where(is_logged, np.log(point), point)
        history.recorded += 1
    return unpacked(point)
