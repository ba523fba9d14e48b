"""Quick log masses for the families whose counts may be large."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..core.evaluation import BLOCK, CANCELLATION, Terms, add_terms
from ..distributions.base import Mass
from ..linalg.batches import Array, BatchOfMatrices, Shape, batch_of, spans, take
from ..special.double_double import DoubleDouble, Value
from ..special.saddle_point import Estimate

_LARGE = 500.0  # the count from which log factorials cancel
_FEWEST = 64  # elements; fewer take no longer in double-double


class LargeCounts(Mass):
    """A family with a saddle-point form, which spares a batch of large counts double-double."""

    _saddle_point: Callable[..., Estimate]  # of x and the parameters

    def _array_terms(self) -> Terms:
        derived = super()._array_terms()

        def terms(*args: Value) -> Sequence[Value]:
            plain = DoubleDouble not in (type(getattr(arg, "array", arg)) for arg in args)
            shape = np.broadcast_shapes(*map(batch_of, args))
            if not plain or math.prod(shape) < _FEWEST or not self._is_large(*args):
                return derived(*args)
            log, size = self._in_blocks([_spread(arg, shape) for arg in args])
            # The ends of the support give NaN, and counts past 1e8 may still cancel.
            trusted = (size < CANCELLATION / 10 * abs(log)) & (log < -1) & (log > -np.inf)
            if not trusted.all():
                rest = ~trusted
                log[rest] = add_terms(derived, [take(arg, log.shape, rest) for arg in args])
            return (log,)

        return terms

    def _in_blocks(self, args: list[Array]) -> Estimate:
        """`_saddle_point` on pieces that stay in cache. Scalar families come cut up already."""
        length = len(args[0])
        if (step := BLOCK * length // args[0].size) >= length:
            return self._saddle_point(*args)
        blocks = ([x[span] for x in args] for span in spans(length, step))
        logs, sizes = zip(*(self._saddle_point(*block) for block in blocks), strict=True)
        return np.concatenate(logs), np.concatenate(sizes)

    def _is_large(self, x: Value, *parameters: Value) -> bool:
        return np.max(x, initial=0.0) > _LARGE


class LargeTrials(LargeCounts):
    """One whose first parameter is the number of trials, and so bounds the counts."""

    def _is_large(self, x: Value, *parameters: Value) -> bool:
        return super()._is_large(parameters[0])


def _spread(value: Value, shape: Shape) -> Value:
    """A number, or a vector's components, with all the axes of the batch."""
    if isinstance(value, BatchOfMatrices):
        parts = value.array[..., 0]  # type: ignore[attr-defined]
        return np.broadcast_to(parts, shape + parts.shape[-1:])
    return np.broadcast_to(value, shape)
