"""GIF out. Each frame is a patch, filled in the way that packs best, in as few bits as it needs.

There are no local colour tables: they would gain little, and gifsicle cannot take their frames apart.
"""

import math
import struct
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS, Indexed, Labels, Timing
from vividq.io_utils.write.patches import Patch, box_around

Bytes = NDArray[np.uint8]

TICK = 10  # Milliseconds.
_KEEP, _ERASE, _UNDO = 1, 2, 3  # What becomes of a patch before the next is drawn.
_UNDO_SHARE = 0.7  # It is undone if that leaves at most this share of the pixels to draw.
_CLEAR = MAX_INDEXED_COLORS  # The label of a pixel that is not drawn, whichever index stands for it.
_MOST_REPEATS = 0xFFFF
_HAS_TABLE = 0xF0  # Of 8 bits a channel.


class _Packed(NamedTuple):
    """A patch's pixels as a file holds them, and the bits of their highest index."""

    stream: bytes
    bits: int
    transparent: int | None


def encode_gif(picture: Indexed) -> bytes:
    """Return a GIF whose one colour table is the palette, in its order."""
    timing, (height, width) = picture.timing or Timing([0], plays=1), picture.frames[0].shape
    images: list[bytes] = []
    bits = _bits_for(len(picture.palette) - 1)
    for (patch, disposal), ticks in zip(_layers(picture), timing.ticks(TICK), strict=True):
        # Many decoders erase to clear, or allow clear pixels at all, only if a transparent index is named.
        named = picture.clear if not images or disposal == _ERASE else None
        packed = _shortest(picture, patch, named)
        place = struct.pack("<c4Hx", b",", patch.left, patch.top, *patch.labels.shape[::-1])
        images.append(_control(packed.transparent, disposal, ticks) + place + packed.stream)
        bits = max(bits, packed.bits)
    screen = struct.pack("<2H2Bx", width, height, _HAS_TABLE | bits - 1, picture.clear or 0)
    table = picture.palette[:, :3].tobytes().ljust(3 << bits, b"\0")
    return b"".join([b"GIF89a", screen, table, _repeats(timing.plays), *images, b";"])


def _layers(picture: Indexed) -> Iterator[tuple[Patch, int]]:
    """Yield each frame's patch and its disposal, which alone can make a pixel clear again."""
    frames, has_clear = iter(picture.frames), picture.clear is not None
    if has_clear:
        marks = np.where(picture.palette[:, 3], np.arange(len(picture.palette)), _CLEAR).astype(np.uint16)
        frames = (marks[frame] for frame in frames)
    frame = next(frames)
    canvas = np.broadcast_to(np.uint16(_CLEAR), frame.shape)
    for number, following in enumerate(frames):
        changed = frame != canvas
        box, disposal, left = box_around(changed), _KEEP, frame
        if has_clear and (lost := (following == _CLEAR) & (frame != _CLEAR)).any():
            box, disposal, left = box_around(changed | lost), _ERASE, frame.copy()
            left[box] = _CLEAR
        if number and _is_better_start(canvas, left, following):
            box, disposal, left = box_around(changed), _UNDO, canvas
        yield Patch.of(frame, changed, box), disposal
        frame, canvas = following, left
    changed = frame != canvas
    whole = slice(0, None), slice(0, None)  # Some programs would take a still picture's patch for all of it.
    yield Patch.of(frame, changed, box_around(changed) if picture.timing else whole), _KEEP


def _is_better_start(canvas: Labels, other: Labels, frame: Labels) -> bool:
    changed = canvas != frame
    fewer = np.count_nonzero(changed) < _UNDO_SHARE * np.count_nonzero(other != frame)
    return bool(fewer and _CLEAR not in frame[changed])


def _shortest(picture: Indexed, patch: Patch, transparent: int | None) -> _Packed:
    """Pack a patch in its best filling. One that doubles the table pays each frame's share of that."""

    def size_of(labels: Labels) -> float:
        if not (packed := _packed(labels, transparent)):
            return math.inf
        growth = 3 * max(2**packed.bits - 2 ** _bits_for(len(picture.palette) - 1), 0)
        return len(packed.stream) + growth / len(picture.frames)

    return next(filter(None, (_packed(labels, transparent) for labels in patch.fillings(_CLEAR, size_of))))


def _packed(labels: Labels, transparent: int | None) -> _Packed | None:
    """Pack labels, unless they leave no index for clear pixels. Any that they do not use will do."""
    pixels = labels.astype(np.uint8)
    if labels.max() == _CLEAR:
        counts, clear = Image.fromarray(pixels).histogram(), labels == _CLEAR
        counts[0] -= int(np.count_nonzero(clear))  # Where they have wrapped to.
        if all(counts):
            return None
        transparent = counts.index(0) if transparent is None else transparent
        pixels += clear * np.uint8(transparent)
    bits = _bits_for(int(pixels.max()))
    code_bits = max(bits, 2)
    return _Packed(bytes([code_bits]) + _compressor()(pixels, code_bits) + b"\0", bits, transparent)


@cache
def _compressor() -> Callable[[Bytes, int], bytes]:
    try:
        from vividq.objective.kernels.lzw import lzw_blocks
    except ImportError:  # Without Numba.
        return lambda pixels, bits: Image.fromarray(pixels).tobytes("gif", "L", bits)
    return lzw_blocks


def _control(transparent: int | None, disposal: int, ticks: int) -> bytes:
    if transparent is None and not ticks:
        return b""
    flags = disposal << 2 | (transparent is not None)
    return struct.pack("<3sBHBx", b"!\xf9\x04", flags, ticks, transparent or 0)


def _repeats(plays: int) -> bytes:
    """Count the plays after the first, as a GIF does. It leaves the count out if there are none."""
    count = struct.pack("<H", min(max(plays - 1, 0), _MOST_REPEATS))
    return b"" if plays == 1 else b"!\xff\x0bNETSCAPE2.0\x03\x01" + count + b"\0"


def _bits_for(index: int) -> int:
    return max(index, 1).bit_length()
