import json

import numpy as np
import pytest
from PIL import Image

import vividq
from tests.objective.perception.reference import ssimulacra2
from tests.reference import ROOT
from vividq.objective.perception.meter import Meter, packed_rgba

LAKE = vividq.load(ROOT / "data" / "samples" / "lake.jpg")


def posterized(pixels):
    return pixels & 0xF8 | 4


def with_alpha_ramp(pixels):
    ramp = np.arange(pixels.shape[1]) * 255 // (pixels.shape[1] - 1)
    return np.dstack([pixels, np.broadcast_to(ramp.astype(np.uint8), pixels.shape[:2])])


def score(original, picture, weights=None):
    return Meter(packed_rgba(original), weights).score(packed_rgba(picture))


@pytest.mark.parametrize("alpha", [False, True])
@pytest.mark.parametrize(("height", "width"), [(261, 271), (131, 70), (113, 113), (33, 47), (8, 9)])
def test_the_score_is_the_plain_references(height, width, alpha):
    original = LAKE[100 : 100 + height, 100 : 100 + width].copy()
    original = with_alpha_ramp(original) if alpha else original
    picture = posterized(original)
    assert score(original, picture) == pytest.approx(ssimulacra2(original, picture), abs=0.05)


def test_photographs_of_any_size_score_as_in_the_authors_program(shared_data):
    for case in json.loads((shared_data / "ssimulacra2.json").read_text())["cases"]:
        original = vividq.load(shared_data / case["picture"])[80:, 80:][: case["height"], : case["width"]]
        original = with_alpha_ramp(original) if case["alpha"] else original.copy()
        assert score(original, posterized(original)) == pytest.approx(case["score"], abs=0.5), case


def test_published_pictures_score_as_in_the_authors_program(shared_data):
    """That program counts its own rounding noise as error in bright, flat areas, so it reads those lower."""
    figures = json.loads((shared_data / "published_pngquant" / "figures.json").read_text())
    for name, settings in figures.items():
        is_flat = name.startswith("screens") or name in ("sprites/logo.png", "art/burgers.png")
        for setting, peer in settings.items():
            paths = shared_data / "published" / name, shared_data / "published_pngquant" / setting / name
            original, picture = (np.array(Image.open(path).convert("RGBA")) for path in paths)
            assert -0.2 < score(original, picture) - peer["ssimulacra2"] < (4 if is_flat else 1), name


def test_a_picture_too_thin_for_the_metric_is_still_judged():
    assert score(LAKE[100:105].copy(), posterized(LAKE[100:105])) < 95


def test_weights_hide_errors_far_from_what_matters():
    original, weights = LAKE[:256, :384].copy(), np.zeros((256, 384), np.float32)
    picture = original.copy()
    picture[:, 300:], weights[:, :100] = 0, 1
    assert score(original, picture, weights) > 99
    assert score(original, picture, 1 - weights) < 30
