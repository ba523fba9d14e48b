"""A chain of labels, by forward filtering and backward sampling (Chib, 1996)."""

import math

import numpy as np
from numpy.random import Generator

from ..linalg.batched import Array
from .variates import from_log_weights

_LEAST_TOTAL = 1e-200  # below which a sum of weights may have lost terms to underflow


def draw_labels(rng: Generator, logs: Array, pairs: Array, labels: Array) -> None:
    """Fill `labels`, with NaN if there is no valid chain. It spoils `logs`.

    `logs[t, k]` are the terms of element t alone, at the label k. `pairs[t, j, k]` are those of j
    followed by k; its first axis has length 1 if they are the same all along the chain.
    """
    length, size = logs.shape
    weights, steps, top_step = np.zeros(size), np.zeros((size, size)), 0.0
    for t in range(1, length):
        own = min(t, len(pairs) - 1)
        if t == 1 or own:
            top_step = _as_weights(pairs[own].ravel(), steps.ravel())
        top = _as_weights(logs[t - 1], weights)
        for k in range(size):
            total = 0.0
            for j in range(size):
                total += weights[j] * steps[j, k]
            log_total = np.log(total)
            if not total > _LEAST_TOTAL:
                log_total = -math.inf
                for j in range(size):
                    term = (logs[t - 1, j] - top) + (pairs[own, j, k] - top_step)
                    log_total = np.logaddexp(log_total, term)
            logs[t, k] += log_total
    for t in range(length - 1, -1, -1):
        for j in range(size):
            weights[j] = logs[t, j]
            if t + 1 < length:
                later, own = labels[t + 1], min(t + 1, len(pairs) - 1)
                weights[j] += pairs[own, j, int(later)] if later >= 0 else later
        labels[t] = from_log_weights(rng, weights)


def _as_weights(logs: Array, weights: Array) -> float:
    """Fill `weights` so that the largest is 1, and return its log."""
    top = -math.inf
    for k in range(len(logs)):
        top = max(top, logs[k])
    for k in range(len(logs)):
        weights[k] = np.exp(logs[k] - top)
    return top
