"""What a sweep's loops call, run as plain Python, against SciPy and the runtime's own forms."""

import contextlib
import itertools
import types

import numpy as np
import pytest
from scipy import special, stats

from derive.families import BUILTIN
from derive.runtime.compiled import (
    count_variates,
    factors,
    label_chain,
    matrix_variates,
    scalars,
    sides,
    slicing,
    stacking,
    variates,
    ziggurat,
)
from derive.runtime.compiled import special as compiled_special
from derive.runtime.compiled.grouping import sort_rows
from derive.runtime.special import bessels

DRAWS = 3000
VARIATES = vars(variates) | vars(count_variates) | vars(matrix_variates)
LAWS = [
    ("normal", (1, 2), stats.norm(1, 2)),
    ("log_normal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
    ("half_normal", (2,), stats.halfnorm(scale=2)),
    ("uniform", (1, 4), stats.uniform(1, 3)),
    ("exponential", (2,), stats.expon(scale=0.5)),
    ("gamma", (0.1, 2), stats.gamma(0.1, scale=0.5)),
    ("gamma", (1.5, 2), stats.gamma(1.5, scale=0.5)),
    ("inverse_gamma", (3, 2), stats.invgamma(3, scale=2)),
    ("scaled_inverse_chi_squared", (6, 2), stats.invgamma(3, scale=6)),
    ("weibull", (3, 2), stats.weibull_min(3, scale=2)),
    ("rayleigh", (2,), stats.rayleigh(scale=2)),
    ("pareto", (3, 2), stats.pareto(3, scale=2)),
    ("lomax", (3, 2), stats.lomax(3, scale=2)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("student_t", (3, 1, 2), stats.t(3, 1, 2)),
    ("inverse_gaussian", (2, 3), stats.invgauss(2 / 3, scale=3)),
    ("beta_prime", (2, 3, 4), stats.betaprime(2, 3, scale=4)),
    ("beta", (0.3, 2), stats.beta(0.3, 2)),
    ("beta", (5, 2), stats.beta(5, 2)),
    ("bernoulli", (0.3,), stats.bernoulli(0.3)),
    ("binomial", (9, 0.3), stats.binom(9, 0.3)),
    ("poisson", (3,), stats.poisson(3)),
    ("negative_binomial", (2.5, 0.3), stats.nbinom(2.5, 0.3)),
    ("geometric", (0.3,), stats.geom(0.3)),
    ("categorical", ([2, 0, 6],), stats.rv_discrete(values=([0, 2], [0.25, 0.75]))),
]
ENDS = [(-np.inf, np.inf), (-1, np.inf), (0.2, 9), (-0.9, 0.8), (3, 3.3), (1, 2.5), (-np.inf, -40)]
LAWS += [
    ("truncated_normal", (1, 2, 1 + 2 * a, 1 + 2 * b), stats.truncnorm(a, b, 1, 2)) for a, b in ENDS
]
MATRIX = np.array([[2.0, 0.9], [0.9, 1.0]])


def assert_follows(draws, law):
    """Ties are broken at random, so that counts are uniform under their cdf too."""
    jumps = law.pmf(draws) if hasattr(law, "pmf") else 0
    places = law.cdf(draws) - jumps * np.random.default_rng(1).random(len(draws))
    assert stats.kstest(places, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(("name", "args", "law"), LAWS, ids=[f"{n}{a}" for n, a, _ in LAWS])
def test_a_variate_follows_its_family(name, args, law):
    rng, draw = np.random.default_rng(0), VARIATES[name]
    assert_follows([draw(rng, *args) for _ in range(DRAWS)], law)
    with np.errstate(all="ignore"):
        assert np.isnan(draw(rng, *(np.multiply(arg, np.nan) for arg in args)))


@pytest.mark.parametrize("family", BUILTIN)
def test_a_variate_takes_its_familys_parameters_in_order(family):
    draws = {name.replace("_", ""): draw for name, draw in VARIATES.items()}
    if draw := draws.get(family.lower()):
        expected = [symbol.name for symbol in BUILTIN[family][0].params]
        assert list(draw.__code__.co_varnames[1 : 1 + len(expected)]) == expected


@pytest.mark.parametrize("inverted", [False, True])
def test_vectors_and_matrices_have_their_families_marginals(inverted):
    root = np.linalg.cholesky(np.linalg.inv(MATRIX / 3) if inverted else MATRIX / 3).T
    rng, way, matrix = np.random.default_rng(0), np.array([1, -2]), (root, inverted, 3.0)
    spread = way @ MATRIX @ way

    def drawn(draw, shape, *args):
        room = np.zeros((DRAWS // 2, *shape))
        for out in room:
            draw(rng, *args, out)
        return room

    vectors = drawn(matrix_variates.mv_normal, [2], [3, 1], *matrix)
    assert_follows(vectors @ way, stats.norm(1, spread**0.5))
    roots = drawn(matrix_variates.wishart, [2, 2], 4, *matrix)
    assert_follows(np.square(roots @ way).sum(1), stats.chi2(4, scale=spread))
    roots = drawn(matrix_variates.inverse_wishart, [2, 2], 4, *matrix)
    assert_follows(np.square(roots @ way).sum(1), stats.invgamma(1.5, scale=spread / 2))
    assert_follows(drawn(variates.dirichlet, [3], [0.2, 1, 2])[:, 0], stats.beta(0.2, 3))
    assert_follows(drawn(variates.dirichlet, [2], [0.9, 4])[:, 0], stats.beta(0.9, 4))
    # These shapes often total so little that the variates are drawn again, as logs.
    shares = drawn(variates.dirichlet, [3], [0.02, 0.01, 0.01])
    assert_follows(shares[:, 0] / shares[:, 1:].sum(1), stats.betaprime(0.02, 0.02))


@pytest.mark.parametrize(
    "law",
    [stats.t(3, 5, 100), stats.gamma(2), stats.weibull_max(2), stats.beta(2, 5), stats.poisson(4)],
)
def test_a_slice_step_keeps_its_distribution(law):
    rng, search, whole = (
        np.random.default_rng(0),
        np.zeros(slicing.SEARCH_SIZE),
        hasattr(law, "pmf"),
    )
    grid = np.arange(-1.0, 60) if whole else law.ppf(special.expit(np.linspace(-14, 14, 2000)))
    logs, ends = (law.logpmf if whole else law.logpdf)(grid), law.support()

    def step(x):
        x = slicing.start(rng, search, x, *ends, whole, np.array([2.0, 1]))
        while slicing.is_searching(search):
            x = slicing.advance(rng, search, np.interp(x, grid, logs, -np.inf, -np.inf))
        return x

    before = law.rvs(DRAWS, rng)
    after = np.array([step(x) for x in before])
    assert np.mean(after != before) > 0.5
    assert_follows(after, law)


@np.errstate(divide="ignore")
def test_a_chain_of_labels_survives_weights_that_underflow():
    """The only likely paths start from a label whose own weight is exp(-2000)."""
    rng, labels, ends = np.random.default_rng(0), np.zeros(3), []
    pairs = np.array([[[0, -5000.0], [-5000, 0]]])
    for _ in range(400):
        logs = np.array([[0, -2000.0], [-2000, np.log(3)], [0, 0]])
        label_chain.draw_labels(rng, logs, pairs, labels)
        assert len(set(labels)) == 1
        ends.append(labels[0])
    assert_follows(ends, stats.bernoulli(0.75))


def test_rows_are_sorted_and_grouped():
    places, order = np.random.default_rng(0).integers(9, size=50), np.zeros(50, int)
    sides.sort_places(places, order)
    assert list(places[order]) == sorted(places)
    counts = [sides.count_below(places, order, ties, 4) for ties in (False, True)]
    assert counts == [sum(places < 4), sum(places <= 4)]
    starts, rows = np.zeros(4, int), np.zeros(6, int)
    sort_rows(np.array([[0, 2], [2, 2], [2, 0]]), starts, rows)
    assert [list(rows[a:b]) for a, b in zip(starts, starts[1:], strict=False)] == [
        [0, 2],
        [],
        [0, 1, 2],
    ]


def test_a_root_keeps_its_digits_and_knows_when_it_is_singular():
    rows, root = np.array([[1, 1e8], [1, 1e8 + 1], [1, 1e8 + 2]]), np.zeros((2, 2))
    factors.add_rows(root, rows[:1].copy(), 4.0)
    assert not factors.is_definite(root)
    factors.add_rows(root, rows[1:], 4.0)
    assert factors.is_definite(root)
    assert factors.log_det(root) == pytest.approx(np.log(16 * 6))


def test_scalar_functions_keep_their_digits():
    assert scalars.log_rising(1e15, 3) == pytest.approx(3 * np.log(1e15), rel=1e-14)
    assert scalars.log_rising(2e4, 2) == pytest.approx(np.log(2e4 * 20001), rel=1e-14)
    assert scalars.log_erfc(30) == pytest.approx(np.log(special.erfcx(30)) - 900, rel=1e-14)
    assert scalars.log_multigamma(4.5, 3) == pytest.approx(special.multigammaln(4.5, 3))
    with pytest.raises(FloatingPointError):
        scalars.sum_of_terms((1e15, 0.3, -1e15))


def test_the_ziggurats_layers_have_equal_areas():
    widths, heights = ziggurat._WIDTHS, ziggurat._HEIGHTS
    np.testing.assert_allclose(widths[1:-1] * np.diff(heights[1:]), widths[0] * heights[1], 1e-9)


@pytest.mark.parametrize("layer", [0, 255])
def test_the_ziggurats_ends_follow_the_density(layer):
    """A first uniform number beyond the lowest layer's box, or in the highest, is tried in full."""
    rng, edge = np.random.default_rng(0), ziggurat._WIDTHS[1 if layer == 0 else layer]

    def draw():
        first = (layer + (0.999 if layer == 0 else rng.random())) / 256
        numbers = itertools.chain([first], rng.random(1 if layer else 100))
        with contextlib.suppress(StopIteration):  # it was rejected
            return ziggurat.standard_normal(types.SimpleNamespace(random=numbers.__next__))

    draws = np.array([x for _ in range(DRAWS) if (x := draw()) is not None])
    if layer == 0:
        assert_follows(draws, stats.truncnorm(edge, np.inf))
    else:
        areas = stats.norm.cdf([*draws, edge]) - stats.norm.cdf(-edge)
        areas -= stats.norm.pdf(edge) * (np.array([*draws, edge]) + edge)
        assert_follows(areas[:-1] / areas[-1], stats.uniform())


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_stack_gives_the_root_of_rows_of_very_different_weights(unit):
    rows = np.random.default_rng(0).normal(5, 1, (300, 3)) * [1, 0, 1]
    weights = np.where(np.arange(300) == 200, 1e24, np.arange(300) % 3)
    root, expected, stack, height = np.zeros((3, 3)), np.zeros((3, 3)), np.zeros((3, 40)), 0
    with np.errstate(over="ignore"):
        for row, weight in zip(rows, weights, strict=True):
            height = stacking.push(root, stack, height, unit * row[None], weight)
            factors.add_rows(expected, row[None].copy(), weight)
        stacking.find_root(root, stack, height)
    np.testing.assert_allclose(root / unit, expected, 1e-8)


@pytest.mark.parametrize("x", [1e-200, 1e-5, 0.7, 30, 199, 201, 1e7])
@pytest.mark.parametrize("v", [0, -0.5, 1, -3, 7.3, 150, 400])
def test_bessel_functions_match_the_runtimes(v, x):
    for name in "log_besseli", "log_besselk":
        expected = getattr(bessels, name)(abs(v) if v == -3 else v, x)
        assert getattr(compiled_special, name)(v, x) == pytest.approx(expected, 1e-11, 1e-11)


@pytest.mark.parametrize("s", [1 + 1e-9, 1.5, 4, 30, 1e4])
def test_zeta_matches_scipy(s):
    assert compiled_special.zeta(s) == pytest.approx(special.zeta(s), 1e-13)
    assert compiled_special.zeta(s, 2.5) == pytest.approx(special.zeta(s, 2.5), 1e-13, 0)


def test_counts_and_student_vectors_have_their_families_marginals():
    rng, counts, vectors = np.random.default_rng(0), np.zeros((DRAWS, 3)), np.zeros((DRAWS, 2))
    for count, vector in zip(counts, vectors, strict=True):
        count_variates.multinomial(rng, 9.0, [0.2, 0.5, 0.3], count)
        matrix_variates.mv_student_t(rng, 3.0, [1, 0], np.eye(2), False, 4.0, vector)
    assert (counts.sum(1) == 9).all()
    assert_follows(counts[:, 1], stats.binom(9, 0.5))
    assert_follows(vectors[:, 0], stats.t(3, 1, 2))


@pytest.mark.parametrize("kappa", [1e-30, 0.3, 4, 1e4])
def test_a_von_mises_draw_wraps_round(kappa):
    rng = np.random.default_rng(0)
    draws = np.array([variates.von_mises(rng, 3 * np.pi, kappa) for _ in range(DRAWS)])
    assert abs(draws).max() <= np.pi
    assert_follows(draws % (2 * np.pi), stats.vonmises(kappa, np.pi))


@pytest.mark.parametrize("ends", [*ENDS, (40, 40.1)])
def test_a_normals_mass_keeps_its_digits_in_the_tails(ends):
    x, bounds = np.clip(0, *ends), 1 + 2 * np.array(ends)
    expected = stats.norm.logpdf(x) - stats.truncnorm.logpdf(x, *ends)
    assert scalars.log_normal_mass(1, 2, *bounds) == pytest.approx(expected, 1e-11)


def test_a_labels_weights_are_exponentials():
    depths = np.random.default_rng(0).uniform(0, 48, 1000)
    found = [variates._weight_at(depth) for depth in depths]
    np.testing.assert_allclose(found, np.exp(-depths), rtol=1e-15)
    rng = np.random.default_rng(0)
    assert variates.from_log_weights(rng, np.array([-np.inf, -1e4, -np.inf])) == 1
    with np.errstate(invalid="ignore"):
        for logs in [-np.inf, -np.inf], [0, np.nan], [np.nan, 0], [0, np.inf]:
            assert np.isnan(variates.from_log_weights(rng, np.array(logs)))
