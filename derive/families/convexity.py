"""Show from its formula that a kernel has no peak inside its support."""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp
from sympy import Expr

from ..algebra.symbols import Known, sign
from ..records.expressions import LogNormaliser, Scalar
from ..records.family import Family
from .densities import own_log_density, ranges_in


def peaks_only_at_ends(family: Family, kernels: Mapping[str, Family]) -> bool:
    """Whether it is log-convex on a bounded interval. `kernels` has those of its integrals."""
    if family.support.lower.is_infinite or family.support.upper.is_infinite:
        return False
    return _is_convex(own_log_density(family), family.variable, ranges_in(family), kernels)


def _is_convex(expr: Expr, x: Expr, known: Known, kernels: Mapping[str, Family]) -> bool:
    """By Hölder's inequality, an integral of log-convex functions between fixed ends is one too."""
    terms = (term for term in sp.Add.make_args(expr) if term.has(x))
    integrals, others = sp.sift(terms, lambda term: isinstance(term, LogNormaliser), binary=True)
    for key, *args in (integral.args for integral in integrals):
        inner = kernels[key.name]
        values = {inner.variable: sp.Dummy(real=True), **dict(zip(inner.params, args, strict=True))}
        if sp.Tuple(inner.support.lower, inner.support.upper).xreplace(values).has(x):
            return False
        if not _is_convex(own_log_density(inner).xreplace(values), x, known, kernels):
            return False
    rest = sp.Add(*others)
    if rest.has(sp.Abs, sp.Max, sp.Min, sp.MatrixSymbol, Scalar):
        return False
    return sign(rest.diff(x, 2), known) == 1
