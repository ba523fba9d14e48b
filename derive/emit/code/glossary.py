"""What the names in generated code mean, where the derivation above them does not say."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator

from sympy import Expr

from ...algebra.symbols import all_symbols
from ...records.moves import LabelChain, Sweep
from ...records.quantities import Reduction
from ...records.solution import ClosedForm, Solution
from ...records.traversal import expressions_in
from ..text import page
from ..typeset.document import sections
from ..typeset.order import Order
from ..typeset.rows import is_size
from .program import Assign, Program, Reduce
from .python import Scope

_WIDTH = 92

# The runtime's functions, but for those that NumPy and the notation know by the same names.
_FUNCTIONS = {
    "across": "(c) is the number c, beside each component of a vector",
    "along": "(v, i, ...) is the vector v[i, ..., :]",
    "at": "(v, i, ..., part=(j, ...)) = v[i, ...], or its component j, ... if part is given",
    "by_value": "(r) is each element's probabilities r as a vector",
    "chance_of_one": "(r) is each element's probability of the value 1",
    "complete_square": "((A, B, L), ...) gives sum(A'L A), and the Z that minimises "
    "sum((A Z - B)'L (A Z - B))",
    "converges": "(u) is whether the integral whose log is u is finite",
    "diagonal": "(v) is the matrix with v on its diagonal",
    "diagonal_of": "(S) is the vector on the diagonal of S",
    "gram": "(A, L) = A'L A, with L = I if it is left out",
    "indicator": "(c) is 1 where the comparison c holds, and 0 elsewhere",
    "inverse": "(S) = S^-1, held as the same triangular factor",
    "is_definite": "(S) is whether S is finite and positive definite",
    "least_sum": "(Z) is the sum of the squares that Z minimises, at Z",
    "log1mexp": "(u) = log(1 - exp(u))",
    "log1p_square": "(z, c) = log(1 + z^2 / c)",
    "log_besseli": "(v, x) = log(besseli(v, x))",
    "log_besselk": "(v, x) = log(besselk(v, x))",
    "log_det": "(S) = log(det(S))",
    "log_det_ratio": "(S, D) = log(det(S + D) / det(S))",
    "log_erfc": "(x) = log(1 - erf(x))",
    "log_factorial": "(k) = log(k!)",
    "log_gamma": "(x) = log(gamma(x))",
    "log_half_step": "(a) = log(gamma(a + 1 / 2) / (gamma(a) sqrt(a)))",
    "log_multigamma": "(a, d) = log(multigamma(a, d))",
    "log_multirising": "(a, k, d) = log(multigamma(a + k, d) / multigamma(a, d))",
    "log_rising": "(a, k) = log(gamma(a + k) / gamma(a))",
    "log_share": "(p, q) = log(p), from whichever of p and q = 1 - p is the smaller",
    "log_sum_exp": "(u, v, ...) = log(exp(u) + exp(v) + ...)",
    "move_block": "(draw, f, latents) moves the latents by Metropolis steps on the log kernel f",
    "multidigamma": "(a, d) is the sum of digamma(a - j / 2) over j = 0, ..., d - 1",
    "normalised": "(u) gives probabilities in proportion to exp(u), and their entropy",
    "one_hot": "(k, d) is the vector of length d with 1 at k and 0 elsewhere",
    "require_proper": "(name, conditions) raises an error unless each condition holds",
    "softplus": "(u) = log(1 + exp(u))",
    "square": "(R, L, C) = trace(R'L R C), with I for each of L and C that is left out",
    "square_about": "(x, m, L) = (x - m)'L (x - m)",
    "square_between": "(y, m, L) = (y - m)'L (y - m), with L = I if it is left out",
    "sum_of_terms": "(f, args) adds up f(*args), in double-double if the terms cancel",
    "total": "(u) is the sum of u over components, where v.parts stands for each of v's",
    "trace": "(M, N) = trace(M N)",
    "vector": "(u) is the vector of u's values, where v.parts stands for each component of v",
    "whitener": "(L) is a matrix W with W'W = L",
    "xlog1py": "(c, u) = c log(1 + u), and 0 where c is 0",
    "xlog_share": "(c, p, q) = c * log(p), given q = 1 - p, and 0 where c is 0",
    "xlogy": "(c, u) = c log(u), and 0 where c is 0",
    "zero_matrix": "(r, c) is the matrix of zeros with r rows and c columns",
}


def section(heading: str, entries: Iterable[str]) -> str:
    """A further section of a class's docstring, or nothing if it has no entries."""
    lines = [
        textwrap.fill(entry, _WIDTH, initial_indent="  ", subsequent_indent="      ")
        for entry in dict.fromkeys(entries)
    ]
    return "\n".join([f"\n\n{heading}", *lines]) if lines else ""


def functions_in(code: str, scope: Scope) -> Iterator[str]:
    """The definition of each of the runtime's functions that some code calls."""
    called = set(re.findall(r"(?<![\w.])(\w+)\(", code))
    spelt = {name: alias for names in scope.imports.values() for name, alias in names.items()}
    yield from (
        spelt[name] + text for name, text in _FUNCTIONS.items() if spelt.get(name) in called
    )
    for name, alias in spelt.items():
        is_plain = name.islower() and name not in _FUNCTIONS
        if alias != name and is_plain and re.search(rf"\b{alias}\b", code):
            yield f"{alias} is the usual {name}, whose name is taken"


def names_in(program: Program, solution: Solution, scope: Scope) -> Iterator[str]:
    """The definition of each name that the derivation spells otherwise, or does without."""
    order, updates = Order(solution), {update.symbol for update in solution.updates}
    statements = [s for each in program.procedures for s in (*each.set_up, *each.body)]
    reductions = (s.reduction for s in statements if isinstance(s, Reduce))
    yield from statistics_in(reductions, solution, scope)
    for statement in statements:
        if isinstance(statement, Assign) and statement.symbol not in updates:
            yield f"{statement.symbol.name} = {page.formula(statement.value, order)}"
    yield from (f"{new} is {old}" for old, new in scope.python.items() if old != new)


def statistics_in(
    reductions: Iterable[Reduction], solution: Solution, scope: Scope
) -> Iterator[str]:
    """The definition of each statistic that the derivation leaves unnamed, or holds otherwise."""
    order, shown = Order(solution), sections(solution, steps=False)
    written_out, mentioned = shown[0].written_out, all_symbols(expressions_in(shown))
    is_improper = isinstance(solution, ClosedForm) and solution.improper  # no evidence is shown
    for reduction in reductions:
        for symbol, value in reduction.statistics.items():
            name = scope.python[symbol.name]
            if is_size(symbol, value):
                yield f"{name} is the number of rows {reduction.index}, or their total weight"
            elif symbol in written_out or (is_improper and symbol not in mentioned):
                yield f"{name} = {page.formula(value, order)}"
            if reduction.method == "tally":
                yield f"{name} is held as its distinct values, and the total weight of each"
        if reduction.method == "factor":
            yield _as_factor(reduction, scope)


def other_sums(solution: Sweep, code: str, defined: str, scope: Scope) -> Iterator[str]:
    """The definition of each sum that a sampler's code names, unless the text `defined` has one.

    The derivation writes a log kernel as a product, and shows equal counts under one name.
    """
    sums = [each for move in solution.moves for each in move.reductions]
    sums += [each for block in solution.blocks for each in block.reductions]
    sums += [each for move in solution.moves if isinstance(move, LabelChain) for each in move.sums]
    order, names = Order(solution), set(re.findall(r"\w+", code))
    names -= set(re.findall(r"^ *(\w+)(?:\[.*?\])? (?:=|is) ", defined, re.M))
    for symbol, value in (item for each in sums for item in each.statistics.items()):
        if (name := scope.python.get(symbol.name)) in names:
            yield f"{name} = {page.formula(value, order)}"


def _as_factor(reduction: Reduction, scope: Scope) -> str:
    def spelt(symbol: Expr) -> str:
        return scope.python[symbol.name]

    names = list(map(spelt, reduction.statistics))
    stack = names[0] if len(names) == 1 else f"[{' '.join(names)}]"
    return (
        f"{stack} is not the stacked rows, but the triangular factor R of their QR factorisation. "
        "It has the same products of columns, and the formulas use nothing else of it"
    )
