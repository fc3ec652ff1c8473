"""Lossless WebP out.

Pillow compresses each frame, but the animation is put together here: libwebp's merges repeated frames.
"""

import io
import struct

from vividq.io_utils.write.indexed import Indexed, Labels

_ANIMATED, _HAS_ALPHA = 0x02, 0x10
_REPLACE = b"\x02"  # A patch replaces what is under it, and stays.
_RIFF_HEADER_BYTES = 12
_MOST_PLAYS = 0xFFFF


def encode_webp(picture: Indexed) -> bytes:
    """Return a lossless WebP, animated if the picture is."""
    if picture.timing is None:
        return _still(picture, picture.frames[0])
    height, width = picture.frames[0].shape
    flags = _ANIMATED | (_HAS_ALPHA if picture.alphas else 0)
    chunks = [
        _chunk(b"VP8X", struct.pack("<I", flags) + _three_bytes_each(width - 1, height - 1)),
        _chunk(b"ANIM", struct.pack("<4xH", min(picture.timing.plays, _MOST_PLAYS))),
    ]
    for (left, top, labels), duration in zip(picture.patches(), picture.timing.ticks(1), strict=True):
        height, width = labels.shape
        header = _three_bytes_each(left // 2, top // 2, width - 1, height - 1, duration) + _REPLACE
        chunks.append(_chunk(b"ANMF", header + _still(picture, labels)[_RIFF_HEADER_BYTES:]))
    return _chunk(b"RIFF", b"".join([b"WEBP", *chunks]))


def _still(picture: Indexed, labels: Labels) -> bytes:
    buffer, profile = io.BytesIO(), None if picture.timing else picture.looks.profile
    picture.true_color(labels).save(buffer, "WEBP", lossless=True, exact=True, icc_profile=profile)
    return buffer.getvalue()


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", name, len(body)) + body + bytes(len(body) % 2)


def _three_bytes_each(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
