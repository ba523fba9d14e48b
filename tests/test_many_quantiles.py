"""Work that is shared among many points, or among calls, changes no value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from derive.runtime.tail_areas.beta import beta_quantile, beta_upper_quantile


@pytest.mark.parametrize("quantile", [beta_quantile, beta_upper_quantile])
@pytest.mark.parametrize("shapes", [(2.5, 1.4), (0.002, 0.3), (3e5, 1e6)])
@np.errstate(all="ignore")
def test_a_table_gives_the_quantiles_that_are_found_singly(quantile, shapes):
    areas = special.expit(np.random.default_rng(0).normal(0, 6, 8001))
    shapes = np.float64(shapes)
    assert_allclose(quantile(*shapes, areas)[:200], quantile(*shapes, areas[:200]), 1e-8, 1e-300)


def test_serial_numbers_at_the_ends_of_the_floats(derived):
    model = derived("serial_numbers").compile()()
    for largest in 20, 30:  # so that the first fit's sums must not serve the second
        predictive = model.update(x=[3, 8, largest]).predictive()
        masses = special.zeta(5, [largest, 100, 1e75]) / special.zeta(4, largest)
        assert_allclose(predictive.pmf([1, 100, 1e75, np.inf, np.nan]), [*masses, 0, np.nan])
    assert 1 <= predictive.mode() <= 30


def test_both_ends_of_a_uniform_within_bounds(derived):
    """The double integral of (u - l)^-n is elementary."""
    model = derived("l ~ Uniform(-5, 5); u ~ Uniform(0, 10); x[i] ~ Uniform(l, u)").compile()

    def integral(n, least, most):
        corners = np.array([most - least, 10 - least, most + 5, 15.0]) ** (2.0 - n)
        return corners @ [1, -1, -1, 1] / ((n - 1) * (n - 2))

    for n in 5, 1000:
        predictive = model().update(x=np.linspace(1, 2, n)).predictive()
        wanted = [integral(n + 1, 0.99, 2), integral(n + 1, 1, 2), integral(n + 1, 1, 2.01)]
        assert_allclose(predictive.pdf([0.99, 1.5, 2.01]), wanted / integral(n, 1, 2), 1e-10)


def test_the_first_counts_agree_with_the_whole_table(derived):
    model = derived("p ~ Beta(a, b); y[i] ~ NegativeBinomial(3, p)").compile()
    single, tabled = (model(a=a, b=4.4).predictive() for a in (2.5, [2.5]))

    for area, quantile in ("cdf", "ppf"), ("sf", "isf"):
        for count in range(0, 40, 3):
            assert_allclose(getattr(single, area)(count), getattr(tabled, area)(count), 1e-12)
            assert getattr(single, quantile)(getattr(tabled, area)(count)[0]) == count
