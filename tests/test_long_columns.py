"""Long columns take short cuts in centring and validation, which must change no answer."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive import derive

ROWS, D = 8192, 3
PRIORS = {
    "normal_gamma": {"a": 2, "b": 1e-30, "mu0": 0, "c": 1e60},
    "normal_inverse_wishart": {
        "nu0": 5,
        "Psi0": 1e-30 * np.eye(D),
        "mu0": np.zeros(D),
        "kappa0": 1e-60,
    },
    "regression_unknown_noise": {"a": 2, "b": 3, "m0": np.zeros(D), "V0": np.eye(D)},
}
SHAPES = {
    "near zero": lambda y: y + 0.5,
    "offset": lambda y: y + 1e9,
    "sorted": lambda y: np.sort(y**3, axis=0) + 100,
    "misleading sample": lambda y: y + 1e6 * (np.arange(ROWS) % 128 != 0)[:, None],
    "nearly collinear": lambda y: y[:, :1] + 1e-6 * y,
    "constant": lambda y: np.full_like(y, 0.25),
}


def prior(name):
    return derive(name).compile()(**PRIORS[name])


@pytest.mark.parametrize("shape", SHAPES)
def test_moments_keep_their_digits(shape):
    y = SHAPES[shape](np.random.default_rng(0).normal(size=(ROWS, D)))
    left = y - y[0]
    mean, left = y[0] + left.mean(0), left - left.mean(0)
    scatter = left.T @ left + 1e-30 * np.eye(D)
    scalar = prior("normal_gamma").update(y=y[:, 0]).updates
    assert_allclose(scalar["mu_n"], mean[0], rtol=1e-12)
    assert_allclose(2 * scalar["b_n"], scatter[0, 0], rtol=1e-12, atol=1e-29)
    vector = prior("normal_inverse_wishart").update(y=y).updates
    assert_allclose(vector["mu_n"], mean, rtol=1e-12)
    assert_allclose(vector["Psi_n"], scatter, rtol=1e-11, atol=1e-29)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("options", [{}, {"weights": 0.0}, {"by": 1, "groups": 2}])
@pytest.mark.parametrize(
    ("name", "column", "index"),
    [
        ("normal_gamma", "y", [5001]),
        ("normal_inverse_wishart", "y", [5001, 2]),
        ("regression_unknown_noise", "x", [5001, 1]),
        ("regression_unknown_noise", "y", [5001]),
    ],
)
def test_the_first_bad_value_is_named(name, column, index, options, bad):
    rng = np.random.default_rng(0)
    data = {"y": rng.normal(size=(ROWS, D) if "wishart" in name else ROWS)}
    if "regression" in name:
        data["x"] = rng.normal(size=(ROWS, D))
    data[column][tuple(index)] = data[column][-1] = bad
    with pytest.raises(ValueError, match=re.escape(f"{column}{index} is {bad}")):
        prior(name).update(**data, **options)
