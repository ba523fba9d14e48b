"""A latent's values in several chains, as users hold them and as the formulas take them."""

import math
from typing import NamedTuple, Self

import numpy as np

from ..core.domains import Domain, Sizes
from ..data.inputs import Inputs
from ..distributions.base import Shape
from ..linalg import linear
from ..linalg.batched import Array
from ..special.functions import Value


class Latent(NamedTuple):
    """Users' arrays have the axes (chains, indices, own), and the formulas' (indices, chains, own).

    Attributes:
        name: in the formulas.
        label: in the model.
        indices: the length of each of its indices.
        event: the shape of one value.
    """

    name: str
    label: str
    domain: Domain
    indices: Shape
    event: Shape

    @classmethod
    def of(cls, name: str, domain: Domain, inputs: Inputs, sizes: Sizes) -> Self:
        """Any of a model's names, with the lengths of its axes."""
        indices = tuple(sizes[size] for size in domain.plates)
        event = tuple(sizes[size] for size in domain.shape)
        return cls(name, inputs.spell(name), domain, indices, event)

    @property
    def is_scale(self) -> bool:
        """Whether it is positive, or positive definite, and so might be a variance."""
        if self.domain.structure:
            return self.domain.structure == "definite"
        return not self.domain.whole and self.domain.low >= 0

    @property
    def is_label(self) -> bool:
        """Whether it is a code, or has just the values 0 and 1."""
        domain = self.domain
        is_binary = domain.whole and (domain.low, domain.high) == (0, 1) and not self.event
        return is_binary or bool(domain.codes)

    @property
    def is_angle(self) -> bool:
        """Whether its range is one turn, whose ends may well meet."""
        return math.isclose(self.domain.high - self.domain.low, math.tau, rel_tol=1e-6)

    def shape(self, chains: int) -> Shape:
        """That of a user's array."""
        return (chains, *self.indices, *self.event)

    def batch(self, chains: int) -> Shape:
        """The axes before its own, in the formulas."""
        return (*self.indices, chains)

    def to_formulas(self, values: Array) -> Value:
        depth = len(self.indices)  # `moveaxis` would take longer than a small sweep's arithmetic
        moved = values.transpose(*range(1, depth + 1), 0, *range(depth + 1, values.ndim))
        return self.domain.wrap(np.ascontiguousarray(moved))

    def from_formulas(self, value: Value) -> Array:
        values, depth = np.asarray(self.plain(value)), len(self.indices)
        return values.transpose(depth, *range(depth), *range(depth + 1, values.ndim))

    def plain(self, value: Value) -> Array:
        """A value of the formulas as an array, with its axes where they were."""
        return linear.unwrap(value, self.domain.rank) if self.event else value

    def filled(self, seen: Value, drawn: Value) -> Value:
        """Data of the formulas, with drawn values in place of their NaNs."""
        data = self.plain(seen)
        return self.domain.wrap(np.where(np.isnan(data), self.plain(drawn), data))

    def holds(self, draws: Array) -> Array:
        """Whether each number is finite and in range. A draw may round to an open end."""
        low, high = math.nextafter(self.domain.low, -1e308), math.nextafter(self.domain.high, 1e308)
        return (low <= draws) & (draws <= high)
