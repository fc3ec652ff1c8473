import pytest

from objective.backend import BackendError
from objective.backends import open_backend
from tests.objective.emulation.cupy import EmulatedCupy


@pytest.fixture(scope="session", params=["numpy", "numba", "emulated", "cupy"])
def backend(request):
    if request.param == "emulated":
        return EmulatedCupy().open()
    if request.param != "cupy":
        return open_backend(request.param, threads=2)
    try:
        return open_backend("cupy")
    except BackendError as error:
        pytest.skip(str(error))
