import io
import struct

import numpy as np
import png
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

from tests.reference import save_picture
from vividq.io_utils.errors import FileError
from vividq.io_utils.formats.catalog import FORMATS
from vividq.io_utils.pictures import limits
from vividq.io_utils.pictures.clips import decode_clip
from vividq.io_utils.pictures.frames import Timing
from vividq.io_utils.pictures.indexed import Indexed
from vividq.io_utils.pictures.metadata import Metadata
from vividq.io_utils.pictures.pixels import as_pixels, load

DURATIONS = [100, 30, 20, 250, 70_000]
ANIMATED = [kind for kind, form in FORMATS.items() if form.longest_frame_seconds]


def palette_of(colors, alphas=None):
    palette = np.random.default_rng(colors).integers(256, size=(colors, 3), dtype=np.uint8)
    if alphas is None:
        return palette
    alpha = np.resize(np.uint8(alphas), colors)
    return np.column_stack([palette * (alpha[:, None] > 0), alpha])


def frames_of(colors):
    """A frame, its repeat, a change in an odd box, a change everywhere, and the first again."""
    first = np.zeros((9, 11), np.uint16)
    spotted = first.copy()
    spotted[3:6, 5:8] = 1
    return [first, first, spotted, (np.arange(99, dtype=np.uint16) % colors).reshape(9, 11), first]


def saved(frames, kind="PNG", **options):
    buffer = io.BytesIO()
    frames[0].save(buffer, kind, save_all=True, append_images=frames[1:], **options)
    return buffer.getvalue()


@pytest.mark.parametrize(("colors", "bits"), [(1, 1), (2, 1), (3, 2), (4, 2), (5, 4), (16, 4), (17, 8)])
def test_an_indexed_png_has_the_least_depth_and_exactly_its_palette(colors, bits):
    palette, labels = palette_of(colors, [128, 255, 0]), frames_of(colors)[3]
    _, _, rows, info = png.Reader(bytes=FORMATS["png"].encode(Indexed(palette, [labels]))).read()
    assert info["bitdepth"] == bits
    assert_array_equal(info["palette"], palette)
    assert_array_equal(list(rows), labels)


@pytest.mark.parametrize(
    ("name", "colors", "alphas"),
    [
        ("a.png", 300, [255, 7, 0]),
        ("a.png", 5, [255]),
        ("a.webp", 300, None),
        ("a.webp", 37, [255, 7, 0]),
        ("a.gif", 256, None),
        ("a.GIF", 5, [255, 0]),
        *(("a.bmp", colors, None) for colors in (1, 2, 3, 16, 17, 256)),
        ("a.bmp", 5, [255]),
    ],
)
def test_a_still_picture_reads_back_exactly(tmp_path, name, colors, alphas):
    palette, labels = palette_of(colors, alphas), frames_of(colors)[3]
    save_picture(tmp_path / name, Indexed(palette, [labels]))
    assert Image.open(tmp_path / name).format == name[2:].upper()
    assert_array_equal(load(tmp_path / name), as_pixels(palette[labels]))


@pytest.mark.parametrize(
    ("name", "palette", "width", "complaint"),
    [
        ("a.gif", palette_of(257), 1, "holds 256 colours"),
        ("a.gif", palette_of(2, [128]), 1, "partly transparent"),
        ("a.gif", palette_of(2), 65_536, "65,535 pixels"),
        ("a.bmp", palette_of(257), 1, "holds 256 colours"),
        ("a.bmp", palette_of(2, [255, 0]), 1, "cannot hold transparency"),
        ("a.webp", palette_of(2), 16_384, "16,383 pixels"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, palette, width, complaint):
    with pytest.raises(FileError, match=complaint):
        save_picture(tmp_path / name, Indexed(palette, [np.zeros((1, width), np.uint16)]))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "colors", "alphas"),
    [
        *((kind, 7, alphas) for kind in ANIMATED for alphas in (None, [255, 0])),
        *((kind, colors, [255, 90, 0]) for kind in ("png", "webp") for colors in (7, 300)),
    ],
)
def test_an_animation_keeps_every_frame_and_its_timing(kind, colors, alphas):
    palette, frames = palette_of(colors, alphas), frames_of(colors)
    content = FORMATS[kind].encode(Indexed(palette, frames, Timing(DURATIONS, plays=3)))
    clip, image = decode_clip("it", content), Image.open(io.BytesIO(content))
    assert clip.timing == Timing(DURATIONS, plays=3)
    for labels, ours, pillows in zip(frames, clip.frames, ImageSequence.Iterator(image), strict=True):
        assert_array_equal(ours, as_pixels(palette[labels]))
        assert_array_equal(as_pixels(np.array(pillows.convert("RGBA"))), ours)


@pytest.mark.parametrize(("plays", "loop"), [(0, 0), (1, None), (4, 3)])
def test_a_gif_counts_the_plays_after_the_first(plays, loop):
    content = FORMATS["gif"].encode(Indexed(palette_of(7), frames_of(7), Timing(DURATIONS, plays)))
    assert Image.open(io.BytesIO(content)).info.get("loop") == loop
    assert decode_clip("it", content).timing.plays == plays


def test_rounded_durations_keep_their_sum():
    assert Timing([100 / 3] * 6, 0).ticks(10) == [3, 4, 3, 3, 4, 3]


@pytest.mark.parametrize(("colors", "bits"), [(2, 1), (3, 4), (7, 4), (16, 4), (17, 8)])
def test_a_bmp_is_plain_and_keeps_its_palette_and_resolution(colors, bits):
    palette, labels = palette_of(colors), frames_of(colors)[3]
    content = FORMATS["bmp"].encode(Indexed(palette, [labels], metadata=Metadata(dpi=(144, 72))))
    header = struct.unpack_from("<2sI4x4I2HI", content)
    assert header == (b"BM", len(content), 54 + 4 * 2**bits, 40, 11, 9, 1, bits, 0)
    image = Image.open(io.BytesIO(content))
    assert image.getpalette() == palette.ravel().tolist()
    assert image.info["dpi"] == pytest.approx((144, 72), abs=0.02)
    assert_array_equal(image, labels)


def test_a_bmp_cannot_be_animated():
    with pytest.raises(ValueError, match="a BMP cannot hold an animation"):
        FORMATS["bmp"].check((9, 11), Timing(DURATIONS, 0))


def test_a_frame_too_long_for_a_gif_is_refused():
    with pytest.raises(ValueError, match=r"at most 655\.35 s"):
        FORMATS["gif"].encode(Indexed(palette_of(7), frames_of(7), Timing([700_000] * 5, 0)))


def test_a_translucent_patch_over_an_opaque_frame_stays_opaque():
    frames = [Image.new("RGBA", (2, 2), color) for color in [(200, 0, 0, 255), (0, 0, 100, 51)]]
    assert decode_clip("it", saved(frames, blend=1)).frames[1][0, 0].tolist() == [160, 0, 20]


@pytest.mark.parametrize(("disposal", "left"), [(0, [0, 255, 0, 255]), (1, [0] * 4), (2, [255, 0, 0, 255])])
def test_an_apng_frame_is_disposed_of_as_it_says(disposal, left):
    red, green, blue, clear = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (0, 0, 0, 0)
    frames = [Image.fromarray(np.uint8([row])) for row in [(red, clear), (green, clear), (clear, blue)]]
    last = decode_clip("it", saved(frames, blend=1, disposal=[0, disposal, 0])).frames[2]
    assert [*last[0, 0].tolist(), 255][:4] == left


def test_an_apngs_stand_in_picture_is_no_frame():
    frames = [Image.new("L", (1, 1), level) for level in (1, 2, 3)]
    clip = decode_clip("it", saved(frames, default_image=True, duration=[20, 50]))
    assert ([frame[0, 0, 0] for frame in clip.frames], clip.timing.durations) == ([2, 3], [20, 50])


@pytest.mark.parametrize("kind", ANIMATED)
@pytest.mark.parametrize(("limit", "most"), [("MAX_FRAMES", 5), ("MAX_ANIMATION_PIXELS", 5 * 99)])
def test_an_animation_is_refused_just_past_its_limits(monkeypatch, kind, limit, most):
    content = FORMATS[kind].encode(Indexed(palette_of(7), frames_of(7), Timing(DURATIONS, 0)))
    monkeypatch.setattr(limits, limit, most)
    assert len(decode_clip("it", content).frames) == 5
    monkeypatch.setattr(limits, limit, most - 1)
    with pytest.raises(FileError, match="5 frames of 11×9 it is over the limit"):
        decode_clip("it", content)


@pytest.mark.parametrize("kind", ["png", "webp"])
def test_an_animation_cut_short_anywhere_is_refused(kind):
    content = FORMATS[kind].encode(Indexed(palette_of(7), frames_of(7), Timing(DURATIONS, 0)))
    for length in range(len(content) - 24):
        with pytest.raises(FileError, match="Cannot read it"):
            decode_clip("it", content[:length])


def test_a_gif_may_turn_transparent_after_its_first_frame():
    frames = [Image.fromarray(np.uint8([[(9, 0, 0, 255), (0, 9, 0, alpha)]])) for alpha in (255, 0)]
    clip = decode_clip("it", saved(frames, "GIF", disposal=2))
    assert clip.frames[1].tolist() == [[[9, 0, 0, 255], [0, 0, 0, 0]]]


@pytest.mark.parametrize("disposal", [0, 1, 3])
def test_a_gif_of_patches_with_their_own_palettes_is_laid_as_pillow_lays_it(disposal):
    frames = [Image.fromarray(palette_of(7 + at)[labels]) for at, labels in enumerate(frames_of(7))]
    frames.append(frames[-1].copy())
    frames[-1].paste("red", (3, 2, 8, 5))
    content = saved(frames, "GIF", disposal=[1, 1, disposal, 1, 1, 1])
    expected = [
        np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(io.BytesIO(content)))
    ]
    assert_array_equal(decode_clip("it", content + b"junk").frames, expected)
