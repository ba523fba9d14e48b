"""Calling a generated function with the values that its parameters name."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from ..special.double_double import Value
from .arrays import first_false, subscript
from .evaluation import call

Namespace = dict[str, Value]


class _Absent:
    def __repr__(self) -> str:
        return "ABSENT"


ABSENT: Any = _Absent()  # the default of a keyword that only some calls need


def passed(keywords: Namespace) -> Namespace:
    """The keywords that the caller passed."""
    return {name: value for name, value in keywords.items() if value is not ABSENT}


class Formula:
    """A static function of a generated class."""

    __slots__ = ("arguments", "function", "names")

    def __init__(self, function: Callable[..., Any]) -> None:
        function = getattr(function, "__func__", function)  # as a class body names it
        code = function.__code__
        self.function = function
        self.names = names = code.co_varnames[: code.co_argcount]
        self.arguments = _getter(names)

    def evaluate(self, values: Namespace) -> Any:
        return call(self.function, self.arguments(values))

    def after(self, first: "Formula") -> Callable[[Namespace], Any]:
        """This formula of some values and of those that `first` names from them, with no checks."""
        f, pick_for_f = self.function, self.arguments
        g, pick_for_g = first.function, first.arguments
        return lambda values: f(*pick_for_f(values | g(*pick_for_g(values))))


def _getter(names: tuple[str, ...]) -> Callable[[Namespace], tuple[Value, ...]]:
    """`itemgetter`, which gives a tuple only for two or more names."""
    if len(names) == 1:
        return lambda values: (values[names[0]],)
    return itemgetter(*names) if names else lambda values: ()


def require(conditions: Mapping[str, Any], message: str, start: int = 0) -> None:
    """Raise at the first condition that fails. The message has slots for `rule` and `where`."""
    for rule, holds in conditions.items():
        if holds is not True and not np.all(holds):
            index = subscript(first_false(holds, start))
            message = getattr(holds, "message", message)  # `UndecidedTruths` have their own
            raise ValueError(message.format(rule=rule, where=index and f" at index {index}"))


def check_keywords(caller: str, given: Namespace, needed: Any, allowed: Any) -> None:
    """Refuse unknown and missing keywords, as Python does for a written-out signature."""
    if unknown := [name for name in given if name not in allowed]:
        choices = ", ".join(allowed) or "no data"
        raise TypeError(f"{caller} got an unknown keyword {unknown[0]}: it takes {choices}")
    if missing := [name for name in needed if name not in given]:
        raise TypeError(f"{caller} needs {', '.join(f'{name}=' for name in missing)}")


def broadcast(shapes: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
    """The batch shape that several named batch shapes make together."""
    if not any(shapes.values()):
        return ()
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        found = ", ".join(f"{shape} for {name}" for name, shape in shapes.items() if shape)
        raise ValueError(f"the batch shapes do not broadcast together: {found}") from None
