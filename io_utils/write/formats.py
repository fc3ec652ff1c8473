"""The formats that pictures are written in, and what each can hold."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Literal

from vividq.io_utils.errors import FileError
from vividq.io_utils.write import gif
from vividq.io_utils.write.bmp import encode_bmp
from vividq.io_utils.write.files import write_atomically
from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS, Indexed, Timing
from vividq.io_utils.write.png import encode_png
from vividq.io_utils.write.webp import encode_webp

_LEAST_TICKS = 2


@dataclass(frozen=True)
class Format:
    """An encoder, and what its files can hold."""

    name: str
    encoder: Callable[[Indexed], bytes]
    longest_side: int
    longest_frame_seconds: int  # 0 if it cannot be animated.
    most_colors: int = 2**16
    transparency: Literal["soft", "hard", "none"] = "soft"  # A hard pixel is opaque or wholly transparent.
    holds_gamma: bool = False
    tick: int = 0  # Milliseconds. If not 0, browsers slow down a frame that stays for under two of them.

    @property
    def animated(self) -> bool:
        """Whether it can hold an animation."""
        return self.longest_frame_seconds > 0

    def holds_alpha(self, alpha: int) -> bool:
        """Tell whether a colour may have this alpha."""
        return alpha in {"soft": range(256), "hard": (0, 255), "none": (255,)}[self.transparency]

    def check(self, shape: tuple[int, ...], timing: Timing | None) -> None:
        """Raise `ValueError` if a picture of this shape and timing does not fit."""
        if max(shape[:2]) > self.longest_side:
            raise ValueError(f"a {self.name} may be at most {self.longest_side:,} pixels wide or high")
        if timing and not self.animated:
            raise ValueError(f"a {self.name} cannot hold an animation")
        if timing and max(timing.durations) > 1000 * self.longest_frame_seconds:
            raise ValueError(f"a frame of a {self.name} may last at most {self.longest_frame_seconds:,} s")

    def frames_written(self, timing: Timing | None) -> int:
        """Return how many frames of a picture with this timing its file will have."""
        if timing is None:
            return 1
        return len(timing.at_least(self.tick, _LEAST_TICKS) if self.tick else timing.durations)

    def encode(self, picture: Indexed) -> bytes:
        """Return the file's content, or raise `ValueError` if the format cannot hold the picture."""
        self.check(picture.frames[0].shape, picture.timing)
        if len(picture.palette) > self.most_colors:
            raise ValueError(f"a {self.name} holds {self.most_colors} colours, not {len(picture.palette)}")
        if not all(map(self.holds_alpha, picture.alphas)):
            what = (
                "transparency; PNG, GIF and WebP can"
                if self.transparency == "none"
                else "colours that are partly transparent"
            )
            raise ValueError(f"a {self.name} cannot hold {what}")
        return self.encoder(self._playable(picture if self.holds_gamma else picture.in_srgb()))

    def _playable(self, picture: Indexed) -> Indexed:
        """Drop the frames that would make a browser play the animation too slowly, and say so."""
        if not (picture.timing and self.tick):
            return picture
        kept = picture.timing.at_least(self.tick, _LEAST_TICKS)
        if dropped := len(picture.frames) - len(kept):
            logging.getLogger(__name__).info(
                f"Dropped {dropped:,} of {len(picture.frames):,} frames to keep the speed: browsers slow down"
                f" a {self.name}'s frames of under {self.tick * _LEAST_TICKS} ms."
            )
        timing = Timing(list(kept.values()), picture.timing.plays)
        return replace(picture, frames=[picture.frames[number] for number in kept], timing=timing)


FORMATS = {
    "png": Format("PNG", encode_png, 2**31 - 1, 65_535, holds_gamma=True),
    "gif": Format("GIF", gif.encode_gif, 65_535, 655, MAX_INDEXED_COLORS, "hard", tick=gif.TICK),
    "webp": Format("WebP", encode_webp, 16_383, 16_777),
    "bmp": Format("BMP", encode_bmp, 2**31 - 1, 0, MAX_INDEXED_COLORS, "none"),
}


def format_of(path: PurePath) -> str:
    """Return the key in `FORMATS` that the suffix of `path` names."""
    kind = path.suffix.lower().removeprefix(".").replace("apng", "png")
    if kind not in FORMATS:
        raise FileError(f"Cannot write {path}: the name must end in .png, .gif, .webp or .bmp.")
    return kind


def save_picture(path: Path, picture: Indexed) -> None:
    """Write a picture atomically, in the format that the suffix of `path` names."""
    kind = format_of(path)
    try:
        content = FORMATS[kind].encode(picture)
    except ValueError as error:
        raise FileError(f"Cannot write {path}: {error}.") from error
    write_atomically(path, content)
