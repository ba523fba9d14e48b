"""The way from a model's text to its derivation.

    text  --notation-->  Model  --rules-->  Solution  --emit-->  NumPy, LaTeX, terminal text

`notation` reads the text as data, and gives each name a role, a shape and a domain. `rules` works
on the families' densities alone, with the help of `algebra`. `emit` prints the one Solution in
every form, so the forms cannot disagree. `verify` checks generated code against the Model.
"""

from __future__ import annotations

import difflib
import functools
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import catalogue
from .algebra.terms import MOST_TERMS, TooLong
from .catalogue.methods import Method, stated_in
from .derivation import Derivation
from .emit.code.recipe import public_call
from .errors import ModelError
from .families.from_sympy import Family
from .notation import read_model
from .records.explanation import Step
from .records.model import Jeffreys, Model
from .records.solution import Solution
from .rules.limits import check_exponents, error_at
from .rules.obstacle import Obstacle

Source = str | os.PathLike[str]


def derive(
    model: Source,
    *,
    name: str | None = None,
    families: Iterable[Family] = (),
    numerical: bool = False,
) -> Derivation:
    """Derive the posterior, the predictive and the evidence.

    Args:
        model: its text, a path, or a name in the catalogue. A string that names an existing file
            is a path.
        name: of the generated class; by default the file's, or else made from the families.
        families: further ones, from sympy expressions.
        numerical: keep a scalar's prior although another would be conjugate, and normalise its
            posterior by quadrature.

    Raises:
        ModelError: the text is not a valid model.
        NotConjugate: no closed form was found.
    """
    return solved(Method(numerical=numerical), model, name, families)


def gibbs(
    model: Source,
    *,
    collapse: Iterable[str] | None = None,
    name: str | None = None,
    families: Iterable[Family] = (),
) -> Derivation:
    """Derive each latent's full conditional, and a Gibbs sampler.

    `collapse` names the latents to integrate out of the others' conditionals: by default those
    that the model's `# derive:` line names, if any. `name` and `families` are `derive`'s.
    """
    names = collapse.replace(",", " ").split() if isinstance(collapse, str) else collapse or ()
    return solved(Method("gibbs", tuple(names)), model, name, families, collapse is not None)


def variational(
    model: Source,
    *,
    joint: Iterable[Iterable[str]] | None = None,
    name: str | None = None,
    families: Iterable[Family] = (),
) -> Derivation:
    """Derive mean-field variational updates and their bound. `name` and `families` are `derive`'s.

    Args:
        joint: groups of latents that share a factor, as in [("mu", "tau")]. Each other latent has
            its own. By default, those that the model's `# derive:` line names.

    Raises:
        NotConjugate: a factor is in no known family.
    """
    groups = list(joint or ())
    if any(isinstance(group, str) for group in groups):
        raise TypeError('joint is a list of groups of names, as in joint=[("mu", "tau")]')
    method = Method("variational", joint=tuple(map(tuple, groups)))
    return solved(method, model, name, families, exactly=joint is not None)


def solved(
    method: Method | None,
    source: Source,
    name: str | None = None,
    families: Iterable[Family] = (),
    exactly: bool = False,
) -> Derivation:
    """A model's derivation by a method, or with None by the one that it states.

    A method without options takes those that the text states for it, unless it is meant `exactly`.
    """
    text, file = _read(source)
    stated = stated_in(text) or Method(catalogue.entry_for(file) if file else "derive")
    if method is None or (method == Method(stated.entry) and not exactly):
        method = stated
    families = tuple(families)

    def read(unknown: Collection[str], line: str) -> Model:
        return _with_reference_priors(read_model(f"{text}\n{line}", families, unknown))[0]

    model = read_model(text, families)
    check_exponents(model)
    try:
        model, first_steps = _with_reference_priors(model)
        solution = _rules(method.entry)(model, **method.options)
        solution = replace(solution, steps=(*first_steps, *solution.steps))
        derivation = Derivation(solution, name, file.stem if file else None)
    except TooLong:
        limit = f"multiplied out, this has over {MOST_TERMS} terms, which is past the limit"
        raise error_at(model, model.draws[-1], f"{limit}; lower its powers") from None
    except Obstacle as obstacle:
        from .refusal import refusal, refusal_of_factor  # it tries the other kinds' rules

        if method.entry == "variational":
            raise refusal_of_factor(model, obstacle) from None
        raise refusal(model, obstacle, read, sampling=method.entry == "gibbs") from None
    fields = tuple(tuple((vars(f) | {"params": tuple(f.params)}).items()) for f in families)
    recipe = method.entry, text, derivation.name, fields, *method.options.items()
    derivation.recipe = public_call("derive:_recompile", *recipe)
    return derivation


@functools.cache
def _recompile(
    entry: str, text: str, name: str, families: tuple[Any, ...], *options: tuple[str, Any]
) -> type:
    """The class of a pickle from `compile()`. Pickles call this, as `derive._recompile`."""
    method, own = Method(entry, **dict(options)), [Family(**dict(f)) for f in families]
    return solved(method, text, name, own, exactly=True).compile()


def _rules(entry: str) -> Callable[..., Solution]:
    """What solves a model for a public function. Each kind's rules load when first needed."""
    if entry == "gibbs":
        from .rules.collapse.moves import collapsed_conditionals

        return collapsed_conditionals
    if entry == "variational":
        from .rules.variational.solve import mean_field

        return mean_field
    from .rules.exact import closed_form

    return closed_form


def _with_reference_priors(model: Model) -> tuple[Model, tuple[Step, ...]]:
    if not any(isinstance(draw.source, Jeffreys) for draw in model.draws):
        return model, ()
    from .rules.jeffreys import with_jeffreys_priors

    return with_jeffreys_priors(model)


def _read(source: Source) -> tuple[str, Path | None]:
    """The text, and the file that it is from."""
    is_file = os.path.isfile(source)
    if not is_file and isinstance(source, str) and any(mark in source for mark in "~∼\n"):
        return source, None
    path = Path(source)
    path = path if is_file else catalogue.path(str(source)) or path
    try:
        return path.read_text(encoding="utf-8"), path
    except UnicodeDecodeError:
        raise ModelError(f"{path} is not UTF-8 text: save it again with that encoding") from None
    except OSError as error:
        names = [*catalogue.names(), *catalogue.indexed_names()]
        names += [*catalogue.sampler_names(), *catalogue.fit_names()]
        close = difflib.get_close_matches(path.name, names, 1)
        hint = f"did you mean {close[0]}?" if close else "`derive list` shows the catalogue"
        problem = f"{source!s} is not a model's text, a readable file ({error.strerror})"
        raise ModelError(f"{problem} or a name in the catalogue; {hint}") from None
