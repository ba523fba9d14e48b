"""`observe y once`: formulas with no rows, and an object that is the prior until then."""

import pickle

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import stats

from derive import ModelError, NotConjugate, derive

COUNT = "beta_binomial_once"


@pytest.fixture
def prior(derived):
    return derived(COUNT).compile()(a=2, b=3, n=10)


def test_the_formulas_have_no_rows(derived):
    result = derived(COUNT)
    a, b, y, n = (result.symbols[name] for name in "abyn")
    assert [sp.expand(value) for value in result.updates.values()] == [a + y, b + n - y]
    assert not result.statistics
    assert "sum_" not in str(result) and "[" not in str(result)
    assert r"\sum" not in result.latex() and "iid" not in result.latex()


def test_the_object_is_the_prior_until_it_sees_the_value(prior):
    fit = prior.update(y=7)
    assert_allclose([prior.posterior["theta"].mean(), fit.posterior["theta"].mean()], [0.4, 0.6])
    assert_allclose(prior.predictive().pmf(7), stats.betabinom.pmf(7, 10, 2, 3))
    assert_allclose(fit.predictive().pmf(7), stats.betabinom.pmf(7, 10, 9, 6))
    assert_allclose(prior.log_evidence(y=7), stats.betabinom.logpmf(7, 10, 2, 3))
    assert_allclose(fit.discount(0).posterior["theta"].mean(), 0.4)


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda prior: prior.update(y=[1, 2]), "one value, not 2"),
        (lambda prior: prior.update(y=1).update(y=2), "observed once"),
        (lambda prior: prior.update(y=1).log_evidence(y=2), "second value"),
        (lambda prior: prior.statistics(y=1) + prior.statistics(y=2), "second value"),
        (lambda prior: prior.update(y=[1], weights=[2]), "no weights"),
        (lambda prior: prior.update(y=[1], by=[0], groups=2), "or groups"),
        (lambda prior: prior.update(y=1).discount(0.5), "discounted"),
        (lambda prior: prior.update(y=11), "y.* <= n"),
    ],
)
def test_anything_but_one_possible_value_is_refused(prior, misuse, words):
    with pytest.raises(ValueError, match=words):
        misuse(prior)


def test_batches_and_saving(prior, tmp_path):
    batch = type(prior)(a=[1, 2], b=3, n=10).update(y=[[7, 1]])
    assert_allclose(batch.posterior["theta"].mean(), [8 / 14, 3 / 15])
    assert_allclose(batch[1].posterior["theta"].mean(), 3 / 15)
    for model, mean in (prior, 0.4), (prior.update(y=7), 0.6):
        model.save(tmp_path / "fit.npz")
        for copy in type(prior).load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(model)):
            assert_allclose(copy.posterior["theta"].mean(), mean)


def test_a_batch_has_seen_the_value_throughout_or_not_at_all(prior):
    fit = prior.update(y=7)
    both = type(prior).concatenate([fit, prior.update(y=1)])
    assert_allclose(both.posterior["theta"].mean(), [0.6, 0.2])
    for models in [prior, fit], [fit, prior]:
        with pytest.raises(ValueError, match="observed once"):
            type(prior).concatenate(models)


def test_generalised_least_squares(derived):
    random = np.random.default_rng(0)
    X, root, y = random.normal(size=(5, 2)), random.normal(size=(5, 5)), random.normal(size=5)
    S = root @ root.T + np.eye(5)
    prior = derived("generalised_least_squares").compile()(X=X, S=S)
    beta, cov = prior.update(y=y).posterior["beta"], np.linalg.inv(X.T @ np.linalg.solve(S, X))
    assert_allclose(beta.mean(), cov @ X.T @ np.linalg.solve(S, y))
    assert_allclose(beta.cov(), cov)
    with pytest.raises(ValueError, match="improper: update with y"):
        prior.posterior["beta"]
    with pytest.raises(ValueError, match="improper|definite"):
        type(prior)(X=np.ones((5, 2)), S=S).update(y=y).posterior["beta"].mean()


@pytest.mark.parametrize("source", ["Beta(2, 3)", "Mixture(0.3 * Beta(2, 3), 0.7 * Beta(9, 1))"])
def test_rows_and_a_single_value_come_in_either_order(source):
    text = f"p ~ {source}; y ~ Binomial(10, p); z[i] ~ Bernoulli(p)"
    prior = derive(f"{text}; observe y once").compile()()
    rows, z = derive(text.replace("y ~", "y[j] ~")).compile()(), [1, 0, 0]
    whole, mean = rows.log_evidence(y=[7], z=z), rows.update(y=[7], z=z).posterior["p"].mean()
    assert_allclose(prior.log_evidence(y=7, z=z), whole)
    for first, second in ({"y": 7}, {"z": z}), ({"z": z}, {"y": 7}):
        fit = prior.update(**first)
        assert_allclose(prior.log_evidence(**first) + fit.log_evidence(**second), whole)
        assert_allclose(fit.update(**second).posterior["p"].mean(), mean)


def test_the_refusal_says_when_one_observation_would_do():
    with pytest.raises(NotConjugate, match="`observe x once`"):
        derive("mu ~ Flat(); x[i] ~ Cauchy(mu, g)")
    with pytest.raises(NotConjugate) as refusal:
        derive("mu ~ Normal(m, sd=s); y[i] ~ Cauchy(mu, g)")
    assert "once" not in str(refusal.value)


def test_once_is_an_ordinary_name_elsewhere():
    model = derive("p ~ Beta(1, 1); once ~ Binomial(4, p); observe once once").compile()
    assert_allclose(model().update(once=2).posterior["p"].mean(), 0.5)
    assert derive("p ~ Beta(once, 1); y[i] ~ Bernoulli(p)").constants == ("once",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y[i] ~ Binomial(n, p)", "has rows"),
        ("y ~ Binomial(n, p); z[i] ~ Binomial(y, p)", "observed with it"),
    ],
)
def test_a_single_observation_has_no_rows(text, words):
    with pytest.raises(ModelError, match=words):
        derive(f"p ~ Beta(a, b); {text}; observe y once")
