"""Priors that are not conjugate, and functions of two latents, against direct quadrature."""

import pickle

import numpy as np
from pytest import approx, raises
from scipy import integrate, special, stats

from derive import NotConjugate, derive
from derive.runtime.integrate import trapezoid
from derive.runtime.integrate.far_tails import log_width
from derive.runtime.integrate.integrand import Integrand
from derive.runtime.special.functions import log

Y = np.array([0.2, 0.5, 0.35, 0.6, 0.41])
U, STEP = np.linspace(-9, 4.5, 136, retstep=True)
POSITIVE = np.exp(U)


def test_both_shapes_of_a_beta():
    prior = derive("a ~ Gamma(2, 1); b ~ Gamma(3, 1); y[i] ~ Beta(a, b)").compile()()
    a, b = POSITIVE[:, None], POSITIVE
    row = stats.beta(a, b)
    joint = a**2 * b**3 / 2 * np.exp(-a - b) * np.prod([row.pdf(y) for y in Y], axis=0) * STEP**2
    fit, weights = prior.update(y=Y), joint / joint.sum()
    assert prior.log_evidence(y=Y) == approx(np.log(joint.sum()))
    assert fit.posterior["a"].pdf(a[80, 0]) == approx(weights[80].sum() / STEP / a[80, 0])
    assert fit.posterior["b"].pdf(b[80]) == approx(weights[:, 80].sum() / STEP / b[80])
    new = fit.predictive()
    assert new.pdf(0.3) == approx((row.pdf(0.3) * weights).sum())
    assert new.mean() == approx((row.mean() * weights).sum())
    assert (row.cdf(new.ppf(0.1)) * weights).sum() == approx(0.1)


def test_independent_priors_on_a_mean_and_a_precision():
    text = "mu ~ N(0, 1); tau ~ Gamma(3, 1); y[i] ~ N(mu, precision=tau)"
    with raises(NotConjugate, match="A conjugate prior exists.*pass `numerical=True`"):
        derive(text)
    prior = pickle.loads(pickle.dumps(derive(text, numerical=True).compile()()))
    assert derive(f"# derive: --numerical\n{text}").posterior["tau"].family is None
    mu, tau = U[:, None] + 2, POSITIVE
    row = stats.norm(mu, tau**-0.5)
    joint = stats.norm.pdf(mu) * tau**3 * np.exp(-tau) * np.prod([row.pdf(y) for y in Y], axis=0)
    fit, weights = prior.update(y=Y), joint / joint.sum()
    assert prior.posterior["tau"].mean() == approx(3)
    assert fit.posterior["mu"].mean() == approx((mu * weights).sum())
    assert fit.posterior["tau"].mean() == approx((tau * weights).sum())
    assert fit.predictive().pdf(0.3) == approx((row.pdf(0.3) * weights).sum())


def test_genetic_linkage():
    d = derive("""
        t ~ Beta(1, 1); observe y once
        y ~ Multinomial(n, [1 / 2 + t / 4, (1 - t) / 4, (1 - t) / 4, t / 4])
    """)
    t = np.linspace(0, 1, 2001)
    kernel = (2 + t) ** 125 * (1 - t) ** 38 * t**34
    fit = d.compile()(n=197).update(y=[125, 18, 20, 34])
    assert fit.posterior["t"].mean() == approx(kernel @ t / kernel.sum())


def test_a_ratio_of_rates_has_a_name():
    d = derive("""
        a ~ Gamma(2, rate=1); b ~ Gamma(3, rate=2); x[i] ~ Poisson(a); y[j] ~ Poisson(b)
        ratio = a / b; share = a / (1 + a)
    """)
    fit = d.compile()().update(x=[4], y=[1, 0])
    assert d.derived["ratio"].family == "BetaPrime"
    assert fit.derived("ratio").cdf(3) == approx(stats.betaprime.cdf(3, 6, 4, scale=2))
    assert fit.derived("share").cdf(0.75) == approx(stats.gamma.cdf(3, 6, scale=0.5))


def test_a_difference_of_proportions():
    d = derive("""
        p ~ Beta(1, 1); q ~ Beta(1, 1); x[i] ~ Bernoulli(p); y[j] ~ Bernoulli(q); lift = q - p
    """)
    lift = d.compile()().update(x=[1, 0, 0], y=[1, 1, 0]).derived("lift")
    p, q = stats.beta(2, 3), stats.beta(3, 2)
    density = [
        integrate.quad(lambda x, d=d: p.pdf(x) * q.pdf(x + d), 0, 1)[0] for d in (-0.5, 0.25)
    ]
    assert lift.pdf([-0.5, 0.25]) == approx(density)


def test_the_trapezoidal_rule_leaves_what_it_cannot_settle():
    shapes = np.array([1e-3, 0.5, 3, 1e4, 1e9, -0.5])
    f = Integrand(lambda x, a: ((a - 1) * log(x), -x), (shapes,), shapes.shape)
    with np.errstate(all="ignore"):
        logs = trapezoid.log_masses(f, np.arange(6), np.zeros((6, 1)), np.full((6, 1), np.inf))
    heights = -stats.gamma.logpdf(1, shapes[:5]) - 1
    assert logs[:, 0] == approx([*heights, np.inf], rel=1e-10)


def test_a_tail_that_rises_again_has_no_width():
    def terms(x):
        return (400 * (x - 2) * (x - 2),)

    assert log_width(terms, [], 1.0, 2.0, 0.0) == approx(-np.log(800), abs=0.01)
    assert np.isnan(log_width(terms, [], 1.0, 3.0, 0.0))


def test_a_uniform_by_its_centre_and_width():
    d = derive("m ~ Flat(); w ~ Improper(1 / w); y[i] ~ Uniform(m - w / 2, m + w / 2)")
    fit, spread = d.compile()().update(y=Y), np.ptp(Y)
    assert fit.posterior["w"].cdf(1) == approx(stats.beta.sf(spread, 4, 2))
    assert fit.posterior["m"].pdf(0.5) == approx(4 / spread * (spread / 0.6) ** 5)
    assert fit.predictive().pdf(0.3) == approx(4 / 6 / spread)


def test_a_log_odds_ratio_when_every_trial_succeeds():
    d = derive("""
        p ~ Beta(1/2, 1/2); q ~ Beta(1/2, 1/2); x[i] ~ Bernoulli(p); y[j] ~ Bernoulli(q)
        ratio = logit(p) - logit(q)
    """)
    ratio = d.compile()().update(x=[0] * 5, y=[1] * 5).derived("ratio")

    def density(u):
        """That of logit(p), and of -logit(q)."""
        return np.exp(0.5 * u - 6 * np.logaddexp(0, u)) / special.beta(0.5, 5.5)

    u = np.arange(-150, 50, 0.1)
    wanted = [0.1 * density(u) @ density(r - u) for r in (-60, -5, 3)]
    assert ratio.pdf([-60, -5, 3]) == approx(wanted, rel=1e-8, abs=0)


def test_a_mixture_of_dirichlets_predicts_counts():
    d = derive("p ~ Mixture(0.3 * Dirichlet(a), 0.7 * Dirichlet(b)); y[i] ~ Multinomial(m[i], p)")
    parts = [stats.dirichlet_multinomial.pmf([1, 2], alpha, 3) for alpha in ([1, 2], [4, 1])]
    found = d.compile()(a=[1, 2], b=[4, 1]).predictive(m=3).pmf([1, 2])
    assert found == approx(0.3 * parts[0] + 0.7 * parts[1])


def test_a_bit_keeps_log_odds_past_the_range_of_probabilities():
    d = derive("s ~ Bernoulli(1/2); y[i] ~ Normal(2 * s - 1, sd=1)")
    bit = d.compile()().update(y=[[1000, -1]]).posterior["s"]
    assert bit.logpmf(0) == approx([-2000, -np.log1p(np.exp(-2))])
    assert bit.logcdf(0) == approx(bit.logpmf(0))
