"""Pictures, timing and the summary table that the benchmarks share."""

import time

import numpy as np
import pytest
import skimage.data
from PIL import Image
from threadpoolctl import threadpool_limits

from tests import reference

PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket")
ROWS = []


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def validation(shared_data):
    paths = sorted((shared_data / "contest" / "valid_data").glob("*.jpg"))
    return {path.name: reference.contest_pixels(path) for path in paths}


@pytest.fixture(scope="session")
def photographs():
    """scikit-image's photographs at 512×512, which need no download."""
    return {
        name: np.array(Image.fromarray(getattr(skimage.data, name)()).resize((512, 512)))
        for name in PHOTOGRAPHS
    }


@pytest.fixture
def race():
    """Run functions in turns on each picture. Return each one's outputs and its mean of median CPU times."""

    def race(functions, pictures, turns=5):
        outputs, seconds = [[] for _ in functions], np.zeros((len(functions), len(pictures), turns))
        for p, pixels in enumerate(pictures.values()):
            for turn in range(turns):
                for f, function in enumerate(functions):
                    started = time.process_time()
                    output = function(pixels)
                    seconds[f, p, turn] = time.process_time() - started
                    if turn == 0:
                        outputs[f].append(output)
        return outputs, np.median(seconds, axis=2).mean(axis=1)

    return race


@pytest.fixture
def check():
    """Put a figure beside its target in the summary. The test fails at its end if any was missed."""
    missed = []

    def check(what, figure, at_most):
        ROWS.append(f"{what:<68} {figure:>10.3f} {at_most:>10.3f}  {'ok' if figure <= at_most else 'MISSED'}")
        if not figure <= at_most:
            missed.append(ROWS[-1])

    yield check
    assert not missed


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("targets")
    for row in [f"{'':<68} {'measured':>10} {'at most':>10}", *ROWS]:
        terminalreporter.line(row)
