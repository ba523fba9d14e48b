"""Sharing long products among threads, without the waits of BLAS's own that `tall` describes.

A thread takes the next piece when it is free, so one that has no core holds up one piece at most.
"""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_FEWEST_PIECES = 4  # for each thread, so that starting it pays


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """Each piece's result, in order. A process whose BLAS is held to one thread starts none."""
    threads = min(cores(), len(pieces) // _FEWEST_PIECES)
    if threads < 2 or os.environ.get("OMP_NUM_THREADS") == "1":
        return list(map(work, pieces))
    from concurrent.futures import ThreadPoolExecutor  # it takes longer to import than a model

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, pieces))
