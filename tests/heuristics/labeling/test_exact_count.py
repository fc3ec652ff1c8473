import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vividq
from tests import reference


def least_score_of_a_solid_picture(color, pixels, reach=14):
    """Try every cap: the best colour within it takes the picture, and the next 36 a pixel each."""
    steps = np.array(list(itertools.product(range(-reach, reach + 1), repeat=3)))
    main = vividq.solve(np.array([[color]], np.uint8), colors=1).palette[0]
    hubs = np.array([main, *itertools.product((0, 255), repeat=3)])
    sites = np.unique((hubs[:, None] + steps).reshape(-1, 3).clip(0, 255), axis=0)
    prices, costs = reference.prices([color], sites)[0], reference.costs(sites)
    shares = np.array([pixels - 36] + [1] * 36) / pixels
    caps = np.unique(costs[(costs >= np.sort(costs)[36]) & (costs < reference.costs(main) + 8)])
    return min(21 * cap + np.sort(prices[costs <= cap])[:37] @ shares for cap in caps)


@pytest.mark.parametrize("color", [(0, 0, 0), (255, 255, 255), (127, 127, 127), (0, 159, 60), (20, 5, 250)])
def test_a_solid_picture_gets_37_colors_at_the_least_score(color):
    image = np.full((512, 512, 3), color, np.uint8)
    result = vividq.solve(image)
    assert reference.count_colors(result.image) == 37
    assert reference.score(image, result.image) == pytest.approx(
        least_score_of_a_solid_picture(color, 512**2), abs=0.01
    )


def test_a_black_and_white_picture_pays_only_for_the_least_cap_and_36_single_pixels():
    image = np.zeros((512, 512, 3), np.uint8)
    image[:100] = 255
    result = vividq.solve(image)
    # Within a cap of √2 there are 6 spare colours at each own corner. The other 23 are a channel away.
    assert reference.count_colors(result.image) == 37
    assert result.score.total == pytest.approx(21 * 2**0.5 + 23 * 2 / 3 * 254**2 / 512**2, abs=0.02)


@given(
    st.integers(0, 2**32),
    st.integers(1, 60),
    st.integers(0, 40),
    st.sampled_from([reference.CONTEST, reference.MSE]),
)
def test_any_picture_with_enough_pixels_gets_exactly_the_colors_asked_for(seed, colors, extra, weights):
    rng = np.random.default_rng(seed)
    few = rng.choice([0, 1, 127, 200, 255], (rng.integers(1, 50), 3)).astype(np.uint8)
    image = few[rng.integers(len(few), size=(1, colors + extra))]
    result = vividq.solve(image, colors=colors, weights=weights, effort="fast")
    assert reference.count_colors(result.image) == len(result.palette) == colors
    assert result.score.total == pytest.approx(reference.score(image, result.image, weights))
