"""The base of generated classes whose formulas keep their rows: samplers and variational models."""

from typing import Any, ClassVar

from ..core.archive import Record
from ..core.pickling import Identified
from ..core.plain import from_plain


class KeepsRows(Identified):
    """A model with its constants. It never changes, and pickles as those constants."""

    _kind: ClassVar[str]  # what it is called in a record, and in a message

    def _start(self, constants: dict[str, Any]) -> None:
        self._given = self._manifest.read_constants(constants)

    def __getstate__(self) -> Record:
        return self._record(self._kind, constants=self.constants, labels=self._given.labels)

    def __setstate__(self, record: Record) -> None:
        if "format" not in record:
            raise ValueError(f"this {self._kind} was pickled by derive 0.1: call its class again")
        self._check_record(record, self._kind)
        constants = record["constants"]
        self._start({name: constants[self._spell(name)] for name in self._manifest.constants})
        self._given = self._given._replace(labels=from_plain(record["labels"]))

    @property
    def constants(self) -> dict[str, Any]:
        """The values that the class was called with."""
        return self._manifest.plain_constants(self._given)
