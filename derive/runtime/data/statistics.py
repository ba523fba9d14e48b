"""The record of sufficient statistics that users hold, add together and pass to `update`."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.archive import Record, write_record
from ..core.calling import Namespace, broadcast
from ..core.domains import Sizes
from ..core.labels import Axes, remember
from .kinds import merge

ROWS = "#rows"  # the total weight of the rows, under a name that no model can have
SAVED_FIELDS = "values", "constants", "sizes", "batch_shape", "grouped", "labels"


@dataclass(frozen=True, eq=False, repr=False)
class Statistics:
    """All that a model needs to know of some data. Add them with + or sum(), in any order."""

    model: Any  # the generated class that made them
    values: Namespace
    constants: dict[str, Any]  # those that went into the values, as users see them
    sizes: Sizes
    batch_shape: tuple[int, ...] = ()
    grouped: bool = False  # whether the first batch axis is of groups, which never broadcast
    labels: Axes = ()

    def __add__(self, other: "Statistics") -> "Statistics":
        if not is_statistics(other):
            return NotImplemented
        other = other.in_runtime_of(self.model)
        self.check(other.constants, other.sizes)
        self.check_groups(other.batch_shape)
        other.check_groups(self.batch_shape)
        return Statistics(
            self.model,
            merge(self.model._manifest.kinds, self.values, other.values),
            self.constants | other.constants,
            self.sizes | other.sizes,
            broadcast({"one side": self.batch_shape, "the other": other.batch_shape}),
            self.grouped or other.grouped,
            remember(self.labels, other.labels),
        )

    def __radd__(self, start: int) -> "Statistics":
        return self if isinstance(start, int) and start == 0 else NotImplemented

    def __repr__(self) -> str:
        batch = f", batch_shape={self.batch_shape}" if self.batch_shape else ""
        rows = np.sum(self.values.get(ROWS, 0))
        return f"<statistics of {rows:g} rows for {self.model.__name__}{batch}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one .npz file, whole or not at all, for the model's class to `load`."""
        write_record(path, self._record())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.model._from_record, (self._record(),)

    def _record(self) -> Record:
        fields = {name: getattr(self, name) for name in SAVED_FIELDS}
        return self.model._record("statistics", **fields)

    def in_runtime_of(self, model: Any) -> "Statistics":
        """These statistics in the classes of a model that may be from another package."""
        if model is self.model:
            return self
        if model._statistics_fingerprint != self.model._statistics_fingerprint:
            name = self.model.__name__
            raise ValueError(f"these statistics are from a different model, called {name}")
        return model._from_record(self._record())

    def check_groups(self, shape: tuple[int, ...]) -> None:
        """Refuse to spread one group's rows over the several models of another batch."""
        own = self.batch_shape
        if self.grouped and len(shape) >= len(own) and shape[-len(own)] not in (1, own[0]):
            raise ValueError(
                f"statistics made with groups={own[0]} do not fit a batch of shape {shape}: "
                "give every part of the data the same groups="
            )

    def check(self, constants: dict[str, Any], sizes: Sizes) -> None:
        """Refuse to be used with other constants or sizes than made these values."""
        given = constants | sizes
        for name, used in (self.constants | self.sizes).items():
            other = given.get(name, used)
            if other is not used and not _same(used, other):
                raise ValueError(
                    f"these statistics were made with {name} = {used}, "
                    f"and cannot be used with {name} = {other}"
                )


def is_statistics(value: Any) -> bool:
    """Whether these are statistics, from this copy of the runtime or from another package's."""
    return hasattr(type(value), "in_runtime_of")


def _same(a: Any, b: Any) -> bool:
    try:
        return bool(np.all(a == b))
    except ValueError:
        return False
