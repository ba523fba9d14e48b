"""What unnamed distributions share that are a named one in a monotone function of the variable."""

from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..special.double_double import Value
from .univariate import Univariate


class Mapped(Univariate):
    """A generated class gives the map and the named distribution, as functions of `_args`."""

    _rising: ClassVar[bool]  # whether the map keeps order
    _image: Callable[..., Value]  # of (x, *args)
    _preimage: Callable[..., Value]  # its inverse
    _named: Callable[..., Univariate]  # the distribution of the image

    @cached_property
    def _base(self) -> Univariate:
        return self._named(*self._arrays)

    def _back(self, image: Value) -> Value:
        return self._preimage(np.asarray(image, dtype=float), *self._arrays)
