"""Time and memory of `update` on memory-mapped files. It needs 2.4 GB of temporary space."""

import tempfile
import tracemalloc
from functools import partial

import conjugates
import numpy as np

from .measure import best_times, duration, print_table

ROWS = {"1e7": 10**7, "1e8": 10**8}


def run(pattern):
    with tempfile.TemporaryFile() as file:
        table = np.memmap(file, float, "w+", shape=3 * max(ROWS.values()))
        rng = np.random.default_rng(0)
        for part in np.split(table, 100):
            part[:] = rng.integers(0, 50, len(part))
        y, x = table[: len(table) // 3], table[len(table) // 3 :].reshape(-1, 2)
        works = {
            "Gamma-Poisson": (conjugates.GammaPoisson(a=2, b=3), {"y": y}),
            "Normal-Gamma": (conjugates.NormalGamma(a=2, b=3, mu0=0, c=4), {"y": y}),
            "regression, d = 2": (conjugates.RegressionRidge(alpha=2, sigma2=3), {"x": x, "y": y}),
        }
        heads = ("model", *(f"{what}, {n} rows" for n in ROWS for what in ("time", "memory")))
        print_table(
            heads, ((name, *cells(*work)) for name, work in works.items() if pattern in name)
        )


def cells(prior, data):
    for count in ROWS.values():
        update = partial(prior.update, **{name: column[:count] for name, column in data.items()})
        yield duration(*best_times([update], 0, 3))
        tracemalloc.start()
        update()
        yield f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB"
        tracemalloc.stop()
