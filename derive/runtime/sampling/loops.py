"""What a generated sampler declares of its loops: the sweep as plain Python for numba."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..linalg.batched import Array
from ..linalg.matrices import Definite
from ..special.functions import Value

Axes = tuple[str | int, ...]  # each a length, or the name of a size
Move = Callable[..., Any]  # `joint.draw`, or a collapsed label's, as `OneByOne` describes it


class Layout(NamedTuple):
    """How the loops take one chain's values of a name: an array, or a number if it has no axes.

    Attributes:
        indices: the axes before those of one value.
        rank: 1 for a vector and 2 for a matrix. A definite matrix is given by its upper root.
        whole: whether it is of integers.
    """

    indices: Axes = ()
    rank: int = 0
    whole: bool = False

    def example(self) -> Any:
        """A value of the type that the loops have for it."""
        return np.zeros((1,) * (len(self.indices) + self.rank), np.int64 if self.whole else float)[
            ()
        ]

    def by_chain(self, value: Value, sizes: Mapping[str, int]) -> Array:
        """A value of the formulas, with a first axis for the chains: of length 1 if shared."""
        array: Any = (
            value.upper() if isinstance(value, Definite) else getattr(value, "array", value)
        )
        array = np.asarray(array[..., 0] if self.rank == 1 else array)
        indices = [sizes[x] if isinstance(x, str) else int(x) for x in self.indices]
        depth = array.ndim - self.rank
        chains = array.shape[depth - 1] if depth else 1
        shape = (chains, *indices, *array.shape[depth:])
        found = np.empty(shape, np.int64 if self.whole else float)
        last = len(indices) + 1
        found.transpose(*range(1, last), 0, *range(last, found.ndim))[...] = array
        return found


@dataclass(frozen=True)
class Loops:
    """A function that makes many sweeps of one chain.

    It takes a generator, the number of sweeps and whether they are warm-up; then the `inputs`,
    the `latents`, an array for the draws of each, the `tuned` arrays, the `workspaces`, and
    the `moves`.

    Attributes:
        inputs: constants, data, sizes, and what the NumPy sweep's set-up makes of them.
        tuned: arrays that start as zeros, and that a chain keeps from one call to the next.
        workspaces: the names of the set-up's joint draws, which give each chain its own.
        moves: the functions that move collapsed labels, each with how it takes its values.
        optional: collapsed latents that no other draw needs. If there are any, the arrays for the
            draws are followed by one that says in which sweeps to draw and store them.
        afterwards: whether the loops leave those latents to NumPy instead, and take no such array.
        holdable: the latents that can keep their values. If there are any, an array that says
            which do comes before the `tuned` ones.
        on_numpy: the latents of the steps that it leaves out, which NumPy's sweep is to make.
        checks_all: whether it tests every condition for its full conditionals to be proper.
    """

    function: Callable[..., int]
    inputs: Mapping[str, Layout]
    latents: Mapping[str, Layout]
    tuned: Mapping[str, Axes] = field(default_factory=dict)
    workspaces: tuple[str, ...] = ()
    moves: Mapping[Move, tuple[Layout, ...]] = field(default_factory=dict)
    optional: tuple[str, ...] = ()
    afterwards: bool = False
    holdable: tuple[str, ...] = ()
    on_numpy: tuple[str, ...] = ()
    checks_all: bool = True
