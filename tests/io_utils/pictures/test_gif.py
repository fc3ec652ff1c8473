"""GIFs are read as browsers show them. The files are built here, byte by byte."""

import io
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from vividq.io_utils.errors import FileError
from vividq.io_utils.pictures.clips import decode_clip
from vividq.io_utils.pictures.frames import Timing
from vividq.io_utils.pictures.pixels import load, with_channels

LETTERS = {
    (255, 0, 0, 255): "r",
    (0, 255, 0, 255): "g",
    (0, 0, 255, 255): "b",
    (0, 0, 0, 255): "k",
    (0,) * 4: ".",
}
TABLE = bytes([255, 0, 0, 0, 255, 0, 0, 0, 255, 9, 9, 9])


def screen(width, height):
    return b"GIF89a" + struct.pack("<2H3B", width, height, 0x81, 1, 0) + TABLE


def frame(rows, left=0, top=0, disposal=1, ticks=5):
    """Rows of r, g and b, with a dot for a transparent pixel and ? for one beyond the table."""
    indices = np.uint8([["rgb.?".index(letter) for letter in row] for row in rows.split()])
    control = b"!\xf9\x04" + struct.pack("<BHBx", disposal << 2 | ("." in rows), ticks, 3)
    place = b"," + struct.pack("<4Hx", left, top, *indices.shape[::-1])
    return control + place + b"\x08" + Image.fromarray(indices).tobytes("gif", "L") + b"\0"


def shown(*parts):
    return [
        " ".join("".join(LETTERS[tuple(pixel)] for pixel in row) for row in with_channels(pixels, 4))
        for pixels in decode_clip("it", b"".join(parts)).frames
    ]


@pytest.mark.parametrize("ending", [b";", b"", b";,junk!", b"\0\0"])
def test_the_trailer_may_be_missing_or_not_last(ending):
    assert shown(screen(2, 1), frame("rg"), b"\0", frame("b"), ending) == ["rg", "bg"]


def test_the_last_frame_may_lack_its_closing_zero():
    assert shown(screen(2, 1), frame("rg"), frame("b")[:-1]) == ["rg", "bg"]


@pytest.mark.parametrize("before", [b"", frame("rg gb")])
def test_a_file_cut_inside_a_frame_is_refused(before):
    last = frame("bg rr")
    for length in range(1, len(last) - 1):
        with pytest.raises(FileError, match="Cannot read it: it is truncated"):
            shown(screen(2, 2), before, last[:length])


def test_a_file_cut_between_the_blocks_of_a_frame_is_refused():
    noise = frame("".join(np.random.default_rng(0).choice(list("rgb"), 2000)))
    with pytest.raises(FileError, match="a frame is truncated"):
        shown(screen(2000, 1), noise[: 20 + noise[19]])


def test_a_file_without_a_frame_is_refused():
    for length in range(6, len(screen(1, 1)) + 1):
        with pytest.raises(FileError, match="truncated"):
            shown(screen(1, 1)[:length])


def test_margins_are_clear_whatever_the_background_colour():
    content = screen(3, 2) + frame("r", left=1) + b";"
    assert shown(content) == [".r. ..."]
    assert load(content)[..., 3].tolist() == [[0, 255, 0], [0, 0, 0]]


@pytest.mark.parametrize("size", [(0, 0), (1, 1), (3, 0)])
def test_the_first_frame_enlarges_the_screen(size):
    assert shown(screen(*size), frame("rg", left=1), frame("b")) == [".rg", "brg"]


def test_a_later_frame_is_cut_off_at_the_edge():
    parts = frame("rr"), frame("gb bb", left=1, disposal=2), frame("b", left=7, top=7, disposal=2), frame("g")
    assert shown(screen(2, 1), *parts) == ["rr", "rg", "r.", "g."]


@pytest.mark.parametrize(
    ("disposal", "last"), [(0, "gb"), (1, "gb"), (2, ".b"), (3, "rb"), (4, "rb"), (7, "gb")]
)
def test_disposals(disposal, last):
    assert shown(screen(2, 1), frame("rr"), frame("g", disposal=disposal), frame(".b"))[2] == last


def test_undoing_the_first_frame_leaves_a_clear_canvas():
    assert shown(screen(2, 1), frame("rr", disposal=3), frame("g")) == ["rr", "g."]


def test_an_index_beyond_the_table_is_black():
    assert shown(screen(2, 1), frame("r?")) == ["rk"]


def test_an_empty_frame_is_a_pause():
    empty = frame("g")[:8] + b"," + bytes(9) + b"\x02\0"
    assert shown(screen(1, 1), frame("r"), empty, frame("b")) == ["r", "r", "b"]


def test_delays_under_20_ms_and_missing_ones_are_100_ms():
    frames = b"".join(frame("r", ticks=ticks) for ticks in (0, 1, 2, 3)) + frame("g")[8:]
    assert decode_clip("it", screen(1, 1) + frames).timing == Timing([100, 100, 20, 30, 100], plays=1)


@pytest.mark.parametrize("name", [b"NETSCAPE2.0", b"ANIMEXTS1.0"])
def test_the_loop_count_may_stand_anywhere(name):
    content = screen(1, 1) + frame("r") + b"!\xff\x0b" + name + b"\x03\x01\x0a\0\0" + frame("g")
    assert decode_clip("it", content).timing.plays == 11


def test_an_interlaced_picture_is_put_in_order():
    image, buffer = Image.fromarray(np.arange(1600, dtype=np.uint8).reshape(40, 40)), io.BytesIO()
    image.save(buffer, "GIF", interlace=True)
    assert_array_equal(load(buffer.getvalue()), image.convert("RGB"))


def test_a_vast_overhang_is_refused_before_it_is_unpacked():
    vast = frame("g")[:13] + b"\xff" * 4 + frame("g")[17:]
    with pytest.raises(FileError, match="65535×65535 it is over the limit"):
        shown(screen(1, 1), frame("r"), vast)
