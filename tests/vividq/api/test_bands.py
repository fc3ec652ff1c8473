import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vividq
from tests import reference


def histogram(image):
    return sorted(image.reshape(-1, image.shape[2]).tolist())


@given(
    st.integers(1, 20),
    st.integers(1, 20),
    st.integers(2, 30),
    st.sampled_from(vividq.LAYOUTS),
    st.sampled_from(vividq.SPACES),
    st.booleans(),
)
def test_no_pixel_is_lost_or_made(height, width, colors, layout, space, transparent):
    image = reference.picture(colors, 20)[:height, :width]
    if transparent:
        image = np.dstack([image, image[..., 0] // 2 + 1])
    arranged = vividq.bands(image, colors, layout=layout, space=space)
    assert arranged.shape == image.shape
    assert histogram(arranged) == histogram(image)


@pytest.fixture
def three_hues():
    """Half blue, a third red and a sixth green, shuffled, each in many shades."""
    rng = np.random.default_rng(0)
    hues = rng.permutation(np.repeat([2, 0, 1], [1800, 1200, 600]))
    return (np.eye(3)[hues] * rng.integers(180, 256, (3600, 1))).astype(np.uint8).reshape(60, 60, 3)


def test_bands_stand_upright_largest_first_and_darken_downwards(three_hues):
    arranged = vividq.bands(three_hues, 3)
    assert (arranged.argmax(axis=2) == np.repeat([2, 0, 1], [30, 20, 10])).all()
    assert (np.diff(arranged.max(axis=2).astype(int), axis=0) <= 0).all()


def test_slices_go_clockwise_from_the_top_and_darken_outwards(three_hues):
    arranged = vividq.bands(three_hues, 3, layout="pie")
    assert (arranged[:, 30:].argmax(axis=2) == 2).all()
    assert [arranged[59, 0].argmax(), arranged[0, 25].argmax()] == [0, 1]
    assert (np.diff(arranged[30, 30:, 2].astype(int)) <= 0).all()
