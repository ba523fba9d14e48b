"""The expressions for single numbers that loops spell otherwise than whole-array code does."""

from __future__ import annotations

from functools import reduce

import sympy as sp

from ....records.expressions import Definite, Dot, Indicator, LogDet, Part, Square, Total
from ....records.references import is_letter
from ..heads import CancellingSum, Primitive, primitive
from ..python import as_tuple
from .matrices import components_of, entries, root_of, whitened, write_total
from .writer import Writer, spell


@spell.register
def _symbol(symbol: sp.Symbol, writer: Writer) -> str:
    if is_letter(symbol):
        raise NotImplementedError(f"no loop runs over {symbol}")
    base = writer.reference(symbol).base
    if isinstance(base, Definite):
        raise NotImplementedError(f"{base} is held by its root, and has no components")
    return writer.element(symbol)


@spell.register
def _array(array: sp.MatrixExpr, writer: Writer) -> str:
    raise NotImplementedError(f"{array} is not a number")


@spell.register
def _indicator(indicator: Indicator, writer: Writer) -> str:
    return f"{writer.builtin('int')}({writer.scalar(indicator.args[0])})"


@spell.register
def _cancelling_sum(total: CancellingSum, writer: Writer) -> str:
    terms = as_tuple(map(writer.real, total.args or [sp.S.Zero]))
    return writer.call("scalars", "sum_of_terms", terms)


@spell.register
def _primitive(call: Primitive, writer: Writer) -> str | None:
    if call.args[0].name != "log_sum_exp" or len(call.args) < 4:
        return None
    return writer.scalar(reduce(lambda u, v: primitive("log_sum_exp", u, v), call.args[1:]))


@spell.register
def _part(part: Part, writer: Writer) -> str:
    raise NotImplementedError(f"no loop runs over the components of {part.args[0]}")


@spell.register
def _sum_of_parts(total: Total, writer: Writer) -> str:
    return write_total("total", [total.args[1]], components_of(total.args[0], writer), writer)


@spell.register
def _dot(dot: Dot, writer: Writer) -> str:
    u, v = (entries(vector, writer) for vector in dot.args)
    return write_total("dot", [u.rows], lambda k: f"{u.at(k, '0')} * {v.at(k, '0')}", writer)


@spell.register
def _square(square: Square, writer: Writer) -> str:
    residual, left, right = square.args
    rows, first = whitened(entries(residual, writer), left, writer)
    rows, second = whitened(rows.T, right, writer)
    total = write_total(
        "square", [rows.rows, rows.cols], lambda *at: f"({rows.at(*at)}) ** 2", writer
    )
    return total if first * second == 1 else f"(({writer.scalar(first * second)}) * {total})"


@spell.register
def _log_det(log_det: LogDet, writer: Writer) -> str:
    [matrix] = log_det.args
    root = root_of(matrix, writer)
    text = "-" * root.inverted + writer.call("factors", "log_det", root.array)
    rest = matrix.rows * sp.log(root.multiplier)
    return f"({text})" if rest == 0 else f"({text} + {writer.scalar(rest)})"
