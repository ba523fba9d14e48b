"""Spellings that could be read as another model than the one that their author means."""

import numpy as np
import pytest
from scipy import stats

from derive import ModelError, derive, gibbs
from derive.notation.reader import read_model

VECTOR = "b ~ MvNormal(m, cov=V); y[i] ~ Normal({}, sd=1)"
GROUPS = "; y[i] ~ Normal(mu[g[i]], var={})"


def meaning(text):
    draws = read_model(text).draws
    return {draw.variable.name: (draw.variable.domain, draw.expressions) for draw in draws}


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("1 / x[i]'b", "1 / (x[i] @ b)"),
        ("x[i]'b / b'b", "(x[i] @ b) / (b @ b)"),
        ("x[i]'b / 2", "(x[i] @ b) / 2"),
    ],
)
def test_a_juxtaposed_product_is_one_operand(typed, plain):
    assert meaning(VECTOR.format(typed)) == meaning(VECTOR.format(plain))


@pytest.mark.parametrize("mean", ["2^x[i]'b", "1 / x[i]' @ b", "1 / x[i].T @ b"])
def test_a_transposed_divisor_or_exponent_needs_brackets(mean):
    with pytest.raises(ModelError, match="write brackets"):
        read_model(VECTOR.format(mean))


def test_the_inverse_of_a_capital_is_the_matrix():
    model = derive(VECTOR.format("x[i]'inv(A) @ b")).compile()
    constants, x, matrix = {"m": [0, 0], "V": np.eye(2)}, [1, 3], [[2, 1], [1, 2]]
    z = np.linalg.solve(matrix, x)
    fit = model(**constants, A=matrix).update(y=[1], x=[x])
    assert fit.posterior["b"].mean() == pytest.approx(z / (1 + z @ z))
    with pytest.raises(ValueError, match="symmetric"):
        model(**constants, A=[[2, 1], [0, 2]])


@pytest.mark.parametrize(
    ("typed", "plain", "variance"),
    [
        ("p(mu[k], s^2) ∝ 1 / s2", "s2 ~ Improper(1 / s2)", "s2"),
        ("p(mu[k], v) ∝ tau; tau = 1 / v", "v ~ Improper(1 / v)", "v"),
        ("p(mu[k], log(v)) ∝ exp(-log_v^2)", "log(v) ~ Improper(exp(-log_v^2))", "v"),
    ],
)
def test_a_kernel_with_no_index_counts_once(typed, plain, variance):
    rows = GROUPS.format(variance)
    assert meaning(typed + rows) == meaning(f"mu[k] ~ Flat(); {plain}{rows}")


def test_a_kernel_of_factors_with_different_letters_is_refused():
    with pytest.raises(ModelError, match="a line for each name"):
        read_model("p(mu[k], v) ∝ exp(-mu[k]^2) / v" + GROUPS.format("v"))


def test_a_count_that_is_uniform_from_a_bound_may_be_on_it():
    model = derive("N ~ Uniform(2, inf); y ~ Binomial(N, 1 / 2); observe y once").compile()
    masses = stats.binom(np.arange(2, 200), 0.5).pmf(1)
    assert model().update(y=1).posterior["N"].pmf(2) == pytest.approx(masses[0] / masses.sum())


@pytest.mark.parametrize("bounds", ["2 < N < 6", "2.5 <= N <= 5.5"])
def test_a_count_takes_just_the_whole_numbers_within_its_assumptions(bounds):
    text = f"N ~ Flat(); assume {bounds}; y[i] ~ Binomial(N, 1 / 2)"
    values = np.arange(8)
    masses = stats.binom(values, 0.5).pmf(1) * np.isin(values, [3, 4, 5])
    posterior = derive(text).compile()().update(y=[1]).posterior["N"]
    assert posterior.pmf(values) == pytest.approx(masses / masses.sum())
    draws = gibbs(text).compile()().sample(y=[1], draws=100, warmup=10, random_state=0)
    assert set(draws["N"].ravel()) == {3, 4, 5}
