"""The hand-written side of the vector and matrix families, against SciPy and their own draws."""

import itertools
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from derive.emit.code.cases import snake_case
from derive.runtime.linalg.linear import (
    Matrix,
    definite,
    inverse,
    is_definite,
    log_det,
    square,
    take,
    total,
    trace,
    vector,
)
from derive.runtime.special.compound import log_multigamma, xlogy
from derive.runtime.special.factorials import log_factorial
from derive.runtime.special.functions import log, log_gamma, log_rising, pi

S = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]])
C = np.array([[1.5, -0.4], [-0.4, 0.7]])
M = np.array([[1.0, -2.0], [0.5, 3.0], [0.0, 4.0]])
ALPHA = np.array([1.5, 4.0, 2.5])
P = ALPHA / ALPHA.sum()
DRAWS = 100_000


def normal_terms(x, mean, cov):
    return -x.rows * log(2 * pi) / 2, -log_det(cov) / 2, -square(x - mean, inverse(cov)) / 2


def dirichlet_terms(x, alpha):
    a = alpha.parts
    return log_gamma(total(a)), -total(log_gamma(a)), total(xlogy(a - 1, x.parts))


def multinomial_terms(x, trials, p):
    return log_factorial(trials), -total(log_factorial(x.parts)), total(xlogy(x.parts, p.parts))


def dirichlet_multinomial_terms(x, trials, alpha):
    ways = log_factorial(trials) - total(log_factorial(x.parts))
    return ways, total(log_rising(alpha.parts, x.parts)), -log_rising(total(alpha.parts), trials)


def wishart_terms(x, df, scale):
    constant = df / 2 * log_det(2 * scale) + log_multigamma(df / 2, x.rows)
    return -constant, (df - x.rows - 1) / 2 * log_det(x), -trace(inverse(scale), x) / 2


TERMS = {
    "MvNormal": normal_terms,
    "Dirichlet": dirichlet_terms,
    "Multinomial": multinomial_terms,
    "DirichletMultinomial": dirichlet_multinomial_terms,
    "Wishart": wishart_terms,
}
ARGS = {
    "MvNormal": (vector(M[:, 0]), definite(S)),
    "MvStudentT": (12.0, vector(M[:, 0]), 2 * inverse(definite(S))),
    "MatrixNormal": (Matrix(M), inverse(definite(S)), definite(C)),
    "MatrixStudentT": (12.0, Matrix(M), definite(S), definite(C)),
    "Wishart": (5.5, definite(S)),
    "InverseWishart": (20.0, definite(S)),
    "Dirichlet": (vector(ALPHA),),
    "Multinomial": (9.0, vector(P)),
    "DirichletMultinomial": (9.0, vector(ALPHA)),
    "Categorical": (vector(P),),
}
VECTORS = ["MvNormal", "MvStudentT", "Dirichlet", "Multinomial", "DirichletMultinomial"]


def make(family, *args):
    """The law as generated code would complete it."""
    body = {"family": family, "_log_terms": staticmethod(TERMS.get(family))}
    module = f"families.{snake_case(family)}" if family in ARGS else "distributions.multivariate"
    law = type(family, (getattr(import_module(f"derive.runtime.{module}"), family),), body)()
    law._start({}, args or ARGS[family])
    return law


def assert_mean_is(samples, expected):
    error = samples.std(0) / np.sqrt(len(samples))
    assert np.all(abs(samples.mean(0) - expected) <= 5 * error)


@pytest.mark.parametrize("family", ARGS)
def test_draws_have_the_stated_moments(family):
    law = make(family)
    deviations = law.rvs(DRAWS, random_state=0) - law.mean()
    assert_mean_is(deviations, 0)
    assert_mean_is(deviations**2, law.var())
    assert_allclose(law.std() ** 2, law.var())
    if family in VECTORS:
        assert_mean_is(deviations[:, :, None] * deviations[:, None, :], law.cov())


@pytest.mark.parametrize("family", [*VECTORS, "MatrixNormal", "MatrixStudentT"])
def test_intervals_are_each_components_quantiles(family):
    law = make(family)
    draws, slack = law.rvs(DRAWS, random_state=1), 0.005
    for end, level in zip(law.interval(0.8), (0.1, 0.9), strict=True):
        assert np.all((draws < end).mean(0) < level + slack)
        assert np.all((draws <= end).mean(0) > level - slack)
    lower, upper = law.interval(1)
    assert np.all((lower <= draws) & (draws <= upper))


@pytest.mark.parametrize(
    ("family", "position"), [(f, i) for f, args in ARGS.items() for i in range(len(args))]
)
def test_a_batch_in_any_parameter_is_its_members(family, position):
    args = list(ARGS[family])
    is_p = family in ("Categorical", "Multinomial") and position == len(args) - 1
    args[position] = vector([P, P[::-1]]) if is_p else np.array([1.0, 2.0]) * args[position]
    batch, member = make(family, *args), make(family, *(take(a, (2,), 1) for a in args))
    for method in ["mean", "var", "mode", *["cov"] * (family in VECTORS)]:
        assert_allclose(getattr(batch, method)()[1], getattr(member, method)())
    if "Wishart" not in family:
        assert_allclose(np.array(batch.interval(0.9))[:, 1], member.interval(0.9))
    event = np.shape(member.mean())
    assert batch.rvs().shape == (2, *event)
    assert batch.rvs((4, 0)).shape == (4, 0, 2, *event)
    assert np.shape(member.rvs()) == event
    draws = batch.rvs(20_000, random_state=2)
    assert_mean_is(draws, batch.mean())
    if family in TERMS:
        scores = batch._log_probability(draws)[:, 1]
        assert_allclose(scores, member._log_probability(draws[:, 1]))


@pytest.mark.parametrize(
    ("family", "reference", "outside"),
    [
        ("MvNormal", stats.multivariate_normal(M[:, 0], S).logpdf, [[np.inf, -np.inf, 0]]),
        ("Dirichlet", stats.dirichlet(ALPHA).logpdf, [[0.5, 0.5, 0.5], [-0.1, 0.6, 0.5]]),
        ("Multinomial", stats.multinomial(9, P).logpmf, [[1, 2, 3], [-1, 5, 5], [0.5, 0.5, 8]]),
        ("Wishart", stats.wishart(5.5, S).logpdf, [-S, np.triu(S), np.ones((3, 3)), S - 1]),
    ],
)
def test_the_density_inside_and_outside_the_support(family, reference, outside):
    law = make(family)
    assert hasattr(law, "logpdf") != hasattr(law, "logpmf")
    score = law.logpdf if hasattr(law, "logpdf") else law.logpmf
    x = law.rvs(random_state=0)
    points = [x, *outside, np.nan * x]
    expected = [reference(x), *[-np.inf] * len(outside), np.nan]
    assert_allclose(score(points), expected)
    assert_allclose([score(point) for point in points], expected)
    assert score(np.empty((0, *x.shape))).shape == (0,)
    for wrong in 1.0, x[..., :1]:
        with pytest.raises(ValueError, match="last axes"):
            score(wrong)


@pytest.mark.parametrize("alpha", [ALPHA, [0.3, 0.9, 0.5], [0.2, 7.0, 1.3]])
@pytest.mark.parametrize("trials", [0, 1, 7])
def test_the_mode_of_counts_is_the_most_probable(alpha, trials):
    every = [x for x in itertools.product(range(trials + 1), repeat=3) if sum(x) == trials]
    p = np.divide(alpha, sum(alpha))
    for law, pmf in [
        (make("Multinomial", trials, vector(p)), stats.multinomial(trials, p).pmf),
        (
            make("DirichletMultinomial", trials, vector(alpha)),
            stats.dirichlet_multinomial(alpha, trials).pmf,
        ),
    ]:
        assert_allclose(pmf(law.mode()), pmf(every).max())


def test_modes_of_densities():
    assert_allclose(make("Wishart").mode(), stats.wishart(5.5, S).mode())
    assert_allclose(make("InverseWishart").mode(), stats.invwishart(20, S).mode())
    assert_allclose(make("Dirichlet").mode(), [0.1, 0.6, 0.3])
    assert np.isnan(make("Dirichlet", vector([0.5, 2])).mode()).all()


def test_moments_that_do_not_exist():
    law = make("MvStudentT", np.array([1.0, 2.0]), *ARGS["MvNormal"])
    assert_array_equal(law.mean(), [[np.nan] * 3, M[:, 0]])
    assert_array_equal(law.var(), [[np.nan] * 3, [np.inf] * 3])
    assert np.isinf(make("InverseWishart", 4.0, definite(S)).mean().diagonal()).all()


def test_categorical_is_a_scalar_distribution():
    p = [0, 0.25, 0, 0.5, 0.25, 0]
    law, reference = make("Categorical", vector(p)), stats.rv_discrete(values=(range(6), p))
    x, q = np.array([-1, 0, 1, 1.5, 3, 5, 6, np.nan]), np.array([0.1, 0.25, 0.3, 0.75, 0.9])
    for method, at in ("pmf", x), ("cdf", x), ("sf", x), ("ppf", q), ("isf", q):
        assert_allclose(getattr(law, method)(at), getattr(reference, method)(at))
    assert law.pmf(3) == 0.5
    assert law.mode() == 3
    assert set(law.rvs(1000, random_state=0)) == {1, 3, 4}


def test_draws_survive_tiny_parameters():
    shares = make("Dirichlet", vector([1e-8, 3e-8])).rvs(DRAWS, random_state=0)
    assert_mean_is(shares, [0.25, 0.75])
    law = make("Wishart", 2.05, inverse(definite(S)))
    draws = law._draw_value(np.random.default_rng(0), (1000,))
    assert not is_definite(draws).all()
    assert np.isfinite(log_det(draws)).all()


def test_an_unnamed_density_says_what_it_lacks():
    law = make("Multivariate", *ARGS["MvNormal"])
    type(law).family, type(law)._log_terms = None, staticmethod(normal_terms)
    assert law.logpdf(M[:, 1]) == make("MvNormal").logpdf(M[:, 1])
    for method in law.mean, law.var, law.cov, law.mode, law.rvs, lambda: law.interval(0.9):
        with pytest.raises(NotImplementedError, match="only its density"):
            method()
