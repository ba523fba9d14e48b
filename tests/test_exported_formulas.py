"""The formulas, run through `lambdify` and through R, give what the generated code gives."""

import shutil
import subprocess

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

from derive import catalogue
from derive.emit.printable import Row
from derive.verify.arguments import arguments, boxed, spelt_for
from derive.verify.examples import find_example

ONE_OF_EACH_KIND = [
    "serial_numbers",
    "dirichlet_categorical",
    "mv_normal_covariance",
    "regression_ridge",
]
UNNORMALISED = {"beta_shapes", "dirichlet_concentration"}


def example(result):
    """A prior, and values for the names in the model."""
    model, cls = result.solution.model, result.compile()

    def build(values):
        prior = cls(**arguments(cls, model.having("constant"), values))
        prior.update(**arguments(cls, model.columns, values)).posterior.rvs(None, 0)
        return prior

    with np.errstate(all="ignore"):
        return find_example(model, None, None, build, np.random.default_rng(0))


def claims(result):
    """In order: a name, its formula, the values that it needs, and what generated code gives."""
    model, (values, prior) = result.solution.model, example(result)
    data = arguments(prior, model.columns, values)
    fit = prior.update(**data)
    given = {symbol.name: value for symbol, value in values.items()}
    given |= {v.name: given[v.name][0] for v in model.columns if v.once}
    for name, formula in result.statistics.items():
        if isinstance(formula, sp.Sum) and formula.function == 1:
            [index] = formula.variables
            given[name] = next(len(given[v.name]) for v in model.columns if v.index == index.name)
        yield name, formula, given, None
    for name, formula in result.updates.items():
        yield name, formula, given, fit.updates.get(name)
    if result.log_evidence is not None:
        yield "evidence", result.log_evidence, given, prior.log_evidence(**data)
    for name, formulas in result.posterior.items():
        yield from about(name, formulas, fit.posterior[name], {})
    row = {v.name: values[v.symbol][0] for v in model.having("covariate") if v.index}
    covariates = {name: column[0] for name, column in data.items() if name in spelt_for(prior, row)}
    several = isinstance(result.predictive, dict)
    for name, formulas in (result.predictive if several else {"": result.predictive}).items():
        if formulas is not None:
            dist = fit.predictive(**covariates)
            yield from about(f"new {name}", formulas, dist[name] if several else dist, row)


def about(name, formulas, dist, row):
    variable, x = formulas._record.variable, dist.rvs(None, 1)
    density = dist.pdf if hasattr(dist, "pdf") else dist.pmf
    point = row | {variable.name: boxed(variable, x)}
    yield f"{name} density", formulas.density, point, density(x)
    yield f"{name} log density", formulas.log_density, point, np.log(density(x))
    variance = dist.cov if np.ndim(x) == 1 else dist.var
    for key, method in ("mean", dist.mean), ("variance", variance), ("mode", dist.mode):
        if (formula := getattr(formulas, key)) is not None and formula is not sp.nan:
            yield f"{name} {key}", formula, row, method()
    if formulas.family not in (None, "Mixture", "Truncated"):
        for key, formula in formulas.params.items():
            yield f"{name} {key}", formula, row, dist.params[key]


def through_numpy(formula, values):
    symbols = {s for s in formula.atoms(sp.Symbol, sp.MatrixSymbol) if s.name in values}
    symbols |= {size for s in symbols if s.is_Matrix for size in s.shape if size.is_Symbol}
    symbols = {s.name: s for s in symbols if not s.is_Dummy}
    with np.errstate(all="ignore"):
        return sp.lambdify([*symbols.values()], formula)(*(values[name] for name in symbols))


def evaluated(result):
    """Each claim, with all the values that came before it, and what `lambdify` makes of it."""
    known = {}
    for name, formula, given, expected in claims(result):
        values = known | given
        found = through_numpy(formula, values)
        if " " not in name:
            known = values | {name: found}
        yield name, formula, values, found, expected


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_lambdify_gives_what_generated_code_gives(derived, name):
    for what, _, _, found, expected in evaluated(derived(name)):
        if expected is not None:
            assert_allclose(np.squeeze(found), np.squeeze(expected), 1e-6, 1e-9, err_msg=what)


def in_r(value):
    numbers = (repr(float(x)).replace("inf", "Inf") for x in np.ravel(value, order="F"))
    return f"c({', '.join(numbers)})"


def is_scalar(formula):
    """R has the components of a vector, but no products of matrices."""
    matrices = sp.Trace, sp.Determinant, sp.Transpose, sp.FunctionMatrix, Row
    return not formula.is_Matrix and not formula.has(*matrices)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
@pytest.mark.parametrize("name", sorted({*catalogue.names()} - UNNORMALISED))
def test_r_gives_what_generated_code_gives(derived, name, tmp_path):
    lines, wanted = [], {}
    for what, formula, values, found, expected in evaluated(derived(name)):
        if is_scalar(formula):
            lines += [f"{key} <- {in_r(value)}" for key, value in values.items()]
            lines.append(f'cat(sprintf("%.17g", {{{sp.rcode(formula)}}}), "\\n")')
            wanted[what, len(wanted)] = found if expected is None else expected
    (tmp_path / "formulas.R").write_text("\n".join(lines))
    run = subprocess.run(["Rscript", tmp_path / "formulas.R"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    for (what, expected), line in zip(wanted.items(), run.stdout.splitlines(), strict=True):
        assert_allclose(float(line), expected, 1e-6, 1e-9, err_msg=what[0])
