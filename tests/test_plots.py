"""Plots draw the numbers that the distributions give, over a range that shows them."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats

from derive import derive

pyplot.switch_backend("agg")


@cache
def model(text):
    return derive(text).compile()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def band(collection, x):
    vertices = collection.get_paths()[0].vertices
    heights = vertices[vertices[:, 0] == x, 1]
    return heights.min(), heights.max()


def test_a_density_is_drawn_on_the_given_axes_in_the_given_style():
    _, ax = pyplot.subplots()
    assert model("gamma_poisson")(a=3, b=2).posterior["lam"].plot(ax, color="red") is ax
    (line,) = ax.lines
    x, y = line.get_data()
    assert y == pytest.approx(stats.gamma.pdf(x, 3, scale=1 / 2))
    assert np.trapezoid(y, x) > 0.99
    assert line.get_color() == "red"


def test_a_mass_is_drawn_once_at_each_count():
    x, y = model("beta_binomial")(a=2, b=3).predictive(m=8).plot().lines[0].get_data()
    assert list(x) == list(range(9))
    assert y == pytest.approx(stats.betabinom.pmf(x, 8, 2, 3))


def test_a_narrow_component_of_a_mixture_is_not_missed():
    prior = model("beta_mixture_binomial")(a=3e8, b=7e8, w=0.5).posterior["theta"]
    assert prior.plot().lines[0].get_ydata().max() == pytest.approx(prior.pdf(0.3), rel=0.01)


def test_a_heavy_tail_does_not_squeeze_the_peak():
    cauchy = model("normal_reference")().update(y=[-1, 1]).posterior["mu"]
    assert 5 < cauchy.plot().lines[0].get_xdata().max() < 20


def test_a_pole_in_the_prior_does_not_dwarf_the_posterior():
    fit = model("gamma_poisson")(a=0.001, b=0.001).update(y=[3, 5, 4])
    prior, posterior = fit.plot().lines
    assert prior.get_ydata().max() < posterior.get_ydata().max()


def test_each_latent_gets_its_prior_and_posterior():
    prior = model("normal_gamma")(a=2, b=2, mu0=0, c=1e6)
    fit = prior.update(y=[1.0, 2.5, 1.7, 3.1])
    axes = fit.plot()
    assert [ax.get_xlabel() for ax in axes] == list(fit.posterior)
    for ax in axes:
        assert legend(ax) == ["prior", "posterior"]
        for line, belief in zip(ax.lines, (prior, fit), strict=True):
            x, y = line.get_data()
            assert y == pytest.approx(belief.posterior[ax.get_xlabel()].pdf(x))
            assert np.ptp(x) < 30


def test_only_what_exists_is_drawn():
    assert legend(model("beta_bernoulli")(a=1, b=2).plot()) == ["prior"]
    flat = model("normal_flat_mean")(sigma2=1)
    assert legend(flat.update(y=[1, 2]).plot()) == ["posterior"]
    with pytest.raises(ValueError, match="improper"):
        flat.plot()


def test_a_vector_gets_an_interval_for_each_component():
    fit = model("dirichlet_categorical")(alpha=[1, 1, 1]).update(y=[0, 0, 2, 1, 0])
    ax = fit.plot()
    bars = np.array(ax.collections[-1].get_segments())[:, :, 1]
    assert bars.transpose() == pytest.approx(np.array(fit.posterior["theta"].interval(0.95)))
    assert ax.lines[0].get_ydata() == pytest.approx([4 / 8, 2 / 8, 2 / 8])


def test_a_matrix_is_drawn_although_its_prior_has_no_moments():
    y = np.random.default_rng(0).normal(size=(20, 2))
    fit = model("normal_inverse_wishart")(nu0=2, Psi0=np.eye(2), mu0=[0, 0], kappa0=1).update(y=y)
    assert fit.plot()[1].lines[0].get_ydata() == pytest.approx(
        fit.posterior["Sigma"].mean().ravel()
    )


def test_a_batch_gets_a_curve_for_each_model_and_one_for_their_shared_prior():
    fit = model("beta_bernoulli")(a=2, b=2).update(y=np.tri(30, 25))
    assert len(fit[:3].plot().lines) == 4
    with pytest.raises(ValueError, match=r"fit\[:5\]"):
        fit.plot()


def test_the_wrong_number_of_axes_is_refused():
    with pytest.raises(ValueError, match="needs 2 axes"):
        model("normal_gamma")(a=2, b=2, mu0=0, c=1).plot(pyplot.gca())


def test_a_curve_has_its_own_band_and_the_predictive_one():
    fit = model("regression_ridge")(alpha=1, sigma2=0.3).update(
        x=np.vander([0, 1, 3], 2), y=[1, 2, 5]
    )
    grid = np.array([2.0, 0.0, 1.0])
    ax = fit.plot_curve(grid, x=np.vander(grid, 2), confidence=0.8)
    assert list(ax.lines[0].get_xdata()) == [0, 1, 2]
    curve, predictive = fit.derived("f", x=[2, 1]), fit.predictive(x=[2, 1])
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(curve.mean())
    assert band(ax.collections[0], 2) == pytest.approx(curve.interval(0.8))
    assert band(ax.collections[1], 2) == pytest.approx(predictive.interval(0.8))
    with pytest.raises(ValueError, match="one position in the grid for each row"):
        fit.plot_curve([0, 1], x=np.vander(grid, 2))


def test_a_model_that_names_no_curve_gets_the_predictive_band_alone():
    ax = model("gamma_poisson_exposure")(a=3, b=1).plot_curve([1, 2, 3], t=[1, 2, 3])
    assert legend(ax) == ["95% band for new data"]


def test_matplotlib_is_needed_only_to_draw():
    script = """
import sys
sys.modules["matplotlib"] = None
from derive import derive
derive("beta_bernoulli").compile()(a=1, b=1).update(y=1).plot()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "plots need matplotlib" in result.stderr and "plot extra" in result.stderr
