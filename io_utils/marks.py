"""The few bytes by which vividq knows its own files again. docs/replacing.md gives their layout."""

import io
import json
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from vividq.io_utils.formats.catalog import container_of
from vividq.io_utils.formats.container import Container
from vividq.io_utils.formats.png.chunks import Chunk, join_chunks, split_chunks
from vividq.io_utils.pictures.clips import decode_clip
from vividq.io_utils.pictures.indexed import Indexed, distinct_colors
from vividq.io_utils.pictures.pixels import without_hidden_data
from vividq.io_utils.report import digest
from vividq.objective.arrays import Pixels

_SHRINK_VERSION, _SHRINK_LAYOUT = 2, struct.Struct(">2BH2I")  # Version 1 is one byte: the quality.
_SOLVE_VERSION, _SOLVE_CHUNK = 1, b"vqSL"  # Private, and marked as one that editors must drop.


class ShrinkMark(NamedTuple):
    """The quality that a file was shrunk to, so that it is not degraded a second time."""

    quality: int
    colors: int = 0  # 0 if they are more than 256.
    pixels_checksum: int | None = None  # It still holds after another program has only recompressed the file.
    file_checksum: int | None = None  # Of the file without its mark. It can be checked without decoding.

    @classmethod
    def of(cls, file: Container) -> "ShrinkMark | None":
        """Return the mark in a file, which may have been made for other pixels."""
        if len(file.mark) == _SHRINK_LAYOUT.size and file.mark[0] == _SHRINK_VERSION:
            return cls(*_SHRINK_LAYOUT.unpack(file.mark)[1:])
        return cls(file.mark[0]) if len(file.mark) == 1 else None

    def fits_file(self, file: Container) -> bool:
        """Tell whether no byte of the file has changed since it was marked."""
        return self.file_checksum == zlib.crc32(file.with_mark(b""))

    def added_to(self, content: bytes) -> bytes:
        """Return a PNG, GIF or WebP with this mark."""
        file = container_of(container_of(content).with_mark(b"?"))  # A WebP gets the header that it needs.
        return file.with_mark(
            _SHRINK_LAYOUT.pack(_SHRINK_VERSION, *self[:3], zlib.crc32(file.with_mark(b"")))
        )


def marked(content: bytes, quality: float) -> tuple[bytes, int | None]:
    """Return a result of `shrink` with its mark, and the number of its colours if they are at most 256."""
    frames = decode_clip("the result", content, keep_profile=True).frames
    count = None if (colors := distinct_colors(frames)) is None else len(colors)
    return ShrinkMark(max(int(quality), 0), count or 0, pixels_checksum(frames)).added_to(content), count


def marked_gif(file: io.BytesIO, picture: Indexed, quality: float) -> tuple[bytes, int | None]:
    """Do as `marked` does for the new GIF of a compacted picture, without decoding it or copying it."""
    from vividq.io_utils.formats.gif.container import comment_of

    colors = distinct_colors([without_hidden_data(picture.palette[None])])
    count = None if colors is None else len(colors)
    shown = pixels_checksum(picture.palette.take(labels, axis=0) for labels in picture.frames)
    mark = ShrinkMark(max(int(quality), 0), count or 0, shown, zlib.crc32(file.getvalue()))
    file.seek(-1, io.SEEK_END)
    file.write(comment_of(_SHRINK_LAYOUT.pack(_SHRINK_VERSION, *mark)) + b";")
    return file.getvalue(), count


def pixels_checksum(frames: Iterable[Pixels]) -> int:
    """Return a checksum of what frames show. Repeats are left out, since optimisers merge them."""
    checksums = [0]
    for frame in map(without_hidden_data, frames):
        if (checksum := zlib.crc32(frame.data, frame.shape[1])) != checksums[-1]:
            checksums.append(checksum)
    return zlib.crc32(repr(checksums).encode())


class SolveMark(NamedTuple):
    """What a picture of ``solve`` is a result of. It holds no times, so a seed fixes the file's bytes."""

    original: str  # The `digest` of the pixels that were solved, and for a sheet of the result's too.
    stop_reason: str
    time_limit: float | None  # If that cut the search short.

    @classmethod
    def of(cls, png: bytes) -> "SolveMark | None":
        """Return a file's mark, if no byte has changed since it was added."""
        with suppress(ValueError, TypeError, KeyError):
            (*chunks, last), _ = split_chunks(png)
            mark = cls(*json.loads(last.body)[1:-1]) if last.name == _SOLVE_CHUNK else None
            if mark and mark.added_to(join_chunks(chunks)) == png:
                return mark
        return None

    def added_to(self, png: bytes) -> bytes:
        """Return a PNG with this mark, and a checksum of them both."""
        body = json.dumps([_SOLVE_VERSION, *self, digest(png + repr(tuple(self)).encode())]).encode()
        return join_chunks([*split_chunks(png)[0], Chunk.of(_SOLVE_CHUNK, body)])
