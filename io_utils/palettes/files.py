"""Palette files in and out, by their suffixes."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vividq.io_utils.errors import FileError, reading
from vividq.io_utils.formats.png.writer import encode_png
from vividq.io_utils.palettes.binary import read_aco, read_act, read_ase, read_riff
from vividq.io_utils.palettes.colors import Color, hex_color
from vividq.io_utils.palettes.dominant import dominant_index
from vividq.io_utils.palettes.text import JSON_VERSION, read_css, read_gpl, read_hex, read_jasc, read_json
from vividq.io_utils.pictures.indexed import Indexed

MAX_PALETTE_BYTES = 2 * 10**6

Swatches = Sequence[tuple[Color, float]]  # Each colour with its share of the pixels.

_SWATCH_SIDE = 64
_WIDEST_STRIP = 4096
_BINARY_READERS = {".act": read_act, ".aco": read_aco, ".ase": read_ase}
_TEXT_READERS: dict[str, Callable[[str], Iterable[Color]]] = {
    ".gpl": read_gpl,
    ".hex": read_hex,
    ".txt": lambda text: read_hex(text, may_be_paint_net=True),
    ".pal": read_jasc,
    ".psppalette": read_jasc,
    ".json": read_json,
    ".css": read_css,
}
READABLE = (*_TEXT_READERS, *_BINARY_READERS)


def load_palette(path: Path) -> NDArray[np.uint8]:
    """Return the colours in a palette file as rows of RGBA, in its order."""
    with reading(str(path)), path.open("rb") as file:
        if len(content := file.read(MAX_PALETTE_BYTES + 1)) > MAX_PALETTE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_PALETTE_BYTES // 10**6} MB for a palette")
        if not (colors := list(_colors_in(content, path.suffix.lower()))):
            raise ValueError("it holds no colours")
        return np.array([[*color, 255][:4] for color in colors], np.uint8)


def _colors_in(content: bytes, suffix: str) -> Iterable[Color]:
    """Read a text by its heading, since an editor may add ``.txt`` to a name, or else by its suffix."""
    if suffix in _BINARY_READERS:
        return _BINARY_READERS[suffix](content)
    if content.startswith(b"RIFF"):
        return read_riff(content)
    # Only names can hold anything but ASCII, and they are not used.
    text = content.decode(json.detect_encoding(content), "replace")
    for heading, read in (("GIMP Palette", read_gpl), ("JASC-PAL", read_jasc)):
        if re.match(rf"(?i)\s*{heading}", text):
            return read(text)
    return _TEXT_READERS[suffix](text)


def palette_writer(path: Path) -> Callable[[Swatches], bytes]:
    """Return the function that makes the content of a palette file of this name."""
    if (suffix := path.suffix.lower()) not in _WRITERS:
        raise FileError(f"Cannot write {path}: the name must end in one of {', '.join(_WRITERS)}.")
    return _WRITERS[suffix]


def palette_json(swatches: Swatches) -> bytes:
    """Return a palette as JSON."""
    colors = [{"hex": hex_color(color), "rgb": color[:3], "share": share} for color, share in swatches]
    dominant = {key: colors[dominant_index(swatches)][key] for key in ("hex", "rgb")}
    return _text(
        json.dumps({"format_version": JSON_VERSION, "colors": colors, "dominant": dominant}, indent=2)
    )


def _gpl(swatches: Swatches) -> bytes:
    has_alpha = any(len(color) == 4 for color, _ in swatches)
    rows = (" ".join(f"{level:3}" for level in color) + f"\t{hex_color(color)}" for color, _ in swatches)
    return _text("GIMP Palette", "Channels: RGBA" if has_alpha else "Name: vividq", "#", *rows)


def _hex(swatches: Swatches) -> bytes:
    return _text(*(hex_color(color).removeprefix("#") for color, _ in swatches))


def _css(swatches: Swatches) -> bytes:
    rows = (f"  --color-{number}: {hex_color(color)};" for number, (color, _) in enumerate(swatches, 1))
    return _text(":root {", *rows, "}")


def _strip(swatches: Swatches) -> bytes:
    """Its table keeps the palette's order, which is what `remap` reads back."""
    width = min(_SWATCH_SIDE, _WIDEST_STRIP // len(swatches))
    labels = np.tile(np.arange(len(swatches), dtype=np.uint16).repeat(width), (_SWATCH_SIDE, 1))
    return encode_png(Indexed(np.array([color for color, _ in swatches], np.uint8), [labels]))


def _text(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


_WRITERS = {".gpl": _gpl, ".hex": _hex, ".json": palette_json, ".css": _css, ".png": _strip}
