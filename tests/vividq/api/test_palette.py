import numpy as np
import pytest
from PIL import Image, ImageDraw

import vividq
from vividq.io_utils.inputs import sample_folder

LAKE = vividq.load(sample_folder() / "lake.jpg")[::2, ::2]


def logo():
    image = Image.new("RGB", (600, 300), "white")
    for left in range(20, 380, 45):
        ImageDraw.Draw(image).line((left, 50, left + 30, 250), "#0a8cc8", 18)
    ImageDraw.Draw(image).ellipse((450, 100, 550, 200), "#e6283c")
    return image.resize((100, 50), Image.Resampling.BOX)


@pytest.mark.parametrize("options", [{}, {"space": "oklab"}, {"accents": True}])
def test_flat_colours_are_exact(options):
    assert vividq.palette(logo(), 3, **options).hex == ["#ffffff", "#0a8cc8", "#e6283c"]


def test_a_fixed_colour_is_not_moved_to_a_flat_one():
    assert "#fafafa" in vividq.palette(logo(), 3, fixed=["#fafafa"]).hex


@pytest.mark.parametrize("color", [(20, 200, 40), (230, 20, 30)])
def test_a_small_vivid_patch_gets_a_shade_of_its_own(color):
    picture, side = LAKE.copy(), round((LAKE.size / 3 * 0.005) ** 0.5)
    patch = picture[50 : 50 + side, 50 : 50 + side]
    patch[:] = np.random.default_rng(0).normal(color, 5, patch.shape).clip(0, 255)
    shades = set(map(tuple, patch.reshape(-1, 3).tolist()))
    plain, accented = (vividq.palette(picture, 5, accents=accents) for accents in (False, True))
    assert [len(shades & {color for color, _ in found.swatches}) for found in (plain, accented)] == [0, 1]
    assert (len(accented), accented.shares.sum()) == (5, pytest.approx(1))


def test_a_grey_picture_has_no_accents():
    assert vividq.palette(LAKE[..., 0], 5, accents=True).hex == vividq.palette(LAKE[..., 0], 5).hex


def test_pictures_count_by_their_pixels_and_the_palette_shows_and_saves_itself(tmp_path):
    found = vividq.palette(
        Image.new("RGB", size, color) for size, color in (((1, 2), "red"), ((3, 2), "blue"))
    )
    assert repr(found) == "Palette(#0000ff 75.0%, #ff0000 25.0%)"
    assert "background:#ff0000" in found._repr_html_()
    found.save(tmp_path / "a.hex")
    assert (tmp_path / "a.hex").read_text().split() == ["0000ff", "ff0000"]


def test_an_accent_does_not_take_the_place_of_a_stronger_one():
    picture = (
        np.random.default_rng(0)
        .normal((90, 140, 60), (25, 30, 15), (100, 100, 3))
        .clip(0, 255)
        .astype(np.uint8)
    )
    picture[:7, :7] = 30, 60, 220
    assert "#1e3cdc" in vividq.palette(picture, 5, accents=True).hex


@pytest.mark.parametrize("colors", [3, 8, 24])
@pytest.mark.parametrize(
    ("wall", "rest"),
    [
        ((215, 30, 40), (236, 232, 226)),
        ((215, 32, 30), (0, 0, 0)),  # Noise takes its hue either side of 0°.
        ((70, 130, 230), (250, 200, 0)),
        ((200, 200, 200), (20, 160, 40)),
    ],
)
def test_the_dominant_color_counts_a_hues_shades_together(wall, rest, colors):
    image = np.full((60, 80, 3), rest, float)
    image[:, :52] = np.linspace(0.5, 1, 60)[:, None, None] * wall
    image = (image + np.random.default_rng(0).normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)
    found = vividq.palette(image, colors)
    assert list(found.dominant) in found.colors.tolist()
    assert found.dominant == pytest.approx(0.75 * np.array(wall), abs=35)


def test_black_and_white_are_not_shades_of_each_other():
    assert vividq.palette(np.uint8([[[0] * 3] * 3 + [[255] * 3] * 3 + [[0, 90, 200]] * 4])).dominant == (
        0,
        90,
        200,
    )
