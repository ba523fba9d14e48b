"""Emitted formulas where a careless form would overflow or cancel: right, or refused."""

import mpmath as mp
import numpy as np
import pytest
from pytest import approx

from derive import derive

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def build(model, **constants):
    return derive(model).compile()(**constants)


@pytest.mark.parametrize("mean", ["(mu - c)^2", "(mu - c)^3"])
def test_an_unnamed_posterior_moves_with_its_offset(mean):
    model = derive(f"mu ~ Flat(); y[i] ~ Normal({mean}, sd=0.1)").compile()
    near, far = (model(c=c).update(y=8).posterior["mu"] for c in (0, 5000))
    assert far.cdf(5002.001) == approx(near.cdf(2.001), rel=1e-7)
    assert 0.4 < near.cdf(2.001) < 0.6


def test_a_product_of_exponentials_is_one_exponential():
    model = "mu ~ Flat(); y[i] ~ Normal(exp(mu - c), sd=0.1); assume mu > 990, mu < 1010"
    density = lambda t: mp.npdf(2, mp.exp(t), 0.1)  # noqa: E731
    knots = [-1, 0.5, 0.7, 0.9, 2]
    mean = mp.quad(lambda t: t * density(t), knots) / mp.quad(density, knots)
    fit = build(model, c=1000).update(y=2)
    assert fit.posterior["mu"].mean() - 1000 == approx(float(mean), rel=1e-7)


def test_a_sum_of_densities_is_added_in_logs():
    model = """family Two(r > 0):
        support 0 < x < inf
        density (r * exp(-r * x) + 1 / (1 + x)^2) / 2
    \nlam ~ Gamma(1, rate=1); y[i] ~ Poisson(lam); z[i] ~ Two(r)"""
    assert build(model, r=1).log_evidence(y=1, z=999) == approx(np.log(0.25 * 0.5e-6), rel=1e-12)


def test_a_weighted_sum_of_two_bells_far_in_its_tail():
    model = """family Bells(0 < w < 1, s > 0):
        support -inf < x < inf
        density (w * exp(-x^2 / 2) + (1 - w) * exp(-x^2 / (2 * s^2)) / s) / sqrt(2 * pi)
    \nlam ~ Gamma(1, rate=1); y[i] ~ Poisson(lam); z[i] ~ Bells(w, s)"""
    exact = mp.log(0.25 * 0.1 * mp.npdf(500, 0, 3))
    assert build(model, w=0.9, s=3).log_evidence(y=1, z=500) == approx(float(exact), rel=1e-12)


def test_evidence_that_a_statistics_rounding_would_decide_is_refused():
    model = derive("r ~ Gamma(a, rate=b); y[i] ~ Gamma(k, rate=r)").compile()
    y = 3 + 3e-6 * np.random.default_rng(0).normal(size=20)
    with pytest.raises(ValueError, match="rounding of"):
        model(a=2, b=1e-11, k=1e12).log_evidence(y=y)


@mp.workdps(50)
def test_evidence_under_a_large_known_constant():
    y, k = 3 + 3e-3 * np.random.default_rng(0).normal(size=20), mp.mpf(10**6)
    prior = build("r ~ Gamma(a, rate=b); y[i] ~ Gamma(k, rate=r)", a=1, b=1e-5, k=1e6)
    exact = (k - 1) * mp.fsum(map(mp.log, y)) - 20 * mp.loggamma(k) + mp.log(1e-5)
    exact += mp.loggamma(1 + 20 * k) - (1 + 20 * k) * mp.log(mp.fsum([1e-5, *y]))
    assert prior.log_evidence(y=y) == approx(float(exact), rel=1e-9)


@pytest.mark.parametrize("r, y", [(0.034, 10**11), (1e-12, 0), (1e12 + 0.3, 2), (2.5, 7)])
@mp.workdps(50)
def test_evidence_of_a_huge_count_with_a_fractional_size(r, y):
    constant = build("beta_negative_binomial", a=0.5, b=0.5, r=r).log_evidence(y=[y])
    by_row = build("p ~ Beta(0.5, 0.5); y[i] ~ NegativeBinomial(r[i], p)").log_evidence(
        y=[y], r=[r]
    )
    r = mp.mpf(r)
    exact = mp.rf(r, y) / mp.factorial(y) * mp.beta(r + 0.5, y + 0.5) / mp.pi
    assert [constant, by_row] == approx([float(mp.log(exact))] * 2, rel=1e-10, abs=1e-11)


@pytest.mark.parametrize("offset", [1e9, 1e12])
@mp.workdps(50)
def test_an_offset_predictive_is_exact_within_two_roundings_of_its_point(offset):
    y, x = offset + np.random.default_rng(0).normal(size=1000), offset + 1
    predictive = build("mu ~ Flat(); y[i] ~ Normal(mu, sd=1)").update(y=y).predictive()
    mean, sd, step = mp.fsum(y) / 1000, mp.sqrt(1.001), 2 * np.spacing(x)
    assert mp.ncdf(x - step, mean, sd) < predictive.cdf(x) < mp.ncdf(x + step, mean, sd)


def test_a_statistic_that_underflows_under_a_flat_prior_is_refused():
    with pytest.raises(ValueError, match="underflows"):
        build("mu ~ Flat(); y[i] ~ Gumbel(mu, 1)").update(y=[742, 743]).posterior["mu"]


def test_an_indexed_statistic_that_underflows_under_a_flat_prior_is_refused():
    prior = build("v[k] ~ InverseGamma(0, 0); y[i] ~ Normal(0, var=v[g[i]])")
    y, g = np.array([1.1, 2.3, -1.7, 0.4]), [0, 0, 1, 1]
    usual, small = (prior.log_evidence(y=y * s, g=g, improper=True) for s in (1, 1e-150))
    assert small + 4 * np.log(1e-150) == pytest.approx(usual)
    with pytest.raises(ValueError, match="underflows"):
        prior.log_evidence(y=y * 1e-161, g=g, improper=True)


def test_a_found_prior_keeps_the_squares_inside_its_functions_whole():
    model = "mu ~ ?; y[i] ~ Normal(1 / (1 + (mu - c)^2), sd=0.1); assume mu > {}, mu < {}"
    priors = (build(model.format(c, c + 3), mu_count=1, mu_eta=0.5, c=c) for c in (0, 10**6))
    near, far = (prior.update(y=[0.4, 0.6]).posterior["mu"] for prior in priors)
    assert far.cdf(1e6 + 1) == approx(near.cdf(1), rel=1e-7)


@pytest.mark.parametrize("y", [1e98, [1e98, 1]])
def test_a_log_mass_that_cancels_beyond_wide_numbers_is_refused(y):
    predictive = build("beta_binomial", a=1e16, b=1e54).predictive(m=1e98)
    with pytest.raises(ValueError, match="cancel by over 25 digits"):
        predictive.logpmf(y)


def test_one_row_whose_statistic_overflows_is_refused():
    with pytest.raises(ValueError, match="overflows"):
        build("r ~ Gamma(1, rate=1); y[i] ~ Poisson(r * exp(x[i]))").log_evidence(y=1, x=1000)


def test_regression_written_with_whole_matrices():
    model = """S ~ InverseWishart(nu, Psi); B ~ MatrixNormal(B0, rowcov=V, colcov=S)
    Y ~ MatrixNormal(X @ B, rowcov=I, colcov=S)"""
    prior = build(model, nu=4, Psi=np.eye(2), B0=np.zeros((1, 2)), V=np.eye(1), X=np.ones((3, 1)))
    assert prior.update(Y=np.ones((1, 3, 2))).posterior["B"].mean() == approx(np.full((1, 2), 0.75))
    assert prior.update(Y=np.ones((2, 3, 2))).posterior["B"].mean() == approx(
        np.full((1, 2), 6 / 7)
    )


@pytest.mark.parametrize("x, expected", [(5, 0), (1, 0.5), (-1, 0)])
def test_a_symbolic_density_keeps_its_support(x, expected):
    density = derive("th ~ Uniform(a, b); x[i] ~ Uniform(th - 1/2, th + 1/2)").predictive.density
    values = {"a_n": 0, "b_n": 1, "x": x}
    assert float(density.subs({s: values[s.name] for s in density.free_symbols})) == expected


def test_a_line_in_latents_of_a_users_gaussian_family():
    bell = """family Bell(m, s > 0):
        support -inf < x < inf
        density exp(-(x - m)^2 / (2 * s^2)) / (s * sqrt(2 * pi))
    \n"""
    rows = "f[i] = u + w * x[i]; y[i] ~ Normal(f[i], sd=1)"
    own, builtin = (
        build(f"{priors}; {rows}").update(x=[1, 2], y=[3, 5]).derived("f", x=4)
        for priors in (
            bell + "u ~ Bell(0, 2); w ~ Bell(1, 3)",
            "u ~ Normal(0, sd=2); w ~ Normal(1, sd=3)",
        )
    )
    assert own.interval(0.9) == approx(builtin.interval(0.9))
