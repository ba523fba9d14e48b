"""Quadrature and summation for a closed-form family, which needs them only inside a mixture."""

from .continuous import Continuous
from .discrete import Discrete
from .numerical import Numerical
from .univariate import Univariate


def integrable(dist: Univariate) -> Numerical:
    """The same distribution, with the numerical hooks."""
    if isinstance(dist, Numerical):
        return dist
    return _Summed(dist) if dist._whole else _Integrated(dist)


class _View(Numerical):
    """It takes the formulas and the tail areas of the original."""

    def __init__(self, original: Univariate) -> None:
        self._original = original
        self._start(original._given, original._args)
        for name in ("family", "_support", "_closed", "_ends", "_log_terms", "_cdf", "_sf"):
            setattr(self, name, getattr(original, name))

    def __repr__(self) -> str:
        return repr(self._original)


class _Integrated(_View, Continuous):
    pass


class _Summed(_View, Discrete):
    pass
