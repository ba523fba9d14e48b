"""A named distribution of counts between two bounds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.evaluation import add_terms
from ..special.double_double import Value
from .summed import SummedKernel
from .truncated import areas_around


class TruncatedCounts(SummedKernel):
    """The named distribution's areas give the normaliser. Where they lack digits, it is summed."""

    _named: Callable[..., Any]

    @np.errstate(all="ignore")
    def _rounded_log_normaliser(self) -> Value:
        uncut, (lower, upper) = self._named(*self._arrays), self._ends
        _, area, _ = areas_around(uncut, lower - 1, upper)
        x = np.clip(np.floor(uncut.mean()), lower, upper)
        total = add_terms(self._log_terms, (x, *self._arrays)) + np.log(area) - uncut.logpmf(x)
        if np.isfinite(total).all():
            return self._shaped(total, ())
        return super()._rounded_log_normaliser()
