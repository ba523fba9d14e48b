"""Log-convex kernels on bounded intervals, which a fixed rule integrates.

Such a kernel has its peaks at the ends, where the tanh-sinh rule puts its nodes. So none can hide,
and the search for them is saved. That matters where a predictive nests one integral in another.
"""

import numpy as np

from ..core.evaluation import BLOCK
from ..integrate.integrand import Array, Integrand
from ..integrate.tanh_sinh import tanh_sinh
from ..linalg.batches import spans
from ..special.double_double import Value
from .smooth import SmoothKernel

_STEPS = 1 / 16, 1 / 64  # tried in turn
_REACH = 3.5  # the last nodes are 3e-23 of the interval from its ends
_AGREEMENT = 1e-10  # with the rule of twice the step; halving it about doubles the digits
_NEGLIGIBLE = 1e-15


class LogConvexKernel(SmoothKernel):
    """Adaptive quadrature is left only the integrals that the rule does not settle."""

    def _by_quadrature(self) -> Value:
        ends = (np.broadcast_to(end, self.batch_shape).ravel() for end in self._ends)
        totals = _log_integrals(self._kernel, *ends)
        if (rows := np.flatnonzero(np.isnan(totals))).size:
            rest = self._part(rows) if self.batch_shape else self
            totals[rows] = SmoothKernel._by_quadrature(rest)
        return self._shaped(totals.reshape(self.batch_shape), ())


@np.errstate(all="ignore")
def _log_integrals(kernel: Integrand, low: Array, high: Array) -> Array:
    """One for each row of the flattened batch; NaN where the rule does not converge."""
    totals, width = np.full(len(low), np.nan), high - low
    for step in _STEPS:
        t = np.arange(-_REACH, _REACH + step / 2, step)[:, None]
        gap, slope = tanh_sinh(t)
        waiting = np.flatnonzero(np.isnan(totals) & (width > 0) & (width < np.inf))
        for span in spans(len(waiting), BLOCK // len(t)):
            rows = waiting[span]
            x = np.where(t < 0, low[rows] + gap * width[rows], high[rows] - gap * width[rows])
            logs = kernel.log(x, rows)
            terms = step * slope * np.exp(logs - (top := logs.max(0)))
            total = terms.sum(0)
            settled = abs(total - 2 * terms[::2].sum(0)) <= _AGREEMENT * total
            settled &= terms[0] + terms[-1] <= _NEGLIGIBLE * total
            totals[rows] = np.where(settled, top + np.log(total * width[rows]), np.nan)
    return totals
