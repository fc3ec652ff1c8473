import os
import sys
from contextlib import suppress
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


@pytest.fixture(autouse=True, scope="session")
def _links_or_skip():
    """Skip a test whose symbolic link cannot be made: Windows wants a privilege, and Wine makes none."""
    make = Path.symlink_to

    def symlink_to(link, target):
        with suppress(OSError):
            make(link, target, (link.parent / target).is_dir())
        if not (link.is_symlink() or link.name.endswith("current")):  # Those are pytest's own.
            pytest.skip("Symbolic links cannot be made here.")

    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "win32":
            patch.setattr(Path, "symlink_to", symlink_to)
        yield
