"""Log areas, expectations, shortest intervals, entropy and divergence, against other libraries."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from derive.emit.code.family_class import builtin_source
from derive.emit.code.loader import load
from derive.runtime.distributions.mixture import mix
from derive.runtime.linalg.linear import definite, vector


def make(name, *args):
    args = [float(x) if isinstance(x, int) else x for x in args]
    return getattr(load(builtin_source(name), {}), name)(*args)


SCALARS = {
    "Normal": ((1, 2), stats.norm),
    "StudentT": ((7, 1, 2), stats.t),
    "Laplace": ((1, 2), stats.laplace),
    "Logistic": ((1, 2), stats.logistic),
    "Gumbel": ((1, 2), stats.gumbel_r),
    "Gamma": ((3, 2), lambda a, b: stats.gamma(a, scale=1 / b)),
    "Exponential": ((2,), lambda b: stats.expon(scale=1 / b)),
    "InverseGamma": ((6, 2), lambda a, b: stats.invgamma(a, scale=b)),
    "LogNormal": ((1, 0.5), lambda m, s: stats.lognorm(s, scale=np.exp(m))),
    "HalfNormal": ((2,), lambda s: stats.halfnorm(scale=s)),
    "Rayleigh": ((2,), lambda s: stats.rayleigh(scale=s)),
    "Weibull": ((3, 2), lambda k, s: stats.weibull_min(k, scale=s)),
    "Lomax": ((6, 2), lambda k, s: stats.lomax(k, scale=s)),
    "BetaPrime": ((3, 7, 2), lambda a, b, s: stats.betaprime(a, b, scale=s)),
    "InverseGaussian": ((1, 2), lambda m, s: stats.invgauss(m / s, scale=s)),
    "Beta": ((3, 5), stats.beta),
    "Bernoulli": ((0.3,), stats.bernoulli),
    "Binomial": ((20, 0.3), stats.binom),
    "Geometric": ((0.3,), stats.geom),
    "NegativeBinomial": ((4, 0.3), stats.nbinom),
    "Poisson": ((7.5,), stats.poisson),
    "BetaBinomial": ((20, 2, 3), stats.betabinom),
}


@pytest.mark.parametrize("name", SCALARS)
def test_scalar_families_agree_with_scipy(name):
    args, scipys = SCALARS[name]
    moved = (*args[:-1], args[-1] * 1.1)
    ours, theirs, other = make(name, *args), scipys(*args), scipys(*moved)
    log = "logpmf" if hasattr(ours, "pmf") else "logpdf"
    x = theirs.ppf([0.01, 0.5, 0.6])
    assert_allclose([ours.logcdf(x), ours.logsf(x)], [theirs.logcdf(x), theirs.logsf(x)], 1e-9)
    assert_allclose([ours.entropy(), ours.moment(3)], [theirs.entropy(), theirs.moment(3)], 1e-6)
    ends = dict(zip(("lb", "ub"), (theirs.ppf(1e-13), theirs.isf(1e-13)), strict=True))
    want = theirs.expect(lambda x: getattr(theirs, log)(x) - getattr(other, log)(x), **ends)
    assert_allclose(ours.kl(make(name, *moved)), want, 1e-5)
    low, high = ours.hdi(0.9)
    assert theirs.cdf(high) - theirs.cdf(low - ours._whole) >= 0.9 - 1e-9
    assert high - low <= np.ptp(theirs.interval(0.9)) + 1e-8


FAR = [
    ("Normal", (1, 2), "logsf", 1e3, lambda x: mp.ncdf(-(x - 1) / 2)),
    ("Normal", (1, 2), "logcdf", -1e30, lambda x: mp.ncdf((x - 1) / 2)),
    ("Gamma", (3, 2), "logsf", 1e8, lambda x: mp.gammainc(3, 2 * x) / 2),
    ("Gamma", (500, 2), "logcdf", 1e-5, lambda x: mp.gammainc(500, 0, 2 * x, regularized=True)),
    ("Beta", (900, 5), "logcdf", 0.1, lambda x: mp.betainc(900, 5, 0, x, regularized=True)),
    ("Beta", (2, 90), "logsf", 1 - 1e-9, lambda x: mp.betainc(90, 2, 0, 1 - x, regularized=True)),
    ("StudentT", (4, 0, 1), "logsf", 1e100, lambda x: 3 / x**4),
    ("Cauchy", (0, 1), "logsf", 1e280, lambda x: 1 / (mp.pi * x)),
    ("Lomax", (6, 2), "logsf", 1e300, lambda x: (1 + x / 2) ** -6),
    ("Gumbel", (0, 1), "logcdf", -20, lambda x: mp.exp(-mp.exp(-x))),
    ("Laplace", (0, 1), "logcdf", -1e4, lambda x: mp.exp(x) / 2),
    ("Logistic", (0, 1), "logcdf", -1e4, mp.exp),
    ("Weibull", (3, 2), "logsf", 100, lambda x: mp.exp(-((x / 2) ** 3))),
    ("Exponential", (2,), "logcdf", 1e-300, lambda x: 2 * x),
    ("LogNormal", (0, 1), "logcdf", 1e-100, lambda x: mp.ncdf(mp.log(x))),
    ("InverseGamma", (3, 2), "logcdf", 1e-4, lambda x: mp.gammainc(3, 2 / x) / 2),
    ("InverseGaussian", (1, 1), "logcdf", 1e-4, lambda x: inverse_gaussian_cdf(x)),
    ("Poisson", (3,), "logsf", 900, lambda k: mp.gammainc(k + 1, 0, 3, regularized=True)),
    ("Poisson", (3000,), "logcdf", 0, lambda k: mp.exp(-3000)),
    ("Binomial", (5000, 0.5), "logsf", 4998, lambda k: 5001 * mp.mpf(2) ** -5000),
    ("Geometric", (0.5,), "logsf", 1e5, lambda k: mp.mpf(2) ** -k),
]


def inverse_gaussian_cdf(x):
    return mp.ncdf((x - 1) / mp.sqrt(x)) + mp.e**2 * mp.ncdf(-(x + 1) / mp.sqrt(x))


@pytest.mark.parametrize(("name", "args", "method", "x", "area"), FAR)
def test_log_areas_beyond_underflow(name, args, method, x, area):
    with mp.workdps(90):
        want = float(mp.log(area(mp.mpf(x))))
    assert_allclose(getattr(make(name, *args), method)([x, x]), want, 1e-10)


@pytest.mark.parametrize(
    ("mean", "shape", "x"),
    [(1, 1e-8, 1e9), (1, 1e-4, 1e6), (1e8, 1e-8, 1e20), (1e15, 1, 1e30), (1, 1e-8, 0.5), (1, 1, 9)],
)
def test_a_skewed_inverse_gaussian_keeps_the_digits_of_its_upper_tail(mean, shape, x):
    with mp.workdps(60):
        slope, ratio = mp.sqrt(mp.mpf(shape) / x), mp.mpf(x) / mean
        mirrored = mp.exp(2 * mp.mpf(shape) / mean) * mp.ncdf(-slope * (ratio + 1))
        want = float(mp.ncdf(-slope * (ratio - 1)) - mirrored)
    assert_allclose(make("InverseGaussian", float(mean), float(shape)).sf(float(x)), want, 1e-12)


def test_expectations_follow_steps_and_refuse_divergence():
    normal = make("Normal", np.array([0.0, 0.5]), 1)
    assert_allclose(normal.expect(lambda x: x > 0.001), normal.sf(0.001), 1e-8)
    with pytest.raises(ValueError, match="may not exist"):
        make("Cauchy", 0, 1).expect(lambda x: x)


def test_a_mixture():
    both = mix(np.log([0.5, 0.5]), [make("Normal", -20, 1), make("Normal", 20, 1)])
    assert_allclose(both.entropy(), stats.norm.entropy() + np.log(2))
    assert_allclose(both.logsf(100), stats.norm.logsf(80) - np.log(2))
    with pytest.raises(ValueError, match="gap"):
        both.hdi(0.9)


def test_divergence_between_families_and_supports():
    assert_allclose(make("Exponential", 2).kl(make("Gamma", 1, 1)), np.log(2) - 0.5)
    assert_allclose(
        make("Uniform", 0, 1).kl(make("Uniform", 0, np.array([2, 0.5]))), [np.log(2), np.inf]
    )


@pytest.mark.parametrize("size", [1e3, 1e8, 1e15])
def test_large_shapes_keep_their_digits(size):
    with mp.workdps(60):
        a, c = mp.mpf(size), mp.mpf(size + size**0.5)
        entropy = a + mp.loggamma(a) + (1 - a) * mp.digamma(a)
        kl = (a - c) * mp.digamma(a) - mp.loggamma(a) + mp.loggamma(c)
        lopsided = (a - 1) / a - mp.log(a)
    gamma = make("Gamma", size, 1)
    found = gamma.entropy(), gamma.kl(make("Gamma", float(c), 1)), make("Beta", 1, size).entropy()
    assert_allclose(found, np.array([entropy, kl, lopsided], float), 1e-11)


S = np.array([[2.0, 0.6], [0.6, 1.0]])
V = np.array([1.5, 4.0])


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("MvNormal", (vector(V), definite(S)), (vector(V / 2), definite(S @ S))),
        ("Dirichlet", (vector(V),), (vector(V + 1),)),
        ("Wishart", (5, definite(S)), (7, definite(S @ S))),
        ("InverseWishart", (5, definite(S)), (7, definite(S @ S))),
        ("MvStudentT", (5, vector(V), definite(S)), None),
    ],
)
def test_vectors_and_matrices_agree_with_their_draws(name, first, second):
    ours = make(name, *first)
    x = ours.rvs(20_000, 0)
    pairs = [(ours.entropy(), -ours.logpdf(x))]
    if second:
        other = make(name, *second)
        pairs.append((ours.kl(other), ours.logpdf(x) - other.logpdf(x)))
    for found, logs in pairs:
        assert abs(found - logs.mean()) < 4 * stats.sem(logs)


def test_components_are_marginals_that_are_drawn_together():
    shares = make("Dirichlet", vector(np.array([1.5, 4.0, 2.0])))
    assert_allclose(shares[1].logpdf(0.3), stats.beta.logpdf(0.3, 4, 3.5))
    assert_allclose(shares[::-1].rvs(5, 0).sum(-1), 1)


@pytest.mark.parametrize(("mean", "upper"), [(-50.0, 9.0), (-1e4, 9.0), (0.3, 1e-7), (60.0, 2.0)])
def test_remote_and_narrow_truncation(derived, mean, upper):
    model = "t ~ Truncated(Normal(m, sd=1), lower=0, upper=u); y[i] ~ Normal(t, sd=1)"
    cut = derived(model).compile()(m=mean, u=upper).posterior["t"]
    levels = [1e-6, 0.3, 0.999]
    with mp.workdps(60):
        sign = 1 if mean > 0 else -1

        def area(x):
            return abs(mp.ncdf(sign * (mp.mpf(x) - mean)) - mp.ncdf(-sign * mean))

        found = [float(area(x) / area(upper)) for x in cut.ppf(levels)]
        height = float(mp.log(mp.npdf(mean) / area(upper)))
    assert_allclose(found, levels, 1e-8)
    assert_allclose(cut.logpdf(1e-300), height, 1e-10)
