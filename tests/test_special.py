"""The special functions against mpmath, on floats, arrays and DoubleDouble numbers."""

import math

import mpmath
import numpy as np
import pytest

from derive.runtime.core.evaluation import call, to_double_double
from derive.runtime.special import bessels, compound, factorials, functions, half_steps
from derive.runtime.tail_areas.beta import beta_below, beta_quantile, beta_upper_quantile
from derive.runtime.tail_areas.gamma import gamma_below, gamma_quantile
from derive.runtime.tail_areas.student import student_below, student_quantile

mp = mpmath.MPContext()
mp.dps = 80


def decades(seed, low, high, count=150):
    return 10 ** np.random.default_rng(seed).uniform(low, high, count)


def assert_agrees(f, reference, *columns, rtol=2e-14, atol=0.0):
    rows = np.transpose(columns).tolist()
    wanted = [float(reference(*map(mp.mpf, row))) for row in rows]

    def wide(*args):
        return np.asarray(f(*map(to_double_double, args)))

    floats = [call(f, row) for row in rows]
    assert all(isinstance(value, float) for value in floats)
    for found in floats, call(f, columns), call(wide, columns), [call(wide, row) for row in rows]:
        np.testing.assert_allclose(found, wanted, rtol=rtol, atol=atol)


def log_rising(a, k):
    return mp.loggamma(a + k) - mp.loggamma(a)


@pytest.mark.parametrize("starts", [(-8, 15), (-1, 3), (1, 15), (-60, 40)])
@pytest.mark.parametrize("steps", [(-3, 1), (0, 9)])
def test_log_rising(starts, steps):
    a, k = decades(0, *starts), decades(1, *steps)
    assert_agrees(functions.log_rising, log_rising, a, k, atol=2e-13)


def test_log_rising_steps_down():
    a = decades(2, -2, 15)
    k = a * (decades(3, -12, 0) - 1)
    assert_agrees(functions.log_rising, log_rising, a, k, atol=2e-13)
    assert_agrees(functions.log_rising, log_rising, a + 1, -decades(4, -2, 0), atol=2e-13)


@pytest.mark.parametrize("starts", [(-8, 15), (1, 15), (-100, 100)])
def test_log_rising_by_nothing_is_exactly_zero(starts):
    a = decades(5, *starts)
    assert_agrees(functions.log_rising, lambda a, k: 0, a, 0 * a)


def test_log_gamma():
    assert_agrees(functions.log_gamma, mp.loggamma, decades(6, -8, 15), atol=2e-14)


@pytest.mark.parametrize("most", [3, 12])
def test_log_factorial(most):
    k = np.floor(decades(7, -1, most))
    assert_agrees(factorials.log_factorial, lambda k: mp.loggamma(k + 1), k, atol=2e-14)


def test_multivariate_gammas():
    def reference(a):
        return 1.5 * mp.log(mp.pi) + sum(mp.loggamma(a - j / 2) for j in range(3))

    a = 1 + decades(8, -3, 15)
    assert_agrees(lambda a: compound.log_multigamma(a, 3), reference, a, atol=1e-13)
    rise = lambda a: compound.log_multirising(a, 2.5, 3)  # noqa: E731
    assert_agrees(rise, lambda a: reference(a + 2.5) - reference(a), a, atol=5e-13)


def test_logs_near_zero_and_one():
    u = decades(9, -20, 2)
    assert_agrees(compound.log1mexp, lambda u: mp.log(-mp.expm1(u)), -u)
    assert_agrees(compound.softplus, lambda u: mp.log1p(mp.exp(u)), np.append(-u, 100 * u))
    assert_agrees(
        lambda u: functions.log_share(1 / (1 + u), u / (1 + u)), lambda u: -mp.log1p(u), u
    )


def test_zero_times_a_log_is_zero():
    c, u = np.array([0.0, 0.0, 2.0, 2.0]), np.array([0.0, math.inf, 0.0, 3.0])
    assert_agrees(compound.xlogy, lambda c, u: c and c * mp.log(u), c, u)


@pytest.mark.parametrize("name", ["besseli", "besselk"])
@pytest.mark.parametrize(
    ("orders", "arguments"), [((-2, 1.5), (-100, 15)), ((-2, 2), (-8, 4)), ((2, 4), (-3, 2))]
)
def test_log_bessels(name, orders, arguments):
    v, x = decades(10, *orders, count=40), decades(11, *arguments, count=40)
    f, reference = getattr(bessels, f"log_{name}"), getattr(mp, name)
    assert_agrees(f, lambda v, x: mp.log(reference(v, x)), v, x, rtol=2e-13, atol=2e-13)


def test_log_bessel_keeps_its_linear_part_exact():
    x = decades(12, 0, 15, count=30)
    found = call(lambda x: np.asarray(bessels.log_besseli(0, to_double_double(x)) - x), [x])
    np.testing.assert_allclose(found, [float(mp.log(mp.besseli(0, z)) - z) for z in x], atol=1e-13)


def test_log_bessels_at_the_ends():
    x = np.array([0, math.inf])
    assert bessels.log_besseli(0, x).tolist() == [0, math.inf]
    assert bessels.log_besseli(200, x).tolist() == [-math.inf, math.inf]
    assert bessels.log_besselk(-1.5, x).tolist() == [math.inf, -math.inf]


@pytest.mark.parametrize("shape", [2e5, 1e9, 1e15])
@pytest.mark.parametrize("deviate", [-4.6, -20])
def test_lower_gamma_tail_at_large_shapes(shape, deviate):
    x = shape + deviate * math.sqrt(shape)
    a, step = mp.mpf(shape), math.sqrt(shape) / -deviate
    peak = (a - 1) * mp.log(x) - x

    with mp.workdps(35):
        area = mp.quad(
            lambda t: mp.exp((a - 1) * mp.log(t) - t - peak), [x - 40 * step, x - 5 * step, x]
        )
    wanted = float(area * mp.exp(peak - mp.loggamma(a)))
    assert gamma_below(shape, x) == pytest.approx(wanted, rel=1e-11, abs=0)
    assert gamma_quantile(shape, wanted) == pytest.approx(x, rel=1e-14)


@pytest.mark.parametrize(("a", "b"), [(2e9, 3e9), (2e9, 1e15), (1e15, 1e15)])
@pytest.mark.parametrize("area", [1e-30, 0.025, 0.7])
def test_beta_areas_at_large_shapes(a, b, area):
    x = float(beta_quantile(a, b, area))
    sd = math.sqrt(a * b / (a + b) ** 3)
    with mp.workdps(35):
        log_beta = mp.log(mp.beta(a, b))
        wanted = mp.quad(
            lambda t: mp.exp((a - 1) * mp.log(t) + (b - 1) * mp.log1p(-t) - log_beta) / area,
            [x - 10 * sd, x - sd, x],
        )
    assert float(wanted) == pytest.approx(1, rel=2e-7)
    assert beta_below(a, b, x, 1 - x) / area == pytest.approx(float(wanted), rel=2e-7)
    assert beta_upper_quantile(b, a, area) == pytest.approx(1 - x, rel=1e-15)


def test_beta_area_reads_the_complement_near_one():
    r, q = 1e14, 2e-14
    wanted = math.exp(r * math.log1p(-q))
    assert beta_below(r, 1.0, 1 - q, q) == pytest.approx(wanted, rel=1e-13)


@pytest.mark.parametrize(("df", "area"), [(0.01, 0.01), (0.1, 1e-20), (3.0, 1e-200), (3.0, 0.01)])
def test_student_tails(df, area):
    t = float(student_quantile(df, area))
    wanted = mp.betainc(df / 2, 0.5, 0, df / (df + mp.mpf(t) ** 2), regularized=True) / 2
    assert t < 0
    assert [wanted / area, student_below(df, t) / area] == pytest.approx([1, 1], rel=1e-12)


@pytest.mark.parametrize("low, high", [(-12, 1), (1, 2), (2, 20), (-300, 300)])
def test_log_half_step(low, high):
    def reference(a):
        with mp.workdps(400):
            return mp.loggamma(a + 0.5) - mp.loggamma(a) - mp.log(a) / 2

    assert_agrees(half_steps.log_half_step, reference, decades(5, low, high, 40), atol=2e-13)
