"""The marginal of a latent with finitely many values, which need not count from 0."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from derive import derive

MODEL = "k ~ DiscreteUniform(5, 9); m[j] ~ Normal(k, sd=3 * s); y[i] ~ Normal(m[g[i]], sd=4 * s)"
VALUES = np.arange(5, 10)


@pytest.fixture(scope="module")
def model():
    return derive(MODEL).compile()


def test_the_shortest_interval_holds_the_likeliest_values(model):
    assert model(s=0.1).update(y=[8.5], g=[0]).posterior["k"].hdi(0.95) == (8, 9)


def test_log_areas_keep_their_digits_where_the_areas_underflow(model):
    k = model(s=0.002).update(y=[7.0], g=[0]).posterior["k"]
    logs = special.log_softmax(stats.norm.logpdf(7.0, VALUES, 0.01))
    assert_allclose(k.logcdf([4, 5, 6, 6.5, 9]), [-np.inf, logs[0], logs[1], logs[1], 0])
    assert_allclose(k.logsf([4, 7, 8, 9]), [0, logs[3], logs[4], -np.inf])
    assert_allclose(k.logsf(7), logs[3])
