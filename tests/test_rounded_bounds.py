"""Bounds that fall between whole numbers, and the likelihood of data that only bound a latent."""

import numpy as np
import pytest
from scipy import stats

from derive import derive, gibbs


@pytest.mark.parametrize(
    ("source", "relation", "chance"),
    [
        ("Poisson(v)", "u[i] > 2", lambda v: stats.poisson(v).sf(2)),
        ("Poisson(v)", "u[i] >= c", lambda v: stats.poisson(v).sf(1)),
        ("Poisson(v)", "u[i] < c", lambda v: stats.poisson(v).cdf(1)),
        ("Poisson(v)", "2 * u[i] <= 5", lambda v: stats.poisson(v).cdf(2)),
        # The second draw leaves u[i] with no named conditional.
        (
            "Normal(v, sd=1); z[i] ~ Cauchy(u[i], 1)",
            "u[i] > 3",
            lambda v: stats.norm(v).sf(3),
        ),
    ],
)
def test_the_log_likelihood_integrates_out_a_compared_latent(source, relation, chance):
    text = f"v ~ Gamma(3, rate=1); u[i] ~ {source}; y[i] = {relation}; observe y"
    sampler = gibbs(text).compile()(**({"c": 2} if relation.endswith("c") else {}))
    data = {"y": [1, 0]} | ({"z": [3, 1]} if "z" in source else {})
    draws = sampler.sample(**data, draws=3, warmup=2, chains=1, random_state=0)
    found = sampler.log_likelihood(draws, **data)
    p = chance(draws["v"][..., None])
    expected = np.log(np.where(data["y"], p, 1 - p))
    assert (found["y"] if "z" in source else found) == pytest.approx(expected)


def test_a_count_that_real_data_bound_has_its_prior_where_there_are_no_rows():
    prior = derive("v ~ DiscreteUniform(2, 7); y[i] ~ Uniform(0, v)").compile()()
    values = np.arange(3, 8)
    fits = prior.update(y=[2.5], by=[0], groups=2)
    assert fits.posterior["v"].mean() == pytest.approx([5 / (1 / values).sum(), 4.5])
    assert prior.posterior["v"].mean() == pytest.approx(4.5)


def test_a_product_of_two_lists_compiles():
    model = derive("v ~ N(0, 1); y[i] ~ N([1, x[i]] @ [v, 2 * v], 1)").compile()
    assert model().update(y=[1, 3], x=[0, 1]).posterior["v"].mean() == pytest.approx(10 / 11)
