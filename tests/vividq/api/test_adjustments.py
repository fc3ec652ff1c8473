from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter

import vividq
from tests import reference
from vividq.heuristics.labeling.patterns import blue_noise

PICTURE = reference.picture(0, 24)
JOBS = [partial(vividq.quantize, colors=8), partial(vividq.remap, palette="pico8")]


@pytest.mark.parametrize("job", JOBS)
def test_brightness_and_then_contrast_are_applied_first(job):
    wanted = np.rint(127.5 + 0.6 * (np.minimum(1.3 * PICTURE, 255) - 127.5)).astype(np.uint8)
    result = job(PICTURE, brightness=1.3, contrast=0.6)
    assert_array_equal(result.image, job(wanted).image)
    assert result.score == job(wanted).score


def test_adjusting_leaves_alpha_as_it_is():
    sprite = np.uint8([[(0, 0, 0, 0), (10, 20, 30, 99), (200, 0, 0, 255)]])
    assert vividq.quantize(sprite, contrast=0).image.tolist() == [
        [[0] * 4, [128] * 3 + [99], [128] * 3 + [255]]
    ]


@pytest.mark.parametrize("palette", ["gameboy", "pico8"])
def test_fit_does_not_undo_the_brightness(palette):
    dark, usual, light = (
        vividq.remap(PICTURE, palette, fit=True, brightness=b).image.mean() for b in (0.6, 1, 1.5)
    )
    assert dark + 5 < usual < light - 5


@pytest.mark.parametrize("job", JOBS)
def test_scale_enlarges_the_finished_pixels(job):
    for image in (PICTURE, vividq.animation([PICTURE, PICTURE[::-1]], 5)):
        small, large = (job(image, dither="floyd-steinberg", scale=scale) for scale in (1, 3))
        assert_array_equal(large.image, small.image.repeat(3, axis=-2).repeat(3, axis=-3))
    assert vividq.load(job(job(PICTURE).to_bytes(), scale=2).to_bytes()).shape == (48, 48, 3)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"brightness": -1}, "brightness"),
        ({"contrast": float("nan")}, "contrast"),
        ({"scale": 1.5}, "scale"),
        ({"scale": 1000}, "over the limit"),
    ],
)
def test_bad_values_are_refused(job, options, words):
    with pytest.raises(ValueError, match=words):
        job(PICTURE, **options)


@pytest.mark.parametrize("share", [0.05, 0.3, 0.5, 0.9])
def test_blue_noise_has_little_low_frequency_and_no_pattern(share):
    noise = blue_noise()
    assert len(np.unique(noise)) == noise.size
    white = np.random.default_rng(0).permutation(noise.ravel()).reshape(noise.shape)
    ours, theirs = (gaussian_filter(1.0 * (table < share), 3, mode="wrap").std() for table in (noise, white))
    assert ours < 0.25 * theirs
    power = np.abs(np.fft.fft2((noise < share) - share)) ** 2
    assert power.max() < 0.01 * power.sum()
