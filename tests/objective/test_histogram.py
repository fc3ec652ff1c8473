import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests import reference
from vividq.objective.backends.numpy_backend import NumpyBackend


@given(st.integers(0, 2**32), st.lists(st.integers(1, 2000), min_size=1, max_size=4))
def test_a_level_has_the_cells_asked_for_and_every_pixel(seed, sizes):
    pixels = reference.blobs(seed)
    histogram = NumpyBackend().histogram(pixels)
    for size in sizes:
        cells = histogram.level(size).sums()
        assert len(cells) == min(size, reference.count_colors(pixels))
        assert cells[:, -1].min() > 0
        assert cells.sum(axis=0).tolist() == [*pixels.sum(axis=0), len(pixels)]


def test_cells_are_finer_where_pixels_are_dense():
    rng = np.random.default_rng(0)
    pixels = np.vstack([rng.integers(0, 64, (50_000, 3)), rng.integers(192, 256, (500, 3))]).astype(np.uint8)
    cells = NumpyBackend().histogram(pixels).level(400).sums()
    dark = cells[:, 0] < 128 * cells[:, -1]
    assert dark.sum() > 4 * (~dark).sum()
