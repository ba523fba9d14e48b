"""Mixtures, truncation, censoring, weights, comparisons and prior checks, alone and together."""

import tracemalloc
from functools import cache

import mpmath
import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from derive import NotConjugate, derive

TIMES = np.array([2, 3, 5, 7, 8, 10, 10, 10])
EVENTS = np.array([1, 1, 1, 0, 1, 0, 0, 0])
COMPONENTS = {"a1": 20, "b1": 1000, "a2": 1, "b2": 10}
TWO_PEAKS = "mu ~ Mixture(0.5 * Normal(-5, sd=1), 0.5 * Normal(5, sd=1)); y[i] ~ Normal(mu, sd=1)"
BOUNDED_PRECISION = """
tau ~ Truncated(Gamma(2, rate=2), upper=3)
mu ~ Normal(0, var=1 / tau)
y[i] ~ Normal(mu, precision=tau)
"""
EVERYTHING = """
lam ~ Mixture(w * Truncated(Gamma(a, rate=b), upper=hi), (1 - w) * Gamma(1, rate=10))
y[i] ~ RightCensored(Exponential(rate=lam), event=d[i])
"""
GOMPERTZ = """
family Gompertz(h > 0, c > 0):
    support x > 0
    density h * exp(c * x) * exp(-h * (exp(c * x) - 1) / c)
"""


@cache
def model(text):
    return derive(text).compile()


def by_quadrature(joint, edges):
    """The log evidence and the posterior mean, from prior times likelihood."""
    total, first = (
        sum(
            integrate.quad(lambda x, k=k: x**k * joint(x), low, high, epsabs=0, epsrel=1e-10)[0]
            for low, high in zip(edges, edges[1:], strict=False)
        )
        for k in (0, 1)
    )
    return np.log(total), first / total


def censored_likelihood(law, args, weights=1):
    return np.prod(np.where(EVENTS, law.pdf(TIMES, *args), law.sf(TIMES, *args)) ** weights)


# Mixtures and truncation


def test_a_censored_study_with_a_mixture_prior_gives_the_reference_values():
    prior = model("robust_survival")(w=0.8, **COMPONENTS)
    fit = prior.update(y=TIMES, d=EVENTS)
    assert fit.posterior["lam"].params["weights"] == approx([0.5320519, 0.4679481], abs=1e-7)
    assert prior.log_evidence(y=TIMES, d=EVENTS) == approx(-16.2413374535, abs=1e-10)
    assert fit.predictive().sf(12) == approx(0.6061617889, abs=1e-10)


@pytest.mark.parametrize(("w", "a", "b"), [(0, 1, 1), (1, 30, 70)])
def test_a_component_of_weight_zero_counts_for_nothing(w, a, b):
    mixed, plain = model("beta_mixture_binomial")(w=w, a=30, b=70), model("beta_binomial")(a=a, b=b)
    data = {"y": 9000, "m": 10000}
    assert mixed.log_evidence(**data) == approx(plain.log_evidence(**data))
    assert mixed.update(**data).summary() == [approx(plain.update(**data).summary()[0])]


def test_weights_survive_evidences_that_underflow():
    y = np.random.default_rng(0).normal(0.01, 1, 100_000)
    weights = model(TWO_PEAKS)().update(y=y).posterior["mu"].params["weights"]
    logs = stats.norm.logpdf(y.mean(), [-5, 5], np.sqrt(1 + 1 / y.size))
    assert weights[0] / weights[1] == approx(np.exp(logs[0] - logs[1]))


def test_truncation_is_accurate_40_sd_outside_the_bounds():
    prior = model("truncated_normal_mean")(mu0=0, v0=1, sigma2=1)
    y = -40 * np.sqrt(2)  # the untruncated posterior has mean y / 2 and variance 1 / 2
    mu, sd = prior.update(y=y).posterior["mu"], np.sqrt(0.5)
    with mpmath.workdps(40):
        kept = mpmath.ncdf(-40)
        assert mu.mean() == approx(float(sd * (mpmath.npdf(40) / kept - 40)), rel=1e-9)
        assert mu.sf(sd / 2) == approx(float(mpmath.ncdf(-40.5) / kept), rel=1e-9, abs=0)
        evidence = mpmath.log(2 * kept * mpmath.npdf(y, 0, mpmath.sqrt(2)))
    assert prior.log_evidence(y=y) == approx(float(evidence), rel=1e-11)
    assert mu.cdf(mu.ppf(0.3)) == approx(0.3)
    assert mu.pdf(-1e-9) == 0


# Censoring


@pytest.mark.parametrize(
    ("family", "law", "args"),
    [
        ("Exponential(rate=u)", stats.expon, lambda u: (0, 1 / u)),
        (
            "Weibull(shape=1.5, scale=u^(-2/3))",
            stats.weibull_min,
            lambda u: (1.5, 0, u ** (-2 / 3)),
        ),
        ("Rayleigh(1 / sqrt(u))", stats.rayleigh, lambda u: (0, u**-0.5)),
        ("Pareto(shape=u, scale=1.5)", stats.pareto, lambda u: (u, 0, 1.5)),
        ("Lomax(shape=u, scale=4)", stats.lomax, lambda u: (u, 0, 4)),
        ("Gompertz(u, 0.2)", stats.gompertz, lambda u: (5 * u, 0, 5)),
    ],
)
def test_censoring_agrees_with_the_survival_function(family, law, args):
    text = f"u ~ Gamma(a, rate=b); y[i] ~ RightCensored({family}, event=d[i])"
    prior = model(GOMPERTZ + text if "Gompertz" in family else text)(a=2, b=7)
    evidence, mean = by_quadrature(
        lambda u: stats.gamma.pdf(u, 2, scale=1 / 7) * censored_likelihood(law, args(u)), [0, 1, 8]
    )
    assert prior.log_evidence(y=TIMES, d=EVENTS) == approx(evidence)
    assert prior.update(y=TIMES, d=EVENTS).posterior["u"].mean() == approx(mean)


def test_censoring_is_refused_where_it_breaks_conjugacy():
    with pytest.raises(NotConjugate, match="survival"):
        derive("mu ~ Normal(0, sd=1); y[i] ~ RightCensored(Normal(mu, sd=1), event=d[i])")


# Weights and discounting


def test_a_weight_repeats_a_row_but_an_exposure_stretches_it():
    prior = model("gamma_poisson_exposure")(a=2, b=3)
    assert prior.update(y=4, t=1, weights=3).updates == {"a_n": 14, "b_n": 6}
    assert prior.update(y=4, t=3).updates == {"a_n": 6, "b_n": 6}
    assert prior.log_evidence(y=4, t=1, weights=3) == approx(prior.log_evidence(y=[4, 4, 4], t=1))


def test_discounting_weighs_the_past_and_keeps_the_prior():
    prior = model("normal_gamma")(a=2, b=3, mu0=1, c=4)
    fit = prior
    for y in TIMES:
        fit = fit.discount(0.8).update(y=y)
    assert fit.updates == approx(prior.update(y=TIMES, weights=0.8 ** np.arange(8)[::-1]).updates)
    assert fit.discount(0).updates == approx(prior.updates)
    with pytest.raises(ValueError, match="factor"):
        fit.discount(1.5)


# Comparison


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [((146, 856), (121, 881), 0.9501969076), ((10201, 9989801), (10001, 9990001), 0.9204162736)],
)
def test_comparisons_give_the_reference_values(first, second, expected):
    x, y = (model("beta_bernoulli")(a=a, b=b).posterior["theta"] for a, b in (first, second))
    assert x.probability_above(y) == approx(expected, abs=1e-10)
    assert y.probability_above(x) == approx(1 - expected, abs=1e-10)


def test_a_batch_of_mixtures_is_compared_with_a_truncated_posterior():
    x = model("beta_mixture_binomial")(w=[0.2, 0.9], a=30, b=70).update(y=9, m=20)
    y = model("truncated_beta_binomial")(a=2, b=3, lo=0.2, hi=0.5).update(y=3, m=10)
    x, y = x.posterior["theta"], y.posterior["theta"]
    expected = integrate.quad_vec(lambda p: x.sf(p) * y.pdf(p), 0.2, 0.5)[0]
    assert x.probability_above(y) == approx(expected)


# All together


def test_mixture_truncation_censoring_weights_and_discount_compose():
    weights = np.linspace(0.2, 2, 8)
    prior = model(EVERYTHING)(w=0.7, a=3, b=50, hi=0.06)
    informed, vague = stats.gamma(3, scale=1 / 50), stats.expon(scale=1 / 10)

    def joint(lam):
        density = 0.7 * (lam < 0.06) * informed.pdf(lam) / informed.cdf(0.06) + 0.3 * vague.pdf(lam)
        return density * censored_likelihood(stats.expon, (0, 1 / lam), weights)

    evidence, mean = by_quadrature(joint, [0, 0.06, 3])
    assert prior.log_evidence(y=TIMES, d=EVENTS, weights=weights) == approx(evidence)
    fit = prior.update(y=TIMES, d=EVENTS, weights=2 * weights).discount(0.5)
    assert fit.posterior["lam"].mean() == approx(mean)


def test_they_compose_with_batches_and_groups():
    w, hi, codes = np.array([0, 0.7, 1]), np.array([0.1, 0.06, 0.2]), np.arange(8) % 3
    weights = np.linspace(0.2, 2, 8)
    batch = model(EVERYTHING)(w=w, a=3, b=50, hi=hi)
    data = {"y": TIMES, "d": EVENTS, "weights": weights}
    fits, evidence = (
        batch.update(**data, by=codes).discount(0.9),
        batch.log_evidence(**data, by=codes),
    )
    for k in range(3):
        prior = model(EVERYTHING)(w=w[k], a=3, b=50, hi=hi[k])
        own = {name: column[codes == k] for name, column in data.items()}
        fit = prior.update(**own).discount(0.9)
        assert evidence[k] == approx(prior.log_evidence(**own))
        assert fits.posterior["lam"].median()[k] == approx(fit.posterior["lam"].median())
        assert fits.predictive().logpdf(12)[k] == approx(fit.predictive().logpdf(12))


# Prior-data conflict

SETS, ROWS = 300, 6
DESIGN = np.vander(np.linspace(-1, 2, ROWS), 3)[:, None]


def normal_sets(rng):
    sd = rng.gamma(3, 1 / 2, SETS) ** -0.5
    return {"y": rng.normal(rng.normal(1, 2 * sd), sd, (ROWS, SETS))}


def regression_sets(rng):
    curve = DESIGN[:, 0] @ rng.normal(0, 0.5, (3, SETS))
    return {"x": DESIGN, "y": rng.normal(curve)}


def mixture_sets(rng):
    return {"y": rng.normal(rng.normal(rng.choice([-5, 5], SETS)), 1, (ROWS, SETS))}


def covariance_sets(rng):
    roots = np.linalg.cholesky(stats.invwishart.rvs(5, np.eye(2), SETS, rng))
    return {"y": (roots @ rng.normal(size=(ROWS, SETS, 2, 1)))[..., 0]}


@pytest.mark.parametrize(
    ("text", "constants", "simulate"),
    [
        ("normal_gamma", {"a": 3, "b": 2, "mu0": 1, "c": 4}, normal_sets),
        ("regression_ridge", {"alpha": 4, "sigma2": 1}, regression_sets),
        ("mv_normal_covariance", {"nu0": 5, "Psi0": np.eye(2), "mu": [0, 0]}, covariance_sets),
        (TWO_PEAKS, {}, mixture_sets),
    ],
)
def test_conflict_is_uniform_when_the_prior_is_true(text, constants, simulate):
    tails = model(text)(**constants).conflict(**simulate(np.random.default_rng(1)), replicates=199)
    assert stats.kstest(tails, "uniform").pvalue > 0.001
    assert stats.binomtest(int(np.sum(tails <= 0.05)), SETS, 0.05).pvalue > 0.001


def test_conflict_errs_on_the_safe_side_when_statistics_tie():
    rng = np.random.default_rng(1)
    y = rng.random((ROWS, SETS)) < rng.beta(2, 9, SETS)
    tails = model("beta_bernoulli")(a=2, b=9).conflict(y=y, replicates=199)
    assert np.mean(tails <= 0.1) <= 0.1 and np.mean(tails <= 0.5) <= 0.5
    assert tails.min() < 0.05


@pytest.mark.parametrize("scatter", [0, 1, 50])
def test_conflict_is_the_tail_area_of_the_mean_whatever_the_scatter(scatter):
    y = 1.5 + 2 * np.sqrt(3 + 2 / 4) + scatter * np.array([-1, 1, -1, 1])
    tail = model("normal_known_variance")(mu0=1.5, v0=3, sigma2=2).conflict(y=y, replicates=40_000)
    assert tail == approx(2 * stats.norm.sf(2), abs=0.004)


@pytest.mark.parametrize(
    ("text", "constants", "suited", "far_off"),
    [
        ("gamma_poisson", {"a": 20, "b": 10}, [2, 1, 3], [15, 12, 18]),
        ("normal_gamma", {"a": 20, "b": 20, "mu0": 0, "c": 1}, [-1, 0.5, 1], [-9, 0, 9]),
        ("dirichlet_categorical", {"alpha": [50, 50, 1]}, [0, 1, 1, 0], [2, 2, 2, 2]),
        ("pareto_uniform", {"k": 3, "xm": 100}, [30, 90, 110], [3, 1, 2]),
        ("truncated_normal_mean", {"mu0": 0, "v0": 1, "sigma2": 1}, [0, 1, 1], [-3, -4, -3]),
        ("von_mises_direction", {"mu0": 3.14, "kappa0": 30, "kappa": 4}, [3, -3], [0, 0]),
        (TWO_PEAKS, {}, [4, 5, 6], [-1, 0, 1]),
        (BOUNDED_PRECISION, {}, [-1, 0.5, 1], [-90, 0, 90]),
        (
            "mv_normal_mean",
            {"mu0": [0, 0], "S0": [[1, 0.99], [0.99, 1]], "Sigma": 0.01 * np.eye(2)},
            [0.7, 0.7],
            [0.7, -0.7],
        ),
    ],
)
def test_conflict_is_small_only_when_the_prior_is_far_off(text, constants, suited, far_off):
    prior = model(text)(**constants)
    assert prior.conflict(y=suited, replicates=499) > 0.2
    assert prior.conflict(y=far_off, replicates=499) < 0.02


def test_conflict_simulates_observed_names_that_depend_on_each_other():
    prior = model(
        "lam ~ Gamma(50, rate=5); p ~ Beta(50, 50); observe m\n"
        "y[i] ~ Binomial(m[i], p); m[i] ~ Poisson(lam)"
    )()
    assert prior.conflict(y=[5, 6, 4], m=[10, 11, 9]) > 0.2
    assert prior.conflict(y=[20, 21, 19], m=[40, 41, 39]) < 0.01


def test_conflict_takes_groups_and_is_repeatable():
    prior, data = model("gamma_poisson")(a=5, b=1), {"y": [3, 50, 4], "by": [0, 1, 0], "groups": 3}
    tails = prior.conflict(**data)
    assert list(tails) == [prior.conflict(y=[3, 4]), 1 / 2000, 1]
    assert tails[0] != prior.conflict(y=[3, 4], random_state=1)


def test_conflict_with_a_posterior_checks_new_data_against_the_old():
    fit = model("normal_flat_mean")(sigma2=1).update(y=[9, 10, 11])
    assert fit.conflict(y=[10, 10.5]) > 0.2 and fit.conflict(y=[0, 1]) < 0.01


def test_conflict_does_not_hold_all_of_its_replicates_at_once():
    prior, y = model("gamma_exponential")(a=2, b=2), np.ones(20_000)
    tracemalloc.start()
    prior.conflict(y=y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes * 2000 / 3


@pytest.mark.parametrize(
    ("text", "constants", "data", "reason"),
    [
        ("normal_flat_mean", {"sigma2": 1}, {"y": [1, 2]}, "improper"),
        ("censored_exponential", {"a": 1, "b": 1}, {"y": TIMES, "d": EVENTS}, "censored"),
        ("gamma_poisson", {"a": 1, "b": 1}, {"y": [1, 2], "weights": [1, 2]}, "no weights"),
        ("gamma_poisson", {"a": 1, "b": 1}, {"y": [1, 2], "replicates": 0}, "replicates"),
        (
            "mv_normal_precision",
            {"nu0": 1.01, "W0": np.eye(2), "mu": [0, 0]},
            {"y": [1, 2]},
            "vague",
        ),
        ("gamma_poisson", {"a": 1, "b": 1}, {"y": [1, -2]}, r"y\[1\]"),
    ],
)
def test_conflict_refuses_with_the_reason(text, constants, data, reason):
    with pytest.raises(ValueError, match=reason):
        model(text)(**constants).conflict(**data)
