"""Modules as a package that needs only NumPy and SciPy: formatted, with the runtime they use."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Protocol

from ...records.mean_field import MeanField
from ...records.moves import Sweep
from ...records.solution import Solution
from ..typeset.templating import render
from .cases import snake_case
from .closure import RUNTIME, runtime_files
from .declarations import Module
from .family_class import with_components
from .module import MARK

__all__ = ["MARK", "RUNTIME", "Derived", "formatted", "package_files"]


class Derived(Protocol):
    """What a package needs of a model: its class's name, its file's stem and what they hold."""

    name: str
    module: str
    solution: Solution

    @property
    def source(self) -> Module: ...


def package_files(
    derivations: Iterable[Derived], family_source: Callable[[str], str]
) -> dict[str, str]:
    """Each file's text, by its path in the package, given that of each built-in family."""
    derivations = sorted(derivations, key=lambda derivation: derivation.name)
    modules = {d.name: d.module for d in derivations}
    if any(isinstance(d.solution, Sweep) for d in derivations):
        modules["MixingWarning"] = "_runtime.sampling.r_hat"
    if any(isinstance(d.solution, MeanField) for d in derivations):
        modules["ConvergenceWarning"] = "_runtime.variational.model"
    families = with_components(name for d in derivations for name in d.source.families)
    files = {
        "__init__.py": render("numpy/package.py.jinja2", mark=MARK, modules=modules),
        "_families/__init__.py": f'{MARK}\n"""The families that the models use, one a module."""\n',
        **{f"_families/{snake_case(name)}.py": family_source(name) for name in families},
        **{f"{d.module}.py": d.source.source for d in derivations},
    }
    runtime = {path: f"{MARK}\n{text}" for path, text in runtime_files(files).items()}
    return dict(sorted((formatted(files) | runtime | {"py.typed": f"{MARK}\n"}).items()))


def formatted(sources: Mapping[str, str]) -> dict[str, str]:
    """The sources as ruff lays them out, in one run of it."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{k}.py") for k, name in enumerate(sources)}
        for name, path in paths.items():
            path.write_text(sources[name], encoding="utf-8")
        options = ["--isolated", "--no-cache", "--quiet", "--line-length=100"]
        # Files are named one by one: in a folder, ruff skips whatever a .gitignore covers.
        names = [path.name for path in paths.values()]
        subprocess.run(
            [sys.executable, "-m", "ruff", "format", *options, *names], cwd=folder, check=True
        )
        return {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
