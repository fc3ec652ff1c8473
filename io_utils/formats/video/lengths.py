"""The length that a video's file states for itself. FFmpeg takes a truncated file for a shorter video."""

import re
import struct

_SEGMENT = b"\x18S\x80g"
_MP4_BOXES = (
    b"ftyp",
    b"moov",
    b"mdat",
    b"moof",
    b"wide",
    b"free",
    b"skip",
    b"uuid",
    b"meta",
    b"sidx",
    b"styp",
)


def stated_length(demuxer: str, content: bytes) -> int:
    """Return where the last whole part should end. Whatever follows the video is passed over."""
    return _READERS[demuxer](content)


def _mp4(content: bytes) -> int:
    """Walk the top-level boxes. One of length 0 runs to the end."""
    at = 0
    while at + 16 <= len(content) and content[at + 4 : at + 8] in _MP4_BOXES:
        length, long_length = struct.unpack_from(">I4xQ", content, at)
        end = at + max(long_length if length == 1 else length or len(content) - at, 8)
        if end > len(content) and content[at + 4 : at + 8] not in (b"moov", b"mdat", b"moof"):
            break
        at = end
    return at


def _matroska(content: bytes) -> int:
    """Walk the elements. Those of a live recording that state no length are entered."""
    at = 0
    while at < len(content) and content[at]:
        name, at = content[at : at + 4], at + 9 - content[at].bit_length()
        width = 9 - content[at : at + 1].ljust(1, b"\x80")[0].bit_length()
        length = int.from_bytes(content[at : at + width]) % 2 ** (7 * width)
        is_stated = length != 2 ** (7 * width) - 1
        at += width + length * is_stated
        if name == _SEGMENT and is_stated:
            break
    return at


def _avi(content: bytes) -> int:
    """Walk the RIFF chunks, of which a long file has several. One that was piped states no length."""
    at = 0
    while content[at : at + 4] == b"RIFF" and content[at + 4 : at + 8] != b"\xff" * 4:
        at += 8 + int.from_bytes(content[at + 4 : at + 8], "little")
    return at


def _flv(content: bytes) -> int:
    """Walk the tags of sound, pictures and scripts. Each has 11 bytes before its data and 4 after."""
    at = int.from_bytes(content[5:9]) + 4
    while at < len(content) and content[at] in (8, 9, 18):
        at += 15 + int.from_bytes(content[at + 1 : at + 4])
    return at


def _ogg(content: bytes) -> int:
    """Walk the pages. The 27th byte of each counts the lengths that follow."""
    at = 0
    while content[at : at + 4] == b"OggS":
        count = sum(content[at + 26 : at + 27])
        at += 27 + count + sum(content[at + 27 : at + 27 + count])
    return at


def _transport_stream(content: bytes) -> int:
    """Round up to whole packets, which have 188 bytes, or 192 from a camcorder."""
    size = 188 if content[0:377:188] == b"GGG" else 192
    return len(content) + -len(content) % size


def _y4m(content: bytes) -> int:
    """Step from one frame's header to the next, by the size of the first frame."""
    header = re.compile(rb"FRAME[^\n]*\n")
    if not (first := header.search(content)) or not (second := header.search(content, first.end())):
        return 0
    at = first.start()
    while found := header.match(content, at):
        at = found.end() + second.start() - first.end()
    return at


_READERS = {
    "mov": _mp4,
    "matroska": _matroska,
    "avi": _avi,
    "flv": _flv,
    "ogg": _ogg,
    "mpegts": _transport_stream,
    "yuv4mpegpipe": _y4m,
}
