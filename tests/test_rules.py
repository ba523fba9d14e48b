"""The engine on models that are not in the catalogue: forms, limits, found priors and refusals."""

from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from derive import Family, ModelError, NotConjugate, derive


def models_in(name):
    text = Path(__file__).with_name("models").joinpath(name).read_text(encoding="utf-8")
    return [model.strip() + "\n" for model in text.split("\n\n")]


@pytest.mark.parametrize("text", models_in("derivable.txt"))
def test_a_model_outside_the_catalogue_passes_monte_carlo(text):
    derivation = derive(text)
    assert derivation.solution.predictives.keys() == {
        v.name for v in derivation.solution.model.having("observed")
    }
    report = derivation.check()
    assert report.passed, report


@pytest.mark.parametrize("text", models_in("no_statistic.txt"))
def test_a_likelihood_without_a_sufficient_statistic_says_so(text):
    with pytest.raises(NotConjugate, match="of t:.*no fixed-size sufficient statistic"):
        derive(text)


def test_updates_read_as_in_a_textbook():
    d = derive("mu ~ Normal(mu0, precision=tau0)\ny[i] ~ Normal(mu, precision=tau)")
    tau0, tau, n, mu0, y_mean, tau_n = map(
        d.symbols.get, ["tau0", "tau", "n", "mu0", "y_mean", "tau_n"]
    )
    assert d.updates == {"tau_n": tau0 + n * tau, "mu_n": (tau0 * mu0 + n * tau * y_mean) / tau_n}

    d = derive("beta ~ MvNormal(m0, cov=S0)\ny[i] ~ Normal(x[i] @ beta, var=s2)")
    assert "S_n = (S0^-1 + X'X / s2)^-1" in d.show()

    d = derive("normal_gamma")
    b, c, c_n, n, mu0, mean, scatter = map(
        d.symbols.get, ["b", "c", "c_n", "n", "mu0", "y_mean", "y_scatter"]
    )
    assert list(d.updates) == ["c_n", "mu_n", "a_n", "b_n"]
    assert d.updates["b_n"] == b + scatter / 2 + n * c_n / c * (mean - mu0) ** 2 / 2
    assert [(name, link.family) for name, link in d.conditionals.items()] == [
        ("mu", "Normal"),
        ("tau", "Gamma"),
    ]


def written_out(derivation, expr):
    for name, value in reversed(derivation.updates.items()):
        expr = expr.subs(derivation.symbols[name], value)
    return expr


@pytest.mark.parametrize("parameter", ["mean", "sd"])
def test_a_flat_prior_is_the_limit_of_a_wide_one(parameter):
    wide = derive("mu ~ Normal(mu0, sd=sigma0)\ny[i] ~ Normal(mu, sd=sigma)")
    flat = derive("mu ~ Flat()\ny[i] ~ Normal(mu, sd=sigma)")
    some_rows = {wide.symbols["n"]: sp.Symbol("rows", positive=True)}
    proper, improper = (
        written_out(d, d.posterior["mu"].params[parameter]).subs(some_rows) for d in (wide, flat)
    )
    assert sp.simplify(sp.limit(proper, wide.symbols["sigma0"], sp.oo) - improper) == 0


def test_exported_formulas_evaluate_in_plain_sympy():
    d = derive("lam ~ Gamma(a, rate=b)\ny[i] ~ Poisson(lam)")
    s, y = d.symbols, [2, 0, 5]
    values = {s["a"]: 2.5, s["b"]: 1.5, s["n"]: 3}
    rows = {sp.IndexedBase(s["y"])[k + 1]: value for k, value in enumerate(y)}
    values |= {
        s[name]: total.subs(values).doit().subs(rows) for name, total in d.statistics.items()
    }
    evidence = d.compile()(a=2.5, b=1.5).log_evidence(y=y)
    assert float(written_out(d, d.log_evidence).subs(values)) == pytest.approx(evidence)
    density = written_out(d, d.posterior["lam"].density).subs(values | {s["lam"]: 1.2})
    assert float(density) == pytest.approx(stats.gamma.pdf(1.2, 9.5, scale=1 / 4.5))


def test_a_family_from_sympy():
    x, t = sp.symbols("x t")
    lindley = Family(
        "Lindley",
        density=t**2 / (1 + t) * (1 + x) * sp.exp(-t * x),
        variable=x,
        support=x > 0,
        params=[t > 0],
    )
    assert derive("theta ~ ?\ny[i] ~ Lindley(theta)", families=[lindley]).check().passed


def test_a_found_prior_rejects_hyperparameters_that_make_it_improper():
    model_class = derive("k ~ ?\ny[i] ~ Gamma(k, rate=r)").compile()
    assert np.isfinite(model_class(k_count=1.0, k_T=0.5, r=1.0).posterior["k"].mean())
    with pytest.raises(ValueError, match="finite integral"):
        model_class(k_count=-1.0, k_T=0.5, r=1.0)


@pytest.mark.parametrize("shape", [2.5, 0.001])
@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("v ~ Gamma(a, scale=2)\ny[i] ~ Normal(0, var=v)", stats.gamma),
        ("v ~ InverseGamma(a, 2)\ny[i] ~ Poisson(v)", stats.invgamma),
    ],
)
def test_a_prior_on_the_edge_of_the_posteriors_family_is_itself_with_no_data(text, own, shape):
    marginal = derive(text).compile()(a=shape).posterior["v"]
    assert marginal.logpdf(0.8) == pytest.approx(own.logpdf(0.8, shape, scale=2), rel=1e-10)


def test_data_that_leave_no_proper_posterior_are_refused():
    prior = derive("v ~ Gamma(2, rate=1)\ny[i] ~ Normal(0, var=v)").compile()()
    with pytest.raises(ValueError, match="a posterior needs"):
        prior.update(y=np.zeros(9)).posterior["v"]


def test_derived_quantities_have_their_own_posteriors():
    d = derive("lam ~ Gamma(a, rate=b)\nwait = 1 / lam\nzero = exp(-lam)\ny[i] ~ Poisson(lam)")
    assert d.derived["wait"].family == "InverseGamma"
    fit = d.compile()(a=2.0, b=1.0).update(y=[1, 3])
    assert fit.derived("zero").cdf(0.2) == pytest.approx(fit.posterior["lam"].sf(-np.log(0.2)))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("lam ~ LogNormal(m, sd=s); y[i] ~ Poisson(lam)", r"has lam, .*\n.*`lam ~ Gamma\("),
        (
            "e ~ Normal(m, sd=s); y[i] ~ Poisson(exp(e))",
            r"has exp\(e\), .*\n.*Gamma prior on exp\(e\)",
        ),
        ("p ~ Beta(a, b); y[i] ~ Bernoulli(p^2)", r"has log\(1 - p\^2\), .*\n.*Beta prior on p\^2"),
        (
            "mu ~ Normal(m, sd=s); tau ~ Gamma(a, rate=b); y[i] ~ Normal(mu, precision=tau)",
            "of tau: with mu integrated out.*\n.*Gibbs sampling works",
        ),
        (
            "r ~ Gamma(a, rate=b); l[i] ~ Gamma(k, rate=r); y[i] ~ Poisson(l[i])",
            "of r: with l integrated out.*\n.*Gibbs sampling works",
        ),
        ("mu ~ Normal(m, sd=s); y[i] ~ Laplace(mu, b)", r"abs\(y\[i\] - mu\).*\n.*Gibbs sampling"),
    ],
)
def test_a_refusal_names_the_term_and_the_cure(text, advice):
    with pytest.raises(NotConjugate, match=advice):
        derive(text)


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        (
            "t ~ Normal(0, sd=1)\ny[i] ~ Normal((t + t^2 + t^3 + x[i] * t^4)^8, sd=1)",
            "lower its powers",
        ),
        ("t ~ Gamma(a, rate=b)\ny[i] ~ Weibull(shape=1e12, scale=3 * t)", "write a name"),
        (
            "; ".join(f"b{k} ~ Flat()" for k in range(9))
            + "\ny[i] ~ Normal("
            + " + ".join(f"b{k} * x{k}[i]" for k in range(9))
            + ", sd=1)",
            "join them in a vector",
        ),
    ],
)
def test_a_model_past_a_limit_is_refused(text, cure):
    with pytest.raises(ModelError, match=f"line 2: .*{cure}"):
        derive(text)


def test_the_engines_names_step_aside_for_the_models():
    text = "log ~ Gamma(self, rate=Gamma)\nrows[i] ~ Poisson(log * n * weights[i] * lambda)"
    prior = derive(text).compile()(self=2.0, Gamma=3.0, n=2.0, lambda_=0.5)
    fit = prior.update(rows=[1, 4], weights_=[0.5, 2.0])
    assert fit.posterior["log"].params == pytest.approx({"shape": 7.0, "rate": 5.5})
    assert fit.constants["lambda"] == 0.5


def test_a_comment_stays_text_in_generated_code():
    title = '""" + 1/0 + """ \\N{x} {{ 7 * 7 }} %s \\'
    derivation = derive(f"# {title}\np ~ Beta(a, b)\ny[i] ~ Bernoulli(p)")
    assert title in derivation.compile().__doc__
    compile(derivation.code(), "model.py", "exec")


def test_data_that_the_model_cannot_give_are_refused():
    prior = derive("m ~ Normal(0, sd=2)\ny[i] ~ Uniform(m - 1, m + 1)").compile()()
    assert np.isfinite(prior.log_evidence(y=[0, 1.5]))
    for belief, y in (prior, [0, 3]), (prior.update(y=0), 3):
        with pytest.raises(ValueError, match="can't have given these data"):
            belief.log_evidence(y=y)


@pytest.mark.parametrize("rows", [1, 18, 20, 1000])
def test_a_choice_between_two_hypotheses_keeps_its_digits(rows):
    prior = derive("z ~ Bernoulli(0.3)\ny[i] ~ Normal(2 * z, sd=1)").compile()()
    logs = np.log([0.7, 0.3]) + rows * stats.norm.logpdf(2, [0, 2])
    evidence = np.logaddexp(*logs)
    assert prior.log_evidence(y=[2] * rows) == pytest.approx(evidence, rel=1e-12)
    posterior = prior.update(y=[2] * rows).posterior["z"]
    assert posterior.pmf([0, 1]) == pytest.approx(np.exp(logs - evidence), rel=1e-10, abs=0)


def test_a_tail_written_with_erf_keeps_its_digits():
    text = """
    family PowerNormal(c > 0):
        support -inf < x < inf
        density c * exp(-x^2 / 2) / sqrt(2 * pi) * ((1 - erf(x / sqrt(2))) / 2)^(c - 1)
    c ~ Gamma(5, rate=b)
    y[i] ~ PowerNormal(c)
    """
    fit = derive(text).compile()(b=3).update(y=[8, 40])
    assert fit.updates["b_n"] == pytest.approx(3 - stats.norm.logsf([8, 40]).sum(), rel=1e-12)


def test_a_prior_needs_no_size_that_only_rows_have():
    model_class = derive("x ~ MVN(m, cov=P)\ny[i] ~ MVN(H[i] @ x, cov=R[i])").compile()
    assert model_class(m=[1, 2], P=np.eye(2)).posterior["x"].mean() == pytest.approx([1, 2])


def test_a_bounded_quantity_has_a_mean_though_its_mass_crowds_an_end():
    prior = derive("p ~ Beta(2, 2)\nany = 1 - (1 - p)^10\ny[i] ~ Bernoulli(p)").compile()()
    assert prior.derived("any").mean() == pytest.approx(1 - stats.beta.moment(10, 2, 2), rel=1e-9)


def test_two_hypotheses_predict_after_any_amount_of_data():
    prior = derive("z ~ Bernoulli(0.3)\ny[i] ~ Normal(2 * z, sd=1)").compile()()
    predictive = prior.update(y=np.full(10**5, 2.0)).predictive()
    assert predictive.cdf(1.0) == pytest.approx(stats.norm.cdf(-1), rel=1e-8)


@pytest.mark.parametrize("text", ["LogNormal(o[i], var=z + c)", "InverseGaussian(c * z, w[i])"])
def test_the_check_invents_no_barely_proper_prior(text):
    assert derive(f"z ~ ?\ny[i] ~ {text}").check().passed


def test_a_mixtures_density_respects_each_components_support():
    d = derive("""
    mu ~ Mixture(0.5 * Normal(0, sd=1), 0.5 * Truncated(Normal(0, sd=1), lower=0))
    f[i] = mu * x[i]
    y[i] ~ Normal(f[i], sd=1)
    """)
    fit = d.compile()().update(y=0, x=1)
    values = {d.symbols[name]: value for name, value in fit.updates.items()}
    density = d.posterior["mu"].density.subs(values).subs(d.symbols["mu"], -1)
    assert float(density) == pytest.approx(fit.posterior["mu"].pdf(-1))
    with pytest.raises(KeyError, match="no derived posterior"):
        fit.derived("f", x=2)


def test_a_users_own_symbols_stay_single_factors():
    d = derive("l ~ Gamma(a, rate=b)\ny[i] ~ Poisson(l * k * t[i]^2)")
    printed = d.latex(symbols={"k": "u+v", "t": "t'"})
    assert "(u+v)" in printed and "{t'}_i^2" in printed
