"""Gaps, censored rows and observed comparisons, against posteriors on a grid."""

import numpy as np
import pytest
from scipy import stats
from test_gibbs import compiled

from derive import gibbs
from derive.runtime.distributions.continuous import NormalisedKernel

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NAN = np.nan
GRID = np.linspace(-8, 8, 4001)
QUICK = {"draws": 200, "warmup": 100, "chains": 64, "random_state": 0}
PROBIT = "b ~ Normal(0, sd=2); u[i] ~ Normal(b * x[i], sd=1); y[i] = u[i] > 0; observe y"
X, Y = np.array([0.5, -1, 2, 0.3, -0.4]), np.array([1, 0, 1, 0, 1])


def assert_posterior(draws, log_density, grid=GRID):
    weights = np.exp(log_density - log_density.max())
    mean = np.average(grid, weights=weights)
    sd = np.average((grid - mean) ** 2, weights=weights) ** 0.5
    assert draws.mean() == pytest.approx(mean, abs=0.08 * sd)
    assert draws.std() == pytest.approx(sd, rel=0.06)


def probit_terms(b, y=Y, law=stats.norm):
    return law.logcdf(np.multiply.outer(b, (2 * y - 1) * X))


def test_gaps_are_filled_and_tell_nothing():
    sampler = compiled("mu ~ Normal(0, sd=2); y[i] ~ Normal(mu, sd=1); missing y")()
    y = np.array([1, NAN, 2])
    draws = sampler.sample(y=y, **QUICK)
    assert_posterior(draws["mu"], stats.norm.logpdf(GRID, 3 / 2.25, 1 / 1.5))
    assert (draws["y"][..., [0, 2]] == [1, 2]).all()
    assert (draws["y"][..., 1] - draws["mu"]).std() == pytest.approx(1, abs=0.03)
    expected = stats.norm.logpdf(y, draws["mu"][..., None])
    np.testing.assert_allclose(sampler.log_likelihood(draws, y=y), expected)
    assert sampler.predict(draws, random_state=0)["y"][..., 0].std() > 1


def test_a_gap_in_a_chain_hears_from_both_neighbours():
    model = "c ~ Normal(0, sd=1); y[t] ~ Normal(y[t-1] + c, sd=1); missing y"
    draws = compiled(model)().sample(y=[0, NAN, NAN, 3, 5], **QUICK)
    assert_posterior(draws["c"], stats.norm.logpdf(GRID, 1, 5**-0.5))
    assert_posterior(draws["y"][..., 1], stats.norm.logpdf(GRID, 1, (2 / 3) ** 0.5))
    with pytest.raises(ValueError, match=r"y\[0\] is missing"):
        compiled(model)().sample(y=[NAN, 1, 2])


def test_labels_may_be_known_for_some_rows():
    model = """z[i] ~ Categorical(w); mu[k] ~ Normal(0, sd=10); y[i] ~ Normal(mu[z[i]], sd=1)
    observe z; missing z"""
    z, y = ["low", "high", None, None], [-5, 5, 5.5, -4]
    draws = compiled(model)(w=[0.5, 0.5]).sample(z=z, y=y, **QUICK)
    assert draws.levels == {"z": ("high", "low")}
    assert draws["z"].mean((0, 1)) == pytest.approx([1, 0, 0, 1], abs=0.01)


def test_counts_and_vectors_may_have_gaps():
    model = "p ~ Beta(1, 1); y[i] ~ Binomial(m[i], p); missing y"
    draws = compiled(model)().sample(y=[3, NAN], m=[4, 10], **QUICK)
    assert draws["y"][..., 1].mean() == pytest.approx(10 * 4 / 6, abs=0.2)
    with pytest.raises(ValueError, match="must have"):
        compiled(model)().sample(y=[5, NAN], m=[4, 10])
    sampler = compiled("mu ~ MvNormal(0, cov=I); y[i] ~ MvNormal(mu, cov=I); missing y")()
    draws = sampler.sample(y=[[2, 4], [NAN, NAN]], **QUICK)
    assert draws["y"].mean((0, 1)) == pytest.approx(np.array([[2, 4], [1, 2]]), abs=0.06)
    with pytest.raises(ValueError, match=r"y\[1\] is only partly missing"):
        sampler.sample(y=[[2, 4], [NAN, 1]])


def test_probit_regression():
    sampler = compiled(PROBIT)()
    draws = sampler.sample(y=Y, x=X, **QUICK)
    assert_posterior(draws["b"], stats.norm.logpdf(GRID, 0, 2) + probit_terms(GRID).sum(1))
    assert ((draws["u"] > 0) == Y).all()
    np.testing.assert_allclose(sampler.log_likelihood(draws, y=Y, x=X), probit_terms(draws["b"]))
    new = sampler.predict(draws, x=[1.0], random_state=0)["y"]
    assert new.mean() == pytest.approx(stats.norm.cdf(draws["b"]).mean(), abs=0.015)


def test_a_comparison_may_have_gaps():
    draws = compiled(PROBIT + "; missing y")().sample(y=[*Y, NAN], x=[*X, 1], **QUICK)
    assert_posterior(draws["b"], stats.norm.logpdf(GRID, 0, 2) + probit_terms(GRID).sum(1))
    assert draws["y"][..., 5].mean() == pytest.approx(stats.norm.cdf(draws["b"]).mean(), abs=0.02)


@pytest.mark.parametrize("relation", ["u[i] > c", "c - u[i] <= 0", "u[i]^3 > c^3"])
def test_a_threshold_may_be_latent_and_a_relation_any(relation):
    model = f"c ~ Normal(0, sd=1); u[i] ~ Normal(x[i], sd=1); y[i] = {relation}; observe y"
    c = compiled(model)().sample(y=Y[:3], x=X[:3], **QUICK | {"thin": 3})["c"]
    terms = stats.norm.logcdf((2 * Y[:3] - 1) * (X[:3] - GRID[:, None]))
    assert_posterior(c, stats.norm.logpdf(GRID) + terms.sum(1))


@pytest.mark.parametrize("depth", [0, 8, 24, 26, 1e3, 1e9])
@pytest.mark.parametrize("side", [0, 1])
def test_a_bounded_normal_is_right_far_into_its_tail(depth, side):
    sampler, sense = (
        compiled("u[i] ~ Normal(x[i], sd=1); y[i] = u[i] > 0; observe y")(),
        2 * side - 1,
    )
    u = sampler.sweep({"u": np.zeros((20_000, 1))}, 0, y=[side], x=[-sense * depth])["u"][:, 0]
    law = stats.truncnorm(depth, np.inf, -depth) if depth < 1e3 else stats.expon(0, 1 / depth)
    assert stats.kstest(sense * u, law.cdf).pvalue > 1e-3


def test_a_flat_prior_is_refused_only_if_the_rows_separate():
    sampler = compiled(PROBIT.replace("Normal(0, sd=2)", "Flat()"))()
    assert_posterior(sampler.sample(y=Y, x=X, thin=4, **QUICK)["b"], probit_terms(GRID).sum(1))
    with pytest.raises(ValueError, match="improper"):
        sampler.sample(y=1 * (X > 0), x=X, **QUICK)


@pytest.mark.parametrize(
    ("prior", "row", "law"),
    [
        ("Flat()", "Normal(m, sd=1)", lambda m: stats.norm(m)),
        ("Flat()", "LogNormal(m, sd=1)", lambda m: stats.lognorm(1, scale=np.exp(m))),
        ("Uniform(0, 8)", "Poisson(m)", lambda m: stats.poisson(m)),
        ("Uniform(0, 8)", "Gamma(3, rate=m)", lambda m: stats.gamma(3, scale=1 / m)),
    ],
)
def test_censored_rows_that_break_conjugacy_are_drawn(prior, row, law):
    sampler = compiled(f"m ~ {prior}; t[i] ~ RightCensored({row}, event=d[i])")()
    t, d = np.array([1, 2, 3, 1]), np.array([1, 1, 0, 0])

    def terms(m):
        each = law(m[..., None])
        return np.where(d, (each.logpmf if "Poisson" in row else each.logpdf)(t), each.logsf(t))

    draws, grid = sampler.sample(t=t, d=d, **QUICK), GRID if "Flat" in prior else GRID[GRID > 0]
    assert_posterior(draws["m"], terms(grid).sum(1), grid)
    assert (draws["t"][..., :2] == t[:2]).all() and (draws["t"][..., 2:] > t[2:]).all()
    np.testing.assert_allclose(sampler.log_likelihood(draws, t=t, d=d), terms(draws["m"]))


def test_censored_rows_that_keep_conjugacy_are_summed():
    result = gibbs("r ~ Gamma(1, rate=1); t[i] ~ RightCensored(Exponential(rate=r), event=d[i])")
    assert list(result.conditionals) == ["r"]


def test_a_remote_truncated_conditional_needs_no_quadrature_to_be_drawn(monkeypatch):
    calls, original = [], NormalisedKernel._by_quadrature
    monkeypatch.setattr(
        NormalisedKernel, "_by_quadrature", lambda x: calls.append(1) or original(x)
    )
    y, grid = np.tile([-3.0, 3], 300), np.linspace(0.99, 1, 4001)
    s = compiled("s ~ Uniform(0, 1); y[i] ~ Normal(0, sd=s)")().sample(y=y, **QUICK)["s"]
    assert_posterior(s, -600 * np.log(grid) - 2700 / grid**2, grid)
    assert len(calls) < 10


@pytest.mark.parametrize(
    "model",
    [
        PROBIT,
        "mu ~ Normal(0, sd=2); y[i] ~ Normal(mu, sd=1); missing y",
        "m ~ Normal(0, sd=1); t[i] ~ RightCensored(Normal(m, sd=1), event=d[i])",
    ],
)
def test_the_derivation_says_what_is_drawn_and_passes_its_check(model):
    result = gibbs(model)
    assert any(words in result.show() for words in ("Only the", "is truncated to"))
    assert result.latex(steps=True) and result.check().passed


def test_a_missing_multinomial_row_is_drawn_with_its_total():
    model = "p ~ Dirichlet(alpha); y[i] ~ Multinomial(n[i] - lost[i], p); missing y"
    sampler, y = compiled(model)(alpha=[1, 1, 1]), [[1, 2, 3], [NAN] * 3]
    draws = sampler.sample(y=y, n=[6, 5], lost=0, **QUICK)
    assert (draws["y"].sum(-1) == [6, 5]).all()
    assert draws["p"].mean((0, 1)) == pytest.approx(np.array([2, 3, 4]) / 9, abs=0.015)
    with pytest.raises(ValueError, match=r"sum_k.*index \[0\]"):
        sampler.sample(y=y, n=[7, 5], lost=0)
    with pytest.raises(ValueError, match=r">= 0.*index \[1\]"):
        sampler.sample(y=y, n=[6, 5], lost=[0, 6])
