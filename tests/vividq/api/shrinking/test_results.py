"""The cases in which a search alone would lose to the plain result, or would show."""

import time

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import vividq
from tests.files import GRAINY, frames_in, saved
from tests.heuristics.shrinking.damage import speck
from tests.heuristics.shrinking.test_safeguards import page
from tests.reference import ROOT
from vividq.api.shrinking import candidates
from vividq.api.shrinking.reasons import Reason
from vividq.io_utils.pictures.pixels import without_hidden_data
from vividq.objective.perception import tuning
from vividq.objective.perception.meter import Meter, packed_rgba

LAKE = vividq.load(ROOT / "data" / "samples" / "lake.jpg")
Y, X = np.mgrid[:240, :320]


def smoke():
    """Dark puffs, which show only over a light ground."""
    alpha = np.array(Image.fromarray(LAKE[100:340, :320, 1])) * np.exp(
        -((X % 80 - 40) ** 2 + (Y % 80 - 40) ** 2) / 500
    )
    return np.dstack([*[LAKE[200:440, 100:420, 2] // 3] * 3, alpha]).astype(np.uint8)


def figure():
    """Cel shading over a gradient, with a soft edge."""
    picture = Image.new("RGBA", (640, 480))
    for n, fill in enumerate(["#478cbf", "#f2c9a0", "#303a50", "#e05060"]):
        ImageDraw.Draw(picture).ellipse(
            (60 + 90 * n, 30 + 50 * n, 400 + 60 * n, 300 + 55 * n), fill, "#222", 5
        )
    shade = np.dstack([1 - Y / 900, 1 - X / 1500, 1 - Y / 2000, np.ones(X.shape)])
    return (np.array(picture.resize((320, 240), Image.LANCZOS)) * shade).astype(np.uint8)


def heat_map(cell, levels):
    """Flat cells with a label, in about so many colours."""
    heights = np.round((np.sin(X[:40, :50] / 5) * np.cos(Y[:40, :50] / 7) + 1) / 2 * levels) / levels
    cells = np.dstack([255 * heights, 255 * heights**2, 200 - 150 * heights]).astype(np.uint8)
    picture = Image.fromarray(cells.repeat(cell, 0).repeat(cell, 1))
    ImageDraw.Draw(picture).text((2, 2), "peak" * (levels > 256), "white", ImageFont.load_default(12))
    return np.array(picture)


def glow(*lights):
    rows, columns = np.mgrid[:480, :640] / 2
    light = sum(
        np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 110**2)[..., None] * color for x, y, color in lights
    )
    return np.rint(light + 12).astype(np.uint8)


def plain_result(pixels):
    result = vividq.quantize(pixels)
    return result, Meter(packed_rgba(pixels)).score(packed_rgba(result.image))


@pytest.mark.parametrize("effort", ["fast", "normal"])
@pytest.mark.parametrize("make", [smoke, figure])
def test_what_quantize_reaches_is_never_out_of_reach_and_takes_no_more_bytes(make, effort):
    plain, quality = plain_result(pixels := without_hidden_data(make()))
    shrunk = vividq.shrink(pixels, quality=quality - 0.01, effort=effort)
    assert (shrunk.note, shrunk.quality >= quality - 0.01) == ("", True)
    if effort == "normal" and len(shrunk.data) > len(plain.to_bytes()) + 24:  # The mark.
        assert speck(pixels, frames_in(shrunk.data)[0]) < speck(pixels, plain.image)


def test_the_plain_result_stands_in_for_a_search_that_stalls(monkeypatch):
    plain, quality = plain_result(pixels := figure())
    monkeypatch.setattr(tuning, "SAMPLE_PIXELS", 20)
    shrunk = vividq.shrink(pixels, quality=quality - 0.01)
    assert np.array_equal(frames_in(shrunk.data)[0], plain.image)


def test_the_search_alone_does_not_stall_under_the_plain_result_on_smoke(shared_data, monkeypatch):
    _, quality = plain_result(pixels := vividq.load(shared_data / "flipbook.png"))
    monkeypatch.setattr(candidates, "_may_be_beaten", lambda *_: False)
    assert quality <= vividq.shrink(pixels, quality=quality).quality < 100


@pytest.mark.parametrize("colors", [24, 256])
def test_fast_misses_no_floor_that_normal_reaches(colors):
    picture = LAKE[100:260, 100:300]
    best = vividq.shrink(picture, quality=99, colors=colors, indexed=True).quality
    floors = [best - 1.5, best - 0.5, best]
    for floor in (floor for floor in floors if not vividq.shrink(picture, quality=floor, colors=colors).note):
        assert not vividq.shrink(picture, quality=floor, colors=colors, effort="fast").note
    assert not vividq.shrink(picture, quality=best - 3, colors=colors, effort="fast").note


@pytest.mark.parametrize("cell", [2, 7])
def test_cells_of_few_colours_stay_exact(cell):
    shrunk = vividq.shrink(pixels := heat_map(cell, 200), quality=50)
    assert (shrunk.reason, np.array_equal(frames_in(shrunk.data, "RGB")[0], pixels)) == (
        Reason.FLAT_CELLS,
        True,
    )


@pytest.mark.parametrize("options", [{"colors": 40, "indexed": True}, {"format": "gif"}])
def test_cells_of_many_colours_stay_flat(options, monkeypatch):
    def mottled():
        cells = frames_in(vividq.shrink(heat_map(6, 2000), **options).data)[0].reshape(40, 6, 50, 6, 4)
        return np.count_nonzero(np.ptp(cells, axis=(1, 3)).any(axis=2)[4:])

    assert mottled() == 0
    monkeypatch.setattr(tuning, "CELL_SHARE", 2)
    assert mottled() > 20


@pytest.mark.parametrize(("cell", "line"), [(6, 1), (9, 2), (12, 4)])
def test_cells_between_grid_lines_stay_exact(cell, line):
    pixels = heat_map(cell, 200)
    pixels[np.arange(40 * cell) % cell < line] = pixels[:, np.arange(50 * cell) % cell < line] = 255
    assert vividq.shrink(pixels).reason is Reason.FLAT_CELLS


def test_a_gradient_is_not_taken_for_cells(monkeypatch):
    ramps = np.dstack([X // 6 + 90, Y // 5 + 90, 0 * X]).astype(np.uint8)
    assert not len(candidates.Frames([ramps], None, candidates.Deflate()).cell_colors)
    monkeypatch.setattr(tuning, "CELL_CONTRAST", 0)
    assert len(candidates.Frames([ramps], None, candidates.Deflate()).cell_colors)


def test_pixel_art_stays_exact(monkeypatch):
    art = vividq.quantize(GRAINY, 60).image
    assert np.array_equal(frames_in(vividq.shrink(art, quality=20).data, "RGB")[0], art)
    monkeypatch.setattr(tuning, "PIXEL_ART_COLORS", 0)
    assert vividq.shrink(art, quality=20).quality < 100


def test_a_few_percent_are_not_worth_a_change(monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (200, 3), np.uint8)[GRAINY[..., 1] % 200]

    def gains():
        sizes = [len(vividq.shrink(noise, quality=quality).data) for quality in (0, 80, 85, 90, 100)]
        return [1 - size / sizes[-1] for size in sizes if size < sizes[-1]]

    assert min(gains()) > 0.14
    monkeypatch.setattr(tuning, "MIN_GAIN", 0)
    assert min(gains()) < 0.14


@pytest.mark.parametrize(
    "lights",
    [
        [(160, 120, (40, 90, 200))],
        [(50, 40, (90, 40, 160)), (280, 200, (10, 110, 70)), (180, 0, (120, 50, 20))],
    ],
)
@pytest.mark.parametrize("switched_off", [("GLOW_SHARE", 2), ("GLOW_QUALITY", 80)])
def test_a_glow_shows_no_rings(lights, switched_off, monkeypatch):
    def rings():
        """The RMS error of squares of 4×4 pixels, in which dithering cancels."""
        error = frames_in(vividq.shrink(glow(*lights)).data, "RGB")[0] - glow(*lights).astype(float)
        return np.sqrt(np.mean(error.reshape(120, 4, 160, 4, 3).mean(axis=(1, 3)) ** 2))

    with_safeguard = rings()
    monkeypatch.setattr(tuning, *switched_off)
    assert with_safeguard < 0.75 * rings()


@pytest.mark.parametrize("kind", ["webp", "png"])
def test_under_a_short_time_limit_the_pixels_are_packed_quickly(kind, monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr(time, "perf_counter", lambda: next(clock))  # Every step seems to take a second.
    hurried = vividq.shrink(LAKE[:100], format=kind, lossless=True, time_limit=2).data
    quick, tight = (
        vividq.shrink(LAKE[:100], format=kind, lossless=True, effort=e).data for e in ("fast", "normal")
    )
    assert len(hurried) == len(quick) > len(tight)


def test_a_limit_that_would_leave_nothing_of_a_picture_does_not_replace_it():
    content = saved(page())
    assert vividq.shrink(content, max_bytes=700).quality < -10
    with pytest.raises(ValueError, match="too little of it would be left"):
        vividq.shrink(content, max_bytes=700, replacing=True)


def test_under_a_roomy_limit_the_plain_result_stands_in_for_a_poor_palette(monkeypatch):
    plain = vividq.quantize(pixels := figure(), 64)
    monkeypatch.setattr(tuning, "SAMPLE_PIXELS", 20)
    assert np.array_equal(frames_in(vividq.shrink(pixels, colors=64, max_bytes=10**5).data)[0], plain.image)


def test_a_floor_far_out_of_reach_gets_about_the_score_of_a_near_miss():
    def score(floor):
        crops = (LAKE[100:300, left : left + 300] for left in (0, 100, 200))
        return np.mean([vividq.shrink(c, quality=floor, colors=32, indexed=True).quality for c in crops])

    assert score(99) > score(80) - 2
