"""Derivations read as a paper's appendix prints them, and each line is true as it stands."""

import re
from functools import cache

import numpy as np
import pytest
import sympy as sp
from click.testing import CliRunner
from scipy import stats
from test_latex import needs_tex, typeset

import derive
from derive.cli import main
from derive.emit.text import page
from derive.emit.typeset.breaking import BETWEEN_TERMS, broken, joined
from derive.emit.typeset.conditions import plainest
from derive.emit.typeset.order import Order
from derive.records.expressions import RowSum

MIXTURE = """pi ~ Dirichlet(alpha); tau[k] ~ Gamma(a, rate=b)
mu[k] ~ Normal(mu0, precision=c * tau[k]); z[i] ~ Categorical(pi)
y[i] ~ Normal(mu[z[i]], precision=tau[z[i]])"""
TOPICS = """theta[d] ~ Dirichlet(alpha); phi[k] ~ Dirichlet(eta)
z[i] ~ Categorical(theta[doc[i]]); w[i] ~ Categorical(phi[z[i]])"""
BLOCKS = """pi ~ Dirichlet(alpha); B[k, l] ~ Beta(a, b); z[v] ~ Categorical(pi)
y[e] ~ Bernoulli(B[z[src[e]], z[dst[e]]])"""
CHAIN = """q ~ InverseGamma(a, b); x[0] ~ Normal(0, var=v); x[t] ~ Normal(x[t-1], var=q)
y[t] ~ Normal(x[t], var=r)"""
SLICED = "mu ~ Normal(0, var=v); y[i] ~ Cauchy(mu, s)"
SAMPLERS = MIXTURE, TOPICS, BLOCKS, CHAIN, SLICED

VARIANCE = """sigma2 ~ ScaledInverseChiSquared(nu0, s02); mu ~ Normal(mu0, var=sigma2 / kappa0)
y[i] ~ Normal(mu, var=sigma2)"""
SLOPE = "b ~ Normal(m, sd=s0); y[i] ~ Normal(b * x[i], var=v)"
FOUND = "lam ~ ?; y[i] ~ Poisson(lam)"
TWO_SPELLINGS = "lam ~ Gamma(a, scale=s); y[i] ~ Gamma(k, rate=lam)"


@cache
def derived(model):
    return (derive.gibbs if model in SAMPLERS else derive.derive)(model)


@cache
def appendix(model):
    return derived(model).latex(steps=True)


@pytest.mark.parametrize(
    ("model", "source"),
    [
        (MIXTURE, r"For $i = {0, \dots, n - 1}$ and $k = {0, \dots, K - 1}$"),
        (MIXTURE, r"n_k &= \#\{i : z_i = k\}"),
        (MIXTURE, r"a_k^* &= a + \frac{n_k + 1}{2}"),
        (MIXTURE, r"p(z_i = k \mid \text{rest}) &\propto \pi_k \sqrt{\tau_k} \exp"),
        (MIXTURE, r"\mu^{(0)}"),
        (TOPICS, r"\propto \theta_{\mathrm{doc}_i,k}\, \phi_{k,w_i}"),
        (TOPICS, r"N_{d,k} &= \#\{i : \mathrm{doc}_i = d, z_i = k\}"),
        (BLOCKS, r"\prod_{e :\, \mathrm{dst}_e = v \text{ or } \mathrm{src}_e = v}"),
        (BLOCKS, "they take turns"),
        (CHAIN, r"\sum_{t=1}^{T - 1} (x_t - x_{t - 1})^2"),
        (SLICED, r"Slice sampling draws $\mu$"),
        (VARIANCE, r"y_i \mid \mu, \sigma^2 &\overset{\text{iid}}{\sim}"),
        (VARIANCE, r"\sim \text{Inv-}\chi^2(\nu_n, s_n^2)"),
        (VARIANCE, r"&= -\frac{\kappa_n}{2 \sigma^2} (\mu - \mu_n)^2 + \text{const}"),
        (VARIANCE, r"\paragraph{Marginal of $\mu$.}"),
        (VARIANCE, r"\sim t_{\nu_n}\biggl(\mu_n, \frac{s_n^2}{\kappa_n}\biggr)"),
        (SLOPE, r"\hat{b} &= \frac{1}{W} \sum_{i=1}^n x_i y_i"),
        (SLOPE, r"s_n^2 &= "),
        (SLOPE, r"\overset{\text{ind}}{\sim}"),
        (FOUND, r"\log p(\lambda, y) &= (a + T_y - 1) \log \lambda"),
        (TWO_SPELLINGS, r"\lambda &\sim \mathrm{Gamma}\biggl(a, \frac{1}{s}\biggr)"),
        ("pareto_uniform", r"\log \mathbb{I}\bigl[\theta \ge \max("),
        ("beta_mixture_binomial", r"\log p(y \mid \mathcal{M}_{2}) &="),
        ("normal_inverse_wishart", r"\mathcal{W}^{-1}_{\nu_n}(\boldsymbol{\Psi}_n)"),
        ("p ~ Beta(a, b); y[i] ~ Bernoulli(p)", r"\log f(p, y)"),
    ],
)
def test_it_has_the_line(model, source):
    assert source in appendix(model)


@pytest.mark.parametrize(
    ("model", "source"),
    [
        (SLOPE, r"\bar"),
        ("regression_flat", "Sufficient"),
        ("truncated_normal_mean", "numerically"),
        ("gamma_shape_and_rate", r"\eta_3"),
        (TOPICS, "Assumed"),
    ],
)
def test_it_lacks_what_would_mislead(model, source):
    assert source not in appendix(model)


def test_a_mixtures_evidence_has_one_value():
    values = re.findall(r"\\log p\(y\) &= (.*)", appendix("beta_mixture_binomial"))
    assert len(set(values)) == 1


def test_each_density_is_defined_once():
    defined = re.findall(r"(\S+)\(x \\mid", appendix(VARIANCE))
    assert defined == [r"\text{Inv-}\chi^2", r"\mathcal{N}", "t_{r}"]
    assert appendix(TWO_SPELLINGS).count(r"\mathrm{Gamma}(x \mid") == 1


def test_a_family_takes_the_users_own_name():
    source = derived(FOUND).latex(symbols={"Gamma": r"\mathrm{Ga}"})
    assert r"\mathrm{Ga}(a_n, b_n)" in source and r"\mathrm{Gamma}" not in source


def test_sums_cancel_and_conditions_are_said_once():
    model = derived(SLOPE).solution.model
    x, y, m = (model.variables[name].symbol for name in "xym")
    [rows] = model.variables["y"].plates
    both, one = (RowSum(body, rows.letter, rows.size) for body in (x + y, y))
    assert page.formula(m + both - one, Order(model)) == "m + sum_i(x[i])"
    assert plainest([x > 0, x / 2 - sp.S.Half > 0, y >= x, x > 1]) == [x > 1, y >= x]


def test_wrapped_arguments_stay_right_of_their_bracket():
    formula = "= long(" + joined(f",{BETWEEN_TERMS} ", ["first", "second"]) + ")"
    assert broken(formula, 16, len, "* ", hang=2).rows == ((0, "= long(first,"), (7, "second)"))


@needs_tex
def test_lines_fit_two_columns(tmp_path):
    models = *SAMPLERS, VARIANCE, "multivariate_regression", "truncated_normal_mean"
    body = (derived(model).latex(steps=True, columns=2) for model in models)
    preamble = r"\documentclass[twocolumn]{article}\usepackage{amsmath,amssymb}\allowdisplaybreaks"
    typeset(tmp_path, "\n".join([preamble, r"\begin{document}", *body, r"\end{document}"]))


def test_columns_is_an_option_of_the_command():
    result = CliRunner().invoke(main, ["latex", "gamma_poisson", "--standalone", "--columns", "2"])
    assert r"\documentclass[twocolumn]" in result.output
    with pytest.raises(ValueError, match="columns"):
        derived(FOUND).latex(columns=3)


def at_numbers(expr, sizes, values):
    """An exported formula's value. `values` has an array or a number for each name."""
    expr = expr.subs({s: sizes[s.name] for s in expr.atoms(sp.Symbol) if s.name in sizes}).doit()
    while uses := [use for use in expr.atoms(sp.Indexed) if all(i.is_Integer for i in use.indices)]:
        entries = (np.array(values[use.base.name])[tuple(map(int, use.indices))] for use in uses)
        expr = expr.xreplace({u: sp.S(e.item()) for u, e in zip(uses, entries, strict=True)})
    vectors = {v: sp.ImmutableMatrix(values[v.name]) for v in expr.atoms(sp.MatrixSymbol)}
    expr = expr.xreplace(vectors).doit()
    return float(expr.subs({s: values[s.name] for s in expr.free_symbols}))


def test_a_slice_step_exports_its_kernel():
    conditional, y = derived(SLICED).conditionals["mu"], [0.3, 2.0]
    assert conditional.family is None
    ratios = [
        at_numbers(conditional.density, {"n": 2}, {"mu": mu, "v": 4, "s": 1.5, "y": [0, *y]})
        / (stats.norm.pdf(mu, 0, 2) * stats.cauchy.pdf(y, mu, 1.5).prod())
        for mu in (-1.0, 0.7)
    ]
    assert ratios[0] == pytest.approx(ratios[1])


def test_a_label_exports_its_probability_even_with_a_self_loop():
    conditional = derived(BLOCKS).conditionals["z"]
    assert conditional.family == "Categorical"
    B, pi = np.array([[0.7, 0.2], [0.4, 0.9]]), [0.3, 0.7]
    edges = {"src": [0, 0, 1], "dst": [0, 1, 0], "y": [1, 0, 1]}

    def joint(*z):
        z = np.array(z)
        links = stats.bernoulli.pmf(edges["y"], B[z[edges["src"]], z[edges["dst"]]])
        return pi[z[0]] * links.prod()

    values = {"B": B, "pi": pi, "z": [1, 0], **edges}
    exported = at_numbers(conditional.density, {"n": 3, "K": 2, "v": 0}, values)
    assert exported == pytest.approx(joint(1, 0) / (joint(0, 0) + joint(1, 0)))
