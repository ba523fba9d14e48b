"""The method `statistics_from`, which has a keyword for each of a closed form's statistics."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy import Expr

from ...records.expressions import Definite
from ...records.family import NONNEGATIVE, Domain
from ...records.quantities import Reduction
from ...records.ranges import stated_ranges, value_range
from ...records.solution import Solution
from .declarations import column_parameters
from .kinds import first_name
from .module import Function, as_dict, docstring, size_name, values
from .python import Scope

_DOC = "Statistics from a published table. What needs one that is left out raises."


def statistics_from(solution: Solution, scope: Scope) -> Iterator[Function]:
    """The method, unless the model has no statistics."""
    table = {}
    for reduction in solution.reductions:
        for symbol in reduction.statistics:
            # `update` takes a single value as it is, and a tally is no shorter than its rows.
            if symbol not in solution.once and reduction.method != "tally":
                name = scope.python[symbol.name]
                table[name] = f"({name}, {_declared(symbol, reduction, solution, scope)})"
    if not table:
        return
    this, absent = scope.aside("self"), scope.use("_runtime.core.calling", "ABSENT")
    params = this, "*", *column_parameters((), table, scope)
    linear = _linear(solution, scope)
    for name in sorted(linear.keys() - table.keys()):
        table[name] = f"({absent}, {values(sp.Dummy(), NONNEGATIVE, scope)})"
    call = f"return {this}._call_statistics_from({as_dict(table)}, {linear!r})"
    returns = scope.use("_runtime.data.statistics", "Statistics")
    yield Function("statistics_from", params, returns, (docstring(_DOC), call), decorator="")


def _declared(symbol: Expr, reduction: Reduction, solution: Solution, scope: Scope) -> str:
    """The declaration of the values that a statistic may have."""
    if reduction.method == "factor":  # stacked rows, however many
        sizes = ["rows of " + reduction.index]
        sizes += [size_name(symbol.cols, scope)] * (symbol.cols != 1)
        domain = scope.use("_runtime.core.matrix_domains", "MatrixDomain")
        return f"{domain}({', '.join(map(repr, sizes))})"
    if isinstance(symbol, Definite):
        return values(symbol, Domain(structure="definite"), scope)
    is_mean = reduction.method == "moments" and symbol == list(reduction.statistics)[-2]
    if reduction.method in ("count", "counts", "moments") and not is_mean:
        return values(symbol, NONNEGATIVE, scope)
    if symbol.is_Matrix or reduction.slope != 1:
        return values(symbol, Domain(), scope)
    low, high = value_range(reduction.values[0], stated_ranges(solution.model))
    if reduction.method == "sum":  # only its sign is known
        low, high = 0 if low >= 0 else -sp.oo, 0 if high <= 0 else sp.oo
    return values(symbol, Domain(sp.sympify(low), sp.sympify(high), (True, True)), scope)


def _linear(solution: Solution, scope: Scope) -> dict[str, dict[str, float]]:
    """The sums that follow from others, as that of 1 - y does from n and that of y."""
    found = {}
    for index in dict.fromkeys(reduction.index for reduction in solution.reductions):
        sums = {
            (*r.values, sp.S.One)[0]: scope.python[symbol.name]
            for r in solution.reductions
            if r.index == index and r.method in ("count", "sum")
            for symbol in r.statistics
            if not symbol.is_Matrix
        }
        for summand, name in sums.items():
            parts = summand.as_coefficients_dict()
            if summand.is_Add and parts.keys() <= sums.keys():
                found[name] = dict(sorted((sums[part], float(c)) for part, c in parts.items()))
        for r in solution.reductions:  # a mean's unnamed total weight may be the number of rows
            unweighted = r.method == "moments" and r.weight == r.slope == 1 and r.index == index
            if unweighted and len(r.statistics) == 2 and 1 in sums:
                found[f"#{first_name(r, scope)}"] = {sums[sp.S.One]: 1.0}
    return found
