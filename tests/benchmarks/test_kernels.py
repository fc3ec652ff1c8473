"""Each pass over a picture, and whole solves, for comparison with a saved run."""

import numpy as np
import pytest

import vividq
from tests import reference
from tests.benchmarks import peers
from vividq.objective.backends.choice import open_backend
from vividq.objective.backends.protocol import Relaxation
from vividq.objective.terms import assignment_planes

IMAGE = reference.picture(0, 512)
PIXELS = IMAGE.reshape(-1, 3)


@pytest.fixture(params=["numba", "numpy"])
def backend(request):
    return open_backend(request.param, threads=1)


@pytest.mark.benchmark(group="histogram")
def test_histogram(benchmark, backend):
    assert benchmark(backend.histogram, PIXELS).totals[-1, -1] == len(PIXELS)


@pytest.mark.benchmark(group="relax 16 moves")
@pytest.mark.parametrize("colors", [37, 256])
def test_relax(benchmark, backend, colors):
    histogram = backend.histogram(PIXELS)
    centers = vividq.solve(IMAGE, colors=colors, effort="fast").palette.astype(float)
    terms = histogram.terms(reference.CONTEST, colors)
    partition = backend.partition(histogram.level(6000), terms, centers)
    palettes = np.repeat(centers[None], 16, axis=0)
    palettes[range(16), range(16)] = PIXELS[:: len(PIXELS) // 16]
    how = Relaxation(10, 1e-4, 8.0, 0.75)
    assert np.isfinite(
        benchmark(partition.relax, palettes, np.full(16, np.inf), how, np.zeros(1, bool)).scores
    ).all()


@pytest.mark.benchmark(group="label")
def test_label(benchmark, backend):
    assert benchmark(backend.label, PIXELS, assignment_planes(PIXELS[::7100], 0)).max() == 36


@pytest.mark.benchmark(group="whole solve")
@pytest.mark.parametrize("solver", ["fast", "normal", "faiss"])
def test_solve(benchmark, solver):
    if solver == "faiss":
        painted = benchmark(peers.faiss_kmeans, IMAGE, 37)
    else:
        vividq.warm_up()
        painted = benchmark(vividq.solve, IMAGE, effort=solver, threads=1).image
    assert reference.count_colors(painted) == 37
