"""The migration of fits and statistics that derive 0.1 pickled.

They name classes that have since moved, and hold no fingerprint of meaning. So a pickle is known
by its class's name, by the names of its values and, if `compile()` made it, by its statements.
"""

import io
import pickle
import re
from typing import Any

import numpy as np

from ..core.archive import Record
from ..data.statistics import ROWS, SAVED_FIELDS


class _Inert:
    """Stands for whatever a pickle names, and only notes the arguments and state it is given."""

    source = ""  # of a compiled class's module
    args: Any
    state: Any = None

    def __new__(cls, *args: Any) -> Any:
        self = object.__new__(cls)
        self.args = args
        return self

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    """Imports nothing, and calls nothing that the file names: not even NumPy."""

    def find_class(self, module: str, name: str) -> Any:
        if name == "_rebuild":  # a compiled class, as (loader, (source, families), name)
            return lambda _, args, name: type(name, (_Inert,), {"source": args[0]})
        if name == "_reconstructor":  # how protocols 0 and 1 make an object
            return lambda cls, *_: cls()
        return type(name, (_Inert,), {})


def read(cls: Any, content: bytes) -> Record:
    """The record of a pickled fit or statistics, if they are this class's."""
    try:
        found = _InertUnpickler(io.BytesIO(content)).load()
        state = _plain({name: x for name, x in found.state.items() if name != "kinds"})
        name = type(found).__name__ if "_state" in state else state["model"]
        values = state["_state"] if "_state" in state else state["values"]
    except Exception as error:  # unpickling damaged bytes may raise anything
        raise ValueError(
            "the file is cut short, damaged, or neither from save() nor a pickled fit or "
            "statistics of derive 0.1; open a later pickle with pickle.load"
        ) from error
    if name != cls.__name__ or (found.source and _model(found.source) != _model(cls.__doc__)):
        raise ValueError(f"this was pickled from a different model, called {name}")
    if "_state" in state:
        return fit_record(cls, state)
    # With several tables of columns, statistics may be of only some.
    _check_names(cls, values.keys() - {ROWS}, set(), partial=len(cls._manifest.tables) > 1)
    state["labels"] = ()
    return cls._record("statistics", **{name: state[name] for name in SAVED_FIELDS})


def fit_record(cls: Any, old: dict[str, Any]) -> Record:
    """The record of a fit with these attributes."""
    state, sizes = old["_state"], set(cls._manifest.sizes)
    names = {cls._spell(name) for name in state.keys() - sizes}
    constants = {cls._spell(name) for name in cls._manifest.constants}
    _check_names(cls, names, constants, partial=not sizes <= state.keys())
    shape, informed = old["_shape"], old["_informed"]
    return cls._record("fit", state=state, batch_shape=shape, informed=informed, labels=())


def _check_names(cls: Any, names: set[str], constants: set[str], partial: bool) -> None:
    """Refuse any names but the constants' and the statistics'. If `partial`, some may be absent."""
    sizes = dict.fromkeys(cls._manifest.sizes, 1)
    statistics = cls._manifest.settle(sizes).keys() - sizes.keys() - {ROWS}
    if odd := (names ^ (constants | statistics)) - (statistics if partial else set()):
        raise ValueError(
            f"this was pickled from a different model than {cls.__name__} is now, since only one "
            f"has {', '.join(sorted(odd))}: fit the data again"
        )


def _model(text: str | None) -> list[str]:
    """The statements in a class's docstring, without their spacing."""
    found = re.findall(r"he model is\n(.*?)\n +Latent:", text or "", re.DOTALL)
    return ["".join(statements.split()) for statements in found]


def _plain(value: Any) -> Any:
    """What an inert object stood for, as `to_plain` would give it."""
    if type(value) is dict:
        return {name: _plain(item) for name, item in value.items()}
    if not isinstance(value, _Inert):
        return tuple(map(_plain, value)) if type(value) is tuple else value
    match type(value).__name__, _plain(value.args) if value.state is None else (), value.state:
        case "Matrix" | "Definite" as name, _, fields:
            return {"@": name.lower()} | _plain(fields)
        case "Root", _, {"rows": rows} as fields:
            kept = {"rows": rows, "dense": fields.get("dense")}
            return {"@": "root", "triangular": rows is fields.get("triangle")} | _plain(kept)
        case "Wide", _, (_, fields):
            return {"@": "double-double"} | _plain(fields)
        case "dtype", _, (_, byte_order, *_):
            return np.dtype(byte_order + value.args[0])
        case "_reconstruct", _, (_, shape, dtype, fortran, data):
            array = np.frombuffer(_plain(data), _plain(dtype))
            return array.reshape(shape, order="F" if fortran else "C")
        case "_frombuffer", (data, dtype, shape, order), _:
            return np.frombuffer(data, dtype).reshape(shape, order=order)
        case "scalar", (dtype, data), _:
            return np.frombuffer(data, dtype)[0]
        case "encode" | "bytes", args, _:  # protocols up to 2 hold bytes as text
            return "".join(args[:1]).encode("latin1")
    raise ValueError(f"it holds a {type(value).__name__}")
