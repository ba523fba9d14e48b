"""The module of a Gibbs sampler."""

from __future__ import annotations

from dataclasses import replace

from sympy import Expr

from ...families.truncation import distribution_of
from ...records.collapsed import Redrawn
from ...records.distribution import Distribution
from ...records.model import Comparison, Draw, Model
from ...records.moves import Sweep
from . import glossary, working_names
from .collapsed.function import with_functions
from .declarations import (
    Module,
    example_call,
    families_for,
    finished,
    indexed_domains,
    initialiser,
    input_fields,
    new_symbol,
    ordered_columns,
)
from .fingerprint import model_fingerprint
from .loops.function import PrintedLoops, loops_of
from .lower_predictive import (
    behind_comparisons,
    integrated,
    lower_predictive,
    optional_columns,
    quantities,
    simulated_draws,
)
from .lower_sweep import lower_sweep
from .module import Class, as_call, as_dict, as_tuple, rank, size_name, sizes_of
from .numpy_printer import NumPyPrinter
from .numpy_sweep import SweepPrinter
from .passes import drawn_last, stabilise, stabiliser_for
from .program import Procedure, Program, inputs_of
from .python import Scope
from .sampler_methods import OPTIONS, sampler_methods
from .sweep_statements import DrawCollapsed


def sampler_module(solution: Sweep, name: str) -> Module:
    families = families_for(solution, name, reserved=OPTIONS)
    cut = _truncated_priors(solution)
    families.links = {dist.family: dist for dist in cut.values()} | families.links
    scope, printer = families.scope, SweepPrinter(families.python, families)
    program = lower_sweep(solution, name, lambda wish: new_symbol(scope, wish))
    names = list(glossary.names_in(program, solution, scope))
    procedures = *program.procedures, *lower_predictive(program, solution)
    stabiliser = stabiliser_for(solution)
    program = stabilise(replace(program, procedures=procedures), stabiliser)
    cls = Class(name, scope.use("_runtime.sampling.sampler", "Sampler"), program.doc)
    program, cls.callees = with_functions(program, printer.python, stabiliser)
    cls.attributes["_fingerprint"] = repr(model_fingerprint(program.model))
    [sweep] = program.having("sweep")
    cls.functions = [
        initialiser(program.model, scope),
        *sampler_methods(program.model, scope),
        printer.sweep(sweep, drawn_last(sweep.body, _collapsed(solution))),
        *(printer.function_of_rows(each) for each in program.procedures if each.role != "sweep"),
    ]
    loops = loops_of(program, printer.python, _collapsed(solution), cut)
    cls.functions += [loops.function] if loops else []
    cls.closing["_manifest"] = _manifest(program, solution, printer, loops)
    cls.doc += glossary.section("Use", _usage(program, scope))
    code = "\n".join(line for function in cls.functions for line in function.body)
    names += glossary.other_sums(solution, code, "\n".join([cls.doc, *names]), scope)
    cls.doc += glossary.section("Names in the code", [*names, *printer.defined_names()])
    cls.doc += glossary.section("Names in the loops", working_names.definitions(scope.working))
    return finished(families, program.model, [cls])


def _collapsed(solution: Sweep) -> frozenset[Expr]:
    return frozenset(each.latents[0].symbol for each in solution.moves if isinstance(each, Redrawn))


def _truncated_priors(solution: Sweep) -> dict[str, Distribution]:
    """By the keys of their normalisers, which tail areas give far more quickly than quadrature."""
    model = solution.model
    priors = [distribution_of(d.symbol, call, model) for d in model.draws for call in d.calls]
    cut = {prior.family: prior for prior in priors if prior.untruncated}
    return {key: cut[family] for key, family in solution.families.items() if family in cut}


def _usage(program: Program, scope: Scope) -> list[str]:
    model = program.model
    return [
        f"sampler = {example_call(program.name, model.having('constant'), scope)}",
        f"draws = sampler.{example_call('sample', ordered_columns(model), scope)}",
        f"draws[{model.having('latent')[0].name!r}].mean(axis=(0, 1))",
    ]


def _manifest(
    program: Program, solution: Sweep, printer: NumPyPrinter, loops: PrintedLoops | None
) -> str:
    """The declaration of the model's names, and of which function does what."""
    model, scope, [sweep] = program.model, printer.scope, program.having("sweep")

    def statement(draw: Draw | Comparison, factor: Procedure) -> str:
        keyword = "log_density=" * (factor.role == "log_density")
        arguments = [
            repr(printer.name(draw.variable.symbol)),
            keyword + printer.function_name(factor),
        ]
        if isinstance(draw, Draw) and draw.part:
            firsts = {plate.letter: f"slice({plate.first}, None)" for plate in draw.plates}
            indices = model.indexing.reference(draw.symbol).indices
            arguments.append(f"rows={as_tuple(firsts.get(i, str(i)) for i in indices)}")
        return f"{scope.use('_runtime.sampling.manifest', 'JointFactor')}({', '.join(arguments)})"

    statements: tuple[Draw | Comparison, ...] = *model.draws, *model.comparisons
    factors = program.having("prior", "likelihood", "log_density")
    latents = (model.variables[latent.name] for latent in sweep.results)
    fields = {
        **input_fields(model, latents, program, printer),
        "missing": as_tuple(repr(scope.python[k]) for k, v in model.variables.items() if v.missing),
        "recorded": as_dict({scope.python[k]: repr(x.name) for k, x in program.recorded.items()}),
        "set_up": printer.function_name(sweep),
        **({"loops": loops.declaration} if loops else {}),
        "factors": as_tuple(map(statement, statements, factors)),
        **_for_the_draws(program, solution, printer),
    }
    manifest = scope.use("_runtime.sampling.manifest", "SamplerManifest")
    return as_call(manifest, fields, required=["constants", "columns"])


def _for_the_draws(program: Program, solution: Sweep, printer: NumPyPrinter) -> dict[str, str]:
    """The manifest's fields that keeping the draws, and working with them, rely on."""
    model, scope, [sweep] = program.model, printer.scope, program.having("sweep")
    read = inputs_of(sweep.body)
    drawn = {each.subject: each for each in program.having("prior", "likelihood", "new")}

    def call(kind: str, *arguments: str) -> str:
        return f"{scope.use('_runtime.sampling.manifest', kind)}({', '.join(arguments)})"

    def abbreviation(procedure: Procedure) -> str:
        short = quantities(model)[procedure.subject]
        details = [f"plates={sizes_of(short.plates, scope)}"] * bool(short.plates)
        details += [f"rank={rank(short.value)}"] * short.value.is_Matrix
        return call("Abbreviation", printer.function_name(procedure), *details)

    def likelihood(limits: Procedure) -> str:
        cls = scope.use("_runtime.sampling.partly_seen", "IntegratedLikelihood")
        functions = drawn[integrated(solution)[limits.subject][0].name], limits
        arguments = repr(scope.python[limits.subject]), *map(printer.function_name, functions)
        return f"{cls}({', '.join(arguments)})"

    return {
        "integrated": as_tuple(map(likelihood, program.having("limits"))),
        "redrawn": as_tuple(repr(draw.variable.name) for draw in behind_comparisons(model)),
        "drawn_last": as_tuple(
            repr(printer.name(z))
            for s in drawn_last(sweep.body, _collapsed(solution))
            for z in s.writes * s.is_random
        ),
        "one_by_one": as_tuple(
            repr(printer.name(s.latent)) for s in sweep.body if isinstance(s, DrawCollapsed)
        ),
        "swept_columns": as_tuple(
            repr(scope.python[v.name]) for v in model.columns if v.symbol in read
        ),
        "simulations": as_tuple(
            call("JointFactor", repr(scope.python[name]), printer.function_name(drawn[name]))
            for name in (draw.variable.name for draw in simulated_draws(model))
        ),
        "abbreviations": as_dict(
            {each.subject: abbreviation(each) for each in program.having("abbreviation")}
        ),
        "optional_columns": indexed_domains(optional_columns(model), scope),
        "axes": as_dict({k: as_tuple(map(repr, v)) for k, v in _axes(model, scope).items()}),
    }


def _axes(model: Model, scope: Scope) -> dict[str, dict[str, None]]:
    """For each size, the letters that count up to it, or else its own name."""
    axes: dict[str, dict[str, None]] = {}
    for plate in (plate for v in model.variables.values() for plate in v.plates):
        axes.setdefault(size_name(plate.size, scope), {})[plate.letter.name] = None
    for size in model.sizes:
        axes.setdefault(size_name(size, scope), {size.name: None})
    return axes
