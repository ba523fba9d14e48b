"""The `derive` command: its subcommands and their options.

The engine is imported only by the commands that need it, so that help and `list` are instant.
"""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from .. import catalogue
from ..catalogue.methods import Method, from_flags
from .terminal import Refused, check_all, derive_all, derive_one, explained, run_sampler, say

T = TypeVar("T")


def _values(_context: click.Context, _option: click.Option, given: str | None) -> Any:
    """The numbers in a JSON object, which is written out or in a file."""
    if given is None:
        return None
    import numpy as np

    advice = """write numbers in a JSON object, as in '{"a": 2, "y": [1, 0]}', or name its file"""
    try:
        values = json.loads(Path(given).read_bytes() if os.path.isfile(given) else given)
        return {
            name: np.asarray(x, object if _has_text(x) else float)
            for name, x in dict(values).items()
        }
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise click.BadParameter(f"bad JSON at {where} ({error.msg}); {advice}") from error
    except (OSError, OverflowError, TypeError, ValueError) as error:
        raise click.BadParameter(advice) from error


def _has_text(value: Any) -> bool:
    """Whether a list holds strings, as a column of codes may."""
    return isinstance(value, list) and any(isinstance(x, str) or _has_text(x) for x in value)


def _symbols(_context: click.Context, _option: click.Option, given: Sequence[str]) -> Any:
    if not all("=" in each for each in given):
        raise click.BadParameter("write NAME=LATEX, as in mu0=m_0")
    return dict(each.split("=", 1) for each in given)


def _listed(given: Sequence[str]) -> list[str] | None:
    """The names in an option that may be repeated, or may list several with commas."""
    return " ".join(given).replace(",", " ").split() or None


def _together(*decorators: Callable[[T], T]) -> Callable[[T], T]:
    def decorate(command: T) -> T:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _as_method(command: Any) -> Any:
    """Give a command one `method` in place of the options that choose it."""

    @functools.wraps(command)
    def with_method(**options: Any) -> None:
        flags = options.keys() & {"gibbs", "collapse", "variational", "joint", "numerical"}
        with explained():
            method = from_flags(**{flag: options.pop(flag) for flag in flags})
        command(method=method, **options)

    return with_method


_collapse = click.option(
    "--collapse", metavar="LIST", multiple=True, help="Latents that a sampler integrates out."
)
_deriving = _together(
    _as_method,
    click.option("--numerical", is_flag=True, help="Integrate where a prior is not conjugate."),
    click.option("--gibbs", is_flag=True, help="Derive a Gibbs sampler, not a closed form."),
    _collapse,
    click.option("--variational", is_flag=True, help="Derive mean-field variational updates."),
    click.option(
        "--joint",
        metavar="LIST",
        multiple=True,
        help="Latents that share a variational factor, as in mu,tau. May be repeated.",
    ),
    click.option("--name", metavar="CLASS", help="The class name; by default, from the file's."),
)
_checking = _together(
    click.option("--constants", metavar="JSON", callback=_values, help="Constants for the check."),
    click.option("--data", metavar="JSON", callback=_values, help="Data for the check."),
    click.option("--random-state", type=click.IntRange(0), default=0, help="The check's seed."),
)
_one_model = _together(click.argument("model"), _deriving)
_models = _together(
    click.argument("models", metavar="MODEL...", nargs=-1, required=True), _deriving
)
_steps = click.option("--steps", is_flag=True, help="Print the derivation step by step.")
_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="derive-conjugates")
def main() -> None:
    """Derive conjugate Bayesian posteriors, predictives and evidence, as NumPy code and LaTeX.

    MODEL is a file, a folder of .bayes files, - for standard input, a name from `derive list`, or
    the text itself:

    \b
      derive show 'p ~ Beta(a, b); y[i] ~ Bernoulli(p)'
      derive build normal_gamma -o out

    The exit status is 0 when done; 1 for a model that is not conjugate, a failed check or a
    difference; and 2 for a bad model or bad usage.
    """


@main.command()
@_models
@click.option("-o", "--output", type=_FOLDER, required=True, help="The package to write.")
@click.option("--latex", type=_FOLDER, help="Where the LaTeX goes; by default, OUTPUT/latex.")
@_steps
@click.option("--no-check", is_flag=True, help="Skip the Monte Carlo check.")
@click.option("--diff", is_flag=True, help="Write nothing; fail on stale or orphaned files.")
@_checking
def build(
    models: Sequence[str],
    method: Method | None,
    name: str | None,
    output: Path,
    latex: Path | None,
    steps: bool,
    no_check: bool,
    diff: bool,
    **settings: Any,
) -> None:
    """Derive, check, and write a NumPy package and its LaTeX.

    The package holds exactly these models: what an earlier build left there is removed.
    """
    from ..output import apply, changes, contents

    derivations = derive_all(models, method, name)
    with explained():
        planned = changes(contents(derivations, output, latex))
    if diff:
        say("".join(change.diff() for change in planned) or f"{output} is up to date.")
        if planned:
            raise Refused(f"{output} is out of date; build it again without --diff")
        return
    advice = "; nothing was written (--no-check writes it regardless)"
    reports = [] if no_check else check_all(derivations, settings, advice)
    with explained():
        apply(planned)
    written = [f"Removed {change.path}" for change in planned if change.new is None]
    written.append(f"Wrote the package {output} and the LaTeX in {latex or output / 'latex'}.")
    say(*(each.show(steps=steps) for each in derivations), *reports, "\n".join(written))


@main.command()
@_one_model
@_steps
def show(model: str, method: Method | None, name: str | None, steps: bool) -> None:
    """Print the posterior, the predictive and the evidence."""
    say(derive_one(model, method, name).show(steps=steps))


@main.command()
@_one_model
def code(model: str, method: Method | None, name: str | None) -> None:
    """Print the model's NumPy module."""
    say(derive_one(model, method, name).code())


@main.command()
@_one_model
@_steps
@click.option("--standalone", is_flag=True, help="A whole document, not a fragment.")
@click.option(
    "--parts", metavar="LIST", multiple=True, help="Some of model,posterior,predictive,evidence."
)
@click.option(
    "--symbol",
    "symbols",
    metavar="NAME=LATEX",
    multiple=True,
    callback=_symbols,
    help="Your own LaTeX for a name or a family, as in mu0=m_0. May be repeated.",
)
@click.option("--label-prefix", metavar="PREFIX", help="Number and label the equations.")
@click.option("--columns", type=click.IntRange(1, 2), default=1, help="2 for a two-column page.")
def latex(
    model: str, method: Method | None, name: str | None, parts: tuple[str, ...], **options: Any
) -> None:
    """Print the derivation as LaTeX."""
    derivation = derive_one(model, method, name)
    with explained():
        text = derivation.latex(parts=_listed(parts), **options)
    say(text)


@main.command()
@_models
@_checking
def check(models: Sequence[str], method: Method | None, name: str | None, **settings: Any) -> None:
    """Test the generated code against Monte Carlo."""
    say(*check_all(derive_all(models, method, name), settings))


@main.command()
@click.argument("model")
@click.option("-o", "--output", type=_FILE, required=True, help="The .npz file to write.")
@click.option("--constants", metavar="JSON", callback=_values, default="{}", help="The constants.")
@click.option("--data", metavar="JSON", callback=_values, required=True, help="The columns.")
@click.option("--draws", default=1000, show_default=True, help="Sweeps kept in each chain.")
@click.option("--chains", default=4, show_default=True, help="Chains run side by side.")
@click.option("--warmup", default=1000, show_default=True, help="Sweeps dropped first.")
@click.option("--backend", type=click.Choice(["numpy", "numba"]), help="What makes the sweeps.")
@click.option("--thin", default=1, show_default=True, help="Keep one sweep in this many.")
@click.option("--keep", metavar="LIST", multiple=True, help="Names to save, as in mu,sigma.")
@click.option("--init", metavar="JSON", callback=_values, help="Starts for some latents.")
@click.option("--random-state", type=click.IntRange(0), help="The seed.")
@_collapse
def sample(
    model: str, output: Path, keep: tuple[str, ...], collapse: tuple[str, ...], **settings: Any
) -> None:
    """Run a Gibbs sampler, and save its draws."""
    from ..runtime.core.archive import write_arrays

    if not output.parent.is_dir():
        raise click.BadParameter(f"there is no folder {output.parent}", param_hint="--output")
    derivation = derive_one(model, from_flags(True, collapse=collapse), name=None)
    draws = run_sampler(derivation, keep=_listed(keep), **settings)
    with explained(f"{output} was not written: "):
        write_arrays(output, draws | {f"{k}.levels": x for k, x in draws.levels.items()})
    say(f"Wrote {', '.join(f'{name} {x.shape}' for name, x in draws.items())} to {output}.")


@main.command("list")
def list_catalogue() -> None:
    """List the catalogue, and when to use each model."""
    groups = {
        "Closed forms": catalogue.names(),
        "Closed forms of indexed models": catalogue.indexed_names(),
        "Gibbs samplers": catalogue.sampler_names(),
        "Variational fits": catalogue.fit_names(),
    }
    for title, names in groups.items():
        lines = (f"  {name:31} {catalogue.description(name)}" for name in names)
        say("\n".join([title, *lines]))
