"""The kernels of tiled palettes, against slow and obvious code."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vividq
from tests import reference
from tests.tile_art import shown, tiles_of
from vividq.api.tiles import Layout
from vividq.heuristics.budget import Budget
from vividq.heuristics.tiling.grid import Grid
from vividq.heuristics.tiling.merging import Merger
from vividq.heuristics.tiling.problem import TileProblem
from vividq.heuristics.tiling.search import first_palettes, search_palettes
from vividq.objective.kernels.tiling import relax
from vividq.settings import Settings

seeds = st.integers(0, 999)


def grid_of(seed, tile, palettes, colors, mask=None, **options):
    request = Layout(None, tile, palettes, colors).request(Settings(effort="fast", **options))
    return Grid(reference.picture(seed, 24), mask, request), request


def slow_score(image, mask, tile, palettes):
    total = 0
    for pixels, weights in zip(tiles_of(image, *tile), tiles_of(mask, *tile), strict=True):
        errors = ((pixels[:, :, None, None] - palettes.astype(float)) ** 2).sum(axis=4).min(axis=3)
        total += (errors * weights[..., None]).sum(axis=(0, 1)).min()
    return total / (3 * mask.sum())


@settings(max_examples=25, deadline=None)
@given(
    seeds,
    st.sampled_from([(8, 8), (3, 2), (24, 1), (12, 12)]),
    st.integers(1, 5),
    st.integers(1, 9),
    st.booleans(),
)
def test_the_scores_of_moves_are_those_of_their_palettes(seed, tile, palettes, colors, on_lattice):
    rng = np.random.default_rng(seed)
    mask = rng.uniform(0.1, 1, (24, 24)).astype(np.float32)
    grid, _ = grid_of(seed, tile, palettes, colors, mask, bits=4)
    problem = TileProblem(grid.tiles, first_palettes(grid.tiles, palettes, colors, rng), 2, np.zeros(1, bool))
    problem.lattice, before = grid.lattice if on_lattice else None, problem.score
    problem.settle(rng, 50)
    assert on_lattice or problem.score <= before * 1.001
    for _ in range(2):
        scores = problem.try_moves(np.full(4, np.inf), rng)
        slow = [
            slow_score(reference.picture(seed, 24), mask, tile, centers + 128) for centers in problem.tried
        ]
        assert scores == pytest.approx(
            slow, rel=0.02, abs=0.05
        )  # Tiles that were far off are not tried again.
        problem.accept(3)
        assert problem.score == pytest.approx(slow[3], rel=1e-3, abs=0.05)
        assert not on_lattice or not ((problem.state + 128) % 17).any()
    labels, points = problem.solution.labels.ravel(), grid.tiles.points.astype(float)
    sums = [
        np.bincount(labels, (points[:, 3] * part).ravel(), palettes * colors)
        for part in (*points.swapaxes(0, 1)[:3], 1)
    ]
    assert problem.solution.sums == pytest.approx(np.transpose(sums), abs=1e-5)


@pytest.mark.parametrize("space", vividq.SPACES)
@pytest.mark.parametrize("bits", [2, 4])
def test_points_snap_to_about_their_nearest_colors(space, bits):
    grid, _ = grid_of(0, (8, 8), 2, 4, bits=bits, space=space)
    every = grid.encode(shown(list(itertools.product(range(2**bits), repeat=3)), bits))
    points = grid.encode(np.random.default_rng(0).integers(256, size=(200, 3), dtype=np.uint8))
    relax.snap_all(grid.lattice, snapped := points.copy())
    assert all((every == point).all(axis=1).any() for point in snapped)
    least = ((points[:, None] - every) ** 2).sum(axis=2).min(axis=1)
    assert ((snapped - points) ** 2).sum() <= (1 if space == "rgb" else 1.02) * least.sum()


def test_a_tiny_problem_gets_its_optimum():
    image, corners = reference.picture(2, 16), shown(list(itertools.product((0, 1), repeat=3)), 1)
    pairs = list(itertools.combinations(corners, 2))
    best = min(
        slow_score(image, np.ones((16, 16)), (4, 4), np.array(two))
        for two in itertools.combinations(pairs, 2)
    )
    assert vividq.tiles(image, tile=4, palettes=2, colors=2, bits=1).score.mse == pytest.approx(best)


@settings(max_examples=10, deadline=None)
@given(seeds, st.sampled_from([(4, 4), (6, 2)]))
def test_each_tile_finds_its_best_other_pattern_flip_and_palette(seed, tile):
    (grid, request), rng = grid_of(seed, tile, 3, 4, bits=5), np.random.default_rng(seed)
    merger = Merger(grid, request, search_palettes(grid, request, Budget(), 1, rng))
    found = merger._best_others(merger.chosen.patterns)
    painted = merger.palettes[:, merger.patterns].astype(float).reshape(3, -1, *tile[::-1], 3)
    flipped = np.array([painted, painted[:, :, :, ::-1], painted[:, :, ::-1], painted[:, :, ::-1, ::-1]])
    for n, pixels in enumerate(grid.pixels):
        errors = ((flipped - pixels.reshape(*tile[::-1], 3)) ** 2).sum(axis=(3, 4, 5))
        errors[:, :, merger.chosen.patterns[n]] = np.inf
        assert errors[found.flips[n], found.palettes[n], found.patterns[n]] == errors.min() == found.errors[n]
