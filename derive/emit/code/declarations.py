"""What every kind of generated class needs: a printer, a constructor and its inputs' domains."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from sympy import Expr, Symbol

from ...records.model import Model, Variable
from ...records.solution import MixtureOf, Solution
from ..typeset.order import Order
from .family_use import Families
from .module import Class, Function, as_dict, docstring, source, values
from .numpy_printer import NumPyPrinter
from .program import Program
from .python import Scope, as_tuple

_INITIALISER = "The prior, given the model's constants."


@dataclass(frozen=True)
class Module:
    """A module's text, before formatting, and the built-in families that it imports."""

    source: str
    families: frozenset[str]


def families_for(solution: Solution, class_name: str, reserved: Iterable[str] = ()) -> Families:
    """The family classes of a new module, with its scope and its printer."""
    return Families(Scope([class_name, *_names_in(solution)], reserved), Order(solution), solution)


def finished(families: Families, model: Model, classes: list[Class]) -> Module:
    title = model.title or classes[-1].name
    code = source(title, families.scope, [*families.classes.values(), *classes])
    return Module(code, frozenset(families.builtin))


def initialiser(model: Model, scope: Scope) -> Function:
    names = keywords(model.having("constant"), scope)
    this = scope.aside("self")
    params = this, *["*"] * bool(names), *(f"{name}: {array_like(scope)}" for name in names)
    start = f"{this}._start({as_dict({name: name for name in names})})"
    return Function("__init__", params, "None", (docstring(_INITIALISER), start), decorator="")


def array_like(scope: Scope) -> str:
    return scope.use("numpy.typing", "ArrayLike")


def column_parameters(required: Iterable[str], optional: Iterable[str], scope: Scope) -> list[str]:
    params = [f"{name}: {array_like(scope)}" for name in required]
    for name in optional:
        absent = scope.use("_runtime.core.calling", "ABSENT")
        params.append(f"{name}: {array_like(scope)} = {absent}")
    return params


def keywords(variables: Iterable[Variable], scope: Scope) -> list[str]:
    """The variables' names as arguments spell them."""
    return [scope.python[variable.name] for variable in variables]


def example_call(name: str, variables: Iterable[Variable], scope: Scope) -> str:
    return f"{name}({', '.join(f'{keyword}=...' for keyword in keywords(variables, scope))})"


def ordered_columns(model: Model) -> list[Variable]:
    """The observed names, and then the covariates."""
    return sorted(model.columns, key=lambda variable: variable.role != "observed")


def domains(variables: Iterable[Variable], scope: Scope) -> str:
    """By name, the declaration of what one value of each variable may be."""
    return as_dict({scope.python[v.name]: values(v.symbol, v.domain, scope) for v in variables})


def indexed_domains(variables: Iterable[Variable], scope: Scope) -> str:
    """The same, with each one's indices and the size that its codes are below."""
    declared = {v.name: values(v.symbol, v.domain, scope, v.plates, v.codes) for v in variables}
    return as_dict({scope.python[name]: code for name, code in declared.items()})


def input_fields(
    model: Model, latents: Iterable[Variable], program: Program, printer: NumPyPrinter
) -> dict[str, str]:
    """The fields of the runtime's `Inputs`, which every manifest of an indexed model has."""
    scope = printer.scope
    conditions = program.having("conditions_on_constants", "conditions_on_data")
    return {
        "constants": indexed_domains(model.having("constant"), scope),
        "columns": indexed_domains(ordered_columns(model), scope),
        "observed": as_tuple(map(repr, keywords(model.having("observed"), scope))),
        "latents": indexed_domains(latents, scope),
        "conditions": as_tuple(map(printer.function_name, conditions)),
        "spelling": spelling(scope),
    }


def new_symbol(scope: Scope, wish: str) -> Expr:
    """A symbol that only the code has, named as nearly as it can be."""
    name = scope.fresh(wish)
    scope.python[name] = name
    return Symbol(name, real=True)


def spelling(scope: Scope) -> str:
    """The model's own spelling of each name that an argument can't have."""
    return as_dict({new: repr(old) for old, new in scope.python.items() if old != new})


def _names_in(solution: Solution) -> set[str]:
    model = solution.model
    symbols = [*model.sizes, *(u.symbol for u in solution.updates), *solution.statistics]
    frames = [*model.frames, *(reduction.plates for reduction in solution.reductions)]
    plates = [plate for frame in frames for plate in frame]
    symbols += [s for plate in plates for s in (plate.letter, *plate.size.free_symbols)]
    families = [call.family for draw in model.draws for call in draw.calls]
    families += [distribution.family for distribution in solution.distributions]
    for family in (*families, *solution.families.values(), *model.families):
        symbols += [] if family.builtin else [family.variable, *family.params]
    names = {*model.variables, *model.abbreviations, *(symbol.name for symbol in symbols)}
    parts = [part for _, part in solution.components] if isinstance(solution, MixtureOf) else []
    return names.union(*(_names_in(part.before) for part in (solution, *parts) if part.before))
