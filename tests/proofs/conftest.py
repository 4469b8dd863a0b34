"""The proofs run in a short form with the other tests, and at their full length under `make proof`."""

import pytest


@pytest.fixture
def full(request):
    return request.config.getoption("--full")
