"""Models as their authors write them, against the plain spelling or a direct computation."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from derive import ModelError, derive
from derive.notation import read_model

ROW = "; y[i] ~ Normal(0, var=v)"
MIXTURE = "Mixture(w * Gamma(1, rate=1), (1 - w) * Gamma(2, rate=1))"


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("v ~ Inv-χ²(nu, s)" + ROW, "v ~ ScaledInverseChiSquared(nu, s)" + ROW),
        ("v ~ Inv-chi^2(nu)" + ROW, "v ~ InverseGamma(nu / 2, 1 / 2)" + ROW),
        ("v ~ ChiSquared(nu)" + ROW, "v ~ Gamma(nu / 2, rate=1 / 2)" + ROW),
        ("v ~ Ga(a, 1)" + ROW, "v ~ Gamma(a, rate=1)" + ROW),
        ("v ~ Exponential(mean=m)" + ROW, "v ~ Exponential(scale=m)" + ROW),
        ("v ~ IG(0, 0)" + ROW, "v ~ Improper(1 / v)" + ROW),
        ("v ~ U(1, inf)" + ROW, "v ~ Flat(); assume v > 1" + ROW),
        ("ln(v) ~ Flat()" + ROW, "log_v ~ Flat(); v = exp(log_v)" + ROW),
        ("p(v) ∝ 1 / v" + ROW, "v ~ Improper(1 / v)" + ROW),
        ("v ~ w * Ga(1, 1) + (1 - w) * Ga(2, 1)" + ROW, f"v ~ {MIXTURE}" + ROW),
        (
            "p(m, s^2) ∝ 1 / s^2; y[i] = m + e[i]; e[i] ~ iid N(0, var=s^2)",
            "m ~ Flat(); s2 ~ Improper(1 / s2); y[i] ~ Normal(m, var=s2)",
        ),
        (
            "L ~ W(nu, V); y[i] ~ N(0, precision=c * L)",
            "L ~ Wishart(nu, V); y[i] ~ MvNormal(0, precision=c * L)",
        ),
        (
            "b ~ N(m, var=V); y[i] ~ N(x[i] @ b, 1)",
            "b ~ MvNormal(m, cov=V); y[i] ~ Normal(x[i] @ b, sd=1)",
        ),
        (
            "r ~ Flat(); y[t] = r * y[t-1] + e[t]; e[t] ~ N(0, 1)",
            "r ~ Flat(); y[t] ~ Normal(r * y[t-1], sd=1)",
        ),
        ("u ~ Flat(); log(v) = u" + ROW, "u ~ Flat(); v = exp(u)" + ROW),
        ("m ~ Flat(); y[i] ~ N(m, cov=inv(P))", "m ~ Flat(); y[i] ~ MvNormal(m, cov=P^-1)"),
        ("b ~ Flat(); y[i] ~ N(x[i]'b, 1)", "b ~ Flat(); y[i] ~ Normal(x[i] @ b, sd=1)"),
    ],
)
def test_a_spelling_gives_the_plain_model(typed, plain):
    ours, theirs = read_model(typed), read_model(plain)
    assert ours.variables == theirs.variables
    assert [d.source for d in ours.draws] == [d.source for d in theirs.draws]


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("m ~ Flat(); y[i] ~ Normal(m, 2)", "name this parameter"),
        ("t ~ Beta(1, 1); y[i] ~ Categorical([t, t])", "total 1"),
        ("b ~ Flat(); y[i] ~ MvNormal(b, cov=A @ B)", "may not be positive definite"),
        ("b ~ Flat(); y[i] ~ Normal(x[i] @ b', sd=1)", "outer product"),
        ("m ~ MvNormal([0, 0], cov=diag([1, 2, 3])); y[i] ~ MvNormal(m, cov=S)", "size"),
        ("m ~ Flat(); y[i] ~ Normal(m, 1), i = 1..n", "leave out a range"),
        ("mu, tau ~ NormalGamma(m, k, a, b)", "one name at a time"),
    ],
)
def test_what_could_be_misread_is_refused(text, cure):
    with pytest.raises(ModelError, match=cure):
        read_model(text)


def test_a_kalman_step():
    d = derive("x ~ N(F @ m, cov=F @ P @ F' + Q); y ~ N(H @ x, cov=R); observe y once")
    F, H, m, P = np.array([[1, 0.5], [0, 0]]), np.array([[1, 2.0]]), [1, 2], np.diag([2, 3.0])
    x = d.compile()(F=F, m=m, P=P, Q=np.eye(2), H=H, R=[[4]]).update(y=[3]).posterior["x"]
    ahead = F @ P @ F.T + np.eye(2)
    gain = ahead @ H.T / (H @ ahead @ H.T + 4)
    assert x.mean() == approx(F @ m + gain @ (3 - H @ F @ m))
    assert x.cov() == approx(ahead - gain @ H @ ahead)


def test_a_g_prior_needs_a_design_of_full_rank():
    text = "b ~ N(0, cov=g * (X'X)^-1); y ~ N(X @ b, cov=I); observe y once"
    model, X, y = derive(text).compile(), np.vander([1.0, 2, 4], 2), [1, 0, 5]
    assert model(g=3, X=X).update(y=y).posterior["b"].mean() == approx(
        0.75 * np.linalg.lstsq(X, y)[0]
    )
    with pytest.raises(ValueError, match="det"):
        model(g=3, X=X[:, [0, 0]] * [1, 0.1])


def test_cell_probabilities_in_a_list():
    d = derive("t ~ Beta(1, 1); y[i] ~ Categorical([t^2, 2 * t * (1 - t), (1 - t)^2])")
    fit = d.compile()().update(y=[0, 1, 0, 2])
    assert fit.posterior["t"].params == {"a": 6, "b": 4}
    assert fit.predictive().pmf([2, 1, 0]) == approx(stats.betabinom.pmf([0, 1, 2], 2, 6, 4))
    assert d.latex(steps=True)


def test_jeffreys_prior_for_probabilities_and_for_elements():
    counts = derive("p ~ Jeffreys(); y ~ Multinomial(n, p); observe y once").compile()(n=4)
    assert counts.update(y=[1, 0, 3]).posterior["p"].params["alpha"] == approx([1.5, 0.5, 3.5])
    rates = derive("t[j] ~ Jeffreys(); y[i] ~ Poisson(t[g[i]])").compile()()
    assert rates.update(y=[3, 5, 2], g=[0, 0, 1]).posterior["t"].mean() == approx([4.25, 2.5])


def test_a_prior_is_found_for_sampling_without_replacement():
    prior = derive("K ~ ?; y ~ Hypergeometric(N, K, m); observe y once").compile()
    posterior = prior(N=30, m=10, K_p=0.4).update(y=3).posterior["K"]
    assert posterior.pmf(11) == approx(stats.binom.pmf(8, 20, 0.4))
