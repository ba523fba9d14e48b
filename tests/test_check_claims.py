"""The check holds a class to all that was derived, and lists what it could not compare."""

import re

import numpy as np
import pytest

from derive import gibbs
from derive.emit.code.cases import snake_case
from derive.emit.code.family_class import builtin_source
from derive.emit.code.loader import load
from derive.verify import check, check_sampler

CONFLICT = {"mu0": 0, "tau0": 1, "a": 1, "b": 1}, {"y": np.tile([19.9, 20.1], 35)}


def checked(derivation, source):
    families = {snake_case(name): builtin_source(name) for name in derivation.source.families}
    return check(derivation.solution, getattr(load(source, families), derivation.name))


def without(source, function):
    """The source with no entry for this function in its manifest."""
    source, removed = re.subn(rf"'\w+': {function}\b,? ?", "", source)
    assert removed == 1
    return source


@pytest.mark.parametrize(
    ("model", "function", "fault"),
    [
        ("normal_gamma", "_predictive_y", "predictive of y"),
        ("normal_gamma", "_marginal_mu", "marginal of mu"),
        ("gamma_poisson", "_marginal_lam", "marginal of lam"),
        ("normal_gamma", "_likelihood_y", "likelihood of y"),
        ("r ~ Gamma(a, rate=b); y[i] ~ Poisson(r); f = 2 * r", "_derived_f", "posterior of f"),
    ],
)
def test_a_deleted_distribution_fails(derived, model, function, fault):
    report = checked(derived(model), without(derived(model).source.source, function))
    assert report.verdict == "failed" and fault in report.fault


def test_a_wrong_likelihood_fails(derived):
    source = derived("normal_gamma").source.source
    report = checked(derived("normal_gamma"), source.replace("(mean=mu, ", "(mean=mu + 5, "))
    assert {failure.quantity for failure in report.failures} == {"log likelihood of y"}


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("moment", ["mean", "var"])
@pytest.mark.parametrize("latent", ["tau", "mu"])
def test_a_moment_that_is_not_finite_fails(derived, monkeypatch, latent, moment, value):
    derivation = derived("normal_gamma")
    family = type(derivation.compile()(a=1, b=1, mu0=0, c=1).posterior[latent])
    monkeypatch.setattr(family, moment, lambda self: value)
    report = derivation.check({"a": 20})
    assert f"{moment} of {latent}" in {failure.quantity for failure in report.failures}


def test_a_mean_that_is_rightly_infinite_is_listed(derived):
    """A log-t has no mean, however tame its draws."""
    y = np.exp(np.random.default_rng(0).normal(0, 0.1, 40))
    report = derived("log_normal_gamma").check({"a": 2, "b": 0.01, "mu0": 0, "c": 1}, {"y": y})
    assert report.passed, report
    assert "mean of a new y" in dict(report.omissions)


@pytest.mark.parametrize(
    ("model", "quantity"),
    [
        ("von_mises_direction", "moments of mu"),
        ("beta_shapes", "predictive of y"),
        ("mu ~ Normal(m, sd=s); y[i] ~ Normal(mu, sd=1); f = mu^2", "posterior of f"),
    ],
)
def test_what_is_left_out_is_listed(derived, model, quantity):
    report = derived(model).check()
    assert report.passed and f"not compared: {quantity} (" in str(report)


@pytest.mark.parametrize("data", [None, {"y": np.linspace(0.1, 0.5, 300)}])
def test_a_pole_and_two_peaks_do_not_fail_right_code(derived, data):
    report = derived("s ~ ?; y[i] ~ Exponential(rate=abs(s))").check(data=data)
    assert report.passed, report


def test_a_sampler_is_checked_on_the_given_data():
    report = gibbs("normal_independent").check(data={"y": [0.3, 1.2, -0.4, 2.0, 0.9, 1.1]})
    assert report.passed, report
    assert "draws of mu" in {comparison.quantity for comparison in report.comparisons}


@pytest.mark.parametrize(("start", "verdict"), [(0.0, "failed"), (20.0, "passed")])
def test_stranded_chains_fail(start, verdict):
    """The posterior has a minor peak near the prior, and all but 3e-53 of its mass near 20."""
    derivation = gibbs("normal_independent")

    class Started(derivation.compile()):
        def sample(self, *, y, chains, random_state, **_):
            state = {"mu": np.full(chains, start), "tau": np.full(chains, 100 if start else 1e-3)}
            for _ in range(20):
                state = self.sweep(state, random_state=random_state, y=y)
            return {name: draws[:, None] for name, draws in state.items()}

    report = check_sampler(derivation.solution, Started, *CONFLICT)
    assert report.verdict == verdict, report
    assert all(failure.quantity.startswith("draws of") for failure in report.failures)


def test_a_prior_too_vague_to_simulate_does_not_fail_right_code():
    vague = {"mu0": 0, "tau0": 1e-6, "a": 0.001, "b": 0.001}
    report = gibbs("normal_independent").check(vague)
    assert report.passed, report
    assert "too vague" in dict(report.omissions)["the joint distribution after sweeps"]


def test_a_funnel_does_not_fail_right_code():
    model = """mu ~ Normal(0, var=1e6); tw ~ Gamma(0.001, rate=0.001); tb ~ Gamma(0.001, rate=0.001)
    d[i] ~ Normal(0, precision=tb); y[i] ~ MvNormal(mu + d[i], precision=tw * I)"""
    random = np.random.default_rng(0)
    y = random.normal(1.4, 0.13, (10, 1)) + random.normal(0, 0.14, (10, 2))
    assert gibbs(model).check(data={"y": y}).verdict != "failed"


def test_data_beyond_importance_sampling_are_listed():
    report = gibbs("pump_failures").check(data={"y": np.arange(70) % 5, "t": 2.0})
    assert report.passed and "dimensions" in dict(report.omissions)["the weights of distant peaks"]
    assert "balance" in report.method


def test_indices_do_not_collide_in_the_names_of_functions(derived):
    text = "l ~ Gamma(a, rate=b); y[i] ~ Poisson(l); w[evidence_i] ~ Poisson(l)"
    assert derived(text).compile()(a=1, b=1).update(y=[1, 2], w=[4]).updates["a_n"] == 8
    assert derived(text).check().passed
    text = "l ~ Gamma(a, rate=b); r ~ Gamma(a, rate=b); y[i] ~ Poisson(l * r * t[i]);"
    assert (
        gibbs(text + "u[i_for_l] ~ Gamma(a, rate=l); w[i_for_l] ~ Poisson(u[i_for_l])")
        .check()
        .passed
    )
