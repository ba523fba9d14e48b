"""A batch of large counts keeps its digits without double-double numbers."""

import mpmath as mp
import numpy as np
import pytest
from conjugates._families.beta_binomial import BetaBinomial
from conjugates._families.beta_negative_binomial import BetaNegativeBinomial
from conjugates._families.binomial import Binomial
from conjugates._families.dirichlet_multinomial import DirichletMultinomial
from conjugates._families.hypergeometric import Hypergeometric
from conjugates._families.multinomial import Multinomial
from conjugates._families.negative_binomial import NegativeBinomial
from conjugates._families.poisson import Poisson
from conjugates._runtime.core import evaluation
from conjugates._runtime.linalg.linear import vector


def log_beta(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def negative_binomial(x, r, p):
    return r * mp.log(p) + x * mp.log1p(-p) - log_beta(r, x + 1) - mp.log(r + x)


def beta_binomial(x, n, a, b):
    return log_beta(a + x, b + n - x) - log_beta(a, b) - log_beta(x + 1, n - x + 1) - mp.log(n + 1)


def beta_negative_binomial(x, r, a, b):
    return log_beta(a + r, b + x) - log_beta(a, b) - log_beta(r, x + 1) - mp.log(r + x)


def poisson(x, rate):
    return x * mp.log(rate) - rate - mp.loggamma(x + 1)


def binomial(x, n, p):
    return x * mp.log(p) + (n - x) * mp.log1p(-p) - log_beta(x + 1, n - x + 1) - mp.log(n + 1)


def hypergeometric(x, total, successes, draws):
    parts = (x, successes), (draws - x, total - successes)
    return sum(binomial(k, n, 0.5) for k, n in parts) - binomial(draws, total, 0.5)


def multinomial(x, p):
    terms = (k * mp.log(share) - mp.loggamma(k + 1) for k, share in zip(x, p, strict=True))
    return mp.loggamma(sum(x) + 1) + sum(terms)


def dirichlet_multinomial(x, alpha):
    def log_ways(count, weight):
        return mp.loggamma(weight + count) - mp.loggamma(weight) - mp.loggamma(count + 1)

    return sum(map(log_ways, x, alpha)) - log_ways(sum(x), sum(alpha))


def cases(rng, least, most, size=150):
    def spread():
        return 10 ** rng.uniform(least, most, size)

    yield NegativeBinomial, negative_binomial, (spread(), rng.uniform(0.01, 0.99, size))
    yield Poisson, poisson, (spread(),)
    yield Binomial, binomial, (np.ceil(spread()), rng.integers(1, 1024, size) / 1024)
    total = np.ceil(spread()) + 2
    yield Hypergeometric, hypergeometric, (total, np.ceil(total / 3), np.ceil(total / 2))
    yield BetaBinomial, beta_binomial, (np.ceil(spread()), spread(), spread())
    yield BetaNegativeBinomial, beta_negative_binomial, (spread(), 1 + spread(), spread())


@pytest.mark.parametrize(("least", "most"), [(-8, 15), (-1, 5), (4, 9)])
def test_digits_near_the_mean_in_the_tails_and_at_the_ends(least, most):
    rng = np.random.default_rng(0)
    for family, exact, parameters in cases(rng, least, most):
        counts = family(*parameters)
        x = np.floor(counts.mean() * rng.choice([0, 1e-6, 0.5, 0.999, 1, 1, 1, 30], 150))
        x = np.minimum(x, np.minimum(counts.support()[1], 1e15))
        with mp.workdps(60):
            wanted = [float(exact(*map(mp.mpf, row))) for row in zip(x, *parameters, strict=True)]
        np.testing.assert_allclose(counts.logpmf(x), wanted, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize(("least", "most"), [(-8, 15), (-1, 5), (4, 9)])
@pytest.mark.parametrize("known", [False, True], ids=["Dirichlet shares", "known shares"])
def test_digits_of_vectors_of_counts(least, most, known):
    rng = np.random.default_rng(0)
    alpha = 10 ** rng.uniform(least, most, (100, 3))
    trials = np.ceil(10 ** rng.uniform(least, most, 100))
    alpha /= alpha.sum(1, keepdims=True) if known else 1
    family, exact = (
        (Multinomial, multinomial) if known else (DirichletMultinomial, dirichlet_multinomial)
    )
    counts = family(trials, vector(alpha))
    x = counts.rvs(random_state=0)
    x[::5] = x[::5, ::-1]  # far into the tails
    with mp.workdps(60):
        rows = zip(*(mp.matrix(each.tolist()).tolist() for each in (x, alpha)), strict=True)
        wanted = [float(exact(*row)) for row in rows]
    np.testing.assert_allclose(counts.logpmf(x), wanted, rtol=1e-11, atol=1e-11)


def test_typical_counts_need_no_double_double(monkeypatch):
    monkeypatch.delattr(evaluation, "_add_in_double_double")
    for family, _, parameters in cases(np.random.default_rng(0), 5, 6):
        counts = family(*parameters)
        assert np.isfinite(counts.logpmf(np.floor(counts.mean() + counts.std()))).all()


def test_points_outside_the_support_are_impossible():
    found = BetaBinomial(1e6, np.full((100, 1), 2.0), 3.0).logpmf([-1, 0.5, 1e6 + 1, np.nan])
    np.testing.assert_array_equal(found, [[-np.inf, -np.inf, -np.inf, np.nan]] * 100)
