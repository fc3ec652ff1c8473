"""Colours as text: ``#rrggbb`` in and out."""

import re
from collections.abc import Iterable

_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})", re.IGNORECASE)


def parse_color(text: str) -> tuple[int, ...]:
    """Return the levels of ``#rgb``, ``#rrggbb`` or ``#rrggbbaa``, in either case, with or without ``#``."""
    if not (match := _HEX.fullmatch(text.strip())):
        raise ValueError(f"{text!r} is not a colour of 3, 6 or 8 hex digits, such as #ff8000")
    digits = match[1]
    return tuple(bytes.fromhex("".join(2 * digit for digit in digits) if len(digits) == 3 else digits))


def hex_color(color: Iterable[int]) -> str:
    """Return ``#rrggbb``, or ``#rrggbbaa`` for a colour that is not opaque."""
    levels = bytes(map(int, color))
    return "#" + (levels[:3] if levels[3:] == b"\xff" else levels).hex()
