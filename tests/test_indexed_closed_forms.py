"""Closed forms of indexed models, against dense Gaussians, enumeration and scipy.stats."""

import functools
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import special, stats

import derive
from derive import catalogue
from derive.derivation import Derivation
from derive.runtime.indexed_form.finite import Finite

Y, G = np.array([1.2, 0.4, 2.9, 3.5, -0.7, 3.1]), np.array([0, 0, 2, 2, 3, 2])
X = np.random.default_rng(0).normal(size=(6, 2))
BLOCK = np.array([0, 1, 1, 0])
NESTED = {"m": 1, "v0": 4, "vb": 1.5, "va": 2, "s2": 0.5, "block": BLOCK}

CHANGE_POINT = "k ~ DiscreteUniform(1, K); lam[r] ~ Gamma(a, rate=b); y[t] ~ Poisson(lam[t > k])"
DICE = "h ~ Categorical(w); y[i] ~ DiscreteUniform(1, sides[h])"
SMALL_AREAS = (
    "b ~ MvNormal(m, cov=V); u[j] ~ Normal(x[j] @ b, var=A); y[j] ~ Normal(u[j], var=d[j])"
)
OTHERS = [
    CHANGE_POINT,
    DICE,
    SMALL_AREAS,
    "h ~ Categorical(w); k ~ Categorical(Q[h]); y[i] ~ Cauchy(m[k], s[h])",
    "w ~ Dirichlet(a); P[k] ~ Dirichlet(a); s[0] ~ Categorical(w); s[t] ~ Categorical(P[s[t-1]])",
    "t[j] ~ Gamma(a, rate=b); m[k, j] ~ Normal(0, precision=t[j])\n"
    "x[i, j] ~ Normal(m[c[i], j], precision=t[j])",
    "mu ~ Flat(); b[k] ~ Normal(0, sd=1); a[j] ~ Normal(0, sd=2); d[j] = mu + a[j]\n"
    "y[i] ~ Normal(mu + a[g[i]] + b[block[g[i]]], sd=s[g[i]])",
    "b ~ Normal(0, sd=3); a[j] ~ Normal(0, sd=1); y[i] ~ Normal(a[g[i]] + b * x[i], sd=1)",
    "u[j] ~ Pareto(shape=a, scale=b); y[i] ~ Uniform(0, u[g[i]])",
    "S[k] ~ InverseWishart(nu, P); x[i] ~ MvNormal(0, cov=S[c[i]])",
]


@functools.cache
def derived(model):
    return derive.derive(model)


@functools.cache
def compiled(model):
    return derived(model).compile()


@pytest.mark.parametrize("model", [*catalogue.indexed_names(), *OTHERS])
def test_the_check_passes_and_the_derivation_prints(model):
    report = derived(model).check()
    assert report.passed, report
    assert r"\log" in derived(model).latex(steps=True)
    assert "Posterior" in derived(model).show(steps=True)


def corruptions(solution):
    """The solution with each one of its formulas made a little wrong."""
    factor = sp.Rational(13, 10)
    for k, level in enumerate(solution.levels):
        wrong = [replace(level, log_evidence=level.log_evidence + factor)]
        for field, change in (
            ("updates", lambda u: replace(u, value=factor * u.value)),
            ("reductions", lambda r: replace(r, values=(factor * r.values[0],))),
        ):
            items = getattr(level, field)
            each = (items[:n] + (change(x),) + items[n + 1 :] for n, x in enumerate(items))
            wrong += [replace(level, **{field: changed}) for changed in each]
        levels = solution.levels
        yield from (replace(solution, levels=(*levels[:k], w, *levels[k + 1 :])) for w in wrong)
    for field in "marginals", "predictives":
        for name, dist in getattr(solution, field).items():
            params = dist.params | {"var": 2 * dist.params["var"]}
            changed = {**getattr(solution, field), name: replace(dist, params=params)}
            yield replace(solution, **{field: changed})


def test_the_check_fails_for_each_corrupted_formula():
    wrong = list(corruptions(derived("one_way_layout").solution))
    assert len(wrong) == 11
    assert [Derivation(each).check().verdict for each in wrong] == ["failed"] * len(wrong)


def dense_tree():
    """The prior covariances of a with itself and with y, and that of y."""
    with_a = 4 + 1.5 * (BLOCK[:, None] == BLOCK) + 2 * np.eye(4)
    return with_a, with_a[:, G], with_a[np.ix_(G, G)] + 0.5 * np.eye(6)


def test_a_nested_layout_is_the_dense_gaussian():
    with_a, with_y, cov = dense_tree()
    gain, prior = np.linalg.solve(cov, with_y.T).T, compiled("nested_layout")(**NESTED)
    mean, spread = 1 + gain @ (Y - 1), with_a - gain @ with_y.T
    first = prior.update(y=Y[:2], g=G[:2])
    fit = first.update(y=Y[2:], g=G[2:])
    evidence = prior.log_evidence(y=Y[:2], g=G[:2]) + first.log_evidence(y=Y[2:], g=G[2:])
    assert_allclose(evidence, stats.multivariate_normal(np.ones(6), cov).logpdf(Y))
    assert_allclose(
        [fit.posterior["a"].mean(), fit.posterior["a"].var()], [mean, spread.diagonal()]
    )
    assert_allclose(fit.predictive(g=[1, 2]).var(), spread.diagonal()[1:3] + 0.5)
    assert [row["latent"] for row in fit.summary()][:2] == ["a[0]", "a[1]"]
    # The members of a batch share each draw of the latents.
    assert_allclose(np.cov(fit.posterior["a"].rvs(40_000, 0).T), spread, atol=0.08)
    new = fit.predictive(g=[1, 1]).rvs(40_000, 0)
    assert_allclose(np.cov(new.T), spread[1, 1] + 0.5 * np.eye(2), atol=0.1)


def test_group_means_have_the_evidence_of_a_multivariate_t():
    shape = 1.5 / 2 * (np.eye(6) + (G[:, None] == G) / 0.5)
    found = compiled("group_means")(a=2, b=1.5, m=1, c=0.5).log_evidence(y=Y, g=G)
    assert_allclose(found, stats.multivariate_t(np.ones(6), shape, df=4).logpdf(Y))


def test_an_element_with_no_rows_keeps_its_prior():
    prior = compiled("index j < J\nr[j] ~ Gamma(a, rate=b); y[i] ~ Poisson(r[g[i]])")(J=3, a=2, b=4)
    assert_allclose(prior.posterior["r"].mean(), [0.5] * 3)
    assert_allclose(prior.update(y=[3], g=[1]).posterior["r"].mean(), [0.5, 1, 0.5])
    assert prior.log_evidence(y=[], g=[]) == 0


def test_flat_priors_give_each_group_its_own_mean_once_it_has_rows():
    prior = compiled("m[j] ~ Flat(); y[i] ~ Normal(m[g[i]], sd=1)")()
    assert_allclose(prior.update(y=[1, 2, 4], g=[0, 1, 1]).posterior["m"].mean(), [1, 3])
    with pytest.raises(ValueError, match=r"still improper at index \[1\]"):
        prior.update(y=Y, g=G).posterior["m"]


def test_each_update_of_a_chain_is_a_separate_sequence():
    fit = compiled("markov_chain")(alpha=[1, 1]).update(s=[0, 0, 1]).update(s=[1, 0]).update(s=[1])
    assert_allclose(fit.updates["alpha_n"], [[2, 2], [2, 1]])
    assert_allclose(fit.predictive(s_lag1=[0, 1]).pmf(0), [1 / 2, 2 / 3])


def test_an_autoregression_is_a_regression_on_the_row_before():
    fit = compiled("autoregression")(a=2, b=1, c=0.5, d=3).update(x=Y)
    design = np.column_stack([np.ones(5), Y[:-1]])
    centre = np.linalg.solve(design.T @ design + np.diag([0.5, 3]), design.T @ Y[1:])
    assert_allclose(fit.predictive(x_lag1=2).mean(), centre @ [1, 2])


def test_naive_bayes_predicts_a_grid():
    fit = compiled("naive_bayes")(alpha=[1, 1], a=1, b=1).update(
        c=[0, 0, 1], x=[[1, 0], [1, 1], [0, 1]]
    )
    assert_allclose(fit.predictive(c=[0, 1])["x"].mean(), [[3 / 4, 2 / 4], [1 / 3, 2 / 3]])
    assert_allclose(fit.predictive()["c"].pmf(0), 3 / 5)


def test_the_weights_of_hypotheses_stay_in_logs():
    w, p = [0.2, 0.5, 0.3], [0.4, 0.5, 0.53]
    logs = np.log(w) + stats.binom.logpmf(1_030_000, 2_000_000, p)
    fit = compiled("binomial_hypotheses")(w=w, p=p).update(y=1_030_000, m=2_000_000)
    assert_allclose(fit.posterior["h"].logpmf([0, 1, 2]), special.log_softmax(logs), rtol=1e-8)


def test_data_rule_out_a_hypothesis_by_its_support():
    prior = compiled(DICE)(w=[0.5, 0.25, 0.25], sides=[4, 6, 12])
    assert_allclose(prior.update(y=5).posterior["h"].pmf([0, 1, 2]), [0, 2 / 3, 1 / 3])
    assert prior.log_evidence(y=13) == -np.inf
    with pytest.raises(ValueError, match="no hypothesis allows them"):
        prior.update(y=13).posterior["h"]


def test_a_change_point_is_summed_out_beside_its_rates():
    y = np.random.default_rng(0).poisson([4.0] * 30 + [1.0] * 50)
    fit = compiled(CHANGE_POINT)(K=78, a=2, b=1).update(y=y)
    k = np.arange(1, 79)
    shapes = 2 + np.array([y.cumsum()[k], y.sum() - y.cumsum()[k]])
    rates = 1 + np.array([k + 1, 79 - k])
    weights = special.softmax((special.gammaln(shapes) - shapes * np.log(rates)).sum(0))
    assert_allclose(fit.posterior["k"].pmf(k), weights)
    assert_allclose(fit.posterior["lam"].mean(), shapes / rates @ weights)
    assert derived(CHANGE_POINT).posterior["k"].family == "Categorical"


def test_the_symbolic_evidence_of_hypotheses_is_the_generated_one():
    y, values = [3, 4, 0, 1], {"K": 2, "T": 4, "a": 2, "b": 1}
    formula = derived(CHANGE_POINT).log_evidence
    formula = formula.subs({s: values[str(s)] for s in formula.free_symbols if str(s) in values})
    formula = formula.doit().replace(lambda e: e.is_Indexed, lambda e: y[e.indices[0]])
    assert_allclose(float(formula), compiled(CHANGE_POINT)(K=2, a=2, b=1).log_evidence(y=y))


def test_a_finite_distribution_may_start_anywhere():
    found, same = (
        Finite(np.log([0.2, 0.5, 0.3]), 7),
        stats.rv_discrete(values=([7, 8, 9], [0.2, 0.5, 0.3])),
    )
    for method, args in ("pmf", [[6, 7, 9]]), ("cdf", [[6, 8]]), ("ppf", [[0.1, 0.9]]), ("var", []):
        assert_allclose(getattr(found, method)(*args), getattr(same, method)(*args))


def test_the_evidence_of_a_row_keeps_its_digits_after_very_many():
    fit = compiled("unit_proportions")(a=2, b=3).update(y=[4e14, 5], m=[1e15, 6])
    assert_allclose(fit.log_evidence(y=[1, 1], m=1), np.log(0.4 * 7 / 11), rtol=1e-12)


def test_statistics_merge_and_fits_are_saved(tmp_path):
    prior = compiled("nested_layout")(**NESTED)
    parts = [prior.statistics(y=Y[k::2], g=G[k::2]) for k in (0, 1)]
    parts[0].save(tmp_path / "part.npz")
    fit = prior.update(
        type(prior).load(tmp_path / "part.npz") + pickle.loads(pickle.dumps(parts[1]))
    )
    fit.save(tmp_path / "fit.npz")
    expected = prior.update(y=Y, g=G).posterior["b"].mean()
    for each in fit, type(fit).load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        assert_allclose(each.posterior["b"].mean(), expected)
    assert pickle.loads(pickle.dumps(fit.predictive(g=G))).rvs(2, 0).shape == (2, 6)
    assert_allclose(fit.discount(0).posterior["b"].mean(), [1, 1])


def test_the_joint_density_takes_batches_and_knows_its_support():
    posterior = compiled("group_means")(a=2, b=1, m=0, c=1).update(y=Y, g=G).posterior
    draws = posterior.rvs((3, 2), 0)
    assert (draws["mu"].shape, posterior.logpdf(draws).shape) == ((3, 2, 4), (3, 2))
    assert posterior.logpdf({"mu": np.zeros(4), "tau": -1}) == -np.inf
    with pytest.raises(ValueError, match=r"must end in \(4,\)"):
        posterior.logpdf({"mu": np.zeros(3), "tau": 1})


def test_a_written_package_needs_no_engine(tmp_path):
    derived("binomial_hypotheses").write(tmp_path / "weighing")
    code = (
        "import sys; from weighing import BinomialHypotheses as B\n"
        "print(B(w=[0.5, 0.5], p=[0.25, 0.75]).update(y=1, m=1).posterior['h'].pmf(1).round(9))\n"
        "assert 'sympy' not in sys.modules"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout.strip(), run.returncode) == ("0.75", 0), run.stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.update(y=[1, 2], g=[0, 4]), r"g\[1\] is 4"),
        (lambda fit: fit.predictive(g=[0, 0, -1]), r"g\[2\] is -1"),
        (lambda fit: fit.update(y=Y, g=G, by=G), "never a batch"),
        (lambda fit: fit.update(y=Y, g=G, weights=Y), "no weights="),
        (lambda fit: type(fit)(a=[1, 2], b=1, m=0, c=1), "one value of each constant"),
        (lambda fit: type(fit)(**fit.constants).posterior["mu"], "not known until"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(compiled("group_means")(a=2, b=1, m=0, c=1).update(y=Y, g=G))


def test_strings_are_read_by_the_levels_of_the_first_data():
    prior = compiled("group_means")(a=2, b=1, m=0, c=1)
    fit = prior.update(y=[2, 4], g=["b", "a"]).update(y=[7], g=["b"])
    fit = pickle.loads(pickle.dumps(fit))
    assert_allclose(fit.predictive(g=["b", "a"]).mean(), [3, 2])
    others = prior.statistics(y=[1, 2], g=["b", "c"])
    for call in (
        lambda: fit.update(y=[1], g=["c"]),
        lambda: fit.update(others),
        lambda: others + prior.statistics(y=[1, 2], g=["a", "b"]),
        lambda: prior.update(y=[1, 2], g=[0, 1]).update(y=[1, 2], g=["a", "b"]),
    ):
        with pytest.raises(ValueError, match="levels"):
            call()
    chain = compiled("markov_chain")(alpha=[1, 1]).update(s=["dry", "wet", "wet", "wet"])
    assert_allclose(chain.predictive(s_lag1="wet").pmf(1), 3 / 4)


def test_a_covariate_of_the_elements_must_not_change():
    fit = compiled(SMALL_AREAS)(m=[0, 0], V=np.eye(2), A=1).update(y=Y, x=X, d=1)
    with pytest.raises(ValueError, match=r"x\[0\] differs"):
        fit.update(y=Y, x=X + 1, d=1)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("a[j] ~ Flat(); b[k] ~ Flat(); y[i] ~ Normal(a[g[i]] + b[h[i]], sd=1)", "crosses"),
        ("a[j] ~ Flat(); y[i] ~ Normal(a[g[i]] - a[h[i]], sd=1)", "several of its elements"),
        ("local_level", "depends on others"),
        ("normal_mixture", "stands in an index"),
        ("pump_failures", "with lam integrated out.* ties beta"),
        (
            "v ~ Gamma(1, rate=1); a[j] ~ Normal(0, var=v); y[i] ~ Normal(a[g[i]], sd=1)",
            "of v: with a",
        ),
    ],
)
def test_a_refusal_gives_the_cause_and_points_to_gibbs(model, cause):
    with pytest.raises(derive.NotConjugate, match=f"(?s){cause}.*`gibbs`"):
        derive.derive(model)
