"""Palette files in and out: GIMP's ``.gpl``, hex lists, JSON, CSS and, out only, a strip of swatches."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vividq.io_utils.errors import FileError
from vividq.io_utils.palettes.colors import hex_color, parse_color
from vividq.io_utils.read.pictures import reading
from vividq.io_utils.write.indexed import Indexed
from vividq.io_utils.write.png import encode_png

MAX_PALETTE_BYTES = 2 * 10**6
JSON_VERSION = 1

Color = tuple[int, ...]
Swatches = Sequence[tuple[Color, float]]  # Each colour with its share of the pixels.

_SWATCH_SIDE = 64
_WIDEST_STRIP = 4096
# "# " and "//" open a comment, as does ";". A "#" that touches its word is a colour's.
_HEX_COMMENT = re.compile(r"#(\s|#|$)|;|//")
_GPL_HEADING = re.compile(r"#|(GIMP Palette$|(Name|Columns|Channels)\s*:)", re.IGNORECASE)


def load_palette(path: Path) -> NDArray[np.uint8]:
    """Return the colours in a palette file as rows of RGBA, in its order. The suffix names the format."""
    with reading(str(path)), path.open("rb") as file:
        if len(content := file.read(MAX_PALETTE_BYTES + 1)) > MAX_PALETTE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_PALETTE_BYTES // 10**6} MB for a palette")
        if b"\0" in content:
            raise ValueError("it is not UTF-8 text; if it is UTF-16, save it as UTF-8")
        # Only names can hold anything but ASCII, and they are not used.
        colors = list(READERS[path.suffix.lower()](content.decode("utf-8-sig", "replace")))
        if not colors:
            raise ValueError("it holds no colours")
        return np.array([[*color, 255][:4] for color in colors], np.uint8)


def palette_writer(path: Path) -> Callable[[Swatches], bytes]:
    """Return the function that makes the content of a palette file of this name."""
    if (suffix := path.suffix.lower()) not in _WRITERS:
        raise FileError(f"Cannot write {path}: the name must end in one of {', '.join(_WRITERS)}.")
    return _WRITERS[suffix]


def palette_json(swatches: Swatches) -> bytes:
    """Return a palette as JSON."""
    colors = [{"hex": hex_color(color), "rgb": color[:3], "share": share} for color, share in swatches]
    return _text(json.dumps({"format_version": JSON_VERSION, "colors": colors}, indent=2))


def _read_hex(text: str) -> Iterator[Color]:
    if re.match(r"(?i)\s*;\s*paint\.net", text):
        raise ValueError(
            "a Paint.NET palette has alpha first, so drop its heading and each line's first two digits"
        )
    for number, line in _lines(text):
        if _HEX_COMMENT.match(line):
            continue
        first, *name = re.split(r"[\s,;]+", line)
        if name and re.fullmatch(r"(?i)#[0-9a-f]{3,8}|[0-9a-f]{6,8}|\d+", name[0]):
            raise ValueError(f"line {number} should hold one hex colour, not {line[:60]!r}")
        yield _color(f"line {number}", first)


def _read_gpl(text: str) -> Iterator[Color]:
    channels = 4 if re.search(r"(?im)^\s*Channels\s*:\s*RGBA", text) else 3  # Aseprite's way with alpha.
    for number, line in _lines(text):
        if not _GPL_HEADING.match(line):
            words = line.split()[:channels]
            if len(words) < channels or not all(word.isdecimal() and int(word) < 256 for word in words):
                raise ValueError(
                    f"line {number} should start with {channels} levels from 0 to 255: {line[:60]!r}"
                )
            yield tuple(map(int, words))


def _read_css(text: str) -> Iterator[Color]:
    text = re.sub(r"(?s)/\*.*?(\*/|\Z)", lambda comment: re.sub(r"[^\r\n]", "", comment[0]), text)
    for number, line in _lines(text):
        for declaration in re.split("[;{}]", line):
            name, _, value = declaration.partition(":")
            if name.strip().startswith("--"):
                if not value.strip().startswith("#"):  # Else "--weight: 700" would pass for a colour.
                    raise ValueError(
                        f"line {number} should give a colour such as #ff8000, not {value[:60]!r}"
                    )
                yield _color(f"line {number}", value)


def _read_json(text: str) -> Iterator[Color]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not valid JSON ({error.msg})") from None
    if isinstance(document, dict) and document.get("format_version", JSON_VERSION) != JSON_VERSION:
        raise ValueError(f"its format_version is not {JSON_VERSION}, which is all that this vividq reads")
    entries = document.get("colors") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise ValueError('it should be a list of colours, or have one under "colors"')
    for number, entry in enumerate(entries, 1):
        match entry:
            case str(color) | {"hex": str(color)}:
                yield _color(f"entry {number}", color)
            case [_, _, _] | [_, _, _, _] if all(type(level) is int and 0 <= level < 256 for level in entry):
                yield tuple(entry)
            case _:
                raise ValueError(f"entry {number} is neither a hex colour nor 3 or 4 levels from 0 to 255")


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, with their numbers. `splitlines` would also break within names."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line := line.strip():
            yield number, line


def _color(where: str, text: str) -> Color:
    try:
        return parse_color(text.strip()[:60])
    except ValueError as error:
        raise ValueError(f"in {where}, {error}") from None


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
    width = min(_SWATCH_SIDE, _WIDEST_STRIP // len(swatches))
    labels = np.tile(np.arange(len(swatches), dtype=np.uint16).repeat(width), (_SWATCH_SIDE, 1))
    return encode_png(Indexed(np.array([color for color, _ in swatches], np.uint8), [labels]))


def _text(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


READERS = {".gpl": _read_gpl, ".hex": _read_hex, ".txt": _read_hex, ".json": _read_json, ".css": _read_css}
_WRITERS = {".gpl": _gpl, ".hex": _hex, ".json": palette_json, ".css": _css, ".png": _strip}
