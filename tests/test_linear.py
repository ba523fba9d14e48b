"""The runtime's factored linear algebra, against dense NumPy and against mpmath."""

import pickle
import tracemalloc

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive.runtime.linalg.linear import (
    Matrix,
    complete_square,
    definite,
    diagonal,
    dot,
    gram,
    identity,
    inverse,
    is_definite,
    join,
    log_det,
    log_det_ratio,
    one_hot,
    square,
    square_about,
    take,
    total,
    trace,
    unwrap,
    vector,
    whitener,
)
from derive.runtime.linalg.row_factor import absorb, absorb_groups, from_factor, merge
from derive.runtime.special.double_double import DoubleDouble

BATCHES = [((), ()), ((4,), ()), ((), (4,)), ((2, 1), (4,))]
FORMS = ["plain", "inverse", "gram", "scaled"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(80):
        yield


def close(actual, expected, tolerance=1e-11):
    actual, expected = np.broadcast_arrays(getattr(actual, "array", actual), expected)
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def exact(array):
    return mpmath.matrix(np.asarray(array).tolist())


def floats(matrix):
    return np.array(matrix.tolist(), dtype=float)


def random_definite(rng, batch, form="plain", d=3):
    """A Definite held in the given form, and its dense value."""
    rows = rng.normal(size=(*batch, d + 3, d))
    dense = rows.mT @ rows
    if form == "inverse":
        return inverse(definite(dense)), np.linalg.inv(dense)
    if form == "scaled":
        scale = rng.uniform(1, 3, size=batch)
        shared, dense = random_definite(rng, (), "inverse", d)
        return scale * shared, scale[..., None, None] * dense
    return (gram(Matrix(rows)) if form == "gram" else definite(dense)), dense


def fit_flat(X, y):
    R = absorb(None, [X, y[:, None]])
    A, B = Matrix(R[:, :-1]), Matrix(R[:, -1:])
    P, Z = complete_square((A, B, 1.0))
    return P, Z.parts, square(B - A @ Z)


@pytest.mark.parametrize("batches", BATCHES)
@pytest.mark.parametrize("first", FORMS)
@pytest.mark.parametrize("second", FORMS)
def test_two_definite_matrices_act_as_dense_ones(rng, batches, first, second):
    S, s = random_definite(rng, batches[0], first)
    D, d = random_definite(rng, batches[1], second)
    r = rng.normal(size=(3, 3))
    assert (S + D).batch_shape == np.broadcast_shapes(*batches)
    close(2 * S + D / 4, 2 * s + d / 4)
    close(inverse(inverse(S) + D), np.linalg.inv(np.linalg.inv(s) + d))
    close(S + 0 * D, s)
    close(trace(S, D), np.linalg.trace(s @ d))
    close(square(Matrix(r), S, D), np.linalg.trace(r.T @ s @ r @ d))
    close(log_det_ratio(S, D), np.log(np.linalg.det(s + d) / np.linalg.det(s)))


@pytest.mark.parametrize("batches", BATCHES)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("width", [1, 2])
def test_a_definite_matrix_meets_a_matrix(rng, batches, form, width):
    S, s = random_definite(rng, batches[0], form)
    a = rng.normal(size=(*batches[1], 3, width))
    A = Matrix(a)
    close(S @ A, s @ a)
    close(A.T @ S, a.mT @ s)
    close(gram(A, S), a.mT @ s @ a)
    close(square(A, S), np.linalg.trace(a.mT @ s @ a))
    close(whitener(S).T @ whitener(S), s)
    close(log_det(S), np.log(np.linalg.det(s)))
    close(log_det_ratio(S, gram(A.T)), np.log(np.linalg.det(s + a @ a.mT) / np.linalg.det(s)))
    assert np.all(is_definite(S))
    assert not np.any(is_definite(gram(A.T)))
    close(pickle.loads(pickle.dumps(S)), s)


def test_vectors(rng):
    u, v, c = rng.normal(size=(5, 3)), rng.uniform(size=3), rng.uniform(size=5)
    close((c * vector(u) - vector(v) / 2).parts, c[:, None] * u - v / 2)
    close(dot(-vector(u), vector(v)), -u @ v)
    close(total(vector(u).parts), u.sum(1))
    close(diagonal(vector(v)), np.diag(v))
    close(c * identity(3), c[:, None, None] * np.eye(3))
    close(one_hot(np.array([2.0, 0.0]), 3).parts, [[0, 0, 1], [1, 0, 0]])


def test_a_widened_vector_keeps_what_a_sum_would_round_away():
    large, small = vector(np.array([1e15, 2e15])), vector(np.array([1e-3, 2e-3]))
    gained = (2 * (small + large.in_double_double()) / 2 - large).parts
    close(np.asarray(gained), [1e-3, 2e-3], 1e-15)
    close(large - (large.in_double_double() + small), -small.array, 1e-15)


@pytest.mark.parametrize("scalar", [2.0, np.array([2.0, 4.0])])
def test_a_wide_scalar_scales_any_matrix(rng, scalar):
    S, s = random_definite(rng, ())
    c = np.asarray(scalar)[..., None, None]
    for value in S, Matrix(s), vector(s[0]).in_double_double():
        close(DoubleDouble(scalar) * value, c * value.array)
        close(value / DoubleDouble(scalar), value.array / c)


@pytest.mark.parametrize("batches", BATCHES)
def test_complete_square_solves_the_normal_equations(rng, batches):
    L, l = random_definite(rng, batches[0], "inverse")
    x, y = rng.normal(size=(*batches[1], 6, 3)), rng.normal(size=(6, 2))
    m, w = rng.normal(size=(3, 2)), rng.uniform(1, 2, size=batches[0])
    P, Z = complete_square((2, 0, 0.5), (1, Matrix(m), L), (Matrix(x), Matrix(y), w))
    w = w[..., None, None]
    precision = 2 * np.eye(3) + l + w * x.mT @ x
    close(P, precision)
    close(Z, np.linalg.solve(precision, l @ m + w * x.mT @ y))


@pytest.mark.parametrize("variance", [1e-8, 1.0, 1e8, 1e15])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_fewer_rows_than_unknowns_under_any_prior(rng, variance, batch):
    x, y, m = rng.normal(size=(2, 4)), rng.normal(size=(2, 1)), rng.normal(size=(4, 1))
    x[0, 0] = 0
    v = variance * random_definite(rng, (), d=4)[1]
    prior, noise = inverse(definite(v)), np.ones(batch)
    P, Z = complete_square((1, Matrix(m), prior), (Matrix(x), Matrix(y), noise))
    precision = exact(v) ** -1 + exact(x).T * exact(x)
    close(Z, floats(precision**-1 * (exact(v) ** -1 * exact(m) + exact(x).T * exact(y))), 1e-13)
    for S in P, prior + gram(Matrix(x), noise):
        close(inverse(S) / variance, floats(precision**-1) / variance, 1e-13)
        close(log_det(S), float(mpmath.log(mpmath.det(precision))), 1e-14)


@pytest.mark.parametrize("size", [1e-15, 1e-6, 1.0, 1e15])
@pytest.mark.parametrize("rank", [1, 2, 5])
def test_log_det_ratio_has_relative_accuracy(rng, size, rank):
    S, s = random_definite(rng, ())
    a = rng.normal(size=(rank, 3))
    ratio = mpmath.det(exact(s) + size * exact(a).T * exact(a)) / mpmath.det(exact(s))
    close(log_det_ratio(S, gram(Matrix(a), size)) / float(mpmath.log(ratio)), 1, 1e-13)


@pytest.mark.parametrize("n", [30, 3000])
def test_collinear_columns_are_singular_and_awkward_ones_are_not(rng, n):
    t, y = rng.uniform(-9, -3, size=n), rng.normal(size=n)
    assert is_definite(fit_flat(np.vander(t, 11), y)[0])
    years = rng.integers(1990, 2020, size=n)
    P, beta, _ = fit_flat(np.column_stack([np.ones(n), years, years - 2000]), y)
    assert not is_definite(P)
    assert np.isnan(beta).all()


@pytest.mark.parametrize(
    ("x_offset", "y_offset", "noise", "tolerance"),
    [(0, 0, 1, 1e-13), (0, 0, 1e-5, 1e-10), (0, 1e9, 1, 1e-7), (2000, 0, 1, 1e-10)],
)
def test_regression_is_as_good_as_householder(rng, x_offset, y_offset, noise, tolerance):
    X = np.column_stack([np.ones(400), x_offset + rng.normal(size=(400, 2))])
    y = X @ [y_offset, 2, -1] + noise * rng.normal(size=400)
    best = (exact(X).T * exact(X)) ** -1 * (exact(X).T * exact(y))
    _, beta, residual = fit_flat(X, y)
    close(beta, floats(best)[:, 0], 10 * tolerance)
    close(residual / float(mpmath.norm(exact(y) - exact(X) * best) ** 2), 1, tolerance)


@pytest.mark.parametrize("n", [0, 1, 7, 40_000])
@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("weighted", [False, True])
def test_absorb_in_any_grouping(rng, n, batch, weighted):
    x, y = rng.normal(size=(n, *[1] * len(batch), 3)), rng.normal(size=(n, *batch, 1))
    w = rng.uniform(size=(n, *batch)) if weighted else np.ones((n, *batch))
    rows = np.concatenate([np.broadcast_to(x, (n, *batch, 3)), y], -1)
    expected = np.einsum("n...,n...i,n...j->...ij", w, rows, rows)

    def part(R, span):
        return absorb(R, [x[span], y[span]], w[span] if weighted else None)

    head, tail = slice(n // 2), slice(n // 2, n)
    close(from_factor(part(part(None, head), tail)), expected, 1e-10)
    close(from_factor(merge(part(None, tail), part(None, head))), expected, 1e-10)
    codes = np.minimum(rng.geometric(0.6, size=n), 5)
    grouped = absorb_groups([x, y], w if weighted else None, codes, 7)
    for group, R in enumerate(grouped):
        close(from_factor(R), from_factor(part(None, codes == group)).array, 1e-10)


@pytest.mark.parametrize("offset", [0, 1e4])
def test_absorb_does_not_copy_the_rows(rng, offset):
    X = offset + rng.normal(size=(600_000, 10))
    absorb(None, [X[:5]])
    tracemalloc.start()
    absorb(None, [X[:, :9], X[:, 9:]], X[:, 0] ** 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


@pytest.mark.parametrize("shape", [(1,), (9,), (900,), (9, 2)])
@pytest.mark.parametrize("column", [0, 2])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_values_reach_the_result_quietly(rng, shape, column, bad):
    rows = rng.normal(size=(*shape, 3))
    rows[-1, ..., column] = bad
    for start in None, np.eye(3):
        R = absorb(start, [rows[..., :2], rows[..., 2:]])
        assert not np.isfinite(R).all()
        _, Z = complete_square((1, 0, identity(2)), (Matrix(R[..., :2]), Matrix(R[..., 2:]), 1))
        assert not np.isfinite(Z.array).all()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("index", [1, (..., 2), (slice(None), [3, 0]), (1, 2), None])
def test_take_indexes_the_batch(rng, form, index):
    S, s = random_definite(rng, (4,), form)
    expected = np.broadcast_to(s, (2, 4, 3, 3)).reshape(8, 3, 3)[np.arange(8).reshape(2, 4)[index]]
    close(take(S, (2, 4), index), expected)
    close(unwrap(take(vector(s[:, 0]), (2, 4), index), 1), expected[..., 0, :])
    close(take(s[:, 0, 0], (2, 4), index), expected[..., 0, 0])


@pytest.mark.parametrize("first", FORMS)
@pytest.mark.parametrize("second", FORMS)
def test_join_concatenates_the_batch(rng, first, second):
    (S, s), (D, d) = random_definite(rng, (2,), first), random_definite(rng, (), second)
    close(join([S, D], [(2,), (3,)]), [*s, d, d, d])
    close(join([Matrix(s), Matrix(d)], [(2,), ()]), [*s, d])
    close(join([np.arange(2.0), 7.0], [(2,), (2,)]), [0, 1, 7, 7])


@pytest.mark.parametrize("spread", [1.0, 1e-6], ids=["by the inverse", "by substitution"])
@pytest.mark.parametrize("inverted", [False, True])
def test_a_long_batch_of_squares_about_one_centre(spread, inverted):
    rng = np.random.default_rng(0)
    points, centre = rng.normal(1e6, 1, (30_001, 3)), np.full(3, 1e6)
    L = 3.0 * definite(1 + spread * np.eye(3))
    L = inverse(L) if inverted else L
    found = square_about(vector(points), vector(centre), L)
    rows = [0, 12_345, 30_000]
    singly = [square(vector(points[k] - centre), L) for k in rows]
    np.testing.assert_allclose(found[rows], singly, rtol=1e-11)
