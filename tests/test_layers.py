"""Imports run in one direction, with no cycles. Those inside functions and for typing count too."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# Each part may import those on earlier lines, but not the others on its own line.
LAYERS = {
    "derive.runtime": [
        "special",
        "linalg",
        "core compiled",
        "integrate",
        "tail_areas",
        "distributions",
        "families",
        "data",
        "closed_form sampling",
        "gaussian variational",
        "indexed_form",
    ],
    "derive": [
        "errors runtime",
        "catalogue",
        "records",
        "algebra syntax",
        "families",
        "notation rules emit verify",
        "family_modules",
        "output refusal",
        "derivation",
        "driver",
        "cli",
        "__main__",
    ],
    "derive.rules": [
        "obstacle symbol_table limits",
        "workspace bounds",
        "normalisers",
        "censor",
        "kernels statistics",
        "indexed expectations",
        "closed_form gibbs",
        "indexed_form variational collapse",
        "exact jeffreys",
    ],
    "derive.emit": [
        "typeset printable sympy_printers offered",
        "text latex export",
        "symbolic code",
    ],
}


def read_imports():
    """For each module of the project, the others that it imports."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "derive").rglob("*.py")
    }

    def imported(path):
        package = ".".join(path.parent.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    yield name if (name := f"{source}.{alias.name}") in paths else source

    return {module: paths.keys() & imported(path) for module, path in paths.items()}


IMPORTS = read_imports()


def part_of(module, package):
    """The file or folder directly in the package that holds this module; None if none does."""
    inside = module.startswith(f"{package}.")
    return module.removeprefix(f"{package}.").split(".")[0] if inside else None


def parts_imported_by(part, package):
    modules = (module for module in IMPORTS if part_of(module, package) == part)
    return {part_of(target, package) for module in modules for target in IMPORTS[module]} - {part}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_to_lower_layers(package):
    level = {part: k for k, parts in enumerate(LAYERS[package]) for part in parts.split()}
    assert {part_of(module, package) for module in IMPORTS} - {None} == level.keys()
    upward = [
        f"{module} imports {target}"
        for module, targets in IMPORTS.items()
        for target in targets
        if (own := part_of(module, package))
        and (other := part_of(target, package)) not in (None, own)
        and level[other] >= level[own]
    ]
    assert not upward


def test_no_modules_import_each_other():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(IMPORTS)


def test_the_runtime_imports_nothing_of_the_engine():
    assert not parts_imported_by("runtime", "derive")


def test_the_checker_shares_no_algebra_with_what_it_checks():
    assert parts_imported_by("verify", "derive") <= {"errors", "records", "families"}
