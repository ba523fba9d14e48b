"""Textbook models outside the catalogue, against their published formulas or a direct integral."""

import numpy as np
import pytest
from scipy import integrate, stats

from derive import ModelError, NotConjugate, derive

FIRST, SECOND = [1.2, 0.4, 2.9, 1.7, 0.8], [4, 5, 7, 5]
GROUPS = {"y": FIRST + SECOND, "g": [0] * 5 + [1] * 4}


def test_each_group_may_have_a_reference_prior():
    text = "mu[k] ~ Flat(); v[k] ~ Improper(1 / v[k]); y[i] ~ Normal(mu[g[i]], var=v[g[i]])"
    d = derive(text)
    assert d.check().passed
    fit = d.compile()().update(**GROUPS)
    expected = [stats.t.ppf(0.05, len(y) - 1, np.mean(y), stats.sem(y)) for y in (FIRST, SECOND)]
    assert fit.posterior["mu"].ppf(0.05) == pytest.approx(expected)


def test_an_improper_kernel_that_ties_elements_is_refused():
    with pytest.raises(NotConjugate, match="depends on others"):
        derive("lam[k] ~ Improper(1 / (lam[k] + lam[0])); y[i] ~ Poisson(lam[g[i]])")


def test_a_contrast_of_groups_has_the_pooled_t_interval():
    d = derive("""
        mu[k] ~ Flat(); v ~ Improper(1 / v); y[i] ~ Normal(mu[g[i]], var=v)
        delta = mu[1] - mu[0]
    """)
    interval = d.compile()().update(**GROUPS).derived("delta").interval(0.95)
    assert interval == pytest.approx(tuple(stats.ttest_ind(SECOND, FIRST).confidence_interval()))


def test_elements_share_their_parent_and_may_not_coincide():
    d = derive("""
        mu ~ Normal(0, var=9); a[j] ~ Normal(mu, var=2); y[j] ~ Normal(a[j], var=1)
        total = a[1] + a[0]; against_first[j] = a[j] - a[0]
    """)
    covariance = np.linalg.inv(np.linalg.inv(9 + 2 * np.eye(3)) + np.eye(3))
    total = d.compile()().update(y=[1, 4, 2]).derived("total")
    assert total.var() == pytest.approx(covariance[:2, :2].sum())
    assert "against_first" not in d.derived
    assert d.check().passed


@pytest.mark.parametrize(
    ("prior", "row", "reference"),
    [
        ("Beta(2, 3)", "Geometric(p)", stats.geom),
        ("Beta(2, 3)", "NegativeBinomial(1, p)", lambda p: stats.nbinom(1, p)),
        ("Gamma(2, rate=3)", "Gamma(1, rate=p)", lambda p: stats.expon(scale=1 / p)),
    ],
)
def test_censoring_of_rows_with_a_constant_hazard(prior, row, reference):
    d = derive(f"p ~ {prior}; y[i] ~ RightCensored({row}, event=seen[i])")
    before = d.compile()()
    data = {"y": [1, 3, 2, 6], "seen": [1, 0, 1, 0]}
    after, rows = before.update(**data), reference(0.3)
    log_seen = rows.logpmf if hasattr(rows.dist, "pmf") else rows.logpdf
    likelihood = log_seen([1, 2]).sum() + rows.logsf([3, 6]).sum()
    gain = after.posterior["p"].logpdf(0.3) - before.posterior["p"].logpdf(0.3)
    assert before.log_evidence(**data) == pytest.approx(likelihood - gain)
    assert d.check().passed


def test_censored_counts_with_no_simple_tail_are_refused():
    with pytest.raises(NotConjugate, match="survival function"):
        derive("p ~ Beta(a, b); y[i] ~ RightCensored(NegativeBinomial(2, p), event=d[i])")


def test_a_prior_is_found_for_an_unknown_number_of_trials():
    d = derive("N ~ ?; y ~ Binomial(N, p); observe y once")
    prior = d.compile()(N_rate=10, p=0.4)
    assert prior.update(y=3).posterior["N"].pmf(8) == pytest.approx(stats.poisson.pmf(5, 6))
    assert prior.log_evidence(y=3) == pytest.approx(stats.poisson.logpmf(3, 4))


def test_a_uniform_prior_serves_any_likelihood_with_statistics():
    d = derive("p ~ Uniform(0, 1); y[i] ~ Bernoulli(p / 2 + 1 / 4)")
    prior, answers = d.compile()(), [1, 0, 1, 1, 0]

    def moment(order):
        return integrate.quad(lambda p: p**order * (p / 2 + 0.25) ** 3 * (0.75 - p / 2) ** 2, 0, 1)[
            0
        ]

    assert prior.posterior["p"].mean() == pytest.approx(0.5)
    assert prior.log_evidence(y=answers) == pytest.approx(np.log(moment(0)))
    chance = prior.update(y=answers).predictive().pmf(1)
    assert chance == pytest.approx(moment(1) / moment(0) / 2 + 0.25)


@pytest.mark.parametrize("b", [0.7, 1.5])
def test_a_kernel_that_only_the_bound_makes_proper(b):
    prior = derive("z ~ Beta(a, b); y[i] ~ Uniform(0, z)").compile()(a=1.2, b=b)
    z = prior.update(y=[0.5] * 7).posterior["z"]

    def area_above(x):
        return integrate.quad(lambda z: z**-6.8, x, 1, weight="alg", wvar=(0, b - 1))[0]

    assert z.pdf(0.6) == pytest.approx(0.6**-6.8 * 0.4 ** (b - 1) / area_above(0.5))
    assert area_above(z.ppf(0.25)) / area_above(0.5) == pytest.approx(0.75)
    assert np.mean(z.rvs(2000, 0) > z.median()) == pytest.approx(0.5, abs=0.05)


def test_truncated_data_are_pointed_to_a_family_block():
    with pytest.raises(ModelError, match="`family` block"):
        derive("lam ~ Gamma(a, rate=b); y[i] ~ Truncated(Exponential(rate=lam), lower=t[i])")
    d = derive("""
        family Delayed(rate > 0, entry > 0):
            support x > entry
            density rate * exp(-rate * (x - entry))
        lam ~ Gamma(2, rate=3); y[i] ~ RightCensored(Delayed(lam, t[i]), event=d[i])
    """)
    fit = d.compile()().update(y=[2, 5], t=[1, 2], d=[1, 0])
    assert fit.posterior["lam"].mean() == pytest.approx(3 / 7)
