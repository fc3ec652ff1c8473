"""Lossless WebP out.

Pillow compresses each frame, but the animation is put together here: libwebp's merges repeated frames.
"""

import io
import struct

from vividq.io_utils.write.indexed import Indexed, Labels
from vividq.io_utils.write.patches import overlays

_ANIMATED, _HAS_ALPHA = 0x02, 0x10
_BLEND, _PASTE = b"\x00", b"\x02"  # Either way, a patch then stays.
_GRID = 2  # Its corner is at even coordinates.
_RIFF_HEADER_BYTES = 12
_MOST_PLAYS = 0xFFFF


def encode_webp(picture: Indexed) -> bytes:
    """Return a lossless WebP, animated if the picture is."""
    if picture.timing is None:
        return _still(picture, picture.frames[0])
    (height, width), has_alpha, frames = picture.frames[0].shape, bool(picture.alphas), []
    widened, durations = picture.with_clear(), picture.timing.ticks(1)
    for ((left, top, labels, _), blend), duration in zip(overlays(widened, _GRID), durations, strict=True):
        place = left // _GRID, top // _GRID, labels.shape[1] - 1, len(labels) - 1
        header = _three_bytes_each(*place, duration) + (_BLEND if blend else _PASTE)
        frames.append(
            _chunk(b"ANMF", header + _still(widened if blend else picture, labels)[_RIFF_HEADER_BYTES:])
        )
        has_alpha |= blend
    flags = _ANIMATED | (_HAS_ALPHA if has_alpha else 0)
    chunks = [
        _chunk(b"VP8X", struct.pack("<I", flags) + _three_bytes_each(width - 1, height - 1)),
        _chunk(b"ANIM", struct.pack("<4xH", min(picture.timing.plays, _MOST_PLAYS))),
        *frames,
    ]
    return _chunk(b"RIFF", b"".join([b"WEBP", *chunks]))


def _still(picture: Indexed, labels: Labels) -> bytes:
    buffer, profile = io.BytesIO(), None if picture.timing else picture.looks.profile
    picture.true_color(labels).save(buffer, "WEBP", lossless=True, exact=True, icc_profile=profile)
    return buffer.getvalue()


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", name, len(body)) + body + bytes(len(body) % 2)


def _three_bytes_each(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
