"""What every back end must do, checked against the slow reference on seeded random problems."""

import numpy as np
import pytest

from tests import reference
from vividq.objective.backends.protocol import EVALUATION, Relaxation
from vividq.objective.terms import assignment_planes, best_centers, partition_scores

RUNNING = np.zeros(1, bool)
# Seed, dimensions, colours, weights. Palette sizes straddle the kernels' groups and words.
CASES = [
    (0, 3, 37, reference.CONTEST),
    (1, 3, 1, reference.CONTEST),
    (2, 3, 16, reference.MSE),
    (3, 3, 130, reference.MSE),
    (4, 3, 65, (1, 0, 20)),
    (5, 3, 17, (1, 50, 0)),
    (6, 1, 5, reference.MSE),
    (7, 4, 33, reference.CONTEST),
]


class Case:
    def __init__(self, backend, seed, dims, colors, weights, pixels=700):
        self.rng, self.weights = np.random.default_rng(seed), weights
        self.pixels = reference.blobs(seed, pixels + seed, dims)
        self.histogram = backend.histogram(self.pixels)
        self.terms = self.histogram.terms(weights, 1)
        self.centers = self.pixels[:colors] + self.rng.uniform(-0.5, 0.5, (colors, dims))
        self.partition = backend.partition(self.histogram.finest, self.terms, self.centers)

    def moved(self, centers, count):
        centers = centers.copy()
        for k in self.rng.integers(len(centers), size=count):
            centers[k] = (centers[k] + self.rng.normal(0, self.rng.choice([1, 80]), centers.shape[1])).clip(
                0, 255
            )
        return centers

    def sums(self, centers):
        labels = reference.prices(self.pixels, centers, self.weights).argmin(axis=1)
        return [[*self.pixels[labels == k].sum(axis=0), (labels == k).sum()] for k in range(len(centers))]


@pytest.fixture(params=CASES, ids=str)
def case(request, backend):
    return Case(backend, *request.param)


def test_the_histogram_counts_every_color(case):
    colors, counts = np.unique(case.pixels, axis=0, return_counts=True)
    cells = np.diff(case.histogram.totals, axis=0)
    expected = np.column_stack([colors * counts[:, None], counts])
    assert sorted(cells.tolist()) == sorted(expected.tolist())
    assert case.histogram.squares == (case.pixels.astype(int) ** 2).sum()


def test_sums_and_labels_stay_exact_through_a_chain_of_changes(case):
    cells, centers = np.diff(case.histogram.totals, axis=0), case.centers
    for count in (0, 1, 1, 2, 40, 1, 0):
        centers = case.moved(centers, count)
        assert case.partition.adopt(centers).tolist() == case.sums(centers)
        expected = reference.prices(cells[:, :-1] / cells[:, -1:], centers, case.weights).argmin(axis=1)
        assert case.partition.labels().tolist() == expected.tolist()


@pytest.mark.parametrize("relaxation", [EVALUATION, Relaxation(6, 1e-3, 8.0, 0.75)])
def test_relaxed_scores_are_those_of_the_pixels(case, relaxation):
    palettes = np.array([case.moved(case.centers, count) for count in (0, 1, 9)])
    given = palettes.copy()
    out = case.partition.relax(palettes, np.full(3, np.inf), relaxation, RUNNING)
    assert np.array_equal(palettes, given)
    assert case.partition.adopt(case.centers).tolist() == case.sums(case.centers)
    cells = np.diff(case.histogram.totals, axis=0)
    pixels = (cells[:, :-1] // cells[:, -1:]).repeat(cells[:, -1], axis=0)
    for centers, sums, score in zip(*out, strict=True):
        assert sums.tolist() == case.partition.adopt(centers).tolist()
        labels = case.partition.labels().repeat(cells[:, -1])
        # Centres on the cap tie for a pixel at its corner, and float32 may break the tie either way.
        prices = reference.prices(pixels, centers, case.weights)
        assert prices[np.arange(len(pixels)), labels] == pytest.approx(prices.min(axis=1), abs=0.02)
        painted = best_centers(case.terms, sums)[labels]
        assert score == pytest.approx(reference.score(pixels, painted, case.weights), rel=1e-9)


def test_steps_without_momentum_are_lloyds(case):
    centers = case.centers.copy()
    for _ in range(3):
        sums = np.array(case.sums(centers), np.int64)
        centers[sums[:, -1] > 0] = best_centers(case.terms, sums)[sums[:, -1] > 0]
    out = case.partition.relax(case.centers[None], np.full(1, np.inf), Relaxation(4, 0.0, 1.0, 0.0), RUNNING)
    sums = np.array(case.sums(centers), np.int64)
    assert out.scores[0] == pytest.approx(partition_scores(case.terms, sums, best_centers(case.terms, sums)))


@pytest.mark.parametrize("weights", [reference.MSE, reference.CONTEST])
def test_fixed_centres_stay_and_are_scored_where_they_are(backend, weights):
    case = Case(backend, 0, 3, 9, weights)
    case.centers[:2] = (250, 10, 10), (30, 30, 200)
    terms = case.histogram.terms(weights, 9).with_fixed(case.centers[:2])
    partition = backend.partition(case.histogram.finest, terms, case.centers)
    (centers,), (sums,), (score,) = partition.relax(
        case.centers[None], np.full(1, np.inf), Relaxation(5, 0.0, 8.0, 0.75), RUNNING
    )
    assert np.array_equal(centers[:2], case.centers[:2])
    assert sums[:2, -1].any()
    painted = best_centers(terms, sums)[reference.prices(case.pixels, centers, weights).argmin(axis=1)]
    assert score == pytest.approx(reference.score(case.pixels, painted, weights), rel=1e-9)


def test_a_hopeless_palette_is_given_up_early(backend):
    case, how = Case(backend, *CASES[2]), Relaxation(9, 0.0, 1.0, 0.0)
    out = case.partition.relax(np.array([case.centers] * 2), np.array([0, np.inf]), how, RUNNING)
    assert out.scores[1] < out.scores[0] < np.inf


def test_a_halted_batch_scores_infinity(case):
    out = case.partition.relax(case.centers[None], np.zeros(1), EVALUATION, np.ones(1, bool))
    assert out.scores[0] == np.inf


def test_a_coarse_level_assigns_cells_by_their_means(backend, case):
    level = case.histogram.level(50)
    cells = level.sums()
    labels = reference.prices(cells[:, :-1] / cells[:, -1:], case.centers, case.weights).argmin(axis=1)
    sums = backend.partition(level, case.terms, case.centers).adopt(case.centers)
    assert sums.tolist() == [cells[labels == k].sum(axis=0).tolist() for k in range(len(sums))]


def test_pixels_get_their_exact_nearest_color_and_the_first_of_equals(backend, case):
    palette = case.pixels[: len(case.centers)] // 16 * 16
    labels = backend.label(case.pixels, assignment_planes(palette, 0))
    squares = ((case.pixels[:, None].astype(int) - palette) ** 2).sum(axis=2)
    assert labels.tolist() == squares.argmin(axis=1).tolist()
    painted, counts, error = backend.paint(case.pixels, palette, labels)
    assert np.array_equal(painted, palette[labels])
    assert counts.tolist() == np.bincount(labels, minlength=len(palette)).tolist()
    assert error == squares.min(axis=1).sum()
