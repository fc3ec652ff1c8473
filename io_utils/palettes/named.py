"""Palettes that are known by name."""

import itertools
import re

from vividq.io_utils.palettes.colors import Color, parse_colors


def _grays(count: int) -> list[Color]:
    return [(round(255 * step / (count - 1)),) * 3 for step in range(count)]


# E-paper has its inks' nominal colours, since those are what a panel's driver looks for in a file.
# They are in the order of the drivers that copy indices: for three inks, Pimoroni's has white first.
NAMED: dict[str, list[Color]] = {
    "bw": _grays(2),
    "gray4": _grays(4),
    "gray8": _grays(8),
    "gray16": _grays(16),
    "gameboy": parse_colors("0f380f 306230 8bac0f 9bbc0f"),
    "pico8": parse_colors(
        "000000 1d2b53 7e2553 008751 ab5236 5f574f c2c3c7 fff1e8"
        " ff004d ffa300 ffec27 00e436 29adff 83769c ff77a8 ffccaa"
    ),
    "solarized": parse_colors(
        "002b36 073642 586e75 657b83 839496 93a1a1 eee8d5 fdf6e3"
        " b58900 cb4b16 dc322f d33682 6c71c4 268bd2 2aa198 859900"
    ),
    "websafe": list(itertools.product(range(0, 256, 51), repeat=3)),
    "epaper-bwr": parse_colors("fff 000 f00"),
    "epaper-bwy": parse_colors("fff 000 ff0"),
    "epaper-bwry": parse_colors("000 fff ff0 f00"),
    "epaper6": parse_colors("000 fff ff0 f00 00f 0f0"),
    "epaper7": parse_colors("000 fff 0f0 00f f00 ff0 ff8000"),
}


def named_palette(name: str) -> list[Color] | None:
    """Return the palette of a name, however it is spelt: ``PICO-8``, ``Game Boy``, ``grey4``."""
    return {_plain(known): colors for known, colors in NAMED.items()}.get(_plain(name))


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).replace("grey", "gray")
