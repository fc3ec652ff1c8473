import itertools

import numpy as np
import pytest

from tests import reference
from vividq.objective.spaces import COLOR_SPACES

COLORS = np.array(list(itertools.product(range(0, 256, 15), repeat=3)), np.uint8)


@pytest.mark.parametrize(("name", "white"), [("oklab", 1), ("lab", 100)])
def test_points_are_the_textbook_coordinates_scaled_and_shifted(name, white):
    space = COLOR_SPACES[name]
    expected = reference.perceptual(COLORS, name) / white * space.scale + space.offsets
    assert np.abs(space.encode(COLORS) - expected).max() < 1.5


@pytest.mark.parametrize("space", COLOR_SPACES.values(), ids=COLOR_SPACES)
@pytest.mark.parametrize("alpha", [(), (255,), (90,)])
def test_a_point_decodes_to_a_color_at_that_point(space, alpha):
    space = space._replace(alpha=bool(alpha))
    points = space.encode(np.column_stack([COLORS, np.tile(alpha, (len(COLORS), 1))]).astype(np.uint8))
    assert np.abs(space.encode(space.decode(points.astype(float))) - points.astype(int)).max() <= 2
