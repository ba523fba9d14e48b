"""Saving and loading a closed form's fits and statistics."""

import os
from pathlib import Path
from typing import Any

from ..core.archive import Record, read_record, write_record
from ..core.calling import Namespace
from ..core.labels import Axes
from ..core.pickling import Identified
from ..core.plain import from_plain
from ..data.statistics import SAVED_FIELDS, Statistics
from ..linalg.batches import Shape
from . import released


class Saved(Identified):
    """The state of a prior or a fit, which turns into a record and back."""

    _state: Namespace  # the constants, sizes and statistics, by their names in the formulas
    _shape: Shape = ()  # of the batch of models
    _informed: bool  # whether any rows have been seen
    _labels: Axes = ()  # those that pandas and xarray inputs had on their axes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one .npz file, whole or not at all, for this class to `load`."""
        write_record(path, self.__getstate__())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Any:
        """The fit or statistics that `save` wrote, or derive 0.1 pickled. No code in it is run.

        Raises:
            ValueError: the file is another model's, is damaged, or has a newer format.
        """
        content = Path(path).read_bytes()
        is_npz = content.startswith(b"PK")
        return cls._from_record(read_record(content) if is_npz else released.read(cls, content))

    @classmethod
    def _from_record(cls, record: Record) -> Any:
        """A fit or statistics. Pickles of statistics call this method by name."""
        cls._check_record(record, "fit", "statistics")
        if record["kind"] == "fit":
            fit = cls.__new__(cls)
            fit.__setstate__(record)
            return fit
        return Statistics(cls, **{name: from_plain(record[name]) for name in SAVED_FIELDS})

    def __getstate__(self) -> Record:
        state = {self._spell(name): x for name, x in self._state.items()}
        fields = {"batch_shape": self._shape, "informed": self._informed, "labels": self._labels}
        return self._record("fit", state=state, **fields)

    def __setstate__(self, record: Record) -> None:
        if "format" not in record:
            record = released.fit_record(type(self), record)
        self._check_record(record, "fit")
        in_python = {spelt: name for name, spelt in self._spelling.items()}
        state = from_plain(record["state"])
        self._state = {in_python.get(name, name): x for name, x in state.items()}
        # Sizes are lettered in the order of the text, which may have changed since.
        for name, domain in self._manifest.constants.items():
            if domain.shape:
                value = self._state[name]
                self._state.update(zip(domain.shape, (value.rows, value.cols), strict=False))
        self._shape, self._informed = record["batch_shape"], record["informed"]
        self._labels = from_plain(record["labels"])
