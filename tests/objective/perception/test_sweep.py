import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vividq
from tests.reference import ROOT
from vividq.objective.perception.masking import Care, Sight
from vividq.objective.perception.model import DECAYS, LEVEL, USUAL_EMPHASIS, Inks, points_of, slopes
from vividq.objective.perception.prices import Tariff, Tokens
from vividq.objective.perception.row import FLAT, FREE, HELD
from vividq.objective.perception.sweep import Sources, sweep

NO_FRAME = np.zeros((0, 0), np.uint16)
SOURCES = Sources((0, 4, 4), 3)


def band_of(pixels):
    return Sight.of(pixels).band(np.ones(pixels.shape[:2]), Care(0.5, 1.5, 2.0), USUAL_EMPHASIS.lanes)


def error_from_pixels(band, colors):
    """The model's sum over every pair of pixels, for H×W×8 lanes."""
    errors = (colors - band.points.astype(float)) * band.gains
    down, across = (np.abs(np.subtract.outer(np.arange(side), np.arange(side))) for side in errors.shape[:2])
    return sum(
        np.vdot(errors[..., lane], float(fall) ** down @ errors[..., lane] @ float(decay) ** across)
        for lane, (decay, fall) in enumerate(DECAYS.T)
    )


def swept(band, kinds, guides, before, palette, bit_price, sources):
    tariff = Tariff.of(Tokens.typical(np.bincount(guides.ravel())), bit_price * LEVEL, sources.lzw)
    prices = tariff.prices(guides.shape[1])
    labels, counts, cost = sweep(
        band,
        kinds,
        guides,
        before,
        Inks.of(palette, prices.literals, 32, USUAL_EMPHASIS.nearness),
        prices,
        sources,
    )
    paid = sum(count[count > 0] @ price[count > 0] for count, price in zip(counts, prices, strict=True))
    return labels, counts, cost, paid


@given(
    seed=st.integers(0, 999),
    height=st.integers(1, 12),
    width=st.integers(1, 40),
    channels=st.sampled_from([3, 4]),
    bit_price=st.sampled_from([0.01, 30, 3000]),
    lzw=st.booleans(),
    moving=st.booleans(),
)
def test_the_running_cost_is_the_one_recomputed_from_pixels(
    seed, height, width, channels, bit_price, lzw, moving
):
    rng = np.random.default_rng(seed)
    palette = rng.integers(90, 160, (rng.integers(1, 40), channels), np.uint8)
    pixels = rng.integers(90, 160, (height, width, channels), np.uint8)

    def in_runs(choices):
        return (
            rng.choice(choices, (height, width))
            .repeat(rng.integers(1, 8), axis=1)[:, :width]
            .astype(np.uint8)
        )

    guides, kinds = in_runs(len(palette)), in_runs([FREE, FREE, FLAT, HELD if moving else FLAT])
    before = np.where(kinds == HELD, guides, in_runs(len(palette))).astype(np.uint16) if moving else NO_FRAME
    band, sources = band_of(pixels), SOURCES.for_lzw() if lzw else SOURCES
    labels, counts, cost, paid = swept(band, kinds, guides, before, palette, bit_price, sources)

    assert cost == pytest.approx(error_from_pixels(band, points_of(palette[labels])) + paid, rel=1e-4)
    assert counts.literals.sum() + counts.lengths @ np.arange(len(counts.lengths)) == labels.size
    assert np.array_equal(labels[kinds != FREE], guides[kinds != FREE])


@given(seed=st.integers(0, 999))
def test_slopes_are_the_gradient_of_the_error(seed):
    rng = np.random.default_rng(seed)
    band, labels = band_of(rng.integers(0, 256, (9, 11, 3), np.uint8)), rng.integers(0, 5, (9, 11), np.uint8)
    entries, way = rng.uniform(0, 20_000, (2, 5, 8)).astype(np.float32)
    ahead, behind = (
        error_from_pixels(band, (entries + sign * way.astype(float))[labels]) for sign in (1, -1)
    )
    gradient = slopes(band, labels, entries, 1.0)[0]
    assert np.vdot(gradient, way) == pytest.approx((ahead - behind) / 4, abs=1e-5 * ahead)


def test_dearer_bits_buy_a_smaller_stream_of_about_the_size_foreseen():
    pixels = vividq.load(ROOT / "data" / "samples" / "lake.jpg")[100:260, 100:340].copy()
    start, band, sizes = vividq.quantize(pixels, 128, effort="fast"), band_of(pixels), []
    guides = start.labels.astype(np.uint8)
    for bit_price in (0.3, 3, 30):
        labels, counts, *_ = swept(band, 0 * guides, guides, NO_FRAME, start.palette, bit_price, SOURCES)
        sizes.append(len(zlib.compress(np.pad(labels, [(0, 0), (1, 0)]).tobytes(), 9)))
        assert sizes[-1] == pytest.approx(counts.size(), rel=0.25)
    assert sizes[0] > 1.5 * sizes[1] > 1.5**2 * sizes[2]
