"""However the data arrive, and however many models take them, each model gets the same answer."""

import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive import derive

ROWS = 12
rng = np.random.default_rng(0)

NORMAL_GAMMA = """
tau ~ Gamma(a, rate=b)
mu ~ Normal(mu0, var=c / tau)
y[i] ~ Normal(mu, precision=tau)
"""

# A model for each kind of statistic: its text, its constants and some data.
CASES = {
    "sums": (
        "lam ~ Gamma(a, rate=b); y[i] ~ Poisson(t[i] * lam)",
        {"a": 2.5, "b": 1.5},
        {"y": rng.poisson(3, ROWS), "t": rng.uniform(1, 2, ROWS)},
    ),
    "sums that use a constant": (
        "lam ~ Gamma(a, rate=b); y[i] ~ Weibull(shape=k, scale=lam^(-1 / k))",
        {"k": 1.7, "a": 2.5, "b": 1.5},
        {"y": rng.gamma(2, size=ROWS)},
    ),
    "counts": (
        "p ~ Dirichlet(alpha); y[i] ~ Categorical(p)",
        {"alpha": [1.5, 0.7, 2.0]},
        {"y": rng.integers(3, size=ROWS)},
    ),
    "maximum": (
        "theta ~ Pareto(shape=a, scale=b); y[i] ~ Uniform(0, theta)",
        {"a": 2.5, "b": 0.5},
        {"y": rng.uniform(0, 3, ROWS)},
    ),
    "moments": (
        NORMAL_GAMMA,
        {"mu0": 0.5, "a": 2.5, "b": 1.5, "c": 3.0},
        {"y": rng.normal(2, 1, ROWS)},
    ),
    "weighted moments with a slope": (
        "mu ~ Normal(m, var=v); y[i] ~ Normal(t[i] * mu, sd=se[i])",
        {"m": 0.5, "v": 2.0},
        {"y": rng.normal(size=ROWS), "t": np.arange(ROWS) % 3, "se": rng.uniform(1, 2, ROWS)},
    ),
    "vector moments": (
        "S ~ InverseWishart(nu, P); mu ~ MvNormal(m, cov=S / k); y[i] ~ MvNormal(mu, cov=S)",
        {"m": [0.5, -1.0], "nu": 5.0, "P": [[2.0, 0.3], [0.3, 1.0]], "k": 0.7},
        {"y": rng.normal(size=(ROWS, 2))},
    ),
    "scatter": (
        "L ~ Wishart(nu, V); y[i] ~ MvNormal(m, precision=L)",
        {"m": [0.5, -1.0], "nu": 5.0, "V": [[2.0, 0.3], [0.3, 1.0]]},
        {"y": rng.normal(size=(ROWS, 2))},
    ),
    "factor": (
        "beta ~ MvNormal(m, cov=V); y[i] ~ Normal(x[i] @ beta, var=s2)",
        {"s2": 0.6, "m": [0.5, -1.0], "V": [[2.0, 0.3], [0.3, 1.0]]},
        {"y": rng.normal(size=ROWS), "x": rng.normal(size=(ROWS, 2))},
    ),
    "mixture": (
        "lam ~ Mixture(w * Gamma(a, rate=b), (1 - w) * Gamma(c, rate=d)); y[i] ~ Poisson(lam)",
        {"w": 0.3, "a": 20.0, "b": 10.0, "c": 1.5, "d": 0.5},
        {"y": rng.poisson(3, ROWS)},
    ),
}


@cache
def compiled(text):
    return derive(text).compile()


@pytest.fixture(params=CASES)
def case(request):
    text, constants, data = CASES[request.param]
    return compiled(text)(**constants), data


def part(data, index):
    return {name: column[index] for name, column in data.items()}


def assert_same(fit, other):
    assert fit.batch_shape == other.batch_shape
    for name, value in other.updates.items():
        assert_allclose(fit.updates[name], value, rtol=1e-10, atol=1e-12, err_msg=name)


def test_one_observation_at_a_time(case):
    prior, data = case
    fit, evidence = prior, 0.0
    for i in range(ROWS):
        evidence += fit.log_evidence(**part(data, i))
        fit = fit.update(**part(data, i))
    assert_same(fit, prior.update(**data))
    assert_allclose(evidence, prior.log_evidence(**data), rtol=1e-10)


def test_statistics_merge_in_any_order(case):
    prior, data = case
    pieces = [slice(7, None), slice(0, 0), slice(0, 1), slice(1, 7)]
    parts = [pickle.loads(pickle.dumps(prior.statistics(**part(data, p)))) for p in pieces]
    assert_same(prior.update(sum(parts)), prior.update(**data))
    assert_allclose(prior.log_evidence(sum(parts[::-1])), prior.log_evidence(**data), rtol=1e-10)


def test_many_blocks_agree_with_frequency_weights(case):
    prior, data = case
    many = part(data, np.repeat(np.arange(ROWS), 12_000))
    assert_same(prior.update(**many), prior.update(**data, weights=12_000))


def test_whole_weights_repeat_rows(case):
    prior, data = case
    weights = np.arange(ROWS) % 3
    repeated = part(data, np.repeat(np.arange(ROWS), weights))
    assert_same(prior.update(**data, weights=weights), prior.update(**repeated))
    assert_allclose(prior.log_evidence(**data, weights=weights), prior.log_evidence(**repeated))


def test_discount_is_a_weight_on_what_was_seen(case):
    prior, data = case
    assert_same(prior.update(**data).discount(0.3), prior.update(**data, weights=0.3))
    assert_same(prior.update(**data).discount(0), prior)


def test_no_rows_change_nothing(case):
    prior, data = case
    fit, nothing = prior.update(**data), {name: [] for name in data}
    assert_same(fit.update(**nothing), fit)
    assert fit.log_evidence(**nothing) == 0


def test_further_data_axes_are_independent_models(case):
    prior, data = case
    rows = np.arange(ROWS).reshape(2, 2, 3)
    batch = prior.update(**part(data, rows))
    assert batch.batch_shape == (2, 3)
    assert batch[..., 1:].batch_shape == (2, 2)
    assert_same(batch[1, 2], prior.update(**part(data, rows[:, 1, 2])))
    assert_same(batch.update(**part(data, 0))[0][1], batch[0, 1].update(**part(data, 0)))
    evidence = prior.log_evidence(**part(data, rows))
    assert_allclose(evidence[1, 2], prior.log_evidence(**part(data, rows[:, 1, 2])))


def test_array_constants_are_independent_models(case):
    prior, data = case
    name, value = next(iter(prior.constants.items()))
    other = type(prior)(**prior.constants | {name: 2 * value})
    both = type(prior)(**prior.constants | {name: [value, 2 * value]})
    shared = part(data, (slice(None), None))
    assert_same(both.update(**shared)[1], other.update(**data))
    assert_allclose(both.log_evidence(**shared)[1], other.log_evidence(**data))
    codes = np.arange(ROWS) % 2
    assert_same(both.update(**data, by=codes)[1], other.update(**part(data, codes == 1)))
    assert all(marginal.batch_shape == (2,) for marginal in both.posterior.values())
    assert all(draws.shape[:2] == (5, 2) for draws in both.posterior.rvs(5, 0).values())


def test_grouped_rows(case):
    prior, data = case
    codes = np.array([0, 3, 3, 1] * 3)
    fits = prior.update(**data, by=codes, groups=4)
    evidence = prior.log_evidence(**data, by=codes, groups=4)
    for group in range(4):
        assert_same(fits[group], prior.update(**part(data, codes == group)))
        assert_allclose(evidence[group], prior.log_evidence(**part(data, codes == group)))
    assert_same(fits.update(**part(data, 0), by=1)[1], fits[1].update(**part(data, 0)))


def test_concatenate(case):
    prior, data = case
    batch = prior.update(**part(data, np.arange(ROWS).reshape(-1, 2)))
    joined = type(prior).concatenate([prior, batch, batch[[1]]])
    assert joined.batch_shape == (4,)
    for index, model in enumerate([prior, batch[0], batch[1], batch[1]]):
        assert_same(joined[index], model)
        evidence = joined.log_evidence(**part(data, 0))[index]
        assert_allclose(evidence, model.log_evidence(**part(data, 0)))


def test_predictive_of_a_batch_is_each_evidence(case):
    prior, data = case
    batch = prior.update(**part(data, np.arange(ROWS).reshape(-1, 2)))
    row = part(data, 1)
    predictive = batch.predictive(**{name: row[name] for name in row if name != "y"})
    score = predictive.logpmf if hasattr(predictive, "logpmf") else predictive.logpdf
    assert_allclose(score(row["y"]), batch.log_evidence(**row))


def test_statistics_refuse_another_model_or_constant():
    text, constants, data = CASES["sums that use a constant"]
    weibull = compiled(text)
    statistics = weibull(**constants).statistics(**data)
    assert_same(
        weibull(**constants | {"a": 9}).update(statistics),
        weibull(**constants | {"a": 9}).update(**data),
    )
    other = weibull(**constants | {"k": 2})
    with pytest.raises(ValueError, match="k = 1.7"):
        other.update(statistics)
    with pytest.raises(ValueError, match="k = 1.7"):
        statistics + other.statistics(**data)
    with pytest.raises(ValueError, match="different model"):
        compiled(NORMAL_GAMMA)(a=1, b=1, mu0=0, c=1).update(statistics)


def test_a_compiled_fit_unpickles_in_a_new_process():
    fit = compiled(NORMAL_GAMMA)(a=2, b=2, mu0=0, c=10).update(y=np.arange(1000))
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    run = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(fit), capture_output=True, check=True
    )
    assert run.stdout.decode().strip() == repr(fit)


def test_one_groups_statistics_never_spread_over_several(derived):
    prior = derived("gamma_poisson").compile()(a=1, b=1)
    one = prior.statistics(y=[100], by=[0], groups=1)
    three = prior.statistics(y=[0, 0], by=[1, 2], groups=3)
    for mistake in (
        lambda: one + three,
        lambda: three + one,
        lambda: prior.update(three).update(one),
    ):
        with pytest.raises(ValueError, match="the same groups="):
            mistake()
