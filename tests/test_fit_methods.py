"""The joint mode, statistics from a table, shared draws, and moments as formulas."""

import pickle

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

from derive import catalogue

COIN = "p ~ Beta(a, b); y[i] ~ Bernoulli(p)"
MEAN = "mu ~ Normal(m, sd=t); y[i] ~ Normal(mu, sd=s)"
LINE = "tau ~ Gamma(a, rate=b); c ~ Normal(0, precision=tau); "
LINE += "f[i] = c * x[i]; y[i] ~ Normal(f[i], precision=tau)"
Y = np.array([1.3, 0.4, 2.2, 0.9, 3.1])


def test_a_sum_that_follows_from_others_may_be_left_out(derived):
    prior = derived(COIN).compile()(a=1, b=1)
    assert prior.update(prior.statistics_from(n=10, y_sum=7)).updates == {"a_n": 8, "b_n": 4}
    with pytest.raises(ValueError, match="T"):
        prior.statistics_from(n=10, y_sum=11)
    with pytest.raises(ValueError, match="posterior needs T"):
        prior.update(prior.statistics_from(y_sum=7))


def test_what_was_left_out_stays_so(derived):
    prior = derived(MEAN).compile()(m=0, t=2, s=1)
    table = prior.statistics_from(n=5, y_mean=Y.mean())
    fit = pickle.loads(pickle.dumps(prior.update(table + prior.statistics(y=Y))))
    assert fit.updates == pytest.approx(prior.update(y=[*Y, *Y]).updates)
    with pytest.raises(ValueError, match="y_scatter"):
        prior.log_evidence(table)
    whole = prior.statistics_from(n=5, y_mean=Y.mean(), y_scatter=5 * Y.var())
    assert_allclose(prior.log_evidence(whole), prior.log_evidence(y=Y))


def test_a_regression_from_its_stacked_rows(derived):
    prior, x = derived("regression_ridge").compile()(alpha=0.1, sigma2=0.25), np.vander(Y**2, 2)
    fits = prior.update(prior.statistics_from(X=x, Y=Y)), prior.update(x=x, y=Y)
    assert_allclose(*(fit.posterior["beta"].mean() for fit in fits))


def test_the_mode_of_a_mean_and_a_covariance(derived):
    model = "S ~ InverseWishart(nu, P); mu ~ MvNormal(m, cov=S / k); y[i] ~ MvNormal(mu, cov=S)"
    scale = np.array([[2, 0.6], [0.6, 1]])
    mode = derived(model).compile()(nu=[5, 9], P=scale, m=[1, 2], k=3).posterior.mode()
    assert_allclose(mode["S"], [scale / 9, scale / 13], 1e-7)
    assert_allclose(mode["mu"], [[1, 2], [1, 2]])


def test_rows_share_their_latents(derived):
    fit = derived(LINE).compile()(a=[3, 4, 5], b=2)
    x = np.array([[10.0], [20.0]])
    curves, rows = fit.derived("f", x=x).rvs(7, 0), fit.predictive(x=x).rvs(2000, 0)
    assert_allclose(curves[:, 1], 2 * curves[:, 0])
    assert rows.shape == (2000, 2, 3) and np.corrcoef(rows[..., 2].T)[0, 1] > 0.98


def test_a_moment_is_given_only_where_it_exists(derived):
    result = derived("v ~ InverseGamma(a, b); y[i] ~ Normal(0, var=v)")
    variance = result.posterior["v"].variance
    at = [variance.subs({result.symbols["a_n"]: a, result.symbols["b_n"]: 2}) for a in (1.5, 3)]
    assert at == [sp.oo, 1]


def formulas(result):
    predictives = (
        result.predictive if isinstance(result.predictive, dict) else {"": result.predictive}
    )
    for dist in filter(None, (*result.posterior.values(), *predictives.values())):
        yield from (dist.density, dist.mean, dist.variance, dist.mode, *dist.support)
    yield from (*result.updates.values(), result.log_evidence)


@pytest.mark.parametrize("name", catalogue.names())
def test_results_go_to_numpy_and_to_r(derived, name):
    for formula in filter(lambda each: each is not None, formulas(derived(name))):
        symbols = sorted(formula.free_symbols, key=str)
        function = sp.lambdify(symbols, formula)
        undefined = set(function.__code__.co_names) - function.__globals__.keys()
        assert undefined <= {"T", "dot", "reduce", "sum", "pi", "range", "int"}, formula
        if not formula.has(sp.MatrixSymbol):
            assert "Not supported" not in sp.rcode(formula)
