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
        shape = (1,) * (len(self.indices) + self.rank)
        return np.zeros(shape, np.int64 if self.whole else float)[()]

    def by_chain(self, value: Value, sizes: Mapping[str, int]) -> Array:
        """A value of the formulas, with a first axis for the chains: of length 1 if shared."""
        value = value.upper() if isinstance(value, Definite) else value
        array: Any = getattr(value, "array", value)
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

    Its parameters are, in order:

    1. a generator, the number of sweeps, and whether they are warm-up;
    2. the `inputs`, the `latents`, and an array for the draws of each latent;
    3. if any latents are `when_wanted`, an array that says in which sweeps they are;
    4. if any are `holdable`, an array that says which of them are held;
    5. the `tuned` arrays, the `workspaces`, the function of joint draws, and the `moves`.

    Attributes:
        inputs: constants, data, sizes, and what the NumPy sweep's set-up makes of them.
        tuned: arrays that start as zeros, and that a chain keeps from one call to the next.
        workspaces: the names of the set-up's joint draws, which give each chain its own.
        moves: the functions that move collapsed labels, each with how it takes its values.
        when_wanted: collapsed latents that no other draw needs, and that it draws only if asked.
        afterwards: such latents that it never draws, since NumPy draws many sweeps' at once.
        holdable: the latents that can keep their values.
        on_numpy: the latents of the steps that it leaves out, which NumPy's sweep is to make.
        checks_all: whether it tests every condition for its full conditionals to be proper.
    """

    function: Callable[..., int]
    inputs: Mapping[str, Layout]
    latents: Mapping[str, Layout]
    tuned: Mapping[str, Axes] = field(default_factory=dict)
    workspaces: tuple[str, ...] = ()
    moves: Mapping[Move, tuple[Layout, ...]] = field(default_factory=dict)
    when_wanted: tuple[str, ...] = ()
    afterwards: tuple[str, ...] = ()
    holdable: tuple[str, ...] = ()
    on_numpy: tuple[str, ...] = ()
    checks_all: bool = True

    @property
    def optional(self) -> tuple[str, ...]:
        """The latents that no other draw needs."""
        return self.when_wanted + self.afterwards
