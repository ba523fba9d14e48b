"""Kernels whose formulas leave no place for a narrow peak to hide, and so integrate quickly."""

from __future__ import annotations

from functools import cached_property

from ..integrate import trapezoid
from ..integrate.integrand import Array, Integrand
from .continuous import NormalisedKernel

_FEWEST = 4  # integrals at once, for the trapezoidal rule to pay


class SmoothKernel(NormalisedKernel):
    """Its log is made of logs, log-gammas, exponentials and powers of lines in the variable."""

    @cached_property
    def _pieces(self) -> tuple[Array, Array]:
        """There are no breakpoints to search for."""
        return super(NormalisedKernel, self)._pieces

    @staticmethod
    def _log_masses(f: Integrand, rows: Array, low: Array, high: Array) -> Array:
        if len(rows) < _FEWEST:
            return NormalisedKernel._log_masses(f, rows, low, high)
        return trapezoid.log_masses(f, rows, low, high)
