"""Drawing a Markov chain of labels whole, by forward filtering and backward sampling.

The method is that of Chib (1996), "Calculating posterior distributions and modal estimates in
Markov mixture models". The filter is kept in logs, so no state that the data allow is lost.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..linalg.batched import Array
from ..special.functions import Value
from .latents import Latent
from .transitions import Transition, Tuning


class ForwardBackward(Transition):
    """Labels from `lower` to `upper`, in chains along the latent's index number `axis`.

    `log_alone(label)` gives each element's own terms, and `log_pair(previous, label)` those that
    it shares with the element before it.
    """

    def __init__(
        self,
        log_alone: Callable[[Any], Value],
        log_pair: Callable[[Any, Any], Value],
        lower: Any,
        upper: Any,
        axis: int,
    ) -> None:
        self._log_alone, self._log_pair, self._axis = log_alone, log_pair, axis
        self._values = np.arange(int(lower), int(upper) + 1)
        self._terms: Value = 0.0

    def __repr__(self) -> str:
        return "a chain whose paths all have weight 0, or whose weights are not all finite"

    def draw(self, latent: Latent, chains: int, rng: np.random.Generator, tuning: Tuning) -> Value:
        batch, values = latent.batch(chains), self._values
        if 0 in batch:
            return np.zeros(batch, np.intp)
        # The axes are (t, [previous label,] label, the other indices, chains).
        alone = self._by_time([self._log_alone(k) for k in values], batch, values.shape)
        pairs = [self._log_pair(j, k) for j in values for k in values]
        pair = self._by_time(pairs, batch, values.shape * 2)
        filtered = np.array(alone)
        for t in range(1, len(filtered)):
            filtered[t] += np.logaddexp.reduce(filtered[t - 1][:, None] + pair[t], axis=0)
        noise = rng.gumbel(size=filtered.shape)  # the largest of log weight + noise is a draw
        others = np.indices(filtered.shape[2:], sparse=True)
        labels = np.empty((len(filtered), *filtered.shape[2:]), np.intp)
        noise += filtered
        labels[-1] = noise[-1].argmax(0)
        for t in range(len(filtered) - 1, 0, -1):
            labels[t - 1] = (noise[t - 1] + pair[t][:, labels[t], *others]).argmax(0)
        log_total = np.logaddexp.reduce(filtered[-1], axis=0)
        if tuning.scored:
            times = np.arange(len(labels)).reshape(-1, *[1] * len(others))
            terms = alone[times, labels, *others]
            terms[1:] += pair[times[1:], labels[:-1], labels[1:], *others]
            terms[0] -= log_total
            self._terms = np.moveaxis(terms, 0, self._axis)
        valid = np.isfinite(log_total)
        drawn = values[labels] if valid.all() else np.where(valid, values[labels], np.nan)
        return np.ascontiguousarray(np.moveaxis(drawn, 0, self._axis))

    def _by_time(
        self, terms: list[Value], batch: tuple[int, ...], labels: tuple[int, ...]
    ) -> Array:
        """Terms for each label, or pair of them, as one array. What is shared is not copied."""
        stacked = np.array(np.broadcast_arrays(*terms), float)
        own = (1,) * (len(batch) + 1 - stacked.ndim) + stacked.shape[1:]
        whole = np.broadcast_to(stacked.reshape(labels + own), labels + batch)
        return np.moveaxis(whole, len(labels) + self._axis, 0)

    def _log_probability(self, drawn: Array) -> Value:
        return self._terms
