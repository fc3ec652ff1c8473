import pytest

from tests.objective.backends.emulation.cupy import EmulatedCupy
from vividq.objective.backends.choice import open_backend
from vividq.objective.backends.protocol import BackendError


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
