import pytest

from objective.backends import open_backend


@pytest.fixture(scope="session", params=["numpy", "numba"])
def backend(request):
    return open_backend(request.param, threads=2)
