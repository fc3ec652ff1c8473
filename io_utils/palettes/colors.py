"""Colours as text: ``#rrggbb`` in and out."""

import re
from collections.abc import Iterable

Color = tuple[int, ...]

_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})", re.IGNORECASE)


def parse_color(text: str) -> Color:
    """Return the levels of ``#rgb``, ``#rrggbb`` or ``#rrggbbaa``, in either case, with or without ``#``."""
    if not (match := _HEX.fullmatch(text.strip())):
        raise ValueError(f"{text!r} is not a colour of 3, 6 or 8 hex digits, such as #ff8000")
    digits = match[1]
    return tuple(bytes.fromhex("".join(2 * digit for digit in digits) if len(digits) == 3 else digits))


def parse_colors(text: str) -> list[Color]:
    """Return the colours of a list such as ``"#000, #fff"`` or ``"264653-2a9d8f"``."""
    words = re.findall(r"[^\s,;-]+", text)
    if len(words) >= 3 and all(word.isdecimal() and len(word) <= 3 for word in words):
        raise ValueError(f"{text!r} looks like decimal levels; give hex, such as #ff8000")
    return list(map(parse_color, words or [text]))


def hex_color(color: Iterable[int]) -> str:
    """Return ``#rrggbb``, or ``#rrggbbaa`` for a colour that is not opaque."""
    levels = bytes(map(int, color))
    return "#" + (levels[:3] if levels[3:] == b"\xff" else levels).hex()
