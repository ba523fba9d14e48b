"""What a model accepts, what it refuses and how it says so, and what it shows of itself."""

import re
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from derive import derive

NORMAL_GAMMA = """
tau ~ Gamma(a, rate=b)
mu ~ Normal(mu0, var=c / tau)
y[i] ~ Normal(mu, precision=tau)
"""
BINOMIAL = "p ~ Beta(a, b); y[i] ~ Binomial(m[i], p)"
NORMAL = "mu ~ Normal(m, precision=p); y[i] ~ Normal(mu, var=1)"
FLAT = "mu ~ Flat(); y[i] ~ Normal(mu, var=v)"
REGRESSION = """
beta ~ MvNormal(m, cov=V)
f[i] = x[i] @ beta
y[i] ~ Normal(f[i], var=s2)
"""
RIDGE = "beta ~ MvNormal(0, precision=alpha * I); y[i] ~ Normal(x[i] @ beta, var=s2)"
TWO_LINES = "lambda ~ Gamma(a, rate=b); k[i] ~ Poisson(lambda); t[j] ~ Exponential(rate=lambda)"


@cache
def compiled(text):
    return derive(text).compile()


def raises(error, words):
    return pytest.raises(error, match=re.escape(words))


@pytest.fixture
def prior():
    return compiled(NORMAL_GAMMA)(a=2.5, b=1.5, mu0=0.5, c=3)


@pytest.fixture
def regression():
    return compiled(REGRESSION)(m=[0, 1], V=np.eye(2), s2=0.5)


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (np.nan, "y is nan"),
        ([1, 2, np.inf, np.nan], "y[2] is inf, but must be a finite number"),
        ([[1, 2], [3, np.nan]], "y[1, 1] is nan"),
        (np.append(np.zeros(200_000), np.nan), "y[200000] is nan"),
        (["1", "2"], "y must hold real numbers"),
        ([1 + 2j], "y must hold real numbers"),
        ([1.0, None], "y[1] is None"),
        ([[1, 2], [3]], "y is ragged"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), "y[1] is masked"),
    ],
)
def test_bad_data_are_named(prior, y, words):
    for method in (prior.update, prior.statistics, prior.log_evidence):
        with raises(ValueError, words):
            method(y=y)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"y": [1, -1], "m": 5}, "y[1] is -1"),
        ({"y": 1.5, "m": 5}, "y is 1.5, but must be a whole number"),
        ({"y": [3, 9], "m": [5, 5]}, "index [1]"),
        ({"y": 9, "m": 5}, "the data must have"),
        ({"y": [1, 2], "m": [5, 5, 5]}, "same number of rows"),
        ({"y": 1, "m": [5, 5]}, "same number of leading axes"),
        ({"y": [1, 2], "m": 5, "weights": [1, -1]}, "weights[1] is -1"),
        ({"y": [[1, 2]], "m": 5, "weights": [1]}, "weights[:, None]"),
        ({"y": [1, 2], "m": 5, "by": [0, 2], "groups": 2}, "by[1] is 2"),
        ({"y": [1, 2], "m": 5, "by": [0], "groups": 2}, "there are 2 rows"),
        ({"y": [1, 2], "m": 5, "by": [0, 1]}, "by= and groups= go together"),
    ],
)
def test_rules_on_rows(data, words):
    with raises(ValueError, words):
        compiled(BINOMIAL)(a=1, b=2).update(**data)


def test_keywords_are_checked(regression):
    with raises(TypeError, "needs x="):
        regression.update(y=[1.0])
    with raises(TypeError, "unexpected keyword argument 'z'"):
        regression.update(y=1.0, z=np.ones(2))
    with raises(TypeError, "by keyword"):
        regression.update([1.0])
    with raises(TypeError, "needs"):
        regression.log_evidence()
    with raises(TypeError, "missing 1 required keyword-only argument: 'x'"):
        regression.predictive()


@pytest.mark.parametrize("V", [[[1, 2], [2, 1]], [[1, 0.5], [0, 1]], [[1, 1], [1, 1]]])
def test_a_matrix_must_be_symmetric_positive_definite(V):
    with raises(ValueError, "V[1] must be symmetric and positive definite"):
        compiled(REGRESSION)(m=[0, 0], V=[np.eye(2), V], s2=1)


def test_an_infinite_prior_variance_points_to_flat():
    with raises(ValueError, "Flat()"):
        compiled(NORMAL)(m=0, p=0)
    with raises(ValueError, "Flat()"):
        compiled(NORMAL_GAMMA)(a=1, b=1, mu0=0, c=np.inf)


def test_shapes_are_never_guessed(regression):
    batch = compiled(NORMAL)(m=[0, 1, 2], p=1)
    with pytest.raises(ValueError, match=r"y\[None\].*y\[:, None\]"):
        batch.update(y=[1, 2, 3])
    with raises(ValueError, "do not broadcast"):
        batch.update(y=np.ones((5, 2)))
    with raises(ValueError, "the models are (3,)"):
        batch.update(y=[1, 2], by=[0, 0], groups=1)
    with raises(ValueError, "x[:, None]"):
        regression.update(y=[1, 2], x=[1, 2])
    with raises(ValueError, "x has shape (1, 3)"):
        regression.update(y=[1], x=[[1, 2, 3]])


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16, np.float32, object])
def test_small_types_lose_nothing(prior, dtype):
    y = np.tile([200, 210, 221], 1000)
    assert prior.update(y=y.astype(dtype)).updates == prior.update(y=y.astype(float)).updates


def test_offset_data_lose_nothing():
    y = np.random.default_rng(0).integers(-500, 500, 300_000) / 256
    near, far = (
        compiled(NORMAL_GAMMA)(a=2, b=2, mu0=offset, c=1).update(y=y + offset).updates
        for offset in (0, 1e9)
    )
    assert_allclose(far["b_n"], near["b_n"], rtol=1e-9)


def test_memory_does_not_grow_with_the_rows(prior, tmp_path):
    y = np.memmap(tmp_path / "y", np.int16, "w+", shape=10**7)
    y[::2] = 4
    tracemalloc.start()
    fit = prior.update(y=y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < y.nbytes / 5
    assert_allclose(fit.posterior["mu"].mean(), 2, rtol=1e-6)


def test_a_model_shares_no_array_with_its_user():
    m, y = np.array([0.0, 1.0]), np.array([[2.0, 3.0]])
    fit = compiled(NORMAL)(m=m, p=1).update(y=y)
    m[:] = y[:] = 99
    assert_allclose(fit.posterior["mu"].mean(), [1, 2])
    with raises(ValueError, "read-only"):
        fit.constants["m"][0] = 99


def test_an_improper_prior_says_what_is_missing():
    flat = compiled(FLAT)(v=2)
    with raises(ValueError, "still improper"):
        flat.posterior["mu"]
    with raises(ValueError, "improper prior has no evidence"):
        flat.log_evidence(y=[1, 2])
    with raises(ValueError, "still improper at index [1]"):
        flat.update(y=[1, 2], by=[0, 2], groups=3).predictive()
    assert_allclose(flat.update(y=1).log_evidence(y=2), stats.norm.logpdf(2, 1, 2))


def test_a_size_may_wait_for_data_or_covariates():
    ridge = compiled(RIDGE)(alpha=2, s2=0.5)
    with raises(ValueError, "not known until"):
        ridge.posterior["beta"]
    assert_allclose(ridge.predictive(x=[1, 2, 3]).var(), 0.5 + 14 / 2)
    assert ridge.update(y=1, x=[1, 2, 3]).posterior["beta"].mean().shape == (3,)


def test_covariates_broadcast_with_the_batch(regression):
    x = np.random.default_rng(0).normal(size=(4, 3, 2))
    batch = regression.update(y=x.sum(axis=-1), x=x)
    noisy, curve = batch.predictive(x=x[:, :1]), batch.derived("f", x=x[:, :1])
    assert_allclose(noisy.var(), curve.var() + 0.5)
    assert_allclose(curve.mean(), x[:, 0] @ batch.posterior["beta"].mean().T)


def test_observed_lines_with_their_own_rows():
    prior = compiled(TWO_LINES)(a=2, b=1)
    fit = prior.update(k=[1, 2, 3], t=[0.5, 1.5])
    assert_allclose(fit.posterior["lambda"].mean(), (2 + 6 + 2) / (1 + 3 + 2))
    assert prior.update(t=0.5).update(k=[1, 2, 3]).update(t=1.5).updates == fit.updates
    assert_allclose(fit.predictive()["t"].logpdf(0.7), fit.log_evidence(t=0.7))


def test_the_joint_density_is_zero_outside_the_support(prior):
    log = prior.posterior.logpdf({"mu": [1, 1, np.inf, np.nan], "tau": [2, -2, 2, 2]})
    inside = stats.gamma.logpdf(2, 2.5, scale=1 / 1.5) + stats.norm.logpdf(1, 0.5, 1.5**0.5)
    assert_allclose(log, [inside, -np.inf, -np.inf, np.nan])


def test_summary_goes_into_pandas(regression):
    fit = regression.update(y=[1, 2], x=[[1, 0], [1, 1]])
    table = pd.DataFrame(fit.summary(0.9))
    assert list(table["latent"]) == ["beta[0]", "beta[1]"]
    assert_allclose(table["mean"], fit.posterior["beta"].mean())
    assert_allclose(table["upper"], stats.norm.ppf(0.95, table["mean"], table["sd"]))
    batch = pd.DataFrame(compiled(NORMAL)(m=[3, 4], p=4).summary())
    assert batch[["model", "mean", "sd"]].to_numpy().tolist() == [[0, 3, 0.5], [1, 4, 0.5]]


def test_repr_shows_constants_and_updates(prior):
    assert "a=2.5" in repr(prior)
    assert "a_n=3.5" in repr(prior.update(y=[1, 2]))


def test_summary_leaves_out_intervals_that_are_not_known():
    wishart = compiled("L ~ Wishart(nu, V); y[i] ~ MvNormal(0, precision=L)")(nu=3, V=np.eye(2))
    table = pd.DataFrame(wishart.summary())
    assert list(table["mean"]) == [3, 0, 0, 3]
    assert list(table["lower"].isna()) == [False, True, True, False]


def test_a_joint_unnamed_family_has_its_kernel():
    model = derive("k ~ ?; r ~ ?; y[i] ~ Beta(k, r)")
    prior = model.compile()(**dict.fromkeys(model.constants, 1.0))
    y, point = np.array([0.5, 0.2, 0.9]), {"k": np.array([2.0, 0.7]), "r": 1.5}
    gain = prior.update(y=y).posterior.log_kernel(point) - prior.posterior.log_kernel(point)
    likelihood = stats.beta.logpdf(y[:, None], point["k"], 1.5).sum(axis=0)
    assert_allclose(np.diff(gain), np.diff(likelihood))
    with raises(ValueError, "log_kernel"):
        prior.posterior.rvs()
