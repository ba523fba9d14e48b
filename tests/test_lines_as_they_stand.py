"""Each printed line is true by itself, and reads as an author would have written it."""

import re
from functools import cache

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

from derive import derive, gibbs
from derive.emit.latex.spelling import read
from derive.emit.typeset.normal_areas import NormalCdf, NormalMass, with_normal_areas
from derive.records.expressions import LogNormaliser

MIXTURE = """w ~ Dirichlet(alpha); mu[k] ~ Normal(m0, var=v0)
z[i] ~ Categorical(w); y[i] ~ Normal(mu[z[i]], var=1)"""
PROBIT = "b ~ Normal(0, var=v); u[i] ~ Normal(b * x[i], var=1); y[i] = u[i] {} c; observe y"
CHAIN = "P[k] ~ Dirichlet(alpha); s[t] ~ Categorical(P[s[t-1]])"
MATRIX = """Sigma ~ InverseWishart(nu0, Psi0); B ~ MatrixNormal(M0, rowcov=V0, colcov=Sigma)
y[i] ~ MvNormal(x[i] @ B, cov=Sigma)"""

exact, sampled = cache(derive), cache(gibbs)


@pytest.mark.parametrize(("sign", "side"), [(">", ">"), ("<", "<")])
def test_every_conditional_of_a_compared_latent_is_truncated(sign, side):
    tex = sampled(PROBIT.format(sign)).latex(steps=True)
    stated = re.findall(r"u_i \\mid \\text\{rest\} &?\\sim.*", tex)
    assert len(stated) == 2
    assert all("truncated to" in line and f") {side} 0" in line for line in stated)
    assert r"\log \mathbb{I}" in tex


def test_a_censored_value_is_drawn_above_its_record():
    g = sampled("m ~ Normal(0, var=v); y[i] ~ RightCensored(Normal(m, var=1), event=d[i])")
    assert "y[i] | rest ~ Normal(m, var=1) truncated to y[i] > y_obs[i]" in g.show()


@pytest.mark.parametrize(
    ("bounds", "ends"),
    [("lower=1", (1, np.inf)), ("upper=1", (-np.inf, 1)), ("lower=-1, upper=2", (-1, 2))],
)
@pytest.mark.parametrize(("spread", "sd"), [("var=s", 2), ("sd=s", 4), ("precision=s", 0.5)])
def test_a_truncated_normal_has_its_constant_in_phi(bounds, ends, spread, sd):
    d = exact(f"mu ~ Truncated(Normal(m, {spread}), {bounds}); y[i] ~ Normal(mu, var=1)")
    tex = d.latex(steps=True)
    assert r"\Phi" in tex and r"\int" not in tex
    logs = d.solution.log_evidence.atoms(LogNormaliser)
    [prior] = (log for log in logs if {s.name for s in log.free_symbols} == {"m", "s"})
    written = sp.Add(*with_normal_areas(prior, d.solution))
    written = written.replace(NormalMass, lambda *args: NormalMass(*args).area)
    written = written.xreplace({s: {"m": 0.3, "s": 4.0}[s.name] for s in written.free_symbols})
    written = written.replace(NormalCdf, lambda x: sp.Float(stats.norm.cdf(float(x))))
    area, _ = integrate.quad(lambda x: np.exp(-(((x - 0.3) / sd) ** 2) / 2), *ends)
    assert float(written) == pytest.approx(np.log(area))


def test_a_probit_link_is_written_as_it_was_typed():
    text = sampled("b ~ Normal(0, var=v); y[i] ~ Bernoulli(Phi(b * x[i]))").show()
    assert "Bernoulli(Phi(b x[i]))" in text and "1 - Phi(b x[i])" in text and "erf" not in text


def test_two_multiples_of_pi_are_one():
    d = exact("mu ~ Truncated(Normal(m, sd=s), lower=0); y[i] ~ Normal(mu, precision=t)")
    assert r"\pi \pi" not in d.latex(steps=True)


def test_a_chain_says_what_it_is_conditioned_on():
    tex = exact(CHAIN).latex(steps=True)
    assert "conditional on $s_0$" in tex
    assert r"\tilde{s}_t \mid \tilde{s}_{t - 1}, s" in tex


def test_a_sum_inside_a_sum_has_its_own_letter():
    [line] = re.findall(r".*\\mathbb\{I\}.*\\frac.*", exact(CHAIN).latex(steps=True))
    assert len(set(re.findall(r"\\sum_\{(\w)=", line))) == 2


def test_a_point_mass_is_a_delta():
    d = exact("m ~ Mixture(w * Point(0), (1 - w) * Normal(0, var=v)); y[i] ~ Normal(m, var=1)")
    assert r"w\, \delta_{0}" in d.latex()


def test_a_count_is_defined_once():
    text = sampled(MIXTURE).show()
    assert text.count("#{") == 1 and "counts" not in text
    assert "alpha_n[k] = alpha[k] + n_k" in text
    assert sampled(MIXTURE).latex(steps=True).count(r"\#\{") == 2  # in the steps and in the results


def test_a_sum_that_no_conditional_reads_is_not_shown():
    g = sampled("""a ~ Exponential(rate=1); b ~ Gamma(c, rate=d)
    theta[i] ~ Gamma(a, rate=b); y[i] ~ Poisson(theta[i])""")
    assert "log_theta_sum" not in g.show(steps=True)


def test_a_label_exports_its_probabilities():
    p = sampled(MIXTURE).conditionals["z"].params["p"]
    w, mu = [0.3, 0.7], [-1.0, 2.0]
    names = {s.name: s for s in p[0, 0].atoms(sp.Symbol, sp.MatrixSymbol)}
    weights = w * stats.norm.pdf(0.4, mu)
    for k in 0, 1:
        share = p[k, 0].subs(names["K"], 2).doit()
        values = {
            use: w[use.i] for use in share.atoms(sp.matrices.expressions.matexpr.MatrixElement)
        }
        for use in share.atoms(sp.Indexed):
            values[use] = 0.4 if use.base.name == "y" else mu[use.indices[0]]
        assert float(share.xreplace(values)) == pytest.approx(weights[k] / weights.sum())


@pytest.mark.parametrize(
    ("name", "look"),
    [("xm", "x_m"), ("va", "v_a"), ("mu", r"\mu"), ("lo", r"\mathrm{lo}"), ("hi", r"\mathrm{hi}")],
)
def test_a_second_letter_is_a_subscript_unless_they_make_a_word(name, look):
    assert str(read(name, False, ())) == look


def test_updates_that_share_a_letter_are_told_apart_by_their_latents():
    tex = sampled("""s2 ~ InverseGamma(c, d); va ~ InverseGamma(c, d)
    b[k] ~ Normal(0, var=va); y[i] ~ Normal(b[g[i]], var=s2)""").latex()
    assert "_{s^2}^*" in tex and "_{v_a}^*" in tex and "_1^*" not in tex


@pytest.mark.parametrize("columns", [1, 2])
def test_no_row_is_only_a_constant_or_a_divisor(columns):
    tex = exact(MATRIX).latex(steps=True, columns=columns)
    assert not re.search(r"quad (\+ \\text\{const\}|/)", tex)
    assert r"\log(2 \pi)" in tex


def test_only_conditions_that_can_fail_are_stated():
    lasso = """v[k] ~ Exponential(rate=r); b[k] ~ Normal(0, var=v[k])
    y[i] ~ Normal(x[i] @ b, var=1)"""
    assert "proper if" not in sampled(lasso).show()
    assert "proper if n > 0" in exact("mu ~ Flat(); y[i] ~ Normal(mu, var=1)").show()
