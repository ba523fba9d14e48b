"""The types in the signatures of generated samplers and fits, and checks of their options."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any, Literal

from numpy.typing import ArrayLike

from ..distributions.base import Seed
from ..linalg.batched import Array

__all__ = ["Array", "Backend", "Init", "Keep", "KeptDraws", "Progress", "Samples", "Seed", "Tree"]

Backend = Literal["numpy", "numba"] | None
Init = Mapping[str, ArrayLike] | None
Keep = Iterable[str] | None
Progress = Callable[[int, int], object] | None
Samples = Mapping[str, ArrayLike]
Tree = Any  # ArviZ's container, whose class depends on its version


class KeptDraws(dict[str, Array]):
    """Draws by name, with the axes (chains, draws, its indices, its own).

    Attributes:
        sizes: the length of each axis of the data and the latents.
        levels: for each column of codes that was strings or a categorical, the level of each code.
        labels: those levels, and the labels of pandas or xarray inputs along the latents' axes.
    """

    sizes: dict[str, int]
    levels: dict[str, tuple[Any, ...]]
    labels: list[tuple[Any, ...]]

    def __reduce__(self) -> tuple[Any, ...]:
        """A dict that has the same attributes, and opens without the generated package."""
        return OrderedDict, (list(self.items()),), vars(self)


def check_count(name: str, count: Any, least: int = 1) -> None:
    if not isinstance(count, Integral) or int(count) < least:
        raise ValueError(f"{name} must be a whole number >= {least}, not {count!r}")


def check_init(init: Any) -> None:
    if not isinstance(init, Mapping | None):
        raise TypeError(f"init must be a dict from latents to values, not {type(init).__name__}")
