import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import reference
from vividq.heuristics.palette import moves
from vividq.heuristics.palette.center_problem import CenterProblem, run_kmeans
from vividq.heuristics.palette.lattice import LatticeOptions
from vividq.heuristics.palette.lattice_problem import LatticeProblem
from vividq.objective.backends.choice import open_backend
from vividq.objective.terms import best_centers, partition_scores

RUNNING = np.zeros(1, bool)
ALL_MOVES = list(moves.DEFAULT_MOVES)
seeds = st.integers(0, 2**32)


class Setting:
    def __init__(self, seed, backend="numba", weights=reference.CONTEST, colors=7):
        self.pixels, self.rng = reference.blobs(seed, 600), np.random.default_rng(seed)
        engine = open_backend(backend)
        histogram = engine.histogram(self.pixels)
        self.terms = histogram.terms(weights, colors)
        self.level, self.centers = histogram.finest, self.pixels[:colors].astype(float)
        self.partition = engine.partition(self.level, self.terms, self.centers)
        cells = self.level.sums()
        self.counts, self.colors = cells[:, -1], cells[:, :-1] // cells[:, -1:]

    def center_problem(self):
        return CenterProblem(
            self.partition, self.level, self.terms, self.centers, 30, moves.DEFAULT_MOVES, self.rng, RUNNING
        )

    def score(self, palette, weights=reference.CONTEST):
        """Paint the pixels by the partition's own labels, and score them."""
        painted = palette[self.partition.labels()].repeat(self.counts, axis=0)
        return reference.score(self.colors.repeat(self.counts, axis=0), painted, weights)


@given(seeds, st.sampled_from(["numpy", "numba"]), st.lists(st.sampled_from(ALL_MOVES), max_size=6))
def test_the_running_score_is_that_of_the_pixels_after_any_moves(seed, backend, sequence):
    setting = Setting(seed, backend)
    problem = setting.center_problem()
    for move in sequence:
        problem.moves = {move: 1}
        problem.try_moves(np.full(3, np.inf), setting.rng)
        problem.accept(int(setting.rng.integers(3)))
    assert problem.score == pytest.approx(setting.score(best_centers(setting.terms, problem.sums)), rel=1e-9)


@given(seeds, st.sampled_from([reference.CONTEST, reference.MSE, (1, 0, 9)]), st.integers(0, 6))
def test_the_integer_score_is_that_of_the_best_painting_after_any_moves(seed, weights, rounds):
    setting = Setting(seed, weights=weights)
    problem = LatticeProblem(setting.partition, setting.terms, setting.centers, RUNNING)
    for _ in range(rounds):
        problem.try_moves(np.zeros(5), setting.rng)
        problem.accept(int(setting.rng.integers(5)))
    palette = problem.state
    assert np.array_equal(palette, palette.astype(np.uint8))
    assert problem.score == pytest.approx(setting.score(palette, weights), rel=1e-9)
    least = reference.prices(setting.colors, palette, weights)
    assert least[np.arange(len(least)), setting.partition.labels()] == pytest.approx(
        least.min(axis=1), abs=0.05
    )


@pytest.mark.parametrize("move", ALL_MOVES, ids=lambda move: move.__name__)
def test_every_move_changes_the_palette(move):
    problem = Setting(4, colors=12).center_problem()
    palettes = np.repeat(problem.state[None], 5, axis=0)
    move(palettes, problem.hints, np.random.default_rng(0))
    assert (palettes != problem.state).any(axis=(1, 2)).all()


def test_only_gains_on_other_centres_are_combined():
    base = np.zeros((4, 1))
    palettes = np.array([[5, 0, 0, 0], [7, 7, 0, 0], [0, 0, 3, 0], [0, 0, 0, 9]], float)[..., None]
    combined = moves.combine_moves(base, palettes, np.array([-4, -3, -2, 1]), 0, min_shift=1)
    assert combined.ravel().tolist() == [5, 0, 3, 0]


@given(seeds, st.integers(0, 2))
def test_caps_and_their_palettes_are_ranked_as_trying_every_point_would(seed, fixed):
    setting = Setting(seed)
    terms = setting.terms.with_fixed(setting.centers[:fixed])
    options = LatticeOptions(terms, sums := setting.partition.adopt(setting.centers))
    caps, totals = options.ranked_caps(), []
    for cap, palette in zip(caps, options.palettes(caps), strict=True):
        best = np.where(options.squares <= cap, options.costs, np.inf).min(axis=1)
        squares = ((palette - options.corners) ** 2).sum(axis=1)
        costs = ((palette - options.means) ** 2).sum(axis=1) + 2 * terms.pull * np.sqrt(squares)
        used = sums[:, -1] > 0
        assert costs[used] == pytest.approx(best[used])
        assert np.array_equal(palette[:fixed], setting.centers[:fixed])
        assert 0 <= palette[used].min() <= palette[used].max() <= 255
        totals.append(sums[used, -1] @ best[used] + 2 * terms.cap_mass * np.sqrt(cap))
    assert (np.diff(totals) > -1e-6).all()


@pytest.mark.parametrize("seed", range(5))
def test_integer_colors_and_cap_match_a_much_wider_search(seed):
    setting = Setting(seed, colors=4)
    sums = setting.partition.adopt(
        run_kmeans(setting.partition, setting.terms, setting.centers[None], 30, RUNNING)
    )
    sums = sums[sums[:, -1] > 0]
    options = LatticeOptions(setting.terms, sums)
    found = partition_scores(setting.terms, sums, options.palettes(options.ranked_caps())[0])

    steps = np.array(list(itertools.product(range(-6, 7), repeat=3)))
    points = (np.rint(best_centers(setting.terms, sums))[:, None] + steps).clip(0, 255)
    prices = np.array(
        [reference.prices([row[:3] / row[3]], near)[0] for row, near in zip(sums, points, strict=True)]
    )
    costs = reference.costs(points)
    palettes = [
        points[np.arange(len(sums)), np.where(costs <= cap, prices, np.inf).argmin(axis=1)]
        for cap in np.unique(costs[costs >= costs.min(axis=1).max()])
    ]
    assert found == pytest.approx(partition_scores(setting.terms, sums, np.array(palettes)).min(), abs=0.01)
