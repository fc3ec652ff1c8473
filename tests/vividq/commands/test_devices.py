"""Colour tags and timing as browsers have them, and e-paper as its makers' drivers read it."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vividq
from tests.files import GRAINY, chunk, frames_in, saved, with_chunks

pytestmark = pytest.mark.usefixtures("photos")

BRICK = saved(np.full((8, 8, 3), (200, 80, 60), np.uint8))
P3 = chunk(b"cHRM", struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000))


def gamma(value):
    return chunk(b"gAMA", struct.pack(">I", value))


# What Chromium shows.
@pytest.mark.parametrize(
    ("tags", "shown"),
    [
        ([chunk(b"cICP", bytes([12, 13, 0, 1]))], (216, 69, 50)),
        ([chunk(b"cICP", bytes([1, 13, 0, 1])), gamma(100_000)], (200, 80, 60)),
        ([chunk(b"cICP", bytes([9, 1, 0, 1]))], (242, 1, 37)),
        ([gamma(45455), P3], (218, 67, 47)),
    ],
)
@pytest.mark.parametrize("job", ["quantize -o o.gif", "shrink -o o.webp", "shrink -o o.png --strip"])
def test_colour_tags_are_applied_where_they_cannot_stay(command, tags, shown, job):
    Path("a.png").write_bytes(with_chunks(BRICK, *tags))
    assert command(*job.split(), "a.png").status == 0
    content = next(Path().glob("o.*")).read_bytes()
    assert frames_in(content, "RGB")[0][0, 0] == pytest.approx(shown, abs=1)
    assert b"cICP" not in content


@pytest.mark.parametrize("job", ["quantize -o o.gif", "shrink -o o.webp", "remap -p bw -o o.png"])
def test_hdr_is_refused_where_it_cannot_stay(command, job):
    Path("a.png").write_bytes(with_chunks(BRICK, chunk(b"cICP", bytes([9, 16, 0, 1]))))
    run = command(*job.split(), "a.png")
    assert (run.status, "HDR" in run.err, list(Path().glob("o.*"))) == (1, True, [])


@pytest.mark.parametrize("out", ["o.png", "o.webp"])
@pytest.mark.parametrize("job", ["quantize", "shrink"])
def test_fast_frames_keep_their_speed_in_a_browser(command, job, out):
    Path("a.png").write_bytes(saved([np.full((4, 4, 3), 2 * n, np.uint8) for n in range(100)], duration=10))
    command(job, "a.png", "-o", out)
    durations = vividq.load_clip(out).timing.durations
    assert (min(durations) > 10, sum(durations)) == (True, pytest.approx(1000))


@pytest.mark.parametrize(("name", "third"), [("epaper-bwr", [255, 0, 0]), ("epaper-bwy", [255, 255, 0])])
def test_three_inks_are_in_pimoronis_order(name, third):
    assert vividq.remap(GRAINY, name).to_pil().getpalette() == [255, 255, 255, 0, 0, 0, *third]


@pytest.mark.parametrize("name", ["epaper6", "epaper7", "epaper-bwry"])
def test_a_colour_panels_bmp_has_24_bits(name):
    result = vividq.remap(GRAINY, name, dither="ordered")
    content = result.to_bytes("bmp")
    assert struct.unpack_from("<I14xH", content, 10) == (54, 24)
    assert content[54:] == result.image[::-1, :, ::-1].tobytes()


def test_four_greys_are_an_indexs_two_high_bits():
    result = vividq.remap(np.tile(np.uint8([0, 85, 170, 255]), (1, 2)), "gray4")
    content = result.to_bytes("bmp")
    assert [level >> shift & 3 for level in content[-4:] for shift in (6, 2)] == [0, 1, 2, 3] * 2
    assert np.array_equal(frames_in(content, "RGB")[0], result.image)


def test_cover_pad_and_crop_fit_a_picture_without_distorting_it(command, save):
    y, x = np.mgrid[:60, :92]
    save("a.png", np.where(np.maximum(abs(x - 45.5), abs(y - 29.5)) < 20, 0, 128))

    def fitted(*options):
        assert command("remap", "a.png", "-p", "gray16", "-o", "o.png", "-f", *options).status == 0
        levels = np.array(Image.open("o.png").convert("L"))
        return (
            levels.shape,
            (levels < 64).any(axis=0).sum(),
            (levels < 64).any(axis=1).sum(),
            levels[0, 0] == 255,
        )

    assert fitted("--width", 30, "--height", 30, "--resize", "cover") == ((30, 30), 20, 20, False)
    assert fitted("--width", 100, "--height", 60, "--resize", "pad") == ((60, 100), 40, 40, True)
    assert fitted("--crop", "30x50+46+10") == ((50, 30), 20, 40, False)
    assert "outside" in command("quantize", "a.png", "-o", "p.png", "--crop", "50x50+45+0").err


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--resize pad --width 9", "both a width"),
        ("--crop 9", "640x360"),
        ("--start 2 --end 1", "after the start"),
    ],
)
def test_wrong_shaping_is_refused(refused, options, complaint):
    refused(f"quantize photos -o out {options}", complaint)


def test_a_dithered_animation_uses_every_colour():
    clip = vividq.animation([GRAINY[:20], GRAINY[20:40], GRAINY[40:60]], 10)
    assert len(np.unique(vividq.quantize(clip, 255, dither="ordered").labels)) == 255


def test_a_jasc_palette_may_have_paint_shop_pros_suffix():
    Path("a.PspPalette").write_text("JASC-PAL\r\n0100\r\n1\r\n1 2 3\r\n")
    assert vividq.remap(GRAINY, "a.PspPalette").palette.tolist() == [[1, 2, 3]]
