"""An appendix names what an author would name, and writes out the rest."""

import re
from functools import cache

import pytest

from derive import derive, gibbs

MODELS = {
    "reference": "mu ~ Flat(); s2 ~ Improper(1 / s2); y[i] ~ Normal(mu, var=s2)",
    "once": "pA ~ Beta(a, b); k ~ NegativeBinomial(r, pA); observe k once",
    "trials": "N ~ Poisson(lam); c ~ Binomial(N, q); observe c once",
    "truncated": "mu ~ Truncated(Normal(m, sd=s), lower=0); x[i] ~ Normal(mu, sd=sigma)",
    "counts": "# derive: --numerical\nlam ~ LogNormal(m, sd=s); y[i] ~ Poisson(lam)",
    "rows": "w ~ Gamma(a, rate=b); t[n] ~ Poisson(w)",
    "symmetric": "u ~ Beta(a, a); y ~ Binomial(n, u); observe y once",
    "thinned": "N ~ Binomial(M, a); y ~ Binomial(N, b); observe y once",
    "unit": "mu ~ Flat(); u[i] ~ Normal(mu, var=t); z[i] ~ Normal(u[i], var=1)",
    "spread": "v ~ ScaledInverseChiSquared(nu0, s0^2); y[i] ~ Normal(0, var=v)",
}
derived = cache(lambda name: derive(MODELS[name], numerical=name == "counts"))


def on_one_line(tex):
    return re.sub(r"\s+", " ", re.sub(r"\\\\\*?|&|\\q?quad|\\hspace\{.*?\}|\\times|\\,", " ", tex))


@cache
def appendix(name):
    return on_one_line(derived(name).latex(steps=True))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("reference", r"\frac{n}{2 (n + 1) s^2} (\tilde{y} - \bar{y})^2"),
        ("reference", r"t_{n - 1}\biggl(\bar{y}, \frac{S_y}{n (n - 1)}\biggr)"),
        ("once", r"p_A \mid k \sim \mathrm{Beta}(a + r, b + k)"),
        ("once", "A tilde marks"),
        ("trials", r"\sum_{N=c}^{\infty} \mathrm{Binomial}(\tilde{c} \mid N, q) \mathrm{Poisson}"),
        ("trials", "have the mass functions"),
        ("truncated", r"\frac{n + 1}{2} \log(2 \pi)"),
        ("truncated", r"\sqrt{2 \pi (\sigma^2 + s_n^2)}"),
        ("counts", r"\frac{Z(n + 1, \tilde{y} + T_y)}{Z(n, T_y) \tilde{y}!}"),
        ("counts", r"(\log x - \mu)^2"),
        ("rows", "b_N = b + N"),
        ("symmetric", r"\frac{\mathrm{B}(a + y, a + n - y)}{\mathrm{B}(a, a)}"),
        ("thinned", r"\frac{a (1 - b)}{1 - a b}"),
        ("unit", r"u_i \mid \mu, z \sim \mathcal{N}\bigl(B \mu + (1 - B) z_i"),
        ("spread", "s_n^2 = "),
    ],
)
def test_it_has(name, formula):
    assert formula in appendix(name)


def test_an_update_that_is_referred_to_keeps_its_name():
    assert r"\mu_n" not in appendix("reference")
    assert r"\label{eq:mu_n}" in derived("reference").latex(label_prefix="eq")
    assert r"m &= \bar{y}" in derived("reference").latex(symbols={"mu_n": "m"})


def test_the_moments_of_a_latent_in_each_row_are_named():
    model = "mu ~ Flat(); theta[i] ~ Normal(mu, var=v); y[i] ~ Normal(theta[i], sd=s[i])"
    tex = on_one_line(gibbs(model).latex(steps=True))
    assert r"-\frac{(\theta_i - \theta_i^*)^2}{2 V_i^*}" in tex
    assert r"\theta_i^* = V_i^* \biggl(\frac{\mu}{v} + \frac{y_i}{s_i^2}\biggr)" in tex


def test_no_update_is_defined_by_itself():
    model = "mu ~ Flat(); theta[k] ~ Normal(mu, var=t); d[k] ~ Normal(theta[k], var=v[k])"
    assert r"B_k = \frac{t_k^*}{t}" in on_one_line(derive(model).latex())


def test_an_edge_that_a_latent_only_approaches_is_open():
    model = "m ~ Improper(1 / m); x[i] ~ Pareto(shape=s, scale=m)"
    assert r"\tilde{x} > 0" in derive(model).latex(parts="predictive")
