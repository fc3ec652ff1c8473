"""Reading the palette formats that are binary: Microsoft's RIFF, and Adobe's three."""

import struct
from collections.abc import Iterator
from typing import Any

from vividq.io_utils.palettes.colors import Color

_ACT_BYTES = 3 * 256
_ASE_COLOR_BLOCK = 1
_ACO_RGB, _ACO_GRAY, _ACO_BLACK = 0, 8, 10_000  # Two colour spaces, and the level of full ink in the second.
_NOT_RGB = "colour {} is not RGB or grey, so it has no one look on a screen; export the swatches as RGB"


def read_riff(content: bytes) -> list[Color]:
    """Return the colours of a Microsoft ``.pal``."""
    if content[8:12] != b"PAL ":
        raise ValueError("it is a RIFF file, but no palette")
    at = 12
    while (chunk := _fields("<4sI", content, at))[0] != b"data":
        at += 8 + chunk[1] + chunk[1] % 2
    (count,) = _fields("<10xH", content, at)
    return [_fields("3Bx", content, at + 12 + 4 * n) for n in range(count)]


def read_act(content: bytes) -> list[Color]:
    """Return the colours of a Photoshop colour table: 256, or as many as its last bytes say.

    Those also name a transparent entry, but many programs write 0 there to mean none, so it is not heeded.
    """
    if len(content) not in (_ACT_BYTES, _ACT_BYTES + 4):
        raise ValueError(f"a colour table has {_ACT_BYTES} or {_ACT_BYTES + 4} bytes, not {len(content):,}")
    count = int.from_bytes(content[_ACT_BYTES : _ACT_BYTES + 2]) or None
    return list(struct.iter_unpack("3B", content[:_ACT_BYTES]))[:count]


def read_aco(content: bytes) -> Iterator[Color]:
    """Yield the colours of Photoshop's swatches."""
    (version, count), at = _fields(">2H", content, 0), 4
    if version not in (1, 2):
        raise ValueError("it is not a file of Photoshop swatches")
    for number in range(1, count + 1):
        space, *levels = _fields(">4H2x", content, at)
        if space not in (_ACO_RGB, _ACO_GRAY):
            raise ValueError(_NOT_RGB.format(number))
        gray = _from_shares([1 - levels[0] / _ACO_BLACK])
        yield gray if space == _ACO_GRAY else tuple(level >> 8 for level in levels)
        at += 10 if version == 1 else 14 + 2 * _fields(">I", content, at + 10)[0]  # A name follows.


def read_ase(content: bytes) -> Iterator[Color]:
    """Yield the colours of an Adobe Swatch Exchange file, whatever groups they are in."""
    if not content.startswith(b"ASEF"):
        raise ValueError("it is not an Adobe swatch file; from Aseprite, save the palette as .gpl")
    at, number = 12, 0
    for _ in range(*_fields(">I", content, 8)):
        kind, size = _fields(">HI", content, at)
        if kind == _ASE_COLOR_BLOCK:
            start, number = at + 8 + 2 * _fields(">H", content, at + 6)[0], number + 1  # After its name.
            if not (channels := {b"RGB ": 3, b"GRAY": 1}.get(_fields("4s", content, start)[0].upper())):
                raise ValueError(_NOT_RGB.format(number))
            yield _from_shares(list(_fields(f">{channels}f", content, start + 4)))
        at += 6 + size


def _from_shares(shares: list[float]) -> Color:
    """Return the colour of three levels from 0 to 1, or the grey of one."""
    return tuple(round(255 * min(max(share, 0), 1)) for share in (shares * 3)[:3])


def _fields(layout: str, content: bytes, at: int) -> tuple[Any, ...]:
    if at + struct.calcsize(layout) > len(content):
        raise ValueError("it is cut short")
    return struct.unpack_from(layout, content, at)
