"""PNG out: indexed at the least bit depth, or true colour above 256 colours.

Pillow compresses each frame, but the animation is put together here: Pillow's merges repeated frames.
"""

import io
import itertools
import struct
import zlib
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS, Indexed, Labels, Timing

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_LARGEST_TERM = 0xFFFF  # Of the fraction of a second that a frame stays.

Chunk = tuple[bytes, bytes]


def encode_png(picture: Indexed) -> bytes:
    """Return a PNG, animated if the picture is."""
    if picture.timing is None:
        return _still(picture, picture.frames[0])
    return _SIGNATURE + b"".join(itertools.starmap(_packed, _animation(picture, picture.timing)))


def true_color_png(pixels: NDArray[np.uint8]) -> bytes:
    """Return a PNG of grey, RGB or RGBA pixels, however many colours they have."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


def _still(picture: Indexed, labels: Labels) -> bytes:
    buffer = io.BytesIO()
    if len(picture.palette) > MAX_INDEXED_COLORS:
        picture.true_color(labels).save(buffer, "PNG")
    else:
        picture.paletted(labels).save(buffer, "PNG", transparency=picture.alphas or None)
    return buffer.getvalue()


def _animation(picture: Indexed, timing: Timing) -> Iterator[Chunk]:
    numbers = itertools.count()
    for (left, top, labels), duration in zip(picture.patches(), timing.durations, strict=True):
        chunks = list(_unpacked(_still(picture, labels)))
        rows = b"".join(body for name, body in chunks if name == b"IDAT")
        if (number := next(numbers)) == 0:
            yield from (chunk for chunk in chunks if chunk[0] in (b"IHDR", b"PLTE", b"tRNS"))
            yield b"acTL", struct.pack(">2I", len(picture.frames), timing.plays)
        # The two zero bytes at the end: the patch replaces what is under it, and stays.
        yield b"fcTL", struct.pack(">5I2H2x", number, *labels.shape[::-1], left, top, *_seconds(duration))
        yield (b"fdAT", struct.pack(">I", next(numbers)) + rows) if number else (b"IDAT", rows)
    yield b"IEND", b""


def _seconds(milliseconds: float) -> tuple[int, int]:
    seconds = milliseconds / 1000
    return Fraction(seconds).limit_denominator(int(_LARGEST_TERM / max(seconds, 1))).as_integer_ratio()


def _packed(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", len(body), name) + body + struct.pack(">I", zlib.crc32(name + body))


def _unpacked(png: bytes) -> Iterator[Chunk]:
    at = len(_SIGNATURE)
    while at < len(png):
        length, name = struct.unpack_from(">I4s", png, at)
        yield name, png[at + 8 : at + 8 + length]
        at += length + 12
