"""The summaries of a density that is cut short, or that has one formula on each side of a kink.

These use Pearson's identity with its boundary terms kept. If p' / p = -N / D on an interval, then
the integral of (g' D + g (D' - N)) p is the change in g D p across it. With g = 1, x, x^2, each
equation gives one more moment.
"""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy import Expr

from ...algebra.logs import exp_of, log_of, split_logs
from ...algebra.symbols import Known, sign
from ...families import densities
from ...families.kinks import kinks_of
from ...records.distribution import Distribution
from ...records.family import Domain, Family
from ...records.ranges import POSITIVE
from .pearson import Summary, cases, clipped_root, is_positive, rate_of_fall

_T = sp.Dummy("t", real=True)


class Moment(NamedTuple):
    """The integral of a power of x times a kernel, and the condition for it to be finite."""

    value: Expr
    exists: sp.Basic = sp.true


def of_truncated(dist: Distribution) -> Summary:
    """The moments hold the integral of the kernel.

    The bounds alone may make it proper, so nothing is assumed of a parameter but its own sign.
    """
    assert dist.untruncated
    x = dist.family.variable
    actual = {
        symbol: value if value.is_number else sp.Dummy(real=True, positive=value.is_nonnegative)
        for symbol, value in densities.binding(dist).items()
        if symbol != x
    }
    own = dist.family.support
    support = Domain(own.lower.xreplace(actual), own.upper.xreplace(actual))
    known = {x: densities.ranges_in(dist.untruncated.family)[x]}
    known |= {value: POSITIVE for value in actual.values() if value.is_positive}
    found = _between(densities.own_log_density(dist.family).xreplace(actual), x, support, known)
    values = {actual[symbol]: dist.params[symbol.name] for symbol in dist.family.params}
    return found.at(values)


def _between(log_kernel: Expr, x: Expr, support: Domain, known: Known) -> Summary:
    kernel, limits = exp_of(log_kernel).xreplace({x: _T}), (_T, support.lower, support.upper)
    mass, total, mode, found = sp.Integral(kernel, limits), sp.Dummy(positive=True), None, None
    if ratio := rate_of_fall(log_kernel, x):
        orientation = sign(sp.factor(ratio[1]), known)
        mode = orientation and clipped_root(orientation * ratio[0], x, support, known)
        found = _moments(log_kernel, x, support, known, total)
    if not found and (support.lower.is_infinite or support.upper.is_infinite):
        return Summary(mode=mode)
    if not found:
        mean, square = (sp.Integral(_T**k * kernel, limits) / mass for k in (1, 2))
        return Summary(mean, square - mean**2, mode)
    first, second = (sp.collect(sp.expand_mul(each.value / total), total) for each in found[1:])
    first, variance = (
        each.xreplace({total: mass}) for each in (first, _less_square(second, first, total))
    )
    beyond = sp.oo if support.upper == sp.oo else -sp.oo
    mean = cases((first, found[1].exists), otherwise=beyond)
    return Summary(mean, cases((variance, found[2].exists), otherwise=sp.oo), mode)


def _less_square(second: Expr, first: Expr, total: Expr) -> Expr:
    """A variance, with the part that does not depend on the ends in its simplest form."""
    (mean, shift), (square, rest) = (e.as_independent(total, as_Add=True) for e in (first, second))
    return sp.factor(square - mean**2) + sp.factor_terms(rest - 2 * mean * shift) - shift**2


def about_a_kink(family: Family) -> Summary:
    """Each side is measured outwards from the kink, if there is just one."""
    x, log_kernel, support = family.variable, densities.own_log_density(family), family.support
    kinks, u = kinks_of(log_kernel, family), sp.Dummy("u", positive=True)
    if len(kinks) != 1 or not family.normalised:
        return Summary()
    [kink], known = kinks, densities.ranges_in(family) | {u: POSITIVE}
    sides, falls = [], []
    for direction, end in (-1, support.lower), (1, support.upper):
        reach = sp.oo if end.is_infinite else direction * (end - kink)
        outward = log_kernel.xreplace({x: kink + direction * u})
        ratio = rate_of_fall(outward, u)
        if ratio is None or not (reach == sp.oo or sign(reach, known) == 1):
            return Summary()
        falls.append(0 if ratio[0] == 0 else sign(sp.factor(ratio[0] / ratio[1]), known))
        sides.append(_moments(outward, u, Domain(sp.S.Zero, reach), known))
    mode = kink if falls == [1, 1] else sp.nan if sorted(falls, key=str) == [0, 1] else None
    left, right = sides
    if not (left and right):
        return Summary(mode=mode)
    shift = sp.factor(right[1].value - left[1].value)
    variance = sp.factor(right[2].value + left[2].value - shift**2)
    below, above = left[1].exists, right[1].exists
    return Summary(
        cases((sp.factor(kink + shift), below & above), (sp.oo, below), (-sp.oo, above)),
        cases((variance, left[2].exists & right[2].exists), (sp.oo, below | above)),
        mode,
    )


def _moments(
    log_kernel: Expr, x: Expr, support: Domain, known: Known, total: Expr | None = None
) -> list[Moment] | None:
    """Those of orders 0, 1 and 2. `total` stands for the first, if that is not elementary."""
    ratio = rate_of_fall(log_kernel, x)
    assert ratio
    (N, D), ends = ratio, [(-1, support.lower), (1, support.upper)]
    if (orientation := sign(sp.factor(D), known)) is None:
        return None
    log_flow = log_kernel + log_of(sp.factor(orientation * D), known)
    flows = [
        (end, side * orientation * _exp_at(log_flow, x, end, known))
        for side, end in ends
        if not end.is_infinite and sp.cancel(D.subs(x, end)) != 0
    ]
    is_unbounded = any(end.is_infinite for _, end in ends)
    has_power_tail = is_unbounded and sp.degree(D, x) == sp.degree(N, x) + 1
    found = [] if total is None else [Moment(total)]
    for k in range(4):
        weights = sp.Poly(sp.diff(x**k, x) * D + x**k * (D.diff(x) - N), x)
        order = len(found)
        if order > 2 or weights.degree() > order:
            break
        exists = is_positive(sp.LC(N, x) - order - 1, known) if has_power_tail else sp.true
        if exists is sp.false:
            found.append(Moment(sp.oo, exists))
        elif weights.degree() == order:
            if not has_power_tail and sign(sp.factor(weights.LC()), known) is None:
                return None  # the formula would fail where that is 0
            earlier = sum(weights.nth(j) * each.value for j, each in enumerate(found))
            change = sum(end**k * flow for end, flow in flows)
            found.append(Moment((change - earlier) / sp.factor(weights.LC()), exists))
    return found if len(found) == 3 else None


def _exp_at(expr: Expr, x: Expr, point: Expr, known: Known) -> Expr:
    """exp(expr) at a point, with each base raised to one power."""
    at_point = split_logs(expr.xreplace({x: point}), known)
    logs = sp.collect(at_point, at_point.atoms(sp.log), sp.expand, exact=True)
    return exp_of(logs if at_point.has(sp.log) else at_point)
