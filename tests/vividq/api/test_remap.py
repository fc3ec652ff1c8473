import colorsys
import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin

import vividq
from tests import reference

PICTURE = reference.picture(0, 24)
TABLE = [[155, 188, 15], [15, 56, 15], [139, 172, 15], [48, 98, 48]]
GAME_BOY = sorted(TABLE)


def indexed():
    image = Image.fromarray(np.array([[3, 1], [1, 0]], np.uint8))
    image.putpalette(np.ravel(TABLE).tolist())
    return image


def saved(image, kind="png", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "palette",
    [
        "gameboy",
        "Game Boy",
        "#0f380f,#306230, #8BAC0F 9bbc0f",
        "0f380f-306230-8bac0f-9bbc0f",
        GAME_BOY,
        np.array(GAME_BOY),
        vividq.Palette(np.array(GAME_BOY, np.uint8), np.zeros(4)),
        np.array([GAME_BOY] * 3, np.uint8),
        Image.fromarray(np.array([GAME_BOY], np.uint8)),
    ],
    ids=lambda palette: type(palette).__name__,
)
def test_a_palette_may_be_given_in_any_form(palette):
    assert vividq.remap(PICTURE, palette).palette.tolist() == GAME_BOY


@pytest.mark.parametrize("kind", [str, lambda path: path])
def test_a_palette_may_be_a_file(tmp_path, kind):
    (tmp_path / "a.hex").write_text("0f380f 306230 8bac0f 9bbc0f")
    assert vividq.remap(PICTURE, kind(tmp_path / "a.hex")).palette.tolist() == GAME_BOY


@pytest.mark.parametrize(
    "palette", [indexed(), *(saved(indexed(), kind) for kind in ("png", "bmp"))], ids=type
)
def test_an_indexed_picture_gives_its_own_table(palette):
    assert vividq.remap(PICTURE, palette).palette.tolist() == TABLE


def test_a_table_keeps_its_alpha_and_is_not_turned_with_its_picture():
    (exif := Image.Exif())[0x0112] = 3
    palette = vividq.remap(PICTURE, saved(indexed(), transparency=b"\xff\x80", exif=exif)).palette
    assert palette.tolist() == [
        [*color, alpha] for color, alpha in zip(TABLE, (255, 128, 255, 255), strict=True)
    ]


@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_a_pictures_gamma_is_applied_to_its_colors(mode):
    (gamma := PngImagePlugin.PngInfo()).add(b"gAMA", (100_000).to_bytes(4))
    content = saved(Image.new("RGB", (2, 2), (64, 64, 64)).quantize(1).convert(mode), pnginfo=gamma)
    assert vividq.remap(PICTURE, content).palette[0] == pytest.approx([137] * 3, abs=1)


def test_a_full_table_gives_up_a_repeat_for_the_clear_entry_and_nothing_else():
    sprite, grays = np.dstack([PICTURE, np.tri(24, dtype=np.uint8) * 255]), [(g, g, g) for g in range(256)]
    assert len(vividq.remap(sprite, grays).palette) == 257
    padded = vividq.remap(sprite, grays[:200] + grays[:1] * 56).palette
    assert padded.tolist() == [[*gray, 255] for gray in grays[:200] + grays[:1] * 55] + [[0] * 4]


@pytest.mark.parametrize(
    ("palette", "words"),
    [
        ("", "one of bw"),
        ("red", "one of bw"),
        ("#000,red", "'red'"),
        ("no.png", "no.png"),
        (5, "a name, a file"),
    ],
)
def test_a_bad_palette_is_a_value_error(palette, words):
    with pytest.raises(ValueError, match=words):
        vividq.remap(PICTURE, palette)


def test_fit_spreads_the_tones_that_show_over_the_palette():
    ramp = np.dstack([[np.arange(180, 240)]] * 3 + [np.full((1, 60), 255)]).astype(np.uint8)
    ramp[0, 0] = 0
    before = ramp.copy()
    assert set(vividq.remap(ramp, "gray4").labels[0, 1:]) == {2, 3}
    assert_array_equal(np.bincount(vividq.remap(ramp, "gray4", fit=True).labels[0]), [10, 19, 20, 10, 1])
    assert vividq.remap(ramp, "gameboy", fit=True).labels[0, [1, -1]].tolist() == [0, 3]
    assert_array_equal(ramp, before)


def test_fit_mixes_neighbouring_shades_of_a_ramp():
    ramp = np.tile(np.arange(0, 256, 5, dtype=np.uint8).repeat(8), (8, 1))
    labels = vividq.remap(ramp, "gameboy", fit=True, dither="ordered").labels.reshape(8, -1, 8)
    counts = (labels[..., None] == np.arange(4)).sum(axis=(0, 2))
    assert (counts[:, 1:] + counts[:, :-1]).max(
        axis=1
    ).min() >= 0.95 * 64  # Rounding lets in a little of a third.
    assert set(labels.ravel()) == {0, 1, 2, 3}


def test_fit_keeps_hues_and_leaves_one_tone_where_it_is():
    image = np.array([[(0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 51, 204)]], np.uint8)
    assert_array_equal(vividq.remap(image, "websafe", fit=True).image, image)
    assert_array_equal(vividq.remap(image[:, 3:], "websafe", fit=True).image, image[:, 3:])


INKS = ["#191e21", "#e8e8e8", "#efde44", "#b21318", "#2157ba", "#125f20"]


@pytest.mark.parametrize("options", [{}, {"dither": "floyd-steinberg", "fit": True}])
def test_pixels_choose_by_the_inks_and_get_the_palettes_values(options):
    sprite = np.dstack([PICTURE, np.tri(24, dtype=np.uint8) * 255])
    result = vividq.remap(sprite, "epaper6", inks=INKS, **options)
    assert_array_equal(result.labels, vividq.remap(sprite, INKS, **options).labels)
    assert_array_equal(result.palette, vividq.remap(sprite, "epaper6").palette)
    assert_array_equal(result.image, result.palette[result.labels])


def test_only_an_e_papers_inks_may_come_in_any_order():
    labels = [vividq.remap(PICTURE, "epaper6", inks=inks).labels for inks in (INKS, INKS[::-1])]
    assert_array_equal(*labels)
    assert_array_equal(vividq.remap(PICTURE, "bw", inks="fff,000").image, ~vividq.remap(PICTURE, "bw").image)


@pytest.mark.parametrize("inks", [INKS[:5], "nonsense", 5])
def test_bad_inks_are_named(inks):
    with pytest.raises(ValueError, match="inks must be"):
        vividq.remap(PICTURE, "epaper6", inks=inks)


@pytest.mark.parametrize("other", [(255, 0, 255), (60, 60, 60), (200, 150, 110)])
def test_fit_does_not_turn_the_lightest_color_into_an_ink(other):
    image = np.uint8([[(241, 194, 125)] * 64 + [other] * 8] * 64)
    result = vividq.remap(image, INKS, fit=True, dither="ordered")
    mean = result.image[:, :64].mean(axis=(0, 1))
    assert 360 * colorsys.rgb_to_hsv(*mean)[0] == pytest.approx(36, abs=9)
    assert (result.labels[:, :64] == 2).mean() < 0.6
