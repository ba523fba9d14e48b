"""Generated variational fits, as users call them."""

import inspect
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import special, stats
from variational_models import MIXTURE, MODELS, NORMAL

import derive
from derive.cli import main
from derive.runtime.variational.functions import normalised
from derive.runtime.variational.model import ConvergenceWarning

PRIOR = {"a": 2, "b": 3, "m": 1, "c": 0.5}
Y = np.array([1.3, -0.4, 2.2, 4.9, -1.1, 5.7])


def model_of(name, **constants):
    text, joint = MODELS.get(name, (name, None))
    return derive.variational(text, joint=joint).compile()(**constants)


def clusters(centres, n=400, offset=0.0):
    rng, (count, d) = np.random.default_rng(0), np.shape(centres)
    x = np.array(centres)[np.arange(n) % count] + rng.normal(size=(n, d)) + offset
    prior = {"alpha0": np.ones(count), "nu0": d + 1, "W0": np.eye(d), "beta0": 1e-18}
    return model_of("variational_gaussian_mixture", m0=np.full(d, offset), **prior), x


def test_one_joint_factor_is_the_exact_posterior():
    fit, prior = (
        model_of("normal, joint", **PRIOR).fit(y=Y),
        derive.derive(NORMAL).compile()(**PRIOR),
    )
    exact = prior.update(y=Y)
    assert fit.elbo == pytest.approx(prior.log_evidence(y=Y), rel=1e-12)
    assert fit.posterior["mu"].ppf(0.9) == pytest.approx(exact.posterior["mu"].ppf(0.9))
    assert fit.predictive().cdf(3) == pytest.approx(exact.predictive().cdf(3))
    points = {"mu": [0.5, 1, 1], "tau": [2, 0.3, -1]}
    np.testing.assert_allclose(fit.posterior.logpdf(points), exact.posterior.logpdf(points))


@pytest.mark.parametrize(("gap", "offset"), [(8, 0), (8, 1e8), (1e7, 0)])
def test_clusters_keep_their_digits_far_from_0_and_from_each_other(gap, offset):
    model, x = clusters([[0, 0], [gap, gap], [-gap, 2 * gap]], offset=offset)
    fit = model.fit(x=x, random_state=0)
    r, means = fit.posterior["z"].params["p"], fit.posterior["mu"].mean()
    assert len(set(r.argmax(1)[:3])) == 3
    for k in range(3):
        scatter = (r[:, k] * (x - means[k]).T) @ (x - means[k]) + 1e-18 * np.outer(
            *[means[k] - offset] * 2
        )
        want = np.linalg.inv(np.eye(2) + scatter)
        np.testing.assert_allclose(fit.posterior["Lambda"].params["scale"][k], want, rtol=1e-4)


def test_the_default_starts_find_many_clusters():
    model, x = clusters(10 * np.eye(8), n=800)
    labels = model.fit(x=x, random_state=0).posterior["z"].mode().reshape(100, 8)
    assert (labels == labels[0]).all() and len(set(labels[0])) == 8


@pytest.mark.parametrize("joint", ["mixture", "mixture, joint"])
@pytest.mark.parametrize("init", [{"mu": [5, -5]}, {"z": [1] * 20 + [0] * 20}])
def test_init_says_which_component_is_which(joint, init):
    y = np.repeat([-5, 5], 20) + np.random.default_rng(0).normal(size=40)
    fit = model_of(joint, alpha=[1, 1], **PRIOR).fit(y=y, init=init, random_state=0)
    np.testing.assert_allclose(fit.posterior["mu"].mean(), [5, -5], atol=0.6)


def test_a_fit_that_is_cut_short_warns_and_reports_progress():
    told = []
    with pytest.warns(ConvergenceWarning, match="iterations=") as caught:
        fit = model_of("mixture", alpha=[1, 1], **PRIOR).fit(
            y=Y, iterations=3, random_state=0, progress=lambda *counts: told.append(counts)
        )
    assert not fit.converged and len(fit.history) == 3 and caught[0].filename == __file__
    assert told == sorted(told) and told[-1] == (24, 24)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"restarts": 0}, "restarts"),
        ({"tolerance": -1}, "tolerance"),
        ({"init": {"tau": -1}}, "tau"),
        ({"init": {"mu": [1, 2]}}, "shape"),
        ({"y": [1, np.nan]}, r"y\[1\]"),
    ],
)
def test_bad_input_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        model_of("normal", **PRIOR).fit(**{"y": Y} | options)


def test_no_rows_leave_the_prior():
    fit = model_of("mixture, joint", alpha=[1, 3], **PRIOR).fit(y=[], random_state=0)
    assert fit.elbo == pytest.approx(0, abs=1e-12)
    np.testing.assert_allclose(fit.posterior["w"].mean(), [0.25, 0.75])


def test_a_value_that_is_ruled_out_has_no_probability_and_no_entropy():
    chances, entropy = normalised(np.array([[0.0], [-np.inf], [0.0]]))
    assert chances.ravel().tolist() == [0.5, 0, 0.5] and entropy == pytest.approx(np.log(2))


def test_a_row_that_uses_one_element_twice_is_refused():
    with pytest.raises(ValueError, match="twice"):
        model_of("contests", a=1, b=1).fit(y=[1, 2], one=[0, 1], two=[1, 1])


def test_saving_pickling_and_strings_as_codes(tmp_path):
    model = model_of("crossed", a=2, b=1)
    fit = model.fit(y=Y, g=list("bacabc"), h=[0, 1] * 3, x=np.arange(6), random_state=0)
    fit.save(tmp_path / "fit.npz")
    want = fit.predictive(g=[2, 0], h=[1, 1], x=[1, 2]).mean()
    for again in type(model).load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        assert again.summary() == fit.summary() and again.elbo == fit.elbo
        np.testing.assert_array_equal(
            again.predictive(g=["c", "a"], h=[1, 1], x=[1, 2]).mean(), want
        )
    assert all(record["approximate"] for record in fit.summary())


def test_a_fit_of_other_factors_is_not_loaded(tmp_path):
    model_of("mixture, joint", alpha=[1, 1], **PRIOR).fit(y=Y).save(tmp_path / "fit.npz")
    assert derive.variational(MIXTURE, joint=[("mu", "tau")]).compile().load(tmp_path / "fit.npz")
    with pytest.raises(ValueError, match="saved from"):
        derive.variational(MIXTURE).compile().load(tmp_path / "fit.npz")


def test_a_predictive_without_a_closed_form_is_an_average_over_draws():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3))
    model = model_of("variational_ard_regression", a=1e-2, b=1e-2, c=1e-2, e=1e-2)
    fit = model.fit(x=x, y=2 * x[:, 0] + rng.normal(size=200), random_state=0)
    assert fit.posterior["alpha"].mean().argmin() == 0
    beta, tau, new = fit.posterior["beta"], fit.posterior["tau"].params, x[:2]
    var = np.vecdot(new @ beta.cov(), new) + tau["rate"] / (tau["shape"] - 1)
    nearly, dist = stats.norm(new @ beta.mean(), np.sqrt(var)), fit.predictive(x=new)
    np.testing.assert_allclose(dist.interval(0.9), nearly.interval(0.9), atol=0.02)
    np.testing.assert_allclose(dist.var(), var, rtol=0.01)
    np.testing.assert_allclose(dist.rvs(4000, random_state=0).mean(0), dist.mean(), atol=0.07)
    assert np.ndim(fit.predictive(x=new[0]).logpdf(0.5)) == 0


def test_topics_never_take_rows_times_vocabulary():
    rng, words = np.random.default_rng(0), 20_000
    model = model_of("variational_lda", alpha=[1, 1], eta=np.ones(words))
    doc, w = np.arange(4000) // 100, rng.integers(words, size=4000)
    tracemalloc.start()
    fit = model.fit(doc=doc, w=w, restarts=1, tolerance=1e-3, random_state=0)
    scores = fit.predictive(doc=doc).logpmf(w)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    theta, phi = (fit.posterior[name].mean() for name in ("theta", "phi"))
    np.testing.assert_allclose(scores, special.logsumexp(np.log(theta[doc] * phi.T[w]), axis=1))
    assert peak < 20e6


def test_the_plot_shows_the_bound():
    pytest.importorskip("matplotlib").use("agg")
    fit = model_of("normal", **PRIOR).fit(y=Y, random_state=0)
    np.testing.assert_array_equal(fit.plot().lines[0].get_ydata(), fit.history)


def test_a_built_package_stands_alone(tmp_path):
    arguments = ["build", NORMAL, "--joint", "mu,tau", "--name", "Both", "-o", tmp_path / "out"]
    for more in [], ["--diff"]:
        result = CliRunner().invoke(main, [*map(str, arguments), *more])
        assert result.exit_code == 0, result.output
    program = (
        "import sys; from out import Both, ConvergenceWarning; "
        f"fit = Both(**{PRIOR}).fit(y=[1, 2]); print(fit.converged, 'derive' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "False"]


@pytest.mark.parametrize("scale", [1e-2, 1e3])
def test_the_default_starts_find_a_product_at_any_scale(scale):
    rng = np.random.default_rng(0)
    (u, v), (user, item) = rng.normal(size=(2, 15, 2)), rng.integers(15, size=(2, 300))
    y = scale * (np.vecdot(u[user], v[item]) + 0.1 * rng.normal(size=300))
    model = model_of("variational_matrix_factorisation", a=1e-8, b=1e-8, c=1e-8, e=1e-8, K=2)
    with pytest.warns(ConvergenceWarning):
        fit = model.fit(y=y, user=user, item=item, iterations=30, random_state=0)
    assert fit.posterior["tau"].mean() ** -0.5 < 0.15 * scale


def test_a_regressions_bound_reads_only_sums_of_the_rows():
    fit = derive.variational("variational_ard_regression").compile()
    read = set(inspect.signature(fit._bound).parameters)
    assert {"X", "Y"} <= read and not {"x", "y"} & read
