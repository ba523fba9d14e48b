"""Priors that are not conjugate, and functions of two latents, against direct quadrature."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from derive import derive
from derive.runtime.integrate import trapezoid
from derive.runtime.integrate.far_tails import log_width
from derive.runtime.integrate.integrand import Integrand
from derive.runtime.special.functions import log

Y = np.array([0.2, 0.5, 0.35, 0.6, 0.41])
U = np.linspace(-9, 4.5, 300)
POSITIVE = np.exp(U)


@pytest.mark.parametrize(
    ("text", "first", "weight", "row"),
    [
        (
            "a ~ Gamma(2, rate=1); y[i] ~ Beta(a, b)",
            POSITIVE,
            stats.gamma.pdf(POSITIVE, 2) * POSITIVE,
            stats.beta,
        ),
        (
            "a ~ Normal(0, sd=1); y[i] ~ Normal(a, precision=b)",
            U + 2,
            stats.norm.pdf(U + 2),
            lambda a, b: stats.norm(a, b**-0.5),
        ),
    ],
)
def test_two_scalars_with_independent_priors(text, first, weight, row):
    prior = derive(f"b ~ Gamma(3, rate=1); {text}").compile()()
    a, b = first[:, None], POSITIVE
    joint = (
        weight[:, None] * stats.gamma.pdf(b, 3) * b * np.prod([row(a, b).pdf(y) for y in Y], axis=0)
    )
    fit, whole = prior.update(y=Y), joint.sum()
    assert prior.posterior["b"].mean() == approx(3)
    assert prior.log_evidence(y=Y) == approx(np.log(whole * (U[1] - U[0]) ** 2))
    assert fit.posterior["b"].mean() == approx((b * joint).sum() / whole)
    assert fit.posterior["a"].pdf(first[160]) == approx(
        joint[160].sum() / whole / np.gradient(first)[160], rel=1e-3
    )
    new = fit.predictive()
    assert new.pdf(0.3) == approx((row(a, b).pdf(0.3) * joint).sum() / whole)
    assert new.mean() == approx((row(a, b).mean() * joint).sum() / whole)
    assert (row(a, b).cdf(new.ppf(0.1)) * joint).sum() / whole == approx(0.1)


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
    above = integrate.quad(lambda p: stats.beta.pdf(p, 2, 3) * stats.beta.sf(p + 0.1, 3, 2), 0, 0.9)
    assert lift.sf(0.1) == approx(above[0])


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
