import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import reference
from vividq.objective.backends.numpy_backend import NumpyBackend
from vividq.objective.terms import best_centers, corner_costs, least_cap, partition_scores, tally

seeds = st.integers(0, 2**32)
weights = st.tuples(st.floats(0.5, 4), st.sampled_from([0, 3, 21, 400]), st.sampled_from([0, 5, 42]))


def clustered(seed, weights, colors=5):
    pixels = reference.blobs(seed, 200).astype(np.int64)
    labels = reference.prices(pixels, pixels[:colors], reference.MSE).argmin(axis=1)
    terms = NumpyBackend().histogram(pixels.astype(np.uint8)).terms(weights, colors)
    return pixels, labels, terms, tally(labels, np.column_stack([pixels, np.ones(len(pixels))]), colors)


@given(seeds)
def test_a_colors_cost_is_its_distance_to_the_nearest_of_all_corners(seed):
    colors = np.random.default_rng(seed).integers(0, 256, (50, 3), np.uint8)
    assert corner_costs(colors) == pytest.approx(reference.costs(colors))


@given(seeds, weights)
def test_sums_give_the_same_score_as_pixels(seed, weights):
    pixels, labels, terms, sums = clustered(seed, weights)
    centers = np.random.default_rng(seed).uniform(0, 255, (5, 3))
    assert partition_scores(terms, sums, centers) == pytest.approx(
        reference.score(pixels, centers[labels], weights)
    )


@given(seeds, weights)
def test_no_nearby_palette_beats_the_closed_form(seed, weights):
    pixels, labels, terms, sums = clustered(seed, weights)
    best, rng = best_centers(terms, sums), np.random.default_rng(seed)
    corners = np.where(best > 127.5, 255, 0)
    others = [best + rng.normal(0, 0.3, best.shape) * (rng.random((5, 1)) < 0.4) for _ in range(30)]
    others += [corners + (best - corners) * factor for factor in (0.99, 1.01)]
    least = reference.score(pixels, best[labels], weights)
    assert all(reference.score(pixels, other[labels], weights) >= least - 1e-7 for other in others)


@pytest.mark.parametrize("colors", [1, 8, 9, 32, 33, 37, 56, 57, 256, 4096])
def test_the_least_cap_just_holds_that_many_colors(colors):
    near = [*range(12), *range(244, 256)]
    costs = np.sort(reference.costs(list(itertools.product(near, repeat=3))))
    assert least_cap(colors, 3) == pytest.approx(costs[colors - 1])
