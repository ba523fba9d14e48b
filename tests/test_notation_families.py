"""Families: the built-in declarations, `family` blocks, sympy families and their totals."""

import pytest
import sympy as sp

from derive.errors import ModelError
from derive.families import BUILTIN
from derive.families.from_sympy import Family
from derive.families.totals import check_total
from derive.notation import read_model

SCALAR = [
    family
    for spellings in BUILTIN.values()
    for family in spellings
    if not any(symbol.is_Matrix for symbol in (family.variable, *family.params))
]
# Parameters, support and formula of families that are hard to total.
HARD = {
    "Levy": ("c > 0", "x > 0", "density sqrt(c / (2 * pi)) * exp(-c / (2 * x)) / x^1.5"),
    "LogCauchy": ("s > 0", "x > 0", "density s / (pi * x * (log(x)^2 + s^2))"),
    "Arcsine": ("a, b > a", "a < x < b", "density 1 / (pi * sqrt((x - a) * (b - x)))"),
    "Kumaraswamy": ("p > 0, q > 0", "0 < x < 1", "density p*q*x^(p-1) * (1 - x^p)^(q-1)"),
    "DoubleGamma": ("m, k > 0", "x", "density abs(x-m)^(k-1) * exp(-abs(x-m)) / (2*gamma(k))"),
    "Triangle": ("0 < c < 1", "0 <= x <= 1", "density 2 * min(x / c, (1 - x) / (1 - c))"),
    "Gompertz": ("h > 0, b > 0", "x >= 0", "density b * h * exp(h + b*x) * exp(-h * exp(b*x))"),
    "Exponentiated": ("a > 0", "x > 0", "density a * exp(-x) * (1 - exp(-x))^(a - 1)"),
    "Rice": ("v > 0", "x > 0", "density x * exp(-(x^2 + v^2) / 2) * besseli(0, x * v)"),
    "Slash": ("", "x", "density (1 - exp(-x^2 / 2)) / (sqrt(2 * pi) * x^2)"),
    "Cancelling": ("", "x > 0", "density (1 - exp(-x) * (1 + x)) / x^2"),
    "Reflected": ("u, r > 0", "x < u", "density r * exp(r * (x - u))"),
    "Semicircle": ("r > 0", "-r < x < r", "density 2 * sqrt(r^2 - x^2) / (pi * r^2)"),
    "Pareto2": ("m, s > 0, k > 0", "x > m", "density (1 + k * (x - m) / s)^(-1/k - 1) / s"),
    "Frechet": ("a > 0", "x > 0", "density a * x^(-1 - a) * exp(-x^(-a))"),
    "Sech": ("m", "x", "density 2 / (pi * (exp(x - m) + exp(m - x)))"),
    "Zeta": ("s > 1", "x >= 1", "mass x^(-s) / zeta(s)"),
    "YuleSimon": ("r > 0", "x > 0", "mass r * beta(x, r + 1)"),
    "LogSeries": ("0 < p < 1", "x >= 1", "mass -p^x / (x * log(1 - p))"),
    "Borel": ("0 < m < 1", "x >= 1", "mass exp(-m * x) * (m * x)^(x - 1) / factorial(x)"),
    "Skellam": ("a > 0, b > 0", "x", "mass exp(-a-b) * (a/b)^(x/2) * besseli(x, 2*sqrt(a*b))"),
    "Die": ("m >= 1", "0 <= x < m", "mass 1 / m"),
}
x, t = sp.symbols("x t")
LINDLEY = t**2 / (1 + t) * (1 + x) * sp.exp(-t * x)


def own(params, support, formula):
    block = f"family Own({params}):\n  support {support}\n  {formula}\n"
    return read_model(block + "z ~ ?\ny[i] ~ Poisson(z)").families[0]


def lindley(**changes):
    fields = {"density": LINDLEY, "variable": x, "support": x > 0, "params": [t > 0]} | changes
    return read_model("r ~ ?\ny[i] ~ Lindley(r)", [Family("Lindley", **fields)]).families[0]


@pytest.mark.parametrize("family", SCALAR, ids=lambda family: family.name)
def test_built_in_families_total_one(family):
    check_total(family)


@pytest.mark.parametrize("family", [f for f in SCALAR if f.first], ids=lambda family: family.name)
def test_a_later_spelling_is_a_substitution_into_the_first(family):
    first, values = family.first
    assert first.density.xreplace({p: values[p.name] for p in first.params}) == family.density


@pytest.mark.parametrize("name", HARD)
def test_a_hard_total_is_accepted_and_one_percent_off_is_not(name):
    params, support, formula = HARD[name]
    assert own(params, support, formula).name == "Own"
    for factor in ("0.99", "1.01"):
        with pytest.raises(ModelError, match=r"line 1: .* Own totals (0\.9|1\.0)"):
            own(params, support, f"{formula} * {factor}")


@pytest.mark.parametrize(
    ("params", "support", "formula", "message"),
    [
        ("c > 0", "0 < x < 1", "density x^(c - 1)", "totals"),
        ("", "x", "density exp(-x^2 / 2) / sqrt(2 * 3.1416 * 1.0001)", "totals 0.9999"),
        ("", "x > 1", "density 1 / x", "totals"),
        ("", "0 < x < 1", "density 6 * x - 2", "negative"),
        ("", "-1 < x < 1", "density 1.5 * sqrt(x)", "undefined"),
        ("0 < p < 1", "x >= 1", "mass p * (1 - p)^x", "totals"),
        ("r > 0", "x > 0", "density r * exp(-rr * x)", "rr is neither"),
        ("r > 0", "r > 0", "density r", "the variable"),
        ("r > 0", "1 < x < 0", "density r", "empty"),
        ("r > 0", "x > 0", "", "needs a line with its density"),
    ],
)
def test_a_bad_block_is_refused(params, support, formula, message):
    with pytest.raises(ModelError, match=message):
        own(params, support, formula)


def test_limits_hold_for_arguments_put_into_a_support():
    text = "family F(m > 0):\n support 0 < x < 2^m\n density 2^-m\n"
    with pytest.raises(ModelError, match="limit"):
        read_model(text + "r ~ F(1e90)\ny[i] ~ Poisson(r)")


def test_a_users_family_shadows_a_built_in_one():
    text = "family Exponential(m > 0):\n support x > 0\n density exp(-x / m) / m\n"
    model = read_model(text + "m ~ ?\ny[i] ~ Exponential(m)")
    assert model.draws[1].source.family is model.families[0]


def test_a_sympy_family_equals_its_block():
    block = own("t > 0", "x > 0", "density t^2 / (1 + t) * (1 + x) * exp(-t * x)")
    positive = {x: sp.Symbol("x", positive=True), t: sp.Symbol("t", positive=True)}
    assumed = lindley(
        density=LINDLEY.xreplace(positive), variable=positive[x], support=True, params=[positive[t]]
    )
    for family in (lindley(), lindley(density=LINDLEY.subs(t**2, t**2.0)), assumed):
        assert (family.density, family.support) == (block.density, block.support)
        assert family.params == block.params


def test_a_sympy_mass_takes_joined_bounds():
    family = lindley(
        density=None, mass=t * (1 - t) ** x, support=x >= 0, params=[(t > 0) & (t < 1)]
    )
    assert family.support.whole
    assert [str(domain) for domain in family.params.values()] == ["in (0, 1)"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"density": 2 * LINDLEY}, "Lindley totals 2"),
        ({"density": LINDLEY * sp.Symbol("c")}, "uses c"),
        ({"density": sp.Function("f")(x)}, r"uses f\(x\)"),
        ({"density": "t * exp(-t * x)"}, "sympy expression"),
        ({"mass": LINDLEY}, "one of density= and mass="),
        ({"support": (x > 1) | (x < 0)}, "can't be bounded"),
    ],
)
def test_a_bad_sympy_family_is_refused(changes, message):
    with pytest.raises(ModelError, match=message):
        lindley(**changes)
