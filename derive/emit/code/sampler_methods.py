"""The typed methods of a sampler or a fit, which only pass their keywords to the runtime."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial

from ...records.model import Model, Variable
from .declarations import column_parameters, keywords, ordered_columns
from .lower_predictive import optional_columns, predictors
from .module import Function, as_dict, docstring
from .python import Scope

_SAMPLE = """\
Draws by name, of shape (chains, draws, ...), after `warmup` dropped sweeps.

Axis 0 of each column is the observations. Every `thin`-th sweep is kept. `keep` names the latents
and abbreviations to return: by default all the latents, and their abbreviations with no index.
`progress(done, total)` is told of the sweeps from time to time. Warns if the chains have not mixed.

The chains start where short pilot runs find the posterior's mass. `init` gives some latents
other starts: one value for all the chains, or one for each along a first axis.

`backend` is "numpy" or "numba". By default a long run takes numba, if that is installed."""

_PREDICT = """\
New data at each of the draws, by name, of shape (chains, draws, rows, ...).

A latent that has a value for each row is taken from the draws. Leave it out of them to predict
new rows, for which it is drawn from its prior."""

_LOG_LIKELIHOOD = "The log density of each row at each draw, of shape (chains, draws, rows)."
_INFERENCE_DATA = "The draws, the data and the log likelihood, with named axes, for ArviZ."

# The options of `sample`, each with its type in the runtime's `options` module and its default.
OPTIONS = {
    "draws": ("int", 1000),
    "chains": ("int", 4),
    "warmup": ("int", 1000),
    "thin": ("int", 1),
    "keep": ("Keep", None),
    "random_state": ("Seed", None),
    "init": ("Init", None),
    "progress": ("Progress", None),
    "backend": ("Backend", None),
}


def sampler_methods(model: Model, scope: Scope) -> list[Function]:
    columns, more = ordered_columns(model), optional_columns(model)
    needed = predictors(model)
    spare = [v for v in (*columns, *more) if v.role == "covariate" and v not in needed]
    state = scope.use("_runtime.sampling.target", "State")
    several = len(model.having("observed")) != 1
    terms = state if several else _type("Array", scope)
    doc = _LOG_LIKELIHOOD + "\n\nThere is an array for each observed name." * several
    kept, seed = _type("KeptDraws", scope), {"random_state": OPTIONS["random_state"]}
    tree, of_draws = _type("Tree", scope), partial(forwarding_method, takes_draws=True)
    return [
        forwarding_method("sample", _SAMPLE, columns, more, OPTIONS, kept, scope),
        of_draws("predict", _PREDICT, needed, spare, seed, state, scope),
        of_draws("log_likelihood", doc, columns, more, {}, terms, scope),
        of_draws("inference_data", _INFERENCE_DATA, columns, more, {}, tree, scope),
    ]


def forwarding_method(
    name: str,
    doc: str,
    required: Iterable[Variable],
    optional: Iterable[Variable],
    options: Mapping[str, tuple[str, object]],
    returns: str,
    scope: Scope,
    takes_draws: bool = False,
) -> Function:
    """A method with a keyword for each column. It passes all on to the runtime's `_name`."""
    this, draws = scope.aside("self"), ["draws"] * takes_draws
    needed, spare = keywords(required, scope), keywords(optional, scope)
    named = column_parameters(needed, spare, scope)
    named += [f"{key}: {_type(kind, scope)} = {value}" for key, (kind, value) in options.items()]
    first = [f"{each}: {_type('Samples', scope)}" for each in draws]
    params = (this, "/", *first, *["*"] * bool(named), *named)
    data = as_dict({column: column for column in (*needed, *spare)})
    arguments = ", ".join([*draws, data, *(f"{key}={key}" for key in options)])
    body = docstring(doc), f"return {this}._{name}({arguments})"
    return Function(name, params, returns, body, decorator="")


def _type(name: str, scope: Scope) -> str:
    """A capitalised type is the runtime's."""
    return scope.use("_runtime.sampling.options", name) if name[0].isupper() else name
