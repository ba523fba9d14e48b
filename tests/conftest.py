"""Fixtures that several test files share."""

import functools

import pytest

from derive import derive


@pytest.fixture(scope="session")
def derived():
    """`derive`, run once for each model however many tests ask."""
    return functools.cache(derive)
