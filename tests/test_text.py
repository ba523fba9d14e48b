"""Plain-text formulas say what the expressions say, in a textbook's order, within 80 columns."""

import math
import os
import random
import subprocess
import sys

import mpmath
import pytest
import sympy as sp
from printing import MODEL, catalogue, random_formula, solved, value

from derive.emit.text import page
from derive.emit.typeset.order import Order
from derive.emit.typeset.tidying import tidied
from derive.notation import read_model
from derive.records.expressions import LogGamma
from derive.rules.gibbs.conditionals import full_conditionals

NORMAL_GAMMA = (
    "tau ~ Gamma(a, rate=b); mu ~ Normal(mu0, var=c / tau); y[i] ~ Normal(mu, precision=tau)"
)


def read(printed):
    names = {name: variable.symbol for name, variable in MODEL.variables.items()}
    return sp.parse_expr(printed.replace("^", "**"), names)


def test_a_formula_reads_back_with_its_value():
    rng, order = random.Random(0), Order(MODEL)
    for _ in range(150):
        expr = random_formula(rng)
        printed = page.formula(expr, order)
        assert value(read(printed)) == pytest.approx(value(expr)), printed


def test_gathered_logarithms_keep_their_value():
    a, b, c = (MODEL.variables[name].symbol for name in "abc")
    logs = a * sp.log(b) - c * sp.log(a) + sp.log(c) / 2 - sp.log(b + 1) / 2
    gammas = LogGamma(a + b) - LogGamma(a) - LogGamma(b) + LogGamma(c)
    printed = page.formula(logs + gammas, Order(MODEL))
    assert "gamma(c) / beta(a, b)" in printed and "b^a / a^c" in printed
    assert value(read(printed)) == pytest.approx(
        value(logs + gammas.replace(LogGamma, sp.loggamma))
    )


ONE_BY_ONE = {
    "LogGamma": mpmath.loggamma,
    "LogMultiGamma": lambda x, d: mpmath.loggamma(x * d),
    "GammaFunction": lambda x, d=1: mpmath.gamma(x * d),
    "BetaFunction": mpmath.beta,
    "LogDet": mpmath.log,
    "LogNormaliser": lambda *values: mpmath.sin(sum(values)),
    "Normaliser": lambda *values: mpmath.exp(mpmath.sin(sum(values))),
    "Square": lambda residual, left, right: residual**2 * left * right,
    "Inverse": lambda matrix, *_: 1 / matrix,
    "Identity": lambda _: 1,
    "Abs": abs,
    "RowSum": lambda body, _, size, *conditions: size * body,
    "NormalCdf": mpmath.ncdf,
    **dict.fromkeys(["Add", "MatAdd"], lambda *terms: sum(terms)),
    **dict.fromkeys(["Mul", "MatMul", "Dot"], lambda *factors: math.prod(factors)),
    **dict.fromkeys(["Pow", "MatPow"], mpmath.power),
}


def one_by_one(expr):
    """A formula's value if each matrix is 1 x 1, and any other head gives its first argument."""
    if hasattr(expr, "name") and (expr.is_symbol or expr.is_Atom):
        return mpmath.mpf(random.Random(expr.name).uniform(0.3, 0.9))
    if not expr.args:
        return mpmath.mpf(max(-9, min(float(expr), 9)))
    head = type(expr).__name__
    if head == "LogNormaliser" and expr.args[0].name == "TruncatedNormal":
        mean, var, *ends = map(one_by_one, expr.args[1:])
        return mpmath.log(mpmath.quad(lambda x: mpmath.exp(-((x - mean) ** 2) / (2 * var)), ends))
    function = ONE_BY_ONE.get(head) or getattr(mpmath, head, lambda first, *_: first)
    return function(*map(one_by_one, expr.args))


def test_tidying_keeps_the_value_of_every_step_in_the_catalogue():
    compared = 0
    for solution in catalogue().values():
        order = Order(solution)
        for expr in (equation.right for step in solution.steps for equation in step.equations):
            if isinstance(expr, sp.Expr) and mpmath.im(before := one_by_one(expr)) == 0:
                assert complex(one_by_one(tidied(expr, order))) == pytest.approx(float(before)), (
                    expr
                )
                compared += 1
    assert compared > 300


@pytest.mark.parametrize(
    "formula", ["1 - a", "a - 1", "b - a", "log(1 + a)", "(m - a)^2", "a + m / 2"]
)
def test_terms_come_in_a_textbooks_order(formula):
    assert page.formula(read(formula), Order(MODEL)) == formula


@pytest.mark.parametrize(
    ("model", "line"),
    [
        (NORMAL_GAMMA, "a_n = a + n / 2"),
        (NORMAL_GAMMA, "tau | y ~ Gamma(a_n, rate=b_n)"),
        ("mu ~ Normal(m, precision=tau0); y[i] ~ Normal(mu, precision=tau)", "= tau0 + n tau"),
        ("lam ~ Gamma(a, rate=b); y[i] ~ Poisson(t[i] * lam)", "b_n = b + sum_i(t[i])"),
        ("lam ~ Gamma(a, rate=b); y[i] ~ Poisson(lam); assume a > b", "Constants: a > b, b > 0."),
        ("w ~ MvNormal(m, cov=S0); y[i] ~ Normal(x[i] @ w, var=s2)", "(S0^-1 + X'X / s2)^-1"),
        ("mu ~ Flat(); y[i] ~ Normal(mu, var=s2)", "The posterior is proper if"),
    ],
)
def test_show_has_the_line(model, line):
    assert line in page.show(solved(model))


def test_a_distribution_is_in_the_models_notation():
    solution = solved(NORMAL_GAMMA)
    printed = page.distribution(solution.marginals["mu"], Order(solution))
    assert (
        read_model(f"mu ~ {printed}; y[i] ~ Normal(mu, sd=1)").draws[0].source.family.name
        == "StudentT"
    )


def test_full_conditionals_are_given_the_rest():
    model = "r ~ Gamma(g, rate=d); lam[i] ~ Gamma(k, rate=r); y[i] ~ Poisson(lam[i])"
    shown = page.show(full_conditionals(read_model(model)))
    assert "lam[i] | rest ~ Gamma(k + y[i], rate=r + 1)" in shown
    assert "Evidence" not in shown and "Predictive" not in shown


def test_the_catalogue_fits_80_columns():
    for name, solution in catalogue().items():
        assert max(map(len, page.show(solution, steps=True).splitlines())) <= 80, name


def test_the_table_has_a_row_for_each_model():
    rows = page.table({"normal_gamma": solved(NORMAL_GAMMA)}).splitlines()
    assert rows[2:] == ["| `normal_gamma` | Normal | Gamma, Normal | Gamma, Normal | StudentT |"]


def test_every_process_prints_the_same_bytes():
    script = (
        "from derive.emit.text.page import show; from derive.notation import read_model;"
        "from derive.rules.closed_form.solve import solve;"
        f"print(show(solve(read_model({NORMAL_GAMMA!r})), steps=True), end='')"
    )
    other = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "1"}, text=True
    )
    assert other == page.show(solved(NORMAL_GAMMA), steps=True)
