"""The whole numbers beside a value. Infinity stays as it is, since it stands for no bound."""

import numpy as np

from .double_double import Value
from .elementary import Function, by_kind

__all__ = ["ceiling", "floor"]

floor: Function = by_kind(lambda x: float(np.floor(x)), np.floor, lambda x: np.floor(x.hi))


def ceiling(x: Value) -> Value:
    return -floor(-x)
