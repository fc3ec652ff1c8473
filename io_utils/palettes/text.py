"""Reading the palette formats that are text: hex lists, Paint.NET's, GIMP's, JASC's, JSON and CSS."""

import json
import re
from collections.abc import Iterator

from vividq.io_utils.palettes.colors import Color, parse_color

JSON_VERSION = 1

# "# " and "//" open a comment, as does a ";" that follows no word. A "#" that touches its word is a colour's.
_COMMENT = re.compile(r"(#(\s|#|$)|//|(?<!\S);).*")
_WORD = re.compile(r"""[^\s,;"'\[\]]+""")
_MEANT_AS_COLOR = re.compile(r"(?i)(#|0x)\w+|(?=.*\d)[0-9a-f]{5,}|[0-9a-f]{6}|[0-9a-f]{8}")
_GPL_HEADING = re.compile(r"#|(GIMP Palette$|(Name|Columns|Channels)\s*:)", re.IGNORECASE)


def read_hex(text: str, may_be_paint_net: bool = False) -> list[Color]:
    """Return the colours of a list that has any number to a line, and after them perhaps a name."""
    found = [(f"line {number}", word) for number, line in _lines(text) for word in _color_words(number, line)]
    colors = [_color(where, re.sub("^0[xX]", "", word)) for where, word in found]
    headed = re.search(r"(?im)^\W*paint\.net palette", text)
    if headed or (may_be_paint_net and all(len(word) == 8 for _, word in found) and _alpha_is_first(colors)):
        return [color[1:] + color[:1] if len(color) == 4 else color for color in colors]
    return colors


def _color_words(number: int, line: str) -> list[str]:
    words = _WORD.findall(_COMMENT.sub("", line))
    if len(words) >= 3 and all(word.isdecimal() and len(word) <= 3 for word in words[:3]):
        raise ValueError(f"line {number} looks like decimal levels; give hex, such as #ff8000: {line[:60]!r}")
    colors = words[:1]
    for word in words[1:]:
        # Three hex digits after six are a colour only if no name could have them, as "bed" and "500" could.
        short = re.fullmatch(r"(?i)[0-9a-f]{3}", word)
        name_like = re.fullmatch(r"(?i)(?!(.)\1\1)([a-f]+|[1-9]\d+)", word) and len(words[0]) > len("#fff")
        if not (_MEANT_AS_COLOR.fullmatch(word) or (short and not name_like)):
            break
        colors.append(word)
    if any(re.fullmatch(r"(?i)#?[0-9a-f]{6}", word) for word in words[len(colors) :]):
        raise ValueError(f"line {number} has {words[len(colors)][:60]!r} among its colours")
    return colors


def _alpha_is_first(colors: list[Color]) -> bool:
    """Tell where alpha is in colours of 8 digits and no heading: at the end where all of them are opaque."""
    first, last = (all(color[end] == 255 for color in colors) for end in (0, -1))
    if first == last and any(len(set(color)) > 1 for color in colors):
        raise ValueError(
            "its colours have 8 digits, and alpha could be first or last; if first, start the file with"
            ' "; paint.net Palette File", and if last, start each colour with #'
        )
    return first


def read_jasc(text: str) -> Iterator[Color]:
    """Yield the colours of Paint Shop Pro's format: three lines of heading, and then levels."""
    lines = list(_lines(text))
    if len(lines) < 3 or lines[0][1].upper() != "JASC-PAL" or not lines[2][1].isdecimal():
        raise ValueError(
            "it should start with RIFF, or with the lines JASC-PAL, 0100 and the number of colours"
        )
    if len(lines) - 3 < int(lines[2][1]):
        raise ValueError(f"it lists {len(lines) - 3} colours, and its heading says {lines[2][1]}")
    for number, line in lines[3:]:
        yield _levels(number, line, 4 if re.fullmatch(r"(\d+\s+){3}\d+", line) else 3)


def read_gpl(text: str) -> Iterator[Color]:
    """Yield the colours of GIMP's format."""
    channels = 4 if re.search(r"(?im)^\s*Channels\s*:\s*RGBA", text) else 3  # Aseprite's way with alpha.
    return (_levels(number, line, channels) for number, line in _lines(text) if not _GPL_HEADING.match(line))


def read_css(text: str) -> Iterator[Color]:
    """Yield the colours of a style sheet's custom properties."""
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


def read_json(text: str) -> Iterator[Color]:
    """Yield the colours of our own JSON, or of a bare list."""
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


def _levels(number: int, line: str, channels: int) -> Color:
    words = line.split()[:channels]
    if len(words) < channels or not all(word.isdecimal() and int(word) < 256 for word in words):
        raise ValueError(f"line {number} should start with {channels} levels from 0 to 255: {line[:60]!r}")
    return tuple(map(int, words))


def _color(where: str, text: str) -> Color:
    try:
        return parse_color(text.strip()[:60])
    except ValueError as error:
        raise ValueError(f"in {where}, {error}") from None
