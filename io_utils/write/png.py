"""PNG out, still or animated: indexed, or true colour above 256 colours."""

import itertools
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
from PIL import Image

from vividq.io_utils.looks import Looks
from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS, Indexed, Labels, Timing
from vividq.io_utils.write.patches import Patch, overlays, rough_size
from vividq.io_utils.write.scanlines import Bytes, deflated

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_LARGEST_TERM = 0xFFFF  # Of the fraction of a second that a frame stays.
_INDEXED, _TRUE_COLOR = 3, {1: 0, 3: 2, 4: 6}  # Colour types. The latter go by the number of channels.
# Labels take whole bytes in place of the fewest bits only if that gains this share, and these bytes.
_LEAST_GAIN, _LEAST_BYTES = 0.02, 24
_HOPEFUL = 1.3  # That is tried only if a quick packing of them is within this much.
_MOST_TIGHT_PIXELS = 2**22  # An animation that draws more is packed quickly, or it would take many seconds.

Chunk = tuple[bytes, bytes]
Plan = tuple[Indexed, list[tuple[Patch, bool]]]


def encode_png(picture: Indexed) -> bytes:
    """Return a PNG, animated if the picture is."""
    if picture.timing is not None:
        return _file(_animation(picture, picture.timing))
    (labels,) = picture.frames
    depth = _least_depth(picture)
    stream = _stream(picture, labels, depth)
    if (
        depth < 8
        and not picture.quick
        and len(_stream(replace(picture, quick=True), labels, 8)) < _HOPEFUL * len(stream)
    ):
        wider = _stream(picture, labels, 8)
        if len(stream) - len(wider) > max(_LEAST_GAIN * len(stream), _LEAST_BYTES):
            depth, stream = 8, wider
    return _file([*_heading(picture, depth), (b"IDAT", stream)])


def png_of(pixels: Bytes, looks: Looks | None = None, quick: bool = False) -> bytes:
    """Return a PNG of any grey, RGB or RGBA pixels. It is indexed if they have few enough colours."""
    looks, (height, width) = looks or Looks(), pixels.shape[:2]
    channels = pixels.size // (height * width)
    if found := Image.fromarray(pixels).getcolors(MAX_INDEXED_COLORS if channels > 1 else 16):
        places = 256 ** np.arange(channels, dtype=np.uint32)
        palette = np.array([color for _, color in found], np.uint8).reshape(-1, channels)
        palette = palette[(palette @ places).argsort()]
        labels = (palette @ places).searchsorted(pixels.reshape(height, width, -1) @ places)
        palette = palette.repeat(3 if channels == 1 else 1, axis=1)
        return encode_png(Indexed(palette, [labels.astype(np.uint16)], None, looks, quick).rearranged())
    heading = _header(pixels.shape, 8, _TRUE_COLOR[channels], looks)
    return _file([*heading, (b"IDAT", deflated(pixels.reshape(height, -1), channels, quick))])


def _least_depth(picture: Indexed) -> int:
    return next((depth for depth in (1, 2, 4) if len(picture.palette) <= 2**depth), 8)


def _stream(picture: Indexed, labels: Labels, depth: int) -> bytes:
    if len(picture.palette) > MAX_INDEXED_COLORS:
        pixels = np.asarray(picture.true_color(labels))
        return deflated(pixels.reshape(len(labels), -1), pixels.shape[2], picture.quick)
    rows = picture.paletted(labels).tobytes("raw", "P" if depth == 8 else f"P;{depth}")
    plain = (
        picture.quick and picture.timing is not None
    )  # Trying filters on each frame would triple the time.
    return deflated(np.frombuffer(rows, np.uint8).reshape(len(labels), -1), 1, picture.quick, plain)


def _heading(picture: Indexed, depth: int) -> Iterator[Chunk]:
    shape, alphas = picture.frames[0].shape, picture.alphas
    if len(picture.palette) > MAX_INDEXED_COLORS:
        yield from _header(shape, 8, _TRUE_COLOR[4 if alphas else 3], picture.looks)
        return
    yield from _header(shape, depth, _INDEXED, picture.looks)
    yield b"PLTE", picture.palette[:, :3].tobytes()
    if alphas:
        yield b"tRNS", alphas


def _header(shape: tuple[int, ...], depth: int, color_type: int, looks: Looks) -> Iterator[Chunk]:
    yield b"IHDR", struct.pack(">2I2B3x", shape[1], shape[0], depth, color_type)
    if looks.profile:
        yield b"iCCP", b"ICC\0\0" + zlib.compress(looks.profile, 9)
    if looks.code_points:
        yield b"cICP", looks.code_points
    if looks.gamma:
        yield b"gAMA", struct.pack(">I", round(looks.gamma * 1e5))
    if looks.chromaticity:
        yield b"cHRM", struct.pack(">8I", *(round(value * 1e5) for value in looks.chromaticity))
    if looks.dpi:
        yield b"pHYs", struct.pack(">2IB", *(round(dots / 0.0254) for dots in looks.dpi), 1)
    elif looks.aspect:
        yield b"pHYs", struct.pack(">2Ix", *looks.aspect)


def _animation(picture: Indexed, timing: Timing) -> Iterator[Chunk]:
    """Yield an APNG's chunks. It gets a clear entry for unchanged pixels if one fits, and is worth it."""
    widened = picture.clear is None and len(picture.palette) != MAX_INDEXED_COLORS
    plans = [_plan(variant) for variant in ([picture, picture.with_clear()] if widened else [picture])]
    picture, patches = min(plans, key=_rough_file_size) if widened else plans[0]
    if sum(patch.labels.size for patch, _ in patches) > _MOST_TIGHT_PIXELS:
        picture = replace(picture, quick=True)
    # With under 8 bits a pixel, ffmpeg misplaces a patch that is off the left edge.
    numbers = itertools.count()
    depth = 8 if any(patch.left for patch, _ in patches) else _least_depth(picture)
    yield from _heading(picture, depth)
    yield b"acTL", struct.pack(">2I", len(patches), timing.plays)
    for ((left, top, labels, _), blend), duration in zip(patches, timing.durations, strict=True):
        number, rows, place = next(numbers), _stream(picture, labels, depth), (*labels.shape[::-1], left, top)
        yield b"fcTL", struct.pack(">5I2Hx?", number, *place, *_seconds(duration), blend)
        yield (b"fdAT", struct.pack(">I", next(numbers)) + rows) if number else (b"IDAT", rows)


def _plan(picture: Indexed) -> Plan:
    return picture, list(overlays(picture))


def _rough_file_size(plan: Plan) -> float:
    picture, patches = plan
    return len(picture.alphas) + sum(rough_size(patch.labels) for patch, _ in patches)


def _seconds(milliseconds: float) -> tuple[int, int]:
    seconds = milliseconds / 1000
    return Fraction(seconds).limit_denominator(int(_LARGEST_TERM / max(seconds, 1))).as_integer_ratio()


def _file(chunks: Iterable[Chunk]) -> bytes:
    return b"".join([_SIGNATURE, *itertools.starmap(packed_chunk, chunks), packed_chunk(b"IEND", b"")])


def packed_chunk(name: bytes, body: bytes) -> bytes:
    """Return a chunk as it stands in a file."""
    return struct.pack(">I4s", len(body), name) + body + struct.pack(">I", zlib.crc32(name + body))
