"""A refusal offers only cures that work, and only counterexamples that the model allows."""

import re

import pytest
from pytest import approx

from derive import ModelError, NotConjugate, derive, gibbs


def refusal(text, error=NotConjugate):
    with pytest.raises(error) as caught:
        derive(text)
    return str(caught.value)


def test_a_prior_that_needs_the_old_bounds_is_offered_with_them():
    row, bounds = "y[i] ~ Poisson(u * v * (t - t^2))", "assume t > 0, t < 1, u > 0, v > 0"
    priors = "t ~ Beta(a, b); u ~ LogNormal(0, sd=1); v ~ LogNormal(0, sd=1)"
    assert f"add `{bounds}`" in refusal(f"{priors}; {row}")
    assert derive(f"t ~ ?; u ~ ?; v ~ ?; {row}; {bounds}").updates


def test_a_sampler_is_offered_only_if_it_derives():
    text = "t ~ Normal(0, sd=1); y[i] ~ Cauchy(t, 1)"
    assert "Gibbs sampling works" in refusal(text) and gibbs(text).conditionals
    assert "No Gibbs sampler was found" in refusal("t ~ ?; y[i] ~ Cauchy(t, 1)")


def test_a_joint_prior_is_offered_whole():
    text = """k ~ Gamma(a, rate=b); r ~ LogNormal(0, sd=1); c ~ LogNormal(0, sd=1)
    y[i] ~ Gamma(k, rate=r); x[j] ~ Gamma(k, rate=c)"""
    assert "write `k ~ ?` and `r ~ ?` and `c ~ ?`." in refusal(text)


def test_a_latent_stays_within_its_priors_own_bounds():
    assert gibbs("t ~ Uniform(0, c); y[i] ~ Bernoulli(t / c)").conditionals
    assert "reaches outside" in refusal(
        "t ~ Uniform(c, c + 1e-6); y[i] ~ Bernoulli(t / c)", ModelError
    )
    message = refusal("t ~ Uniform(0, c); y[i] ~ Bernoulli(2 * t / c)", ModelError)
    point = {name: float(x) for name, x in re.findall(r"\b([tc]) = ([\d.]+)", message)}
    assert point["c"] / 2 < point["t"] <= point["c"]


def test_a_counterexample_keeps_a_mixtures_weights():
    text = "p ~ Mixture(u * Beta(1, 1), v * Beta(2, 2)); y[i] ~ Bernoulli(p * u + 2 * v)"
    point = dict(re.findall(r"\b([uv]) = ([\d.]+)", refusal(text, ModelError)))
    assert float(point["u"]) + float(point["v"]) == approx(1, abs=0.01)
