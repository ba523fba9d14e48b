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
    areas = special.expit(np.random.default_rng(0).normal(0, 6, 5001))
    shapes = np.float64(shapes)
    assert_allclose(quantile(*shapes, areas)[:200], quantile(*shapes, areas[:200]), 1e-8, 1e-300)


def test_serial_numbers_at_the_ends_of_the_floats(derived):
    model = derived("serial_numbers").compile()()
    for largest in 20, 30:  # so that the first fit's sums must not serve the second
        predictive = model.update(x=[3, 8, largest]).predictive()
        masses = special.zeta(5, [largest, 100]) / special.zeta(4, largest)
        assert_allclose(predictive.pmf([1, 100, np.inf, np.nan]), [*masses, 0, np.nan])
    assert 1 <= predictive.mode() <= 30
