"""Pictures, timing and the summary table that the benchmarks share."""

import time

import numpy as np
import pytest
import skimage.data
from threadpoolctl import threadpool_limits

import vividq
from tests import reference
from tests.benchmarks.chart import draw_chart

PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket")
CHART = reference.ROOT / ".benchmarks" / "error_time.png"
ROWS, POINTS = [], {}


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def validation(shared_data):
    paths = sorted((shared_data / "contest" / "valid_data").glob("*.jpg"))
    return {path.name: reference.contest_pixels(path) for path in paths}


@pytest.fixture(scope="session")
def photographs(shared_data):
    """Two of the Kodak suite and four of scikit-image's, at their own sizes."""
    kodak = {path.name: vividq.load(path) for path in sorted((shared_data / "kodak").glob("*.png"))}
    return kodak | {name: getattr(skimage.data, name)() for name in PHOTOGRAPHS}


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
    """Put a figure beside its limit in the summary. The test fails at its end if any was missed.

    A `goal` that has never been met is printed too, and fails nothing.
    """
    missed = []

    def check(what, figure, at_most=np.inf, at_least=-np.inf, goal=None):
        met, target = (
            at_least <= figure <= at_most,
            f"<= {at_most:g}" if at_most < np.inf else f">= {at_least:g}",
        )
        ROWS.append(f"{what:<68} {figure:>10.3f} {target:>12}  {'ok' if met else 'MISSED'}")
        ROWS[-1] += "" if goal is None else f" (goal {goal:g})"
        if not met:
            missed.append(ROWS[-1])

    yield check
    assert not missed


@pytest.fixture
def plotted():
    """Errors and times for the chart, by palette size and quantiser."""
    return POINTS


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("targets")
    for row in ROWS:
        terminalreporter.line(row)
    for (colors, name), (error, seconds) in sorted(POINTS.items()):
        terminalreporter.line(f"K={colors:<4} {name:<14} MSE {error:7.2f} in {seconds:.3f} s")
    if POINTS:
        draw_chart(POINTS, CHART)
        terminalreporter.line(f"The chart is in {CHART}.")
