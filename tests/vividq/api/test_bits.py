import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import vividq
from tests import reference

PICTURE = reference.picture(0, 48)


def shown(bits):
    return [round(v * 255 / (2**bits - 1)) for v in range(2**bits)]


def rounded(colors, bits):
    tops = 2 ** np.array(bits) - 1
    return np.rint(np.rint(colors.astype(float) * tops / 255) * 255 / tops).astype(np.uint8)


@settings(max_examples=30, deadline=None)
@given(
    st.integers(0, 99),
    st.integers(2, 70),
    st.tuples(*[st.integers(1, 7)] * 3),
    st.sampled_from(vividq.SPACES),
    st.booleans(),
)
def test_the_colors_are_distinct_used_and_on_the_lattice(seed, colors, bits, space, alpha):
    image = reference.picture(seed, 24)
    if alpha:
        image = np.dstack([image, np.linspace(-99, 400, 576).clip(0, 255).astype(np.uint8).reshape(24, 24)])
    result = vividq.quantize(image, colors, bits=bits, space=space, effort="fast")
    assert_array_equal(result.palette[:, :3], rounded(result.palette[:, :3], bits))
    assert (
        len(np.unique(result.palette, axis=0))
        == len(np.unique(result.labels))
        == len(result.palette)
        <= colors
    )
    if alpha:
        assert all((result.image[image[..., 3] == end, 3] == end).all() for end in (0, 255))
    elif space == "rgb":
        assert len(result.palette) == min(colors, reference.count_colors(rounded(image, bits)))


@pytest.mark.parametrize(("colors", "bits"), [(16, (3, 3, 3)), (64, (4, 4, 4)), (200, (5, 6, 5))])
def test_the_search_beats_rounding_afterwards(colors, bits):
    afterwards = vividq.remap(PICTURE, rounded(vividq.quantize(PICTURE, colors).palette, bits))
    assert vividq.quantize(PICTURE, colors, bits=bits).score.mse < 0.99 * afterwards.score.mse


def test_the_search_finds_the_best_of_all_small_palettes():
    pixels = reference.picture(1, 12)
    errors = ((pixels.reshape(-1, 1, 3) - np.array(list(itertools.product(shown(2), repeat=3)))) ** 2).mean(
        axis=2
    )
    best = errors.T[list(itertools.combinations(range(64), 3)),].min(axis=1).mean(axis=1).min()
    assert vividq.quantize(pixels, 3, bits=2).score.mse == pytest.approx(best)


@pytest.mark.parametrize("bits", [3, 4, 5])
def test_art_that_fits_keeps_its_levels_however_they_were_widened(bits):
    levels = np.random.default_rng(0).integers(2**bits, size=(4, 8, 3))
    shifted = levels << 8 - bits
    for art in (shifted, shifted | shifted >> bits | shifted >> 2 * bits):
        assert_array_equal(
            vividq.quantize(art.astype(np.uint8), 32, bits=bits).image, np.take(shown(bits), levels)
        )


def test_fixed_colors_alpha_dithering_and_palettes_have_the_bits_too():
    sprite = np.dstack([PICTURE, PICTURE[..., 0]])
    result = vividq.quantize(sprite, 16, bits=(4, 4, 4, 4), fixed=["#ff8000"], dither="ordered")
    assert result.palette[0].tolist() == [255, 136, 0, 255]
    assert not (result.image % 17).any()
    assert not (vividq.palette(PICTURE, 6, bits=4, accents=True).colors % 17).any()


@pytest.mark.parametrize(
    "options", [{"bits": 0}, {"bits": 9}, {"bits": (5, 6)}, {"bits": "5"}, {"bits": 5, "objective": "vivid"}]
)
def test_bad_bits_are_refused(options):
    with pytest.raises(ValueError, match="bits must be"):
        vividq.quantize(PICTURE, 4, **options)
