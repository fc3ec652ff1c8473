"""From the preview's controls to a command line, and from that to the work which the command would do."""

import copy
import io
import math
import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

import click
from PIL import Image

from vividq import contest
from vividq.api.given_palettes import choose_palette
from vividq.api.shrinking.options import Options
from vividq.api.tiles import Layout
from vividq.batch.comparing import is_shown_as_read
from vividq.batch.converting import Conversion, scores_of
from vividq.batch.jobs import Done, Task, Work
from vividq.batch.shrinking import shrink_task
from vividq.batch.solving import solve_task
from vividq.batch.tiling import tile_task
from vividq.io_utils.formats.catalog import FORMATS, FormatName, usual_format
from vividq.io_utils.palettes.colors import parse_colors
from vividq.io_utils.palettes.named import named_palette
from vividq.io_utils.pictures.clips import Clip, decode_clip
from vividq.io_utils.pictures.decoding import is_video
from vividq.io_utils.pictures.pixels import flatten, resize
from vividq.io_utils.pictures.shaping import UNSHAPED, Shaping
from vividq.result import Result
from vividq.settings import Settings, Watcher

# A draft's limits: on its search, and on its pixels. Shrinking and dithering are slow, so they get fewer.
DRAFT_SECONDS, DRAFT_PIXELS, SLOW_DRAFT_PIXELS = 0.2, 1_200_000, 400_000
_SIZE, _LOOK = "width height resize", "dither strength brightness contrast scale"
# The options that a request may give. None of them names a file: `palette` is read as a name or as colours.
OPTIONS = {
    "shrink": f"quality max-bytes colors effort format {_SIZE}".split(),
    "quantize": f"colors bits space effort format {_LOOK} {_SIZE}".split(),
    "remap": f"palette fit space format {_LOOK} {_SIZE}".split(),
    "tiles": f"target palettes colors max-tiles space effort {_LOOK} {_SIZE}".split(),
    "solve": ["colors", "effort", "temperature", "tabu", "seed"],
}

Commands = Callable[[str], click.Command]  # It loads one by name.


class Picture(NamedTuple):
    """An input that the page has opened."""

    name: str  # As a command line would have it.
    content: bytes
    first_frame: Image.Image  # Drafts are made of this.
    is_still: bool
    is_viewable: bool  # Whether a browser shows the content as vividq reads it.


def opened(name: str, content: bytes) -> Picture:
    """Check that a file is a picture, or raise `FileError`."""
    clip = decode_clip(name, content, Shaping(end=0.05) if is_video(content) else UNSHAPED)
    first = Clip([clip.frames[0]], None, clip.metadata).in_srgb().frames[0]
    is_still = not (clip.timing or is_video(content))
    return Picture(name, content, Image.fromarray(first), is_still, is_shown_as_read(content, clip))


class _Draft(Conversion):
    """A conversion that spends no time on a small file."""

    def encoded(self, result: Result, _seconds: float, _settings: Settings, _task: Task) -> Done:
        result.to_pil().save(file := io.BytesIO(), "PNG", compress_level=1)
        return Done(scores_of(result), [file.getvalue()])


class Job:
    """A command for one picture. Options that the command refuses raise `click.UsageError`."""

    def __init__(self, commands: Commands, name: str, picture: Picture, options: Mapping[str, str]) -> None:
        if unknown := set(options) - set(OPTIONS.get(name, ())) if name in OPTIONS else {name}:
            raise click.UsageError(f"The preview has no {min(unknown)!r} here.")
        self.name, self.picture = name, picture
        kind: Any = options.get(
            "format", usual_format(picture.content) if "format" in OPTIONS[name] else "png"
        )
        if kind not in FORMATS:
            raise click.UsageError(f"The format must be one of {', '.join(FORMATS)}.")
        self.kind: FormatName = kind
        self.output = f"{PurePath(picture.name).stem}{'' if name == 'solve' else f'-{name}'}.{kind}"
        words = [
            word
            for option, value in options.items()
            if option != "format"
            for word in (["--fit"] if option == "fit" else [f"--{option}", value])
        ]
        out = [] if name == "solve" else ["-o", _as_argument(self.output)]
        self.arguments = [name, _as_argument(picture.name), *words, *out]

        # The command parses and checks the options, but hands them over in place of running.
        command = copy.copy(commands(name))
        command.callback = dict
        with command.make_context(name, ["-", *words, *out]) as context:
            self._given: dict[str, Any] = command.invoke(context)
        self.shaping: Shaping = self._given.get("shaping", UNSHAPED)
        most = SLOW_DRAFT_PIXELS if name == "shrink" or "dither" in options else DRAFT_PIXELS
        keeps_size = self.shaping == UNSHAPED and name != "solve"
        # How many times smaller than the result a draft is.
        self.reduction = math.ceil(math.sqrt(math.prod(picture.first_frame.size) / most)) if keeps_size else 1
        if "quality" in options and "max-bytes" in options:
            raise click.UsageError("--max-bytes decides the quality, so leave out --quality.")

    @property
    def command_line(self) -> str:
        """The command, quoted for a POSIX shell, or on Windows for PowerShell."""
        return " ".join(
            map(_for_powershell if sys.platform == "win32" else shlex.quote, ["vividq", *self.arguments])
        )

    def run(self, watcher: Watcher, is_draft: bool = False) -> Done:
        """Return the command's result, or a quick one of the first frame."""
        content, settings = self.picture.content, self._given["settings"]
        if is_draft:
            content = _uncompressed(self.picture.first_frame.reduce(self.reduction))
            limit = None if self._given.get("max_bytes") else DRAFT_SECONDS  # Cut short, nothing might fit.
            settings = replace(settings, effort="fast", time_limit=limit)
        return self._work(is_draft)(settings, Task(0, self.picture.name, self.output, content), watcher)

    def original(self, is_draft: bool = False) -> bytes:
        """Return the picture as the job gets it, in a format that browsers show."""
        name, content, first_frame, is_still, is_viewable = self.picture
        if is_draft and not is_still:
            content = _uncompressed(first_frame)
        elif is_viewable and self.shaping == UNSHAPED and self.name != "solve":
            return content
        clip = decode_clip(name, content, self.shaping).in_srgb()
        return _quick_png(
            clip.mapped(lambda frame: resize(flatten(frame), contest.SIZE)) if self.name == "solve" else clip
        )

    def _work(self, is_draft: bool) -> Work:
        given, conversion = self._given, (_Draft if is_draft else Conversion)(self.kind, self.shaping)
        match self.name:
            case "shrink":
                share = self.reduction**2 if is_draft else 1
                goal = (
                    given["quality"],
                    given["max_bytes"] and -(-given["max_bytes"] // share),
                    given["settings"].size,
                )
                # An indexed result is the best so far when time is up, and not the exact pixels.
                options = Options(*goal, indexed=is_draft, is_quality_asked="--quality" in self.arguments)
                return partial(shrink_task, conversion, options)
            case "remap":
                colors = named_palette(given["palette"]) or parse_colors(given["palette"])
                return partial(
                    conversion.remap, palette=choose_palette(colors, given["settings"]), fit=given["fit"]
                )
            case "tiles":
                chosen = {name: given[name] for name in ("target", "palettes", "max_tiles")}
                layout = Layout(**chosen, colors=given["entries"])
                return partial(tile_task, conversion=conversion, layout=layout, export=False)
            case "solve":
                return partial(solve_task, plot=False, certify=False)
        return conversion.quantize


def _uncompressed(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "TIFF")
    return file.getvalue()


def _quick_png(clip: Clip) -> bytes:
    first, *others = map(Image.fromarray, clip.uniform().frames)
    timing = {"duration": list(clip.timing.durations), "loop": clip.timing.plays} if clip.timing else {}
    first.save(
        file := io.BytesIO(), "PNG", compress_level=1, save_all=bool(others), append_images=others, **timing
    )
    return file.getvalue()


def _as_argument(name: str) -> str:
    return os.curdir + os.sep + name if name.startswith("-") else name


def _for_powershell(word: str) -> str:
    """Quote a word. PowerShell takes curly quotation marks for straight ones."""
    return (
        word
        if re.fullmatch(r"[\w./\\:-]+", word)
        else "'" + re.sub("(['\u2018-\u201b])", r"\1\1", word) + "'"
    )
