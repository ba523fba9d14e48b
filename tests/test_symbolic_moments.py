"""Symbolic means, variances and modes, against SciPy's and against the generated code's."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import stats

from derive.emit.export import Exporter
from derive.families import BUILTIN
from derive.rules.expectations.information import in_own_symbols
from derive.rules.expectations.summaries import summarise


@np.errstate(all="ignore")
def at(formula, values):
    symbols = sorted(formula.free_symbols, key=str)
    return sp.lambdify(symbols, formula)(*(np.float64(values[s.name]) for s in symbols))


@pytest.mark.parametrize(
    ("name", "values", "reference", "mode"),
    [
        ("Laplace", {"loc": -1, "scale": 3}, stats.laplace(-1, 3), -1),
        ("Logistic", {"loc": -1, "scale": 3}, stats.logistic(-1, 3), -1),
        ("Gumbel", {"loc": -1, "scale": 3}, stats.gumbel_r(-1, 3), -1),
        ("Weibull", {"shape": 2, "scale": 3}, stats.weibull_min(2, scale=3), 3 / 2**0.5),
        ("Weibull", {"shape": 0.7, "scale": 3}, stats.weibull_min(0.7, scale=3), 0),
        ("HalfCauchy", {"scale": 3}, stats.halfcauchy(scale=3), 0),
        ("Uniform", {"lower": 1, "upper": 3}, stats.uniform(1, 2), np.nan),
    ],
)
def test_a_family_has_scipys_moments(derived, name, values, reference, mode):
    export = Exporter(derived("normal_gamma").solution)
    found = [at(export(each), values) for each in summarise(in_own_symbols(BUILTIN[name][0]))]
    assert_allclose(found, [*reference.stats(), mode])


@pytest.mark.parametrize(
    ("prior", "row", "constants"),
    [
        ("Truncated(Gamma(a, rate=b), lower=lo)", "Poisson(t)", {"a": 2, "b": 3, "lo": 1}),
        ("Truncated(Pareto(shape=a, scale=1), upper=3)", "Uniform(0, t)", {"a": [1, 2.5]}),
        (
            "Truncated(InverseGamma(a, b), lower=lo)",
            "Normal(0, var=t)",
            {"a": [0.5, 1.5, 3], "b": 2, "lo": 1},
        ),
        ("VonMises(m, k)", "VonMises(t, 2)", {"m": 3, "k": 0.7}),
    ],
)
def test_a_truncated_or_circular_posterior(derived, prior, row, constants):
    result = derived(f"t ~ {prior}; y[i] ~ {row}")
    for each in np.broadcast(*constants.values()):
        fit = result.compile()(**(values := dict(zip(constants, each, strict=True))))
        formulas, dist = result.posterior["t"], fit.posterior["t"]
        found = [
            at(f, values | fit.updates | {"y_max": 0})
            for f in (formulas.mean, formulas.variance, formulas.mode)
        ]
        assert_allclose(found, [dist.mean(), dist.var(), dist.mode()], 1e-6)


@pytest.mark.parametrize(
    ("name", "means", "variances"),
    [
        ("laplace_rate", [np.nan, 5, 5], [np.nan, np.inf, 4]),
        ("weibull_rate", [np.inf, 4, 1], [np.inf, np.inf, 3]),  # with a shape of 1, a Lomax
        ("log_normal_precision", [np.inf] * 3, [np.inf] * 3),
    ],
)
def test_a_predictive_has_a_moment_only_where_its_tails_allow(derived, name, means, variances):
    predictive = derived(name).predictive
    cases = [{"a_n": a, "b_n": 2, "mu": 5, "k": 1} for a in (0.9, 1.5, 3)]
    assert_allclose([at(predictive.mean, values) for values in cases], means)
    assert_allclose([at(predictive.variance, values) for values in cases], variances)
