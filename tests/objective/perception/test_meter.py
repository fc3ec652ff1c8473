import numpy as np
import pytest
from PIL import Image
from ssimulacra2.ssimulacra2 import compute_ssimulacra2

import vividq
from tests.reference import ROOT
from vividq.objective.perception.meter import Meter

LAKE = vividq.load(ROOT / "data" / "samples" / "lake.jpg")


def independent_score(folder, original, picture):
    Image.fromarray(original).save(folder / "a.png")
    Image.fromarray(picture).save(folder / "b.png")
    return compute_ssimulacra2(folder / "a.png", folder / "b.png")


def posterized(pixels, step):
    return pixels // step * step


def scores(original, picture, weights=None):
    palette, labels = np.unique(picture.reshape(-1, picture.shape[2]), axis=0, return_inverse=True)
    return Meter(original, weights).scores(palette, labels.reshape(picture.shape[:2]))


@pytest.mark.parametrize(("height", "width", "step"), [(261, 271, 3), (131, 70, 16), (33, 47, 8), (8, 9, 8)])
def test_the_score_is_the_independent_packages(tmp_path, height, width, step):
    original = LAKE[100 : 100 + height, 100 : 100 + width].copy()
    picture = posterized(original, step)
    score, wary = scores(original, picture)
    assert score == pytest.approx(independent_score(tmp_path, original, picture), abs=0.05)
    assert wary <= score
    assert wary < 95


def test_a_picture_too_thin_for_the_package_is_still_judged():
    assert scores(LAKE[100:105].copy(), posterized(LAKE[100:105], 8))[0] < 95


def test_transparency_is_judged_over_the_worse_of_black_and_white(tmp_path):
    original = np.dstack([LAKE[:64, :64], np.tile(np.arange(0, 256, 4, dtype=np.uint8), (64, 1))])
    picture = posterized(original, 8)

    def over(pixels, grey):
        alpha = pixels[..., 3:] / 255
        return np.rint(pixels[..., :3] * alpha + grey * (1 - alpha)).astype(np.uint8)

    worse = min(independent_score(tmp_path, over(original, grey), over(picture, grey)) for grey in (0, 255))
    assert scores(original, picture)[0] == pytest.approx(worse, abs=0.05)


def test_weights_hide_faults_far_from_what_matters():
    original, weights = LAKE[:256, :384].copy(), np.zeros((256, 384), np.float32)
    picture = original.copy()
    picture[:, 300:], weights[:, :100] = 0, 1
    assert scores(original, picture, weights)[0] > 99
    assert scores(original, picture, 1 - weights)[0] < 30
