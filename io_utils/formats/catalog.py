"""The formats that pictures are written in, and what each can hold. Each is imported when it is used."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from vividq.io_utils.errors import FileError
from vividq.io_utils.formats.container import Container
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.decoding import is_video
from vividq.io_utils.pictures.frames import Frame, Timing, stored
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS, Indexed
from vividq.io_utils.pictures.pixels import flatten

FormatName = Literal["png", "gif", "webp", "bmp"]
_SIGNATURES: dict[FormatName, bytes] = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
}
SHRINKABLE = tuple(_SIGNATURES)


class Format(NamedTuple):
    """An encoder, and what its files can hold."""

    name: str
    encoder: str  # The module and the function.
    longest_side: int
    longest_frame_seconds: float  # 0 if it cannot be animated.
    max_colors: int = 2**32
    transparency: Literal["soft", "hard", "none"] = "soft"  # A hard pixel is opaque or wholly transparent.
    holds_color_tags: bool = False
    tick: int = 1  # The milliseconds that durations are counted in.
    min_ticks: int = 11  # Browsers show a frame of 10 ms or less for 100 ms.

    def holds_alpha(self, alpha: int) -> bool:
        """Tell whether a colour may have this alpha."""
        return alpha in {"soft": range(256), "hard": (0, 255), "none": (255,)}[self.transparency]

    def check(self, shape: tuple[int, ...], timing: Timing | None, alphas: bytes = b"") -> None:
        """Raise `ValueError` if a picture of this shape, timing and levels of alpha does not fit."""
        if max(shape[:2]) > self.longest_side:
            raise ValueError(f"a {self.name} may be at most {self.longest_side:,} pixels wide or high")
        if timing and not self.longest_frame_seconds:
            raise ValueError(f"a {self.name} cannot hold an animation")
        if timing and max(timing.durations) > round(1000 * self.longest_frame_seconds):
            raise ValueError(f"a frame of a {self.name} may last at most {self.longest_frame_seconds:,} s")
        if self.transparency == "none" and alphas.strip(b"\xff"):
            raise ValueError(f"a {self.name} cannot hold transparency; PNG, GIF and WebP can")
        if not all(map(self.holds_alpha, set(alphas))):
            raise ValueError(f"a {self.name} cannot hold colours that are partly transparent")

    def fitted(self, clip: Clip) -> Clip:
        """Return a clip with only the transparency, colour tags and frames that the format holds."""
        if self.transparency == "none" and (matte := clip.metadata.matte):
            clip = clip.mapped(lambda frame: flatten(frame, matte))
        self.check(clip.frames[0].shape, clip.timing, b"\0" * (clip.channels == 4))
        if clip.timing and self.is_too_fast(clip.timing):
            frames, timing = self._playable(clip.frames, clip.timing)
            clip = Clip(frames, timing, clip.metadata)
        clip = clip if self.holds_color_tags else clip.in_srgb()
        return clip.hardened() if self.transparency == "hard" else clip

    def encode(self, picture: Indexed, keep_delays: bool = False) -> bytes:
        """Return the file's content, or raise `ValueError` if the format cannot hold the picture.

        Frames that are too fast for browsers are dropped, unless it is to `keep_delays`.
        """
        self.check(picture.frames[0].shape, picture.timing, picture.alphas)
        if len(picture.palette) > self.max_colors and not picture.local_tables:
            raise ValueError(f"a {self.name} holds {self.max_colors} colours, not {len(picture.palette)}")
        if picture.timing and not keep_delays and self.is_too_fast(picture.timing):
            frames, timing = self._playable(picture.frames, picture.timing)
            picture = replace(picture, frames=frames, timing=timing)
        content: bytes = _imported(self.encoder)(picture if self.holds_color_tags else picture.in_srgb())
        return content

    def is_too_fast(self, timing: Timing) -> bool:
        """Tell whether browsers would slow some frames down."""
        return min(timing.durations) < self.tick * self.min_ticks

    def _playable(self, frames: Sequence[Frame], timing: Timing) -> tuple[Sequence[Frame], Timing]:
        """Drop the frames that would make a browser play the animation too slowly, and say so."""
        kept = timing.at_least(self.tick, self.min_ticks)
        if dropped := len(frames) - len(kept):
            logging.getLogger(__name__).info(
                f"Dropped {dropped:,} of {len(frames):,} frames to keep the speed: browsers slow down"
                f" a {self.name}'s frames of under {self.tick * self.min_ticks} ms."
            )
        return stored(frames[number] for number in kept), Timing(list(kept.values()), timing.plays)


FORMATS: dict[FormatName, Format] = {
    "png": Format("PNG", "png.writer:encode_png", 2**31 - 1, 65_535, holds_color_tags=True),
    "gif": Format(
        "GIF", "gif.writer:encode_gif", 65_535, 655.35, MAX_INDEXED_COLORS, "hard", tick=10, min_ticks=2
    ),
    "webp": Format("WebP", "webp:encode_webp", 16_383, 16_777.215),
    "bmp": Format("BMP", "bmp:encode_bmp", 2**31 - 1, 0, MAX_INDEXED_COLORS, "none"),
}
_CONTAINERS = {"png": "png.container:PngFile", "gif": "gif.container:GifFile", "webp": "webp:WebpFile"}


def format_of(path: PurePath) -> FormatName:
    """Return the format that the suffix of `path` names."""
    for kind in FORMATS:
        if path.suffix.lower().replace("apng", "png") == f".{kind}":
            return kind
    raise FileError(f"Cannot write {path}: the name must end in .png, .gif, .webp or .bmp.")


def format_in(content: bytes) -> FormatName | None:
    """Return the format of a file's content, if `shrink` writes that format."""
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)


def usual_format(content: bytes) -> FormatName:
    """Return the format that a file is shrunk to unless another is named: its own, a video's GIF, or PNG."""
    return format_in(content) or ("gif" if is_video(content) else "png")


def container_of(content: bytes) -> Container:
    """Take a PNG, GIF or WebP apart."""
    container: Container = _imported(_CONTAINERS[str(format_in(content))])(content)
    return container


def _imported(name: str) -> Callable[[Any], Any]:
    module, _, member = name.partition(":")
    return getattr(import_module(f"{__package__}.{module}"), member)  # type: ignore[no-any-return]
