"""``vividq-pngquant``: pngquant's command line, file names and exit statuses, translated onto `shrink`."""

import getopt
import math
import os
import re
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import click

import vividq
from vividq.api.pngquant_scale import reaches, shrink_quality
from vividq.api.shrinking.options import Options
from vividq.api.shrinking.original import Original
from vividq.api.shrinking.smallest import smallest
from vividq.commands.shared.messages import say
from vividq.heuristics.palette.efforts import Effort
from vividq.io_utils.errors import FileError, reason
from vividq.io_utils.files import InputFile, write_atomically, write_to_standard_output
from vividq.io_utils.formats.catalog import format_in
from vividq.io_utils.inputs import STREAM, Source, is_lfs_pointer, with_wildcards_expanded
from vividq.settings import Settings

PNGQUANT_VERSION = "2.17.0"  # The one whose behaviour is followed. Clients read it from --version.
USAGE = """usage:  vividq-pngquant [options] [ncolors] -- pngfile [pngfile ...]
        vividq-pngquant [options] [ncolors] - >stdout <stdin

  --force            overwrite existing files (-f)
  --skip-if-larger   save only results that are smaller than the input
  --output file      the file to write, or - for standard output (-o)
  --ext new.png      the suffix of the outputs, in place of -fs8.png or -or8.png
  --quality min-max  on pngquant's scale: save nothing below min, and aim no higher than max (-Q)
  --speed N          from 1 (slow) to 11 (fast); the default is 4 (-s)
  --nofs             do not dither
  --floyd=N          the most dithering, from 0 to 1
  --posterize N      drop the N lowest bits of each channel, from 0 to 4
  --strip            drop the metadata
  --verbose          say what is done (-v)
  --version          (-V)"""

_UNSUPPORTED = ("map", "iebug", "transbug")
_VALUED = ("ext=", "floyd=", "output=", "posterize=", "quality=", "speed=")
_FLAGS = (
    "force",
    "help",
    "no-force",
    "nofs",
    "ordered",
    "quiet",
    "skip-if-larger",
    "strip",
    "verbose",
    "version",
)
_SHORT = {name[0]: name for name in ("force", "help", "output", "quiet", "speed", "verbose")}
_SHORT |= {"Q": "quality", "V": "version"}
# Each of these stands for another option, or undoes it.
_ALIASES: dict[str, tuple[str, str | None]] = {"nofs": ("floyd", "0"), "ordered": ("floyd", "0")}
_ALIASES |= {"no-force": ("force", None), "quiet": ("verbose", None)}
# Older spellings that pngquant still takes, and a value that getopt cannot make optional.
_SPELLINGS = {f"-{name}": f"--{name}" for name in (*_FLAGS, "ext", "speed")}
_SPELLINGS |= dict.fromkeys(["--floyd", "-floyd", "-fs"], "--floyd=1") | {"-nofloyd": "--nofs"}


class Status(IntEnum):
    """pngquant's exit statuses."""

    DONE = 0
    MISSING_ARGUMENT = 1
    READ_ERROR = 2
    INVALID_ARGUMENT = 4
    NOT_OVERWRITING = 15
    CANNOT_WRITE = 16
    OUT_OF_MEMORY = 17
    NOT_A_PNG = 25
    TOO_LARGE = 98
    QUALITY_TOO_LOW = 99


class Request(NamedTuple):
    """A command line, parsed."""

    files: list[str]
    colors: int
    quality: tuple[int, int]
    speed: float
    floyd: float
    posterize: int
    output: str | None
    ext: str | None
    force: bool
    skip_if_larger: bool
    strip: bool
    verbose: bool


class _Unparsed(click.Command):
    """pngquant parses with getopt, which takes abbreviations and more that click does not."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        context.params = {"arguments": arguments}
        return []


@click.command(cls=_Unparsed)
def pngquant(arguments: list[str]) -> Status:
    """Stand in for pngquant."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    words = [_SPELLINGS.get(word, word) for word in arguments[:end]] + arguments[end:]
    try:
        for word in words[:end]:
            if word.partition("=")[0].removeprefix("--") in _UNSUPPORTED and word.startswith("--"):
                raise ValueError(f"{word.partition('=')[0]} is not supported")
        pairs, names = getopt.gnu_getopt(words, "fho:Q:qs:vV", [*_VALUED, *_FLAGS])
        given = [(_SHORT.get(name[1:], name[2:]), value) for name, value in pairs]
        if [name for name, _ in given].count("output") > 1:
            raise ValueError("--output may be given only once")
        last = dict(_ALIASES.get(name, (name, value)) for name, value in given)
        options = {name: value for name, value in last.items() if value is not None}
        if asked := options.keys() & {"help", "version"}:
            click.echo(USAGE if "help" in asked else f"{PNGQUANT_VERSION} (vividq {vividq.__version__})")
            return Status.DONE
        if not names:
            click.echo(f"No input files were named.\n{USAGE}", err=True)
            return Status.MISSING_ARGUMENT
        request = _parsed(options, names)
    except (getopt.GetoptError, ValueError) as error:
        say(f"Error: {error}.")
        return Status.INVALID_ARGUMENT
    statuses = [_convert(name, request) for name in request.files]
    return next(filter(None, reversed(statuses)), Status.DONE)


def _parsed(options: dict[str, str], names: list[str]) -> Request:
    has_colors = bool(re.fullmatch(r"[+-]?\d+", names[0]))
    files, colors = names[has_colors:] or ["-"], names[0] if has_colors and int(names[0]) else "256"
    speed = _number("--speed", options.get("speed", "4"), 1, 11)
    files = [name for typed in files for name in with_wildcards_expanded(typed)]
    if "output" in options and ("ext" in options or len(files) > 1):
        raise ValueError("--output takes one input file, and does not go with --ext")
    return Request(
        files=files,
        colors=int(_number("the number of colours", colors, 2, 256)),
        quality=_quality_range(options.get("quality", "0-100")),
        speed=speed,
        floyd=_number("--floyd", options.get("floyd", "1"), 0, 1) * (speed < 11),
        posterize=int(_number("--posterize", options.get("posterize", "0"), 0, 4)),
        output=options.get("output"),
        ext=options.get("ext"),
        force="force" in options,
        skip_if_larger="skip-if-larger" in options,
        strip="strip" in options,
        verbose="verbose" in options,
    )


def _number(name: str, text: str, low: int, high: int) -> float:
    if not low <= (number := float(text) if re.fullmatch(r"\d+\.?\d*|\.\d+", text) else math.nan) <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {text!r}")
    return number


def _quality_range(text: str) -> tuple[int, int]:
    """Parse ``min-max``, where either may be missing. A lone number N means from 0.9 N to N."""
    if match := re.fullmatch(r"(?=.*\d)(\d{0,3})(-?)(\d{0,3})", text):
        low, high = (
            (int(match[1] or 0), int(match[3] or 100)) if match[2] else (int(text) * 9 // 10, int(text))
        )
        if low <= high <= 100:
            return low, high
    raise ValueError(f"--quality must be min-max, two numbers from 0 to 100, not {text!r}")


def _convert(name: str, request: Request) -> Status:
    """Do one file. One that is not saved goes to standard output as it is, if that is where it was to go."""
    is_piped = request.files == ["-"]
    source = Source(STREAM if is_piped else Path(name).absolute() if name == "-" else Path(name), Path(name))
    suffix = request.ext if request.ext is not None else "-fs8.png" if request.floyd else "-or8.png"
    target = Path(request.output or ("-" if is_piped else re.sub(r"\.(png|PNG)$", "", name) + suffix))
    failure = Status.READ_ERROR
    try:
        if target != STREAM and target.exists() and not request.force:
            failure = Status.NOT_OVERWRITING
            raise FileError(f"{target} is already there; --force replaces it.")
        content, failure = source.read(), Status.NOT_A_PNG
        if format_in(content) != "png":
            what = "a Git LFS pointer, and not a PNG" if is_lfs_pointer(content) else "not a PNG"
            raise FileError(f"Cannot read {source.name}: it is {what}.")
        in_place = not is_piped and target != STREAM and target.exists() and target.samefile(source.path)
        data, status = _shrunk([source.name, os.path.realpath(source.path)], content, request, in_place)
        failure = Status.CANNOT_WRITE
        if target == STREAM:
            write_to_standard_output(data)
        elif not status and not (in_place and data == content):
            InputFile.of(target, content).replace(data) if in_place else write_atomically(target, data)
    except (ValueError, OSError, MemoryError) as error:
        say(
            f"Error: {error}"
            if isinstance(error, FileError)
            else f"Error: Cannot reduce {name}: {reason(error)}."
        )
        return Status.OUT_OF_MEMORY if isinstance(error, MemoryError) else failure
    return status


def _shrunk(names: list[str], content: bytes, request: Request, in_place: bool) -> tuple[bytes, Status]:
    """Return the result, or else the input and the reason."""
    name, (low, high) = names[0], request.quality
    options = Options(
        colors=request.colors,
        indexed=True,
        dithering=request.floyd,
        strip=request.strip,
        keep_metadata=True,
        in_place=in_place,
        bits=8 - request.posterize if request.posterize else None,
    )
    original = Original(options, "png", names, content)
    if not reaches(original.frames, request.colors, low):
        if request.verbose:
            say(f"{name}: {request.colors} colours cannot reach quality {low}.")
        return content, Status.QUALITY_TOO_LOW
    options.quality = shrink_quality(original.frames[0], high)
    if high == 100:  # pngquant then changes no pixel of a picture that has few enough colours.
        options.exact_colors = request.colors
    effort: Effort = "best" if request.speed == 1 else "normal" if request.speed < 8 else "fast"
    shrunk = smallest(original, Settings(effort=effort, backend="numba"))
    if request.verbose:
        sizes = f"{len(content):,} to {len(shrunk.data):,} bytes"
        say(f"{name}: {sizes}, {shrunk.colors or 'many'} colours, SSIMULACRA 2 {shrunk.quality:.1f}.")
    if in_place and shrunk.quality == 100 and shrunk.reason and not shrunk.reason.is_routine:
        say(f"{name}: {shrunk.note}.")
    if request.skip_if_larger and len(shrunk.data) >= len(content):
        return content, Status.TOO_LARGE
    return shrunk.data, Status.DONE
