"""GIF out. Each frame is a patch, in whichever filling and colour table make it shortest."""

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
_HAS_TABLE = 0x80


class _Table(NamedTuple):
    """How a patch's labels are numbered: as in the file's own table, or as in one that comes with it."""

    indices: Bytes  # Of each label.
    bits: int
    transparent: int | None
    local: bytes = b""


def encode_gif(picture: Indexed) -> bytes:
    """Return a GIF whose global table is the palette, in its order."""
    timing, (height, width) = picture.timing or Timing([0], plays=1), picture.frames[0].shape
    images: list[bytes] = []
    bits = _bits_for(len(picture.palette))
    for (patch, disposal), ticks in zip(_layers(picture), timing.ticks(TICK), strict=True):
        table, stream = _shortest(picture, patch, disposal, first=not images)
        images.append(_control(table, disposal, ticks) + _image(patch, table, stream))
        bits = bits if table.local else max(bits, table.bits)
    screen = struct.pack("<2H2Bx", width, height, _HAS_TABLE | 0x70 | bits - 1, picture.clear or 0)
    table_bytes = _padded(picture.palette, bits)
    return b"".join([b"GIF89a", screen, table_bytes, _repeats(timing.plays), *images, b";"])


def _layers(picture: Indexed) -> Iterator[tuple[Patch, int]]:
    """Yield each frame's patch and its disposal, which alone can make a pixel clear again."""
    frames, has_clear = iter(picture.frames), picture.clear is not None
    if has_clear:
        marks = np.where(picture.palette[:, 3], np.arange(len(picture.palette)), _CLEAR).astype(np.uint16)
        frames = map(marks.take, frames)
    frame = next(frames)
    canvas = np.full_like(frame, _CLEAR)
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
    # A still picture is not cropped: some programs would take the patch for all of it.
    yield Patch.of(frame, changed, box_around(changed | (picture.timing is None))), _KEEP


def _is_better_start(canvas: Labels, other: Labels, frame: Labels) -> bool:
    changed = canvas != frame
    fewer = np.count_nonzero(changed) < _UNDO_SHARE * np.count_nonzero(other != frame)
    return bool(fewer and _CLEAR not in frame[changed])


def _shortest(picture: Indexed, patch: Patch, disposal: int, first: bool) -> tuple[_Table, bytes]:
    """Find the best filling, each with its narrowest table, and then the best table for it."""
    # Many decoders erase to clear, or allow for clear pixels at all, only where a transparent index is named.
    named = picture.clear is not None and (first or disposal == _ERASE)

    def encodings(labels: Labels) -> Iterator[tuple[float, _Table, bytes]]:
        for table in _tables(picture, labels, named, first):
            stream = _compressor()(table.indices.take(labels), max(table.bits, 2))
            growth = 3 * max(2**table.bits - 2 ** _bits_for(len(picture.palette)), 0)  # All frames share it.
            yield len(stream) + (len(table.local) or growth / len(picture.frames)), table, stream

    fillings = patch.fillings(_CLEAR, lambda labels: next(encodings(labels), [math.inf])[0])
    found = next(filter(None, (list(encodings(labels)) for labels in fillings)))
    return min(found, key=lambda encoding: encoding[0])[1:]


def _tables(picture: Indexed, labels: Labels, named: bool, first: bool) -> list[_Table]:
    """Return the tables worth trying, narrowest first. There are none for 256 colours and a clear pixel.

    Any index that a patch does not draw can be its transparent one. The first frame keeps the palette's.
    """
    used = np.bincount(labels.ravel(), minlength=_CLEAR + 1) > 0
    entries = np.flatnonzero(used[:_CLEAR])
    if used[_CLEAR] or named:
        if len(entries) == MAX_INDEXED_COLORS:
            return []
        spare = picture.clear if first else int(used.argmin())
        entries = np.append(entries, spare or 0)
    else:
        spare = None
    indices = np.append(np.arange(_CLEAR), spare or 0).astype(np.uint8)
    shared, bits = _Table(indices, _bits_for(int(entries.max()) + 1), spare), _bits_for(len(entries))
    if first or max(bits, 2) >= shared.bits:
        return [shared]
    places = np.zeros(MAX_INDEXED_COLORS, np.uint8)
    places[entries] = np.arange(len(entries))
    colors = _padded(picture.palette.take(entries, axis=0, mode="clip"), bits)
    return [_Table(places[indices], bits, None if spare is None else len(entries) - 1, colors), shared]


@cache
def _compressor() -> Callable[[Bytes, int], bytes]:
    try:
        from vividq.io_utils.write.lzw import lzw_blocks
    except ImportError:  # Without Numba.
        return lambda pixels, bits: Image.fromarray(pixels).tobytes("gif", "L", bits)
    return lzw_blocks


def _control(table: _Table, disposal: int, ticks: int) -> bytes:
    if table.transparent is None and not ticks:
        return b""
    flags = disposal << 2 | (table.transparent is not None)
    return struct.pack("<3sBHBx", b"!\xf9\x04", flags, ticks, table.transparent or 0)


def _image(patch: Patch, table: _Table, stream: bytes) -> bytes:
    flags = _HAS_TABLE | table.bits - 1 if table.local else 0
    place = struct.pack("<4HB", patch.left, patch.top, *patch.labels.shape[::-1], flags)
    return b"".join([b",", place, table.local, bytes([max(table.bits, 2)]), stream, b"\0"])


def _repeats(plays: int) -> bytes:
    """Count the plays after the first, as a GIF does. It leaves the count out if there are none."""
    count = struct.pack("<H", min(max(plays - 1, 0), _MOST_REPEATS))
    return b"" if plays == 1 else b"!\xff\x0bNETSCAPE2.0\x03\x01" + count + b"\0"


def _bits_for(entries: int) -> int:
    return max(entries - 1, 1).bit_length()


def _padded(colors: Bytes, bits: int) -> bytes:
    return colors[:, :3].tobytes().ljust(3 << bits, b"\0")
