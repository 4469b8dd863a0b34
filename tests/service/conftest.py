import pytest

from tests.samples import Workshop


@pytest.fixture
def workshop(home):
    return Workshop(home)
