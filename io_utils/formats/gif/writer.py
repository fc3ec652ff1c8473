"""GIF out. Each frame is a subframe, filled in the way that compresses best, in as few bits as it needs.

Local colour tables are written only for an animation that has more than 256 colours.
"""

import io
import math
import struct
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from vividq.io_utils.formats.subframes import Subframe, box_around
from vividq.io_utils.pictures.frames import Timing
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS, Indexed
from vividq.objective.arrays import Colors, Labels
from vividq.objective.kernels.lzw import lzw_blocks

TICK = 10  # Milliseconds.
_KEEP, _ERASE, _UNDO = 1, 2, 3  # The disposals: what becomes of a subframe before the next is drawn.
_UNDO_SHARE = 0.7  # It is undone if that leaves at most this share of the pixels to draw.
_MAX_REPEATS = 0xFFFF
_GLOBAL_TABLE, _LOCAL_TABLE = 0xF0, 0x80  # The flags for a table of 8 bits a channel.

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


class _Compressed(NamedTuple):
    """A subframe as a file holds it."""

    data: bytes  # The descriptor's flags, any local table, and the LZW stream.
    global_bits: int  # Of the highest index that it uses in the global table.
    transparent: int | None


def encode_gif(picture: Indexed) -> bytes:
    """Return a GIF whose global colour table is the palette, or its first 256 entries, in its order."""
    timing = picture.timing or Timing([0], plays=1)
    bits = most_bits = _bits_for(min(len(picture.palette), MAX_INDEXED_COLORS) - 1)
    file = io.BytesIO()  # It grows in place, so a long clip's bytes are in memory only once.
    start = file.write(_heading(picture, bits) + _repeats(timing.plays))
    frames = enumerate(zip(_subframes(picture), timing.ticks(TICK), strict=True))

    def block_of(frame: tuple[int, tuple[tuple[Subframe, int], int]]) -> tuple[bytes, int]:
        number, ((subframe, disposal), ticks) = frame
        # Many decoders erase to transparent, or allow it at all, only if a transparent index is named.
        named = picture.transparent_index if not number or disposal == _ERASE else None
        image = _smallest_filling(picture, subframe, named)
        place = struct.pack("<c4H", b",", subframe.left, subframe.top, *subframe.labels.shape[::-1])
        return _control(image.transparent, disposal, ticks) + place + image.data, image.global_bits

    for block, global_bits in _mapped(block_of, frames, picture.threads if picture.timing else 1):
        file.write(block)
        most_bits = max(most_bits, global_bits)
    file.write(b";")
    if most_bits > bits:  # A transparent index lies beyond the palette.
        return _heading(picture, most_bits) + _repeats(timing.plays) + file.getbuffer()[start:]
    return file.getvalue()


def _mapped(function: Callable[[Job], Outcome], jobs: Iterator[Job], threads: int) -> Iterator[Outcome]:
    """Do as `map` does, on threads, with only a few jobs in memory at once."""
    if threads == 1:
        yield from map(function, jobs)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        running = deque(pool.submit(function, job) for job in islice(jobs, threads))
        while running:
            running.extend(pool.submit(function, job) for job in islice(jobs, 1))
            yield running.popleft().result()


def _heading(picture: Indexed, bits: int) -> bytes:
    height, width = picture.frames[0].shape
    screen = struct.pack("<2H2Bx", width, height, _GLOBAL_TABLE | bits - 1, picture.transparent_index or 0)
    return b"GIF89a" + screen + _table(picture.palette[:MAX_INDEXED_COLORS], bits)


def _subframes(picture: Indexed) -> Iterator[tuple[Subframe, int]]:
    """Yield each frame's subframe and its disposal, which alone can make a pixel transparent again.

    A pixel that is not drawn has the label after the palette's last, whichever index will stand for it.
    """
    frames, undrawn, has_alpha = iter(picture.frames), len(picture.palette), bool(picture.alphas)
    if has_alpha:
        labels = np.where(picture.palette[:, 3], np.arange(undrawn), undrawn).astype(np.uint16)
        frames = (labels[frame] for frame in frames)
    frame = next(frames)
    canvas = np.broadcast_to(np.uint16(undrawn), frame.shape)
    for number, following in enumerate(frames):
        changed = frame != canvas
        box, disposal, left = box_around(changed), _KEEP, frame
        if has_alpha and (lost := (following == undrawn) & (frame != undrawn)).any():
            box, disposal, left = box_around(changed | lost), _ERASE, frame.copy()
            left[box] = undrawn
        if number and undrawn <= MAX_INDEXED_COLORS and _is_better_start(canvas, left, following, undrawn):
            box, disposal, left = box_around(changed), _UNDO, canvas
        yield Subframe.of(frame, changed, box), disposal
        frame, canvas = following, left
    changed = frame != canvas
    whole = slice(0, None), slice(0, None)  # Some programs would take a still picture's box for all of it.
    yield Subframe.of(frame, changed, box_around(changed) if picture.timing else whole), _KEEP


def _is_better_start(canvas: Labels, other: Labels, frame: Labels, undrawn: int) -> bool:
    changed = canvas != frame
    fewer = np.count_nonzero(changed) < _UNDO_SHARE * np.count_nonzero(other != frame)
    return bool(fewer and undrawn not in frame[changed])


def _smallest_filling(picture: Indexed, subframe: Subframe, transparent: int | None) -> _Compressed:
    """Compress a subframe in its best filling. One that doubles the table pays each frame's share of that."""
    palette = picture.palette

    def size_of(labels: Labels) -> float:
        if not (image := _compressed(labels, palette, transparent)):
            return math.inf
        growth = 3 * max(2**image.global_bits - 2 ** _bits_for(len(palette) - 1), 0)
        return len(image.data) + growth / len(picture.frames)

    for labels in subframe.fillings(len(palette), size_of):
        if image := _compressed(labels, palette, transparent):
            return image
    raise ValueError(f"a frame of a GIF holds {MAX_INDEXED_COLORS} colours")


def _compressed(labels: Labels, palette: Colors, transparent: int | None) -> _Compressed | None:
    """Compress labels, unless a table cannot hold them. Any unused index can stand for undrawn pixels."""
    counts = np.bincount(labels.ravel(), minlength=len(palette) + 1)
    used, has_undrawn = np.flatnonzero(counts[:-1]), bool(counts[-1])
    if len(used) + has_undrawn > MAX_INDEXED_COLORS:
        return None
    is_local = len(used) and used[-1] >= MAX_INDEXED_COLORS
    indices = np.zeros(len(counts), np.uint8)
    indices[used] = np.arange(len(used)) if is_local else used
    if has_undrawn:
        free = len(used) if is_local else int(np.append(counts[:-1], 0).argmin())
        indices[-1] = transparent = free if transparent is None else transparent
    bits = _bits_for(int(indices.max()))
    table = bytes([_LOCAL_TABLE | bits - 1]) + _table(palette[used], bits) if is_local else b"\0"
    stream = bytes([max(bits, 2)]) + lzw_blocks(indices.take(labels), max(bits, 2)) + b"\0"
    return _Compressed(table + stream, 1 if is_local else bits, transparent)


def _table(colors: Colors, bits: int) -> bytes:
    return colors[:, :3].tobytes().ljust(3 << bits, b"\0")


def _control(transparent: int | None, disposal: int, ticks: int) -> bytes:
    if transparent is None and not ticks and disposal == _KEEP:
        return b""
    flags = disposal << 2 | (transparent is not None)
    return struct.pack("<3sBHBx", b"!\xf9\x04", flags, ticks, transparent or 0)


def _repeats(plays: int) -> bytes:
    """Count the plays after the first, as a GIF does. It leaves the count out if there are none."""
    count = struct.pack("<H", min(max(plays - 1, 0), _MAX_REPEATS))
    return b"" if plays == 1 else b"!\xff\x0bNETSCAPE2.0\x03\x01" + count + b"\0"


def _bits_for(index: int) -> int:
    return max(index, 1).bit_length()
