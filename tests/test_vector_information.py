"""Entropies, divergences, marginals and modes of vectors and matrices that have no one formula."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from derive.emit.code.cases import snake_case
from derive.emit.code.family_class import builtin_source, with_components
from derive.emit.code.loader import load
from derive.runtime.linalg.linear import definite, vector

S, R = np.array([[2, 0.6], [0.6, 1]]), np.array([[0.5, -0.2], [-0.2, 3]])


def family(name):
    others = {snake_case(each): builtin_source(each) for each in with_components([name])}
    return getattr(load(builtin_source(name), others), name)


def elliptical(df, loc, scale):
    args = vector(np.array(loc, float)), definite(np.array(scale, float))
    return family("MvNormal")(*args) if df is None else family("MvStudentT")(df, *args)


@pytest.mark.parametrize(("own", "other"), [(4.0, 7.0), (None, 3.0), (5.0, None)])
def test_the_divergence_of_two_vectors_is_the_double_integral(own, other):
    p, q = elliptical(own, [1, 0], S), elliptical(other, [-1, 2], R)
    t = np.linspace(-9, 9, 301)
    x = np.stack(np.meshgrid(np.sinh(t), np.sinh(t)), -1)
    terms = p.pdf(x) * (p.logpdf(x) - q.logpdf(x)) * np.outer(np.cosh(t), np.cosh(t))
    assert_allclose(p.kl(q), terms.sum() * (t[1] - t[0]) ** 2, 1e-8)


def test_the_divergence_of_students_at_any_degrees_of_freedom():
    df = np.array([0.01, 1, 30, 1e12])
    p = elliptical(df, [1, 0], S)
    assert_allclose(p.kl(p), 0, atol=1e-10)
    normals = elliptical(None, [1, 0], S), elliptical(None, [0, 2], R)
    assert_allclose(p.kl(elliptical(df, [0, 2], R))[-1], normals[0].kl(normals[1]), 1e-9)
    assert list(np.isinf(p.kl(normals[1]))) == [True, True, False, False]


def test_counts_have_the_entropy_and_divergence_of_their_list():
    shares, weights = np.array([[0.2, 0.5, 0.3], [0.4, 0.6, 0]]), np.array([0.5, 2, 3])
    p = family("Multinomial")(6.0, vector(shares))
    q = family("DirichletMultinomial")(6.0, vector(weights))
    x = np.array([each for each in itertools.product(range(7), repeat=3) if sum(each) == 6])
    own, other = p.pmf(x[:, None]), q.pmf(x[:, None])
    assert_allclose(p.entropy(), stats.entropy(own))
    assert_allclose(q.entropy(), stats.entropy(other))
    assert_allclose(p.kl(q), special.rel_entr(own, other).sum(0))
    assert_allclose(q.kl(p), special.rel_entr(other, own).sum(0))
    assert p.kl(family("DirichletMultinomial")(7.0, vector(weights)))[0] == np.inf


@pytest.mark.parametrize("name", ["Wishart", "InverseWishart"])
def test_a_diagonal_entry_has_a_marginal(name):
    dist = family(name)(np.array([7.0, 9.0]), definite(S))
    entry = dist[1, 0, 0]
    assert_allclose([entry.mean(), entry.var()], [dist.mean()[1, 0, 0], dist.var()[1, 0, 0]])
    assert stats.kstest(dist.rvs(2000, 0)[:, 1, 0, 0], entry.cdf).pvalue > 0.01
    low, high = (end[1] for end in dist.interval(0.9))
    assert_allclose([low[0, 0], high[0, 0]], entry.interval(0.9))
    assert np.isnan(low[0, 1])
    with pytest.raises(NotImplementedError, match="diagonal"):
        dist[1, 0]


def test_the_joint_mode_under_a_mixture(derived):
    model = """
    tau ~ Gamma(3, rate=2)
    mu ~ Mixture(w * Normal(0, precision=tau), (1 - w) * Normal(1.5, precision=2 * tau))
    y[i] ~ Normal(mu, precision=tau)
    """
    fit = derived(model).compile()(w=[0.2, 0.8]).update(y=0.5)
    mode = fit.posterior.mode()
    for k in range(2):
        best = optimize.minimize(
            lambda z, k=k: -fit[k].posterior.logpdf({"mu": z[0], "tau": z[1]}),
            [0.5, 1],
            method="Nelder-Mead",
            tol=1e-8,
        )
        assert_allclose([mode["mu"][k], mode["tau"][k]], best.x, 1e-6)
