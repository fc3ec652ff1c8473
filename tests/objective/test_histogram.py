import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from objective.numpy_backend import NumpyBackend
from tests import reference


@given(st.integers(0, 2**32), st.lists(st.integers(1, 2000), min_size=1, max_size=4))
def test_a_level_has_the_cells_asked_for_and_every_pixel(seed, sizes):
    pixels = reference.blobs(seed)
    histogram = NumpyBackend().histogram(pixels)
    for size in sizes:
        cells = np.diff(histogram.level(size), axis=0)
        assert len(cells) == min(size, reference.count_colors(pixels))
        assert cells[:, -1].min() > 0
        assert cells.sum(axis=0).tolist() == [*pixels.sum(axis=0), len(pixels)]


def test_cells_are_finer_where_pixels_are_dense():
    rng = np.random.default_rng(0)
    pixels = np.vstack([rng.integers(0, 64, (50_000, 3)), rng.integers(192, 256, (500, 3))]).astype(np.uint8)
    cells = np.diff(NumpyBackend().histogram(pixels).level(400), axis=0)
    dark = cells[:, 0] < 128 * cells[:, -1]
    assert dark.sum() > 4 * (~dark).sum()
