"""One scalar operation at a time, in sympy, within limits.

sympy computes with exact numbers as soon as it can, so each operation is vetted before it runs.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

import sympy as sp
from sympy import Expr

from ..records.expressions import Indicator
from .tree import Node, suggestion

MAX_DIGITS = 300
MAX_POWER = 100
CONSTANTS = {"pi": sp.pi, "π": sp.pi, "inf": sp.oo}

_SPECIAL = {
    "gamma": (sp.gamma, 1),
    "beta": (sp.beta, 2),
    "loggamma": (sp.loggamma, 1),
    "factorial": (sp.factorial, 1),
    "binomial": (sp.binomial, 2),
    "zeta": (sp.zeta, 1),
    "besseli": (sp.besseli, 2),
    "besselk": (sp.besselk, 2),
}
# Each function with its number of arguments.
FUNCTIONS: dict[str, tuple[Callable[..., Expr], int]] = _SPECIAL | {
    "exp": (sp.exp, 1),
    "log": (sp.log, 1),
    "sqrt": (sp.sqrt, 1),
    "abs": (sp.Abs, 1),
    "sin": (sp.sin, 1),
    "cos": (sp.cos, 1),
    "erf": (sp.erf, 1),
    "logistic": (lambda u: 1 / (1 + sp.exp(-u)), 1),
    "logit": (lambda u: sp.log(u) - sp.log(1 - u), 1),
    "Phi": (lambda u: (1 + sp.erf(u / sp.sqrt(2))) / 2, 1),
    "min": (sp.Min, 2),
    "max": (sp.Max, 2),
}
OTHER_NAMES = {"ln": "log", "expit": "logistic", "sigmoid": "logistic", "inv_logit": "logistic"}
# The functions that may stand on the left of a statement.
INVERSES = {"log": "exp", "logit": "logistic"}
_OPERATORS: dict[str, Callable[..., Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": sp.Pow,
}
# sympy leaves these unevaluated at their poles. The arguments from this position on are positive.
_POSITIVE_FROM = {sp.beta: 0, sp.besselk: 1}
_LARGEST = 10**MAX_DIGITS
_TOO_LONG = f"this number passes the limit of {MAX_DIGITS} digits; give it a name instead"
_NOT_REAL = "this has no finite real value; check its signs and what it divides by"


def operate(node: Node, args: Sequence[Expr]) -> Expr:
    """The value of a node that is no name, given the scalar values of its arguments."""
    if node.kind == "number":
        return _number(node)
    if node.kind == "constant":
        return CONSTANTS[node.text]
    if node.kind == "negative":
        return -args[0]
    if node.kind in ("list", "transpose"):
        raise node.error("only scalars belong here; leave out the brackets or the transpose")
    if node.kind == "comparison":
        return _apply(node, lambda left, right: Indicator(sp.Rel(left, right, node.text)), args)
    function = _function(node) if node.kind == "call" else _OPERATORS.get(node.kind)
    if function is None:
        raise node.error("@ multiplies vectors and matrices, but these are scalars; write *")
    return _apply(node, function, args)


def substitute(node: Node, expr: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """`expr.xreplace(values)`, within the same limits."""
    if expr in values or not expr.args:
        return values.get(expr, expr)
    if expr.has(sp.MatrixSymbol):
        return expr.xreplace(values)
    return _apply(node, expr.func, [substitute(node, arg, values) for arg in expr.args])


def _apply(node: Node, function: Callable[..., Expr], args: Sequence[Expr]) -> Expr:
    if any(arg.has(sp.oo, -sp.oo) for arg in args):
        raise node.error("inf can only be a bound, as in x < inf; it takes no arithmetic")
    _vet_arguments(node, function, args)
    try:
        value = function(*args)
        _vet_value(node, value)
    except (ArithmeticError, TypeError, ValueError):  # how sympy reports poles and the like
        raise node.error(_NOT_REAL) from None
    return value


def _number(node: Node) -> Expr:
    digits, _, exponent = node.text.lower().partition("e")
    if len(node.text) > MAX_DIGITS or len(digits) + abs(int(exponent or 0)) > MAX_DIGITS + 1:
        raise node.error(_TOO_LONG)
    return sp.Rational(*Fraction(node.text).as_integer_ratio())


def _function(node: Node) -> Callable[..., Expr]:
    if node.text not in FUNCTIONS:
        cure = suggestion(node.text, FUNCTIONS) or f" The functions are {', '.join(FUNCTIONS)}."
        raise node.error(f"{node.text} is not a function here.{cure} To multiply, write *")
    function, count = FUNCTIONS[node.text]
    if len(node.args) != count or any(arg.keyword for arg in node.args):
        raise node.error(f"write {node.text}({', '.join('uv'[:count])}), with no keywords")
    return function


def _vet_arguments(node: Node, function: Callable[..., Expr], args: Sequence[Expr]) -> None:
    special = any(function is each for each, _ in _SPECIAL.values())
    if function is sp.Pow:
        _vet_power(node, *args)
    elif function in (sp.exp, FUNCTIONS["logistic"][0]):
        for term in sp.Add.make_args(args[0]):
            for log in term.atoms(sp.log):
                _vet_power(node, log.args[0], term.as_coeff_Mul()[0])
    elif special and any(a.is_number and abs(a) > MAX_POWER for a in args):
        raise node.error(
            f"a number in this function passes the limit of {MAX_POWER}; give it a name instead"
        )
    elif any(arg.is_nonpositive for arg in args[_POSITIVE_FROM.get(function, len(args)) :]):
        raise node.error(_NOT_REAL)


def _vet_power(node: Node, base: Expr, exponent: Expr) -> None:
    """A root of a number is costly too: sympy factors it, and raises the factors."""
    numeric = base.as_coeff_Mul()[0] not in (1, -1) or base.is_number
    if any(
        abs(r) > MAX_POWER or (numeric and r.q > MAX_POWER) for r in exponent.atoms(sp.Rational)
    ):
        raise node.error(
            f"this power passes the limit of {MAX_POWER}, on exponents and on roots of numbers; "
            "give the number a name instead"
        )


def _vet_value(node: Node, value: Expr) -> None:
    if any(max(abs(r.p), r.q) > _LARGEST for r in value.atoms(sp.Rational)):
        raise node.error(_TOO_LONG)
    if value.has(sp.I, sp.zoo, sp.nan, sp.oo, -sp.oo):
        raise node.error(_NOT_REAL)
    for power in value.atoms(sp.Pow):
        _vet_power(node, *power.args)
    if value.is_number and not value.is_Rational:
        estimate = value.evalf(5)
        if not (estimate.is_Number and value.is_comparable):
            raise node.error(_NOT_REAL)
        if estimate and not 1 / _LARGEST < abs(estimate) < _LARGEST:
            raise node.error(_TOO_LONG)
