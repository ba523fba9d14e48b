"""A sampler or a fit keeps to a prior's support, where that is narrower than the name's domain."""

import numpy as np
import pytest

from derive import ModelError, NotConjugate, derive, gibbs, variational
from derive.runtime.sampling import compiled_chains

AS_A_VECTOR = "b[k] ~ Uniform(lo, hi); y[i] ~ Normal(x[i] @ b, sd=1)"


@pytest.fixture(params=["numpy", "numba"])
def backend(request, monkeypatch):
    if request.param == "numba":  # the loops run as plain Python, which spares compiling them
        pytest.importorskip("numba")
        monkeypatch.setattr(compiled_chains, "compiled", lambda function, _: function)
    return request.param


def draws_of(name, text, backend, constants, **data):
    sampler = gibbs(text).compile()(**constants)
    return np.asarray(sampler.sample(**data, draws=200, random_state=0, backend=backend)[name])


@pytest.mark.parametrize(
    "prior",
    [
        "k[i] ~ DiscreteUniform(1, 2)",
        "k[i] ~ Truncated(Poisson(2), lower=1, upper=2)",
        "k[i] ~ Truncated(Categorical([0.5, 0.25, 0.25]), lower=1)",
    ],
)
def test_an_index_takes_no_value_below_its_prior(prior, backend):
    text = f"{prior}; y[i] ~ Normal(mu[k[i]], sd=1)"
    k = draws_of("k", text, backend, {"mu": [0.0, 5.0, 5.0]}, y=[0.0])
    assert set(k.flat) == {1, 2}
    assert k.mean() == pytest.approx(1.5, abs=0.08)


def test_a_collapsed_label_takes_no_value_below_its_prior(backend):
    text = "lam[j] ~ Gamma(2, rate=1); k[i] ~ DiscreteUniform(1, 2); y[i] ~ Poisson(lam[k[i]])"
    sampler = gibbs(text, collapse=["lam"]).compile()()
    k = sampler.sample(y=[0, 3, 9], draws=100, random_state=0, backend=backend)["k"]
    assert set(np.ravel(k)) == {1, 2}


def test_observed_codes_bound_a_latent(backend):
    text = """
        k ~ DiscreteUniform(0, 2); g[i] ~ DiscreteUniform(k, 2); y[i] ~ Normal(mu[g[i]], sd=1)
        observe g
    """
    k = draws_of("k", text, backend, {"mu": [0.0, 5.0, 5.0]}, y=[0.0], g=[1])
    assert set(k.flat) == {0, 1}
    assert k.mean() == pytest.approx(0.6, abs=0.08)


def test_elements_that_are_used_as_a_vector_keep_their_bounds(backend):
    b = draws_of("b", AS_A_VECTOR, backend, {"lo": -1, "hi": 1}, x=np.eye(2), y=[-5.0, 5.0])
    assert np.abs(b).max() <= 1
    assert b.reshape(-1, 2).mean(axis=0) == pytest.approx([-0.7744, 0.7744], abs=0.05)


def test_a_fit_gives_no_gaussian_factor_to_bounded_elements():
    with pytest.raises(NotConjugate, match="can't give b a factor"):
        variational(AS_A_VECTOR)


@pytest.mark.parametrize("collapse", [[], ["h"], ["m"]])
def test_rows_bound_a_width_as_well_as_a_location(collapse, backend):
    text = "m ~ Normal(0, sd=1); h ~ Pareto(shape=3, scale=0.1); y[i] ~ Uniform(m - h, m + h)"
    sampler = gibbs(text, collapse=collapse).compile()()
    draws = sampler.sample(y=[-1.0, 2.0], draws=500, random_state=0, backend=backend)
    m = np.linspace(-6, 6, 4001)
    least = np.maximum(m + 1, 2 - m)  # given m, h is Pareto with the shape 5 and this scale
    weights = np.exp(-(m**2) / 2) / least**5
    assert np.mean(draws["m"]) == pytest.approx(np.average(m, weights=weights), abs=0.06)
    assert np.mean(draws["h"]) == pytest.approx(np.average(1.25 * least, weights=weights), abs=0.1)


@pytest.mark.parametrize("method", [derive, gibbs, variational])
def test_a_latent_total_of_counts_is_refused(method):
    with pytest.raises(ModelError, match="fix their own total"):
        method("N ~ DiscreteUniform(0, 9); y[i] ~ Multinomial(N, p)")


def test_latent_counts_get_no_step_that_would_change_their_total():
    with pytest.raises(NotConjugate, match="keep their total"):
        gibbs("z ~ Multinomial(5, p); y[i] ~ Normal(x[i] @ z, sd=1)")
