import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vividq
from tests import reference

PICTURE = reference.picture(0)
seeds = st.integers(0, 2**32)


def with_colors(count, seed=0):
    """A picture of exactly that many distinct colours."""
    codes = np.random.default_rng(seed).choice(1 << 24, count, replace=False)
    return (
        (codes[np.arange(64 * 80) % count, None] >> np.array([0, 8, 16])).astype(np.uint8).reshape(64, 80, 3)
    )


def cutout(seed=0, side=64):
    """Clear on the left, opaque on the right, a soft edge between, and junk where it is clear."""
    alpha = np.broadcast_to((np.arange(side) - side // 4) * 1024 // side, (side, side)).clip(0, 255)
    image = np.dstack([reference.picture(seed, side), alpha]).astype(np.uint8)
    image[alpha == 0, :3] = np.random.default_rng(seed).integers(256, size=((alpha == 0).sum(), 3))
    return image


@pytest.mark.parametrize(
    ("distinct", "colors"), [(257, 256), (508, 256), *[(900, k) for k in (1, 2, 3, 10, 37)], (4500, 4096)]
)
def test_exactly_that_many_colors_all_used_and_each_pixel_its_nearest(distinct, colors):
    image = with_colors(distinct)
    result = vividq.quantize(image, colors)
    assert reference.count_colors(result.image) == len(result.palette) == colors
    nearest = reference.prices(image[0], result.palette, reference.MSE).min(axis=1)
    assert ((result.image[0] - image[0].astype(float)) ** 2).mean(axis=1) == pytest.approx(nearest)
    assert result.score.total == pytest.approx(reference.score(image, result.image, reference.MSE))


def test_one_color_too_many_costs_only_the_closest_pair():
    few = with_colors(257).reshape(-1, 3)[:257]
    gaps = reference.prices(few, few, reference.MSE) + np.diag(np.full(257, np.inf))
    assert vividq.quantize(few[None], 256).score.mse * 257 <= gaps.min() / 2 + 0.5


@pytest.mark.parametrize(
    "options", [{}, {"space": "oklab"}, {"dither": "floyd-steinberg"}, {"backend": "numpy"}]
)
@pytest.mark.parametrize(
    "colors",
    [
        [(255, 255, 255)],
        [(0, 159, 60)],
        [(0, 0, 0), (255, 255, 255), (200, 16, 46)],
        [(9, 9, 9, 1), (8, 9, 9, 1)],
    ],
)
def test_a_picture_of_few_colors_is_unchanged_and_gets_no_others(colors, options):
    image = np.array(colors, np.uint8)[np.arange(30).reshape(5, 6) % len(colors)]
    result = vividq.quantize(image, 5, **options)
    assert np.array_equal(result.image, image)
    assert sorted(map(tuple, result.palette.tolist())) == sorted(colors)


def test_opaque_rgba_is_the_same_as_rgb():
    opaque = np.dstack([PICTURE, np.full((64, 64), 255, np.uint8)])
    assert np.array_equal(vividq.quantize(opaque, 9).image, vividq.quantize(PICTURE, 9).image)


def test_color_under_alpha_0_has_no_effect():
    clean = cutout() * (cutout()[..., 3:] > 0)
    assert np.array_equal(vividq.quantize(cutout(), 12).image, vividq.quantize(clean, 12).image)


@given(
    seeds,
    st.integers(2, 70),
    st.sampled_from([{}, {"objective": "vivid"}, {"space": "oklab"}, {"space": "lab"}, {"backend": "numpy"}]),
    st.sampled_from([None, *vividq.DITHERS]),
)
def test_alpha_0_and_255_stay_exact_and_every_entry_is_used(seed, colors, options, dither):
    image = cutout(seed, 24)
    result = vividq.quantize(image, colors, effort="fast", dither=dither, **options)
    for alpha in (0, 255):
        assert (result.image[image[..., 3] == alpha, 3] == alpha).all()
    assert reference.count_colors(result.image) == len(result.palette) == colors
    assert np.array_equal(result.image, result.palette[result.labels])


def test_a_soft_edge_stays_soft():
    result = vividq.quantize(cutout(), 128)
    assert np.abs(result.image[..., 3] - cutout()[..., 3].astype(int)).mean() < 3
    assert result.score == vividq.score(cutout(), result.image, weights=reference.MSE)


def test_too_few_colors_for_exact_alpha_is_an_error():
    with pytest.raises(ValueError, match="at least 2"):
        vividq.quantize(cutout(), 1)


@pytest.mark.parametrize(
    "options", [{}, {"space": "lab"}, {"objective": "vivid"}, {"dither": "floyd-steinberg"}]
)
def test_a_fixed_color_keeps_a_small_region_exactly(options):
    image = PICTURE // 2
    image[3:5, 3:5] = (255, 0, 0)
    assert (vividq.quantize(image, 4, **options).image[3, 3] != (255, 0, 0)).any()
    result = vividq.quantize(image, 4, fixed=["#FF0000", (255, 0, 0)], **options)
    assert (result.image[3:5, 3:5] == (255, 0, 0)).all()
    assert (result.palette[0].tolist(), reference.count_colors(result.image)) == ([255, 0, 0], 4)


def test_the_other_colors_are_optimised_around_the_fixed_ones():
    free = vividq.quantize(PICTURE, 12, effort="best")
    around = vividq.quantize(PICTURE, 12, fixed=free.palette[:8])
    assert around.score.mse <= free.score.mse + 0.1
    assert np.array_equal(around.palette[:8], free.palette[:8])
    assert np.array_equal(vividq.quantize(PICTURE, 12, fixed=free.palette).image, free.image)


@pytest.mark.parametrize("space", ["oklab", "lab"])
def test_a_perceptual_space_lowers_its_own_error(space):
    def error(result):
        return np.mean(
            (reference.perceptual(PICTURE, space) - reference.perceptual(result.image, space)) ** 2
        )

    assert error(vividq.quantize(PICTURE, 16, space=space)) < 0.9 * error(vividq.quantize(PICTURE, 16))


def test_the_vivid_objective_is_the_contests():
    assert np.array_equal(
        vividq.quantize(PICTURE, 37, objective="vivid").image, vividq.solve(PICTURE, effort="normal").image
    )


@given(seeds, st.integers(1, 300), st.sampled_from(["numpy", "numba"]))
def test_remap_gives_the_exact_nearest_color_and_keeps_the_palette(seed, colors, backend):
    palette = np.random.default_rng(seed).integers(256, size=(colors, 3))
    palette[-1], image = 255, reference.picture(seed, 16)
    image[0] = 255
    result = vividq.remap(image, palette, backend=backend)
    assert np.array_equal(result.palette, palette)
    assert np.array_equal(result.labels, ((image[:, :, None] - palette) ** 2).sum(axis=3).argmin(axis=2))
    assert (result.image[0] == 255).all()


def test_remap_keeps_a_cutout_clear_and_its_edge_undarkened():
    image = cutout()
    image[..., :3] = 250
    result = vividq.remap(image, ["#000000", "#808080", "#ffffff"])
    assert result.palette.tolist() == [[0, 0, 0, 255], [128, 128, 128, 255], [255] * 4, [0] * 4]
    assert np.array_equal(result.labels, np.where(image[..., 3] < 128, 3, 2))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"colors": 4097}, "colors"),
        ({"objective": "dull"}, "objective"),
        ({"space": "hsv"}, "space"),
        ({"space": "lab", "objective": "vivid"}, "space"),
        ({"dither": "blue"}, "dither"),
        ({"fixed": "#ff0000"}, "list of colours"),
        ({"fixed": [(1, 2, 300)]}, "0 to 255"),
        ({"fixed": ["red-ish"]}, "red-ish"),
        ({"fixed": ["#000", "#fff"], "colors": 1}, "2 fixed"),
    ],
)
def test_a_bad_argument_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        vividq.quantize(PICTURE, **options)


def test_an_empty_palette_is_refused():
    with pytest.raises(ValueError, match="palette"):
        vividq.remap(PICTURE, [])


@pytest.mark.parametrize(("space", "alpha"), [("oklab", 255), ("lab", 255), ("rgb", 9)])
def test_a_color_in_the_palette_is_kept_though_its_neighbours_share_its_point(space, alpha):
    palette = np.array([(200, 220, blue, alpha) for blue in range(8)], np.uint8)
    assert vividq.remap(palette[None], palette, space=space).labels.tolist() == [list(range(8))]


def test_remap_adds_no_entry_for_merely_translucent_pixels_and_needs_an_opaque_one():
    image = np.array([[(9, 9, 9, 255), (200, 9, 9, 60)]], np.uint8)
    assert vividq.remap(image, ["#000", "#f00"]).image.tolist() == [[[0, 0, 0, 255], [255, 0, 0, 255]]]
    with pytest.raises(ValueError, match="no opaque"):
        vividq.remap(image, ["#00000080"])


def test_the_vivid_objective_leaves_a_shadow_soft():
    shadow = np.zeros((8, 256, 4), np.uint8)
    shadow[..., 3] = np.arange(256)
    alpha = vividq.quantize(shadow, 16, objective="vivid").image[..., 3]
    assert np.abs(alpha - np.arange(256)).max() <= 12
