"""Lossless WebP out, and a WebP file taken apart.

Pillow compresses each frame, but the animation is put together here: libwebp's merges repeated frames.
"""

import io
import struct
from collections.abc import Sequence
from typing import NamedTuple

from vividq.io_utils.formats.container import MARK_NAME, SIGNED, Keep, orientation_exif
from vividq.io_utils.formats.subframes import overlays
from vividq.io_utils.pictures.indexed import Indexed
from vividq.objective.arrays import Labels

_FLAGS = {b"ANIM": 0x02, b"XMP ": 0x04, b"EXIF": 0x08, b"ICCP": 0x20}  # In VP8X, for the chunks that follow.
_HAS_ALPHA = 0x10
_PIXELS = {b"VP8X", b"ANIM", b"ANMF", b"ALPH", b"VP8 ", b"VP8L"}
_BLEND, _PASTE = b"\x00", b"\x02"  # Either way, a subframe then stays.
_GRID = 2  # Its corner is at even coordinates.
_RIFF_HEADER_BYTES = 12
_MAX_PLAYS = 0xFFFF


class Chunk(NamedTuple):
    """A chunk of a RIFF file."""

    name: bytes
    body: bytes

    def __bytes__(self) -> bytes:
        return struct.pack("<4sI", self.name, len(self.body)) + self.body + bytes(len(self.body) % 2)


def encode_webp(picture: Indexed) -> bytes:
    """Return a lossless WebP, animated if the picture is."""
    profile = [Chunk(b"ICCP", picture.metadata.profile)] if picture.metadata.profile else []
    if picture.timing is None:
        return _file(WebpFile(_still(picture, picture.frames[0])).chunks, profile)
    (height, width), has_alpha, frames = picture.frames[0].shape, bool(picture.alphas), []
    widened, durations = picture.with_transparent_entry(), picture.timing.ticks(1)
    for ((left, top, labels, _), blend), duration in zip(overlays(widened, _GRID), durations, strict=True):
        place = left // _GRID, top // _GRID, labels.shape[1] - 1, len(labels) - 1
        header = _three_bytes_each(*place, duration) + (_BLEND if blend else _PASTE)
        frames.append(
            Chunk(b"ANMF", header + _still(widened if blend else picture, labels)[_RIFF_HEADER_BYTES:])
        )
        has_alpha |= blend
    plays = Chunk(b"ANIM", struct.pack("<4xH", min(picture.timing.plays, _MAX_PLAYS)))
    return _file([_extended_header(width, height, has_alpha), plays, *frames], profile)


class WebpFile:
    """The `Container` of a WebP."""

    is_compiled_nine_patch = has_background = False
    durations: Sequence[float] = ()

    def __init__(self, content: bytes) -> None:
        end, at, self.chunks = 8 + int.from_bytes(content[4:8], "little"), _RIFF_HEADER_BYTES, []
        while at + 8 <= min(end, len(content)):
            name, length = struct.unpack_from("<4sI", content, at)
            self.chunks.append(Chunk(name, content[at + 8 : at + 8 + length]))
            at += 8 + length + length % 2
        self._content, self._is_whole = content, at == end == len(content)
        self.mark = dict(self.chunks).get(MARK_NAME, b"")
        self.chunks = [chunk for chunk in self.chunks if chunk.name != MARK_NAME]
        self._metadata = [chunk for chunk in self.chunks if chunk.name not in _PIXELS]
        self.has_metadata = bool(self._metadata)

    def fault(self, keep: Keep) -> str:
        """Say why the file cannot be written again, if so: it is not understood whole, or is signed."""
        if keep == "all" and b"C2PA" in dict(self.chunks):
            return SIGNED
        return "" if self._is_whole else "its length is not the one that it states"

    def pixel_dependence(self, keep: Keep) -> str:  # noqa: ARG002
        """Say nothing: the format lets a writer copy any chunk."""
        return ""

    def repacked(self, keep: Keep, orientation: int, quick: bool, in_place: bool) -> bytes:  # noqa: ARG002
        """Return the file with its compressed pixels as they are, without a mark."""
        if keep == "all":
            return self.with_mark(b"")
        kept = [chunk for chunk in self._metadata if chunk.name == b"ICCP" and keep == "display"]
        kept += [Chunk(b"EXIF", orientation_exif(orientation))] * (orientation > 1)
        return _file([chunk for chunk in self.chunks if chunk.name in _PIXELS], kept)

    def with_metadata_in(self, other: bytes) -> bytes:
        """Return another WebP, which has no metadata, with all of this one's, and its background colour."""
        own = {chunk.name: chunk for chunk in self.chunks if chunk.name == b"ANIM"}
        return _file([own.get(chunk.name, chunk) for chunk in WebpFile(other).chunks], self._metadata)

    def with_mark(self, mark: bytes) -> bytes:
        """Return the file with this mark, or with none. Only the extended format may hold other chunks."""
        if not self._is_whole:
            return self._content
        marks = [Chunk(MARK_NAME, mark)] * bool(mark)
        return (
            _file(self.chunks, marks)
            if mark and self.chunks[0].name != b"VP8X"
            else _riff(self.chunks + marks)
        )


def _still(picture: Indexed, labels: Labels) -> bytes:
    effort = {"method": 1, "quality": 0} if picture.quick else {}
    picture.true_color(labels).save(buffer := io.BytesIO(), "WEBP", lossless=True, exact=True, **effort)
    return buffer.getvalue()


def _file(pixels: list[Chunk], metadata: list[Chunk]) -> bytes:
    """Join chunks in the order of the specification, under a VP8X header that lists them if they need one."""
    first = pixels[0]
    if first.name == b"VP8X":
        header, pixels = first.body, pixels[1:]
    elif not metadata:
        return _riff(pixels)
    elif first.name == b"VP8L":
        bits = int.from_bytes(first.body[1:5], "little")
        header = _extended_header((bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1, bool(bits >> 28 & 1)).body
    else:
        header = _extended_header(*(side & 0x3FFF for side in struct.unpack_from("<2H", first.body, 6))).body
    chunks = sorted(pixels + metadata, key=lambda chunk: chunk.name != b"ICCP")
    flags = header[0] & _HAS_ALPHA | sum(_FLAGS.get(name, 0) for name in dict(chunks))
    return _riff([Chunk(b"VP8X", bytes([flags]) + header[1:]), *chunks])


def _extended_header(width: int, height: int, has_alpha: bool = False) -> Chunk:
    return Chunk(
        b"VP8X", struct.pack("<I", _HAS_ALPHA * has_alpha) + _three_bytes_each(width - 1, height - 1)
    )


def _riff(chunks: list[Chunk]) -> bytes:
    return bytes(Chunk(b"RIFF", b"".join([b"WEBP", *map(bytes, chunks)])))


def _three_bytes_each(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
