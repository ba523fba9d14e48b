"""Objects as records of plain values, which pass between processes, packages and versions."""

import copyreg
import sys
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from .archive import FORMAT, Record
from .plain import to_plain


class Portable(type):
    """A class that pickles as the `(function, args)` of its `_recipe` or its module's `__recipe__`.

    A class that was compiled in memory needs that, since no other process could import it.
    """


def _rebuild(function: Callable[..., Any], args: tuple[Any, ...], name: str) -> type:
    return getattr(function(*args), name)


def _reduce(cls: Portable) -> Any:
    if "_recipe" in vars(cls):
        return vars(cls)["_recipe"]
    recipe = getattr(sys.modules[cls.__module__], "__recipe__", None)
    return cls.__qualname__ if recipe is None else (_rebuild, (*recipe, cls.__name__))


copyreg.pickle(Portable, _reduce)


class Identified(metaclass=Portable):
    """A model's class. A rebuild may give its name to another model, so records say whose they are.

    A subclass pickles as a record: `__getstate__` makes it and `__setstate__` checks it.
    """

    _fingerprint: ClassVar[str] = ""  # a hash of the model's meaning
    _statistics_fingerprint: ClassVar[str] = ""  # a hash of what it sums over the rows
    _manifest: ClassVar[Any]
    _spelling: ClassVar[Mapping[str, str]]  # of the names that Python must spell otherwise

    def __init_subclass__(cls) -> None:
        if "_manifest" in vars(cls):
            cls._spelling = cls._manifest.spelling or {}

    @classmethod
    def _spell(cls, name: str) -> str:
        """A Python argument's name as the model spells it."""
        return cls._spelling.get(name, name)

    @classmethod
    def _record(cls, kind: str, **contents: Any) -> Record:
        """The contents as plain values, with the format's version and the model's identity."""
        header = {"format": FORMAT, "kind": kind, "model": cls.__name__}
        identity = {"fingerprint": cls._fingerprint, "sums": cls._statistics_fingerprint}
        return header | identity | to_plain(contents)

    @classmethod
    def _check_record(cls, record: Record, *kinds: str) -> None:
        """Refuse a record that this class would misread. Statistics need only the same sums."""
        if record["format"] > FORMAT:
            raise ValueError(
                f"this was saved in format {record['format']}, which is newer than this package's "
                f"format {FORMAT}: upgrade derive and build the package again"
            )
        if record["kind"] not in kinds:
            raise ValueError(f"this is a saved {record['kind']}, which {cls.__name__} can't load")
        same_model = record["fingerprint"] == cls._fingerprint
        same_sums = record["sums"] == cls._statistics_fingerprint
        if not same_sums or not (same_model or record["kind"] == "statistics"):
            raise ValueError(
                f"this was saved from {'other statistics of the' if same_model else 'a different'} "
                f"model, called {record['model']}, than {cls.__name__} has now: load it with the "
                "package that it was saved from, or fit the data again"
            )
