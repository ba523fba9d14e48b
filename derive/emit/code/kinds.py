"""How a generated class declares the kind of each of its statistics."""

from __future__ import annotations

from functools import partial

from sympy import Expr

from ...records.expressions import Definite
from ...records.solution import Reduction
from .module import as_dict, as_tuple
from .python import Scope


def first_name(reduction: Reduction, scope: Scope) -> str:
    """The name by which the runtime knows a reduction: for moments, that of the mean."""
    symbol = list(reduction.statistics)[-2 if reduction.method == "moments" else 0]
    return scope.python[symbol.name]


def declaration(reduction: Reduction, scope: Scope, count: str = "") -> str:
    """The call that builds a reduction's `Kind` in the runtime.

    `count` names the number of its rows, for unweighted moments to share as their total.
    """

    def build(module: str, kind: str, *args: str) -> str:
        return f"{scope.use(f'_runtime.data.{module}', kind)}({', '.join(args)})"

    scalar, matrix = partial(build, "kinds"), partial(build, "matrix_kinds")

    def dimension(size: Expr) -> str:
        return str(size) if size.is_Integer else repr(scope.python[size.name])

    symbols = list(reduction.statistics)
    names, last = [repr(scope.python[symbol.name]) for symbol in symbols], symbols[-1]
    match reduction.method:
        case "count":
            return scalar("Count", *names)
        case "single":
            return f"{scope.use('_runtime.closed_form.once', 'Single')}({names[0]})"
        case "max" | "min":
            return build("extremes", "Extreme", *names, f"largest={reduction.method == 'max'}")
        case "sum" if not last.is_Matrix:
            return scalar("Sum", *names)
        case "sum" if isinstance(last, Definite):
            return matrix("DefiniteSum", *names, f"size={dimension(last.rows)}")
        case "sum":
            return matrix("MatrixSum", *names, f"shape={as_tuple(map(dimension, last.shape))}")
        case "counts" | "scatter":
            return matrix(reduction.method.title(), *names, f"size={dimension(last.rows)}")
        case "moments":
            totals = names[:-2] or [repr(count)] * bool(count)
            args = [*names[-2:], *(f"total={total}" for total in totals)]
            if last.is_Matrix:
                return matrix("VectorMoments", *args, f"size={dimension(last.rows)}")
            return build("moments", "Moments", *args)
        case "tally":
            return build("tallies", "Tally", *names)
        case "factor":
            widths = {scope.python[block.name]: dimension(block.cols) for block in symbols}
            return matrix("Factor", as_dict(widths))
