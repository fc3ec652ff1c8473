import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vividq
from tests.reference import ROOT
from vividq.objective.kernels.perception.distortion import count_repeats, entry_sums, index_colors, points_of
from vividq.objective.kernels.perception.match_finder import END, OLDER
from vividq.objective.kernels.perception.parse import MatchDepth
from vividq.objective.perception.bits import Deflate, Lzw, token_costs
from vividq.objective.perception.labeling import SCALES, label_band, nearest, palette_tables
from vividq.objective.perception.meter import OPAQUE, packed_rgba
from vividq.objective.perception.model import LEVEL, DistortionModel

MODEL = DistortionModel(0.4)
DEPTH = MatchDepth(hashed=(0, 4, 4, 4), above=3)
NO_COLORS = np.zeros(0, np.uint32)


def distortion(band, points):
    """The model's sum over every pair of pixels, for H×W×8 lanes."""
    errors = (points - band.points[band.indices].astype(float)) * band.gains
    down, across = (np.abs(np.subtract.outer(np.arange(side), np.arange(side))) for side in errors.shape[:2])
    return sum(
        np.vdot(errors[..., lane], float(fall) ** down @ errors[..., lane] @ float(decay) ** across)
        for lane, (decay, fall) in enumerate(band.decays.T)
    )


def labelled(band, palette, multiplier, depth=DEPTH, flat=0, older=NO_COLORS, motion=()):
    """Return the labels, their tokens, the parse's cost and the part of it that is bits."""
    uses = np.bincount(nearest(band.points, palette)[band.indices].ravel())
    costs = token_costs(Lzw() if depth.lzw else Deflate(), np.array([uses / 8, uses]), multiplier * LEVEL)
    tables = palette_tables(palette, older, costs, 32, MODEL.limits)
    band.slack.clip(0.8, out=band.slack)
    labels, counts, cost = label_band(band, palette, palette[:flat], tables, costs, depth, *motion)
    pairs = zip(counts, costs, strict=True)
    return (
        labels,
        counts,
        cost,
        sum(count[count > 0] @ each[count > 0].astype(float) for count, each in pairs),
    )


def random_colors(rng, count, alpha):
    colors = rng.integers(90, 160, (count, 4), np.uint8)
    colors[:: 1 + alpha, 3] = 255
    return packed_rgba(colors)


@given(
    seed=st.integers(0, 999),
    height=st.integers(1, 12),
    width=st.integers(1, 70),
    alpha=st.booleans(),
    multiplier=st.sampled_from([0.01, 30, 3000]),
    matches=st.sampled_from(["earlier rows", "own row", "lzw"]),
    moving=st.booleans(),
)
def test_a_parse_keeps_its_constraints_and_its_cost_is_the_one_recomputed(
    seed, height, width, alpha, multiplier, matches, moving
):
    rng = np.random.default_rng(seed)

    def in_runs(choices):
        return rng.choice(choices, (height, width)).repeat(rng.integers(1, 8), axis=1)[:, :width].copy()

    palette, older = random_colors(rng, rng.integers(1, 40), alpha), random_colors(rng, 3, False)
    is_flat, held = in_runs([False, False, True]), in_runs([False, False, moving])
    pixels = np.where(is_flat, palette[0], rng.choice(random_colors(rng, 30, alpha), (height, width)))
    previous = np.where(held | in_runs([False, moving]), in_runs([0, OLDER, OLDER + 2]), END).astype(
        np.uint16
    )
    band, lzw = MODEL.band(pixels, (~held).astype(np.float32))[0], matches == "lzw"
    depth = MatchDepth(hashed=(4 * lzw, 4, 4, 4 * (matches == "own row")), above=3 * (not lzw), lzw=lzw)
    labels, _, cost, paid = labelled(band, palette, multiplier, depth, 1, older, (previous, held))

    shown = np.concatenate([np.resize(palette, OLDER), older])[labels]
    points = points_of(shown.ravel()).reshape(height, width, -1)
    wanted = band.points[band.indices].astype(float)
    least = np.abs(points_of(palette)[nearest(band.points, palette)[band.indices]] - wanted)
    assert (
        np.abs(points - wanted) <= np.maximum(np.tile(MODEL.limits, 2) * band.slack[..., None], least + 1)
    )[~held].all()
    assert np.array_equal(labels[held], previous[held])
    assert not labels[is_flat & ~held].any()
    assert (shown[pixels >= OPAQUE] >= OPAQUE).all()
    if matches != "own row":  # Those are judged by a draft of the labels.
        assert cost == pytest.approx(distortion(band, points) + paid, rel=1e-4)


@given(seed=st.integers(0, 999))
def test_the_nearest_entry_is_that_of_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    colors, palette = random_colors(rng, 50, True), random_colors(rng, rng.integers(1, 257), True)
    ways = points_of(colors)[:, None, :4] - points_of(palette)[:, :4].astype(float)
    distances = np.where((colors[:, None] >= OPAQUE) & (palette < OPAQUE), np.inf, ways**2 @ SCALES**2)
    assert distances[range(50), nearest(points_of(colors), palette)] == pytest.approx(
        distances.min(axis=1), 1e-3
    )


@given(seed=st.integers(0, 999))
def test_entry_sums_hold_the_gradient_and_each_entrys_pixels(seed):
    rng = np.random.default_rng(seed)
    band = MODEL.band(packed_rgba(rng.integers(0, 256, (9, 11, 3), np.uint8)))[0]
    labels = rng.integers(0, 5, (9, 11), np.uint16)
    entries, way = rng.uniform(0, 20_000, (2, 5, 8)).astype(np.float32)
    ahead, behind = (distortion(band, (entries + sign * way.astype(float))[labels]) for sign in (1, -1))
    sums, gains = entry_sums(band, labels, entries), band.gains[labels == labels[0, 0]].astype(float)
    assert np.vdot(sums[:, 0], way) == pytest.approx((ahead - behind) / 4, abs=1e-5 * ahead)
    assert sums[labels[0, 0], 1] == pytest.approx((gains**2).sum(axis=0), rel=1e-5)
    assert np.array_equal(sums[:, 2, 0], np.bincount(labels.ravel(), minlength=5))


def test_indexed_colours_give_the_pixels_back():
    pixels = np.random.default_rng(0).integers(0, 200_000, (300, 400), np.uint32)
    colors, indices = index_colors(pixels)
    assert np.array_equal(colors[indices], pixels)
    assert len(index_colors(pixels % 100)[0]) == 100


def test_repeats_are_counted_forwards_and_only_within_the_window():
    pixels = np.tile(np.arange(10, dtype=np.uint32), (5, 1))
    assert count_repeats(pixels, 11).reshape(5, 10)[:, 4].tolist() == [4, 3, 2, 1, 0]
    assert not count_repeats(pixels, 9).any()


def test_a_greater_multiplier_gives_a_smaller_stream_of_about_the_size_estimated():
    pixels = vividq.load(ROOT / "data" / "samples" / "lake.jpg")[100:260, 100:340].copy()
    palette, sizes = packed_rgba(vividq.quantize(pixels, 128, effort="fast").palette), []
    band = MODEL.band(packed_rgba(pixels))[0]
    for multiplier in (0.5, 5, 50):
        labels, counts, *_ = labelled(band, palette, multiplier)
        sizes.append(len(zlib.compress(np.pad(labels.astype(np.uint8), [(0, 0), (1, 0)]).tobytes(), 9)))
        assert sizes[-1] == pytest.approx(Deflate().size(counts), rel=0.25)
    assert sizes[0] > 1.5 * sizes[1] > 1.5**2 * sizes[2]


def test_a_row_matches_its_own_earlier_pixels():
    rng = np.random.default_rng(0)
    glyph, palette = (packed_rgba(rng.integers(0, 256, (*shape, 3), np.uint8)) for shape in ((1, 20), (64,)))
    counts = labelled(MODEL.band(np.tile(glyph, 10))[0], palette, 30)[1]
    assert counts.literals.sum() < 50
