"""The few bytes by which a shrunk file tells its quality, so that it is not degraded a second time.

They stand at the file's end, where each format has room that decoders skip.
"""

import re
import struct

from vividq.io_utils.write.png import packed_chunk

_NAME = b"vqSQ"  # In a PNG: ancillary, private, and to be dropped by an editor that changes the pixels.
_MARK = re.compile(
    rb"(?:\0\0\0\x01%b(.).{8}IEND.{4}|\x21\xfe\x05%b(.)\0;|%b\x01\0\0\0(.)\0)\Z" % (_NAME, _NAME, _NAME),
    re.DOTALL,
)
SIGNATURES = {"png": rb"\x89PNG", "gif": rb"GIF8", "webp": rb"RIFF.{4}WEBP"}


def format_in(content: bytes) -> str | None:
    """Return which of the formats that can be marked a file has, if any."""
    return next((kind for kind, start in SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)


def marked(content: bytes, quality: int) -> bytes:
    """Return a file that we wrote, with a mark for a quality of up to 100."""
    value, kind = bytes([max(quality, 0)]), format_in(content)
    if kind == "png":
        return content[:-12] + packed_chunk(_NAME, value) + content[-12:]
    if kind == "gif":
        return b"%b\x21\xfe\x05%b%b\0;" % (content[:-1], _NAME, value)
    body = b"%b%b\x01\0\0\0%b\0" % (content[8:], _NAME, value)
    return b"RIFF" + struct.pack("<I", len(body)) + body


def mark_of(content: bytes) -> int | None:
    """Return the quality that a file was shrunk to, if it has a mark."""
    found = _MARK.search(content[-32:])
    return None if found is None else b"".join(found.groups(b""))[0]
