import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import vividq
from vividq.heuristics import counting
from vividq.io_utils.inputs import sample_folder
from vividq.objective.backends.numpy_backend import NumpyBackend

PHOTO = vividq.load(sample_folder() / "marbles.jpg")[::3, ::3]
LEFT = np.broadcast_to(np.arange(PHOTO.shape[1]) < PHOTO.shape[1] // 3, PHOTO.shape[:2])


def errors(result):
    return ((result.image.astype(int) - PHOTO) ** 2).sum(axis=-1)


@given(st.integers(0, 99), st.sampled_from([3, 4]))
def test_a_weight_counts_as_that_many_pixels(seed, channels):
    random = np.random.default_rng(seed)
    pixels, repeats = (
        random.integers(1, 4, (50, channels), np.uint8),
        np.append(random.integers(5, size=48), [4, 1]),
    )
    weighted = counting.count_colors(pixels, NumpyBackend(), np.float32(repeats / 4))
    plain = NumpyBackend().histogram(pixels.repeat(repeats, axis=0))
    assert_array_equal(weighted.totals * 4, plain.totals * counting.WEIGHT_STEPS)


@pytest.mark.parametrize("options", [{}, {"space": "oklab"}, {"objective": "vivid"}, {"colors": "auto"}])
def test_a_boolean_mask_gives_the_palette_of_its_region(options):
    options = {"colors": 16} | options
    alone, masked = (
        vividq.quantize(PHOTO[LEFT][:, None], **options),
        vividq.quantize(PHOTO, mask=LEFT, **options),
    )
    assert_array_equal(masked.image[LEFT], alone.image[:, 0])


def test_weights_on_any_scale_lower_the_weighted_error():
    weights = np.where(LEFT, 4.0, 1.0)
    weighted, plain, region = (vividq.quantize(PHOTO, 16, mask=mask) for mask in (weights, None, LEFT))
    assert (errors(weighted) * weights).sum() < min(
        (errors(other) * weights).sum() for other in (plain, region)
    )
    assert_array_equal(vividq.quantize(PHOTO, 16, mask=weights * 2.0**-200).image, weighted.image)


def test_a_picture_is_a_mask_by_its_white_or_by_its_opaque():
    black_on_clear = np.dstack([0 * PHOTO, LEFT * np.uint8(255)])
    for mask in (Image.fromarray(LEFT), black_on_clear, np.dstack([LEFT] * 3)):
        assert vividq.palette(PHOTO, 4, mask=mask).hex == vividq.palette(PHOTO[LEFT][:, None], 4).hex


def test_alpha_outside_a_mask_stays_exact_also_in_an_animation():
    cutout = np.dstack([PHOTO, np.where(LEFT, 200, np.resize([0, 255], LEFT.shape)).astype(np.uint8)])
    for image in (cutout, vividq.animation([cutout, cutout], 5)):
        painted = vividq.quantize(image, 8, mask=LEFT).image
        assert (painted[..., 3] == cutout[..., 3])[..., ~LEFT].all()


@pytest.mark.parametrize(
    ("mask", "complaint"),
    [
        (LEFT[1:], "picture's size"),
        (0 * LEFT, "0 everywhere"),
        (LEFT - 1, "negative"),
        (LEFT * np.nan, "finite"),
    ],
)
@pytest.mark.parametrize("function", [vividq.quantize, vividq.palette])
def test_a_bad_mask_is_refused(function, mask, complaint):
    with pytest.raises(ValueError, match=complaint):
        function(PHOTO, mask=mask)


def test_a_sample_of_soft_alpha_keeps_the_extremes_and_nearly_the_error(monkeypatch):
    soft = np.dstack([PHOTO, np.random.default_rng(0).integers(1, 255, LEFT.shape, np.uint8)])
    soft[0, :2, 3] = 0, 255
    whole = vividq.quantize(soft, 16)
    monkeypatch.setattr(counting, "MAX_RGBA_COLORS", 4000)
    sampled = vividq.quantize(soft, 16)
    assert sampled.image[0, :2, 3].tolist() == [0, 255]
    assert sampled.score.mse == pytest.approx(whole.score.mse, rel=0.05)


def test_vivid_colours_with_alpha_come_to_the_count_asked_for():
    random = np.random.default_rng(0)
    dark = np.dstack([random.integers(0, 4, (40, 40, 3)), random.choice([0, 64, 128, 192, 255], (40, 40))])
    assert len(np.unique(vividq.quantize(dark, 128, objective="vivid").image.reshape(-1, 4), axis=0)) == 128
