"""PNG out, still or animated: indexed, or true colour above 256 colours."""

import itertools
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vividq.io_utils.formats.png.chunks import (
    GRAY,
    GRAY_ALPHA,
    INDEXED,
    RGB,
    RGBA,
    Chunk,
    Header,
    join_chunks,
)
from vividq.io_utils.formats.png.scanlines import Samples, encode_samples
from vividq.io_utils.formats.subframes import overlays, rough_size
from vividq.io_utils.pictures.frames import FrameStore, Timing
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS, Indexed, distinct_colors
from vividq.io_utils.pictures.metadata import Metadata
from vividq.objective.arrays import Labels

_LARGEST_TERM = 0xFFFF  # Of the fraction of a second that a frame stays.
# Labels take whole bytes in place of the fewest bits only if that gains this share, and these bytes.
_MIN_GAIN, _MIN_BYTES = 0.02, 24
_TRIAL_MARGIN = (
    1.3  # A second layout is compressed tightly only if a quick trial of it is within this factor.
)
_MAX_TIGHT_PIXELS = (
    2**22
)  # An animation that draws more is compressed quickly, or it would take many seconds.


def encode_png(picture: Indexed, min_bytes: int = _MIN_BYTES) -> bytes:
    """Return a PNG, animated if the picture is."""
    if picture.timing is not None:
        return join_chunks(_animation(picture, picture.timing))
    (labels,), depth = picture.frames, _least_depth(picture)
    stream = _stream(picture, labels, depth)
    may_widen = depth < 8 and not picture.quick
    if may_widen and len(_stream(replace(picture, quick=True), labels, 8)) < _TRIAL_MARGIN * len(stream):
        wider = _stream(picture, labels, 8)
        if len(stream) - len(wider) > max(_MIN_GAIN * len(stream), min_bytes):
            depth, stream = 8, wider
    return join_chunks([*_heading(picture, depth), Chunk.of(b"IDAT", stream)])


def png_of(
    samples: Samples, metadata: Metadata | None = None, quick: bool = False, may_index: bool = True
) -> bytes:
    """Return a PNG of grey or RGB samples, with or without alpha. It is indexed where that is smaller."""
    metadata, samples = metadata or Metadata(), np.atleast_3d(samples)
    height, width, channels = samples.shape
    header = Header(width, height, 8 * samples.itemsize, (GRAY, GRAY_ALPHA, RGB, RGBA)[channels - 1])

    def direct(quick: bool) -> bytes:
        data = Chunk.of(b"IDAT", encode_samples(samples, header.depth, quick))
        return join_chunks([header.chunk, *_metadata_chunks(metadata), data])

    if not may_index or header.depth == 16:
        return direct(quick)
    pixels = (samples if channels > 2 else samples.take([0, 0, 0, 1][: channels + 2], axis=2)).view(np.uint8)
    if (colors := distinct_colors([pixels])) is None:
        return direct(quick)
    picture = replace(Indexed.of_pixels([pixels], colors), metadata=metadata, quick=quick)
    indexed, trial = encode_png(picture.sorted_for_compression(), min_bytes=0), direct(quick=True)
    return min(
        indexed, trial if quick or len(trial) > _TRIAL_MARGIN * len(indexed) else direct(quick), key=len
    )


def _least_depth(picture: Indexed) -> int:
    return next((depth for depth in (1, 2, 4) if len(picture.palette) <= 2**depth), 8)


def _stream(picture: Indexed, labels: Labels, depth: int) -> bytes:
    if len(picture.palette) > MAX_INDEXED_COLORS:
        return encode_samples(np.asarray(picture.true_color(labels)), 8, picture.quick)
    # Trying filters on each frame of a long animation would triple the time.
    return encode_samples(
        labels.astype(np.uint8), depth, picture.quick, plain=picture.quick and bool(picture.timing)
    )


def _heading(picture: Indexed, depth: int) -> Iterator[Chunk]:
    (height, width), alphas = picture.frames[0].shape, picture.alphas
    is_indexed = len(picture.palette) <= MAX_INDEXED_COLORS
    yield Header(width, height, depth, INDEXED if is_indexed else RGBA if alphas else RGB).chunk
    yield from _metadata_chunks(picture.metadata)
    if is_indexed:
        yield Chunk.of(b"PLTE", picture.palette[:, :3].tobytes())
    if is_indexed and alphas:
        yield Chunk.of(b"tRNS", alphas)


def _metadata_chunks(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.profile:
        yield Chunk.of(b"iCCP", b"ICC\0\0" + zlib.compress(metadata.profile, 9))
    if metadata.code_points:
        yield Chunk.of(b"cICP", metadata.code_points)
    if metadata.gamma:
        yield Chunk.of(b"gAMA", struct.pack(">I", round(metadata.gamma * 1e5)))
    if metadata.chromaticity:
        yield Chunk.of(b"cHRM", struct.pack(">8I", *(round(value * 1e5) for value in metadata.chromaticity)))
    if metadata.dpi:
        yield Chunk.of(b"pHYs", struct.pack(">2IB", *(round(dots / 0.0254) for dots in metadata.dpi), 1))
    elif metadata.aspect:
        yield Chunk.of(b"pHYs", struct.pack(">2Ix", *metadata.aspect))


class _Subframes:
    """What an animation draws in each frame."""

    def __init__(self, picture: Indexed) -> None:
        self.picture, self.labels, self.placements, self.pixels = picture, FrameStore[Labels](), [], 0
        for subframe, blend in overlays(picture):
            self.labels.append(np.ascontiguousarray(subframe.labels))
            self.placements.append((subframe.left, subframe.top, blend))
            self.pixels += subframe.labels.size

    def rough_size(self) -> int:
        return len(self.picture.alphas) + sum(map(rough_size, self.labels))


def _animation(picture: Indexed, timing: Timing) -> Iterator[Chunk]:
    """Yield an APNG's chunks. It gets a transparent entry for unchanged pixels if that fits and pays."""
    drawn = _Subframes(picture)
    if picture.transparent_index is None and len(picture.palette) != MAX_INDEXED_COLORS:
        drawn = min(drawn, _Subframes(picture.with_transparent_entry()), key=_Subframes.rough_size)
    picture = replace(drawn.picture, quick=picture.quick or drawn.pixels > _MAX_TIGHT_PIXELS)
    # With under 8 bits a pixel, ffmpeg misplaces a subframe that is off the left edge.
    depth = 8 if any(left for left, _, _ in drawn.placements) else _least_depth(picture)
    yield from _heading(picture, depth)
    yield Chunk.of(b"acTL", struct.pack(">2I", len(drawn.labels), timing.plays))
    numbers = itertools.count()
    for labels, (left, top, blend), duration in zip(
        drawn.labels, drawn.placements, timing.durations, strict=True
    ):
        number, rows, place = next(numbers), _stream(picture, labels, depth), (*labels.shape[::-1], left, top)
        yield Chunk.of(b"fcTL", struct.pack(">5I2Hx?", number, *place, *_seconds(duration), blend))
        yield (
            Chunk.of(b"fdAT", struct.pack(">I", next(numbers)) + rows) if number else Chunk.of(b"IDAT", rows)
        )


def _seconds(milliseconds: float) -> tuple[int, int]:
    from fractions import Fraction

    seconds = milliseconds / 1000
    return Fraction(seconds).limit_denominator(int(_LARGEST_TERM / max(seconds, 1))).as_integer_ratio()
