import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of third-party pictures, which are no part of the repository."""
    if not os.environ.get("VIVIDQ_DATA"):
        pytest.skip("VIVIDQ_DATA does not name a folder of third-party test data")
    return Path(os.environ["VIVIDQ_DATA"]).resolve()
