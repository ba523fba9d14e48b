"""The module of a model with a closed form."""

from __future__ import annotations

from ...families.point import points_of
from ...records.distribution import Distribution
from ...records.model import Variable
from ...records.solution import ClosedForm, MixtureOf, Solution
from . import glossary
from .declarations import Module, domains, families_for, finished, initialiser, keywords, spelling
from .fingerprint import model_fingerprint, statistics_fingerprint
from .kinds import declaration
from .least_sums import reuse_least_sums
from .lower_closed_form import lower_before, lower_closed_form, tables_of
from .module import Class, as_call, as_dict, as_tuple, rank
from .numpy_printer import NumPyPrinter
from .passes import stabilise, stabiliser_for
from .program import Program, Reduce
from .published import statistics_from
from .python import Scope
from .typed_methods import TypedMethods

_MODEL = "_runtime.closed_form.model", "ClosedFormModel"
_MIXTURE = "_runtime.closed_form.mixture_model", "MixtureModel"
_POINTS = "_runtime.closed_form.point_mixture_model", "PointMixtureModel"
_CURVE = "_runtime.closed_form.curves", "HasCurve"
_COVARIATES = "_runtime.closed_form.covariates", "HasCovariates"
_SEVERAL = "_runtime.closed_form.joint_mode", "HasSeveralLatents"
_VECTORS = "_runtime.closed_form.long_vectors", "HasVectors"
_NESTED = "_runtime.closed_form.nested", "HasNestedIntegrals"
_MANIFEST = "_runtime.closed_form.manifest"
_ONCE = "_runtime.closed_form.once"
_ONCE_MANIFEST = _ONCE, "OnceManifest"

# The manifest's field for each role that a class may have one procedure of, or one for each name.
_SINGLE = "conditions", "update", "requirements", "evidence_terms", "log_kernel", "weights"
_BY_NAME = {
    "marginal": "marginals",
    "conditional": "conditionals",
    "predictive": "predictives",
    "derived": "derived",
    "likelihood": "likelihoods",
    "given_latents": "given_latents",
}


def model_module(solution: Solution, name: str) -> Module:
    families = families_for(solution, name)
    scope, printer = families.scope, families.printer
    program = stabilise(lower_closed_form(solution, name), stabiliser_for(solution))
    program = reuse_least_sums(program)
    model, fields = program.model, _inputs(program, printer)
    parts: list[Class] = []
    befores: list[Class] = []

    def fill(cls: Class, own: Program, part: Solution, inputs: dict[str, str]) -> None:
        """Complete a class. If its formulas hold single observations, another serves until then."""
        given, manifest = inputs | _posterior(own, part, printer), (_MANIFEST, "Manifest")
        if part.once and not isinstance(part, MixtureOf):
            cls.base, manifest = f"{scope.use(_ONCE, 'ObservedOnce')}, {cls.base}", _ONCE_MANIFEST
            given["once"] = as_tuple(repr(printer.name(symbol)) for symbol in part.once)
        if part.before:
            prior = stabilise(lower_before(part.before, name), stabiliser_for(part.before))
            befores.append(Class(scope.fresh(prior.name), _plain_bases(program, scope), prior.doc))
            given["before"] = befores[-1].name
            fill(befores[-1], prior, part.before, {})
        cls.functions += map(printer.function, own.procedures)
        cls.closing["_manifest"] = as_call(scope.use(*manifest), given)

    if isinstance(solution, MixtureOf):
        for component, (_, part) in zip(program.components, solution.components, strict=True):
            parts.append(
                Class(scope.fresh(component.name), _plain_bases(program, scope), component.doc)
            )
            fill(parts[-1], component, part, {})
        fields["components"] = as_tuple(part.name for part in parts)
        fields["weight_names"] = as_tuple(repr(printer.name(w)) for w in solution.weights)
    mixture = _POINTS if any(map(points_of, model.draws)) else _MIXTURE
    latents = model.having("latent")
    several = len(latents) > 1 or (parts and any(v.symbol.is_Matrix for v in latents))
    mixins = (_SEVERAL, several), (_VECTORS, model.sizes), (_CURVE, model.having("covariate"))
    kinds = (_COVARIATES, _takes_columns(program)), (mixture, parts)
    bases = [mixin for mixin, needed in (*mixins, (_NESTED, _is_nested(solution))) if needed]
    bases += [kind for kind, needed in kinds if needed] or [_MODEL]
    cls = Class(name, ", ".join(scope.use(*base) for base in bases), program.doc)
    cls.attributes = {
        "_fingerprint": repr(model_fingerprint(model)),
        "_statistics_fingerprint": repr(statistics_fingerprint(solution)),
    }
    cls.functions.append(initialiser(model, scope))
    fill(cls, program, solution, fields)
    methods = TypedMethods(program, families)
    cls.functions += methods.functions()
    cls.functions += statistics_from(solution, scope)
    cls.doc += glossary.section("Use", methods.usage())
    cls.doc += glossary.section("Names in the code", glossary.names_in(program, solution, scope))
    return finished(families, model, [*methods.mappings, *befores, *parts, cls])


def _plain_bases(program: Program, scope: Scope) -> str:
    """The bases of a class that only serves another, as a mixture's component does."""
    return ", ".join(scope.use(*base) for base in [_VECTORS] * bool(program.model.sizes) + [_MODEL])


def _is_nested(solution: Solution) -> bool:
    """Whether real rows have two real latents, of which neither has a family given the other."""
    if not isinstance(solution, ClosedForm) or isinstance(solution, MixtureOf) or solution.once:
        return False
    model, links = solution.model, list(solution.chain.values())
    drawn = [draw.variable for draw in model.draws]
    if any(v.domain.whole or v.symbol.is_Matrix for v in drawn) or len(links) != 2:
        return False
    if any(draw.calls[0].event is not None for draw in model.draws_of("observed")):
        return False
    first = links[0]
    is_numerical = isinstance(first, Distribution) and first.given and not first.base.family.name
    return bool(is_numerical and len(drawn) == 3 and not model.having("covariate"))


def _takes_columns(program: Program) -> bool:
    """Whether a predictive or a derived quantity may be given columns."""
    model = program.model
    observed = {variable.symbol for variable in model.having("observed")}
    derived = (p for part in (program, *program.components) for p in part.having("derived"))
    reads_data = any(observed.intersection(procedure.inputs) for procedure in derived)
    return bool(model.having("covariate")) or len(observed) > 1 or reads_data


def _inputs(program: Program, printer: NumPyPrinter) -> dict[str, str]:
    """The manifest's fields that say what the class takes."""
    model, scope, tables = program.model, printer.scope, tables_of(program.model)
    columns = [variable for table in tables.values() for variable in table]
    return {
        "constants": domains(model.having("constant"), scope),
        "data": as_tuple(_indexed_data(program, *table, printer) for table in tables.items()),
        "covariates": domains((v for v in model.having("covariate") if v not in columns), scope),
        "observed": as_tuple(map(repr, keywords(model.having("observed"), scope))),
        "spelling": spelling(scope),
    }


def _indexed_data(
    program: Program, index: str, columns: list[Variable], printer: NumPyPrinter
) -> str:
    """The declaration of one index's columns, and of the statistics that they come down to."""
    scope = printer.scope
    fields = {"columns": domains(columns, scope)}
    for procedure in program.having("conditions", "summands", "evidence_summands"):
        if procedure.subject == index:
            fields[procedure.role] = printer.function_name(procedure)
            kinds = [
                declaration(s.reduction, scope) for s in procedure.body if isinstance(s, Reduce)
            ]
            key = "statistics" if procedure.role == "summands" else "evidence_statistics"
            fields |= {key: as_tuple(kinds)} if kinds else {}
    return as_call(scope.use(_MANIFEST, "IndexedData"), fields)


def _posterior(program: Program, solution: Solution, printer: NumPyPrinter) -> dict[str, str]:
    """The manifest's fields that say what the latents are, and which function gives what."""
    model, scope = program.model, printer.scope
    latents = [model.variables[name] for name in solution.conditionals] or model.having("latent")
    updates = [symbol for procedure in program.having("update") for symbol in procedure.results]
    fields = {
        "latents": domains(latents, scope),
        "ranks": as_dict({printer.name(s): str(rank(s)) for s in updates if rank(s)}),
    }
    fields |= {"improper": "True"} if solution.improper else {}
    fields |= {p.role: printer.function_name(p) for p in program.having(*_SINGLE) if not p.subject}
    for role, field in _BY_NAME.items():
        functions = {
            scope.python[p.subject]: printer.function_name(p) for p in program.having(role)
        }
        fields[field] = as_dict(functions)
    return fields
