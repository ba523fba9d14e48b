"""A whole-number latent whose rows have no statistic of a fixed size, against direct sums."""

import pickle

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy import special, stats

from derive import derive

Y, N = np.array([3, 5, 2, 7, 5]), np.arange(200)


def joint(y, weights=1, p=0.4):
    rows = stats.binom.pmf(np.array(y), N[:, None], p) ** weights
    return stats.poisson.pmf(N, 10) * rows.prod(axis=1)


def mean(*args, **options):
    return np.average(N, weights=joint(*args, **options))


@pytest.fixture(scope="module")
def model():
    return derive("N ~ Poisson(10); y[i] ~ Binomial(N, p)").compile()


def test_an_unknown_number_of_trials(model):
    prior = model(p=0.4)
    fit = prior.update(y=Y)
    assert prior.posterior["N"].mean() == approx(10)
    assert fit.posterior["N"].mean() == approx(mean(Y))
    assert prior.log_evidence(y=Y) == approx(np.log(joint(Y).sum()))
    after = joint([*Y, 9]).sum() / joint(Y).sum()
    assert [fit.predictive().pmf(9), np.exp(fit.log_evidence(y=[9]))] == approx([after, after])


def test_rows_may_come_in_any_way(model):
    prior, weights = model(p=0.4), np.array([2, 0.5, 1, 0, 1])
    pieces = prior.update(y=3).update(prior.statistics(y=Y[1:3]) + prior.statistics(y=Y[3:]))
    assert pickle.loads(pickle.dumps(pieces)).posterior["N"].mean() == approx(mean(Y))
    assert prior.update(y=Y, weights=weights).posterior["N"].mean() == approx(mean(Y, weights))
    assert pieces.discount(0.5).posterior["N"].mean() == approx(mean(Y, 0.5))
    groups = prior.update(y=Y, by=[0, 0, 1, 1, 0], groups=2)
    both = model.concatenate([groups, prior.update(y=[1])])
    expected = [mean([3, 5, 5, 4]), mean([2, 7, 4]), mean([1, 4])]
    assert both.update(y=[[4]]).posterior["N"].mean() == approx(expected)
    batch = model(p=[0.4, 0.7]).update(y=Y[:, None])
    assert batch.posterior["N"].mean() == approx([mean(Y), mean(Y, p=0.7)])


def test_both_binomial_parameters():
    d = derive("N ~ DiscreteUniform(1, 60); p ~ Beta(2, 2); y[i] ~ Binomial(N, p)")
    trials = np.arange(7, 61)
    a, b = 2 + Y.sum(), 2 + 5 * trials - Y.sum()
    weights = special.comb(trials[:, None], Y).prod(axis=1) * special.beta(a, b)
    posterior = d.compile()().update(y=Y).posterior
    assert posterior["N"].mean() == approx(np.average(trials, weights=weights))
    assert posterior["p"].mean() == approx(np.average(a / (a + b), weights=weights))
    assert d.latex(steps=True) and d.log_evidence is not None


@pytest.mark.parametrize(("lower", "upper"), [(1, 400), (3, 6), (60, 400)])
def test_a_truncated_count_stays_whole(lower, upper):
    model = "N ~ Truncated(Poisson(lam), lower=lo, upper=hi); y[i] ~ Binomial(N, c)"
    prior = derive(model).compile()(lam=2, c=0.4, lo=lower, hi=upper)
    N = np.arange(lower, upper + 1)
    masses = stats.poisson.pmf(N, 2)
    joint = masses / masses.sum() * stats.binom.pmf([[1], [2]], N, 0.4).prod(0)
    assert prior.log_evidence(y=[1, 2]) == pytest.approx(np.log(joint.sum()))
    assert prior.update(y=[1, 2]).posterior["N"].mean() == pytest.approx(N @ joint / joint.sum())


def test_an_exported_series_keeps_its_digits_or_refuses():
    d = derive("N ~ Improper(1 / N); m ~ Hypergeometric(N, n1, n2); observe m once")
    names = [d.symbols[name] for name in ("N", "m", "n1", "n2")]
    log_mass = sp.lambdify(names, d.posterior["N"].log_density)
    wanted = d.compile()(n1=30, n2=20).update(m=7).posterior["N"].logpmf(108)
    assert log_mass(108, 7, 30, 20) == pytest.approx(wanted)
    with pytest.raises(ValueError, match="peaks after"):
        log_mass(100_000, 10, 1000, 1000)
