"""Each step of the lower bound's proof, by itself, against brute force."""

import itertools
from contextlib import closing
from functools import partial

import numpy as np
import pytest

import vividq
from tests import bound_reference as exhaustive
from tests import reference
from vividq.objective.backends.numpy_backend import NumpyBackend
from vividq.objective.bound.caps import CAPS, SQUARED_CAPS, CapBounds, unlimited_colors
from vividq.objective.bound.cells import Cells
from vividq.objective.bound.dual import dual_bound, largest_gain
from vividq.objective.bound.integer_caps import IntegerCaps, surcharge_rates
from vividq.objective.bound.lbfgs import descent
from vividq.objective.bound.multipliers import Tuner
from vividq.objective.bound.pixel_objective import PixelObjective
from vividq.objective.bound.soft_dual import SoftDual
from vividq.objective.bound.spreading import interpolate, spread
from vividq.objective.kernels import branch_and_bound
from vividq.objective.kernels.branch_and_bound import BLOCK, Query, search_sector
from vividq.objective.threads import ThreadPool


@pytest.fixture
def threads():
    with closing(ThreadPool(2, lambda: None)) as threads:
        yield threads


def cells_of(pixels):
    return Cells(NumpyBackend().histogram(pixels), pixels[:5].astype(float), PixelObjective(1, 20, 10))


def real_gain(grid, multipliers, pull, cap, threshold, tolerance, threads):
    query = Query(pull, cap, cap, False, threshold, tolerance)
    return largest_gain(grid, multipliers, np.zeros(len(multipliers)), query, threads)


def unspread(pixels):
    colors, counts = np.unique(pixels, axis=0, return_counts=True)
    return spread(colors, counts, np.arange(len(colors)))


def test_a_cell_gives_its_corners_trilinear_shares():
    colors, counts = np.array([[8, 17, 252], [11, 22, 253], [14, 19, 255]], np.uint8), np.array([1, 2, 5])
    grid, (low, high) = spread(colors, counts, np.array([0])), np.array([[8, 16, 252], [16, 24, 255]])
    expected = {
        corner: counts @ np.prod(1 - abs(colors - np.array(corner)) / (high - low), axis=1) / 8
        for corner in itertools.product(*zip(low, high, strict=True))
    }
    assert dict(zip(map(tuple, grid.points), grid.weights, strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(12))
def test_spreading_never_raises_a_palettes_price_and_keeps_that_of_one_centre(seed):
    rng, pixels = np.random.default_rng(seed), reference.blobs(seed)
    cells = cells_of(pixels)
    for count in (1, 10, 200, 5000):
        grid = cells.grid(count)
        assert grid.weights.min() > 0
        assert 0 <= grid.points.min() <= grid.points.max() <= 255
        for colors in (1, 2, 9):
            palette, weights = rng.uniform(0, 255, (colors, 3)), (3, 0, rng.uniform(0, 90))
            true = reference.prices(pixels, palette, weights).min(axis=1).mean()
            lowered = grid.weights @ reference.prices(grid.points, palette, weights).min(axis=1) - grid.excess
            assert lowered <= true + 1e-8
            if colors == 1 or count > len(pixels):
                assert lowered == pytest.approx(true)


@pytest.mark.parametrize("seed", range(4))
def test_interpolation_keeps_a_linear_function(seed):
    cells, slope = cells_of(reference.blobs(seed)), np.array([1.0, -2.0, 5.0])
    coarse, fine = cells.grid(30), cells.grid(400)
    assert interpolate(coarse, coarse.points @ slope, fine) == pytest.approx(fine.points @ slope)


@pytest.mark.parametrize("seed", range(60))
def test_the_boxes_enclose_the_largest_gain(threads, seed):
    rng = np.random.default_rng(seed)
    grid = unspread(exhaustive.few_colors(rng, 11))
    pull, cap = rng.choice([0, 5, 31.5, 450]), rng.choice([0, 1.5, 40, 90, 221])
    ideal = PixelObjective(1, pull, 0).ideal(reference.costs(grid.points), cap)
    multipliers = ideal + rng.uniform(-0.2, 1, len(ideal)) * rng.choice([30, 1000, 30000])
    true = exhaustive.largest_gain(grid.points, grid.weights, multipliers, pull, cap)
    for level, tolerance in [(0, 1e4), (0, 10), (true / 2, 1), (true - 1e-3, 1e-3)]:
        gain, peaks = real_gain(grid, multipliers, pull, cap, level, tolerance, threads)
        assert gain >= true - 1e-8
        assert np.all(reference.costs(peaks[:, :3]) <= cap + 1e-9)
    assert gain <= true + 0.01
    if true > 0.01:
        found = exhaustive.gains(grid.points, grid.weights, multipliers, pull, peaks[:, :3])
        assert found.max() == pytest.approx(true, abs=0.01)


@pytest.mark.parametrize(("pull", "cap"), [(31.5, 14), (0, 221)])
def test_no_centre_of_a_fine_sample_gains_more_than_the_boxes_allow(threads, pull, cap):
    rng, grid = np.random.default_rng(0), cells_of(reference.blobs(3)).grid(60)
    multipliers = PixelObjective(1, pull, 0).ideal(reference.costs(grid.points), cap) + rng.uniform(
        0, 2000, len(grid.points)
    )
    steps = np.linspace(0, min(cap, 127.5), 14)
    centers = np.array(list(itertools.product([*steps, *255 - steps], repeat=3)))
    sampled = exhaustive.gains(
        grid.points, grid.weights, multipliers, pull, centers[reference.costs(centers) <= cap]
    ).max()
    gain, _ = real_gain(grid, multipliers, pull, cap, sampled, 0.01, threads)
    assert sampled - 1e-8 <= gain <= 1.1 * sampled


def test_a_box_drops_and_settles_only_points_that_are_beyond_doubt(monkeypatch):
    """The kernel's part runs as Python, with arrays for its vectors."""
    operations = {
        "load": lambda array, index, _: array[index[:-1]].copy(),
        "store": lambda array, index, lanes: array.__setitem__(index[:-1], lanes),
        "splat_double": lambda value, width: np.full(width, float(value)),
        "if_less": lambda a, b, then, otherwise: np.where(a < b, then, otherwise),
        "less_bits": lambda a, b: np.any(a < b),
        "sum_of_lanes": np.sum,
    }
    for name, operation in operations.items():
        monkeypatch.setattr(branch_and_bound, name, operation)

    rng, fates = np.random.default_rng(0), set()
    for _ in range(300):
        ranges = np.sort(rng.uniform(0, 1, (3, 2))) * [[rng.choice([10, 221])], [1], [1]]
        point, pull = rng.uniform(0, rng.choice([20, 255]), 3), rng.choice([0.0, 31.5])
        rate, least_cap = rng.choice([0, 5, 300]), rng.uniform(0, 1.2 * ranges[0, 1])
        r, a, b = (axis.ravel() for axis in np.meshgrid(*np.linspace(*ranges.T, 9).T))
        centers = np.column_stack([r, r * a, r * b]) / np.sqrt(1 + a * a + b * b)[:, None]
        prices = ((point - centers) ** 2).sum(axis=1) + 2 * pull * r + rate * np.maximum(r - least_cap, 0)
        query = Query(pull, least_cap, 221, False, 0, 0)
        for multiplier in (prices.min() - 300, prices.min() + 0.01, prices.max() - 0.01, prices.max() + 300):
            block, sums, shells = np.zeros((1, 6, BLOCK)), np.zeros((2, 6, BLOCK)), np.zeros((2, 1), np.int32)
            block[0, :, 0] = *2 * point, multiplier - point @ point, 1, rate
            bound, *_, kept = branch_and_bound._bound_box(block, query, ranges.ravel(), sums, shells, 0, 1)
            settled = sums[1, 4, 0]
            assert bound >= multiplier - prices.min() - 1e-8
            assert not settled or multiplier >= prices.max()
            assert settled or kept or multiplier <= prices.min()
            fates.add((settled, kept))
    assert fates == {(0, 0), (0, 1), (1, 0)}


@pytest.mark.parametrize("seed", range(30))
def test_the_largest_gain_of_an_integer_centre_is_that_of_trying_them_all(threads, seed):
    rng = np.random.default_rng(seed)
    grid = unspread(np.abs(rng.integers(0, 40, (60, 3)) - 255 * rng.integers(0, 2, (60, 3))).astype(np.uint8))
    pull, (least_cap, cap) = (
        rng.choice([0, 5, 31.5]),
        np.sort(rng.integers(0, rng.choice([9, 400]), 2)) ** 0.5,
    )
    rates = rng.uniform(0, rng.choice([0, 50]), len(grid.points))
    ideal = PixelObjective(1, pull, 0).ideal(reference.costs(grid.points), cap)
    multipliers = ideal + rng.uniform(-0.2, 1, len(ideal)) * rng.choice([30, 1000])
    centers = np.array(list(itertools.product([*range(21), *range(235, 256)], repeat=3)), float)
    centers = centers[reference.costs(centers) <= cap + 1e-9]
    gains = partial(
        exhaustive.gains, grid.points, grid.weights, multipliers, pull, rates=rates, least_cap=least_cap
    )
    true = gains(centers).max()
    for threshold in (0, true / 2, true - 1e-6):
        gain, peaks = largest_gain(
            grid, multipliers, rates, Query(pull, least_cap, cap, True, threshold, 0), threads
        )
        assert gain == pytest.approx(true, abs=1e-8)
        assert peaks[:, 3] == pytest.approx(gains(peaks[:, :3]))


@pytest.mark.parametrize("seed", range(6))
def test_no_integer_centre_falls_between_the_boxes(threads, seed):
    """A lone point that gains only at its own colour is found there, on the very cap."""
    rng = np.random.default_rng(seed)
    for color in [*rng.integers(0, 256, (10, 3)), *rng.choice([0, 1, 32, 64, 127, 128, 191, 255], (15, 3))]:
        cap = float(np.minimum(color, 255 - color) @ np.minimum(color, 255 - color)) ** 0.5
        query = Query(0, cap, cap, True, 0.5, 0)
        gain, peaks = largest_gain(unspread(np.uint8([color])), np.ones(1), np.zeros(1), query, threads)
        assert gain == pytest.approx(1)
        assert (peaks[:, :3] == color).all()


@pytest.mark.parametrize("price", [0, 0.01, 15.75, 450])
def test_the_surcharges_come_to_no_more_than_the_price_of_the_cap(price):
    grid = cells_of(reference.blobs(1)).grid(300)
    rates = surcharge_rates(grid, price)
    assert rates.min() >= 0
    assert 1.99 * price <= grid.weights @ rates <= 2 * price


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_at_every_squared_cap_is_below_the_enumerated_one(threads, seed):
    rng = np.random.default_rng(seed)
    pixels, colors = rng.integers(20, 236, (5, 3), np.uint8), rng.integers(1, 4)
    objective, grid = PixelObjective(1, rng.choice([0, 31.5]), rng.choice([5, 15.75, 40])), unspread(pixels)
    true = exhaustive.least_integer_prices(pixels, colors, objective.pull)
    true += 2 * objective.cap_price * np.sqrt(SQUARED_CAPS)
    doubtful = np.abs(SQUARED_CAPS - true.argmin()) < 150
    weights = (3, 2 * objective.cap_price, 2 * objective.pull)
    palette = vividq.solve(pixels[None], colors=colors, weights=weights, effort="fast").palette.astype(float)
    tuner = Tuner(palette, colors, objective, threads)
    list(tuner.bounds(grid, reference.costs(palette).max(), 1.0, np.inf))  # Real centres give the start.
    bounds = IntegerCaps(tuner, grid, np.where(doubtful, true - 20, true), true.min())
    bounds.tighten(true.min() - 1)
    assert np.all(bounds.totals <= true)
    if seed != 10:  # There the linear relaxation itself is 215 short.
        assert bounds.lowest >= true.min() - 1


@pytest.mark.parametrize("color", [(127, 0, 0), (255, 128, 127), (128, 127, 128), (3, 250, 127)])
def test_the_sectors_reach_the_middle_of_the_cube(threads, color):
    gain, _ = real_gain(unspread(np.array([color], np.uint8)), np.ones(1), 0.0, 221.0, 0.99, 1e-3, threads)
    assert 1 - 1e-8 <= gain <= 1.01


def test_a_halted_search_proves_nothing():
    gain, _ = search_sector(
        np.ones((1, 6, BLOCK)),
        (0, 0, 0),
        0,
        Query(0, 50, 50, False, 0, 1),
        np.empty((9, 4)),
        np.ones(1, bool),
    )
    assert gain == np.inf


@pytest.mark.parametrize("seed", range(40))
def test_any_multipliers_on_any_grid_give_a_valid_bound(threads, seed):
    rng = np.random.default_rng(seed)
    pixels, colors, pull, cap = (
        exhaustive.few_colors(rng),
        rng.integers(1, 4),
        rng.uniform(0, 50),
        rng.uniform(0, 150),
    )
    (true,) = exhaustive.least_mean_prices(pixels, colors, pull, [cap])
    grid = cells_of(pixels).grid(rng.integers(1, 9))
    ideal = PixelObjective(1, pull, 0).ideal(reference.costs(grid.points), cap)
    for base, size in [(ideal, 1), (ideal, 100), (ideal, 1e4), (true, 1e3), (0, 1e5), (0, 1e12)]:
        multipliers = base + size * rng.normal(0.5, 1, len(ideal))
        gain, _ = real_gain(grid, multipliers, pull, cap, 0.0, size / 100, threads)
        assert dual_bound(grid, multipliers, colors, gain) <= true


@pytest.mark.parametrize("seed", range(30))
def test_exact_values_at_a_few_caps_bound_all_the_others(seed):
    rng = np.random.default_rng(seed)
    pixels, colors, pull = exhaustive.few_colors(rng, 6), rng.integers(1, 4), rng.uniform(0, 50)
    price, fine = rng.choice([0, 1, 15.75, 60]), np.linspace(0, 221, 4 * len(CAPS) - 3)
    means = exhaustive.least_mean_prices(pixels, colors, pull, fine)
    totals, bounds = means + 2 * price * fine, CapBounds(np.zeros(len(CAPS)), price)
    for _ in range(40):
        bounds.add(bounds.weakest, means[::4][bounds.weakest])
        assert np.all(bounds.totals <= totals[::4] + 1e-8)
        assert bounds.lowest <= totals.min()
    assert bounds.lowest >= totals.min() - 5
    caps = np.sqrt(SQUARED_CAPS[::7])
    real = exhaustive.least_mean_prices(pixels, colors, pull, caps) + 2 * price * caps
    assert np.all(bounds.at_squared_caps()[::7] <= real)


@pytest.mark.parametrize("seed", range(8))
def test_unlimited_colours_are_a_centre_for_each(seed):
    rng = np.random.default_rng(seed)
    pixels, pull = exhaustive.few_colors(rng, 4), rng.choice([0, 31.5, 450])
    floor = unlimited_colors(*np.unique(pixels, axis=0, return_counts=True), PixelObjective(1, pull, 0))
    assert floor == pytest.approx(exhaustive.least_mean_prices(pixels, 4, pull, CAPS), abs=1e-7)


def test_the_chord_must_not_be_drawn_between_integer_centres():
    """One colour, (100, 0, 0), under the contest's weights."""
    pixel, reds = np.array([[100, 0, 0]], np.uint8), np.arange(101)
    on_lattice = np.where(reds <= CAPS[:, None], (100 - reds) ** 2 + 63 * reds, np.inf).min(axis=1)
    real = exhaustive.least_mean_prices(pixel, 1, 31.5, CAPS)
    reachable, at_53 = reference.score(pixel, [[53, 0, 0]]), {}
    for name, means in {"lattice": on_lattice, "real": real}.items():
        bounds = CapBounds(np.zeros(len(CAPS)), 15.75)
        for index in CAPS.searchsorted([52.5, 53.5]):
            bounds.add(index, means[index])
        at_53[name] = bounds.totals[CAPS.searchsorted(53)] * 2 / 3
    assert reachable == pytest.approx(4811.67, abs=0.01)
    assert at_53["lattice"] > reachable + 10
    assert at_53["real"] == pytest.approx(reachable)


def test_the_soft_dual_follows_the_true_gains_and_has_the_right_gradient(threads):
    rng, grid = np.random.default_rng(1), cells_of(reference.blobs(5, 20000)).grid(9000)
    candidates, count = grid.points[::150] + 0.5, len(grid.points)
    multipliers = PixelObjective(1, 10, 0).ideal(reference.costs(grid.points), 221) + rng.uniform(
        0, 1500, count
    )
    rates = rng.uniform(0, 9, count)
    dual = SoftDual(grid, np.full(count, 0.2), rates, 10, (60, 221), 5, 2.0, threads)
    true = exhaustive.gains(grid.points, grid.weights, multipliers, 10, candidates, rates, 60)
    assert dual.gains(candidates, multipliers) == pytest.approx(true, abs=0.01)
    planes, step = dual.planes(candidates), rng.uniform(0, 1, count)
    before, after = (dual.loss(planes, multipliers + sign * step)[0] for sign in (-1, 1))
    assert dual.loss(planes, multipliers)[1] @ step == pytest.approx((after - before) / 2, abs=0.005)


def test_descent_finds_the_bottom_of_a_narrow_bowl():
    steepness = np.geomspace(1, 300, 20)
    steps = descent(lambda x: (steepness @ (x - 3) ** 2, 2 * steepness * (x - 3)), np.zeros(20), np.ones(20))
    *_, bottom = itertools.islice(steps, 150)
    assert bottom == pytest.approx(3, abs=1e-3)
