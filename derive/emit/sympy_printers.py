"""What sympy's printers for NumPy and R lack, of the functions that exported formulas hold.

These are sympy's own functions, so that formulas compare equal to users' and cancel against them,
and so that a derivative prints too. Only classes of our own can carry their printing, as those in
`printable` do. Nothing that sympy can print already is changed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy.printing.numpy import NumPyPrinter
from sympy.printing.rcode import RCodePrinter

_R_CALLS = {
    "NaN": "NaN",
    "loggamma": "lgamma({0})",
    "polygamma": "psigamma({1}, {0})",
    "besseli": "besselI({1}, {0})",
    "besselk": "besselK({1}, {0})",
    "KroneckerDelta": "as.numeric({0} == {1})",
    "erf": "(2*pnorm(sqrt(2)*({0})) - 1)",
}
_NUMPY_CALLS = {
    "Trace": "numpy.trace",
    "Determinant": "numpy.linalg.det",
    "HadamardPower": "numpy.power",
}


def extend_printers() -> None:
    """Add each method that a printer does not have."""
    methods = {(RCodePrinter, name): _r_call(text) for name, text in _R_CALLS.items()}
    methods |= {(NumPyPrinter, name): _numpy_call(path) for name, path in _NUMPY_CALLS.items()}
    NumPyPrinter._print_Identity = _numpy_identity  # its own refuses a symbolic size
    for (printer, name), method in methods.items():
        present = getattr(printer, f"_print_{name}", None)
        if present is None or present.__name__ == "_print_not_supported":
            setattr(printer, f"_print_{name}", method)


def _r_call(template: str) -> Callable[..., str]:
    return lambda printer, call: template.format(*map(printer._print, call.args))


def _numpy_call(path: str) -> Callable[..., str]:
    def method(printer: Any, call: sp.Basic) -> str:
        return f"{printer._module_format(path)}({', '.join(map(printer._print, call.args))})"

    return method


def _numpy_identity(printer: Any, identity: sp.Identity) -> str:
    return f"{printer._module_format('numpy.eye')}({printer._print(identity.rows)})"
